"""Cox regression by Newton's method, plain or with a ridge penalty. It is quick enough for every fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats, Indices
from radcore.domain.follow_up import COMPETING, FollowUp
from radcore.domain.hazards import Hazard
from radcore.stats.bootstrap import Patients
from radcore.stats.estimates import Z95, Estimate, chi_square_p
from radcore.stats.incidence import Censoring, incidence
from radcore.stats.newton import Objective, Point, solve, standardised

Ties = Literal["efron", "breslow"]
_LEAST_EXPONENT = -600.0  # keeps the sum over a risk set above 0, and its reciprocal finite


class RiskSets:
    """Who is at risk at each event. Its methods take the rows in ``order``, which is that of time.

    Of d tied events, Efron's method takes k / d of their weight out of the risk set of the k-th. The rows with a
    competing event in ``subdistribution`` stay at risk, by their chance of still being followed (Fine and Gray).
    """

    def __init__(
        self, times: Floats, events: NDArray[Any], ties: Ties = "efron", subdistribution: FollowUp | None = None
    ) -> None:
        self.order = np.argsort(times, kind="stable")
        times = times[self.order]
        self.events = np.flatnonzero(events[self.order])
        self.times = times[self.events]
        distinct = np.ones(len(self.events), bool)
        distinct[1:] = self.times[1:] != self.times[:-1]
        self.firsts, self._tie = np.flatnonzero(distinct), distinct.cumsum() - 1
        self.tied = np.bincount(self._tie)[self._tie]
        self._later = len(times) - 1 - times.searchsorted(self.times)
        self._passed = self.times.searchsorted(times, "right")
        self._removed = None
        if ties == "efron" and not distinct.all():
            self._removed = (np.arange(len(self.events)) - self.firsts[self._tie]) / self.tied
        self._lingering = None
        if subdistribution is not None and subdistribution.has_competing:
            followed = Censoring(subdistribution).before(times)
            self._lingering = (subdistribution.status[self.order] == COMPETING) / followed, followed[self.events]

    def at_risk(self, values: Floats) -> Floats:
        """For each event, the sum of ``values`` (..., rows) over its risk set."""
        sums = values[..., ::-1].cumsum(axis=-1)[..., self._later]
        if self._lingering is not None:
            staying, followed = self._lingering
            left = (values * staying)[..., ::-1].cumsum(axis=-1)
            sums += followed * (left[..., -1:] - left[..., self._later])
        return sums if self._removed is None else sums - self._removed * self.over_ties(values[..., self.events])

    def endured(self, values: Floats) -> Floats:
        """For each row, the sum of ``values`` (..., events) over the events at which it was at risk."""
        running = np.zeros((*values.shape[:-1], len(self.events) + 1))
        values.cumsum(axis=-1, out=running[..., 1:])
        sums = running[..., self._passed]
        if self._lingering is not None:
            staying, followed = self._lingering
            (values * followed).cumsum(axis=-1, out=running[..., 1:])
            sums += staying * (running[..., -1:] - running[..., self._passed])
        if self._removed is not None:
            sums[..., self.events] -= self.over_ties(self._removed * values)
        return sums

    def over_ties(self, values: Floats) -> Floats:
        """For each event, the sum of ``values`` (..., events) over those at its time."""
        return np.add.reduceat(values, self.firsts, axis=-1)[..., self._tie]

    def unsorted(self, values: Floats) -> Floats:
        """``values`` (rows, ...) in the rows' first order."""
        restored = np.empty(values.shape)
        restored[self.order] = values
        return restored

    def weigh(self, linear_predictor: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's hazard relative to the highest, each risk set's sum of them, and the log partial likelihood."""
        relative = np.maximum(linear_predictor - linear_predictor.max(axis=-1, keepdims=True), _LEAST_EXPONENT)
        hazards = np.exp(relative)
        totals = self.at_risk(hazards)
        return hazards, totals, (relative[..., self.events] - np.log(totals)).sum(axis=-1)


class PartialLikelihood(Objective):
    """The log partial likelihood over standardised columns. ``to_original`` takes coefficients to those of ``x``.

    ``ridge`` is a normal prior's precision on the scale of ``x``, for all columns or for each. ``precisions`` holds it
    on the standardised scale, and may be replaced between fits.
    """

    def __init__(
        self,
        x: Floats,
        times: Floats,
        events: NDArray[Any],
        *,
        ties: Ties = "efron",
        ridge: Floats | float = 0.0,
        offset: Floats | float = 0.0,
        subdistribution: FollowUp | None = None,
    ) -> None:
        self.sets = RiskSets(times, events, ties, subdistribution)
        precisions = np.broadcast_to(ridge, x.shape[1])
        columns, self.kept, _, self.scale = standardised(x, precisions > 0)
        self._columns = np.ascontiguousarray(columns[self.sets.order].T)
        self.design = self._columns.T
        self.to_original = np.eye(x.shape[1])[:, self.kept] / self.scale
        self.precisions = precisions[self.kept] / self.scale**2
        self._offset = offset[self.sets.order] if isinstance(offset, np.ndarray) else offset
        self._observed = self._columns[:, self.sets.events].sum(axis=1)

    @property
    def start(self) -> Floats:
        return np.zeros(len(self.kept))

    def at(self, coefficients: Floats) -> Point:
        hazards, totals, means, value = self._moments(coefficients)
        shrinkage, information = self.precisions * coefficients, self._information(hazards, totals, means)
        information.flat[:: len(information) + 1] += self.precisions
        score = self._observed - means.sum(axis=1) - shrinkage
        return Point(coefficients, value - float(shrinkage @ coefficients) / 2, score, information)

    def score_residuals(self, coefficients: Floats) -> Floats:
        """Each row's part of the score, as rows by columns, in the order of ``x``."""
        sets, (hazards, totals, means, _) = self.sets, self._moments(coefficients)
        parts = hazards * (sets.endured(means / totals) - self._columns * sets.endured(1 / totals))
        parts[:, sets.events] += self._columns[:, sets.events] - sets.over_ties(means) / sets.tied
        return sets.unsorted(parts.T)

    def total_hazard(self, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """The log of the whole cumulative hazard at the columns' means, its fall with each coefficient, and each row's
        influence on it."""
        sets, (hazards, totals, means, _) = self.sets, self._moments(coefficients)
        steps = 1 / totals
        shares = steps / steps.sum()
        influence = -hazards * sets.endured(shares * steps)
        influence[sets.events] += sets.over_ties(shares) / sets.tied
        level = np.log(steps.sum()) - (coefficients @ self._columns + self._offset).max()
        return float(level), means @ shares, sets.unsorted(influence)

    def with_trends(self, coefficients: Floats, clock: Floats) -> tuple[Floats, Floats]:
        """The score for each coefficient's change along ``clock``, which has a value for each event, and the
        information of the coefficients followed by those changes."""
        hazards, totals, means, _ = self._moments(coefficients)
        plain, mixed, square = (self._information(hazards, totals, means, clock**power) for power in range(3))
        return (self._columns[:, self.sets.events] - means) @ clock, np.block([[plain, mixed], [mixed, square]])

    def _moments(self, coefficients: Floats) -> tuple[Floats, Floats, Floats, float]:
        hazards, totals, value = self.sets.weigh(coefficients @ self._columns + self._offset)
        return hazards, totals, self.sets.at_risk(self._columns * hazards) / totals, float(value)

    def _information(self, hazards: Floats, totals: Floats, means: Floats, weights: Floats | float = 1.0) -> Floats:
        expected = hazards * self.sets.endured(weights / totals)
        return (self._columns * expected) @ self.design - (means * weights) @ means.T


@dataclass(frozen=True, eq=False)
class CoxFit:
    """A fitted Cox regression, which has no intercept.

    A column that is constant, or a combination of earlier ones, has a coefficient and a variance of 0. Where the
    likelihood is ``monotone`` no maximum exists, and some coefficients are merely large.
    """

    coefficients: Floats
    covariance: Floats
    log_likelihood: float  # with the penalty, if there is one
    monotone: bool
    likelihood: PartialLikelihood
    peak: Point

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.abs(np.diag(self.covariance)))

    def errors_by_patient(self, patients: Patients) -> Floats:
        return np.sqrt(np.abs(np.diag(self.covariance_by_patient(patients))))

    def covariance_by_patient(self, patients: Patients) -> Floats:
        """``coxph``'s robust covariance, clustered by patient, if any has several rows."""
        if not patients.repeated:
            return self.covariance
        if patients.count < 2:
            return np.full_like(self.covariance, np.nan)
        scores = np.zeros((patients.count, len(self.peak.score)))
        np.add.at(scores, patients.of_row, self.likelihood.score_residuals(self.peak.coefficients))
        influence = self.likelihood.to_original @ solve(self.peak.information, scores.T)
        return influence @ influence.T


def fit_cox(
    x: Floats,
    times: Floats,
    events: NDArray[Any],
    *,
    ties: Ties = "efron",
    ridge: Floats | float = 0.0,
    offset: Floats | float = 0.0,
    start: Floats | None = None,
) -> CoxFit:
    """Regress the hazard of ``events`` on the columns of ``x``, of which there may be none.

    ``ridge`` takes ridge / 2 × each coefficient's square from the log-likelihood.
    """
    model = PartialLikelihood(x, times, events, ties=ties, ridge=ridge, offset=offset)
    peak, monotone = model.maximise(model.start if start is None else start[model.kept] * model.scale)
    covariance = model.to_original @ solve(peak.information, model.to_original.T)
    return CoxFit(model.to_original @ peak.coefficients, covariance, peak.value, monotone, model, peak)


def group_hazard_ratios(follow_up: FollowUp, groups: Indices) -> list[Estimate]:
    """The hazard of each later group against the first. It is undefined where either of the two has no event."""
    present, seen = np.unique(groups), np.unique(groups[follow_up.events])
    ratios = dict.fromkeys(present[1:], Estimate(np.nan))
    if len(seen) > 1 and seen[0] == present[0]:
        # A group without events has a hazard of 0 at the maximum, and so drops out of every risk set.
        rows = np.isin(groups, seen)
        fit = fit_cox((groups[rows, None] == seen[1:]).astype(float), follow_up.times[rows], follow_up.events[rows])
        for group, value, error in zip(seen[1:], fit.coefficients, fit.standard_errors, strict=True):
            if error and not fit.monotone:
                ratios[group] = Estimate(*np.exp(value + Z95 * error * np.array([0, -1, 1])).tolist())
    return list(ratios.values())


def baseline_hazard(linear_predictor: Floats, times: Floats, events: NDArray[Any], ties: Ties = "efron") -> Hazard:
    """The cumulative hazard at a linear predictor of 0, which should be a typical row's."""
    sets = RiskSets(times, events, ties)
    _, totals, _ = sets.weigh(linear_predictor[sets.order])
    steps = np.exp(-linear_predictor.max() - np.log(totals))
    return Hazard(sets.times[sets.firsts], np.add.reduceat(steps, sets.firsts).cumsum())


def proportional_hazards(
    x: Floats, times: Floats, events: NDArray[Any], terms: Sequence[Sequence[int]] | None = None
) -> tuple[list[float], float]:
    """The p-values of ``cox.zph``, on Kaplan-Meier time: one for each term's columns, and the global one.

    A small one says that a hazard ratio changes with time. By default each column is a term.
    """
    terms = [[column] for column in range(x.shape[1])] if terms is None else terms
    fit = fit_cox(x, times, events)
    model, size = fit.likelihood, len(fit.likelihood.kept)
    if fit.monotone or len(model.sets.firsts) < 2:
        return [np.nan] * len(terms), np.nan
    curve = incidence(FollowUp(times, np.asarray(events, bool).astype(np.intp)))
    clock = np.r_[0, curve.risk][curve.times.searchsorted(model.sets.times)]
    score, information = model.with_trends(fit.peak.coefficients, clock - clock.mean())

    def p(columns: Sequence[int]) -> float:
        tested = np.flatnonzero(np.isin(model.kept, columns))
        block, scores = np.r_[np.arange(size), size + tested], np.r_[np.zeros(size), score[tested]]
        return chi_square_p(float(scores @ solve(information[np.ix_(block, block)], scores)), len(tested))

    return [p(columns) for columns in terms], p(range(x.shape[1]))
