"""Updates a predictor's coefficients, baseline hazards and feature scaling for a new centre."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.domain.follow_up import DAYS_IN, FollowUp
from radcore.modelling.baselines import baseline_of
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.combat import batch_correction
from radcore.modelling.regression import regress, ties_of
from radcore.modelling.sample import Notes, Sample, relative_to_first_class
from radcore.predict.predictor import InputValues, prepared_features, to_probabilities
from radcore.predict.risks import unit_causes
from radcore.predict.score import adapted
from radcore.schemas.fitted import CompetingCause, Predictor, Regression, Steps
from radcore.schemas.model import Model
from radcore.stats.cox import fit_cox

_ROUNDS = 500
_LEAST_FOR_SLOPE = 10  # competing events
_SLOPE_PRECISION = 1.0  # of a normal prior about 1


class Recalibrated(NamedTuple):
    """A recalibrated predictor, and the line that was fitted to its old log-odds. Cox's has no intercept."""

    predictor: Predictor
    intercepts: Floats
    slopes: Floats


@dataclass(frozen=True, eq=False)
class Recalibrator:
    """A predictor beside a cohort's units: their ``causes`` as in ``unit_causes``, and their outcomes on its clock."""

    predictor: Predictor
    causes: Sequence[Floats]
    labels: Indices
    follow_up: FollowUp | None

    @classmethod
    def of(cls, model: Model, predictor: Predictor, cohort: TrainingCohort) -> Self:
        causes = unit_causes(predictor, adapted(model, cohort.cases), cohort.units)
        return cls(predictor, causes, cohort.unit_labels, on_clock_of(model, cohort))

    def fit(self, units: Indices, slope: bool) -> Recalibrated:
        """With a new intercept or baseline hazard from these units, and with a new slope if that is asked for."""
        old, own = self.predictor, self.causes[0][units]
        if self.follow_up is None:
            line = _logistic_line(own, self.labels[units], slope)
            return Recalibrated(old.model_copy(update={"regression": _moved(old.regression, *line)}), *line)
        follow_up, rival = self.follow_up.take(units), self.follow_up.take(units).of_competing()
        factor, regression, baseline = _cox_line(old.regression, own[:, 0], follow_up, slope)
        competing = None
        if self.follow_up.has_competing:
            # A model that knew no competing event gains one with the same hazard for everybody.
            known = old.competing.regression if old.competing else _moved(old.regression, np.zeros(1), np.zeros((1, 1)))
            linear = self.causes[1][units, 0] if old.competing else np.zeros(len(units))
            _, other, hazard = _cox_line(known, linear, rival, slope and rival.events.sum() >= _LEAST_FOR_SLOPE)
            competing = CompetingCause(regression=other, baseline=hazard)
        cut = None if old.group_cut is None else old.group_cut * factor
        parts = {"regression": regression, "baseline": baseline, "competing": competing, "group_cut": cut}
        return Recalibrated(old.model_copy(update=parts), np.zeros(1), np.full((1, 1), factor))


def on_clock_of(model: Model, cohort: TrainingCohort) -> FollowUp | None:
    """The follow-up of the cohort's units, in the model's unit of time."""
    theirs, own, follow_up = model.outcome.timing, cohort.dataset.outcome.timing, cohort.unit_follow_up
    if not (theirs and own and follow_up and theirs.unit and own.unit) or theirs.unit == own.unit:
        return follow_up
    return replace(follow_up, times=(follow_up.times * DAYS_IN[own.unit] / DAYS_IN[theirs.unit]).round(10))


def _cox_line(old: Regression, linear: Floats, follow_up: FollowUp, slope: bool) -> tuple[float, Regression, Steps]:
    """One cause's slope, regression and baseline hazard. The slope is 1 where it is not asked for."""
    factor = 1.0
    if slope:
        fit = fit_cox(linear[:, None], follow_up.times, follow_up.events, ties=ties_of(follow_up))
        if fit.monotone:  # the risks order every event rightly, so the slope would be infinite
            fit = fit_cox(linear[:, None], follow_up.times, follow_up.events, ridge=_SLOPE_PRECISION, offset=linear)
            factor += float(fit.coefficients[0])
        else:
            factor = float(fit.coefficients[0])
    return factor, _moved(old, np.zeros(1), np.full((1, 1), factor)), baseline_of(factor * linear, follow_up)


def _logistic_line(odds: Floats, labels: Indices, slope: bool) -> tuple[Floats, Floats]:
    """The intercepts and slopes that turn these log-odds into calibrated ones."""
    rows, scores = odds.shape
    if slope:
        names, random = np.full(scores, ""), np.random.default_rng(0)
        solution = regress(Sample(odds, names, labels, np.arange(rows), scores + 1, random, Notes()), "none")
        return solution.intercepts, solution.weights
    shifts, observed = np.zeros(scores), np.bincount(labels) / rows
    for _ in range(_ROUNDS):  # until each class's mean risk is its share of the rows
        shifts += (step := relative_to_first_class(np.log(observed / to_probabilities(odds + shifts).mean(axis=0))))
        if np.abs(step).max() < 1e-10:
            break
    return shifts, np.eye(scores)


def _moved(old: Regression, intercepts: Floats, slopes: Floats) -> Regression:
    return Regression(
        terms=old.terms,
        intercepts=intercepts + slopes @ old.intercepts,
        weights=slopes @ old.weights,
        score_weights=slopes @ old.score_weights,
    )


def combat_to(values: Floats, centre: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """The scale and shift that take these columns to a reference. One that is absent or constant stays as it is."""
    scale, shift = np.ones(len(centre)), np.zeros(len(centre))
    usable = (np.fmax.reduce(values) > np.fmin.reduce(values)) & (spread > 0)
    standard = (values[:, usable] - centre[usable]) / spread[usable]
    moments = np.nanmean(standard, axis=0), np.nanvar(standard, axis=0, ddof=1)
    scale[usable], shift[usable] = batch_correction(*moments, len(values), centre[usable], spread[usable])
    return scale, shift


def for_one_batch(predictor: Predictor, cases: InputValues) -> Predictor:
    """A harmonised predictor, with the correction for these cases' batch in place of those that it knew."""
    if predictor.signature is None or predictor.harmonisation is None:
        return predictor
    old = predictor.signature.preparation.model_copy(update={"harmonisation": None})
    scale, shift = combat_to(prepared_features(old, cases), np.zeros_like(old.centre), np.ones_like(old.centre))
    new = old.model_copy(update={"centre": old.centre - old.spread * shift / scale, "spread": old.spread / scale})
    return predictor.model_copy(update={"signature": predictor.signature.model_copy(update={"preparation": new})})
