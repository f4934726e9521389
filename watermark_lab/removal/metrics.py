"""How close a restored picture is to the clean one. Every score is per picture, to be averaged afterwards."""

from collections.abc import Iterable

import numpy as np
from skimage.metrics import structural_similarity
from torchmetrics.functional.image import peak_signal_noise_ratio

from watermark_lab.datasets.sample import Sample
from watermark_lab.marks.blending import Window
from watermark_lab.nn.devices import to_tensor
from watermark_lab.removal.patches import PAPER_ENLARGEMENT, patch_around

PSNR_CAP = 60.0  # identical pictures would score infinity


def psnr(first: np.ndarray, second: np.ndarray) -> float:
    return min(PSNR_CAP, float(peak_signal_noise_ratio(to_tensor(first), to_tensor(second), data_range=1.0)))


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """With an 11×11 Gaussian window of σ = 1.5. It is separable here, and so far quicker than torchmetrics'."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return float(structural_similarity(first, second, data_range=255, channel_axis=2, **options))


def scores(picture: np.ndarray, sample: Sample, thorough: bool = True) -> dict[str, float]:
    """`psnr` and `dssim` are Cheng et al.'s, on the true 1.5× patches. The others are later papers', on the whole."""
    patches = [patch_around(box, picture.shape, PAPER_ENLARGEMENT) for box in sample.boxes]
    under_mark = sample.mask >= sample.mask.max() / 2
    found = {
        "psnr": np.mean([psnr(picture[patch], sample.clean[patch]) for patch in patches]),
        "image_psnr": psnr(picture, sample.clean),
        "rmsew": np.sqrt(np.square(picture[under_mark] - sample.clean[under_mark].astype(np.float32)).mean()),
    }
    if thorough:
        found["dssim"] = np.mean([(1 - ssim(picture[patch], sample.clean[patch])) / 2 for patch in patches])
        found["image_ssim"] = ssim(picture, sample.clean)
    return {name: float(value) for name, value in found.items()}


def missed_share(sample: Sample, patches: Iterable[Window]) -> float:
    """The share of the marks whose box lies mostly outside the patches."""
    covered = np.zeros(sample.mask.shape, bool)
    for patch in patches:
        covered[patch] = True
    return float(np.mean([covered[y0:y1, x0:x1].mean() < 0.5 for x0, y0, x1, y1 in sample.boxes.round().astype(int)]))
