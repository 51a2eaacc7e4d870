"""Estimates missing clinical values from the other variables and the features, and never from the outcome.

With a typical value in its gaps, a variable would lose what the features that echo it still know, and radiomics would
seem to add to the clinical variables.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.preparation import PreparedFeatures
from radcore.modelling.regression import standardised
from radcore.predict.predictor import InputValues, design, factor_columns, prepared_features
from radcore.schemas.fitted import Factor, Term

_LEAST_KNOWN = 10
_MOST_FEATURES = 50
_PENALTIES = np.geomspace(1e-3, 1e2, 16)  # for each row


class _Estimator(NamedTuple):
    """A factor's linear regression on other ``terms`` and on the prepared ``features``, kept within its known range."""

    terms: Sequence[Term]
    features: Indices
    intercept: float
    weights: Floats
    least: float
    greatest: float


class Imputer:
    """Learns from the training ``cohort`` alone, for each factor when it first meets a gap in it."""

    def __init__(self, terms: Sequence[Term], cohort: TrainingCohort, prepared: Callable[[], PreparedFeatures]) -> None:
        self._terms, self._cohort, self._prepared = terms, cohort, prepared
        self._estimators: dict[Factor, _Estimator | None] = {}

    def completed(self, cohort: TrainingCohort) -> TrainingCohort:
        """The cohort with a whole column for each factor that has gaps."""
        cases, columns = cohort.cases, {}
        for factor in (factor for one in self._terms for factor in one.factors):
            gaps = _gaps(factor, cases)
            if gaps.any() and (estimator := self._estimator(factor)):
                known = factor_columns([factor], cases)[:, 0]
                columns[factor] = np.where(gaps, self._estimates(estimator, cases), known)
        return replace(cohort, imputed=columns) if columns else cohort

    def _estimates(self, estimator: _Estimator, cases: InputValues) -> Floats:
        x = design(estimator.terms, cases)
        if len(estimator.features):
            x = np.column_stack([x, prepared_features(self._prepared().preparation(estimator.features), cases)])
        return np.clip(estimator.intercept + x @ estimator.weights, estimator.least, estimator.greatest)

    def _estimator(self, factor: Factor) -> _Estimator | None:
        if factor not in self._estimators:
            self._estimators[factor] = self._fit(factor)
        return self._estimators[factor]

    def _fit(self, factor: Factor) -> _Estimator | None:
        cases = self._cohort.cases
        known = ~_gaps(factor, cases)
        patients, target = len(np.unique(self._cohort.patients[known])), factor_columns([factor], cases)[known, 0]
        if patients < _LEAST_KNOWN or not np.ptp(target):
            return None
        others = [other for other in self._terms if other.input != factor.input and not other.times]
        x, features = design(others, cases)[known], np.empty(0, np.intp)
        if self._cohort.dataset.feature_names:
            features = _related(self._prepared().x[known], target, patients)
            x = np.column_stack([x, self._prepared().x[:, features][known]])
        return _Estimator(others, features, *_ridge(x, target), target.min(), target.max())


def _gaps(factor: Factor, cases: InputValues) -> Flags:
    return np.isnan(cases.matrix([factor.input])[:, 0])


def _related(x: Floats, target: Floats, patients: int) -> Indices:
    """The columns that correlate with ``target`` more than the best of as many unrelated ones would by chance."""
    correlations = np.abs(standardised(target[:, None])[0][:, 0] @ standardised(x)[0]) / len(x)
    strongest = np.argsort(-correlations, kind="stable")[:_MOST_FEATURES]
    return strongest[correlations[strongest] ** 2 * patients > 2 * np.log(x.shape[1] + 1)]


def _ridge(x: Floats, target: Floats) -> tuple[float, Floats]:
    """The intercept and weights of a ridge regression, at the penalty with the least leave-one-out error."""
    z, centre, spread = standardised(x)
    scores, lengths, axes = np.linalg.svd(z, full_matrices=False)
    centred, damping = target - target.mean(), 1 / (lengths**2 + len(x) * _PENALTIES[:, None])
    along, kept = centred @ scores, lengths**2 * damping
    errors = (centred - (kept * along) @ scores.T) / (1 - 1 / len(x) - kept @ scores.T**2)
    weights = (lengths * damping[(errors**2).sum(axis=1).argmin()] * along) @ axes / spread
    return float(target.mean() - weights @ centre), weights
