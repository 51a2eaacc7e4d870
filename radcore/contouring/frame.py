"""The lattice of cells on which the network sees a lesion.

It is turned and scaled with the stroke, so one network serves every size and plane. Its cells widen away from the
middle: the lesion is seen finely, and its surroundings, or the far end of a long tumour, still fit.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radcore.domain.geometry import Box, Geometry, box_between

Floats = NDArray[np.floating]

CELLS = 32  # along each axis
MIDDLE = (CELLS - 1) / 2

# A cell's width in the middle, as a share of the lesion's extent, and the rate at which cells widen.
_KNOWN_EXTENT = (0.044, 0.08)  # reaches 0.9 extents to each side
_UNKNOWN_EXTENT = (0.05, 0.15)  # reaches 1.8 stroke lengths to each side


@dataclass(frozen=True, eq=False)
class StrokeFrame:
    """Lengths are in millimetres. The rows of ``axes`` run across the slices, across the stroke, and along it."""

    centre: Floats
    axes: Floats
    length: float
    height: float | None = None  # the lesion's extent across the slices, if a second stroke gave it
    level: float = 0.0  # how far the first stroke's slice lies from the centre

    @classmethod
    def around(cls, long_axis: Floats, normal: Floats, second: Floats | None = None) -> Self:
        """``normal`` need only be roughly at right angles to the long axis."""
        middle, length = long_axis.mean(axis=0), float(np.linalg.norm(long_axis[1] - long_axis[0]))
        along = (long_axis[1] - long_axis[0]) / length
        across = np.cross(normal, along)
        across /= np.linalg.norm(across)
        axes = np.array([np.cross(along, across), across, along])
        if second is None:
            return cls(middle, axes, length)
        ends = (second - middle) @ axes[0]
        low, high = min(*ends, 0.0), max(*ends, 0.0)
        return cls(middle + axes[0] * (low + high) / 2, axes, length, high - low, -(low + high) / 2)

    @cached_property
    def _widths_and_rates(self) -> Floats:
        width, rate = np.transpose([_KNOWN_EXTENT if self.height else _UNKNOWN_EXTENT, _KNOWN_EXTENT, _KNOWN_EXTENT])
        return np.array([width * (self.height or self.length, self.length, self.length), rate])

    def offsets(self, cells: ArrayLike) -> Floats:
        """From fractional indices of cells to distances from the centre along the axes."""
        width, rate = self._widths_and_rates
        return width * np.sinh(rate * (np.asarray(cells) - MIDDLE)) / rate

    def cells(self, offsets: ArrayLike) -> Floats:
        width, rate = self._widths_and_rates
        return np.arcsinh(np.asarray(offsets) * (rate / width)) / rate + MIDDLE

    @cached_property
    def stroke_cells(self) -> Box:
        """The cells next to the middle three quarters of the first stroke."""
        below = int(self.cells([self.level, 0, 0])[0])
        return box_between((below, 15, 8), (below + 2, 17, 24))

    def voxel_size(self, geometry: Geometry) -> Floats:
        """A voxel's extent along each axis."""
        return np.linalg.norm(self.axes @ geometry.affine[:3, :3], axis=1)

    def voxel_indices(self, geometry: Geometry, taps: ArrayLike = (1, 1, 1)) -> Floats:
        """The cells' places on the grid, at ``taps`` points along each side of each, as ``map_coordinates`` takes."""
        steps = self.axes @ np.linalg.inv(geometry.affine[:3, :3]).T
        first, second, third = (
            np.outer(steps[axis], self.offsets((np.arange(CELLS * count)[:, None] + 0.5) / count - 0.5)[:, axis])
            for axis, count in enumerate(np.asarray(taps))
        )
        first += geometry.indices(self.centre)[:, None]
        return first[:, :, None, None] + second[:, None, :, None] + third[:, None, None, :]
