"""The folds of the Cox lasso and ridge: Breslow's risk sets, and the deviance that ``cv.glmnet`` gives a fold."""

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.domain.follow_up import FollowUp
from radcore.stats.cox import RiskSets

_LEAST = 1e-300
_FARTHEST = 100  # log hazard ratio


class CoxFolds:
    """The partial likelihood of each fit in ``member``: fits by rows, 1 where the fit learns from the row."""

    def __init__(self, follow_up: FollowUp, member: Floats) -> None:
        self._sets = sets = RiskSets(follow_up.times, follow_up.events, "breslow")
        self._times, self._member = follow_up.times[sets.order], member[:, sets.order]
        self._places = sets.order.argsort()
        self._events = self._member[:, sets.events]
        self._saturated = -(self._events * np.log(np.maximum(sets.over_ties(self._events), 1))).sum(axis=1)
        # The first fit leaves nobody out, so it is judged on the rows that it learnt from.
        self.held_out_events = np.append(len(sets.events), len(sets.events) - self._events[1:].sum(axis=1))

    @property
    def timeline(self) -> tuple[Indices, Indices]:
        """The rows by time, and the place at which each distinct time starts, followed by the number of rows."""
        return self._sets.order, np.flatnonzero(np.r_[True, np.diff(self._times) > 0, True])

    def residuals(self, scores: Floats) -> Floats:
        """Each fit's martingale residuals at its ``scores`` (..., fits, rows), and 0 for the rows it leaves out."""
        sets = self._sets
        hazards = self._member * np.exp(np.clip(scores[..., sets.order], -_FARTHEST, _FARTHEST))
        residuals = -hazards * sets.endured(self._events / np.maximum(sets.at_risk(hazards), _LEAST))
        residuals[..., sets.events] += self._events
        return residuals[..., self._places]

    def held_out_deviances(self, scores: Floats) -> Floats:
        """For each fit's ``scores``, the deviance of all rows less that of its own (Verweij and van Houwelingen)."""
        scores = scores[:, self._sets.order]
        whole, own = self._deviances(scores, slice(1)), self._deviances(scores, slice(None))
        whole[1:] -= own[1:]
        return whole

    def _deviances(self, scores: Floats, fits: slice) -> Floats:
        scores = np.where(self._member[fits] > 0, scores, -np.inf)
        hazards = np.maximum(np.exp(scores - scores.max(axis=1, keepdims=True)), _LEAST)
        shares = hazards[:, self._sets.events] / self._sets.at_risk(hazards)
        return 2 * (self._saturated[fits] - (self._events[fits] * np.log(shares)).sum(axis=1))
