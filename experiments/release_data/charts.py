"""Charts in many styles. Those of Debian's manuals nearly all have matplotlib's default look."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from pictures import save
from prose import Prose

from watermark_lab.sampling import log_uniform, pick

_FONTS = ("LiberationSans", "LiberationSerif", "Carlito", "OpenSans", "Lato")
_FAMILIES = ("Liberation Sans",) * 3 + ("Liberation Serif", "Carlito", "Open Sans", "Lato", "DejaVu Sans")
_STYLES = ("default",) * 8 + ("ggplot", "bmh", "dark_background", "fivethirtyeight", "seaborn-v0_8", "Solarize_Light2")
_KINDS = (
    "bars",
    "bars",
    "stacked",
    "sideways",
    "lines",
    "lines",
    "area",
    "points",
    "cloud",
    "cloud",
    "heat",
    "pie",
    "boxes",
)


def draw_charts(count: int, prose: Prose, fonts: Path, out: Path) -> None:
    for name in _FONTS:
        for weight in ("Regular", "Bold"):
            fontManager.addfont(fonts / f"{name}-{weight}.ttf")
    for number in range(count):
        rng = np.random.default_rng(number)
        with style.context([pick(rng, _STYLES), _look(rng)]):
            canvas = FigureCanvasAgg(_figure(prose, rng))
            canvas.draw()
        save(np.asarray(canvas.buffer_rgba()), out / f"drawn-{number}.jpg")


def _look(rng: np.random.Generator) -> dict[str, object]:
    weight, boxed = pick(rng, ["bold", "normal"]), rng.random() < 0.3
    colours = mpl.colormaps[pick(rng, ["tab10", "tab10", "Set1", "Set2", "Dark2", "Paired", "tab20b"])].colors
    return {
        "font.family": pick(rng, _FAMILIES),
        "axes.prop_cycle": mpl.cycler(color=rng.permutation(colours).tolist()),
        "axes.grid": rng.random() < 0.5,
        "axes.axisbelow": True,
        "axes.spines.top": boxed,
        "axes.spines.right": boxed,
        "axes.labelweight": weight,
        "axes.titleweight": weight,
        "axes.titlelocation": pick(rng, ["center", "left"]),
        "legend.frameon": rng.random() < 0.3,
        "grid.alpha": rng.uniform(0.3, 1),
    }


def _figure(prose: Prose, rng: np.random.Generator) -> Figure:
    height = log_uniform(rng, 1.8, 5)
    size = np.array([max(2, height * log_uniform(rng, 0.5, 2.6)), height])
    figure = Figure(size, dpi=rng.uniform(380, 640) / size.max(), layout="constrained")
    panels = pick(rng, [1, 1, 1, 1, 2, 3]) if size[0] > 4.5 else 1
    kind, names = pick(rng, _KINDS), [prose.title(rng, 1) for _ in range(pick(rng, [1, 1, 2, 3, 5]))]
    for axes in figure.subplots(1, panels, squeeze=False)[0]:
        _plot(axes, kind, names, prose, rng)
        labels = {name: prose.title(rng, 3)[:22] for name in ("xlabel", "ylabel", "title")}
        axes.set(**{name: text for name, text in labels.items() if rng.random() < (0.4 if name == "title" else 0.8)})
    handles, labels = axes.get_legend_handles_labels()
    if handles and rng.random() < 0.6:
        heading = {"title": prose.title(rng, 1), "title_fontproperties": {"weight": "bold"}}
        if size[0] > 3 and rng.random() < 0.6:
            figure.legend(handles, labels, loc="outside right upper", alignment="left", **heading)
        else:
            axes.legend(loc=int(rng.integers(1, 5)))
    return figure


def _plot(axes: Axes, kind: str, names: list[str], prose: Prose, rng: np.random.Generator) -> None:
    count = int(rng.integers(2, 11) if kind not in ("lines", "area", "points") else log_uniform(rng, 4, 200))
    values = np.abs(
        rng.normal(1, 1, (len(names), count)).cumsum(axis=1) if count > 10 else rng.random((len(names), count))
    )
    values, x = values * 10 ** rng.uniform(0, 4), np.arange(count)
    groups = [prose.title(rng, 1)[:9] for _ in range(min(count, 10))]
    match kind:
        case "bars" | "stacked" | "sideways":
            for row, (name, series) in enumerate(zip(names, values, strict=True)):
                width, offset = (0.85 / len(names), 0) if kind == "bars" else (0.85, values[:row].sum(axis=0))
                draw = axes.barh if kind == "sideways" else axes.bar
                bars = draw(x + row * width * (kind == "bars"), series, width, offset, label=name)
            if rng.random() < 0.3:
                axes.bar_label(bars, fmt="%.0f", label_type=pick(rng, ["edge", "center"]))
            if kind == "sideways":
                axes.set_yticks(x, groups)
            else:
                axes.set_xticks(x, groups, rotation=pick(rng, [45, 90]) * (count > 3))
        case "lines":
            axes.plot(x + 1990, values.T, marker=pick(rng, ["", "", "o"]), label=names if names[1:] else names[0])
        case "area":
            axes.stackplot(x, values, labels=names, alpha=rng.uniform(0.5, 1))
        case "points":
            sizes, hollow = pick(rng, [8, 25, rng.uniform(5, 300, count)]), rng.random() < 0.4
            for row, name in enumerate(names):
                paint = {"facecolors": "none", "edgecolors": f"C{row}"} if hollow else {}
                axes.scatter(x + rng.normal(0, count / 6, count), values[row], sizes, alpha=0.7, label=name, **paint)
        case "cloud":  # Many translucent markers look more like a mark than anything else on a chart.
            along = rng.beta(*rng.uniform(1, 4, 2), int(log_uniform(rng, 150, 1500)))
            trend = np.sin(along * log_uniform(rng, 1, 25) + rng.uniform(0, 6))
            points = np.stack([along, trend + rng.normal(0, log_uniform(rng, 0.05, 0.6), len(along))]) * values.max()
            marker, size, alpha = pick(rng, "ooooosD^"), log_uniform(rng, 6, 60), rng.uniform(0.25, 0.9)
            hollow, order = rng.random() < 0.6, np.argsort(along + rng.normal(0, rng.random(), len(along)))
            for row, (name, members) in enumerate(zip(names, np.array_split(order, len(names)), strict=True)):
                paint = {"facecolors": "none" if hollow else f"C{row}", "edgecolors": f"C{row}"}
                axes.scatter(*points[:, members], size, marker=marker, alpha=alpha, label=name, **paint)
        case "heat":
            cells = rng.random(rng.integers(2, 16, 2))
            axes.figure.colorbar(axes.pcolormesh(cells, cmap=pick(rng, ["viridis", "YlGnBu", "Blues", "RdBu"])))
            for (row, column), value in np.ndenumerate(cells if cells.size < 40 else cells[:0]):
                axes.text(column + 0.5, row + 0.5, f"{value:.1f}", ha="center", color="wk"[int(value > 0.5)])
        case "pie":
            ring = {"width": pick(rng, [1, 0.4])}
            axes.pie(values[0], labels=groups, autopct=pick(rng, [None, "%.0f%%"]), wedgeprops=ring)
        case _:
            axes.boxplot(rng.normal(x, 2, (30, count)), patch_artist=True)
    if rng.random() < 0.15:
        axes.text(*rng.uniform(0.05, 0.7, 2), prose.title(rng, 2), transform=axes.transAxes, in_layout=False)
