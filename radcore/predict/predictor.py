"""The arithmetic of a fitted predictor. Training, validation and the clinic all score through it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Flags, Floats, Indices, sums_by
from radcore.domain.dataset import Dataset
from radcore.schemas.fitted import (
    Factor,
    ForestScorer,
    Harmonisation,
    KernelScorer,
    Predictor,
    Preparation,
    Regression,
    Scorer,
    Term,
)

_LEAST_FOREST_PROBABILITY = 0.005  # trees can all agree, which is not certainty
_BLOCK_CELLS = 2_000_000  # rows are scored in blocks, to bound the memory of rows x trees or rows x vectors


@dataclass(frozen=True, eq=False)
class InputValues:
    """``count`` lesions' values by input name. A missing value is NaN, and so is all of an absent name.

    ``context`` may hold each row's ``scanner`` or ``centre``, for a harmonised model. ``limits`` holds, by name and
    row, the results such as ``<5`` that a value stands in for. In training and validation, ``imputed`` holds the
    columns of the factors whose gaps were estimated.
    """

    count: int
    values: Mapping[str, Floats]
    context: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    limits: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    imputed: Mapping[Factor, Floats] = field(default_factory=dict)

    def limit(self, name: str, row: int) -> str:
        return self.limits.get(name, {}).get(row, "")

    def matrix(self, names: Sequence[str]) -> Floats:
        """A new array of rows x names."""
        columns = np.empty((len(names), self.count))
        for index, name in enumerate(names):
            columns[index] = self.values.get(name, np.nan)
        return columns.T

    def take(self, kept: Flags | Indices) -> Self:
        rows = np.flatnonzero(kept) if kept.dtype == bool else kept
        values = {name: column[rows] for name, column in self.values.items()}
        context = {name: column[rows] for name, column in self.context.items()}
        imputed = {factor: column[rows] for factor, column in self.imputed.items()}
        limits = {
            name: {place: texts[row] for place, row in enumerate(rows.tolist()) if row in texts} if texts else {}
            for name, texts in self.limits.items()
        }
        return replace(self, count=len(rows), values=values, context=context, limits=limits, imputed=imputed)


def dataset_values(dataset: Dataset) -> InputValues:
    values = dict(zip(dataset.feature_names, dataset.features.T, strict=True))
    values.update(zip((variable.name for variable in dataset.variables), dataset.clinical.T, strict=True))
    return InputValues(len(dataset), values, dataset.context)


def spline_basis(values: Floats, knots: Sequence[float]) -> Floats:
    """Harrell's restricted cubic basis, as ``rms::rcs`` gives it, along a new last axis."""
    *inner, before_last, last = knots
    cubes = np.maximum(values[..., None] - np.asarray(knots), 0) ** 3
    share = (last - np.array(inner)) / (last - before_last)
    curves = cubes[..., :-2] - cubes[..., -2:-1] * share + cubes[..., -1:] * (share - 1)
    return np.concatenate([values[..., None], curves / (last - knots[0]) ** 2], axis=-1)


def transformed(factor: Factor, values: Floats) -> Floats:
    if factor.transform == "linear":
        return values
    return (np.log if factor.transform == "log" else np.sqrt)(np.maximum(values, factor.floor))


def factor_values(factor: Factor, values: Floats) -> Floats:
    values = np.where(np.isfinite(values), values, factor.fill)
    if factor.level is not None:
        values = (values[..., None] == (factor.level, *factor.other_levels)).any(axis=-1).astype(np.float64)
    else:
        values = transformed(factor, values)
    if factor.spline:
        values = spline_basis(values, factor.spline.knots) @ factor.spline.weights
    return (values - factor.centre) / factor.per


def factor_columns(factors: Sequence[Factor], cases: InputValues) -> Floats:
    columns = cases.matrix([factor.input for factor in factors])
    for index, factor in enumerate(factors):
        whole = cases.imputed.get(factor) if cases.imputed else None
        columns[:, index] = factor_values(factor, columns[:, index]) if whole is None else whole
    return columns


def design(terms: Sequence[Term], cases: InputValues) -> Floats:
    """A column for each term."""
    columns = factor_columns(terms, cases)
    if second := {index: term.times for index, term in enumerate(terms) if term.times}:
        columns[:, list(second)] *= factor_columns(list(second.values()), cases)
    return columns


def compress(values: Floats, pivot: Floats, width: Floats) -> Floats:
    """The inverse sinh, by way of the logarithm, which numpy computes several times faster."""
    offsets = values - pivot
    offsets /= width
    sizes = np.abs(offsets)
    np.minimum(sizes, 1e150, out=sizes)
    result = sizes * sizes
    result += 1
    np.sqrt(result, out=result)
    result += sizes
    return np.copysign(np.log(result, out=result), offsets, out=result)


