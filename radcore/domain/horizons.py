"""The horizons that a cohort's follow-up supports."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.follow_up import DAYS_IN, FollowUp, Timing
from radcore.domain.names import counted

_FEWEST_FOLLOWED, _FEWEST_EVENTS = 5, 10
_THIN_SHARE = 0.1
_USUAL_YEARS = (5, 3, 2, 1, 0.5)
_USUAL_SHARE = 0.25


def longest_horizon(follow_up: FollowUp, patients: NDArray[Any]) -> float:
    """The last time to which five patients were followed, or a tenth of a cohort of fewer than fifty."""
    return _longest(_times_by_patient(follow_up, patients))


def round_horizons(unit: str) -> list[float]:
    """From five years down to six months, in ``unit``. There are none without one."""
    return [round(years * DAYS_IN["years"] / DAYS_IN[unit], int(unit == "years")) for years in _USUAL_YEARS if unit]


def usual_horizon(follow_up: FollowUp, unit: str) -> float:
    """A round time after the first event, to which a quarter of the rows were followed: five years at most."""
    reach, first = float(np.quantile(follow_up.times, 1 - _USUAL_SHARE)), follow_up.times[follow_up.events].min()
    usual = round_horizons(unit)
    if reach > 0:
        magnitude = 10.0 ** math.floor(math.log10(reach))
        usual.append(float(f"{reach // magnitude * magnitude:g}"))
    return float(next((time for time in usual if first <= time <= reach), max(reach, first)))


def check_horizons(timing: Timing, follow_up: FollowUp, patients: NDArray[Any]) -> list[Finding]:
    """Refuses a horizon that the follow-up does not support, and warns of one that few patients reached."""
    times, findings = _times_by_patient(follow_up, patients), []
    in_unit = f'A horizon is in the unit of "{timing.name}"' + f", which is {timing.unit}" * bool(timing.unit) + "."
    for horizon in timing.horizons:
        subject, followed = f"The horizon of {timing.span(horizon)}", int((times >= horizon).sum())
        if not 0 < horizon < math.inf:
            raise Refusal("not-a-horizon", subject, "It is not a time after the start.", "Give a number above 0.")
        reached = f"{counted(followed, 'patient')} of {len(times):,} reached it in follow-up."
        if horizon > (longest := _longest(times)):
            remedy = f"Choose one up to {timing.span(longest)}. {in_unit}"
            raise Refusal("horizon-unsupported", subject, reached, remedy)
        events, remedy = int(follow_up.until(horizon).events.sum()), f"Choose a later one. {in_unit}"
        if not events:
            raise Refusal("horizon-too-early", subject, "Nobody had the event by then.", remedy)
        if events < min(_FEWEST_EVENTS, _THIN_SHARE * follow_up.events.sum()):
            message = f"Only {events} of the {follow_up.events.sum():,} events came by then, so its figures are rough."
            findings.append(Finding("horizon-early", Severity.WARNING, subject, message, remedy))
        if followed < _THIN_SHARE * len(times):
            findings.append(Finding("horizon-thin", Severity.WARNING, subject, f"Only {reached}"))
    return findings


def _times_by_patient(follow_up: FollowUp, patients: NDArray[Any]) -> Floats:
    distinct, of_row = np.unique(patients, return_inverse=True)
    longest = np.zeros(len(distinct))
    np.maximum.at(longest, of_row, follow_up.times)
    return np.sort(longest)


def _longest(times: Floats) -> float:
    return float(times[-min(_FEWEST_FOLLOWED, math.ceil(_THIN_SHARE * len(times)))])
