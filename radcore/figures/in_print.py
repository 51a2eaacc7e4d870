"""A chart as SVG or PNG, drawn by matplotlib, which needs no browser."""

import io
import textwrap
import threading
import warnings
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from radcore.figures.chart import (
    FULL_WIDTH,
    Arrow,
    Axis,
    AxisTable,
    Band,
    Bars,
    Box,
    Chart,
    Heatmap,
    Label,
    Line,
    Mark,
    Points,
    Rule,
    Shading,
    Whiskers,
    cell_labels,
)
from radcore.figures.palette import BAND_OPACITY, INK

_INCHES_A_PIXEL = 1 / 110
_LETTERS_AN_INCH = 15
_MOST_VECTOR_POINTS = 1500
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "D", "triangle": "^", "tick": "|"}
_SWATCH: dict[str, Any] = {"lw": 2, "clip_on": False, "scalex": False, "scaley": False}
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "radcore",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa5b1",
    "axes.axisbelow": True,
    "grid.color": "#e6eaef",
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}
# matplotlib's style is global, and each download has a thread of its own.
_DRAWING = threading.Lock()


def to_svg(chart: Chart, width: float = FULL_WIDTH) -> bytes:
    return _render(chart, width, format="svg", dpi=200, metadata={"Date": None})


def to_png(chart: Chart, width: float = FULL_WIDTH) -> bytes:
    return _render(chart, width, format="png", dpi=300)


def _render(chart: Chart, width: float, **options: Any) -> bytes:
    output = io.BytesIO()
    with _DRAWING, mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # An SVG's reader brings its own fonts.
        _figure(chart, chart.print_width or width).savefig(output, **options)
    return output.getvalue()


