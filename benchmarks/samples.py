"""How many training samples the release recipes make in a CPU second.

python benchmarks/samples.py SET
"""

from pathlib import Path

import click
import cv2
import yaml
from measuring import cpu_time, show

from watermark_lab.datasets.mixed import MixedSource
from watermark_lab.detection.datamodule import DetectionDataModule
from watermark_lab.removal.datamodule import RemovalDataModule
from watermark_lab.training.datamodule import TaskDataModule

BATCH, COUNT = 32, 32 * 42  # whole rounds of the recipes' canvases and crops
CANVAS_KEYS = ("marks_per_photo", "canvases", "mosaic")


def read(name: str) -> dict:
    return yaml.safe_load((Path(__file__).parents[1] / f"{name}.yaml").read_text())


def speed(data: TaskDataModule) -> float:
    def make(indices: range) -> None:
        for index in indices:
            data.training_sample(index)

    make(range(COUNT, COUNT + 200))  # opens the fonts
    return COUNT / cpu_time(make, range(COUNT))


@click.command(help=__doc__)
@click.argument("root", type=click.Path(exists=True))
def benchmark(root: str) -> None:
    cv2.setNumThreads(1)
    mixed, rows = read("conf/data/mixed"), []
    detection, removal = (read(f"experiments/release_{task}")["task"] for task in ("detection", "removal"))
    for reuse in (1, 4):
        common = {"source": MixedSource(root, mixed["shares"], {}, mixed["restage"], reuse=reuse), "batch_size": BATCH}
        pictures = DetectionDataModule(**common, working_side=512, **{key: detection[key] for key in CANVAS_KEYS})
        crops = RemovalDataModule(
            **common, enlarge=1.5, crops_per_photo=4, crop=removal["crop"], large_crop=removal["large_crop"]
        )
        rows.append((reuse, speed(pictures), speed(crops)))
    show(rows, "data.reuse", "detection", "removal")


if __name__ == "__main__":
    benchmark()
