"""Choosing a threshold from the scores of marked and of clean pictures."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

from watermark_lab.files import atomic
from watermark_lab.tools.detect import SCORE_DIGITS


class OperatingPoint:
    """The lowest threshold that flags at most the share `false_alarms` of the clean pictures."""

    def __init__(self, marked: Sequence[float], clean: Sequence[float], false_alarms: float) -> None:
        self.marked, self.clean = np.array(marked), np.sort(clean)[::-1]
        self._ranking = np.repeat([1, 0], [len(marked), len(clean)]), np.hstack([self.marked, self.clean])
        highest_passed = self.clean[int(false_alarms * len(clean) + 1e-9)]
        self.threshold = min(1.0, round(float(highest_passed) + 10**-SCORE_DIGITS, SCORE_DIGITS))
        self.recall = float(np.mean(self.marked >= self.threshold))
        self.false_alarms = float(np.mean(self.clean >= self.threshold))

    def figures(self) -> dict[str, float]:
        flagged = int(np.count_nonzero(self.clean >= self.threshold))
        measured = {
            "auc": roc_auc_score(*self._ranking),
            "threshold": self.threshold,
            "recall": self.recall,
            "false_alarms": self.false_alarms,
            # What further pictures of the same kind may give, with 95% confidence.
            "false_alarms_at_most": binomtest(flagged, len(self.clean), alternative="less").proportion_ci().high,
        }
        counts = {"marked": len(self.marked), "clean": len(self.clean)}
        return {name: round(float(value), SCORE_DIGITS) for name, value in measured.items()} | counts

    def plot(self, path: Path) -> None:
        figure = Figure((10, 4), layout="constrained")
        scores, curve = figure.subplots(1, 2)
        for name, values in (("clean", self.clean), ("marked", self.marked)):
            shares = np.full(len(values), 1 / len(values))
            scores.hist(values, bins=25, range=(0, 1), weights=shares, alpha=0.6, label=f"{len(values):,} {name}")
        scores.axvline(self.threshold, color="black", linestyle="--", label=f"threshold {self.threshold:g}")
        scores.set(xlabel="Score", ylabel="Share of the pictures", xlim=(0, 1))
        curve.plot(*roc_curve(*self._ranking)[:2], label=f"AUC {self.figures()['auc']:.3f}")
        chosen = f"{self.recall:.1%} at {self.false_alarms:.1%}"
        curve.plot(self.false_alarms, self.recall, "o", color="black", label=chosen, clip_on=False)
        curve.set_xscale("symlog", linthresh=10 ** -np.ceil(np.log10(len(self.clean) + 1)), linscale=0.3)
        curve.set(xlabel="Clean pictures flagged", ylabel="Marked pictures flagged", xlim=(0, 1), ylim=(0, 1.02))
        curve.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        curve.grid(alpha=0.3)
        for axes in (scores, curve):
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.legend()
        with atomic(path) as partial:
            figure.savefig(partial, dpi=120)
