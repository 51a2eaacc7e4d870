"""What a Cox model needs beside its coefficients: baseline hazards, a competing event's model, and risk groups."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.follow_up import FollowUp
from radcore.modelling.regression import Solution, ties_of
from radcore.modelling.sample import Sample
from radcore.schemas.fitted import CompetingCause, Predictor, Regression, Steps, Term
from radcore.stats.cox import baseline_hazard

MOST_STEPS, MOST_REFIT_STEPS = 5000, 200


def regression_of(terms: Sequence[Term], solution: Solution) -> Regression:
    weights, score_weights = np.hsplit(solution.weights, [len(terms)])
    return Regression(terms=tuple(terms), intercepts=solution.intercepts, weights=weights, score_weights=score_weights)


def with_baselines(
    predictor: Predictor, sample: Sample, solution: Solution, regress: Callable[[Sample], Solution]
) -> Predictor:
    """The predictor whose last regression was ``solution`` on ``sample``. ``regress`` fits the competing event.

    The sample's Rad-scores are cross-fitted, so they are spread as new patients' will be.
    """
    if (follow_up := sample.follow_up) is None:
        return predictor
    competing, linear = None, _linear_predictor(sample, solution)
    if follow_up.has_competing:
        rival = follow_up.of_competing()
        other = regress(replace(sample, follow_up=rival, labels=rival.events.astype(np.intp)))
        regression = regression_of(predictor.regression.terms, other)
        competing = CompetingCause(regression=regression, baseline=baseline_of(_linear_predictor(sample, other), rival))
    fitted = {"baseline": baseline_of(linear, follow_up), "competing": competing, "group_cut": _cut(linear)}
    return predictor.model_copy(update=fitted)


def _linear_predictor(sample: Sample, solution: Solution) -> Floats:
    return solution.intercepts[0] + sample.x @ solution.weights[0]


def baseline_of(linear: Floats, follow_up: FollowUp) -> Steps:
    hazard = baseline_hazard(linear, follow_up.times, follow_up.events, ties_of(follow_up))
    return Steps(times=hazard.times, values=hazard.cumulative)


def _cut(linear: Floats) -> float:
    """The gap between two values that best halves the rows, so that no patient lies on the cut."""
    values, counts = np.unique(linear.round(9), return_counts=True)
    if len(values) < 2:
        return float(values[0] + 1)
    below = np.abs(counts.cumsum()[:-1] - len(linear) / 2).argmin()
    return float(values[below : below + 2].mean())


def thinned(steps: Steps, most: int, horizons: Sequence[float]) -> Steps:
    """With about ``most`` steps at most, and exact at the horizons. At other times it is as often high as low."""
    if len(steps.times) <= most:
        return steps
    # The steps may widen as the curve's standard error does. Late ones, among few at risk, are wide already.
    rises = np.maximum(np.diff(steps.values, prepend=0), 1e-100)
    in_errors = (rises / np.sqrt(np.square(rises).cumsum())).cumsum()
    spaced = np.append(in_errors.searchsorted(np.linspace(0, in_errors[-1], most)[:-1]), len(rises) - 1)
    kept = np.union1d(spaced, np.maximum(steps.times.searchsorted(horizons, "right") - 1, 0))
    halfway = (np.append(0, kept[:-1]) + kept + 1) // 2
    return Steps(times=steps.times[halfway], values=steps.values[kept])


def with_thinned_baselines(predictor: Predictor, most: int, horizons: Sequence[float]) -> Predictor:
    if predictor.baseline is None:
        return predictor
    if competing := predictor.competing:
        competing = competing.model_copy(update={"baseline": thinned(competing.baseline, most, horizons)})
    baseline = thinned(predictor.baseline, most, horizons)
    return predictor.model_copy(update={"baseline": baseline, "competing": competing})
