"""Training speed beside plain fp32 eager PyTorch, the wait for data, and memory against the number of photos.

python benchmarks/training.py [--photos FOLDER] [--steps N]
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from measuring import scratch, show, usage
from PIL import Image
from pytorch_lightning.utilities import move_data_to_device

from watermark_lab.datasets.backgrounds import BuiltinPhotos
from watermark_lab.images import find_pictures
from watermark_lab.nn.devices import best_device
from watermark_lab.suite.assembly import assemble
from watermark_lab.suite.job_folder import read_config

CASES = {
    "removal, default": ["task=removal"],
    "removal, L1 only": ["task=removal", "loss=l1"],
    "removal, width 64": ["task=removal", "model.width=64"],
    "detection, default": ["task=detection"],
    "detection, mark_net": ["task=detection", "model=mark_net"],
    "retrieval, default": ["task=retrieval"],
    "retrieval, 256 px": ["task=retrieval", "task.patch=256"],
}
MEMORY_CASE = ["task=removal", "loss=l1"]


def run_job(folder: Path, photos: Path, steps: int, overrides: list[str]) -> tuple[dict[str, float], float]:
    """The job's metrics and peak memory in GB, through the real command."""
    data = "data=simulated" if "task=retrieval" in overrides else "data=folder"
    common = [data, f"data.root={photos}", "data.sizes.val=1", "data.sizes.test=1", "logger=csv"]
    words = [*overrides, *common, f"trainer.max_steps={steps}", f"hydra.run.dir={folder}"]
    peak = usage(sys.executable, "-m", "watermark_lab", *words).gigabytes
    return json.loads((folder / "metrics.json").read_text()), peak


def plain_speed(folder: Path, steps: int) -> float:
    """Samples a second of the same job in a bare loop: fp32, default memory format, default Adam."""
    module, data = assemble(read_config(folder))
    device = best_device()
    module.to(device, memory_format=torch.contiguous_format)
    for layer in module.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    optimiser = torch.optim.Adam(module.network.parameters())
    for step in range(-2, steps):
        if step == 0:
            start = time.perf_counter()
        samples = [data.training_sample((step + 2) * data.batch_size + n) for n in range(data.batch_size)]
        loss = sum(module.losses(move_data_to_device(data.collate(samples), device)).values())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()
    return steps * data.batch_size / (time.perf_counter() - start)


def linked(photos: list[Path], folder: Path, copies: int) -> Path:
    folder.mkdir()
    for number, photo in enumerate(photos * copies):
        (folder / f"{number}{photo.suffix}").symlink_to(photo.resolve())
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--photos", type=Path, help="default: JPEG crops of the built-in photos")
    parser.add_argument("--steps", type=int, default=20)
    args = parser.parse_args()
    with scratch() as root:
        if args.photos is None:
            args.photos = root / "photos"
            args.photos.mkdir()
            for number in range(500):
                photo = BuiltinPhotos(400).draw("train", np.random.default_rng(number))
                Image.fromarray(photo).save(args.photos / f"{number}.jpg", quality=85)

        rows = []
        for case, overrides in CASES.items():
            metrics, peak = run_job(root / str(len(rows)), args.photos, args.steps, overrides)
            ours, plain = metrics["train/samples_per_second"], plain_speed(root / str(len(rows)), args.steps // 2)
            rows.append([case, ours, plain, ours / plain, 100 * metrics["train/data_wait_share"], peak])
        show(rows, "Training", "Samples/s", "Plain fp32", "Ratio", "Data wait %", "Peak GB")

        photos = list(find_pictures(args.photos))
        rows = []
        for copies in (1, 10):
            folder = linked(photos, root / f"x{copies}", copies)
            rows.append([len(photos) * copies, run_job(root / f"job{copies}", folder, args.steps, MEMORY_CASE)[1]])
        show(rows, "Photos", "Peak GB")


if __name__ == "__main__":
    main()
