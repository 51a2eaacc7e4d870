"""A chart as a Plotly figure. Text and grid take their colours from the page's theme, light or dark."""

import html
import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import plotly.graph_objects as go

from radcore.figures.chart import (
    MOST_TICKS,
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
    without_middle,
)
from radcore.figures.palette import BAND_OPACITY

Spec = dict[str, Any]
_SYMBOLS = {"triangle": "triangle-up", "tick": "line-ns-open"}


def to_plotly(chart: Chart) -> go.Figure:
    """The chart as a Plotly figure. Its title and stamp are left to the page, where long text can wrap."""
    traces = [
        {"name": _text(textwrap.fill(mark.name, 64)), "showlegend": bool(mark.name), **trace}
        for mark in chart.marks
        if (trace := _trace(mark, chart))
    ]
    layout: Spec = {
        "height": chart.height,
        "margin": {"l": 8, "r": 16, "t": 22, "b": 8},
        "xaxis": _axis(chart.x, downwards=False),
        "yaxis": _axis(chart.y, downwards=True),
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "traceorder": "normal"},
        "barmode": "overlay",
        "hovermode": "closest",
        "shapes": [_rule(mark) for mark in chart.marks if isinstance(mark, Rule)],
        "annotations": [note for mark in chart.marks for note in _annotations(mark, chart)],
    }
    if chart.table:
        _add_table(traces, layout, chart, chart.table)
    return go.Figure(traces, layout)


def to_titled_plotly(chart: Chart) -> go.Figure:
    """For a notebook, where no page says what the chart shows or that its data are synthetic."""
    lines = textwrap.wrap(chart.title, 80)
    title = {"text": _text("\n".join(lines)), "subtitle": {"text": _text(chart.stamp)}, "x": 0.01, "font": {"size": 15}}
    room = 36 + 20 * len(lines)
    place = {"yref": "container", "yanchor": "top", "y": 1, "pad": {"t": 22}}
    look = {"template": "plotly_white", "height": chart.height + room, "margin": {"t": 22 + room}}
    return to_plotly(chart).update_layout(title=title | place, **look)


def _add_table(traces: list[Spec], layout: Spec, chart: Chart, table: AxisTable) -> None:
    """Puts the table on a second y axis, so that its cells stay under their ticks when the chart is zoomed."""
    pixel = 1 / (chart.height - 60)
    top = 21 * len(table.rows) * pixel
    names = [
        f'{_text(name)} <span style="color:{row.colour.value}">▬</span>'
        for name, row in zip(table.names, table.rows, strict=True)
    ]
    rows = _axis(Axis(categories=table.names), downwards=True)
    layout["yaxis"]["domain"] = top + 72 * pixel, 1
    layout["yaxis2"] = rows | {"domain": (0, top), "anchor": "x", "fixedrange": True, "ticktext": names}
    corner = {"x": 0, "y": top, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    layout["annotations"].append({"text": f"<b>{_text(table.title)}</b>", "showarrow": False, **corner})
    look = {"type": "scatter", "mode": "text", "yaxis": "y2", "hoverinfo": "skip", "showlegend": False}
    traces += [
        {"x": chart.x.ticks, "y": [place] * len(row.cells), "text": [_text(cell) for cell in row.cells], **look}
        for place, row in enumerate(table.rows)
    ]


def _text(text: str) -> str:
    """Escapes text for Plotly, which would read its tags, links among them."""
    return html.escape(text, quote=False).replace("\n", "<br>")


def _translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def _axis(axis: Axis, downwards: bool) -> Spec:
    spec: Spec = {"title": {"text": _text(axis.title), "standoff": 14}, "visible": axis.visible, "automargin": True}
    spec |= {"zeroline": False, "showgrid": not axis.categories, "type": "log" if axis.log else "linear"}
    if span := axis.span(downwards):
        spec["range"] = np.log10(span).tolist() if axis.log else span
    if axis.categories:
        shown = list(map(without_middle, axis.tick_labels))
        spec |= {"tickmode": "array", "tickvals": list(range(len(shown))), "ticktext": [_text(n) for n in shown]}
    elif axis.ticks:
        spec |= {"tickmode": "array", "tickvals": axis.ticks, "tickformat": ",~g"}
    elif axis.log:
        spec |= {"tickformat": "~g", "minorloglabels": "complete", "dtick": "D2" if axis.is_short else 1}
    else:
        spec |= (
            {"tickformat": ".2~%", "hoverformat": ".0%"}
            if axis.percent
            else {"hoverformat": ".3~g", "exponentformat": "e", "minexponent": 6}
        )
    return spec


def _trace(mark: Mark, chart: Chart) -> Spec | None:
    colour = mark.colour.value
    match mark:
        case Whiskers():
            return _line(mark.as_line())
        case Line():
            return _line(mark)
        case Band():
            known = np.isfinite(mark.low) & np.isfinite(mark.high)
            x, low, high = (np.asarray(values)[known] for values in (mark.x, mark.low, mark.high))
            outline = {"x": np.r_[x, x[::-1]], "y": np.r_[low, high[::-1]], "mode": "none", "hoverinfo": "skip"}
            return {"type": "scatter", "fill": "toself", "fillcolor": _translucent(colour, BAND_OPACITY), **outline}
        case Points():
            return _points(mark, chart.shading)
        case Bars():
            return _bars(mark)
        case Box():
            parts = zip(("lowerfence", "q1", "median", "q3", "upperfence"), mark.summary, strict=True)
            look = {"line": {"color": colour, "width": 1.5}, "fillcolor": _translucent(colour, BAND_OPACITY)}
            return {"type": "box", "x": [mark.position], "width": mark.width, **look, **{k: [v] for k, v in parts}}
        case Heatmap() if chart.shading:
            return _heatmap(mark, chart, chart.shading)
    return None


def _line(line: Line) -> Spec:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": line.x,
        "y": line.y,
        "line": {"color": line.colour.value, "dash": line.dash, "width": line.width},
        "hovertext": _text(line.hover or line.name),
        "hoverinfo": "x+y+text" if line.hover or line.name else "skip",
    }


