"""Fits a recipe to some patients and scores the others. Each function here is one task for a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.modelling.cohort import Split, TrainingCohort
from radcore.modelling.predictors import Learner
from radcore.predict.predictor import pool
from radcore.schemas.arrays import ArraySchema, IndexVector, Matrix
from radcore.schemas.fitted import Predictor
from radcore.schemas.recipe import Recipe
from radcore.schemas.steps import lighter
from radcore.stats.auc_intervals import Fold
from radcore.stats.roc import evaluated_classes, macro_auc, stepped_roc


class Stream(IntEnum):
    """Separate streams of random numbers, so that no result depends on what else is run, or where."""

    SPLITS = 1
    FOLD = 2
    BOOTSTRAP = 3
    PERMUTATION = 4
    AUDIT = 5


class Trial(ArraySchema):
    """One fit's main predictor, and each role's probabilities for the ``units`` that it never saw."""

    predictor: Predictor
    units: IndexVector
    probabilities: dict[str, Matrix]
    optimism: dict[str, Matrix]  # of the ROC curves, as ``roc_on`` gives them

    def fold(self, role: str) -> Fold:
        return Fold(self.units, self.probabilities[role])


@dataclass(frozen=True, eq=False)
class Experiment:
    """A recipe on a cohort, with the compared models' ``roles``, the main one first."""

    recipe: Recipe
    cohort: TrainingCohort
    roles: tuple[str, ...]
    seed: int

    def learner(self, split: Split, number: int) -> Learner:
        return Learner(self.recipe, self.cohort.take(split.train), (self.seed, Stream.FOLD, number))

    def cross_validate(self, numbered: tuple[int, Split]) -> Trial:
        number, split = numbered
        learner = self.learner(split, number)
        return self.judge(learner, {role: learner.fit(role).predictor for role in self.roles}, split.test)

    def judge(self, learner: Learner, predictors: dict[str, Predictor], rows: Indices) -> Trial:
        tested = learner.completed(self.cohort.take(rows))
        probabilities = {role: tested.probabilities(predictor) for role, predictor in predictors.items()}
        units = np.unique(self.cohort.units[rows])
        return Trial(predictor=predictors[self.roles[0]], units=units, probabilities=probabilities, optimism={})

    def refit(self, number: int) -> Predictor:
        """The main predictor, fitted again on a bootstrap sample."""
        recipe = self.recipe.model_copy(update={"steps": tuple(map(lighter, self.recipe.steps))})
        seed = self.seed, Stream.BOOTSTRAP, number
        return Learner(recipe, self.cohort.bootstrap(np.random.default_rng(seed))[0], seed).fit(self.roles[0]).predictor

    def measure_optimism(self, number: int) -> Trial:
        """How much better each role does on its own bootstrap sample than on the whole cohort (Harrell, 1996)."""
        seed = self.seed, Stream.BOOTSTRAP, number
        drawn, undrawn = self.cohort.bootstrap(np.random.default_rng(seed))
        learner = Learner(self.recipe, drawn, seed)
        predictors = {role: learner.fit(role).predictor for role in self.roles}
        drawn, whole = learner.completed(drawn), learner.completed(self.cohort)
        optimism = {role: roc_on(drawn, fitted) - roc_on(whole, fitted) for role, fitted in predictors.items()}
        return self.judge(learner, predictors, undrawn).model_copy(update={"optimism": optimism})


def roc_on(cohort: TrainingCohort, predictor: Predictor) -> Floats:
    """The stepped ROC curve of each evaluated class. The mean of all its numbers is the AUC."""
    labels, probabilities = cohort.unit_labels, cohort.probabilities(predictor)
    return np.array([stepped_roc(labels == k, probabilities[:, k]) for k in evaluated_classes(cohort.classes)])


def pooled_folds(folds: Sequence[Fold]) -> Fold:
    """The folds as one, in which each unit has its mean probabilities."""
    units, position = np.unique(np.concatenate([fold.rows for fold in folds]), return_inverse=True)
    return Fold(units, pool(np.concatenate([fold.probabilities for fold in folds]), position))


def fold_aucs(labels: Indices, folds: Sequence[Fold]) -> Floats:
    """The AUC of each fold that holds more than one class."""
    areas = np.array([macro_auc(labels[fold.rows], fold.probabilities) for fold in folds])
    return areas[np.isfinite(areas)]
