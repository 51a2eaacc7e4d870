"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

A validation grows tens of thousands of small trees, where scikit-learn's time goes to preparing each, not growing it.
"""

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats, Indices
from radcore.imaging.jit import fastmath_kernel, kernel

_MULTIPLIER, _MODULUS = 48271, 2**31 - 1  # Park and Miller's generator
_DRAWS_PER_CANDIDATE = 5  # a node gives up on features that cannot split it after this many times its share
_LEAST_VARIANCE = 0.02  # else one early event, which has next to no exposure, would decide a split


@fastmath_kernel
def _gather(
    x: Floats, column: int, order: NDArray[np.uint32], start: int, size: int, values: Floats
) -> tuple[float, float]:
    """Writes a node's ``values`` of a feature, and returns their range."""
    line, first = np.uint64(column), np.uint64(start)
    low = high = x[line, order[first]]
    for i in range(np.uint64(size)):
        values[i] = value = x[line, order[first + i]]
        low, high = value if value < low else low, value if value > high else high
    return low, high


@kernel
def _count_below(values: Floats, labels: Indices, size: int, cut: float, by_class: Floats) -> int:
    """Counts the values up to ``cut``. A pass for each class vectorises, where one for all would not."""
    below = 0
    for i in range(size):
        below += values[i] <= cut
    by_class[0] = below
    for label in range(1, len(by_class)):
        count = 0
        for i in range(size):
            count += (values[i] <= cut) & (labels[i] == label)
        by_class[label] = count
        by_class[0] -= count
    return below


@kernel
def grow(
    x: Floats,
    labels: Indices,
    exposures: Floats,
    trees: int,
    least: int,
    deepest: int,
    state: int,
    branches: Indices,
    feature: Indices,
    threshold: Floats,
    leaves: Floats,
) -> tuple[int, int]:
    """Fills the last four arguments as in ``ForestScorer``, and returns how many splits and leaves it made.

    ``x`` is features x rows. ``branches`` has three rows: the left children, the right children and the roots.
    ``exposures`` is empty for classes. For a time to an event, a split parts observed from expected events as the
    log-rank test does, and a leaf holds its rows' mean exposure and mean event (LeBlanc and Crowley, 1992).
    """
    (features, rows), classes = x.shape, leaves.shape[1]
    candidates = max(1, int(np.sqrt(features)))
    order, columns, own = np.arange(rows).astype(np.uint32), np.arange(features), np.empty(rows, np.intp)
    counts, lefts, values = np.empty(classes), np.empty(classes), np.empty(rows)
    pending = [(0, rows, 0, 2, tree) for tree in range(trees)]
    splits = ends = 0
    timed = len(exposures) > 0
    while pending:
        start, stop, depth, side, parent = pending.pop()
        size, purest = stop - start, 0.0
        counts[:] = 0
        for i in range(start, stop):
            own[i - start] = labels[order[i]]
            counts[labels[order[i]]] += 1
            purest = max(purest, counts[labels[order[i]]])
        best, tried, exposure = -1.0, 0, 0.0
        if timed:
            for i in range(start, stop):
                exposure += exposures[order[i]]
        can_split = size >= 2 * least and (counts[1] > 0 if timed else purest < size) and depth < deepest
        for draw in range(min(features, _DRAWS_PER_CANDIDATE * candidates) * can_split):
            state = state * _MULTIPLIER % _MODULUS
            pick = draw + state % (features - draw)
            column = columns[pick]
            columns[pick], columns[draw] = columns[draw], column
            low, high = _gather(x, column, order, start, size, values)
            if low == high:
                continue
            state = state * _MULTIPLIER % _MODULUS
            cut = low + (high - low) * state / _MODULUS
            below = _count_below(values, own, size, cut, lefts)
            merit = 0.0
            if timed:
                share = 0.0
                for i in range(start, stop):
                    share += exposures[order[i]] * (values[i - start] <= cut)
                share /= exposure
                merit = (lefts[1] - share * counts[1]) ** 2 / (share * (1 - share) + _LEAST_VARIANCE)
            else:
                for k in range(classes):  # the greater, the less the children's Gini impurity
                    merit += lefts[k] ** 2 / below + (counts[k] - lefts[k]) ** 2 / (size - below)
            if least <= below <= size - least and merit > best:
                best, feature[splits], threshold[splits] = merit, column, cut
            tried += 1
            if tried == candidates:
                break
        if best < 0:
            for k in range(classes):
                leaves[ends, k] = counts[k] / size
            if timed:
                leaves[ends, 0] = exposure / size
            ends += 1
            branches[side, parent] = -ends
            continue
        middle = start
        for i in range(start, stop):
            if x[feature[splits], order[i]] <= threshold[splits]:
                order[i], order[middle] = order[middle], order[i]
                middle += 1
        branches[side, parent] = splits
        pending.append((start, middle, depth + 1, 0, splits))
        pending.append((middle, stop, depth + 1, 1, splits))
        splits += 1
    return splits, ends
