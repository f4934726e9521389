"""Small everyday parts, as they lie on the bed."""

import numpy as np
from trimesh.creation import annulus, box, cylinder, revolve
from trimesh.util import concatenate


def slab(*extents):
    return box(bounds=[[0, 0, 0], extents])


def hole(x, y):
    return cylinder(2.2, segment=[[x, y, -1], [x, y, 9]])


def cube():
    return slab(20, 20, 20)


def bracket():
    legs = slab(40, 20, 4).union(slab(4, 20, 40))
    return legs.difference(hole(32, 10)).difference(cylinder(2.2, segment=[[-1, 10, 32], [9, 10, 32]]))


def knob():
    """28 mm across, fluted, with a chamfered top."""
    body = revolve([[0, 0], [14, 0], [14, 14], [13, 15], [0, 15]], sections=64)
    angles = np.arange(12) * np.pi / 6
    flutes = [cylinder(2, segment=[[x, y, -1], [x, y, 16]]) for x, y in 15 * np.c_[np.cos(angles), np.sin(angles)]]
    return body.difference(concatenate([*flutes, hole(0, 0)]))


def lid(height=10):
    """40 mm across, printed with its opening up."""
    return revolve([[0, 0], [20, 0], [20, height], [18, height], [18, 2], [0, 2]], sections=96)


def rod():
    return cylinder(15, segment=[[0, 0, 0], [0, 0, 40]], sections=96)


def tube():
    return annulus(12, 15, segment=[[0, 0, 0], [0, 0, 40]], sections=96)
