"""Shrinks a regression's coefficients by normal priors whose widths are themselves uncertain.

A fixed prior shrinks a strong signal too much, and one tuned by cross-validation is unstable with few events. So the
posterior is averaged over a grid of widths, each weighed by its own prior and by Laplace's evidence.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from radcore.domain.arrays import Floats
from radcore.stats.newton import Point

# The median prior SD of a standardised column's coefficient. Many clinical terms share what a few would have.
_SCORE_SD, _TERM_SD, _ALL_TERMS_SD = 0.45, 0.45, 0.8
_LEAST_INDICATOR_SD = 1 / 3  # that of a level which one patient in eight has
_SLOPE_SD = 0.15  # of the calibration slope of a Rad-score alone
_LOG_SD, _CORRELATION = 1.25, 0.5  # of the two widths' logarithms
_LOG_GRID = 0.55 * np.arange(-3, 6)
_MOST_STEPS, _SETTLED = 50, 1e-8
_LONGEST_STEP = 2.0


class CoefficientLayout(NamedTuple):
    """The coefficients: for each of ``predictors`` linear predictors, any intercept, the terms and the Rad-scores."""

    predictors: int
    intercepts: int
    terms: Floats  # their standardised columns
    score_sds: Floats  # before they were standardised
    scale: float = 1.0  # of a coefficient, against the log odds ratio of the same effect


class Posterior(NamedTuple):
    mean: Floats  # linear predictors x columns
    covariance: Floats  # of the flattened coefficients


def posterior(
    likelihood: Callable[[Floats], Point], layout: CoefficientLayout, design_effect: float = 1.0
) -> Posterior:
    """The posterior of standardised columns' coefficients. So many rows count as one as ``design_effect`` says.

    The likelihood is taken as normal about the posterior mean, so a width costs no pass over the rows.
    """
    precisions, centres, log_priors = _priors(layout)
    pulls = np.einsum("gij,gj->gi", precisions, centres)
    log_priors = log_priors - (pulls * centres).sum(axis=1) / 2
    mean = step = np.zeros(centres.shape[1])
    longest = _LONGEST_STEP
    for _ in range(_MOST_STEPS):
        point = likelihood(mean)
        information = point.information / design_effect + precisions
        pull = (point.information @ mean + point.score) / design_effect + pulls
        peaks = np.linalg.solve(information, pull[..., None])[..., 0]
        evidence = log_priors + ((peaks * pull).sum(axis=1) - np.linalg.slogdet(information).logabsdet) / 2
        weights = np.exp(evidence - np.logaddexp.reduce(evidence))
        last, step = step, weights @ peaks - mean
        if step @ last < 0:  # a rare level's likelihood is far from normal, and full steps would swing for ever
            longest /= 2
        mean = mean + step / max(np.abs(step).max() / longest, 1)
        if step @ step < _SETTLED:
            break
    covariance = np.tensordot(weights, np.linalg.inv(information), 1) + (weights * (peaks - mean).T) @ (peaks - mean)
    return Posterior(mean.reshape(layout.predictors, -1), covariance)


def _priors(layout: CoefficientLayout) -> tuple[Floats, Floats, Floats]:
    """For each pair of widths: the precision matrix, the centre, and the log prior with the normal's constant."""
    count, intercepts, term_columns, score_sds, scale = layout
    terms = term_columns.shape[1]
    scores, alone = len(score_sds), not terms
    pairs = np.meshgrid(*(_LOG_GRID if columns else np.zeros(1) for columns in (terms, scores)))
    logs = np.reshape(pairs, (2, -1)).T
    rho = _CORRELATION if terms and scores else 0
    log_priors = -((logs**2).sum(axis=1) - 2 * rho * logs.prod(axis=1)) / (2 * _LOG_SD**2 * (1 - rho**2))
    term_medians = scale * min(_TERM_SD, _ALL_TERMS_SD / np.sqrt(max(terms, 1))) * _narrowing(term_columns)
    medians = np.r_[term_medians, _SLOPE_SD * score_sds if alone else np.full(scores, scale * _SCORE_SD)]
    widths = medians * np.repeat(np.exp(logs), [terms, scores], axis=1)
    by_column = np.pad(widths**-2.0, ((0, 0), (intercepts, 0)))
    # Every pair of classes differs by the same width, so it does not matter which class is the first.
    between = 2 * (np.eye(count) - 1 / (count + 1))
    precisions = np.kron(between, by_column[:, :, None] * np.eye(by_column.shape[1]))
    # Alone, a Rad-score is expected to hold as fitted. Beside terms that it may repeat, only to rise with its class.
    expected = np.broadcast_to(score_sds, widths.shape) if alone else widths[:, terms:]
    own = expected[:, None] * np.eye(count, scores)
    centres = np.pad(own, ((0, 0), (0, 0), (intercepts + terms, 0))).reshape(len(widths), -1)
    return precisions, centres, log_priors - count * np.log(widths).sum(axis=1)


def _narrowing(columns: Floats) -> Floats:
    """What narrows each standardised column's prior, as if an indicator were scaled by no less than a fixed SD.

    Standardising inflates a column whose spread comes from a few patients. An indicator's SD is 1 / √(kurtosis + 3),
    and in that form the rule also holds for one with imputed values, for its products, and for a number's outliers.
    """
    return np.minimum(1 / np.sqrt(np.square(columns * columns).mean(axis=0) + 3) / _LEAST_INDICATOR_SD, 1)
