"""The confusion matrix and its metrics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats
from radcore.domain.predictions import Predictions
from radcore.stats.bootstrap import Patients
from radcore.stats.estimates import Estimate
from radcore.stats.roc import evaluated_classes


@dataclass(frozen=True)
class ClassMetrics:
    """The metrics of one class against the rest. Sensitivity is recall, and positive predictive value precision."""

    name: str
    sensitivity: Estimate
    specificity: Estimate
    positive_predictive_value: Estimate
    negative_predictive_value: Estimate
    f1: Estimate


@dataclass(frozen=True, eq=False)
class Confusion:
    """A confusion matrix, as ``counts[true class, predicted class]``, with its metrics."""

    classes: tuple[str, ...]
    counts: NDArray[np.intp]
    threshold: float | None
    accuracy: Estimate
    balanced_accuracy: Estimate
    by_class: tuple[ClassMetrics, ...]

    @property
    def benefit(self) -> tuple[float, float]:
        """The net benefit for each row at the threshold, and the net interventions avoided against treating all."""
        assert self.threshold, "only a threshold weighs a false alarm against a missed event"
        (rejected, alarms), (missed, found) = (self.counts / self.counts.sum()).tolist()
        odds = self.threshold / (1 - self.threshold)
        return found - alarms * odds, rejected - missed / odds


def confusion_at(predictions: Predictions, threshold: float, label: int = 1) -> Confusion:
    """The confusion matrix of class ``label`` against the rest. A risk at or above ``threshold`` is positive."""
    classes = predictions.outcome.classes
    names = (classes[1 - label] if len(classes) == 2 else f"not {classes[label]}", classes[label])
    called = predictions.probabilities[:, label] >= threshold
    return _confusion(names, predictions.labels == label, called, Patients.named(predictions.patients), threshold)


def confusion_of_likeliest(predictions: Predictions) -> Confusion:
    """The confusion matrix of all classes, where each row is assigned to its most probable class."""
    called = predictions.probabilities.argmax(axis=1)
    return _confusion(predictions.outcome.classes, predictions.labels, called, Patients.named(predictions.patients))


def _confusion(
    classes: tuple[str, ...],
    labels: NDArray[Any],
    called: NDArray[Any],
    patients: Patients,
    threshold: float | None = None,
) -> Confusion:
    size = len(classes)
    cells = labels.astype(np.intp) * size + called
    counts = np.bincount(cells, minlength=size * size)
    # The first matrix is the cohort's and the others are its draws'.
    matrices = np.vstack([counts, patients.resampled_counts(cells, size * size)]).reshape(-1, size, size)
    right, truly, as_called = np.einsum("dkk->kd", matrices), matrices.sum(axis=2).T, matrices.sum(axis=1).T
    rows = truly.sum(axis=0)
    rejected = rows - truly - as_called + right

    def share(part: Floats, whole: Floats) -> Estimate:
        return _resampled(part, whole) if patients.repeated else Estimate.wilson(part[0], whole[0])

    by_class = tuple(
        ClassMetrics(
            classes[k],
            sensitivity=share(right[k], truly[k]),
            specificity=share(rejected[k], rows - truly[k]),
            positive_predictive_value=share(right[k], as_called[k]),
            negative_predictive_value=share(rejected[k], rows - as_called[k]),
            f1=_resampled(2 * right[k], truly[k] + as_called[k]),
        )
        for k in evaluated_classes(size)
    )
    present = truly[:, 0] > 0
    with np.errstate(invalid="ignore"):
        balanced = (right[present] / truly[present]).mean(axis=0)
    accuracy, balanced_accuracy = share(right.sum(axis=0), rows), Estimate.percentile(balanced[0], balanced[1:])
    return Confusion(classes, counts.reshape(size, size), threshold, accuracy, balanced_accuracy, by_class)


def _resampled(part: Floats, whole: Floats) -> Estimate:
    with np.errstate(invalid="ignore"):
        ratios = part / whole
    return Estimate.percentile(ratios[0], ratios[1:])
