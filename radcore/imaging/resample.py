"""An image and its mask on a new grid, laid as IBSI lays it. Only the voxels that are asked for are computed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Protocol

import numpy as np

from radcore.domain.findings import Refusal
from radcore.domain.geometry import (
    Box,
    Geometry,
    Vector,
    as_index,
    as_vector,
    box_between,
    corner_of,
    shifted,
    voxels_in,
)
from radcore.domain.images import Mask, Volume
from radcore.imaging.gaps import without_gaps
from radcore.imaging.interpolation import interpolated, interpolation
from radcore.imaging.patches import is_scattered, patched
from radcore.imaging.taps import Taps
from radcore.schemas.processing import Resampling

MAX_RESAMPLED_VOXELS = 100_000_000
_INSIDE = 0.5 - 1e-9  # half a voxel belongs to the region, whichever way the sum was rounded
_LARGEST_DENOMINATOR = 4096


class Grid(Protocol):
    """The grid on which a region is measured. ``mask`` is the region there."""

    mask: Mask

    def image(self, volume: Volume, box: Box, parts: Sequence[Box] = ()) -> Volume:
        """The image over ``box``. Where only some ``parts`` of it are asked for, the rest may be 0."""


class StoredGrid:
    """The image's own grid: all of it, or cut to ``padding`` voxels around the region."""

    def __init__(self, mask: Mask, padding: int | None) -> None:
        self.mask, self._start = mask, (0, 0, 0)
        if padding is not None:
            self._start = as_index(np.maximum(np.subtract(mask.corner, padding), 0))
            stop = np.minimum(np.add(mask.corner, mask.voxels.shape) + padding, mask.geometry.shape)
            geometry = mask.geometry.cropped(box_between(self._start, stop))
            self.mask = replace(mask, geometry=geometry, corner=as_index(np.subtract(mask.corner, self._start)))

    def image(self, volume: Volume, box: Box, parts: Sequence[Box] = ()) -> Volume:
        corner, stored = corner_of(box), box
        if any(self._start):
            stored = box_between(np.add(corner, self._start), np.add([side.stop for side in box], self._start))
        return Volume(without_gaps(volume, stored), self.mask.geometry, volume.acquisition, corner)


def new_spacing(mask: Mask, resampling: Resampling) -> Vector:
    """The new voxels' sides, in array order.

    An axis along which the region is one voxel thick stays as it is, or the region could vanish.
    """
    wanted = zip(resampling.spacing[::-1], mask.geometry.spacing, mask.voxels.shape, strict=True)
    return as_vector([new if new and extent > 1 else old for new, old, extent in wanted])


def check_size(box: Box, spacing: Vector) -> None:
    count = voxels_in(box)
    if count > MAX_RESAMPLED_VOXELS:
        message = (
            f"At {' × '.join(f'{side:g}' for side in spacing[::-1])} mm the region and its surroundings would take "
            f"{count:,} voxels, and the limit is {MAX_RESAMPLED_VOXELS:,}."
        )
        remedy = "Use a coarser spacing. Check the voxel size in the image's header, and the mask for distant specks."
        raise Refusal("grid-too-large", "resampling", message, remedy)


@dataclass(frozen=True)
class _Axis:
    """A new axis of ``count`` voxels, ``step`` old ones apart and centred on ``anchor``, after ``before`` more."""

    anchor: slice
    size: int
    step: float
    count: int

    @property
    def first(self) -> float:
        return (self.anchor.stop - self.anchor.start - 1 - (self.count - 1) * self.step) / 2

    @property
    def before(self) -> int:
        return math.floor((self.anchor.start + self.first + 0.5) / self.step)

    @property
    def new_size(self) -> int:
        return self.before + self.count + math.floor((self.size - self.anchor.stop + self.first + 0.5) / self.step)

    def covering(self, old: slice) -> slice:
        """The new voxels that lie between the neighbours of ``old``."""
        low, high = ((edge - self.anchor.start - self.first) / self.step for edge in (old.start - 1, old.stop))
        return slice(max(math.ceil(low) + self.before, 0), min(math.floor(high) + self.before + 1, self.new_size))

    def taps(self, new: slice, method: str) -> Taps:
        positions = self.first + (np.arange(new.start, new.stop) - self.before) * self.step
        return interpolation(positions.round(9), self.anchor.start, self.size, method, "nearest")


def _axis(anchor: slice, size: int, ratio: float) -> _Axis:
    # File formats round a voxel size differently. As a simple fraction it is the same number in all of them.
    step = Fraction(ratio).limit_denominator(_LARGEST_DENOMINATOR) or Fraction(ratio)
    return _Axis(anchor, size, float(step), math.ceil((anchor.stop - anchor.start) / step))


def _is_empty(box: Box) -> bool:
    return any(side.stop <= side.start for side in box)


class CentredGrid:
    """A grid that shares its centre with the image or with the region."""

    def __init__(self, mask: Mask, resampling: Resampling) -> None:
        old, spacing = mask.geometry, new_spacing(mask, resampling)
        anchors = mask.box if resampling.grid == "region" else old.box
        self._resampling = resampling
        self._axes = [_axis(anchors[k], old.shape[k], spacing[k] / old.spacing[k]) for k in range(3)]
        origin = old.positions([axis.anchor.start + axis.first - axis.before * axis.step for axis in self._axes])
        self._geometry = Geometry(
            as_index([axis.new_size for axis in self._axes]), spacing, as_vector(origin), old.axes
        )
        self.mask = self._resampled_mask(mask)

    def image(self, volume: Volume, box: Box, parts: Sequence[Box] = ()) -> Volume:
        taps, corner = self._taps(box, self._resampling.interpolation), corner_of(box)
        patches = [interpolated(partial(without_gaps, volume), taps, shifted(part, corner)) for part in parts or [box]]
        for patch in patches if self._resampling.round_intensities else ():
            np.rint(patch, out=patch)
        return Volume(patched(box, parts or [box], patches), self._geometry, volume.acquisition, corner)

    def _resampled_mask(self, mask: Mask) -> Mask:
        box = self._covering(mask.box)
        corner = corner_of(box)
        if _is_empty(box):
            return Mask(np.zeros((0, 0, 0), bool), self._geometry, corner, mask.name)
        taps, parts = self._taps(box, self._resampling.mask_interpolation), [box]
        if is_scattered(mask):
            parts = [part for part in map(self._covering, mask.parts) if not _is_empty(part)] or parts
        patches = [interpolated(mask.within, taps, shifted(part, corner)) >= _INSIDE for part in parts]
        return Mask.trimmed(patched(box, parts, patches), self._geometry, corner, mask.name)

    def _covering(self, old: Box) -> Box:
        first, second, third = (axis.covering(side) for axis, side in zip(self._axes, old, strict=True))
        return first, second, third

    def _taps(self, box: Box, method: str) -> list[Taps]:
        check_size(box, self._geometry.spacing)
        return [axis.taps(side, method) for axis, side in zip(self._axes, box, strict=True)]
