"""A mask as the browser holds it: those cubes of 32 voxels a side that are not empty, at one bit a voxel.

Bricks are numbered in array order. Indices count from the first voxel that a volume holds.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.geometry import box_between
from radcore.domain.images import Mask, Volume
from radcore.imaging.labels import joined

_SIDE = 32


def to_bricks(mask: Mask, volume: Volume) -> dict[str, NDArray[Any]]:
    start = np.subtract(mask.corner, volume.corner).clip(0) // _SIDE
    stop = np.minimum(-(np.subtract(volume.corner, mask.corner) - mask.voxels.shape) // _SIDE + 1, _grid(volume))
    stop = np.maximum(start, stop)
    voxels = mask.within(box_between(start * _SIDE + volume.corner, stop * _SIDE + volume.corner))
    slices, rows, columns = stop - start
    bricks = voxels.reshape(slices, _SIDE, rows, _SIDE, columns, _SIDE).transpose(0, 2, 4, 1, 3, 5)
    used = bricks.any(axis=(3, 4, 5))
    numbers = np.ravel_multi_index(tuple((np.argwhere(used) + start).T), tuple(_grid(volume)))
    return {"numbers": numbers.astype(np.uint32), "bits": np.packbits(bricks[used])}


def from_bricks(numbers: Sequence[int], bits: bytes, volume: Volume) -> Mask:
    """Raises ValueError for bricks that are not of this volume."""
    bricks = np.unpackbits(np.frombuffer(bits, np.uint8)).view(bool).reshape(len(numbers), _SIDE, _SIDE, _SIDE)
    starts = np.transpose(np.unravel_index(np.array(numbers, np.intp), tuple(_grid(volume)))) * _SIDE
    parts = []
    for brick, start in zip(bricks, starts, strict=True):
        held = brick[box_between((0, 0, 0), volume.voxels.shape - start)]
        if (part := Mask.trimmed(held, volume.geometry, start + volume.corner)).count:
            parts.append(part)
    return joined(parts) if parts else Mask.empty(volume.geometry)


def _grid(volume: Volume) -> NDArray[np.intp]:
    return -(np.negative(volume.voxels.shape) // _SIDE)
