"""The ROC curve and its area. A higher score always means the event; the direction is never guessed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Flags, Floats

STEPS = 200


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    sensitivity: float
    specificity: float


@dataclass(frozen=True, eq=False)
class RocCurve:
    """The corners of the curve, from calling nobody positive to calling everybody so."""

    false_positive_rate: Floats
    sensitivity: Floats
    youden: OperatingPoint


def auc(events: NDArray[Any], scores: Floats) -> float:
    """The chance that an event outscores a non-event, a tie counting half. NaN unless both occur."""
    events = np.asarray(events, dtype=bool)
    cases, controls = np.sort(scores[events]), np.sort(scores[~events])
    if not cases.size or not controls.size:
        return math.nan
    return float(placements(cases, controls).mean())


def evaluated_classes(count: int) -> range:
    """The classes that are each evaluated against the rest: all of them, or of two the event alone."""
    return range(1, 2) if count == 2 else range(count)


def macro_auc(labels: NDArray[np.intp], probabilities: Floats) -> float:
    """The mean AUC of each class that occurs against the rest. For two classes, the plain AUC."""
    areas = [auc(labels == k, probabilities[:, k]) for k in evaluated_classes(probabilities.shape[1])]
    defined = [area for area in areas if not math.isnan(area)]
    return sum(defined) / len(defined) if defined else math.nan


def placements(scores: Floats, ordered: Floats) -> Floats:
    """The share of the ascending ``ordered`` that each score exceeds, a tie counting half."""
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / (2 * len(ordered))


def roc_curve(events: Flags, scores: Floats, weights: Floats | None = None) -> RocCurve:
    if weights is not None:
        events, scores, weights = events[weights > 0], scores[weights > 0], weights[weights > 0]
    negated, level = np.unique(-scores, return_inverse=True)
    sides = (np.bincount(level, rows if weights is None else rows * weights) for rows in (events, ~events))
    hits, alarms = (np.r_[0, side.cumsum()] for side in sides)
    sensitivity, false_rate = hits / hits[-1], alarms / alarms[-1]
    # Thresholds lie midway between neighbouring scores, as in pROC. Of equally good ones the most sensitive is taken.
    thresholds = np.r_[np.inf, -(negated[:-1] + negated[1:]) / 2, -negated[-1]]
    index = hits * alarms[-1] - alarms * hits[-1]
    best = np.flatnonzero(index == index.max())[-1]
    youden = OperatingPoint(float(thresholds[best]), float(sensitivity[best]), float(1 - false_rate[best]))
    rise, run = np.diff(hits), np.diff(alarms)
    corners = np.r_[True, rise[:-1] * run[1:] != rise[1:] * run[:-1], True]
    return RocCurve(false_rate[corners], sensitivity[corners], youden)


def stepped_roc(events: Flags, scores: Floats, weights: Floats | None = None) -> Floats:
    """The mean sensitivity over each of ``STEPS`` equal steps of specificity, from 1 to 0. Its mean is the AUC.

    Curves in this form can be averaged, and the area of their mean is the mean of their areas.
    """
    curve, edges = roc_curve(events, scores, weights), np.linspace(0, 1, STEPS + 1)
    x, y = curve.false_positive_rate, curve.sensitivity
    widths, rises = np.diff(x), np.diff(y)
    areas = np.r_[0, (widths * (y[:-1] + rises / 2)).cumsum()]
    slopes = np.divide(rises, widths, out=np.zeros_like(rises), where=widths > 0)
    segment = x[:-1].searchsorted(edges, "right") - 1
    past = edges - x[segment]
    return np.diff(areas[segment] + past * (y[segment] + slopes[segment] * past / 2)) * STEPS


def corners_of(steps: Floats) -> tuple[Floats, Floats]:
    """The false positive rates and sensitivities of a line through a stepped curve, with the same area under it."""
    middles = (np.arange(len(steps)) + 0.5) / len(steps)
    return np.r_[0, 0, middles, 1, 1], np.r_[0, steps[0], steps, steps[-1], 1]
