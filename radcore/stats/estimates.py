"""A number with its 95% interval, and the tail areas that tests need. NaN stands for undefined."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from radcore.domain.arrays import Floats

SIGNIFICANCE = 0.05
Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A value with the limits of its 95% interval."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def normal(cls, value: float, standard_error: float) -> Self:
        return cls(float(value), float(value - Z95 * standard_error), float(value + Z95 * standard_error))

    @classmethod
    def percentile(cls, value: float, draws: Floats) -> Self:
        """The interval of bootstrap ``draws``, less those in which the statistic was undefined."""
        defined = draws[np.isfinite(draws)]
        if not defined.size or math.isnan(value):
            return cls(float(value))
        return cls(float(value), *np.quantile(defined, [0.025, 0.975]).tolist())

    @classmethod
    def wilson(cls, successes: float, trials: float) -> Self:
        """A proportion with Wilson's score interval."""
        if not trials:
            return cls(math.nan)
        centre = (successes + Z95**2 / 2) / (trials + Z95**2)
        half = Z95 * math.sqrt(successes * (trials - successes) / trials + Z95**2 / 4) / (trials + Z95**2)
        return cls(float(successes / trials), float(max(centre - half, 0)), float(min(centre + half, 1)))


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve of ``y`` over ``x``, with a pointwise 95% band."""

    x: Floats
    y: Floats
    low: Floats
    high: Floats

    @classmethod
    def percentile(cls, x: Floats, y: Floats, draws: Floats) -> Self:
        quantile = np.nanquantile if np.isnan(draws).any() else np.quantile
        low, high = quantile(draws, [0.025, 0.975], axis=0)
        return cls(x, y, low, high)


def p_phrase(p: float) -> str:
    """A p-value for a sentence, with the digits that a table gives it."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def normal_p(z: float) -> float:
    """The two-sided p-value of a standard normal statistic."""
    return math.erfc(abs(z) / math.sqrt(2))


def chi_square_p(statistic: float, degrees: int) -> float:
    """The upper tail of the χ² distribution. A statistic that rounding has made negative counts as 0."""
    from scipy.special import chdtrc

    return float(chdtrc(degrees, np.maximum(statistic, 0))) if degrees > 0 else math.nan
