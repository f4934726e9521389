"""What each step of `remove` beside the network is worth: the whole-picture PSNR that is lost without it.

    python benchmarks/removal_steps.py SET [--weights JOB_FOLDER] [--detector-weights JOB_FOLDER]

SET is the training set of docs/training.md. Only its validation pictures are used.
"""

from dataclasses import replace
from pathlib import Path
from unittest import mock

import click
import numpy as np
import yaml
from measuring import show

from watermark_lab.datasets.mixed import MixedSource
from watermark_lab.detection.inference import Detector
from watermark_lab.removal.inference import Remover
from watermark_lab.removal.metrics import psnr

SHARES = yaml.safe_load((Path(__file__).parents[1] / "conf/data/mixed.yaml").read_text())["shares"]


@click.command(help=__doc__)
@click.argument("root", type=click.Path(exists=True))
@click.option("--weights")
@click.option("--detector-weights")
@click.option("--count", default=300)
def benchmark(root: str, weights: str | None, detector_weights: str | None, count: int) -> None:
    source, detector, remover = MixedSource(root, SHARES, {}), Detector(detector_weights), Remover(weights)
    samples = [source.sample("val", index, 0) for index in range(count)]
    boxes = [found.confident_boxes for found in detector.find([sample.marked for sample in samples])]

    def scores() -> np.ndarray:
        return np.array(
            [psnr(remover.restore(s.marked, b).pixels, s.clean) for s, b in zip(samples, boxes, strict=True)]
        )

    def skipping(name: str, stand_in: object) -> object:
        return mock.patch(f"watermark_lab.removal.{name}", stand_in)

    without = {
        "guide": mock.patch.object(remover, "model", replace(remover.model, guided=False)),
        "tile voting": skipping("prediction.agreed", lambda matte, _: matte),
        "flat ground": skipping("inference.flat_ground", lambda _, __, changed: (0, np.zeros_like(changed))),
        "texture": skipping("inference.add_texture", lambda *_: None),
    }
    kinds = {kind: [sample.kind == kind for sample in samples] for kind in ("photos", "products", "graphics")}
    groups = {"all": [True] * count, **kinds, "tiled": [sample.tiled for sample in samples]}
    full = scores()
    worth = {"all of remove": full - [psnr(sample.marked, sample.clean) for sample in samples]}
    for name, left_out in without.items():
        with left_out:
            worth[name] = full - scores()
    show([(name, *(gain[own].mean() for own in groups.values())) for name, gain in worth.items()], "dB", *groups)


if __name__ == "__main__":
    benchmark()
