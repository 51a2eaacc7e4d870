"""The training rows that selectors and classifiers learn from, and the notes and results that they leave."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.domain.columns import split_series
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.follow_up import FollowUp
from radcore.modelling.cohort import Split, patient_folds, strata_of
from radcore.schemas.fitted import Scorer
from radcore.schemas.run import LassoPath
from radcore.schemas.steps import Classifier
from radcore.stats.cox import RiskSets

_WORST_DEVIANCE = -2 * np.log(1e-5)


@dataclass
class Notes:
    """The findings and tuning results that one fit records for the report."""

    findings: list[Finding] = field(default_factory=list)
    tuning: list[str] = field(default_factory=list)
    lasso_paths: list[LassoPath] = field(default_factory=list)
    lasso_frequency: dict[str, float] = field(default_factory=dict)

    def tell(self, code: str, subject: str, message: str, remedy: str = "") -> None:
        self.findings.append(Finding(code, Severity.NOTE, subject, message, remedy))

    def warn(self, code: str, subject: str, message: str, remedy: str = "") -> None:
        self.findings.append(Finding(code, Severity.WARNING, subject, message, remedy))


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows with standardised features ``x``. Once ``ranked``, the columns are in a selector's order.

    Where ``learnt_from`` is given, a Rad-score learns from those rows alone, and still scores them all.
    """

    x: Floats
    names: NDArray[np.str_]
    labels: Indices
    patients: Indices
    classes: int
    random: Generator
    notes: Notes
    ranked: bool = False
    learnt_from: Flags | None = None
    follow_up: FollowUp | None = None

    def columns(self, kept: NDArray[Any], ranked: bool = True) -> Self:
        return replace(self, x=self.x[:, kept], names=self.names[kept], ranked=ranked)

    def rows(self, kept: Indices) -> Self:
        follow_up = None if self.follow_up is None else self.follow_up.take(kept)
        learnt_from = None if self.learnt_from is None else self.learnt_from[kept]
        taken = replace(self, x=self.x[kept], labels=self.labels[kept], patients=self.patients[kept])
        return replace(taken, follow_up=follow_up, learnt_from=learnt_from)

    def training(self, split: Split) -> Self:
        """The training rows of an inner split. Their notes are discarded."""
        return replace(self.rows(split.train), notes=Notes())

    def folds(self, count: int) -> list[Split]:
        return patient_folds(strata_of(self.labels, self.follow_up), self.patients, count, self.random)

    def exposures(self) -> Floats:
        """For a time to an event, the events that each row would be expected to have, were all at the same hazard."""
        assert self.follow_up is not None
        sets = RiskSets(self.follow_up.times, self.follow_up.events, "breslow")
        return sets.unsorted(sets.endured(1 / sets.at_risk(np.ones(len(self.x)))))

    def members(self) -> Floats:
        """Each row's weight in each class. For a time, the first is its exposure and the second its event.

        A feature's weighted means in the two then differ by its Cox score, as they do by its logistic one for classes.
        """
        if self.follow_up is None:
            return indicators(self.labels, self.classes)
        return np.column_stack([self.exposures(), self.labels])

    def positions(self, names: NDArray[np.str_]) -> Indices:
        position = {name: index for index, name in enumerate(self.names.tolist())}
        return np.array([position[name] for name in names.tolist()], dtype=np.intp)

    def matching(self, patterns: tuple[str, ...]) -> list[Indices]:
        """The columns that each pattern names, with or without their series."""
        return columns_matching(self.names.tolist(), patterns, self.notes)


def columns_matching(names: Sequence[str], patterns: Sequence[str], notes: Notes) -> list[Indices]:
    """The positions of the names that match each pattern. It refuses if no pattern matches any."""
    spellings = [(name.lower(), split_series(name)[1].lower()) for name in names]
    found = [
        np.flatnonzero([fnmatchcase(whole, key) or fnmatchcase(bare, key) for whole, bare in spellings])
        for key in map(str.lower, patterns)
    ]
    if not any(map(len, found)):
        message = f"The cohort has none of the recipe's features, such as '{patterns[0]}'."
        raise Refusal("features-absent", "Recipe", message, "Extract with the settings that go with the recipe.")
    for pattern, columns in zip(patterns, found, strict=True):
        if not len(columns):
            notes.warn("feature-absent", pattern, "No usable feature has this name, so it is left out.")
    return found


class FittedClassifier(NamedTuple):
    """A fitted classifier. ``settled`` is its recipe step with the tuned values filled in.

    ``held_out`` is there if the tuning already scored each row by a fit that never saw its patient.
    """

    scorer: Scorer
    settled: Classifier
    held_out: Floats | None = None


def indicators(labels: Indices, classes: int) -> Floats:
    """The labels as a column of 0 and 1 for each class."""
    return np.eye(classes)[labels]


def relative_to_first_class(by_class: Floats, axis: int = 0) -> Floats:
    """Each later class's entry less the first class's."""
    return np.delete(by_class, 0, axis) - by_class.take([0], axis)


def deviances(odds: Floats, labels: Indices) -> Floats:
    """Each row's deviance, from log-odds against the first class: (..., classes - 1, rows) gives (..., rows)."""
    own = (odds * indicators(labels, odds.shape[-2] + 1).T[1:]).sum(axis=-2)
    return 2 * (np.log1p(np.exp(np.minimum(odds, 700)).sum(axis=-2)) - own)


def tuning_losses(odds: Floats, labels: Indices) -> Floats:
    """The deviances capped as in ``cv.glmnet``, so that one row with a wild value cannot choose the penalty."""
    return np.minimum(deviances(odds, labels), _WORST_DEVIANCE)


def training_masks(splits: list[Split], rows: int) -> Floats:
    """An array of fits by rows, 1 where the fit learns from the row: first all rows, and then each fold."""
    member = np.ones((len(splits) + 1, rows))
    for fit, split in enumerate(splits, 1):
        member[fit, split.test] = 0
    return member


def held_out_fits(splits: list[Split], rows: int) -> Indices:
    """For each row, the fit of ``training_masks`` that left it out. A row that no fold could spare has the first."""
    return training_masks(splits, rows).argmin(axis=0)
