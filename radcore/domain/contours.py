"""A mask that someone is drawing or has accepted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radcore.domain.images import Mask
from radcore.domain.names import listed
from radcore.domain.regions import MaskOrigin, MaskVersion


@dataclass(frozen=True, eq=False)
class Contour:
    """``mask`` is on its scan's own grid, cut down to its bounding box, and never empty."""

    mask: Mask
    origin: MaskOrigin

    def covers_the_same(self, mask: Mask) -> bool:
        return self.mask.corner == mask.corner and np.array_equal(self.mask.voxels, mask.voxels)


Contours = Mapping[str, Contour]  # one lesion's, by series

_HOW = {
    MaskOrigin.IMPORTED: "imported",
    MaskOrigin.DRAWN: "drawn by hand",
    MaskOrigin.ASSISTED: "outlined by the assistant",
    MaskOrigin.CORRECTED: "outlined by the assistant and corrected",
    MaskOrigin.CARRIED: "carried from another series",
}


def how_made(masks: Sequence[tuple[str, MaskVersion]]) -> str:
    """A sentence on the masks behind one risk, each with its series."""
    ways = dict[MaskOrigin, dict[str, None]]()
    for series, version in masks:
        ways.setdefault(version.origin, {})[series] = None
    is_mixed = len(ways) > 1 and len({series for series, _ in masks}) > 1
    parts = [_HOW[origin] + f" ({listed(series)})" * is_mixed for origin, series in ways.items()]
    if authors := {one.author: None for _, one in masks if one.author and one.origin != MaskOrigin.IMPORTED}:
        parts.append(f"accepted by {listed(authors)}")
    return f"Contour{'s' * (len(masks) > 1)} {'; '.join(parts)}." if masks else ""
