"""The checks and the regrouping of classes that come before training."""

import math
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats, Indices
from radcore.domain.columns import is_radiomic
from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.findings import Refusal
from radcore.domain.follow_up import FollowUp
from radcore.domain.levels import level_key
from radcore.domain.names import counted, listed
from radcore.domain.variables import Variable
from radcore.modelling.cohort import TrainingCohort, classes_by_patient, group_indices
from radcore.modelling.lesions import lesion_rule
from radcore.modelling.sample import Notes
from radcore.modelling.term_checks import check_terms
from radcore.schemas.recipe import Grouping, Recipe
from radcore.schemas.steps import runs_for
from radcore.stats.concordance import harrell_c

LEAST_IN_CLASS = 5
_FEW_VALUES = 12  # more may merely tell apart patients who have several rows
_AS_GOOD_AS_TIME = 0.99  # Harrell's C
_BY_CHANCE = 1e-6  # a predictor that fixes the outcome is refused where luck would do so less often than this


def check_cohort(recipe: Recipe, dataset: Dataset, notes: Notes) -> TrainingCohort:
    """The cohort to train on, regrouped as the recipe asks. Too few patients, or a leaked outcome, are refused."""
    check_kind(recipe, dataset.outcome.timing is not None)
    if recipe.grouping and len(dataset.outcome.classes) > 2:
        dataset = regrouped(recipe.grouping, dataset, notes)
    dataset = with_features_as_variables(recipe, dataset, notes)
    dataset.series_units()  # refuses a mixture before any time is spent on it
    cohort = TrainingCohort.of(dataset)
    cohort = replace(cohort, lesions=lesion_rule(recipe.lesions, cohort, notes))
    _require_enough_patients(cohort)
    _refuse_leaked_time(cohort)
    if cohort.patients_by_class().all():
        _refuse_leaked_outcome(cohort, notes)
    check_terms(recipe, cohort, notes)
    return cohort


def with_features_as_variables(recipe: Recipe, dataset: Dataset, notes: Notes) -> Dataset:
    """Where the recipe reads no features and there is nothing else to learn from."""
    if recipe.classifiers or dataset.variables:
        return dataset
    message = "This recipe uses no radiomics and no clinical variables are named, so the features stand in for them."
    notes.tell("features-as-variables", recipe.name, message)
    variables = tuple(Variable(name, name) for name in dataset.feature_names)
    return replace(dataset.without_features(), clinical=dataset.features, variables=variables)


def check_kind(recipe: Recipe, timed: bool) -> None:
    """Refuses a recipe that is not for this kind of outcome."""
    subject = f"The recipe {recipe.name}"
    learners = [runs_for(step, timed) for step in recipe.classifiers]
    if not timed and (recipe.needs == "times" or (learners and not any(learners))):
        raise Refusal("time-needed", subject, "It is for a time to an event.", "Name the follow-up time.")
    steps = [step for step in recipe.steps if not runs_for(step, timed)]
    if timed and (recipe.needs == "classes" or steps):
        titles = listed(f"'{step.model_config['title']}'" for step in steps)
        message = f"It needs classes{f' for {titles}' if steps else ''}, and this outcome is a time to an event."
        raise Refusal("classes-needed", subject, message, "Choose cox, standard or auto.")


def grouped_classes(grouping: Grouping, outcome: Outcome) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each of the outcome's classes counts as the event, and whether as the other class."""

    def named_by(patterns: tuple[str, ...]) -> list[bool]:
        return [any(fnmatchcase(level_key(name), level_key(key)) for key in patterns) for name in outcome.classes]

    event = np.array(named_by(grouping.event))
    return event, np.array(named_by(grouping.other)) & ~event


def regrouped(grouping: Grouping, dataset: Dataset, notes: Notes) -> Dataset:
    """The dataset with its classes merged into the recipe's two. Rows of any other class are left out."""
    classes, (event, other) = np.array(dataset.outcome.classes), grouped_classes(grouping, dataset.outcome)
    if not (event.any() and other.any()):
        message = f"Its values do not say which is {grouping.event_name}, so all {len(classes)} classes are kept."
        notes.warn("not-regrouped", dataset.outcome.name, message, "Name the event, or edit the recipe's grouping.")
        return dataset
    kept = dataset.take(np.flatnonzero((event | other)[dataset.labels]))
    message = f"{listed(classes[event])} count as {grouping.event_name}, against {listed(classes[other])}."
    if len(kept) < len(dataset):
        message += f" Left out {counted(len(dataset) - len(kept), 'row')} of {listed(classes[~(event | other)])}."
        condition = f"{kept.provenance.condition} {grouping.condition(' or '.join(classes[event | other]))}".strip()
        kept = replace(kept, provenance=replace(kept.provenance, condition=condition))
    notes.tell("regrouped", dataset.outcome.name, message)
    outcome = replace(dataset.outcome, classes=(grouping.other_name, grouping.event_name))
    return replace(kept, labels=event[kept.labels].astype(np.intp), outcome=outcome)


