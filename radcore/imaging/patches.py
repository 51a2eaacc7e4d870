"""Work on a large box of which only a few parts matter, as around a lesion and a distant speck."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.geometry import Box, corner_of, shifted, voxels_in
from radcore.domain.images import LARGE_BOX_VOXELS, Mask

_MOST_PARTS = 200


def are_sparse(parts: Sequence[Box], box: Box) -> bool:
    """Whether working on each of ``parts`` is much cheaper than working on all of ``box``."""
    return len(parts) <= _MOST_PARTS and voxels_in(box) > max(LARGE_BOX_VOXELS, 2 * sum(map(voxels_in, parts)))


def is_scattered(mask: Mask) -> bool:
    """Whether the region lies in pieces with much empty space between them."""
    return voxels_in(mask.box) > LARGE_BOX_VOXELS and are_sparse(mask.parts, mask.box)


def main_part(mask: Mask) -> Mask:
    """The largest piece of a scattered region, or all of any other."""
    if not is_scattered(mask):
        return mask
    pieces = (Mask(mask.within(part), mask.geometry, corner_of(part), mask.name) for part in mask.parts)
    return max(pieces, key=lambda piece: piece.count)


def patched(box: Box, parts: Sequence[Box], patches: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """An image over ``box`` with a patch in each part. The rest is 0, and takes no memory as it is never written."""
    if list(parts) == [box]:
        return patches[0]
    image = np.zeros([side.stop - side.start for side in box], patches[0].dtype)
    for part, patch in zip(parts, patches, strict=True):
        image[shifted(part, corner_of(box))] = patch
    return image
