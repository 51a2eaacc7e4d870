"""Logistic regression for more than two classes, by Newton's method: plain, ridge and Firth's."""

from typing import NamedTuple

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.modelling.sample import deviances, indicators
from radcore.predict.predictor import to_probabilities
from radcore.stats.newton import independent_columns

_MOST_STEPS = 100
_JITTER = 1e-9  # keeps constant and repeated columns solvable


class MultinomialFit(NamedTuple):
    coefficients: Floats  # log-odds x (intercept and columns)
    covariance: Floats  # of the flattened coefficients
    log_likelihood: float  # with the penalty, if there is one
    separated: bool


def fit_multinomial(x: Floats, labels: Indices, classes: int, ridge: float = 0, firth: bool = False) -> MultinomialFit:
    """Fits standardised columns. Without a penalty, one that is a combination of earlier ones gets a weight of 0."""
    if not (ridge or firth):
        x = x * independent_columns(x)
    design = np.column_stack([np.ones(len(x)), x])
    targets, scores, width = indicators(labels, classes)[:, 1:], classes - 1, design.shape[1]
    shrinkage = np.tile(np.r_[0, np.full(width - 1, ridge)], scores)

    def at(flat: Floats) -> tuple[float, Floats, Floats]:
        odds = design @ flat.reshape(scores, width).T
        risks = to_probabilities(odds)[:, 1:]
        spread = risks[:, :, None] * (np.eye(scores) - risks[:, None])
        blocks = [[(design.T * spread[:, j, k]) @ design for k in range(scores)] for j in range(scores)]
        information = np.block(blocks) + np.diag(shrinkage + _JITTER)
        covariance, residuals = np.linalg.inv(information), targets - risks
        value = -(deviances(odds.T, labels).sum() + shrinkage @ flat**2) / 2
        if firth:
            hat = np.einsum("ia,jakb,ib->ijk", design, covariance.reshape(scores, width, scores, width), design)
            lean = np.einsum("ijj->ij", hat) / 2 - np.einsum("ijk,ik->ij", hat, risks)
            residuals += np.einsum("ijk,ik->ij", spread, lean)
            value += np.linalg.slogdet(information).logabsdet / 2
        return value, (residuals.T @ design).ravel() - shrinkage * flat, covariance

    flat = np.zeros(scores * width)
    value, score, covariance = at(flat)
    for _ in range(_MOST_STEPS):
        step = covariance @ score
        if step @ score < 1e-10:
            break
        while (trial := at(flat + step))[0] < value and np.abs(step).max() > 1e-8:
            step = step / 2
        if trial[0] <= value:
            break
        flat, (value, score, covariance) = flat + step, trial
    coefficients = flat.reshape(scores, width)
    separated = not (ridge or firth) and np.abs(design @ coefficients.T).max() > 25
    return MultinomialFit(coefficients, covariance, float(value), bool(separated))
