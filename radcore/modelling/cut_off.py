"""Youden's cut-off, chosen on training patients and tried on the others. It is reported, and no model uses it."""

from collections.abc import Sequence

import numpy as np

from radcore.domain.arrays import Flags
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.validation import Trial
from radcore.schemas.fitted import Predictor
from radcore.schemas.run import CutOff
from radcore.stats.incidence import HorizonOutcomes
from radcore.stats.roc import OperatingPoint, roc_curve


def youden_cut_off(
    cohort: TrainingCohort, training: TrainingCohort, predictor: Predictor, trials: Sequence[Trial], role: str
) -> CutOff | None:
    """None for more than two classes, or where the final model tells nobody apart."""
    if cohort.classes > 2:
        return None
    final = _best(training, predictor, np.ones(len(training.first_rows), bool))
    if final is None or final.sensitivity + final.specificity <= 1:
        return None
    called = np.full(len(cohort.first_rows), -1)
    for trial in trials:
        if (first := called[trial.units] < 0).any():
            own = _best(cohort, trial.predictor, np.isin(np.arange(len(called)), trial.units, invert=True))
            risks = trial.fold(role).probabilities[first, 1]
            called[trial.units[first]] = risks >= own.threshold if own else False
    return CutOff(
        risk=final.threshold, sensitivity=final.sensitivity, specificity=final.specificity, called=called[called >= 0]
    )


def _best(cohort: TrainingCohort, predictor: Predictor, units: Flags) -> OperatingPoint | None:
    events, weights = cohort.unit_labels[units] == 1, np.ones(units.sum())
    if cohort.unit_follow_up is not None and (horizon := cohort.dataset.outcome.horizon):
        outcomes = HorizonOutcomes(cohort.unit_follow_up.take(units), horizon)
        events, weights = outcomes.events, outcomes.weights
    if not (weights[events].any() and weights[~events].any()):
        return None
    return roc_curve(events, cohort.probabilities(predictor)[units, 1], weights).youden
