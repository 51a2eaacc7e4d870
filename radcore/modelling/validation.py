"""Fits a recipe to some patients and scores the others. Each function here is one task for a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from pydantic import Field

from radcore.domain.arrays import Floats, Indices
from radcore.modelling.baselines import MOST_REFIT_STEPS, with_thinned_baselines
from radcore.modelling.cohort import Split, TrainingCohort
from radcore.modelling.outcomes import KnownOutcomes, fold_concordance, times_along
from radcore.modelling.predictors import Learner
from radcore.predict.predictor import pool
from radcore.predict.risks import as_probabilities, risk_groups, unit_risks
from radcore.schemas.arrays import ArraySchema, IndexVector, Matrix
from radcore.schemas.fitted import Predictor
from radcore.schemas.recipe import Recipe
from radcore.schemas.steps import lighter
from radcore.stats.auc_intervals import Fold
from radcore.stats.roc import STEPS, evaluated_classes


class Stream(IntEnum):
    """Separate streams of random numbers, so that no result depends on what else is run, or where."""

    SPLITS = 1
    FOLD = 2
    BOOTSTRAP = 3
    PERMUTATION = 4
    AUDIT = 5


class Apparent(ArraySchema):
    """A predictor's figures on a whole cohort, or the difference between two such.

    ``rocs`` holds a stepped ROC curve, whose mean is the AUC, for each evaluated class or for each horizon.
    """

    rocs: Matrix
    concordance: float

    def __sub__(self, other: "Apparent") -> "Apparent":
        return Apparent(rocs=self.rocs - other.rocs, concordance=self.concordance - other.concordance)


class Trial(ArraySchema):
    """One fit's main predictor, and each role's probabilities for the ``units`` that it never saw.

    For a time to an event they are the risks at each of the experiment's times, and the units have risk ``groups``.
    """

    predictor: Predictor
    units: IndexVector
    probabilities: dict[str, Matrix]
    groups: IndexVector | None = None
    optimism: dict[str, Apparent] = Field(default_factory=dict)

    def fold(self, role: str, time: int = 0) -> Fold:
        """``time`` is an index of the experiment's times."""
        given = self.probabilities[role]
        return Fold(self.units, as_probabilities(given[:, time]) if self.predictor.baseline else given)


@dataclass(frozen=True, eq=False)
class Experiment:
    """A recipe on a cohort, with the compared models' ``roles``, the main one first."""

    recipe: Recipe
    cohort: TrainingCohort
    roles: tuple[str, ...]
    seed: int

    @cached_property
    def times(self) -> tuple[float, ...]:
        """When risks of a time to an event are judged: its horizons first, and then evenly along the follow-up."""
        return times_along(self.cohort)

    def learner(self, split: Split, number: int) -> Learner:
        return Learner(self.recipe, self.cohort.take(split.train), (self.seed, Stream.FOLD, number))

    def cross_validate(self, numbered: tuple[int, Split]) -> Trial:
        number, split = numbered
        learner = self.learner(split, number)
        return self.judge(learner, {role: learner.fit(role).predictor for role in self.roles}, split.test)

    def judge(self, learner: Learner, predictors: dict[str, Predictor], rows: Indices) -> Trial:
        tested = learner.completed(self.cohort.take(rows))
        main, units = predictors[self.roles[0]], np.unique(self.cohort.units[rows])
        if not self.times:
            probabilities = {role: tested.probabilities(predictor) for role, predictor in predictors.items()}
            return Trial(predictor=main, units=units, probabilities=probabilities)
        risks = {
            role: unit_risks(fitted, tested.cases, tested.units, self.times) for role, fitted in predictors.items()
        }
        groups = risk_groups(main, tested.cases, tested.units)
        return Trial(predictor=self._thinned(main), units=units, probabilities=risks, groups=groups)

    def _thinned(self, predictor: Predictor) -> Predictor:
        timing = self.cohort.dataset.outcome.timing
        return with_thinned_baselines(predictor, MOST_REFIT_STEPS, timing.horizons if timing else ())

    def refit(self, number: int) -> Predictor:
        """The main predictor, fitted again on a bootstrap sample."""
        recipe = self.recipe.model_copy(update={"steps": tuple(map(lighter, self.recipe.steps))})
        seed = self.seed, Stream.BOOTSTRAP, number
        learner = Learner(recipe, self.cohort.bootstrap(np.random.default_rng(seed))[0], seed)
        return self._thinned(learner.fit(self.roles[0]).predictor)

    def measure_optimism(self, number: int) -> Trial:
        """How much better each role does on its own bootstrap sample than on the whole cohort (Harrell, 1996)."""
        seed = self.seed, Stream.BOOTSTRAP, number
        drawn, undrawn = self.cohort.bootstrap(np.random.default_rng(seed))
        learner = Learner(self.recipe, drawn, seed)
        predictors = {role: learner.fit(role).predictor for role in self.roles}
        drawn, whole = learner.completed(drawn), learner.completed(self.cohort)
        optimism = {
            role: apparent_on(drawn, fitted) - apparent_on(whole, fitted) for role, fitted in predictors.items()
        }
        return self.judge(learner, predictors, undrawn).model_copy(update={"optimism": optimism})


def apparent_on(cohort: TrainingCohort, predictor: Predictor) -> Apparent:
    if timing := cohort.dataset.outcome.timing:
        return apparent_from(cohort, unit_risks(predictor, cohort.cases, cohort.units, timing.horizons))
    return apparent_from(cohort, cohort.probabilities(predictor))


def apparent_from(cohort: TrainingCohort, given: Floats) -> Apparent:
    """From each unit's probabilities, or risks by each horizon. A sample that lacks either side has the diagonal."""
    timing, rows = cohort.dataset.outcome.timing, np.arange(len(cohort.first_rows))
    if timing:
        folds = [Fold(rows, as_probabilities(column)) for column in given.T]
        curves = [
            KnownOutcomes.of(cohort, time).roc(fold, 1) for time, fold in zip(timing.horizons, folds, strict=True)
        ]
    else:
        folds = [Fold(rows, given)]
        curves = [KnownOutcomes.of(cohort).roc(folds[0], label) for label in evaluated_classes(cohort.classes)]
    rocs = np.array([(np.arange(STEPS) + 0.5) / STEPS if curve is None else curve for curve in curves])
    concordance = fold_concordance(cohort.unit_labels, cohort.unit_follow_up, folds[0])
    return Apparent(rocs=rocs, concordance=0.5 if np.isnan(concordance) else concordance)


def pooled_folds(folds: Sequence[Fold]) -> Fold:
    """The folds as one, in which each unit has its mean probabilities."""
    units, position = np.unique(np.concatenate([fold.rows for fold in folds]), return_inverse=True)
    return Fold(units, pool(np.concatenate([fold.probabilities for fold in folds]), position))
