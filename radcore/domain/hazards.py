"""From a Cox model's baseline hazards and a patient's linear predictors to a risk by a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radcore.domain.arrays import Floats

_MOST_EXPONENT = 300.0
_BLOCK_CELLS = 1 << 18


class Hazard(NamedTuple):
    """A cumulative hazard, which steps up to ``cumulative`` at each of the ascending ``times``."""

    times: Floats
    cumulative: Floats

    def at(self, times: Floats | Sequence[float]) -> Floats:
        return np.append(0.0, self.cumulative)[self.times.searchsorted(times, "right")]


def risks_by(hazard: Hazard, linear_predictor: Floats, times: Floats | Sequence[float]) -> Floats:
    """The risk of each row by each of ``times``, where no other event competes."""
    return -np.expm1(-np.outer(_ratios(linear_predictor), hazard.at(times)))


def cumulative_incidence(
    hazards: Sequence[Hazard], linear_predictors: Sequence[Floats], times: Floats | Sequence[float]
) -> Floats:
    """The risk of the first cause for each row by each of ``times``, in product-limit form.

    Each cause has its own hazard and linear predictor.
    """
    grid = np.unique(np.concatenate([hazard.times for hazard in hazards]))
    grid = grid[grid <= np.max(times)]
    steps = np.array([np.diff(hazard.at(grid), prepend=0) for hazard in hazards])
    ratios, reached = _ratios(np.column_stack(linear_predictors)), grid.searchsorted(times, "right")
    risks, size = np.empty((len(ratios), len(reached))), max(_BLOCK_CELLS // (len(grid) + 1), 1)
    for start in range(0, len(ratios), size):
        block = ratios[start : start + size]
        leaving = block @ steps
        # A step of hazard may pass 1 for a patient at very high risk. The causes then share what is left.
        first = np.outer(block[:, 0], steps[0]) / np.maximum(leaving, 1)
        first[:, 1:] *= np.maximum(1 - leaving[:, :-1], 0).cumprod(axis=1)
        risks[start : start + size] = np.column_stack([np.zeros(len(block)), first.cumsum(axis=1)])[:, reached]
    return np.minimum(risks, 1)


def _ratios(linear_predictor: Floats) -> Floats:
    return np.exp(np.minimum(linear_predictor, _MOST_EXPONENT))
