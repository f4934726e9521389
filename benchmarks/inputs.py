"""Small and large inputs for every tool, made from the built-in photos."""

import json
from pathlib import Path

import cv2
import numpy as np
import trimesh
from baselines import SERIAL, TEXT
from omegaconf import OmegaConf
from PIL import Image
from skimage import data

import watermark_lab
from watermark_lab.prints import code
from watermark_lab.prints.simulator import Simulator

# The number of photos, their width, a mesh's subdivisions and a sweep's jobs. The first size only warms code up.
SIZES = {"warm": (1, 320, 0, 2), "small": (4, 640, 1, 4), "large": (1, 4032, 7, 100)}


def write_inputs(root: Path) -> None:
    photos = data.coffee(), data.chelsea(), data.rocket(), data.astronaut()
    for size, (count, width, subdivisions, jobs) in SIZES.items():
        folder, shape = root / size, (width, width * 3 // 4)
        for kind in ("clean", "marked", "codes"):
            (folder / kind).mkdir(parents=True)
        for number in range(count):
            rng = np.random.default_rng([4, number])
            plate = Simulator().plate(rng, code.encode(SERIAL), 800, "top", landmarks=False).picture
            # Grain, or an enlarged photo would decode faster than a real one.
            grain = rng.integers(0, 6, (*shape[::-1], 1), dtype=np.uint8).repeat(3, axis=2)
            clean = cv2.add(cv2.resize(photos[number], shape, interpolation=cv2.INTER_CUBIC), grain)
            marked = watermark_lab.stamp(clean, text=TEXT).pixels
            side = max(800, int(np.prod(shape) ** 0.5))
            for kind, pixels in {"clean": clean, "marked": marked, "codes": cv2.resize(plate, (side, side))}.items():
                Image.fromarray(pixels).save(folder / kind / f"{number}.jpg", quality=90)
            np.save(folder / "marked" / f"{number}.npy", Image.fromarray(marked - clean).getbbox())
        mesh = trimesh.creation.box((80, 60, 10))
        for _ in range(subdivisions):
            mesh = mesh.subdivide()
        mesh.export(folder / "part.stl")
        _write_sweep(folder / "sweep", jobs)


def _write_sweep(sweep: Path, jobs: int) -> None:
    config = OmegaConf.load(Path(watermark_lab.__file__).with_name("weights") / "removal.yaml")
    for job in range(jobs):
        (sweep / str(job)).mkdir(parents=True)
        own = {"job": {"varied": {"model": f"m{job // 4}", "seed": str(job % 4)}}, "task": {"headline": ["a", "b"]}}
        OmegaConf.save(OmegaConf.merge(config, own), sweep / str(job) / "config.yaml")
        (sweep / str(job) / "metrics.json").write_text(json.dumps({"test/a": job, "test/b": job % 7}))
