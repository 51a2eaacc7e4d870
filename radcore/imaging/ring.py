"""The tissue around a lesion."""

from scipy import ndimage

from radcore.domain.findings import Refusal
from radcore.domain.geometry import Box, corner_of
from radcore.domain.images import Mask
from radcore.imaging.labels import joined
from radcore.imaging.patches import are_sparse


def ring_around(mask: Mask, width_mm: float) -> Mask:
    """The voxels outside ``mask`` whose centres lie within ``width_mm`` of one of its own, as far as the image goes."""
    box = mask.geometry.grown(mask.box, width_mm)
    parts = [mask.geometry.grown(part, width_mm) for part in mask.parts]
    ring = joined([_ring_within(mask, width_mm, part) for part in (parts if are_sparse(parts, box) else [box])])
    ring = Mask.trimmed(ring.voxels, ring.geometry, ring.corner, ring.name)
    if not ring.count:
        message = f"No voxel of the image lies within {width_mm:g} mm of the region and outside it."
        raise Refusal("empty-ring", "ring", message, "Use a wider ring, or an image that shows the surroundings.")
    return ring


def _ring_within(mask: Mask, width_mm: float, box: Box) -> Mask:
    outside = ~mask.within(box)
    # The allowance keeps a voxel at exactly that distance, however the file rounded its spacing.
    near = ndimage.distance_transform_edt(outside, sampling=mask.geometry.spacing) <= width_mm * (1 + 1e-6)
    return Mask(near & outside, mask.geometry, corner_of(box), mask.name)
