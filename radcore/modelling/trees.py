"""Forests of extremely randomised trees, as plain arrays."""

import numpy as np

from radcore.domain.arrays import Floats
from radcore.modelling.sample import FittedClassifier, Sample, indicators
from radcore.predict.predictor import forest_shares
from radcore.schemas.fitted import MAX_TREE_DEPTH, ForestScorer
from radcore.schemas.steps import Trees

_ROWS_PER_LEAF_ROW = 150  # leaves grow with the cohort, which bounds the size of the model file
_HARDNESS = Trees(count=50, leaf=2)


def extra_trees(step: Trees, sample: Sample) -> FittedClassifier:
    return FittedClassifier(grow_forest(step, sample), step)


def held_out_votes(sample: Sample, folds: int) -> Floats:
    """A forest's class shares for each row, from folds of patients."""
    votes = indicators(sample.labels, sample.classes)
    for split in sample.folds(folds):
        votes[split.test] = forest_shares(grow_forest(_HARDNESS, sample.training(split)), sample.x[split.test])
    return votes


def grow_forest(step: Trees, sample: Sample) -> ForestScorer:
    from radcore.modelling.tree_kernel import grow

    least, seed = max(step.leaf, len(sample.x) // _ROWS_PER_LEAF_ROW), int(sample.random.integers(1, 2**30))
    room = step.count * (len(sample.x) // least + 1)
    branches, feature = np.empty((3, room), dtype=np.intp), np.empty(room, dtype=np.intp)
    threshold, leaves = np.empty(room), np.empty((room, sample.classes))
    exposures = np.empty(0) if sample.follow_up is None else sample.exposures()
    data = np.ascontiguousarray(sample.x.T), sample.labels.copy(), exposures
    splits, ends = grow(*data, step.count, least, MAX_TREE_DEPTH, seed, branches, feature, threshold, leaves)
    # Many leaves hold the same shares, so each set of shares is stored once.
    order = np.lexsort(leaves[:ends].T)
    is_new = np.r_[True, np.diff(leaves[order], axis=0).any(axis=1)]
    number = np.arange(splits + ends)
    number[-order - 1] = -is_new.cumsum()
    return ForestScorer(
        roots=number[branches[2, : step.count]],
        feature=feature[:splits],
        threshold=threshold[:splits],
        left=number[branches[0, :splits]],
        right=number[branches[1, :splits]],
        leaves=leaves[order[is_new]],
    )
