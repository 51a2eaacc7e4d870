"""A model's risks beside a cohort's outcomes: as it is, and cross-validated after a change.

Each function gives a list with one set of predictions for each horizon, or with the only one for classes.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.domain.dataset import Dataset
from radcore.domain.findings import Refusal
from radcore.domain.predictions import PredictionKind, Predictions
from radcore.modelling.adaptation import moved_to
from radcore.modelling.cohort import TrainingCohort, group_indices, patient_folds
from radcore.modelling.outcomes import KnownOutcomes, times_along
from radcore.modelling.over_time import figures_over_time
from radcore.modelling.updating import Recalibrator
from radcore.predict.predictor import dataset_values
from radcore.predict.risks import risk_groups, unit_probabilities, unit_risks
from radcore.predict.score import adapted, require_known_batches, units_of
from radcore.schemas.fitted import Predictor
from radcore.schemas.model import Model
from radcore.schemas.run import OverTime
from radcore.stats.auc_intervals import Fold

_FOLDS = 10
_MOST_ADAPTED_TO = 5000  # rows in a fold. More would not move its means and spreads.


def judged_cohort(judged: Dataset) -> TrainingCohort:
    """The rows in units that share one risk. Refuses a unit whose rows differ in their outcome."""
    cohort, follow_up = TrainingCohort.of(judged), judged.follow_up
    ends = [judged.labels] if follow_up is None else [follow_up.status, follow_up.times]
    if any((end != end[cohort.first_rows][cohort.units]).any() for end in ends):
        message = "The model gives one risk for each patient, and some patients' lesions differ in their outcome."
        raise Refusal("lesions-disagree", judged.outcome.name, message, "Give each patient one outcome.")
    return cohort


def predictions_by_role(model: Model, cohort: TrainingCohort, kind: PredictionKind) -> list[dict[str, Predictions]]:
    """Of the main predictor, and of the companions that can score the same rows."""
    whole = (role for role, one in model.predictors.items() if np.isfinite(cohort.cases.matrix(one.inputs)).all())
    found = {}
    for role in dict.fromkeys([model.main, *whole]):
        one = model.predictors[role]
        found[role] = _by_unit(cohort, kind, _probabilities(model, one, cohort.dataset), _groups(model, one, cohort))
    return [dict(zip(found, at_horizon, strict=True)) for at_horizon in zip(*found.values(), strict=True)]


def along_follow_up(model: Model, cohort: TrainingCohort, roles: Iterable[str]) -> OverTime | None:
    """The AUC and the Brier score at the horizons, and as far along the follow-up as the model reaches."""
    theirs, own = model.outcome.timing, cohort.dataset.outcome.timing
    if theirs is None or own is None:
        return None
    times, units = times_along(cohort, own.time_from(theirs, theirs.longest)), np.arange(len(cohort.first_rows))
    cases, on_its_clock = adapted(model, cohort.cases), [theirs.time_from(own, time) for time in times]
    risks = {role: unit_risks(model.predictors[role], cases, cohort.units, on_its_clock) for role in roles}

    def folds_at(index: int) -> Mapping[str, Sequence[Fold]]:
        return {role: [Fold(units, np.c_[1 - one[:, index], one[:, index]])] for role, one in risks.items()}

    return figures_over_time(KnownOutcomes.of(cohort), times, folds_at)


def cross_adapted(model: Model, new: Dataset, judged: Flags, cohort: TrainingCohort) -> list[Predictions]:
    """The risks of the ``judged`` rows, which are ``cohort``, each from an adaptation to the other patients."""
    model = model.model_copy(update={"predictors": {model.main: model.predictor}, "refits": ()})
    owners, probabilities, places = group_indices(new.patients), _blank(model, cohort), judged.cumsum() - 1
    for split in patient_folds(np.zeros_like(owners), owners, _FOLDS, np.random.default_rng(0)):
        if len(tested := places[split.test[judged[split.test]]]):
            moved = moved_to(model, dataset_values(new.take(split.train[:: 1 + len(split.train) // _MOST_ADAPTED_TO])))
            probabilities[:, tested] = _probabilities(moved, moved.predictor, cohort.dataset.take(tested))
    return _by_unit(cohort, PredictionKind.OUT_OF_FOLD, probabilities)


def cross_recalibrated(model: Model, cohort: TrainingCohort, slope: bool) -> list[Predictions]:
    """Each patient's risk from a recalibration on the other patients."""
    recalibrator, probabilities = Recalibrator.of(model, model.predictor, cohort), _blank(model, cohort)
    for split in cohort.folds(_FOLDS, np.random.default_rng(0)):
        fitted = recalibrator.fit(np.unique(cohort.units[split.train]), slope).predictor
        probabilities[:, split.test] = _probabilities(model, fitted, cohort.dataset.take(split.test))
    return _by_unit(cohort, PredictionKind.OUT_OF_FOLD, probabilities)


def _horizons(rows: Dataset) -> Sequence[float | None]:
    return rows.outcome.timing.horizons if rows.outcome.timing else [None]


def _blank(model: Model, cohort: TrainingCohort) -> Floats:
    return np.zeros((len(_horizons(cohort.dataset)), len(cohort.dataset), len(model.outcome.classes)))


def _probabilities(model: Model, predictor: Predictor, rows: Dataset) -> Floats:
    """As horizons by rows by classes."""
    cases, theirs, own = adapted(model, dataset_values(rows)), model.outcome.timing, rows.outcome.timing
    require_known_batches(predictor, cases)
    units = units_of(model, cases, rows.patients)
    times = [theirs.time_from(own, horizon) for horizon in own.horizons] if theirs and own else _horizons(rows)
    return np.array([unit_probabilities(predictor, cases, units, time)[units] for time in times])


def _by_unit(
    cohort: TrainingCohort, kind: PredictionKind, probabilities: Floats, groups: Indices | None = None
) -> list[Predictions]:
    judged, first, found = cohort.dataset, cohort.first_rows, []
    lesions = np.full(len(first), "") if judged.outcome.per_patient else judged.lesions[first]
    for own, horizon in zip(probabilities, _horizons(judged), strict=True):
        outcome = judged.outcome
        if (timing := outcome.timing) and horizon:
            outcome = replace(
                outcome, timing=replace(timing, horizons=tuple(dict.fromkeys([horizon, *timing.horizons])))
            )
        rows = judged.patients[first], lesions, judged.labels[first], own[first]
        timed = cohort.unit_follow_up, horizon, groups
        found.append(Predictions(kind, outcome, *rows, judged.provenance.synthetic, *timed))
    return found


def _groups(model: Model, predictor: Predictor, cohort: TrainingCohort) -> Indices | None:
    """Each unit's risk group, by the model's own cut. A published formula has none."""
    return None if predictor.group_cut is None else risk_groups(predictor, adapted(model, cohort.cases), cohort.units)