def _require_enough_patients(cohort: TrainingCohort) -> None:
    outcome, counts = cohort.dataset.outcome, cohort.patients_by_class()
    if outcome.timing and counts[1] < LEAST_IN_CLASS:
        message = f"{counted(int(counts[1]), 'patient')} had the event, and validation needs at least {LEAST_IN_CLASS}."
        raise Refusal("too-few-patients", outcome.name, message, "Add patients, or follow them for longer.")
    if not outcome.timing and counts.min() < LEAST_IN_CLASS:
        rarest = f"The class '{outcome.classes[counts.argmin()]}' has {counted(int(counts.min()), 'patient')}"
        message = f"{rarest}, and validation needs at least {LEAST_IN_CLASS} in each class."
        raise Refusal("too-few-patients", outcome.name, message, "Add patients, or merge the class with another.")


def _refuse_leaked_outcome(cohort: TrainingCohort, notes: Notes) -> None:
    dataset, patients, columns = cohort.dataset, cohort.patients_by_class(), cohort.cases.values
    values = np.column_stack([dataset.features, dataset.clinical])
    names, gaps = np.array(list(columns)), ~np.isfinite(values)
    separating = names[_in_separate_ranges(values, cohort) & (gaps.mean(axis=0) < 0.5)].tolist()
    # The logarithm of the chance that some column puts the classes in separate ranges by luck.
    luck = sum(map(math.lgamma, [*(patients + 1), cohort.classes + 1])) - math.lgamma(patients.sum() + 1)
    beyond_luck = luck + math.log(len(names) or 1) < math.log(_BY_CHANCE)
    for name in [*separating, *(variable.name for variable in dataset.variables)]:
        known = np.isfinite(columns[name])
        # A feature measured on the image may truly separate the classes, so only a copy of the outcome is refused.
        ordered = name in separating and beyond_luck and not is_radiomic(name)
        if ordered or (
            known.mean() > 0.5 and _determines_outcome(columns[name][known], cohort.labels[known], cohort.classes)
        ):
            raise _leak_refusal(name, "Its value", dataset)
    for name in names[gaps.any(axis=0)].tolist():
        if _determines_outcome(np.isfinite(columns[name]).astype(np.float64), cohort.labels, cohort.classes):
            raise _leak_refusal(name, "Whether it is filled in", dataset)
    if separating:
        message = f"These alone separate the classes completely: {listed(separating)}."
        notes.warn("separating-predictor", dataset.outcome.name, message, "Check that each is known before it.")


def _refuse_leaked_time(cohort: TrainingCohort) -> None:
    """A copy of the follow-up time, in any unit, puts every pair of patients in order."""
    if (follow_up := cohort.dataset.follow_up) is None or follow_up.events.sum() < 2 * LEAST_IN_CLASS:
        return
    plain = FollowUp(follow_up.times, follow_up.events.astype(np.intp))
    for name, values in cohort.cases.values.items():
        if is_radiomic(name) or (known := np.isfinite(values)).mean() < 0.5:
            continue
        if abs(harrell_c(plain.take(known), values[known]) - 0.5) > _AS_GOOD_AS_TIME - 0.5:
            raise _leak_refusal(name, "Its value", cohort.dataset)


def _leak_refusal(name: str, what: str, dataset: Dataset) -> Refusal:
    message = f"{what} tells the outcome of every row, so it looks like '{dataset.outcome.name}' in disguise."
    return Refusal("outcome-in-disguise", name, message, "Leave it out of the predictors.")


def _in_separate_ranges(values: Floats, cohort: TrainingCohort) -> NDArray[np.bool_]:
    groups = [values[cohort.labels == label] for label in range(cohort.classes)]
    lows, highs = (np.sort([end.reduce(group) for group in groups], axis=0) for end in (np.fmin, np.fmax))
    return np.asarray((highs[:-1] < lows[1:]).all(axis=0))


def _determines_outcome(values: Floats, labels: Indices, classes: int) -> bool:
    """Whether each of a few values goes with one class: a copy of the outcome, or a finer coding of it."""
    levels = group_indices(values)
    held = classes_by_patient(labels, levels, classes)
    if held.sum() > len(held) or not held.any(axis=0).all():
        return False
    shares = np.bincount(labels) / len(labels)
    luck = np.prod((shares[:, None] ** np.bincount(levels)).sum(axis=0))
    return len(held) == classes or (luck < _BY_CHANCE and len(held) <= _FEW_VALUES)
