"""Learns a Rad-score, and each training patient's cross-fitted score from a fit that left them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats, Indices
from radcore.modelling.classifiers import classify
from radcore.modelling.preparation import PreparedFeatures
from radcore.modelling.sample import FittedClassifier, Sample
from radcore.modelling.selection import select
from radcore.predict.predictor import apply_scorers, pool
from radcore.schemas.fitted import Scorer, Signature
from radcore.schemas.recipe import Recipe
from radcore.schemas.steps import Blend, Fixed, lighter

_CROSS_FITS = 5
_LEEWAY = 2  # how far past the final model's own scores a cross-fitted one may lie


@dataclass(frozen=True, eq=False)
class RadScore:
    """A Rad-score: the classifiers ``learned`` on the ``columns`` of ``sample``."""

    recipe: Recipe
    sample: Sample
    columns: Indices
    learned: Sequence[FittedClassifier]

    def signature(self, prepared: PreparedFeatures, candidates: Indices) -> Signature:
        """The Rad-score as a model stores it, with only the features that it uses.

        ``candidates`` are the sample's columns in ``prepared``.
        """
        scorers = [found.scorer for found in self.learned]
        used = np.any([_used_features(scorer, len(self.columns)) for scorer in scorers], axis=0)
        preparation = prepared.preparation(candidates[self.columns[used]])
        return Signature(preparation=preparation, scorers=tuple(_restricted_to(scorer, used) for scorer in scorers))

    @cached_property
    def cross_fitted(self) -> Floats:
        """Each row's score from a fit, selection included, without its patient.

        A fit that never saw a wild value can score it absurdly, and that one row would flatten the Rad-score's weight.
        """
        own = apply_scorers([found.scorer for found in self.learned], self.sample.x[:, self.columns])
        return np.clip(self._held_out(own), own.min(axis=0) - _LEEWAY, own.max(axis=0) + _LEEWAY)

    def _held_out(self, own: Floats) -> Floats:
        ready = [found.held_out for found in self.learned if found.held_out is not None]
        if len(ready) == len(self.learned) and all(isinstance(step, Fixed) for step in self.recipe.selectors):
            return self._for_all_rows(np.mean(ready, axis=0), own)
        steps = *self.recipe.selectors, *(found.settled for found in self.learned)
        recipe = self.recipe.model_copy(update={"steps": tuple(map(lighter, steps))})
        scores = np.full((len(self.sample.x), self.sample.classes - 1), np.nan)
        for split in self.sample.folds(_CROSS_FITS):
            if inner := learn_rad_score(recipe, self.sample.training(split)):
                scorers = [found.scorer for found in inner.learned]
                scores[split.test] = apply_scorers(scorers, self.sample.x[split.test][:, inner.columns])
        # A fold that kept no feature has nothing to say of its patients, so they take the mean of the others.
        scored = np.isfinite(scores[:, 0])
        scores[~scored] = scores[scored].mean(axis=0) if scored.any() else 0
        return scores

    def _for_all_rows(self, held_out: Floats, own: Floats) -> Floats:
        """A lesion that was not learnt from has its ``own`` score, less the optimism of its patient's that were."""
        learnt, patients = self.sample.learnt_from, self.sample.patients
        if learnt is None:
            return held_out
        scores = own - pool(own[learnt] - held_out, patients[learnt])[patients]
        scores[learnt] = held_out
        return scores


def learn_rad_score(recipe: Recipe, sample: Sample) -> RadScore | None:
    """Selects features and fits the classifiers. The result is None where no feature is kept."""
    rows = sample if sample.learnt_from is None else sample.rows(np.flatnonzero(sample.learnt_from))
    chosen = select(recipe.selectors, rows)
    if not len(chosen.names):
        return None
    learned = classify(recipe.classifiers, recipe.find(Blend), chosen)
    if not any(_used_features(found.scorer, len(chosen.names)).any() for found in learned):
        return None
    return RadScore(recipe, sample, sample.positions(chosen.names), learned)


def _used_features(scorer: Scorer, features: int) -> NDArray[np.bool_]:
    if scorer.kind == "linear":
        return (scorer.weights != 0).sum(axis=0) > 0
    return np.isin(np.arange(features), scorer.feature) if scorer.kind == "forest" else np.ones(features, dtype=bool)


def _restricted_to(scorer: Scorer, used: NDArray[np.bool_]) -> Scorer:
    if scorer.kind == "linear":
        return scorer.model_copy(update={"weights": scorer.weights[:, used]})
    if scorer.kind == "forest":
        return scorer.model_copy(update={"feature": (used.cumsum() - 1)[scorer.feature]})
    return scorer
