"""The ridge penalty, chosen by cross-validation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.modelling.cox_folds import CoxFolds
from radcore.modelling.sample import Sample, held_out_fits, indicators, training_masks, tuning_losses
from radcore.stats.newton import Objective, Point

# The variance that each penalty expects of the log-odds, so that one grid suits any number of features.
_PRIOR_VARIANCES = np.geomspace(0.03, 300, 9)
_COX_PRIOR_VARIANCES = np.geomspace(0.03, 10, 6)
_COX_CURVATURE = 2.0  # a row's is its expected events, which average under 1
_FOLDS = 5
_STEPS = 50
_STEP_PRECISION = 1e-3
_ROUGH: type[Any] = np.float32  # twice as quick, and its rounding is far below what so few steps leave


def principal_axes(x: Floats) -> Floats:
    """The principal axes of ``x``, as features by axes. A ridge fit lies within them, and they never outnumber rows."""
    centred = x - x.mean(axis=0)
    wide = x.shape[1] > len(x)
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    real = squares > 1e-10 * squares[-1]
    return centred.T @ (vectors[:, real] / np.sqrt(squares[real])) if wide else vectors[:, real]


def tuned_ridge(sample: Sample, components: Floats) -> tuple[float, Floats]:
    """The best penalty and its held-out scores, from the sample's coordinates on its ``principal_axes``."""
    rows, folds = len(components), sample.folds(_FOLDS)
    member, judges = training_masks(folds, rows), held_out_fits(folds, rows)
    centred = components - components.mean(axis=0)
    if sample.follow_up is None:
        penalties = sample.x.shape[1] / _PRIOR_VARIANCES
        held_out = _logistic_fits(sample, centred, member, penalties)[:, judges, :, np.arange(rows)].transpose(1, 2, 0)
        best = tuning_losses(held_out, sample.labels).sum(axis=1).argmin()
        return float(penalties[best]), held_out[best].T
    penalties, cox = sample.x.shape[1] / _COX_PRIOR_VARIANCES, CoxFolds(sample.follow_up, member)
    scores = _climb(
        centred,
        lambda rough: cox.residuals(rough.astype(float)),
        _COX_CURVATURE,
        penalties[:, None, None],
        (len(penalties), len(member)),
    )
    best = np.argmin([cox.held_out_deviances(fits)[bool(folds) :].sum() for fits in scores])
    return float(penalties[best]), scores[best, judges, np.arange(rows), None]


def binary_ridge(components: Floats, labels: Indices, ridge: float) -> Floats:
    """The intercept and weights of ``fit_logistic``, for coordinates on principal axes, at a cost linear in them."""
    likelihood = _RidgeLikelihood(components, labels, ridge)
    start = np.zeros(likelihood.design.shape[1])
    start[0] = np.log((labels.sum() + 0.5) / (len(labels) - labels.sum() + 0.5))
    return likelihood.maximise(start)[0].coefficients


class _RidgeLikelihood(Objective):
    """A point's ``information`` is each row's variance. The curvature is never formed: on principal axes it is nearly
    diagonal, so conjugate gradients find Newton's step in a few products."""

    def __init__(self, components: Floats, labels: Indices, ridge: float) -> None:
        self.design, self._labels = np.column_stack([np.ones(len(components)), components]), labels
        self._ridge = np.append(0, np.full(components.shape[1], ridge))
        self._squares = np.einsum("ij,ij->j", self.design, self.design)

    def at(self, coefficients: Floats) -> Point:
        log_odds, shrinkage = self.design @ coefficients, self._ridge * coefficients
        softplus = np.logaddexp(0, log_odds)
        value = (self._labels * log_odds - softplus).sum() - shrinkage @ coefficients / 2
        score = (self._labels - np.exp(log_odds - softplus)) @ self.design - shrinkage
        return Point(coefficients, float(value), score, np.exp(log_odds - 2 * softplus))

    def step_from(self, point: Point) -> Floats:
        diagonal = self._squares * point.information.mean() + self._ridge
        step, residual, direction = np.zeros(len(diagonal)), point.score, point.score / diagonal
        size = first = residual @ direction
        for _ in range(2 * len(diagonal)):
            if size <= min(_STEP_PRECISION, max(first, _STEP_PRECISION**3)) * first:  # finer near the maximum
                break
            bent = (self.design @ direction * point.information) @ self.design + self._ridge * direction
            length = size / (direction @ bent)
            step, residual = step + length * direction, residual - length * bent
            previous, size = size, residual @ (residual / diagonal)
            direction = residual / diagonal + size / previous * direction
        return step


def _logistic_fits(sample: Sample, centred: Floats, member: Floats, penalties: Floats) -> Floats:
    """Penalties by fits by log-odds by rows."""
    design = np.column_stack([np.ones(len(centred)), centred])
    targets, member = (one.astype(_ROUGH) for one in (indicators(sample.labels, sample.classes).T[1:], member[:, None]))

    def residuals(scores: Floats) -> Floats:
        odds = np.exp(np.minimum(scores, 80))
        return member * (targets - odds / (1 + odds.sum(axis=2, keepdims=True)))

    shrinkage = penalties[:, None, None, None] * (np.arange(design.shape[1]) > 0)
    curvature = 1 / 4 if len(targets) == 1 else 1 / 2
    return _climb(design, residuals, curvature, shrinkage, (len(penalties), len(member), len(targets)))


def _climb(
    design: Floats, residuals: Callable[[Floats], Floats], curvature: float, shrinkage: Floats, fits: tuple[int, ...]
) -> Floats:
    """The rows' scores in an array of ``fits``. No row's log-likelihood should bend by more than ``curvature``.

    Every fold and penalty climbs at once by Nesterov's method, with a bound on the curvature that principal axes make
    diagonal. That is precise enough to rank the penalties.
    """
    bound = (design**2).sum(axis=0) * curvature + shrinkage
    rough, bound, shrinkage = (one.astype(_ROUGH) for one in (design, bound, shrinkage))
    weights = ahead = np.zeros((*fits, design.shape[1]), _ROUGH)
    for step in range(_STEPS):
        slopes = _times(residuals(_times(ahead, rough.T)).astype(_ROUGH, copy=False), rough) - shrinkage * ahead
        previous, weights = weights, ahead + slopes / bound
        ahead = weights + step / (step + 3) * (weights - previous)
    return _times(weights, design.T)


def _times(stack: Floats, matrix: Floats) -> Floats:
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)
