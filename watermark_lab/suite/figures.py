"""Drawing example sheets and curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from watermark_lab.files import atomic

_SHEET_WIDTH = 1400
_GAP = 8
_LOG_RANGE = 30  # the ratio of a swept number's largest to its least value, from which its axis is logarithmic


def example_sheet(sections: Mapping[str, Sequence[np.ndarray]]) -> Image.Image:
    """Under each caption its pictures in rows, at their own size where that fits."""
    placed, captions, bottom = [], {}, 0
    for caption, pictures in sections.items():
        captions[caption] = (_GAP, bottom + _GAP)
        bottom += 4 * _GAP
        x, y = _GAP, bottom
        for pixels in pictures:
            picture = Image.fromarray(pixels)
            picture.thumbnail((_SHEET_WIDTH - 2 * _GAP, _SHEET_WIDTH))
            if x + picture.width + _GAP > _SHEET_WIDTH:
                x, y = _GAP, bottom
            placed.append((picture, (x, y)))
            x, bottom = x + picture.width + 2 * _GAP, max(bottom, y + picture.height + _GAP)
    sheet = Image.new("RGB", (_SHEET_WIDTH, bottom), "white")
    for caption, corner in captions.items():
        ImageDraw.Draw(sheet).text(corner, caption, "black", font_size=2 * _GAP)
    for picture, corner in placed:
        sheet.paste(picture, corner)
    return sheet


def save_curve(path: Path, curves: Mapping[str, pd.DataFrame]) -> None:
    """Each curve is a frame of two columns, x and y, under its label."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        x, y = curve.columns
        axes.plot(curve[x], curve[y], marker=".", label=_literal(label))
        axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    if any(curves):
        axes.legend()
    save_figure(figure, path)


def save_comparison(path: Path, means: pd.DataFrame, spreads: pd.DataFrame, varied: str) -> None:
    """A panel for each metric (column), with a point for each setting (row)."""
    values = pd.to_numeric(means.index, errors="coerce")
    if values.notna().all() and values.min() > 0 and values.max() >= _LOG_RANGE * values.min():
        _save_against_log(path, means.set_axis(values).sort_index(), spreads.set_axis(values).sort_index(), varied)
        return
    figure = Figure(figsize=(2 + 2.2 * means.shape[1], 1.2 + 0.35 * len(means)), layout="constrained")
    panels = figure.subplots(1, means.shape[1], sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, means, strict=True):
        axes.errorbar(means[metric], range(len(means)), xerr=spreads[metric].fillna(0), fmt="o", capsize=3)
        _label_panel(axes, metric, len(means))
    panels[0].set_yticks(range(len(means)), means.index, parse_math=False)
    panels[0].set_ylabel(varied)
    save_figure(figure, path)


def _save_against_log(path: Path, means: pd.DataFrame, spreads: pd.DataFrame, varied: str) -> None:
    figure = Figure(figsize=(3.2 * means.shape[1], 2.8), layout="constrained")
    for axes, metric in zip(figure.subplots(1, means.shape[1], squeeze=False)[0], means, strict=True):
        axes.errorbar(means.index, means[metric], spreads[metric].fillna(0), fmt="o-", capsize=3)
        axes.set(xscale="log", xlabel=_literal(varied), ylabel=_literal(metric))
        axes.grid(alpha=0.3)
    save_figure(figure, path)


def save_breakdown(path: Path, table: pd.DataFrame) -> None:
    """A panel for each metric (column), with a point for each setting and group (the two levels of the index)."""
    groups = table.index.unique(level=1)
    figure = Figure(figsize=(3 + 2.2 * table.shape[1], 1.2 + 0.35 * len(groups)), layout="constrained")
    panels = figure.subplots(1, table.shape[1], sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, table, strict=True):
        for setting, values in table[metric].groupby(level=0, sort=False):
            axes.plot(values.droplevel(0).reindex(groups), range(len(groups)), "o", label=_literal(str(setting)))
        _label_panel(axes, metric, len(groups))
    panels[0].set_yticks(range(len(groups)), groups, parse_math=False)
    figure.legend(handles=panels[0].lines, loc="outside right upper")
    save_figure(figure, path)


def _label_panel(axes: Axes, title: str, rows: int) -> None:
    axes.set_title(title, fontsize="medium")
    axes.set_ylim(rows - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(alpha=0.3)


def _literal(label: str) -> str:
    return label.replace("$", r"\$")


def save_figure(figure: Figure, path: Path, dpi: int = 130) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, dpi=dpi)
