"""One patient's risk over time, against what was observed in the model's training cohort."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.risk_curve import RiskCurve
from radcore.figures.chart import Axis, Band, Chart, Line, Mark, Points, Rule
from radcore.figures.incidence import time_ticks, time_title
from radcore.figures.palette import Colour
from radcore.predict.wording import percent


def risk_curve_chart(curve: RiskCurve, synthetic: bool, **options: Any) -> Chart:
    """A published formula has a point at each of its horizons, and no line between. ``options`` are ``Chart``'s."""
    timing, end, own = curve.timing, curve.times[-1], curve.at_horizon(curve.risks)
    by_when, corners = f"by {timing.span(curve.horizon)}", np.repeat(curve.times, 2)[1:]
    name = f"This patient: {percent(own)} {by_when}"
    marks: list[Mark] = [Rule("x", curve.horizon, dash="dot")]
    if curve.low:
        marks.append(Band(corners, _held(curve.low), _held(curve.high)))
    if timing.longest:
        marks += [Line(corners, _held(curve.risks), width=2.4, name=name), Points([curve.horizon], [own], 10)]
    else:
        marks += [Points(curve.times, curve.risks, 7), Points([curve.horizon], [own], 11, name=name)]
    if curve.cohort:
        observed = curve.at_horizon(curve.cohort)
        name = f"Training cohort: {percent(observed)} {by_when}"
        marks.append(Line(corners, _held(curve.cohort), "dash", 1.6, name=name, colour=Colour.GREY))
    top = min(1.0, 1.15 * max(*curve.risks, *curve.high, *curve.cohort, 0.08))
    ticks = time_ticks(end, timing.unit) if timing.longest else (0, *curve.times)
    ticks = ticks[::2] if timing.longest >= 1000 and len(ticks) > 5 else ticks  # long numbers crowd a narrow chart
    return Chart(
        f"Risk of {curve.event} over time",
        Axis(time_title(timing), (0, 1.04 * end), ticks=ticks),
        Axis("Cumulative incidence" if timing.competing else "Risk", (0, 1.02 * top), percent=True),
        marks,
        caption=_caption(curve),
        synthetic=synthetic,
        **options,
    )


def _held(values: Sequence[float]) -> Floats:
    """Each value, held until the next time."""
    return np.repeat(values, 2)[:-1]


def _caption(curve: RiskCurve) -> str:
    timing = curve.timing
    if not timing.longest:
        return "A published formula gives risks at these times only, and holds no cohort to compare with."
    estimate = "Aalen-Johansen" if timing.competing else "Kaplan-Meier"
    parts = {
        "The band is the stability range.": curve.low,
        f"The cohort's curve is as observed ({estimate}).": curve.cohort,
        "The risks allow for the competing event.": timing.competing,
        f"Too few patients were followed past {timing.span(timing.longest)} to go on.": True,
    }
    return " ".join(filter(parts.get, parts))
