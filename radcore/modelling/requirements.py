"""What a recipe needs of a cohort, checked before any fit so that no run fails halfway."""

from collections.abc import Sequence

import numpy as np

from radcore.domain.findings import Refusal
from radcore.domain.horizons import check_horizons
from radcore.domain.names import listed, name_key
from radcore.modelling.clinical import clinical_terms, variables_named
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.combat import LEAST_BATCH
from radcore.modelling.sample import Notes, columns_matching
from radcore.modelling.schemes import ValidationPlan
from radcore.schemas.recipe import Recipe
from radcore.schemas.steps import Fixed, Harmonise, Weights
from radcore.stats.incidence import HorizonOutcomes


def check_requirements(
    recipe: Recipe, cohort: TrainingCohort, plan: ValidationPlan, features: Sequence[str], notes: Notes
) -> None:
    """``features`` are the names that the cohort has, or will have once they are extracted."""
    clinical_terms(recipe, cohort, Notes())  # refuses a variable that the recipe names and the cohort lacks
    _check_follow_up(cohort, plan)
    for step in recipe.steps:
        if isinstance(step, Fixed):
            columns_matching(features, step.features, notes)
        elif isinstance(step, Weights):
            columns_matching(features, tuple(step.weights), notes)
            if cohort.classes > 2:
                message = f"One weighted sum can tell two classes apart, and the outcome has {cohort.classes}."
                raise Refusal("weights-need-two-classes", "Given weights", message, "Name the event.")
        elif isinstance(step, Harmonise) and features and recipe.classifiers:
            variables_named(step.preserve, cohort.dataset.variables)
            _check_batches(step, cohort, plan)


def _check_follow_up(cohort: TrainingCohort, plan: ValidationPlan) -> None:
    """Each horizon needs training patients who reached it, and a test set that can judge it."""
    timing, follow_up = cohort.dataset.outcome.timing, cohort.dataset.follow_up
    if timing is None or follow_up is None:
        return
    training = plan.splits[0].train if plan.tested_apart else np.arange(len(follow_up))
    check_horizons(timing, follow_up.take(training), cohort.patients[training])
    for horizon in timing.horizons:
        known = HorizonOutcomes(follow_up, horizon)
        free = (known.weights > 0) & ~known.events
        if plan.splits and not any(
            known.events[test].any() and free[test].any() and (follow_up.times[test].max() >= horizon or not plan.fixed)
            for _, test in plan.splits
        ):
            message = "No test set holds both a patient with the event by then, and one who was followed until then."
            subject = f"The horizon of {timing.span(horizon)}"
            raise Refusal("horizon-untested", subject, message, "Choose another horizon, test set or number of folds.")


def _check_batches(step: Harmonise, cohort: TrainingCohort, plan: ValidationPlan) -> None:
    of_row = cohort.dataset.context.get(step.by, np.full(len(cohort.patients), ""))

    def large(rows: np.ndarray | slice) -> set[str]:
        names, patients = of_row[rows], cohort.patients[rows]
        return {name for name in set(names.tolist()) - {""} if len(set(patients[names == name])) >= LEAST_BATCH}

    batches = large(plan.splits[0].train if plan.tested_apart else slice(None))
    if len(batches) < 2:
        found = f"only {listed(batches)} has" if batches else f"no {step.by} has"
        message = f"It needs two {step.by}s with {LEAST_BATCH} or more training patients each, and {found} so many."
        raise Refusal(
            "no-batches", "Harmonise", message, f"Add a {step.by} column, or take the step out of the recipe."
        )
    always = batches.intersection(*(large(split.train) for split in plan.splits)) if step.reference else batches
    if step.reference and name_key(step.reference) not in map(name_key, always):
        message = (
            f'The reference "{step.reference}" is not a {step.by} with enough training patients in every fold. '
            f"These are: {listed(sorted(always)) or 'none'}."
        )
        raise Refusal("unknown-reference", "Harmonise", message, "Name one of them, or none.")
