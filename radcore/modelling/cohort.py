"""Ways to split, resample and shuffle a cohort. None of them parts the lesions of a patient."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from radcore.domain.arrays import Floats, Indices
from radcore.domain.dataset import Dataset
from radcore.domain.follow_up import FollowUp
from radcore.predict.predictor import InputValues, dataset_values
from radcore.predict.risks import unit_probabilities
from radcore.schemas.fitted import Factor, LesionRule, Predictor

_LEAST_DRAWN = 3  # patients of each class in a bootstrap sample, so that it can still be cross-validated
_LEAST_STRATUM = 5  # one row in so many


class Split(NamedTuple):
    train: Indices
    test: Indices


def group_indices(names: NDArray[Any]) -> Indices:
    """Numbers the distinct names from 0, and gives each row its name's number."""
    return np.unique(names, return_inverse=True)[1]


def classes_by_patient(labels: Indices, patients: Indices, classes: int) -> NDArray[np.bool_]:
    """Whether each patient has a row of each class, as an array of patients by classes."""
    held = np.zeros((patients.max(initial=-1) + 1, classes), dtype=bool)
    held[patients, labels] = True
    return held


def patient_folds(labels: Indices, patients: Indices, count: int, random: Generator) -> list[Split]:
    """Splits the patients into at most ``count`` stratified folds. No fold takes the last patient of a class."""
    patients, classes = group_indices(patients), labels.max() + 1
    held = classes_by_patient(labels, patients, classes)
    sizes = held.sum(axis=0)
    count = max(2, min(count, sizes.min()))
    rarest_held = np.where(held, sizes * classes + np.arange(classes), np.inf).min(axis=1)
    fold = np.empty(len(held), dtype=np.intp)
    fold[np.lexsort((random.random(len(held)), rarest_held))] = np.arange(len(held)) % count
    splits = [held_out(fold[patients] == index) for index in range(count)]
    return [split for split in splits if np.bincount(labels[split.train], minlength=classes).all()]


def strata_of(labels: Indices, follow_up: FollowUp | None) -> Indices:
    """What folds share out evenly: the classes, or the events. Where few are censored, the latest events join them."""
    if follow_up is None:
        return labels
    latest_first = np.lexsort((-follow_up.times, labels))
    return np.where(np.isin(np.arange(len(labels)), latest_first[: len(labels) // _LEAST_STRATUM]), 0, labels)


def held_out(tested: NDArray[np.bool_]) -> Split:
    return Split(np.flatnonzero(~tested), np.flatnonzero(tested))


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    """A dataset with a number for each row's patient, and for its unit: the rows that share one outcome and risk.

    A patient drawn twice into a bootstrap sample is two units, but still one patient, whom no fold may part.
    """

    dataset: Dataset
    patients: Indices
    units: Indices
    lesions: LesionRule = field(default_factory=LesionRule)
    imputed: Mapping[Factor, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        patients = group_indices(dataset.patients)
        return cls(dataset, patients, patients if dataset.outcome.per_patient else np.arange(len(dataset)))

    @cached_property
    def cases(self) -> InputValues:
        return replace(dataset_values(self.dataset), imputed=self.imputed)

    @cached_property
    def first_rows(self) -> Indices:
        """The first row of each unit."""
        return np.unique(self.units, return_index=True)[1]

    @property
    def labels(self) -> Indices:
        return self.dataset.labels

    @property
    def unit_labels(self) -> Indices:
        return self.labels[self.first_rows]

    @cached_property
    def unit_follow_up(self) -> FollowUp | None:
        return None if self.dataset.follow_up is None else self.dataset.follow_up.take(self.first_rows)

    def folds(self, count: int, random: Generator) -> list[Split]:
        return patient_folds(strata_of(self.labels, self.dataset.follow_up), self.patients, count, random)

    @property
    def classes(self) -> int:
        return len(self.dataset.outcome.classes)

    @cached_property
    def design_effect(self) -> float:
        """How many units tell as much as one independent one, since a patient's lesions tend to share an outcome."""
        rows = self.first_rows
        if len(rows) == self.patients.max() + 1:
            return 1.0
        # A bootstrap sample's copies of a lesion stand for other patients.
        lesions = self.patients * len(self.patients) + group_indices(self.dataset.lesions)
        rows = rows[np.unique(lesions[rows], return_index=True)[1]]
        residuals = (self.labels[rows, None] == np.arange(self.classes)).astype(np.float64)
        residuals -= residuals.mean(axis=0)
        totals = np.array([np.bincount(self.patients[rows], column) for column in residuals.T])
        return max(float((totals**2).sum() / max((residuals**2).sum(), 1e-12)), 1.0)

    def counted_once(self, column: Floats) -> Floats:
        """A variable's value for each unit, or for each lesion if a unit's lesions differ in it."""
        first = column[self.first_rows]
        return first if np.array_equal(first[self.units], column, equal_nan=True) else column

    def patients_by_class(self, rows: Indices | slice = slice(None)) -> Indices:
        return classes_by_patient(self.labels[rows], self.patients[rows], self.classes).sum(axis=0)

    def probabilities(self, predictor: Predictor) -> Floats:
        """The predictor's class probabilities for each unit."""
        return unit_probabilities(predictor, self.cases, self.units, self.dataset.outcome.horizon)

    def take(self, rows: Indices) -> Self:
        patients, units = group_indices(self.patients[rows]), group_indices(self.units[rows])
        return replace(self, dataset=self.dataset.take(rows), patients=patients, units=units, imputed={})

    def bootstrap(self, random: Generator) -> tuple[Self, Indices]:
        """A sample of patients drawn with replacement, and the rows of those never drawn."""
        count, least = self.patients.max() + 1, np.minimum(self.patients_by_class(), _LEAST_DRAWN)
        while True:
            times = np.bincount(random.integers(count, size=count), minlength=count)[self.patients]
            if not times.all() and (self.patients_by_class(np.flatnonzero(times)) >= least).all():
                break
        copies = [np.flatnonzero(times > copy) for copy in range(times.max())]
        units = np.concatenate([self.units[rows] + copy * len(times) for copy, rows in enumerate(copies)])
        return replace(self.take(np.concatenate(copies)), units=group_indices(units)), np.flatnonzero(times == 0)

    def shuffled(self, random: Generator, strata: Indices | None = None) -> Self:
        """The cohort with outcomes exchanged between whole patients, within each of the rows' ``strata``."""
        order, sizes = np.argsort(self.patients, kind="stable"), np.bincount(self.patients)
        starts = sizes.cumsum() - sizes
        kinds = np.zeros_like(sizes) if strata is None else strata[order[starts]]
        if classes_by_patient(self.labels, self.patients, self.classes).sum() > len(sizes):
            kinds = kinds * (sizes.max() + 1) + sizes  # lesions that differ in outcome need a patient with as many
        donors = np.empty_like(sizes)
        donors[np.argsort(kinds, kind="stable")] = np.lexsort((random.random(len(sizes)), kinds))
        position, donor = np.arange(len(order)) - starts.repeat(sizes), donors.repeat(sizes)
        source = np.empty_like(order)
        source[order] = order[starts[donor] + position % sizes[donor]]
        follow_up = None if self.dataset.follow_up is None else self.dataset.follow_up.take(source)
        return replace(self, dataset=replace(self.dataset, labels=self.labels[source], follow_up=follow_up))
