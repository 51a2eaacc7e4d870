"""The tools that change a whole mask at once. Each visits the lesion's surroundings alone."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from radcore.domain.findings import Refusal
from radcore.domain.geometry import Box, Geometry, Index, as_index, box_between, corner_of
from radcore.domain.images import Mask, Volume
from radcore.imaging.labels import joined

_THICK = 1.5  # times the middle spacing: one voxel more across such slices would be a leap
_CORE, _RIM = 0.3, 0.85  # of a sphere's radius


class ValueRange(NamedTuple):
    low: float = -np.inf
    high: float = np.inf


def grown(mask: Mask) -> Mask:
    """One voxel wider on each side, but not across thick slices."""
    box = _around(mask, 1)
    return _placed(ndimage.binary_dilation(mask.within(box), _neighbours(mask.geometry)), mask.geometry, box)


def shrunk(mask: Mask) -> Mask:
    """One voxel narrower on each side, but not across thick slices or where the scan ends."""
    box = _around(mask, 1)
    voxels = ndimage.binary_erosion(mask.within(box), _neighbours(mask.geometry), border_value=1)
    if not voxels.any():
        raise Refusal("nothing-left", "", "Shrinking would leave nothing of the contour.")
    return _placed(voxels, mask.geometry, box)


def smoothed(mask: Mask) -> Mask:
    """Without specks, pinholes and steps. It keeps its volume, on which every risk depends."""
    box, spacing = _around(mask, 4), np.array(mask.geometry.spacing)
    voxels = mask.within(box).astype(np.float32)
    blurred = ndimage.gaussian_filter(voxels, np.minimum(np.median(spacing) / spacing, 1), mode="nearest")
    least = np.partition(blurred, -mask.count, axis=None)[-mask.count]
    return _placed(blurred >= least, mask.geometry, box)


def shifted(mask: Mask, voxels: Index) -> Mask:
    corner = np.add(mask.corner, voxels)
    if (corner < 0).any() or (corner + mask.voxels.shape > mask.geometry.shape).any():
        raise Refusal("mask-outside", "", "That would move part of the contour out of the scan.")
    return Mask(mask.voxels, mask.geometry, as_index(corner))


def filled_between(mask: Mask, axis: int) -> Mask:
    """With the empty slices across ``axis`` filled, each by a shape between those of its drawn neighbours."""
    voxels = np.moveaxis(mask.voxels, axis, 0).copy()
    spacing = np.delete(mask.geometry.spacing, axis)
    gaps = [(low, high) for low, high in pairwise(np.flatnonzero(voxels.any(axis=(1, 2)))) if high - low > 1]
    if not gaps:
        remedy = "Draw on slices that lie apart, and fill in the same view."
        raise Refusal("nothing-to-fill", "", "No slice between the drawn ones is empty.", remedy)
    for low, high in gaps:
        ends = [np.pad(voxels[at], 1) for at in (low, high)]
        first, last = (_depth(one, spacing) for one in ends)
        drift = np.subtract(*(ndimage.center_of_mass(one) for one in ends[::-1]))
        for at in range(low + 1, high):
            share = (at - low) / (high - low)
            # Both shapes move to where the lesion is on this slice, or two that barely overlap would pinch it off.
            depth = (1 - share) * _moved(first, share * drift) + share * _moved(last, (share - 1) * drift)
            voxels[at] = depth[1:-1, 1:-1] > 0
    return Mask(np.moveaxis(voxels, 0, axis), mask.geometry, mask.corner)


class Sphere:
    """The voxels of a scan within ``radius`` millimetres of a fractional index."""

    def __init__(self, volume: Volume, centre: ArrayLike, radius: float) -> None:
        self._geometry = geometry = volume.geometry
        nearest = np.rint(np.asarray(centre)).clip(0, np.subtract(geometry.shape, 1))
        self._box = geometry.grown(box_between(nearest, nearest + 1), radius)
        offsets = zip(np.ogrid[self._box], np.asarray(centre), geometry.spacing, strict=True)
        self._reach = np.sqrt(sum((((at - middle) * step / radius) ** 2).astype("f4") for at, middle, step in offsets))
        self._values = volume.within(self._box)
        self._inside = (self._reach <= 1) & np.isfinite(self._values)
        if not self._inside.any():
            raise Refusal("empty-sphere", "", "The sphere holds no voxel of the scan.", "Drag from within the lesion.")

    def above_per_cent(self, per_cent: float) -> ValueRange:
        """From this share of the sphere's maximum upwards, as a PET lesion is outlined."""
        return ValueRange(float(self._values[self._inside].max()) * per_cent / 100)

    def like_its_centre(self) -> ValueRange:
        """The values that are nearer to those at the centre than to those at the rim."""
        values, reach = self._values[self._inside], self._reach[self._inside]
        core = np.median(values[reach <= max(_CORE, reach.min())])
        rim = np.median(values[reach >= min(_RIM, reach.max())])
        cut = float(f"{(core + rim) / 2:.4g}")
        return ValueRange(low=cut) if core >= rim else ValueRange(high=cut)

    def thresholded(self, mask: Mask, values: ValueRange) -> Mask:
        """``mask`` as it was outside the sphere, and within it the voxels of these values."""
        chosen = _placed(
            self._inside & (self._values >= values.low) & (self._values <= values.high), self._geometry, self._box
        )
        if not chosen.count:
            raise Refusal("nothing-in-range", "", "No voxel in the sphere has such a value.")
        sphere = _placed(self._reach <= 1, self._geometry, self._box)
        rest = _placed(mask.voxels & ~sphere.within(mask.box), self._geometry, mask.box)
        return joined([chosen, rest]) if rest.count else chosen


def _around(mask: Mask, voxels: int) -> Box:
    start, stop = np.subtract(mask.corner, voxels), np.add(mask.corner, mask.voxels.shape) + voxels
    return box_between(np.maximum(start, 0), np.minimum(stop, mask.geometry.shape))


def _placed(voxels: NDArray[np.bool_], geometry: Geometry, box: Box) -> Mask:
    return Mask.trimmed(voxels, geometry, corner_of(box))


def _neighbours(geometry: Geometry) -> NDArray[np.bool_]:
    is_fine = np.array(geometry.spacing) <= _THICK * np.median(geometry.spacing)
    return ndimage.generate_binary_structure(3, 1)[tuple(slice(None) if fine else slice(1, 2) for fine in is_fine)]


def _depth(inside: NDArray[np.bool_], spacing: NDArray[Any]) -> NDArray[np.float64]:
    """How far each pixel lies within the shape, or outside it if negative."""
    return ndimage.distance_transform_edt(inside, spacing) - ndimage.distance_transform_edt(~inside, spacing)


def _moved(depth: NDArray[np.float64], pixels: NDArray[np.float64]) -> NDArray[np.float64]:
    return ndimage.shift(depth, pixels, order=1, mode="nearest")
