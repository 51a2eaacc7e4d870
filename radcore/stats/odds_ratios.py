"""Intervals and tests for the coefficients of a logistic regression.

statsmodels serves the plain regression. It has none for Firth's or the ridge penalty, so those are computed here.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Flags, Floats
from radcore.stats.bootstrap import Patients
from radcore.stats.estimates import Z95, Estimate, chi_square_p, normal_p
from radcore.stats.logistic import Likelihood, LogisticFit, expit, fit_logistic
from radcore.stats.newton import Point

_PROFILE_STEPS = 50


class CoefficientMethod(StrEnum):
    WALD = "Wald"
    ROBUST = "Wald, with errors clustered by patient"
    PROFILE = "Firth's penalised profile likelihood"


@dataclass(frozen=True)
class Coefficient:
    log_odds: Estimate
    p: float
    method: CoefficientMethod

    @property
    def odds_ratio(self) -> Estimate:
        with np.errstate(over="ignore"):
            return Estimate(*np.exp([self.log_odds.value, self.log_odds.low, self.log_odds.high]).tolist())


def coefficient_table(
    x: Floats, events: NDArray[Any], patients: NDArray[np.str_], *, ridge: float = 0.0, firth: bool = False
) -> tuple[Coefficient, ...]:
    """The intercept and each column's coefficient, with intervals and p-values.

    Separation leaves no plain estimate, so Firth's is given then.
    """
    fit = fit_logistic(x, events, ridge=ridge, firth=firth)
    if fit.separated and not firth:
        return coefficient_table(x, events, patients, ridge=ridge, firth=True)
    grouped = Patients.named(patients)
    if not (firth or ridge):
        return wald_table(x, events, grouped, fit.coefficients[None], fit.standard_errors > 0)[0]
    if firth and not grouped.repeated:
        return _profiled(Likelihood(x, events, ridge=ridge, firth=True), fit)
    return wald_tests(fit.coefficients, standard_errors(fit, x, events, grouped), grouped)


def wald_table(
    x: Floats, labels: NDArray[Any], patients: Patients, start: Floats, estimable: Flags
) -> list[tuple[Coefficient, ...]]:
    """For each class after the first, the intercept and coefficients of an unpenalised regression, by statsmodels.

    ``start`` holds the fitted coefficients in the same order. A term that is not ``estimable`` has no interval.
    """
    from statsmodels.discrete.discrete_model import Logit, MNLogit

    design = np.column_stack([np.ones(len(x)), x])[:, estimable]
    model = (Logit if len(start) == 1 else MNLogit)(np.asarray(labels, dtype=float), design)
    options: dict[str, Any] = {}
    if patients.repeated:
        options = {"cov_type": "cluster", "cov_kwds": {"groups": patients.of_row, "use_correction": False}}
    with np.errstate(over="ignore"):  # a wild value's risk is 0 or 1
        fit = model.fit(start[:, estimable].ravel(), disp=False, **options)
    # statsmodels' own correction also counts the rows. This one counts patients alone, as for the penalised fits.
    correction = math.sqrt(patients.count / (patients.count - 1)) if patients.repeated else 1.0
    values, errors = np.zeros(start.shape), np.zeros(start.shape)
    values[:, estimable], errors[:, estimable] = fit.params.T, fit.bse.T * correction
    return [wald_tests(*row, patients) for row in zip(values, errors, strict=True)]


def wald_tests(values: Floats, errors: Floats, patients: Patients) -> tuple[Coefficient, ...]:
    """Each coefficient with its interval and p-value. One whose standard error is 0 has neither."""
    method = CoefficientMethod.ROBUST if patients.repeated else CoefficientMethod.WALD
    return tuple(
        Coefficient(Estimate.normal(value, error), normal_p(value / error), method)
        for value, error in zip(values, np.where(errors > 0, errors, np.nan), strict=True)
    )


def standard_errors(
    fit: LogisticFit, x: Floats, events: NDArray[Any], patients: Patients, offset: Floats | float = 0.0
) -> Floats:
    """The coefficients' standard errors: the sandwich estimate clustered by patient, if any has several rows."""
    if not patients.repeated:
        return fit.standard_errors
    if patients.count < 2:
        return np.full(len(fit.coefficients), np.nan)
    residuals = events - expit(fit.linear_predictor(x) + offset)
    scores = np.zeros((patients.count, len(fit.coefficients)))
    np.add.at(scores, patients.of_row, np.column_stack([residuals, x * residuals[:, None]]))
    return np.sqrt(((scores @ fit.covariance) ** 2).sum(axis=0) * patients.count / (patients.count - 1))


def _profiled(model: Likelihood, fit: LogisticFit) -> tuple[Coefficient, ...]:
    peak, _ = model.maximise(model.start)
    table = []
    for row, value, error in zip(model.to_original, fit.coefficients.tolist(), fit.standard_errors, strict=True):
        if not row.any():
            table.append(Coefficient(Estimate(value), math.nan, CoefficientMethod.PROFILE))
            continue
        low, high = (_profile_limit(model, peak, row, value + side * Z95 * error) for side in (-1, 1))
        p = chi_square_p(2 * (peak.value - _held_at(model, peak, row, 0.0).value), 1)
        table.append(Coefficient(Estimate(value, low, high), p, CoefficientMethod.PROFILE))
    return tuple(table)


def _held_at(model: Likelihood, near: Point, row: Floats, value: float) -> Point:
    """The best fit among those whose coefficient ``row @ coefficients`` is ``value``."""
    along = np.linalg.pinv(near.information) @ row
    start = near.coefficients + along * (value - row @ near.coefficients) / (row @ along)
    return model.maximise(start, within=np.linalg.svd(row[None])[2][1:].T)[0]


def _profile_limit(model: Likelihood, peak: Point, row: Floats, guess: float) -> float:
    """The coefficient at which the profile likelihood is 1.92 below its peak, by Newton's method from ``guess``."""
    point = peak
    for _ in range(_PROFILE_STEPS):
        point = _held_at(model, point, row, guess)
        excess = point.value - peak.value + Z95**2 / 2
        if abs(excess) < 1e-9:
            return float(guess)
        guess -= float(excess * (row @ row) / (point.score @ row))
    return math.nan
