"""The AUC and the Brier score along the follow-up."""

from collections.abc import Mapping, Sequence
from typing import Any

from radcore.domain.follow_up import Timing
from radcore.figures.chart import Axis, Chart, Line, Mark, Rule
from radcore.figures.focus import model_look
from radcore.figures.incidence import time_ticks, time_title
from radcore.figures.palette import Colour
from radcore.schemas.model import role_title
from radcore.schemas.run import OverTime


def auc_over_time_chart(found: OverTime, timing: Timing, note: str = "", **options: Any) -> Chart:
    """``options`` are those of ``Chart``."""
    lowest = min(0.5, *(min(areas) for areas in found.auc.values()))
    return Chart(
        "AUC over time",
        _time_axis(found, timing),
        Axis("AUC (0.5 is chance, 1 is perfect)", (lowest - 0.05, 1.0)),
        [Rule("y", 0.5, dash="dot"), *_horizons(found, timing), *_lines(found.times, found.auc)],
        caption="How well the risks tell those who have had the event by each time from those who have not. "
        f"Upright lines mark the horizons. {note}".strip(),
        **options,
    )


def brier_over_time_chart(found: OverTime, timing: Timing, **options: Any) -> Chart:
    highest = max(*found.brier_without_model, *(max(scores) for scores in found.brier.values()))
    unmodelled = Line(found.times, found.brier_without_model, width=1.2, name="No model", colour=Colour.GREY)
    return Chart(
        "Brier score over time",
        _time_axis(found, timing),
        Axis("Brier score (lower is better)", (0, 1.15 * highest)),
        [*_horizons(found, timing), *_lines(found.times, found.brier), unmodelled],
        caption="The mean squared error of the risks by each time. A model helps where it lies below the grey line, "
        "which gives everybody the observed risk.",
        **options,
    )


def _lines(times: Sequence[float], by_role: Mapping[str, Sequence[float]]) -> list[Mark]:
    lines = list[Mark]()
    for index, (role, values) in enumerate(by_role.items()):
        (colour, dash), title = model_look(index), role_title(role)
        lines.append(Line(times, values, dash, 1.6 if index else 2.6, title, name=title, colour=colour))
    return lines


def _horizons(found: OverTime, timing: Timing) -> list[Mark]:
    return [Rule("x", horizon) for horizon in timing.horizons if horizon <= found.times[-1]]


def _time_axis(found: OverTime, timing: Timing) -> Axis:
    return Axis(time_title(timing), (0, 1.04 * found.times[-1]), ticks=time_ticks(found.times[-1], timing.unit))
