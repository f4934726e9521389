"""How close a restored picture is to the clean one. Every score is per picture, to be averaged afterwards."""

import zlib
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.distance import jaccard
from skimage.metrics import structural_similarity

from watermark_lab.datasets.pairs import least_alpha
from watermark_lab.datasets.sample import VISIBLE, Sample
from watermark_lab.marks.blending import Window
from watermark_lab.removal.patches import PAPER_ENLARGEMENT, patch_around

PSNR_CAP = 60.0  # identical pictures would score infinity
_ABOUT_PICTURE = ["picture", "checksum", "opacity", "mark_share"]

Scores = dict[str, float]


def psnr(first: np.ndarray, second: np.ndarray) -> float:
    return min(PSNR_CAP, cv2.PSNR(first, second))


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """With an 11×11 Gaussian window of σ = 1.5. It is separable here, and so far quicker than torchmetrics'."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return float(structural_similarity(first, second, data_range=255, channel_axis=2, **options))


def rmse(first: np.ndarray, second: np.ndarray, where: np.ndarray | None = None) -> float:
    """On the 0–255 scale."""
    if where is None:
        return cv2.norm(first, second) / first.size**0.5
    return cv2.norm(first, second, cv2.NORM_L2, where.view(np.uint8)) / (3 * np.count_nonzero(where)) ** 0.5


def boxed_scores(restored: np.ndarray, sample: Sample, thorough: bool = True) -> Scores:
    """Of a remover that was given boxes. `psnr` and `dssim` are Cheng et al.'s, on the true 1.5× patches."""
    patches = [patch_around(box, restored.shape, PAPER_ENLARGEMENT) for box in sample.boxes]
    scores = {}
    for prefix, picture in (("", restored), ("input_", sample.marked)):
        pairs = [(picture[patch], sample.clean[patch]) for patch in patches]
        scores[f"{prefix}psnr"] = float(np.mean([psnr(*pair) for pair in pairs]))
        scores[f"{prefix}boxed_psnr"] = psnr(picture, sample.clean)
        if thorough:
            scores[f"{prefix}dssim"] = float(np.mean([(1 - ssim(*pair)) / 2 for pair in pairs]))
    gains = {"gain": "psnr", "boxed_gain": "boxed_psnr"}
    return scores | {gain: scores[name] - scores[f"input_{name}"] for gain, name in gains.items()}


def blind_scores(
    restored: np.ndarray, clean: np.ndarray, mask: np.ndarray | None, marked: np.ndarray | None, thorough: bool = True
) -> Scores:
    """Later papers' scores, on all of a method's output. Those that need `mask` or `marked` are left out without."""
    scores: Scores = {}
    for prefix, picture in (("", restored), ("input_", marked)):
        if picture is not None:
            scores |= {f"{prefix}image_psnr": psnr(picture, clean), f"{prefix}rmse": rmse(picture, clean)}
            if mask is not None and mask.max() > VISIBLE:
                scores[f"{prefix}rmsew"] = rmse(picture, clean, mask > VISIBLE)
            if thorough:
                scores[f"{prefix}image_ssim"] = ssim(picture, clean)
    return scores if marked is None else scores | {"image_gain": scores["image_psnr"] - scores["input_image_psnr"]}


def mask_scores(found: np.ndarray, mask: np.ndarray) -> Scores:
    """Of a boolean mask against the true coverage."""
    iou = 1 - float(jaccard(found.ravel(), mask.ravel() > VISIBLE))
    return {"mask_f1": 2 * iou / (1 + iou), "mask_iou": iou}


def missed_share(sample: Sample, patches: Iterable[Window]) -> float:
    """The share of the marks whose box lies mostly outside the patches."""
    covered = np.zeros(sample.mask.shape, bool)
    for patch in patches:
        covered[patch] = True
    return float(np.mean([covered[y0:y1, x0:x1].mean() < 0.5 for x0, y0, x1, y1 in sample.boxes.round().astype(int)]))


def about_picture(
    clean: np.ndarray, mask: np.ndarray | None, marked: np.ndarray | None, alpha: np.ndarray | None = None
) -> dict[str, Any]:
    """What a report groups pictures by, and a checksum by which it knows that two methods saw the same one."""
    about: dict[str, Any] = {"checksum": f"{zlib.crc32(clean.tobytes()):08x}"}
    if mask is not None and mask.max() > VISIBLE:
        about["mark_share"] = float((mask > VISIBLE).mean())
        solid = mask >= 0.9 * mask.max()
        if alpha is not None:
            about["opacity"] = float(np.median(alpha[solid])) / 255
        elif marked is not None:  # Each pixel gives a lower bound.
            about["opacity"] = float(np.quantile(least_alpha(marked[solid][None], clean[solid][None]), 0.9)) / 255
    return about


def mean_scores(pictures: pd.DataFrame) -> Scores:
    return pictures.drop(columns=_ABOUT_PICTURE, errors="ignore").mean().to_dict()
