"""pyradiomics' grid: it starts at the first corner of the mask's grid and is cut to the region with some padding.

pyradiomics takes the mask's nearest voxel and truncates intensities to the stored type. Where a position lies midway
between voxels, or a value is a whole number, ITK's rounding errors pick the result, and so ITK is asked.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from radcore.domain.geometry import Box, Geometry, as_index, as_vector, box_between, corner_of
from radcore.domain.images import Mask, Volume
from radcore.imaging.gaps import without_gaps
from radcore.imaging.interpolation import interpolated, interpolation
from radcore.imaging.patches import patched
from radcore.imaging.resample import check_size, new_spacing
from radcore.imaging.taps import Array
from radcore.schemas.processing import Resampling
from radcore.schemas.pyradiomics_file import INTERPOLATORS

_TIE = 1e-9
_TIES_BY_CHANCE = 2


class CornerGrid:
    def __init__(self, mask: Mask, resampling: Resampling, padding: int) -> None:
        old, spacing = mask.geometry, np.array(new_spacing(mask, resampling))
        ratio = old.spacing / spacing
        low = np.maximum(np.floor((np.array(mask.corner) - 0.5) * ratio - padding), 0)
        stop = np.add(mask.corner, mask.voxels.shape)
        high = np.minimum(np.ceil((stop - 0.5) * ratio + padding), np.ceil(old.shape * ratio) - 1)
        shape = as_index(high - low + 1)
        check_size(box_between((0, 0, 0), shape), as_vector(spacing))

        self._first = 0.5 * (spacing - old.spacing) / old.spacing + low / ratio
        self._positions = [self._first[k] + np.arange(shape[k]) / ratio[k] for k in range(3)]
        self._method, self._old = resampling.interpolation, old
        self._geometry = Geometry(shape, as_vector(spacing), as_vector(old.positions(self._first)), old.axes)
        self.mask = Mask.trimmed(self._nearest(mask), self._geometry, name=mask.name)

    def image(self, volume: Volume, box: Box, parts: Sequence[Box] = ()) -> Volume:
        is_spline, parts = self._method == "cubic" and volume.geometry == self._old, parts or [box]
        patches = [patch for part in parts if is_spline and (patch := self._by_spline(volume, part)) is not None]
        if len(patches) == len(parts):
            voxels = patched(box, parts, patches)
        else:
            voxels = self._by_itk(without_gaps(volume, volume.geometry.box), volume.geometry, self._method)[box]
        return Volume(voxels, self._geometry, volume.acquisition, corner_of(box))

    def _by_spline(self, volume: Volume, box: Box) -> Array | None:
        """The image as ITK's B-spline gives it but many times faster, or ``None`` where ITK's rounding matters."""
        axes = [(at[side], size) for at, side, size in zip(self._positions, box, volume.geometry.shape, strict=True)]
        beyond = [at - (size - 0.5) for at, size in axes]
        if min(np.abs(distances).min() for distances in beyond) < _TIE:
            return None
        taps = [interpolation(at, 0, size, "cubic", "whole-mirror") for at, size in axes]
        values, stored = interpolated(partial(without_gaps, volume), taps), volume.voxels.dtype
        for axis, distances in enumerate(beyond):
            values.swapaxes(0, axis)[distances > 0] = 0
        if stored.kind == "f":
            return values.astype(stored, copy=False)
        if _whole_numbers(values) > _TIES_BY_CHANCE:
            return None
        return values.clip(np.iinfo(stored).min, np.iinfo(stored).max, out=values).astype(stored)

    def _nearest(self, mask: Mask) -> Array:
        if any(np.abs(at % 1 - 0.5).min() < _TIE for at in self._positions):
            # Nothing past the region is needed, but the start of the grid is: it enters ITK's rounding.
            leading = mask.within(box_between((0, 0, 0), [side.stop for side in mask.box]))
            return self._by_itk(leading.view(np.uint8), self._old, "nearest").view(bool)
        indices = [np.rint(at).astype(np.intp) for at in self._positions]
        voxels = mask.within(box_between([index[0] for index in indices], [index[-1] + 1 for index in indices]))
        for axis in (2, 1, 0):
            voxels = voxels.take(indices[axis] - indices[axis][0], axis)
        return voxels

    def _by_itk(self, voxels: Array, geometry: Geometry, method: str) -> Array:
        from radcore.imaging.itk import resampled_by_itk

        return resampled_by_itk(voxels, geometry, self._old, self._geometry, self._first, INTERPOLATORS[method])


def _whole_numbers(values: Array) -> int:
    """Zero does not count, because it is truncated to itself from either side."""
    distance = np.rint(values)
    distance -= values
    return int(np.count_nonzero(np.abs(values[np.abs(distance, out=distance) < _TIE]) > 0.5))
