"""Where a grid of voxels lies in the patient."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Index = tuple[int, int, int]
Vector = tuple[float, float, float]
Box = tuple[slice, slice, slice]

AXIAL: tuple[Vector, Vector, Vector] = ((0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0))


# Three numbers are handled without numpy here: its overhead would be a large part of a small lesion's time.
def as_vector(values: Iterable[Any]) -> Vector:
    first, second, third = values
    return float(first), float(second), float(third)


def as_index(values: Iterable[Any]) -> Index:
    first, second, third = values
    return int(first), int(second), int(third)


def box_between(start: Iterable[Any], stop: Iterable[Any]) -> Box:
    (z, y, x), (far_z, far_y, far_x) = start, stop
    return slice(int(z), int(far_z)), slice(int(y), int(far_y)), slice(int(x), int(far_x))


def box_at(corner: Index, shape: Sequence[int]) -> Box:
    (z, y, x), (depth, rows, columns) = corner, shape
    return slice(z, z + depth), slice(y, y + rows), slice(x, x + columns)


def corner_of(box: Box) -> Index:
    return box[0].start, box[1].start, box[2].start


def shifted(box: Box, corner: Sequence[int]) -> Box:
    """``box`` in an array that starts at ``corner``."""
    (slab, rows, columns), (z, y, x) = box, corner
    return (
        slice(slab.start - z, slab.stop - z),
        slice(rows.start - y, rows.stop - y),
        slice(columns.start - x, columns.stop - x),
    )


def voxels_in(box: Box) -> int:
    return math.prod([side.stop - side.start for side in box])


@dataclass(frozen=True)
class Geometry:
    """A voxel grid. ``shape``, ``spacing`` and ``axes`` are in array order: slice, row, column.

    Positions are (x, y, z) in LPS millimetres, as in DICOM. ``origin`` is the centre of the first voxel, and
    ``axes[k]`` is the unit vector along which array index ``k`` grows.
    """

    shape: Index
    spacing: Vector
    origin: Vector = (0.0, 0.0, 0.0)
    axes: tuple[Vector, Vector, Vector] = AXIAL

    @cached_property
    def affine(self) -> NDArray[np.float64]:
        """The 4 x 4 matrix that takes an array index to its position."""
        matrix = np.eye(4)
        matrix[:3, :3] = np.transpose(self.axes) * self.spacing
        matrix[:3, 3] = self.origin
        return matrix

    @property
    def box(self) -> Box:
        return box_at((0, 0, 0), self.shape)

    @property
    def voxel_volume(self) -> float:
        return self.spacing[0] * self.spacing[1] * self.spacing[2]

    def positions(self, indices: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(indices) @ self.affine[:3, :3].T + self.origin

    def indices(self, positions: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(positions) - self.origin) @ np.linalg.inv(self.affine[:3, :3]).T

    def cropped(self, box: Box) -> Self:
        shape = as_index([side.stop - side.start for side in box])
        return replace(self, shape=shape, origin=as_vector(self.positions(corner_of(box))))

    def grown(self, box: Box, margin_mm: float) -> Box:
        """``box`` with a margin on every side, as far as the grid reaches."""
        sides = []
        for side, step, size in zip(box, self.spacing, self.shape, strict=True):
            margin = math.ceil(margin_mm / step)
            sides.append(slice(max(side.start - margin, 0), min(side.stop + margin, size)))
        return sides[0], sides[1], sides[2]
