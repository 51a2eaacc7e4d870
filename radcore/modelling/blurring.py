"""Takes single patients out of the curves over time that a model file holds.

A fitted baseline hazard steps at each patient's own event time. Each step is 1 over the summed hazard ratios of those
still at risk, so two exact steps in a row give the linear predictor of the patient who left between them.
"""

import math
from dataclasses import replace

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.follow_up import DAYS_IN, Timing
from radcore.schemas.fitted import Predictor, Steps

_FEWEST_PERIODS = 20
_PERIODS_BETWEEN_EXACT = 6
_PARTS_OF_STEP = 8


def with_blurred_baselines(predictor: Predictor, timing: Timing) -> Predictor:
    """With a competing event only the times are hidden, since the product-limit form needs each step exact."""
    if predictor.baseline is None:
        return predictor
    if predictor.competing is None:
        return predictor.model_copy(update={"baseline": _rounded(retimed(timing, predictor.baseline)[0], timing)})
    own, rival = retimed(timing, predictor.baseline, predictor.competing.baseline)
    competing = predictor.competing.model_copy(update={"baseline": rival})
    return predictor.model_copy(update={"baseline": own, "competing": competing})


def with_reach(timing: Timing, longest: float, times: Floats) -> Timing:
    """Giving risks up to ``longest``. If that is one patient's own time, the period's end before it stands in."""
    timing = replace(timing, longest=longest)
    if np.count_nonzero(times == longest) != 1:
        return timing
    ends = np.union1d(_period_ends(timing), timing.horizons)
    return replace(timing, longest=float(ends[ends <= longest][-1]))


def retimed(timing: Timing, *curves: Steps) -> list[Steps]:
    """The curves up to the longest horizon, with their steps spaced evenly within each period, in the same order."""
    ends = np.union1d(_period_ends(timing), [*timing.horizons, timing.longest])
    times = np.unique(np.concatenate([curve.times for curve in curves]))
    times = times[times <= ends[-1]]
    period = ends.searchsorted(times)
    first, after = period.searchsorted(period), period.searchsorted(period, "right")
    spaced = ends[period] - np.diff(ends, prepend=0)[period] * (after - 1 - np.arange(len(times))) / (after - first)
    kept = [spaced[np.isin(times, curve.times)] for curve in curves]
    return [Steps(times=own, values=curve.values[: len(own)]) for own, curve in zip(kept, curves, strict=True)]


def _period_ends(timing: Timing) -> Floats:
    """Months, in whole days or weeks. A short follow-up, or one of no known unit, is parted at a power of ten."""
    period = DAYS_IN["months"] / DAYS_IN[timing.unit] if timing.unit in DAYS_IN else math.inf
    if timing.longest < _FEWEST_PERIODS * period:
        period = 10.0 ** math.floor(math.log10(timing.longest / _FEWEST_PERIODS))
    ends: Floats = (period * np.arange(1, math.floor(timing.longest / period) + 2, dtype=np.float64)).round(9)
    ends = np.floor(ends) if period > 1 else ends
    return ends[ends <= timing.longest]


def _rounded(curve: Steps, timing: Timing) -> Steps:
    """Each value moves by a small part of one step at most. It stays exact at the horizons and every sixth period."""
    steps = np.diff(curve.values, prepend=0, append=math.inf)
    least = np.maximum(np.minimum(steps[:-1], steps[1:]), 1e-12)
    unit = 2.0 ** np.floor(np.log2(least / _PARTS_OF_STEP))
    exact_at = [*timing.horizons, *_period_ends(timing)[_PERIODS_BETWEEN_EXACT - 1 :: _PERIODS_BETWEEN_EXACT]]
    is_exact = np.isin(np.arange(len(unit)), curve.times.searchsorted(exact_at, "right") - 1)
    values = np.where(is_exact, curve.values, np.round(curve.values / unit) * unit)
    return Steps(times=curve.times, values=np.minimum.accumulate(values[::-1])[::-1])
