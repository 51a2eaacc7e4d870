"""The leakage audit: a protocol as written, the same on shuffled outcomes, and the honest estimate.

This is the only code that lets a step see the rows it is judged on. It returns figures, never a predictor.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from radcore.modelling.classifiers import held_out_risks
from radcore.modelling.clinical import clinical_terms
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.outcomes import KnownOutcomes
from radcore.modelling.permutation import cross_validate_once
from radcore.modelling.preparation import prepare
from radcore.modelling.sample import Notes, Sample
from radcore.modelling.schemes import ValidationPlan
from radcore.modelling.selection import select
from radcore.modelling.tasks import Tasks
from radcore.modelling.validation import Experiment, Stream, Trial
from radcore.schemas.model import RADIOMICS
from radcore.schemas.recipe import Recipe
from radcore.schemas.run import Audit, AuditFigure
from radcore.schemas.steps import Blend, LassoSelection, Logistic
from radcore.stats.auc_intervals import Fold

SHUFFLES = 20
_INFLATED = 0.6


def leakage_audit(
    experiment: Experiment, plan: ValidationPlan, trials: Sequence[Trial], validated: float, tasks: Tasks
) -> Audit:
    """Measures how much the recipe's protocol inflates the radiomics model, whose feature selection is what leaks.

    ``validated`` is that model's AUC or C-index in the run.
    """
    task = partial(as_written, replace(experiment, roles=(RADIOMICS,)), plan)
    written, *shuffles = tasks.run("Auditing the protocol", task, range(SHUFFLES + 1), AuditFigure)
    auc = np.mean([figure.auc for figure in shuffles])
    accuracies = [figure.accuracy for figure in shuffles if figure.accuracy is not None]
    measure = "a C-index" if experiment.times else "an AUC"
    honest = _figure(KnownOutcomes.of(experiment.cohort), [trial.fold(RADIOMICS) for trial in trials])
    honest = honest.model_copy(update={"auc": validated})
    if not experiment.recipe.protocol.leaky:  # then it is the honest validation, and only a seed could part them
        written = honest
    judgement = (
        "The protocol finds a signal where there is none, so its own figure is no evidence of one."
        if auc > _INFLATED
        else "The protocol shows little inflation on this cohort."
    )
    return Audit(
        protocol=experiment.recipe.protocol.description,
        as_written=written,
        shuffled=AuditFigure(auc=auc, accuracy=np.mean(accuracies) if accuracies else None),
        shuffles=SHUFFLES,
        honest=honest,
        sentence=f"As written, the protocol gives radiomics {measure} of {written.auc:.3f}, and {auc:.3f} on shuffled "
        f"outcomes, where 0.50 is right. {judgement} The honest estimate is {honest.auc:.3f}.",
    )


def as_written(experiment: Experiment, plan: ValidationPlan, shuffle: int) -> AuditFigure:
    """The figures that the protocol itself reports. Shuffle 0 leaves the outcomes as they are."""
    recipe, protocol = experiment.recipe, experiment.recipe.protocol
    if not protocol.leaky:
        return _figure(*cross_validate_once(experiment, plan, Stream.AUDIT, shuffle))
    random = np.random.default_rng((experiment.seed, Stream.AUDIT, shuffle))
    sample = _rows_as_patients(recipe, experiment.cohort.shuffled(random) if shuffle else experiment.cohort, random)
    selectors, classifiers = recipe.selectors, recipe.classifiers
    if not selectors:  # the usual leak: the lasso picks on all rows, and only a refit is cross-validated
        selectors, classifiers = [LassoSelection()], [Logistic()]
    sample = select(selectors, sample)
    known = KnownOutcomes(sample.labels, sample.patients.astype(np.str_), sample.classes, sample.follow_up)
    if not len(sample.names):
        shares = np.bincount(sample.labels, minlength=sample.classes) / len(sample.labels)
        return _figure(known, [Fold(np.arange(len(sample.x)), np.tile(shares, (len(sample.x), 1)))])
    splits = sample.folds(protocol.folds)
    folds = [Fold(split.test, held_out_risks(classifiers, recipe.find(Blend), sample, split)) for split in splits]
    return _figure(known, folds)


def _rows_as_patients(recipe: Recipe, cohort: TrainingCohort, random: Generator) -> Sample:
    notes, labels = Notes(), cohort.labels
    prepared = prepare(recipe, cohort, clinical_terms(recipe, cohort, notes), notes)
    sample = Sample(prepared.x, prepared.names, labels, np.arange(len(labels)), cohort.classes, random, notes)
    sample = replace(sample, follow_up=cohort.dataset.follow_up)
    by_class = [random.permutation(np.flatnonzero(labels == label)) for label in range(cohort.classes)]
    share = recipe.protocol.training_share
    return sample.rows(np.concatenate([rows[: max(2, round(share * len(rows)))] for rows in by_class]))


def _figure(known: KnownOutcomes, folds: Sequence[Fold]) -> AuditFigure:
    right = np.concatenate([fold.probabilities.argmax(axis=1) == known.labels[fold.rows] for fold in folds])
    return AuditFigure(auc=known.by_fold(folds).mean(), accuracy=right.mean() if known.follow_up is None else None)
