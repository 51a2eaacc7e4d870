"""The known outcomes that held-out risks are judged against: classes, or times to an event."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from radcore.domain.arrays import Floats, Indices, Texts
from radcore.domain.follow_up import FollowUp
from radcore.domain.horizons import longest_horizon
from radcore.modelling.cohort import TrainingCohort
from radcore.stats.auc_intervals import Auc, Fold, class_auc, mean_auc
from radcore.stats.bootstrap import Patients
from radcore.stats.concordance import harrell_c, validated_c_index, validated_timed_auc
from radcore.stats.incidence import HorizonOutcomes
from radcore.stats.roc import evaluated_classes, macro_auc, stepped_roc

_TIMES, _JUDGED_SHARE = 12, 0.9


@dataclass(frozen=True, eq=False)
class KnownOutcomes:
    """A row for each unit. For a time to an event, the AUC and the ROC curve are those of the event by ``horizon``.

    Concordance is the measure by which models are compared: the AUC for classes, and Harrell's C for a time.
    """

    labels: Indices
    patients: Texts
    classes: int
    follow_up: FollowUp | None = None
    horizon: float = math.nan

    @classmethod
    def of(cls, cohort: TrainingCohort, horizon: float | None = None) -> Self:
        """At the cohort's first horizon, unless another is given."""
        horizon = horizon or cohort.dataset.outcome.horizon or math.nan
        patients = cohort.dataset.patients[cohort.first_rows]
        return cls(cohort.unit_labels, patients, cohort.classes, cohort.unit_follow_up, horizon)

    @cached_property
    def grouped(self) -> Patients:
        return Patients.named(self.patients)

    @cached_property
    def by_horizon(self) -> HorizonOutcomes | None:
        return None if self.follow_up is None else HorizonOutcomes(self.follow_up, self.horizon)

    def auc(self, folds: Sequence[Fold], label: int, repeats: Sequence[int] = ()) -> Auc:
        if self.follow_up is None:
            return class_auc(self.labels, self.grouped, folds, label, repeats)
        return validated_timed_auc(self.follow_up, self.horizon, self.grouped, folds, repeats)

    def mean_auc(self, folds: Sequence[Fold], repeats: Sequence[int] = ()) -> Auc:
        return mean_auc([self.auc(folds, label, repeats) for label in evaluated_classes(self.classes)])

    def roc(self, fold: Fold, label: int) -> Floats | None:
        """The stepped curve, whose mean is the AUC. None if the fold lacks rows with the event or rows without it."""
        events, weights = self.labels[fold.rows] == label, None
        if self.by_horizon:
            events, weights = self.by_horizon.events[fold.rows], self.by_horizon.weights[fold.rows]
        known = events if weights is None else events[weights > 0]
        return stepped_roc(events, fold.probabilities[:, label], weights) if known.any() and not known.all() else None

    def concordance(self, folds: Sequence[Fold], repeats: Sequence[int] = ()) -> Auc:
        if self.follow_up is None:
            return self.mean_auc(folds, repeats)
        return validated_c_index(self.follow_up, self.grouped, folds, repeats)

    def by_fold(self, folds: Sequence[Fold]) -> Floats:
        """The concordance of each fold that has one."""
        found = np.array([fold_concordance(self.labels, self.follow_up, fold) for fold in folds])
        return found[np.isfinite(found)]


def times_along(cohort: TrainingCohort, reach: float = math.inf) -> tuple[float, ...]:
    """A time to an event's horizons, and then times evenly along the follow-up, up to ``reach``."""
    timing, follow_up = cohort.dataset.outcome.timing, cohort.dataset.follow_up
    if timing is None or follow_up is None:
        return ()
    last = min(float(np.quantile(follow_up.times, _JUDGED_SHARE)), longest_horizon(follow_up, cohort.patients), reach)
    return tuple(dict.fromkeys([*timing.horizons, *filter(None, np.linspace(0, last, _TIMES + 1).tolist())]))


def fold_concordance(labels: Indices, follow_up: FollowUp | None, fold: Fold) -> float:
    if follow_up is None:
        return macro_auc(labels[fold.rows], fold.probabilities)
    return harrell_c(follow_up.take(fold.rows), fold.probabilities[:, -1])
