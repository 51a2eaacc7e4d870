"""A mask's surface: its volume, area, diameters and principal axes."""

import math
from functools import lru_cache

import numpy as np

from radcore.domain.geometry import Vector
from radcore.domain.images import bordered, marked_slabs
from radcore.features.cubes import cube_table
from radcore.features.kernels.levels import Array
from radcore.features.kernels.surface import classify_cubes, longest_distance, outline_planes, walk_cubes
from radcore.schemas.measurement import Standard

_FEW_CORNERS = 200


class Surface:
    """The measurements of a mask's marching-cubes surface, in millimetres along the array's axes."""

    def __init__(self, mask: Array, spacing: Vector) -> None:
        self.spacing = spacing
        padded = bordered(mask, 1).view(np.uint8)
        _, rows, columns = self._shape = padded.shape
        cases, crossed = np.zeros(padded.size - rows * columns - columns - 1, np.uint8), 0
        for slab in marked_slabs(mask):
            cubes = slice(slab.start * rows * columns, (slab.stop + 1) * rows * columns)
            crossed += classify_cubes(padded.ravel()[cubes.start :], rows, columns, cases[cubes])
        vertices = np.empty((3 * crossed, 3), np.int64)
        self._tally, sums = np.zeros((256, 4)), np.zeros((4, 4), np.int64)
        self._vertices = vertices[: walk_cubes(cases, rows, columns, self._tally, sums, vertices)]

        # Plain numbers: numpy's overhead on these few would show in a small lesion.
        (count, *firsts), *seconds = sums.tolist()
        self.voxels: int = count
        self.centre = [(first / count - 1) * side for first, side in zip(firsts, spacing, strict=True)]
        self._covariance = [
            [(seconds[i][j + 1] * count - firsts[i] * firsts[j]) / count**2 * spacing[i] * spacing[j] for j in range(3)]
            for i in range(3)
        ]

    def volume(self, conventions: Standard) -> float:
        return float(np.vdot(cube_table(conventions)[1], self._tally)) * math.prod(self.spacing)

    def area(self, conventions: Standard) -> float:
        return float(_case_areas(conventions, self.spacing).dot(self._tally[:, 0].copy()))

    def axis_lengths(self, conventions: Standard) -> Array:
        """The principal axes' lengths, the longest first. IBSI's reference values take the sample variance."""
        correction = self.voxels / max(self.voxels - 1, 1) if conventions == "ibsi" else 1
        variances = np.linalg.eigvalsh(self._covariance, "U").tolist()[::-1]
        rounding = 1e-10 * variances[0]  # all that a flat region has across its plane
        return np.array([4 * math.sqrt(value * correction) if value > rounding else 0.0 for value in variances])

    def principal_axes(self) -> Array:
        return np.linalg.eigh(self._covariance, "U").eigenvectors.T

    def extremes(self) -> tuple[list[float], float, Array]:
        """The longest diameter in the planes across each axis, the longest of all, and points that span the hull.

        A corner of the convex hull is a corner of its outline in all three planes, and few vertices are.
        """
        half, votes = np.array(self.spacing) / 2, np.zeros(len(self._vertices), np.uint8)
        chain, in_planes = np.empty(4 * max(self._shape), np.int64), []
        for axis in range(3):
            ends = np.zeros((2 * self._shape[axis], 2, 2 * self._shape[(axis + 1) % 3]), np.int64)
            in_planes.append(outline_planes(self._vertices, axis, half, ends, chain, votes))
        corners = (votes == 0b111).nonzero()[0]
        points = self._vertices.take(corners, axis=0) * half
        if len(corners) > _FEW_CORNERS:
            radii = np.linalg.norm(points - half * self._shape + half, axis=1)
            corners = corners[radii + radii.max() >= max(in_planes)]  # no other can end a longer diameter
        return in_planes, max(longest_distance(self._vertices, corners, half), *in_planes), points


@lru_cache(maxsize=16)
def _case_areas(conventions: Standard, spacing: Vector) -> Array:
    stretch = math.prod(spacing) / np.array(spacing)
    return np.sqrt(np.square(cube_table(conventions)[0]) @ np.square(stretch)).sum(axis=1)
