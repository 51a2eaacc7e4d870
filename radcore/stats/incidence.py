"""The observed risk over time: Aalen-Johansen's, which is 1 − Kaplan-Meier's where no event competes.

The bands of a curve and the log-rank test take the rows as independent, so give them a row for each patient.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.domain.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from radcore.domain.predictions import Predictions
from radcore.stats.estimates import Z95, Curve, Estimate, chi_square_p


@dataclass(frozen=True, eq=False)
class Incidence:
    """At each distinct time of follow-up: the rows at risk, those that leave, and the risk of the event so far."""

    times: Floats
    at_risk: Floats
    events: Floats
    censored: Floats
    risk: Floats
    standard_error: Floats

    @property
    def curve(self) -> Curve:
        """The steps of the risk from time 0, with a log-log band. Survival is 1 less each of these."""
        risk, error = np.append(0.0, self.risk), np.append(0.0, self.standard_error)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            hazard = -np.log1p(-risk)
            spread = np.exp(np.where((risk > 0) & (risk < 1), Z95 * error / ((1 - risk) * hazard), 0))
            return Curve(np.append(0.0, self.times), risk, -np.expm1(-hazard / spread), -np.expm1(-hazard * spread))

    @property
    def median(self) -> float:
        """The first time by which half had the event, or NaN if that was never reached."""
        return float(np.append(self.times, math.nan)[self.risk.searchsorted(0.5 - 1e-12)])

    def at(self, time: float) -> Estimate:
        """The risk by ``time``. It is undefined past the last visit, unless nobody was left by then."""
        if time > self.times[-1] and self.censored[-1]:
            return Estimate(math.nan)
        curve, step = self.curve, self.times.searchsorted(time, "right")
        return Estimate(float(curve.y[step]), float(curve.low[step]), float(curve.high[step]))

    def numbers_at_risk(self, times: Floats | Sequence[float]) -> Indices:
        return np.append(self.at_risk, 0)[self.times.searchsorted(times)].astype(np.intp)


class LogRank(NamedTuple):
    chi_square: float
    degrees: int
    p: float


def incidence(follow_up: FollowUp) -> Incidence:
    times, counts = _counts(follow_up)
    at_risk, events, leaving = _at_risk(counts), counts[EVENT], counts[EVENT] + counts[COMPETING]
    before = np.append(1.0, (1 - leaving / at_risk).cumprod()[:-1])
    risk = np.minimum((before * events / at_risk).cumsum(), 1)
    # The delta method, which is Greenwood's where no event competes. Its squares are multiplied out into running sums.
    greenwood, cross = leaving / (at_risk * np.maximum(at_risk - leaving, 1)), before * events / at_risk**2
    own = before * cross * (at_risk - events) / at_risk
    variance = (
        risk**2 * greenwood.cumsum()
        - 2 * risk * (risk * greenwood + cross).cumsum()
        + (risk**2 * greenwood + 2 * risk * cross + own).cumsum()
    )
    return Incidence(times, at_risk, events, counts[CENSORED], risk, np.sqrt(np.maximum(variance, 0)))


def first_events(follow_up: FollowUp, patients: Indices) -> FollowUp:
    """A row for each patient, in their order: the first event in any of their lesions, or else the last visit."""
    censored = follow_up.status == CENSORED
    order = np.lexsort((follow_up.status, np.where(censored, -follow_up.times, follow_up.times), censored, patients))
    return follow_up.take(order[np.unique(patients[order], return_index=True)[1]])


def median_follow_up(follow_up: FollowUp) -> float:
    """The median of the reverse Kaplan-Meier curve, or NaN where it is not reached, as when nobody is censored."""
    return incidence(FollowUp(follow_up.times, (follow_up.status == CENSORED).astype(np.intp))).median


def log_rank(follow_up: FollowUp, groups: Indices) -> LogRank:
    """Whether the hazard of the event differs between ``groups``. A competing event counts as censoring."""
    times = np.unique(follow_up.times[follow_up.events])
    members = [follow_up.take(groups == group) for group in np.unique(groups)]
    at_risk = np.array([len(one) - np.sort(one.times).searchsorted(times) for one in members])
    events = np.array([np.bincount(times.searchsorted(one.times[one.events]), None, len(times)) for one in members])
    everyone, all_events = at_risk.sum(axis=0), events.sum(axis=0)
    shares, spread = at_risk / everyone, all_events * (everyone - all_events) / np.maximum(everyone - 1, 1)
    excess = events.sum(axis=1) - shares @ all_events
    covariance = np.diag(shares @ spread) - (shares * spread) @ shares.T
    compared = np.flatnonzero(np.diag(covariance) > 1e-12)[1:]
    statistic = float(excess[compared] @ np.linalg.solve(covariance[np.ix_(compared, compared)], excess[compared]))
    return LogRank(statistic, len(compared), chi_square_p(statistic, len(compared)))


class Censoring:
    """Kaplan-Meier's chance of still being followed. At a tie the event comes before the censoring."""

    def __init__(self, follow_up: FollowUp) -> None:
        self.times, counts = _counts(follow_up)
        at_risk = np.maximum(_at_risk(counts) - counts[EVENT] - counts[COMPETING], 1)
        self._followed = np.append(1.0, (1 - counts[CENSORED] / at_risk).cumprod())

    def before(self, times: Floats) -> Floats:
        return self._followed[self.times.searchsorted(times)]


