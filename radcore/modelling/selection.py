"""The steps that keep some of a sample's features, or some of its rows."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.domain.columns import split_series
from radcore.modelling.lasso import lasso_path, note_path, tuned_lasso
from radcore.modelling.regression import standardised
from radcore.modelling.sample import Sample, indicators
from radcore.modelling.trees import held_out_votes
from radcore.schemas.steps import Fixed, LassoSelection, Mrmr, Prune, RepeatedLasso, Selector, Undersample
from radcore.stats.groups import ranks

_LEAST_REDUNDANCY = 0.001
_PRUNED_AT_ONCE = 256
_REPEATS_AT_ONCE = 20  # each of their folds holds a Gram matrix
_ROUGH_TOLERANCE = 1e-5


def select(steps: Sequence[Selector], sample: Sample) -> Sample:
    for step in steps:
        if len(sample.names):
            sample = _apply(step, sample)
    return sample


def _apply(step: Selector, sample: Sample) -> Sample:
    match step:
        case Fixed():
            columns = dict.fromkeys(np.concatenate(sample.matching(step.features)).tolist())
            return sample.columns(np.array(list(columns)), ranked=False)
        case Prune():
            return sample.columns(_pruned(step, sample))
        case Mrmr():
            return _within_series(partial(_mrmr, step), sample, step.per_series)
        case LassoSelection():
            return _within_series(partial(_lasso, step), sample, step.per_series)
        case RepeatedLasso():
            return sample.columns(_most_often_chosen(step, sample))
        case Undersample():
            return sample.rows(_easiest_rows(step, sample))


def _within_series(choose: Callable[[Sample, str], Indices], sample: Sample, apart: bool) -> Sample:
    if not apart:
        return sample.columns(choose(sample, ""))
    series = np.array([split_series(name)[0] for name in sample.names.tolist()])
    groups = {name: np.flatnonzero(series == name) for name in dict.fromkeys(series.tolist())}
    kept = [columns[choose(sample.columns(columns), name)] for name, columns in groups.items()]
    return sample.columns(np.concatenate(kept), ranked=len(kept) == 1)


def f_statistics(sample: Sample) -> Floats:
    """Each feature's one-way analysis of variance between the classes, or its like for the martingale residuals."""
    if sample.follow_up is not None:
        residuals = standardised((sample.labels - sample.exposures())[:, None])[0][:, 0]
        share = (residuals @ standardised(sample.x)[0] / len(residuals)) ** 2
        return share / np.maximum(1 - share, 1e-12) * (len(residuals) - 2)
    members = indicators(sample.labels, sample.classes)
    explained = ((members.T @ standardised(sample.x)[0]) ** 2 / members.sum(axis=0)[:, None]).mean(axis=0)
    share = explained * sample.classes / len(members)
    return share / np.maximum(1 - share, 1e-12) * (len(members) - sample.classes) / (sample.classes - 1)


def _pruned(step: Prune, sample: Sample) -> Indices:
    order = np.arange(len(sample.names)) if sample.ranked else np.argsort(-f_statistics(sample), kind="stable")
    unit = standardised(ranks(sample.x) if step.method == "spearman" else sample.x)[0].T / np.sqrt(len(sample.x))
    kept: list[int] = []
    for block in np.array_split(order, 1 + len(order) // _PRUNED_AT_ONCE):
        free = ~(np.abs(unit[block] @ unit[kept].T) > step.threshold).any(axis=1)
        close = np.abs(unit[block] @ unit[block].T) > step.threshold
        for position, column in enumerate(block.tolist()):
            if free[position]:
                kept.append(column)
                free &= ~close[position]
    return np.array(kept, dtype=np.intp)


def _mrmr(step: Mrmr, sample: Sample, _: str) -> Indices:
    relevance, x = f_statistics(sample), standardised(sample.x)[0]
    picked, redundancy = [int(relevance.argmax())], np.zeros(len(relevance))
    while len(picked) < min(step.count, len(relevance)):
        redundancy += np.maximum(np.abs(x[:, picked[-1]] @ x) / len(x), _LEAST_REDUNDANCY)
        merit = relevance / redundancy
        merit[picked] = -1
        picked.append(int(merit.argmax()))
    return np.array(picked)


def _lasso(step: LassoSelection, sample: Sample, series: str) -> Indices:
    sizes = np.abs(tuned_lasso(step, sample, series)[0].weights).max(axis=0)
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]


def _most_often_chosen(step: RepeatedLasso, sample: Sample) -> Indices:
    # Only the first few features to enter can be kept, so the hundreds of paths need be neither long nor exact.
    partitions = [sample.folds(step.folds) for _ in range(step.repeats)]
    first, *others = (partitions[at : at + _REPEATS_AT_ONCE] for at in range(0, step.repeats, _REPEATS_AT_ONCE))
    path = lasso_path(sample, first, tolerance=_ROUGH_TOLERANCE, enough=2 * step.count)
    deviance = np.hstack(
        [path.deviance, *(lasso_path(sample, some, path.penalties, _ROUGH_TOLERANCE).deviance for some in others)]
    )
    mean = deviance.mean(axis=1)
    note_path(sample, path, "", "deviance", (mean, deviance.std(axis=1)), int(mean.argmin()))
    sizes = np.abs(path.weights).max(axis=1)[deviance.argmin(axis=0)]
    frequency = (sizes > 0).mean(axis=0)
    order = np.lexsort((-sizes.mean(axis=0), -frequency))[: np.count_nonzero(frequency)]
    sample.notes.lasso_frequency.update(zip(sample.names[order].tolist(), frequency[order].tolist(), strict=True))
    return order[: step.count]


def _easiest_rows(step: Undersample, sample: Sample) -> Indices:
    """The rows that a cross-validated forest gets most right, as many of each class as the rarest class has."""
    ease = held_out_votes(sample, step.folds)[np.arange(len(sample.x)), sample.labels]
    order, count = np.lexsort((sample.random.random(len(ease)), -ease)), np.bincount(sample.labels).min()
    kept = np.concatenate([order[sample.labels[order] == label][:count] for label in range(sample.classes)])
    sample.notes.tuning.append(f"Undersampling kept {len(kept)} of {len(ease)} rows.")
    return np.sort(kept)
