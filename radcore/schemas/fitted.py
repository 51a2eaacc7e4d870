"""The numbers that a recipe learned.

Every predictor has one form: features make a Rad-score (``Signature``), and a logistic ``Regression`` joins it to the
clinical terms. For K classes there are K - 1 scores and log-odds, each of one class against the first.
For a time to an event the regression is Cox's, and its one linear predictor stands where the log-odds do.
"""

from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from radcore.domain.hazards import Hazard
from radcore.domain.variables import Transform
from radcore.schemas.arrays import ArraySchema, IndexVector, Matrix, Vector, require
from radcore.schemas.base import Schema

MAX_TREE_DEPTH = 64
LesionRuleName = Literal["largest", "highest", "mean"]


class Spline(Schema):
    """A weighted sum of Harrell's restricted cubic basis, whose first column is the value itself."""

    knots: tuple[float, ...] = Field(min_length=3, max_length=7)
    weights: tuple[float, ...]

    @model_validator(mode="after")
    def _weights_fit_knots(self) -> Self:
        require(all(low < high for low, high in pairwise(self.knots)), "its knots must rise")
        require(len(self.weights) == len(self.knots) - 1, "it needs one weight fewer than knots")
        return self


class Factor(Schema):
    """A function of one input, less ``centre`` and divided by ``per``. ``fill`` stands in for a missing value.

    For a category it is 1 at ``level`` and at ``other_levels``, else 0. For a number it is the transformed value, or
    a ``spline`` of that. Values under ``floor`` count as ``floor`` before a log or root.
    """

    input: str
    level: int | None = Field(None, ge=0, lt=2**31)
    other_levels: tuple[int, ...] = ()
    transform: Transform = "linear"
    floor: float = Field(0.0, ge=0)
    spline: Spline | None = None
    centre: float = 0.0
    per: float = Field(1.0, gt=0)
    fill: float = 0.0

    @model_validator(mode="after")
    def _has_a_logarithm(self) -> Self:
        require(self.transform != "log" or self.floor > 0, "a logarithm needs a floor above 0")
        return self


class Term(Factor):
    """One column of a regression: a factor, which in an interaction is multiplied by the factor ``times``."""

    times: Factor | None = None

    @model_validator(mode="after")
    def _joins_two_inputs(self) -> Self:
        require(not self.times or self.times.input != self.input, "an interaction needs two different inputs")
        return self

    @property
    def factors(self) -> tuple[Factor, ...]:
        return (self, self.times) if self.times else (self,)


class LinearScorer(ArraySchema):
    kind: Literal["linear"] = "linear"
    intercepts: Vector
    weights: Matrix  # scores x features

    def fits(self, scores: int, features: int) -> bool:
        return self.intercepts.shape == (scores,) and self.weights.shape == (scores, features)


class KernelScorer(ArraySchema):
    """Sum of weight x exp(-gamma x squared distance) over ``vectors``, which are training patients' rows."""

    kind: Literal["kernel"] = "kernel"
    gamma: float = Field(gt=0)
    vectors: Matrix
    intercepts: Vector
    weights: Matrix  # scores x vectors

    def fits(self, scores: int, features: int) -> bool:
        shapes = self.intercepts.shape, self.weights.shape, self.vectors.shape[1]
        return shapes == ((scores,), (scores, len(self.vectors)), features)


class ForestScorer(ArraySchema):
    """Trees whose leaves' class probabilities are averaged, and then turned into log-odds.

    Split ``i`` goes to ``right[i]`` where column ``feature[i]`` exceeds ``threshold[i]``, else to ``left[i]``.
    A negative root or child ``c`` is the row ``-c - 1`` of ``leaves``.
    """

    kind: Literal["forest"] = "forest"
    roots: IndexVector
    feature: IndexVector
    threshold: Vector
    left: IndexVector
    right: IndexVector
    leaves: Matrix  # leaves x classes

    @model_validator(mode="after")
    def _is_a_forest(self) -> Self:
        splits = len(self.feature)
        require(len(self.threshold) == len(self.left) == len(self.right) == splits, "its arrays differ in length")
        require(0 < len(self.roots) <= 10_000 and (self.leaves >= 0).all(), "its trees or leaves are impossible")
        nodes = np.concatenate([self.roots, self.left, self.right])
        require(-len(self.leaves) <= nodes.min() and nodes.max() < splits, "a branch leads out of the tree")
        require(np.bincount(nodes[nodes >= 0]).max(initial=0) <= 1, "two branches lead to one split")
        level = self.roots[self.roots >= 0]
        for _ in range(MAX_TREE_DEPTH):
            children = np.concatenate([self.left[level], self.right[level]])
            level = children[children >= 0]
        require(not len(level), f"a tree is more than {MAX_TREE_DEPTH} splits deep")
        return self

    def fits(self, scores: int, features: int) -> bool:
        return self.leaves.shape[1] == scores + 1 and bool(((self.feature >= 0) & (self.feature < features)).all())


Scorer = Annotated[LinearScorer | KernelScorer | ForestScorer, Field(discriminator="kind")]