def harmonise(combat: Harmonisation, values: Floats, cases: InputValues) -> Floats:
    """Rows of a batch that the model never saw stay as they are."""
    effect = design(combat.preserved, cases) @ combat.effects.T
    batch_of_row, values = cases.context.get(combat.context, np.full(cases.count, "")), values.copy()
    for batch, scale, shift in zip(combat.batches, combat.scale, combat.shift, strict=True):
        rows = batch_of_row == batch
        values[rows] = (values[rows] - effect[rows]) * scale + shift + effect[rows]
    return values


def prepared_features(preparation: Preparation, cases: InputValues) -> Floats:
    """The standardised columns that scorers read: 0 is the training mean."""
    values = cases.matrix(preparation.features)
    if not np.isfinite(values).all():
        values = np.where(np.isfinite(values), values, preparation.fill)
    if preparation.compression:
        values = compress(values, preparation.compression.pivot, preparation.compression.width)
    if preparation.harmonisation:
        values = harmonise(preparation.harmonisation, values, cases)
    values -= preparation.centre
    values /= preparation.spread
    return values


def apply_scorers(scorers: Sequence[Scorer], prepared: Floats) -> Floats:
    """The Rad-scores of prepared features: rows x (classes - 1)."""
    return np.mean([_apply_scorer(scorer, prepared) for scorer in scorers], axis=0)


def _apply_scorer(scorer: Scorer, prepared: Floats) -> Floats:
    if scorer.kind == "linear":
        return prepared @ scorer.weights.T + scorer.intercepts
    width = len(scorer.vectors if scorer.kind == "kernel" else scorer.roots)
    blocks = np.array_split(prepared, 1 + len(prepared) * width // _BLOCK_CELLS)
    if scorer.kind == "kernel":
        return np.concatenate([_kernel_scores(scorer, block) for block in blocks])
    return np.concatenate([_forest_scores(scorer, block) for block in blocks])


def squared_distances(rows: Floats, others: Floats) -> Floats:
    return np.maximum((rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * rows @ others.T, 0)


def _kernel_scores(scorer: KernelScorer, prepared: Floats) -> Floats:
    return np.exp(-scorer.gamma * squared_distances(prepared, scorer.vectors)) @ scorer.weights.T + scorer.intercepts


def _forest_scores(forest: ForestScorer, prepared: Floats) -> Floats:
    logs = forest_log_shares(forest_shares(forest, prepared))
    return logs[:, 1:] - logs[:, :1]


def forest_log_shares(shares: Floats) -> Floats:
    return np.log(np.maximum(shares, _LEAST_FOREST_PROBABILITY))


def forest_shares(forest: ForestScorer, prepared: Floats) -> Floats:
    """The trees' mean vote for each class."""
    trees = len(forest.roots)
    nodes = np.tile(forest.roots, len(prepared))
    walking = np.flatnonzero(nodes >= 0)
    while len(walking):
        splits = nodes[walking]
        above = prepared[walking // trees, forest.feature[splits]] > forest.threshold[splits]
        nodes[walking] = np.where(above, forest.right[splits], forest.left[splits])
        walking = walking[nodes[walking] >= 0]
    return forest.leaves[-nodes - 1].reshape(len(prepared), trees, forest.leaves.shape[1]).mean(axis=1)


def rad_scores(predictor: Predictor, cases: InputValues) -> Floats:
    """Rows x (classes - 1), or no columns for a predictor without radiomics."""
    if predictor.signature is None:
        return np.empty((cases.count, 0))
    return apply_scorers(predictor.signature.scorers, prepared_features(predictor.signature.preparation, cases))


def log_odds(predictor: Predictor, cases: InputValues, regression: Regression | None = None) -> Floats:
    """Of each class after the first against the first, for each lesion; or Cox's linear predictor.

    ``regression`` is the predictor's own, unless it is its competing event's.
    """
    regression = regression or predictor.regression
    clinical = design(regression.terms, cases) @ regression.weights.T
    return regression.intercepts + clinical + rad_scores(predictor, cases) @ regression.score_weights.T


def pool(rows: Floats, units: Indices) -> Floats:
    """The mean row of each unit, numbered from 0."""
    counts = np.bincount(units)
    return sums_by(units, rows, len(counts)) / counts[:, None]


def to_probabilities(odds: Floats) -> Floats:
    """Log-odds against the first class as the probabilities of all classes, along the last axis."""
    logits = np.concatenate([np.zeros((*odds.shape[:-1], 1)), odds], axis=-1)
    # Class by class, since numpy is slow to reduce a short last axis.
    weights = np.exp(logits - reduce(np.maximum, logits.T).T[..., None])
    return np.asarray(weights / reduce(np.add, weights.T).T[..., None])
