"""Voxels without a value (NaN or infinite) beside a region, as in a masked PET or ADC map."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.geometry import Box
from radcore.domain.images import Volume


def has_gaps(voxels: NDArray[Any]) -> bool:
    return voxels.dtype.kind == "f" and not (
        math.isfinite(voxels.min(initial=0)) and math.isfinite(voxels.max(initial=0))
    )


def without_gaps(volume: Volume, box: Box) -> NDArray[Any]:
    """The voxels in ``box``. A gap takes the nearest value there is, just as the space beyond an image's edge does."""
    voxels = volume.within(box)
    if not has_gaps(voxels):
        return voxels
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(
        ~np.isfinite(voxels), volume.geometry.spacing, return_distances=False, return_indices=True
    )
    return voxels[tuple(nearest)]