class Compression(ArraySchema):
    """asinh((value - pivot) / width): linear in the bulk of a feature and logarithmic in its tails."""

    pivot: Vector
    width: Vector


class Harmonisation(ArraySchema):
    """ComBat for a row of a known batch: (value - effect) x scale + shift + effect.

    The effect is that of the ``preserved`` clinical terms, which harmonising must not remove.
    """

    context: Literal["scanner", "centre"]
    batches: tuple[str, ...]
    scale: Matrix  # batches x features
    shift: Matrix
    preserved: tuple[Term, ...] = ()
    effects: Matrix  # features x preserved terms


class Preparation(ArraySchema):
    """Features are filled, compressed, harmonised and standardised, in that order."""

    features: tuple[str, ...] = Field(min_length=1)
    fill: Vector
    compression: Compression | None = None
    harmonisation: Harmonisation | None = None
    centre: Vector
    spread: Vector

    @model_validator(mode="after")
    def _has_numbers_for_each_feature(self) -> Self:
        count = len(self.features)
        divisors = [self.spread, *([self.compression.width] if self.compression else [])]
        vectors = [self.fill, self.centre, *divisors, *([self.compression.pivot] if self.compression else [])]
        require(all(len(vector) == count for vector in vectors), "it needs one number for each feature")
        require(all((divisor > 0).all() for divisor in divisors), "a spread is not above 0")
        if combat := self.harmonisation:
            table = len(combat.batches), count
            shapes = combat.scale.shape, combat.shift.shape, combat.effects.shape
            require(shapes == (table, table, (count, len(combat.preserved))), "ComBat does not fit its features")
        return self


class Signature(Schema):
    """The Rad-score: the mean of ``scorers`` on the prepared features."""

    preparation: Preparation
    scorers: tuple[Scorer, ...] = Field(min_length=1, max_length=20)


class Regression(ArraySchema):
    """Log-odds = intercepts + weights x terms + score_weights x Rad-scores."""

    terms: tuple[Term, ...] = ()
    intercepts: Vector
    weights: Matrix  # log-odds x terms
    score_weights: Matrix  # log-odds x Rad-scores, with no columns where there is no signature


class LesionRule(Schema):
    """Which lesions give a patient's risk: the largest by the input ``size``, the highest in risk, or their mean."""

    name: LesionRuleName = "mean"
    size: str | None = None

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        require((self.name == "largest") == bool(self.size), "the largest lesion, and no other rule, needs a size")
        return self


class Steps(ArraySchema):
    """A cumulative hazard or a risk, which is 0 at first and steps up to each of ``values`` at its time."""

    times: Vector
    values: Vector

    @model_validator(mode="after")
    def _rises(self) -> Self:
        require(len(self.times) == len(self.values), "it needs a value for each time")
        require((np.diff(self.times) > 0).all() and (np.diff(self.values, prepend=0) >= 0).all(), "it must rise")
        return self

    @property
    def hazard(self) -> Hazard:
        return Hazard(self.times, self.values)


class CompetingCause(Schema):
    """The cause-specific hazard of a competing event, from the same terms and Rad-score as the event's."""

    regression: Regression
    baseline: Steps


class Predictor(Schema):
    """A Cox model's ``baseline`` is the cumulative hazard at a linear predictor of 0. Above ``group_cut`` is high."""

    signature: Signature | None = None
    regression: Regression
    lesions: LesionRule = LesionRule()
    baseline: Steps | None = None
    competing: CompetingCause | None = None
    group_cut: float | None = None

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        regression, scores = self.regression, len(self.regression.intercepts)
        shapes = regression.weights.shape, regression.score_weights.shape
        expected = (scores, len(regression.terms)), (scores, scores if self.signature else 0)
        require(shapes == expected, "its weights do not fit its terms")
        if self.competing:
            rival = self.competing.regression
            same = rival.terms == regression.terms and (rival.weights.shape, rival.score_weights.shape) == shapes
            require(self.baseline and same and len(rival.intercepts) == 1, "its competing event has other terms")
        if self.signature:
            fitting = (scorer.fits(scores, len(self.features)) for scorer in self.signature.scorers)
            require(all(fitting), "its Rad-score does not fit its features")
        return self

    @property
    def features(self) -> tuple[str, ...]:
        """Those in the Rad-score."""
        return self.signature.preparation.features if self.signature else ()

    @property
    def harmonisation(self) -> Harmonisation | None:
        return self.signature.preparation.harmonisation if self.signature else None

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of all the values that it reads."""
        terms = self.regression.terms + (self.harmonisation.preserved if self.harmonisation else ())
        size = [self.lesions.size] if self.lesions.size else []
        return tuple(dict.fromkeys([*(one.input for term in terms for one in term.factors), *self.features, *size]))

    @property
    def holds_patient_rows(self) -> bool:
        """Whether it has support vectors, or a competing event's exact steps, which can give away a patient's risk."""
        scorers = self.signature.scorers if self.signature else ()
        return self.competing is not None or any(scorer.kind == "kernel" for scorer in scorers)