class HorizonOutcomes:
    """Who had the event by ``horizon``, with ``weights`` that make up for the rows censored before it.

    A row with an event of either kind weighs 1 / G(t−), one followed past the horizon 1 / G(horizon), and others 0.
    Where all follow-up stops at the horizon, the rows that reach it stand for those past it.
    """

    def __init__(self, follow_up: FollowUp, horizon: float) -> None:
        self.follow_up, self.horizon, until = follow_up, horizon, follow_up.until(horizon)
        self.events, self._ended = until.events, until.status != CENSORED
        self._step = np.unique(until.times, return_inverse=True)[1]
        at_risk = np.bincount(self._step)[::-1].cumsum()[::-1] - np.bincount(self._step, self._ended)
        self._at_risk = np.maximum(at_risk, 1)
        beyond = follow_up.times > horizon
        self._censored = ~self._ended & ~(beyond if beyond.any() else follow_up.times == horizon)
        self._hazard = np.bincount(self._step, self._censored) / self._at_risk
        followed = np.append(1.0, (1 - self._hazard).cumprod())
        self._survived = self._step + ~self._ended  # how many times of censoring each row got through
        self.weights = np.divide(1, followed[self._survived], np.zeros(len(until)), where=~self._censored)

    @classmethod
    def of(cls, predictions: Predictions) -> Self:
        assert predictions.follow_up is not None and predictions.horizon is not None, "only a time has a horizon"
        return cls(predictions.follow_up, predictions.horizon)

    @property
    def risk(self) -> float:
        return float(np.mean(self.weights * self.events))

    def with_censoring(self, deviations: Floats) -> Floats:
        """Each row's influence on a weighted statistic, from its influence were the weights known."""
        at_risk, hazard = self._at_risk, self._hazard
        later = np.bincount(self._survived, deviations, len(at_risk) + 1)[::-1].cumsum()[::-1][1:] / at_risk
        return deviations + self._censored * later[self._step] - np.append(0, (later * hazard).cumsum())[self._survived]

    def risk_among(self, chosen: Flags) -> tuple[float, Floats]:
        """Aalen-Johansen's risk by the horizon among the ``chosen`` rows alone, and each row's influence on it."""
        rows, influence = self.order[chosen[self.order]], np.zeros(len(chosen))
        risk, influence[rows] = risk_in_order(self.events[rows], self._ended[rows])
        return risk, influence

    def in_order(self) -> tuple[Flags, Flags]:
        """What ``risk_in_order`` takes."""
        return self.events[self.order], self._ended[self.order]

    @cached_property
    def order(self) -> Indices:
        """The rows by time, with the censored last at a tie."""
        return np.argsort(2 * self._step + ~self._ended)


def risk_in_order(events: Flags, ended: Flags) -> tuple[float, Floats]:
    """Aalen-Johansen's last risk and each row's influence on it, for rows in order of time. ``ended`` is any event.

    Taking tied events one by one changes neither.
    """
    if not events.any():
        return 0.0, np.zeros(len(events))
    share = 1 / np.arange(len(events), 0, -1)
    surviving = np.append(1.0, (1 - ended[:-1] * share[:-1]).cumprod())
    steps = surviving * events * share
    risks = steps.cumsum()
    steps[:-1] -= (risks[-1] - risks[:-1]) * ended[:-1] * share[1:]
    return float(risks[-1]), steps - (steps * share).cumsum()


def _counts(follow_up: FollowUp) -> tuple[Floats, Floats]:
    """The distinct times, and the rows that end at each, by status."""
    times, step = np.unique(follow_up.times, return_inverse=True)
    counts = np.bincount(follow_up.status * len(times) + step, minlength=3 * len(times))
    return times, counts.reshape(3, -1).astype(float)


def _at_risk(counts: Floats) -> Floats:
    return counts.sum(axis=0)[::-1].cumsum()[::-1]
