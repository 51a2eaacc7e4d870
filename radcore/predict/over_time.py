"""A Cox model's risks for one patient along the follow-up, and the horizons worth offering."""

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.findings import Finding, Severity
from radcore.domain.follow_up import DAYS_IN, Timing
from radcore.domain.risk_curve import RiskCurve
from radcore.predict.predictor import InputValues
from radcore.predict.risks import unit_risks
from radcore.predict.score import adapted, stability_range
from radcore.schemas.fitted import Steps
from radcore.schemas.model import Model

_MOST_STEPS = 120
_USUAL_YEARS = 0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 10, 15, 20
_NEARLY = 0.02  # 1,825 days and 1,826 are both five years


def risk_curve(model: Model, lesions: InputValues) -> RiskCurve | None:
    """For the lesions behind one risk. A model of classes has none."""
    timing, baseline = model.outcome.timing, model.predictor.baseline
    if timing is None or baseline is None:
        return None
    times, seen, one = _times(timing, baseline), adapted(model, lesions), np.zeros(lesions.count, np.intp)
    risks, *refitted = (unit_risks(fitted, seen, one, times)[0] for fitted in (model.predictor, *model.refits))
    low, high = stability_range(risks, refitted) if refitted else (np.empty(0),) * 2
    cohort = model.incidence.hazard.at(times) if model.incidence else np.empty(0)
    return RiskCurve(model.card.event, timing, *(tuple(part.tolist()) for part in (times, risks, low, high, cohort)))


def offered_horizons(model: Model) -> list[float]:
    """In order, a model's own horizons, and the round times between its first event and the end of its follow-up."""
    if (timing := model.outcome.timing) is None:
        return []
    if timing.unit in DAYS_IN:
        in_unit = DAYS_IN["years"] / DAYS_IN[timing.unit]
        usual = [float(round(years * in_unit, 2 * (timing.unit == "years"))) for years in _USUAL_YEARS]
    else:
        usual = [step * 10.0**power for power in range(5) for step in (1, 2, 5)]
    supported = (time for time in usual if 0 < time <= timing.longest and not _is_too_early(model, time))
    others = (time for time in supported if all(abs(time / own - 1) > _NEARLY for own in timing.horizons))
    return sorted([*timing.horizons, *others])


def horizon_findings(model: Model) -> tuple[Finding, ...]:
    """A horizon before the first event is most often one in another unit."""
    timing = model.outcome.timing
    if timing is None or not _is_too_early(model, timing.horizons[0]):
        return ()
    subject, message = f"The horizon of {timing.span(timing.horizons[0])}", "No training patient had the event by then"
    remedy = f"A horizon is in {timing.unit or f'the unit of {timing.name}'}."
    return (Finding("horizon-too-early", Severity.WARNING, subject, f"{message}, so every risk is 0.", remedy),)


def _is_too_early(model: Model, time: float) -> bool:
    baseline = model.predictor.baseline
    return baseline is not None and not baseline.hazard.at([time])[0]


def _times(timing: Timing, baseline: Steps) -> Floats:
    if not timing.longest:
        return np.unique(timing.horizons)
    steps = baseline.times[baseline.times <= timing.longest]
    if len(steps) > _MOST_STEPS:
        steps = np.linspace(0, timing.longest, _MOST_STEPS)
    return np.union1d(steps, [0, timing.longest, *timing.horizons])
