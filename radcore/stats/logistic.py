"""Binary logistic regression by Newton's method: plain, ridge and Firth's. It is quick enough for every fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats
from radcore.stats.newton import Objective, Point, solve, standardised


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """A fitted logistic regression. ``coefficients`` and ``covariance`` start with the intercept.

    A column that is constant, or a combination of earlier ones, has a coefficient and a variance of 0. Where the
    predictors ``separated`` the outcomes no maximum exists, and the coefficients are merely large.
    """

    coefficients: Floats
    covariance: Floats
    log_likelihood: float  # with the penalty, if there is one
    separated: bool

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.abs(np.diag(self.covariance)))

    def linear_predictor(self, x: Floats) -> Floats:
        return self.coefficients[0] + x @ self.coefficients[1:]


def expit(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def logit(risks: Floats) -> Floats:
    return np.log(risks) - np.log1p(-risks)


def fit_logistic(
    x: Floats, events: NDArray[Any], *, ridge: float = 0.0, firth: bool = False, offset: Floats | float = 0.0
) -> LogisticFit:
    """Regress ``events`` on the columns of ``x``, of which there may be none, and an intercept.

    ``ridge`` takes ridge / 2 × the slopes' sum of squares from the log-likelihood: it is scikit-learn's 1 / C.
    """
    model = Likelihood(x, events, ridge=ridge, firth=firth, offset=offset)
    peak, separated = model.maximise(model.start)
    covariance = model.to_original @ solve(peak.information, model.to_original.T)
    return LogisticFit(model.to_original @ peak.coefficients, covariance, peak.value, separated)


class Likelihood(Objective):
    """The log-likelihood over standardised columns, so that age and a feature near 1e9 can share a fit."""

    def __init__(
        self, x: Floats, events: NDArray[Any], *, ridge: float = 0.0, firth: bool = False, offset: Floats | float = 0.0
    ) -> None:
        columns, kept, centre, scale = standardised(x, bool(ridge))
        self.design = np.ones((len(x), len(kept) + 1))
        self.design[:, 1:] = columns
        self.to_original = np.zeros((x.shape[1] + 1, len(kept) + 1))
        self.to_original[0] = np.append(1, -centre / scale)
        self.to_original[kept + 1, np.arange(1, len(kept) + 1)] = 1 / scale
        self._events, self._offset, self._firth = np.asarray(events, dtype=float), offset, firth
        self._ridge = np.append(0, ridge / scale**2)
        self._log_scale = float(np.log(scale).sum())
        if firth:  # its information is approximate, so its steps shrink steadily rather than by squares
            self.tolerance = 1e-18

    @property
    def start(self) -> Floats:
        start, events = np.zeros(self.design.shape[1]), self._events.sum()
        start[0] = np.log((events + 0.5) / (len(self._events) - events + 0.5)) - np.mean(self._offset)
        return start

    def at(self, coefficients: Floats) -> Point:
        log_odds = self.design @ coefficients + self._offset
        softplus = np.logaddexp(0, log_odds)
        risks, weights = np.exp(log_odds - softplus), np.exp(log_odds - 2 * softplus)
        shrinkage = self._ridge * coefficients
        value = (self._events * log_odds - softplus).sum() - shrinkage @ coefficients / 2
        residuals, information = self._events - risks, (self.design.T * weights) @ self.design
        if self._firth:
            leverage = weights * np.einsum("ij,ji->i", self.design, solve(information, self.design.T))
            value += np.linalg.slogdet(information).logabsdet / 2 + self._log_scale
            residuals += leverage * (0.5 - risks)
            information = (self.design.T * (weights * (1 + leverage))) @ self.design
        information.flat[:: len(information) + 1] += self._ridge
        return Point(coefficients, float(value), residuals @ self.design - shrinkage, information)
