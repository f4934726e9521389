"""Scores of read bits and of found bumps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree


@dataclass(frozen=True)
class PhotoScore:
    """The result on one photo."""

    groups: tuple[str, ...]  # such as "light/harsh"
    density_errors: tuple[float, float]  # mean absolute and mean squared
    bumps: tuple[int, int, int]  # matched, found, labelled
    confusion: np.ndarray | None  # None where the true bits are not known
    unread: bool


def confusion(truth: np.ndarray, read: np.ndarray | None) -> np.ndarray:
    """TP, FN, FP and TN. An unread photo scores as a coin would: half of its bits are wrong."""
    ones = np.full(truth.shape, 0.5) if read is None else read.astype(float)
    return np.array([ones[truth].sum(), (1 - ones[truth]).sum(), ones[~truth].sum(), (1 - ones[~truth]).sum()])


def rates(counts: np.ndarray) -> dict[str, float]:
    """Zhang et al.'s four rates and the bit error. A rate with nothing to count is 0."""
    tp, fn, fp, tn = counts.tolist()
    shares = {"tpr": (tp, fn), "spc": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn), "bit_error": (fp + fn, tp + tn)}
    return {name: part / (part + rest) if part else 0.0 for name, (part, rest) in shares.items()}


def match_bumps(labelled: np.ndarray, found: np.ndarray) -> tuple[int, int, int]:
    """How many pairs lie within 0.4 of the pitch, and how many were found and labelled."""
    if not len(labelled) or not len(found):
        return 0, len(found), len(labelled)
    distances, nearest = KDTree(labelled[:, :2]).query(found[:, :2])
    return len(set(nearest[distances < 0.4 * labelled[nearest, 2]])), len(found), len(labelled)


def pooled_metrics(records: Sequence[PhotoScore]) -> dict[str, float]:
    """Bits are pooled over photos: overall, and under names such as "light/harsh/tpr"."""
    mae, mse = np.mean([record.density_errors for record in records], 0)
    matched, found, labelled = np.sum([record.bumps for record in records], 0)
    metrics = {"density_mae": mae, "density_mse": mse, "bump_f1": 2 * matched / max(found + labelled, 1)}
    pooled: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4))
    for record in records:
        if record.confusion is not None:
            for prefix in ("", *(f"{group}/" for group in record.groups)):
                pooled[prefix] += record.confusion
    for prefix, counts in sorted(pooled.items()):
        metrics |= {prefix + name: rate for name, rate in rates(counts).items()}
    return {name: float(value) for name, value in metrics.items()} | {"unread": sum(r.unread for r in records)}
