"""The smallest cohort for developing a prediction model (Riley and others, BMJ 2020;368:m441)."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

ANTICIPATED_AUC = 0.8
_SHRINKAGE = 0.9
_MARGIN = 0.05


@dataclass(frozen=True)
class RileySampleSize:
    """The patients needed to keep overfitting under 10%, R²'s optimism under 0.05, and the overall risk within 0.05."""

    parameters: int
    prevalence: float
    r2: float  # Cox and Snell's
    criteria: tuple[int, int, int]

    @property
    def patients(self) -> int:
        return max(self.criteria)

    @property
    def events(self) -> int:
        return math.ceil(self.patients * self.prevalence)


def riley(parameters: int, prevalence: float, r2: float | None = None) -> RileySampleSize:
    """The sample size for so many candidate ``parameters``. By default ``r2`` is that of an AUC of 0.8."""
    if r2 is None:
        r2 = r2_of_auc(ANTICIPATED_AUC, prevalence)
    overall = math.ceil((1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence))
    return _sample_size(parameters, prevalence, r2, -math.expm1(-2 * _entropy(prevalence)), overall)


def riley_for_times(
    parameters: int, rate: float, mean_follow_up: float, horizon: float, r2: float | None = None
) -> RileySampleSize:
    """The sample size for a time to an event, with ``rate`` events in each unit of a patient's time.

    By default ``r2`` is that of a C-index of 0.8.
    """
    share = rate * mean_follow_up
    if r2 is None:
        r2 = r2_of_c_index(ANTICIPATED_AUC, share)
    # The risk's interval is wider below than above, since the risk is concave in the rate.
    slack = math.log1p(_MARGIN * math.exp(rate * horizon)) / horizon
    overall = math.ceil(rate / mean_follow_up * (1.96 / slack) ** 2)
    return _sample_size(parameters, share, r2, -math.expm1(2 * share * (math.log(share) - 1)), overall)


def _sample_size(parameters: int, prevalence: float, r2: float, most: float, overall: int) -> RileySampleSize:
    def needed(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage)))

    return RileySampleSize(
        parameters, prevalence, r2, (needed(_SHRINKAGE), needed(r2 / (r2 + _MARGIN * most)), overall)
    )


def r2_of_auc(auc: float, prevalence: float) -> float:
    """Cox and Snell's R² where the score is normal in each class: the integral that pmsampsize simulates."""
    gap = math.sqrt(2) * NormalDist().inv_cdf(auc)
    nodes, weights = np.polynomial.hermite_e.hermegauss(64)
    log_odds = math.log(prevalence / (1 - prevalence)) + gap * nodes
    events, others = np.logaddexp(0, -log_odds - gap**2 / 2), np.logaddexp(0, log_odds - gap**2 / 2)
    loss = weights @ (prevalence * events + (1 - prevalence) * others) / weights.sum()
    return -math.expm1(-2 * (_entropy(prevalence) - loss))


def r2_of_c_index(c_index: float, share: float) -> float:
    """Cox and Snell's R² where ``share`` have the event, by way of Royston's D and O'Quigley's R²."""
    separation = 5.50 * (c_index - 0.5) + 10.26 * (c_index - 0.5) ** 3
    return 1 - math.pow(1 + math.pi / 8 * separation**2, -share)


def _entropy(prevalence: float) -> float:
    return -prevalence * math.log(prevalence) - (1 - prevalence) * math.log(1 - prevalence)
