"""Validation schemes: which patients train a recipe, and which test it."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from radcore.domain.arrays import Indices
from radcore.domain.findings import Refusal
from radcore.domain.names import counted, listed, name_key
from radcore.domain.predictions import PredictionKind
from radcore.modelling.checks import LEAST_IN_CLASS
from radcore.modelling.cohort import Split, TrainingCohort, classes_by_patient, held_out
from radcore.modelling.sample import Notes
from radcore.schemas.recipe import Validation

_LEAST_BOOTSTRAPS = 50


@dataclass(frozen=True, eq=False)
class ValidationPlan:
    """The splits or bootstrap samples that validate a recipe.

    ``fixed`` splits do not depend on the outcome. The saved model never sees a held-out test set.
    """

    splits: list[Split]
    description: str
    kind: PredictionKind = PredictionKind.OUT_OF_FOLD
    fixed: bool = False
    bootstraps: int = 0  # the samples that measure optimism, in place of splits
    repeats: tuple[int, ...] = ()  # the number of splits in each, where there are several

    @property
    def numbers(self) -> list[tuple[int, int]]:
        """The repeat and the fold of each split or sample, from 1."""
        sizes = (1,) * self.bootstraps or self.repeats or (len(self.splits),)
        return [(repeat, fold + 1) for repeat, size in enumerate(sizes, 1) for fold in range(size)]

    @property
    def tested_apart(self) -> bool:
        return self.kind is PredictionKind.HELD_OUT

    def strata(self, rows: int) -> Indices:
        """Groups within which shuffling the outcomes leaves the splits usable."""
        strata = np.zeros(rows, dtype=np.intp)
        for number, split in enumerate(self.splits if self.fixed else [], 1):
            strata[split.test] = number
        return strata


class _CannotSplit(Exception):
    """The cohort cannot be split as the scheme asks. The message says why."""


def plan_validation(validation: Validation, cohort: TrainingCohort, random: Generator, notes: Notes) -> ValidationPlan:
    if validation.scheme == "optimism":
        count = max(validation.refits, _LEAST_BOOTSTRAPS)
        return ValidationPlan(
            [], f"bootstrap optimism over {count} samples of patients, with out-of-bag risks", bootstraps=count
        )
    try:
        if validation.scheme == "split":
            return _at_random(validation, cohort, random)
        if validation.scheme == "temporal":
            return _by_date(validation, cohort, notes)
        if validation.scheme == "centre":
            return _by_centre(validation, cohort)
    except _CannotSplit as reason:
        # A paper's recipe tests on the latest patients, and must still run on a table that has no dates.
        if validation.scheme != "temporal" or validation.test_from:
            raise Refusal("cannot-split", "Validation", str(reason), "Choose another test set or scheme.") from None
        notes.warn("scheme-replaced", "Validation", f"{reason} Cross-validation is used instead.")
    repeats = [cohort.folds(validation.folds, random) for _ in range(validation.repeats)]
    if (folds := len(repeats[0])) < validation.folds:
        notes.tell("fewer-folds", "Validation", f"The rarest outcome allows {folds} folds, not {validation.folds}.")
    repeated = f", repeated {validation.repeats} times" if validation.repeats > 1 else ""
    description = f"nested {folds}-fold cross-validation grouped by patient{repeated}"
    return ValidationPlan(
        [split for splits in repeats for split in splits], description, repeats=tuple(map(len, repeats))
    )


def _of_patients(cohort: TrainingCohort, context: str) -> NDArray[np.str_]:
    """Each patient's first date or centre in alphabetical order, or nothing."""
    of_row = cohort.dataset.context.get(context)
    if of_row is None:
        raise _CannotSplit(f"No patient has a {context}.")
    order = np.lexsort((of_row, of_row == "", cohort.patients))
    return of_row[order[np.unique(cohort.patients[order], return_index=True)[1]]]


def _at_random(validation: Validation, cohort: TrainingCohort, random: Generator) -> ValidationPlan:
    """The same share of each class. A patient whose lesions differ in outcome goes with the rarest of them."""
    held = classes_by_patient(cohort.labels, cohort.patients, cohort.classes)
    strata, tested = np.where(held, held.sum(axis=0), np.inf).argmin(axis=1), np.zeros(len(held), bool)
    for stratum in np.unique(strata):
        members = random.permutation(np.flatnonzero(strata == stratum))
        tested[members[: max(1, round(validation.test_share * len(members)))]] = True
    return _test_set(cohort, tested, f"a random test set of {tested.sum()} patients, stratified by outcome")


def _by_date(validation: Validation, cohort: TrainingCohort, notes: Notes) -> ValidationPlan:
    dates = _of_patients(cohort, "date")
    known = np.sort(dates[dates != ""])
    if len(known) < len(dates):
        message = f"{counted(len(dates) - len(known), 'patient')} without a date are used for training."
        notes.warn("no-date", "Validation", message)
    first = known[-max(1, round(validation.test_share * len(known)))]
    if validation.test_from:
        try:
            first = date.fromisoformat(validation.test_from).isoformat()
        except ValueError:
            message = f"'{validation.test_from}' is not a date."
            raise Refusal("not-a-date", "The test set's first date", message, "Write it as 2024-12-31.") from None
    tested = dates >= first
    return _test_set(cohort, tested, f"a test set of the latest {tested.sum()} patients, from {first[:7]}")


def _by_centre(validation: Validation, cohort: TrainingCohort) -> ValidationPlan:
    centres = _of_patients(cohort, "centre")
    known = {name_key(name): name for name in np.unique(centres[centres != ""]).tolist()}
    for name in validation.test_centres:
        if name_key(name) not in known:
            raise Refusal("unknown-centre", name, f"The centres are {listed(known.values())}.", "Name one of them.")
    if len(known) == 1 and all(centres):
        raise _CannotSplit(f"All patients are from one centre, {centres[0]}, so none is left to train on.")
    if chosen := [known[name_key(name)] for name in validation.test_centres]:
        tested = np.isin(centres, chosen)
        return _test_set(cohort, tested, f"a test set of {tested.sum()} patients from {listed(chosen)}")
    splits = _usable(cohort, [held_out((centres == name)[cohort.patients]) for name in known.values()])
    return ValidationPlan(splits, f"each of {len(splits)} centres left out in turn", fixed=True)


def _test_set(cohort: TrainingCohort, tested: NDArray[np.bool_], description: str) -> ValidationPlan:
    return ValidationPlan(
        _usable(cohort, [held_out(tested[cohort.patients])]), description, PredictionKind.HELD_OUT, fixed=True
    )


def _usable(cohort: TrainingCohort, splits: list[Split]) -> list[Split]:
    timed = cohort.dataset.follow_up is not None
    if any(cohort.patients_by_class(split.train)[int(timed) :].min() < LEAST_IN_CLASS for split in splits):
        few = f"{LEAST_IN_CLASS} patients {'with the event' if timed else 'of a class'}"
        raise _CannotSplit(f"The test set would leave fewer than {few} to train on.")
    if not timed and not any(np.count_nonzero(cohort.patients_by_class(split.test)) > 1 for split in splits):
        raise _CannotSplit("No test set would hold more than one class.")
    return splits
