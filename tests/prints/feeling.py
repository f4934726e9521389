"""What a marked mesh, or its G-code, has in each cell of a code."""

import re
import subprocess

import numpy as np
import trimesh
from scipy.spatial import KDTree


def surface(mesh, done, shift=0):
    """The point and normal that a ray from outside meets in each cell."""
    normal, up = np.array(done.normal), np.array(done.up)
    shape = np.array([len(done.bits), len(done.bits[0])])
    row, column = (np.indices(shape).reshape(2, -1, 1) - (shape[:, None, None] - 1) / 2) * done.pitch_mm
    starts = np.add(done.centre, shift) + column * np.cross(up, normal) - row * up + 5 * normal
    hits, rays, faces = mesh.ray.intersects_location(starts, np.tile(-normal, (len(starts), 1)), multiple_hits=False)
    return hits[rays.argsort()].reshape(*shape, 3), mesh.face_normals[faces[rays.argsort()]].reshape(*shape, 3)


def felt_bits(mesh, done):
    """Which cells stick out of a flat face."""
    return (surface(mesh, done)[0] - done.centre) @ done.normal > 0.3


def extrusions(path, *options):
    """Points about 0.1 mm apart along each line of plastic that PrusaSlicer lays for a 0.4 mm nozzle."""
    gcode = path.with_suffix(".gcode")
    settings = "--dont-arrange --skirts 0 --layer-height 0.2 --first-layer-height 0.2 --fill-density 0 --perimeters 2"
    subprocess.run(
        ["prusa-slicer", "-g", *settings.split(), *options, path, "-o", gcode], check=True, capture_output=True
    )
    moves = []
    for layer in gcode.read_text().split(";Z:")[1:]:
        z = float(layer.split()[0])
        moves += [(float(x), float(y), z, bool(e)) for x, y, e in re.findall(r"G1 X(\S+) Y(\S+)( E)?", layer)]
    points, is_laid = np.array(moves)[:, :3], np.array(moves)[1:, 3] > 0
    starts, steps = points[:-1][is_laid], np.diff(points, axis=0)[is_laid]
    counts = (np.linalg.norm(steps, axis=1) / 0.1).astype(int) + 1
    shares = np.concatenate([np.arange(count) / count for count in counts])
    return starts.repeat(counts, 0) + shares[:, None] * steps.repeat(counts, 0)


def printed_heights(blank: trimesh.Trimesh, done, points):
    """How far the nozzle's path stands out of the unmarked part in each cell, in millimetres."""
    feet, normals = (each.reshape(-1, 3) for each in surface(blank, done))
    points = points[np.linalg.norm(points - done.centre, axis=1) < done.size_mm]
    near = KDTree(points, balanced_tree=False).query_ball_point(
        feet + 0.2 * done.pitch_mm * normals, 0.45 * done.pitch_mm
    )
    heights = [
        ((points[each] - foot) @ normal).max(initial=-1) for each, foot, normal in zip(near, feet, normals, strict=True)
    ]
    return np.reshape(heights, (len(done.bits), -1))