def _points(points: Points, shading: Shading | None) -> Spec:
    symbol = _SYMBOLS.get(points.symbol, points.symbol)
    marker: Spec = {"color": points.colour.value, "size": points.size, "symbol": symbol, "opacity": 0.85}
    if shading and points.shades is not None:
        marker |= {"color": points.shades, "cmin": shading.limits[0], "cmax": shading.limits[1], **_scale(shading)}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": points.x,
        "y": points.y,
        "marker": marker,
        # As arrays, which Plotly does not check one by one.
        "hovertext": np.array([_text(text) for text in points.hover], dtype=str),
        "hoverinfo": "text" if len(points.hover) else "x+y",
        "customdata": np.array(points.ids, dtype=str)[:, None] if len(points.ids) else None,
    }


def _bars(bars: Bars) -> Spec:
    across, along = "yx" if bars.horizontal else "xy"
    return {
        "type": "bar",
        across: bars.positions,
        along: bars.lengths,
        "base": bars.base,
        "orientation": "h" if bars.horizontal else "v",
        "width": bars.width,
        "marker": {"color": bars.colour.value},
        "text": [_text(label) for label in bars.labels],
        "textposition": "outside",
        "cliponaxis": not bars.labels,
        "hoverinfo": "x+y",
    }


def _heatmap(heatmap: Heatmap, chart: Chart, shading: Shading) -> Spec:
    # Categories give the hover its names without a text for every cell.
    aliases = bool(chart.x.categories and chart.y.categories and heatmap.values.size <= MOST_TICKS**2)
    gap = 2 if heatmap.labels else 0
    return {
        "type": "heatmap",
        "z": heatmap.values.astype(np.float32),
        "zmin": shading.limits[0],
        "zmax": shading.limits[1],
        "xgap": gap,
        "ygap": gap,
        "zhoverformat": ".3~g",
        "hoverinfo": "x+y+z" if aliases else "z",
        **_scale(shading),
    }


def _scale(shading: Shading) -> Spec:
    bar: Spec = {"title": {"text": _text(shading.title), "side": "right"}, "thickness": 12, "outlinewidth": 0}
    if shading.end_labels:
        bar |= {"tickvals": shading.limits, "ticktext": [_text(label) for label in shading.end_labels]}
    return {"colorscale": list(shading.scale.value), "showscale": bool(shading.title), "colorbar": bar}


def _rule(rule: Rule) -> Spec:
    own, other = rule.axis, "y" if rule.axis == "x" else "x"
    ends = {f"{own}0": rule.at, f"{own}1": rule.at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    return {"type": "line", "line": {"color": rule.colour.value, "dash": rule.dash, "width": 1.3}, **ends}


def _annotations(mark: Mark, chart: Chart) -> Iterator[Spec]:
    def at(x: float, y: float) -> Spec:
        # Annotations, unlike traces and shapes, are placed by the logarithm.
        return {"x": math.log10(x) if chart.x.log else x, "y": math.log10(y) if chart.y.log else y, "showarrow": False}

    colour = mark.colour.value
    match mark:
        case Label():
            frame = {"bordercolor": colour, "borderpad": 7, "bgcolor": _translucent(colour, 0.08)} if mark.boxed else {}
            place = {"xanchor": mark.anchor, "yanchor": "middle", "align": mark.anchor}
            yield {**at(mark.x, mark.y), "text": _text(mark.text), **place, **frame}
        case Arrow():
            start = at(*mark.start)
            tail = {"ax": start["x"], "ay": start["y"], "axref": "x", "ayref": "y"}
            yield {**at(*mark.end), **tail, "text": "", "showarrow": True, "arrowhead": 2, "arrowcolor": colour}
        case Rule(axis="x") if mark.text:
            yield {**at(mark.at, 1), "y": 1, "yref": "paper", "yanchor": "bottom", "text": _text(mark.text)}
        case Rule() if mark.text:
            edge = {"x": 1, "xref": "paper", "xanchor": "right", "yanchor": "bottom"}
            yield {**at(1, mark.at), **edge, "text": _text(mark.text)}
        case Heatmap() if chart.shading:
            for column, row, text, ink in cell_labels(mark, chart.shading):
                yield {**at(column, row), "text": _text(text), "font": {"color": ink}}
