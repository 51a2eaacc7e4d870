"""Calibration: how well predicted risks agree with the observed frequency of the event."""

import math
from dataclasses import dataclass

import numpy as np

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.stats.bootstrap import Patients
from radcore.stats.estimates import Curve, Estimate, chi_square_p, normal_p
from radcore.stats.logistic import fit_logistic, logit
from radcore.stats.odds_ratios import standard_errors
from radcore.stats.smoothing import smooth_events

_UNDEFINED = Estimate(math.nan)


@dataclass(frozen=True, eq=False)
class RiskGroups:
    """The rows and the observed and expected events in each tenth of risk. Tied risks stay in one group."""

    rows: Floats
    observed: Floats
    expected: Floats

    @property
    def hosmer_lemeshow(self) -> float:
        gaps = (self.observed - self.expected) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.where(gaps > 0, gaps / (self.expected * (1 - self.expected / self.rows)), 0).sum())

    def hosmer_lemeshow_p(self, fitted_on_these_rows: bool) -> float:
        return chi_square_p(self.hosmer_lemeshow, len(self.rows) - 2 * fitted_on_these_rows)


@dataclass(frozen=True)
class Recalibration:
    """The regression of the outcome on the risks' log odds, with the indices of ``rms::val.prob`` that rest on it.

    ``intercept`` is fitted with the slope; ``in_the_large`` with the slope held at 1.
    """

    in_the_large: Estimate = _UNDEFINED
    intercept: Estimate = _UNDEFINED
    slope: Estimate = _UNDEFINED
    r2: float = math.nan
    discrimination: float = math.nan
    unreliability: float = math.nan
    unreliability_chi_square: float = math.nan

    @property
    def unreliability_p(self) -> float:
        return chi_square_p(self.unreliability_chi_square, 2)

    @property
    def quality(self) -> float:
        return self.discrimination - self.unreliability


@dataclass(frozen=True, eq=False)
class Calibration:
    """The calibration of one set of risks. Its errors are distances between the risks and the smooth ``curve``."""

    curve: Curve
    groups: RiskGroups
    line: Recalibration
    brier: float
    observed: float
    observed_to_expected: float
    mean_error: float
    error_90: float
    max_error: float
    spiegelhalter_z: float

    @property
    def scaled_brier(self) -> float:
        """The share by which the Brier score beats giving everybody the observed risk."""
        spread = self.observed * (1 - self.observed)
        return 1 - self.brier / spread if spread > 0 else math.nan

    @property
    def spiegelhalter_p(self) -> float:
        return normal_p(self.spiegelhalter_z)


def assess_calibration(events: Flags, risks: Floats, patients: Patients) -> Calibration:
    curve = smooth_events(events, risks, patients)
    errors = np.abs(risks - np.interp(risks, curve.x, curve.y))
    variance = ((1 - 2 * risks) ** 2 * risks * (1 - risks)).sum()
    # A risk of exactly 0 or 1 has no log odds. As in val.prob, such rows stay out of the line, and only of that.
    finite = (risks > 0) & (risks < 1)
    return Calibration(
        curve=curve,
        groups=_risk_groups(events, risks),
        line=_recalibrate(events[finite], logit(risks[finite]), patients.take(finite)),
        brier=float(np.mean((risks - events) ** 2)),
        observed=float(events.mean()),
        observed_to_expected=float(events.sum() / risks.sum()) if risks.any() else math.nan,
        mean_error=float(errors.mean()),
        error_90=float(np.quantile(errors, 0.9)),
        max_error=float(errors.max()),
        spiegelhalter_z=float((events - risks) @ (1 - 2 * risks) / math.sqrt(variance)) if variance else math.nan,
    )


def tenths_of_risk(risks: Floats) -> Indices:
    breaks = np.unique(np.quantile(risks, np.arange(11) * 0.1))
    return np.unique(breaks[1:-1].searchsorted(risks), return_inverse=True)[1]


def _risk_groups(events: Flags, risks: Floats) -> RiskGroups:
    group = tenths_of_risk(risks)
    return RiskGroups(*(np.bincount(group, weights).astype(float) for weights in (None, events, risks)))


def _recalibrate(events: Flags, log_odds: Floats, patients: Patients) -> Recalibration:
    if events.all() or not events.any():
        return Recalibration()
    rows, nothing, x = len(events), np.empty((len(events), 0)), log_odds[:, None]
    shifted = fit_logistic(nothing, events, offset=log_odds)
    shift = Estimate.normal(shifted.coefficients[0], standard_errors(shifted, nothing, events, patients, log_odds)[0])
    line = fit_logistic(x, events)
    if line.separated or not line.standard_errors[1]:
        return Recalibration(shift)
    intercept, slope = map(Estimate.normal, line.coefficients, standard_errors(line, x, events, patients))
    null = fit_logistic(nothing, events).log_likelihood
    as_given = float((events * log_odds - np.logaddexp(0, log_odds)).sum())
    explained, miscalibrated = 2 * (as_given - null), 2 * (line.log_likelihood - as_given)
    return Recalibration(
        shift,
        intercept,
        slope,
        r2=math.expm1(-explained / rows) / math.expm1(2 * null / rows),
        discrimination=(explained - 1) / rows,
        unreliability=(miscalibrated - 2) / rows,
        unreliability_chi_square=miscalibrated,
    )
