"""The bootstrap of patients. The lesions of a patient resemble each other, so they are drawn together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats

DRAWS = 1000
# One fixed seed makes intervals repeatable, and pairs the draws of models that are judged on the same patients.
SEED = 0
_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Patients:
    """The patient of each row, as an index below ``count``."""

    of_row: NDArray[np.intp]
    count: int

    @classmethod
    def named(cls, names: NDArray[Any]) -> Self:
        distinct, of_row = np.unique(names, return_inverse=True)
        return cls(of_row, len(distinct))

    @property
    def repeated(self) -> bool:
        return self.count < len(self.of_row)

    def take(self, rows: NDArray[Any]) -> Self:
        return self.named(self.of_row[rows])

    def totals(self, values: Floats) -> Floats:
        """Each patient's sum of the ``values`` of their rows."""
        if not self.repeated:
            return values
        totals = np.zeros((self.count, *values.shape[1:]))
        np.add.at(totals, self.of_row, values)
        return totals

    def draws(self) -> Iterator[Floats]:
        """How often each patient (row) is in each draw (column), in blocks small enough for the processor's cache."""
        random = np.random.default_rng(SEED)
        block = max(_BLOCK_CELLS // self.count, 1)
        for done in range(0, DRAWS, block):
            size = min(block, DRAWS - done)
            cells = random.integers(self.count, size=(self.count, size)) * size + np.arange(size)
            yield np.bincount(cells.ravel(), minlength=cells.size).reshape(-1, size).astype(float)

    def resampled_counts(self, cells: NDArray[np.intp], size: int) -> Floats:
        """For each draw, the number of rows in each of ``size`` cells, given the cell of each row."""
        if not self.repeated:
            shares = np.bincount(cells, minlength=size) / len(cells)
            return np.random.default_rng(SEED).multinomial(len(cells), shares, DRAWS).astype(float)
        by_patient = np.zeros((self.count, size))
        np.add.at(by_patient, (self.of_row, cells), 1)
        return np.concatenate([weights.T @ by_patient for weights in self.draws()])
