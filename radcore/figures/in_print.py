"""A chart as SVG, PNG or PDF, drawn by matplotlib, which needs no browser."""

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from itertools import pairwise
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from radcore.domain.names import shortened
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
from radcore.figures.fonts import families_for
from radcore.figures.lettering import LEFT_TO_RIGHT_MARK, RIGHT_TO_LEFT, ems, legible
from radcore.figures.palette import BAND_OPACITY, INK

_INCHES_A_PIXEL = 1 / 110
_LETTERS_AN_INCH = 15
_EMS_A_LETTER = 0.58
_LARGEST_SQUARE = 4.5  # inches
_LINE = 0.135  # inches
_LONGEST_NAME = 130
_MOST_SHRINKING = 1.3
_MOST_VECTOR_POINTS = 1500
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "D", "triangle": "^", "tick": "|"}
_SWATCH: dict[str, Any] = {"lw": 2, "clip_on": False, "scalex": False, "scaley": False}
_STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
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


class _Wrapper(textwrap.TextWrapper):
    """Also breaks a line after an underscore."""

    wordsep_re = re.compile(r"(\s+|(?<=\w[_-])(?=[^\W_]))")


def to_svg(chart: Chart, width: float = FULL_WIDTH) -> bytes:
    return _render(chart, width, ["svg"], dpi=200, metadata={"Date": None})["svg"]


def to_png(chart: Chart, width: float = FULL_WIDTH) -> bytes:
    return _render(chart, width, ["png"], dpi=300)["png"]


def for_journal(chart: Chart, width: float, formats: Sequence[str], dpi: int) -> dict[str, bytes]:
    """Exactly ``width`` wide. Its title and its kind of predictions are left to a legend; a synthetic one says so."""
    scale = width / (chart.print_width or width)
    bare = replace(chart, title="", kind=None, print_width=None, height=round(chart.height * scale))
    return _render(bare, width, formats, scale, dpi=dpi)


def _render(chart: Chart, width: float, formats: Sequence[str], scale: float = 1, **options: Any) -> dict[str, bytes]:
    outputs = {name: io.BytesIO() for name in formats}
    with _DRAWING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # An SVG's reader brings its own fonts.
        own, *others = families_for(_text_of(chart))
        with mpl.rc_context(_STYLE | {"font.size": 8 * scale, "font.family": [own, *others, "sans-serif"]}):
            figure = _figure(chart, chart.print_width or width)
            for name, output in outputs.items():
                figure.savefig(output, format=name, **options)
    return {name: output.getvalue() for name, output in outputs.items()}


def _text_of(value: Any) -> str:
    if is_dataclass(value):
        value = list(vars(value).values())
    return value if isinstance(value, str) else "".join(map(_text_of, value)) if isinstance(value, list | tuple) else ""


