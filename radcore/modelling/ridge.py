"""The ridge penalty, chosen by cross-validation."""

from collections.abc import Callable

import numpy as np

from radcore.domain.arrays import Floats
from radcore.modelling.cox_folds import CoxFolds
from radcore.modelling.sample import Sample, held_out_fits, indicators, training_masks, tuning_losses

# The variance that each penalty expects of the log-odds, so that one grid suits any number of features.
_PRIOR_VARIANCES = np.geomspace(0.03, 300, 9)
_COX_PRIOR_VARIANCES = np.geomspace(0.03, 10, 6)
_COX_CURVATURE = 2.0  # a row's is its expected events, which average under 1
_FOLDS = 5
_STEPS = 50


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
    scores = _climb(centred, cox.residuals, _COX_CURVATURE, penalties[:, None, None], (len(penalties), len(member)))
    best = np.argmin([cox.held_out_deviances(fits)[bool(folds) :].sum() for fits in scores])
    return float(penalties[best]), scores[best, judges, np.arange(rows), None]


def _logistic_fits(sample: Sample, centred: Floats, member: Floats, penalties: Floats) -> Floats:
    """Penalties by fits by log-odds by rows."""
    design = np.column_stack([np.ones(len(centred)), centred])
    targets = indicators(sample.labels, sample.classes).T[1:]

    def residuals(scores: Floats) -> Floats:
        odds = np.exp(np.minimum(scores, 300))
        return member[:, None] * (targets - odds / (1 + odds.sum(axis=2, keepdims=True)))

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
    weights = ahead = np.zeros((*fits, design.shape[1]))
    for step in range(_STEPS):
        slopes = _times(residuals(_times(ahead, design.T)), design) - shrinkage * ahead
        previous, weights = weights, ahead + slopes / bound
        ahead = weights + step / (step + 3) * (weights - previous)
    return _times(weights, design.T)


def _times(stack: Floats, matrix: Floats) -> Floats:
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)
