"""The calibration of risks by a horizon, from regressions of the hazard on log(−log(1 − risk)).

The follow-up is censored at the horizon. The regressions are Cox's, or Fine and Gray's where an event competes.
"""

import math
from typing import NamedTuple

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.follow_up import FollowUp
from radcore.stats.bootstrap import Patients
from radcore.stats.calibration import Calibration, Recalibration, RiskGroups, tenths_of_risk
from radcore.stats.cox import PartialLikelihood
from radcore.stats.estimates import Z95, Curve, Estimate
from radcore.stats.incidence import HorizonOutcomes
from radcore.stats.newton import solve

_KNOTS = (0.1, 0.5, 0.9)
_CURVE_POINTS = 101
_NEAR_CERTAIN = 1e-4


class _HazardFit(NamedTuple):
    """The log of the cumulative hazard by the horizon: its intercept and slopes, and their covariance."""

    coefficients: Floats
    covariance: Floats

    def estimate(self, index: int) -> Estimate:
        return Estimate.normal(self.coefficients[index], math.sqrt(self.covariance[index, index]))


def log_hazard(risks: Floats) -> Floats:
    """The log of the cumulative hazard that gives each risk."""
    return np.log(-np.log1p(-risks))


def assess_timed_calibration(outcomes: HorizonOutcomes, risks: Floats, patients: Patients) -> Calibration:
    follow_up, observed = outcomes.follow_up.until(outcomes.horizon), outcomes.risk
    curve = _smooth(follow_up, risks, patients)
    errors, tenth = np.abs(risks - np.interp(risks, curve.x, curve.y)), tenths_of_risk(risks)
    rows = np.bincount(tenth).astype(float)
    shares = np.array([outcomes.risk_among(tenth == group)[0] for group in range(len(rows))])
    finite = (risks > 0) & (risks < 1)
    return Calibration(
        curve=curve,
        groups=RiskGroups(rows, rows * shares, np.bincount(tenth, risks).astype(float)),
        line=_recalibrate(follow_up.take(finite), log_hazard(risks[finite]), patients.take(finite)),
        brier=float(np.mean(outcomes.weights * (risks - outcomes.events) ** 2)),
        observed=observed,
        observed_to_expected=float(observed / risks.mean()) if risks.any() else math.nan,
        mean_error=float(errors.mean()),
        error_90=float(np.quantile(errors, 0.9)),
        max_error=float(errors.max()),
        spiegelhalter_z=math.nan,
    )


def _recalibrate(follow_up: FollowUp, scores: Floats, patients: Patients) -> Recalibration:
    shifted = _regress(follow_up, np.empty((len(scores), 0)), patients, scores)
    line = _regress(follow_up, scores[:, None], patients)
    if shifted is None:
        return Recalibration()
    if line is None:
        return Recalibration(shifted.estimate(0))
    return Recalibration(shifted.estimate(0), line.estimate(0), line.estimate(1))


def _smooth(follow_up: FollowUp, risks: Floats, patients: Patients) -> Curve:
    """Austin's curve: a restricted cubic spline with three knots, or the richest simpler curve that can be fitted."""
    grid = np.unique(np.linspace(risks.min(), risks.max(), _CURVE_POINTS))
    scores, along = (log_hazard(values.clip(_NEAR_CERTAIN, 1 - _NEAR_CERTAIN)) for values in (risks, grid))
    knots = np.quantile(scores, _KNOTS)
    x, drawn = _spline(scores, knots), _spline(along, knots)
    fits = (_regress(follow_up, x[:, :terms], patients) for terms in range(x.shape[1], -1, -1))
    fit = next(fit for fit in fits if fit is not None)
    design = np.column_stack([np.ones(len(grid)), drawn])[:, : len(fit.coefficients)]
    errors = np.sqrt(np.abs(np.einsum("ij,jk,ik->i", design, fit.covariance, design)))
    with np.errstate(over="ignore"):
        return Curve(grid, *(-np.expm1(-np.exp(design @ fit.coefficients + z * errors)) for z in (0, -Z95, Z95)))


def _spline(values: Floats, knots: Floats) -> Floats:
    if not (np.diff(knots) > 0).all():
        return values[:, None]
    first, middle, last = knots
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    return np.column_stack([values, cubes @ [last - middle, first - last, middle - first] / (last - first) ** 3])


def _regress(follow_up: FollowUp, x: Floats, patients: Patients, offset: Floats | float = 0.0) -> _HazardFit | None:
    """The fit with its robust covariance by patient, or None if it has no estimate."""
    if not follow_up.events.any():
        return None
    model = PartialLikelihood(x, follow_up.times, follow_up.events, offset=offset, subdistribution=follow_up)
    peak, monotone = model.maximise(model.start)
    if monotone or len(model.kept) < x.shape[1] or not (np.diag(peak.information) > 0).all():
        return None
    level, means, influence = model.total_hazard(peak.coefficients)
    slopes = solve(peak.information, model.score_residuals(peak.coefficients).T).T
    coefficients, centre = model.to_original @ peak.coefficients, x.mean(axis=0)
    original = slopes @ model.to_original.T
    by_patient = patients.totals(np.column_stack([influence - slopes @ means - original @ centre, original]))
    return _HazardFit(np.append(level - centre @ coefficients, coefficients), by_patient.T @ by_patient)