def _figure(chart: Chart, width: float) -> Figure:
    letters = int(width * _LETTERS_AN_INCH)
    title, stamp = _wrapped(chart.title, letters * 0.78), _wrapped(chart.stamp, letters * 1.15)
    heading = 0.08 + 0.17 * len(title) + 0.13 * len(stamp)
    figure = Figure((width, _height(chart, letters) + heading), layout="constrained")
    axes = _above_table(figure, chart, chart.table) if chart.table else figure.add_subplot()
    drawn = [(_draw(axes, mark, chart.shading), mark.name) for mark in chart.marks]
    _set_axis(axes, "x", chart.x, letters)
    _set_axis(axes, "y", chart.y, letters)
    if named := [(artist, _in_legend(name, letters)) for artist, name in drawn if name]:
        columns = max(1, int(letters // (max(_letters(name) for _, name in named) + 7)))
        figure.legend(*zip(*named, strict=True), loc="outside lower center", ncols=columns, frameon=False, fontsize=7.5)
    if chart.shading and chart.shading.title:
        bar = figure.colorbar(ScalarMappable(**_colours(chart.shading)), ax=axes, aspect=35, pad=0.02)
        bar.set_label(_legible(chart.shading.title))
        if chart.shading.end_labels:
            bar.set_ticks(chart.shading.limits, labels=chart.shading.end_labels)
    _arrange(figure, heading)
    # Only now is the length of each axis known.
    if any([_wrap_titles(axes), _part_labels(axes, chart.x), chart.is_square and _make_square(figure, axes)]):
        _arrange(figure, heading)
    figure.set_layout_engine(None)  # or it is drawn twice when it is saved
    top = figure.get_figheight()
    place: dict[str, Any] = {"transform": figure.dpi_scale_trans, "va": "top"}
    figure.text(0.05, top - 0.04, _legible("\n".join(title)), size=9.5, weight="bold", **place)
    figure.text(0.05, top - 0.05 - 0.17 * len(title), "\n".join(stamp), size=7.5, color="#566370", **place)
    return figure


def _height(chart: Chart, letters: int) -> float:
    """In inches, with room for the further lines of the names that are wrapped."""
    rows = [_name(name, letters).count("\n") for name in chart.y.tick_labels]
    further = max(map(sum, pairwise([0, *rows])), default=0) / 2 * len(rows)
    further += sum(_in_legend(mark.name, letters).count("\n") for mark in chart.marks if mark.name)
    return chart.height * _INCHES_A_PIXEL + further * _LINE


def _make_square(figure: Figure, axes: Axes) -> bool:
    width, height = axes.bbox.width / figure.dpi, axes.bbox.height / figure.dpi
    figure.set_figheight(figure.get_figheight() + min(width, _LARGEST_SQUARE) - height)
    axes.set_box_aspect(1)
    return True


def _part_labels(axes: Axes, x: Axis) -> bool:
    """Makes labels along the bottom smaller, or else slants them, if they would touch, and says whether they would."""
    labels = axes.get_xticklabels() if x.ticks or x.categories else []
    boxes = [label.get_window_extent() for label in labels]
    needed = [((a.width + b.width) / 2 + 5) / abs(b.x0 + b.x1 - a.x0 - a.x1) * 2 for a, b in pairwise(boxes)]
    if (crowding := max(needed, default=0)) <= 1:
        return False
    for label in labels:
        if crowding < _MOST_SHRINKING:
            label.set_fontsize(float(label.get_fontsize()) / crowding)
        else:
            label.set(rotation=40, ha="right", rotation_mode="anchor")
    return True


def _arrange(figure: Figure, heading: float) -> None:
    ConstrainedLayoutEngine(rect=(0, 0, 1, 1 - heading / figure.get_figheight())).execute(figure)


def _wrap_titles(axes: Axes) -> bool:
    """Wraps the title of an axis that is too short for it, and says whether there was one."""
    wrapped = False
    for title, pixels in ((axes.xaxis.label, axes.bbox.width), (axes.yaxis.label, axes.bbox.height)):
        letters = 72 * pixels / axes.figure.dpi / float(title.get_fontsize()) / _EMS_A_LETTER
        if len(lines := _wrapped(title.get_text(), max(letters + 4, 20))) > 1:
            title.set_text(_legible("\n".join(lines)))
            wrapped = True
    return wrapped


def _wrapped(text: str, letters: float) -> list[str]:
    """Lines as wide as so many Latin letters."""
    widening = max(1, ems(text) / _EMS_A_LETTER / (len(text) or 1))
    return _Wrapper(int(letters / widening)).wrap(text)


def _letters(text: str) -> float:
    """The width of the longest line, in Latin letters."""
    return max(map(ems, text.split("\n"))) / _EMS_A_LETTER


def _name(category: str, letters: float) -> str:
    """A category's name in full, on as many lines as leave the marks over half of the chart's ``letters``."""
    return "\n".join(_filled(shortened(line, _LONGEST_NAME), 0.45 * letters) for line in category.split("\n"))


def _in_legend(name: str, letters: float) -> str:
    return _filled(name, letters - 4)


def _filled(text: str, letters: float) -> str:
    return _legible("\n".join(_wrapped(text, letters)))


def _above_table(figure: Figure, chart: Chart, table: AxisTable) -> Axes:
    """Draws the table, and returns the axes that are left for the marks."""
    pixels = 17 * len(table.rows)
    grid = figure.add_gridspec(2, height_ratios=(chart.height - 110 - pixels, pixels))
    axes, below = figure.add_subplot(grid[0]), figure.add_subplot(grid[1], frame_on=False)
    below.set(xlim=chart.x.limits, ylim=(len(table.rows) - 0.5, -0.5), xticks=[])
    below.set_title(_legible(table.title), loc="left", size=8, weight="bold", pad=3)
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
    """matplotlib would set a whole line from right to left if its first word is."""
    lines = legible(text).split("\n")
    return "\n".join(LEFT_TO_RIGHT_MARK * bool(RIGHT_TO_LEFT.search(line)) + line for line in lines)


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
        drawn.set_ticks(range(len(axis.tick_labels)), [_name(name, letters) for name in axis.tick_labels])
    elif axis.ticks:
        drawn.set_ticks(axis.ticks, [f"{tick:,g}" for tick in axis.ticks])
    elif axis.log:
        drawn.set_major_locator(LogLocator(subs=(1, 2, 5) if axis.is_short else (1,)))
        drawn.set_minor_locator(NullLocator())
        drawn.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    else:
        drawn.set_major_locator(MaxNLocator("auto", steps=(1, 2, 5, 10)))  # or it would count patients by 2.5
        if axis.percent:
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