def _figure(chart: Chart, width: float) -> Figure:
    letters = int(width * _LETTERS_AN_INCH)
    title = textwrap.wrap(_legible(chart.title), int(letters * 0.78))
    stamp = textwrap.wrap(chart.stamp, int(letters * 1.15))
    heading = 0.08 + 0.17 * len(title) + 0.13 * len(stamp)
    height = chart.height * _INCHES_A_PIXEL + heading
    engine = ConstrainedLayoutEngine(rect=(0, 0, 1, 1 - heading / height))
    figure = Figure((width, height), layout=engine)
    place: dict[str, Any] = {"transform": figure.dpi_scale_trans, "va": "top"}
    figure.text(0.05, height - 0.04, "\n".join(title), size=9.5, weight="bold", **place)
    figure.text(0.05, height - 0.05 - 0.17 * len(title), "\n".join(stamp), size=7.5, color="#566370", **place)
    axes = _above_table(figure, chart, chart.table) if chart.table else figure.add_subplot()
    drawn = [(_draw(axes, mark, chart.shading), _legible(mark.name)) for mark in chart.marks]
    _set_axis(axes, "x", chart.x, letters)
    _set_axis(axes, "y", chart.y, letters)
    if named := [(artist, textwrap.fill(name, letters - 6)) for artist, name in drawn if name]:
        columns = max(1, letters // (max(len(name) for _, name in named) + 7))
        figure.legend(*zip(*named, strict=True), loc="outside lower center", ncols=columns, frameon=False, fontsize=7.5)
    if chart.shading and chart.shading.title:
        bar = figure.colorbar(ScalarMappable(**_colours(chart.shading)), ax=axes, aspect=35, pad=0.02)
        bar.set_label(_legible(chart.shading.title))
        if chart.shading.end_labels:
            bar.set_ticks(chart.shading.limits, labels=chart.shading.end_labels)
    # A figure that still has its engine is drawn twice when it is saved.
    engine.execute(figure)
    figure.set_layout_engine(None)
    return figure


def _above_table(figure: Figure, chart: Chart, table: AxisTable) -> Axes:
    """Draws the table, and returns the axes that are left for the marks."""
    pixels = 17 * len(table.rows)
    grid = figure.add_gridspec(2, height_ratios=(chart.height - 110 - pixels, pixels))
    axes, below = figure.add_subplot(grid[0]), figure.add_subplot(grid[1], frame_on=False)
    below.set(xlim=chart.x.limits, ylim=(len(table.rows) - 0.5, -0.5), xticks=[])
    below.set_title(table.title, loc="left", size=8, weight="bold", pad=3)
    below.set_yticks(range(len(table.rows)), [_legible(name) for name in table.names])
    below.tick_params(length=0, pad=16)
    for place, row in enumerate(table.rows):
        below.plot(
            [-0.025, -0.005], [place] * 2, color=row.colour.value, **_SWATCH, transform=below.get_yaxis_transform()
        )
        for tick, cell in zip(chart.x.ticks, row.cells, strict=True):
            below.text(tick, place, cell, ha="center", va="center")
    return axes


def _legible(text: str) -> str:
    """The text without control characters, which XML does not allow."""
    return "".join(letter if letter >= " " or letter == "\n" else " " for letter in text)


def _colours(shading: Shading) -> dict[str, Any]:
    return {"cmap": LinearSegmentedColormap.from_list("", shading.scale.value), "norm": Normalize(*shading.limits)}


def _set_axis(axes: Axes, which: str, axis: Axis, letters: int) -> None:
    drawn = axes.xaxis if which == "x" else axes.yaxis
    if axis.log:
        axes.set(**{f"{which}scale": "log"})
    if span := axis.span(downwards=which == "y"):
        axes.set(**{f"{which}lim": span})
    drawn.set_label_text(_legible(axis.title))
    drawn.set_visible(axis.visible)
    axes.spines["bottom" if which == "x" else "left"].set_visible(axis.visible)
    drawn.grid(not axis.categories)
    if axis.categories:
        names = [_legible(name) for name in axis.tick_labels]
        crowded = which == "x" and len(names) * max(map(len, names), default=0) > 0.8 * letters
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        drawn.set_ticks(range(len(names)), names, **slant)
    elif axis.ticks:
        drawn.set_ticks(axis.ticks, [f"{tick:,g}" for tick in axis.ticks])
    elif axis.log:
        drawn.set_major_locator(LogLocator(subs=(1, 2, 5) if axis.is_short else (1,)))
        drawn.set_minor_locator(NullLocator())
        drawn.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    elif axis.percent:
        drawn.set_major_locator(MaxNLocator("auto", steps=(1, 2, 5, 10)))  # steps of 2.5% would be labelled 2, 5 and 8
        drawn.set_major_formatter(FuncFormatter(lambda value, _: f"{round(100 * value, 6) + 0:g}%"))


def _draw(axes: Axes, mark: Mark, shading: Shading | None) -> Any:
    """Draws ``mark``, and returns what stands for it in the legend."""
    colour = mark.colour.value
    match mark:
        case Whiskers():
            return _draw(axes, mark.as_line(), shading)
        case Line():
            return axes.plot(mark.x, mark.y, color=colour, ls=_DASHES[mark.dash], lw=0.75 * mark.width)[0]
        case Band():
            return axes.fill_between(mark.x, mark.low, mark.high, color=colour, alpha=BAND_OPACITY, lw=0)
        case Points():
            return _points(axes, mark, shading)
        case Bars():
            draw = axes.barh if mark.horizontal else axes.bar
            bars = draw(mark.positions, mark.lengths, mark.width, mark.base, color=colour)
            if mark.labels:
                axes.bar_label(bars, [_legible(label) for label in mark.labels], padding=3)
            return bars
        case Box():
            return _box(axes, mark)
        case Heatmap() if shading:
            for column, row, text, ink in cell_labels(mark, shading):
                axes.text(column, row, _legible(text), color=ink, ha="center", va="center")
            return axes.imshow(mark.values, aspect="auto", origin="lower", interpolation="nearest", **_colours(shading))
        case Rule():
            return _rule(axes, mark)
        case Label():
            frame = {"boxstyle": "round,pad=0.6", "fc": to_rgba(colour, 0.08), "ec": colour} if mark.boxed else None
            return axes.text(mark.x, mark.y, _legible(mark.text), ha=mark.anchor, va="center", bbox=frame)
        case Arrow():
            return axes.annotate("", mark.end, mark.start, arrowprops={"arrowstyle": "-|>", "color": colour})


def _points(axes: Axes, points: Points, shading: Shading | None) -> Artist:
    look: dict[str, Any] = {"color": points.colour.value}
    if shading and points.shades is not None:
        look = {"c": points.shades, **_colours(shading)}
    look |= {"marker": _SYMBOLS[points.symbol], "rasterized": len(points.x) > _MOST_VECTOR_POINTS}
    stroke = 0.7 if points.symbol == "tick" else 0
    return axes.scatter(points.x, points.y, s=(0.7 * points.size) ** 2, alpha=0.85, lw=stroke, zorder=3, **look)


def _box(axes: Axes, box: Box) -> Artist:
    summary = dict(zip(("whislo", "q1", "med", "q3", "whishi"), box.summary, strict=True))
    outline = {"color": box.colour.value}
    look: dict[str, Any] = dict.fromkeys(["whiskerprops", "capprops", "medianprops"], outline)
    look["boxprops"] = {"edgecolor": box.colour.value, "facecolor": to_rgba(box.colour.value, BAND_OPACITY)}
    parts = axes.bxp(
        [summary], [box.position], widths=box.width, patch_artist=True, showfliers=False, manage_ticks=False, **look
    )
    return parts["boxes"][0]


def _rule(axes: Axes, rule: Rule) -> Artist:
    text, colour, dash = _legible(rule.text), rule.colour.value, _DASHES[rule.dash]
    if rule.axis == "x":
        axes.text(rule.at, 1, text, transform=axes.get_xaxis_transform(), ha="center", va="bottom", size=7)
        return axes.axvline(rule.at, color=colour, ls=dash, lw=1)
    axes.text(1, rule.at, text, transform=axes.get_yaxis_transform(), ha="right", va="bottom", size=7)
    return axes.axhline(rule.at, color=colour, ls=dash, lw=1)
