"""How well risks rank times to an event: Harrell's and Uno's C, and the AUC at a horizon. Each takes n log n.

A row with a competing event will never have the event, so it counts as outlasting every row that does (Wolbers).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats, Indices
from radcore.domain.follow_up import COMPETING, FollowUp
from radcore.stats.auc_intervals import Auc, Fold, IntervalMethod, means_by_repeat
from radcore.stats.bootstrap import Patients
from radcore.stats.incidence import Censoring, HorizonOutcomes


class _Pairs(NamedTuple):
    """For each row, the weight of the pairs that it is in, and of those in the right order. A tie counts half."""

    right: Floats
    compared: Floats


def harrell_c(follow_up: FollowUp, scores: Floats) -> float:
    """The share of comparable pairs in which the earlier event has the higher score. NaN if there is none."""
    order, events, firsts = _in_order(follow_up)
    ranks, compared = _ranks(scores)[order], int((len(order) - firsts).sum())
    return float(_outranked(ranks, firsts, ranks[events]).sum() / compared) if compared else math.nan


def validated_c_index(
    follow_up: FollowUp, patients: Patients, folds: Sequence[Fold], repeats: Sequence[int] = ()
) -> Auc:
    """The mean of Harrell's C over ``folds``, which may come from several ``repeats`` and so share rows."""
    pairs = [_c_pairs(follow_up.take(fold.rows), fold.probabilities[:, -1]) for fold in folds]
    by_row = _over_folds(folds, pairs, repeats, len(follow_up))
    return replace(by_row, spread=patients.totals(by_row.spread))


def validated_timed_auc(
    follow_up: FollowUp, horizon: float, patients: Patients, folds: Sequence[Fold], repeats: Sequence[int] = ()
) -> Auc:
    """The mean over ``folds`` of the AUC for the event by ``horizon``, weighted for the whole cohort's censoring."""
    outcomes = HorizonOutcomes(follow_up, horizon)
    pairs = [_auc_pairs(outcomes, fold.rows, fold.probabilities[:, -1]) for fold in folds]
    by_row = _over_folds(folds, pairs, repeats, len(follow_up))
    return replace(by_row, spread=patients.totals(outcomes.with_censoring(by_row.spread)))


def uno_c(follow_up: FollowUp, scores: Floats, horizon: float) -> float:
    """C over the events up to ``horizon``, with each pair weighted by the inverse of its chance of being seen."""
    censoring, ranks = Censoring(follow_up), _ranks(scores)
    order = np.argsort(2 * _ranks(follow_up.times) + ~follow_up.events)
    times, status, ranks = follow_up.times[order], follow_up.status[order], ranks[order]
    events = np.flatnonzero(follow_up.events[order] & (times <= horizon))
    firsts, weights = _after_ties(times, events), 1 / censoring.before(times)
    right, compared = (
        weights[events] * _outranked(ranks, firsts, ranks[events]),
        weights[events] * (len(times) - firsts),
    )
    if follow_up.has_competing:
        earlier, ends = np.where(status == COMPETING, weights, 0)[::-1], len(times) - firsts
        right += _outranked(ranks[::-1], ends, ranks[events], earlier)
        compared += earlier[::-1].cumsum()[firsts - 1]
    return float(weights[events] @ right / (weights[events] @ compared)) if compared.any() else math.nan


def _over_folds(folds: Sequence[Fold], pairs: Sequence[_Pairs], repeats: Sequence[int], rows: int) -> Auc:
    """The mean share of right pairs over the folds that have any, with each row's influence on it."""
    usable = [place for place, found in enumerate(pairs) if found.compared.any()]
    if not usable:
        return Auc(math.nan, IntervalMethod.INFLUENCE, np.full(rows, math.nan))
    areas = np.minimum([pairs[place].right.sum() / pairs[place].compared.sum() for place in usable], 1)
    value, deviations = float(areas.mean()), np.zeros(rows)
    # As for DeLong's, rows are centred on the mean, or a fold with one event would seem to be certain.
    for place in usable:
        right, compared = pairs[place]
        deviations[folds[place].rows] += (right - value * compared) / (compared.sum() / 2)
    return Auc(value, IntervalMethod.INFLUENCE, deviations / len(usable), means_by_repeat(areas, usable, repeats))


def _auc_pairs(outcomes: HorizonOutcomes, rows: Indices, risks: Floats) -> _Pairs:
    level, weights, events = _ranks(risks), outcomes.weights[rows], outcomes.events[rows]
    cases, controls = (np.bincount(level, weights * side) for side in (events, ~events))
    below, above = controls.cumsum() - controls / 2, cases[::-1].cumsum()[::-1] - cases / 2
    right = np.where(events, below[level], above[level])
    return _Pairs(weights * right, weights * np.where(events, controls.cumsum()[-1], cases[::-1].cumsum()[-1]))


def _c_pairs(follow_up: FollowUp, risks: Floats) -> _Pairs:
    order, events, firsts = _in_order(follow_up)
    ranks, size = _ranks(risks)[order], len(order)
    # Each row is paired with the events before it, and an event also with the rows after it.
    earlier = firsts.searchsorted(np.arange(size), "right")
    right = earlier - _outranked(ranks[events][::-1], len(events) - earlier, ranks)
    right[events] += _outranked(ranks, firsts, ranks[events])
    earlier[events] += size - firsts
    pairs = _Pairs(np.empty(size), np.empty(size))
    pairs.right[order], pairs.compared[order] = right, earlier
    return pairs


def _in_order(follow_up: FollowUp) -> tuple[Indices, Indices, Indices]:
    """The rows by time with events first, the events' places among them, and the first place that outlasts each."""
    times = np.where(follow_up.status == COMPETING, np.inf, follow_up.times)
    order = np.argsort(2 * _ranks(times) + ~follow_up.events)
    events = np.flatnonzero(follow_up.events[order])
    return order, events, _after_ties(times[order], events)


def _after_ties(times: Floats, events: Indices) -> Indices:
    """For each event, the place after the last event at its time. Two tied events cannot be compared."""
    return events[times[events].searchsorted(times[events], "right") - 1] + 1


def _ranks(values: Floats) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _outranked(ranks: Indices, starts: Indices, own: Indices, weights: Floats | None = None) -> Floats:
    """For each of ``own``, the weight of the lower ``ranks`` from its start on, and half that of the equal ones.

    This is a wavelet matrix: bit by bit the ranks are parted, zeros first, and each range follows its own rank's bit.
    """
    size, lower = len(ranks), np.zeros(len(own))
    low, high = starts.astype(np.int32), np.full(len(own), size, np.int32)
    values, zeros = ranks.astype(np.int32), np.zeros(size + 1, np.int32)
    for bit in reversed(range(int(max(ranks.max(initial=0), own.max(initial=0))).bit_length())):
        clear, is_set = values & (1 << bit) == 0, (own >> bit & 1).astype(np.int32)
        clear.cumsum(out=zeros[1:])
        parted = np.concatenate([np.flatnonzero(clear), np.flatnonzero(~clear)])
        values, weights = values[parted], None if weights is None else weights[parted]
        first, last = zeros.take(low), zeros.take(high)
        lower += is_set * _between(weights, first, last)
        low, high = first + is_set * (zeros[-1] + low - 2 * first), last + is_set * (zeros[-1] + high - 2 * last)
    return lower + _between(weights, low, high) / 2


def _between(weights: Floats | None, low: NDArray[np.int32], high: NDArray[np.int32]) -> NDArray[Any]:
    if weights is None:
        return high - low
    running = np.append(0, weights.cumsum())
    return np.asarray(running[high] - running[low])
