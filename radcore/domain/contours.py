"""A mask that someone is drawing or has accepted."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin


@dataclass(frozen=True, eq=False)
class Contour:
    """``mask`` is on its scan's own grid, cut down to its bounding box, and never empty."""

    mask: Mask
    origin: MaskOrigin

    def covers_the_same(self, mask: Mask) -> bool:
        return self.mask.corner == mask.corner and np.array_equal(self.mask.voxels, mask.voxels)


Contours = Mapping[str, Contour]  # one lesion's, by series
