"""Logistic regression for more than two classes, by Newton's method: plain, ridge and Firth's."""

from typing import NamedTuple

import numpy as np

from radcore.domain.arrays import Floats, Indices
from radcore.modelling.sample import deviances, indicators
from radcore.predict.predictor import to_probabilities
from radcore.stats.newton import Point, independent_columns

_MOST_STEPS = 100
_JITTER = 1e-9  # keeps constant and repeated columns solvable


class MultinomialFit(NamedTuple):
    coefficients: Floats  # log-odds x (intercept and columns)
    covariance: Floats  # of the flattened coefficients
    log_likelihood: float  # with the penalty, if there is one
    separated: bool


def multinomial_likelihood(design: Floats, labels: Indices, classes: int, coefficients: Floats) -> Point:
    """The log-likelihood at the flattened ``coefficients``: a row of them for each class after the first."""
    odds = design @ coefficients.reshape(classes - 1, -1).T
    risks = to_probabilities(odds)[:, 1:]
    spread, scores = _spread(risks), range(classes - 1)
    information = np.block([[(design.T * spread[:, j, k]) @ design for k in scores] for j in scores])
    score = ((indicators(labels, classes)[:, 1:] - risks).T @ design).ravel()
    return Point(coefficients, -deviances(odds.T, labels).sum() / 2, score, information)


def _spread(risks: Floats) -> Floats:
    return risks[:, :, None] * (np.eye(risks.shape[1]) - risks[:, None])


def fit_multinomial(x: Floats, labels: Indices, classes: int, ridge: float = 0, firth: bool = False) -> MultinomialFit:
    """Fits standardised columns. Without a penalty, one that is a combination of earlier ones gets a weight of 0."""
    if not (ridge or firth):
        x = x * independent_columns(x)
    design = np.column_stack([np.ones(len(x)), x])
    scores, width = classes - 1, design.shape[1]
    shrinkage = np.tile(np.r_[0, np.full(width - 1, ridge)], scores)

    def at(flat: Floats) -> tuple[float, Floats, Floats]:
        _, value, score, information = multinomial_likelihood(design, labels, classes, flat)
        information = information + np.diag(shrinkage + _JITTER)
        covariance = np.linalg.inv(information)
        if firth:
            risks = to_probabilities(design @ flat.reshape(scores, width).T)[:, 1:]
            hat = np.einsum("ia,jakb,ib->ijk", design, covariance.reshape(scores, width, scores, width), design)
            lean = np.einsum("ijj->ij", hat) / 2 - np.einsum("ijk,ik->ij", hat, risks)
            score = score + (np.einsum("ijk,ik->ij", _spread(risks), lean).T @ design).ravel()
            value += np.linalg.slogdet(information).logabsdet / 2
        return value - shrinkage @ flat**2 / 2, score - shrinkage * flat, covariance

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
