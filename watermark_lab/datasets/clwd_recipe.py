"""Pictures in the style of CLWD (Liu et al., 2021): 256 × 256, with one coloured mark of any size and rotation."""

import cv2
import numpy as np

from watermark_lab.datasets.paper_recipe import PaperRecipe
from watermark_lab.datasets.sample import Sample
from watermark_lab.datasets.styles import many_coloured
from watermark_lab.marks.placing import rotated, scaled
from watermark_lab.sampling import Split, pick

SIDE = 256


class ClwdRecipe(PaperRecipe):
    """The outlines are those of `PaperRecipe`, so the test marks are unseen."""

    def mark(self, photo: np.ndarray, marks: int, split: Split, rng: np.random.Generator) -> Sample:
        sample = Sample.unmarked(cv2.resize(photo, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
        for _ in range(marks):
            layer = many_coloured(pick(rng, self.shapes[split]), rng)
            factor = rng.uniform(*self.size) * SIDE / np.sqrt(layer[..., 3].size)
            layer = rotated(scaled(layer, factor), rng.uniform(0, 360))
            layer = scaled(layer, min(1, SIDE / max(layer.shape)))
            if spot := sample.free_spot(layer.shape, rng):
                sample.add_mark(layer, *spot, rng.uniform(*self.opacity))
        return sample
