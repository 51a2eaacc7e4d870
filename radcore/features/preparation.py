"""From a scan to the voxels that are measured: the steps of the settings, on no more of the image than they need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from radcore.domain.findings import Refusal
from radcore.domain.geometry import Box, box_between, voxels_in
from radcore.domain.images import LARGE_BOX_VOXELS, Mask, Volume
from radcore.features.plan import FeaturePlan
from radcore.imaging.filters.apply import filtered, voxels_read
from radcore.imaging.gaps import has_gaps
from radcore.imaging.intensities import bias_corrected, normalised, resegmented
from radcore.imaging.load import check_region
from radcore.imaging.orientation import canonical
from radcore.imaging.patches import are_sparse, patched
from radcore.imaging.resample import CentredGrid, Grid, StoredGrid, new_spacing
from radcore.imaging.taps import Array
from radcore.schemas.filters import Filter
from radcore.schemas.processing import SmallestRegion
from radcore.schemas.settings import Settings


@dataclass(frozen=True)
class RegionOnGrid:
    """A region on the final grid, and the voxels of it whose intensities count (all, without re-segmentation)."""

    mask: Mask
    kept: Mask


@dataclass(frozen=True)
class PreparedImage:
    """Regions on one final grid, by their place among the masks that were given.

    ``volume`` holds what the filters read in order to give their responses over ``parts``. These are all of
    ``box``, unless the regions lie in pieces far apart.
    """

    volume: Volume
    box: Box
    lesions: dict[int, RegionOnGrid]
    rings: dict[int, RegionOnGrid]
    parts: Sequence[Box]

    def images(self, spec: Filter) -> Iterator[tuple[str, Array]]:
        """Each of the filter's images over ``box``, with its name. Only ``parts`` hold its response."""
        parts = [self.box] if spec.kind == "original" else self.parts
        for responses in zip(*(filtered(spec, self.volume, part) for part in parts), strict=True):
            yield responses[0][0], patched(self.box, parts, [image for _, image in responses])


def conditioned(volume: Volume, settings: Settings) -> Volume:
    """The image after the steps that no mask affects: orientation, bias correction and normalisation."""
    if settings.orientation == "canonical":
        volume = canonical(volume)
    if settings.bias_correction:
        volume = bias_corrected(volume)
    if settings.normalisation and settings.normalisation.reference != "region":
        volume = normalised(volume, settings.normalisation)
    return volume


def oriented(mask: Mask, settings: Settings) -> Mask:
    if not mask.count:
        raise Refusal("empty-mask", mask.name or "mask", "It has no voxels.", "Check the mask and its label.")
    return canonical(mask) if settings.orientation == "canonical" else mask


def prepare(volume: Volume, masks: Sequence[Mask], settings: Settings, plan: FeaturePlan) -> Iterator[PreparedImage]:
    """Resamples and re-segments a ``conditioned`` volume and ``oriented`` masks. Masks on one grid share its image."""
    by_region = (
        settings.normalisation if settings.normalisation and settings.normalisation.reference == "region" else None
    )
    groups: dict[object, dict[int, Grid]] = {}
    for place, mask in enumerate(masks):
        check_region(volume, mask, "image")
        grid = final_grid(mask, settings)
        groups.setdefault(place if by_region else grid.mask.geometry, {})[place] = grid
    for grids in groups.values():
        source = normalised(volume, by_region, masks[min(grids)]) if by_region else volume
        yield _on_grid(source, grids, settings, plan)


def _on_grid(source: Volume, grids: dict[int, Grid], settings: Settings, plan: FeaturePlan) -> PreparedImage:
    grid, masks = grids[min(grids)], {place: grid.mask for place, grid in grids.items()}
    geometry, rings = grid.mask.geometry, {}
    if settings.ring_mm and any(item.in_ring for item in plan.measurements):
        from radcore.imaging.ring import ring_around

        rings = {place: ring_around(mask, settings.ring_mm) for place, mask in masks.items()}
    regions = [*masks.values(), *rings.values()]

    def with_margins(box: Box) -> tuple[Box, Box]:
        """What is measured, and what the filters read for it."""
        box = geometry.grown(box, plan.margin_mm) if plan.margin_mm else box
        reads = (voxels_read(spec, geometry, box) for spec in plan.filters if spec.kind != "original")
        return box, geometry.box if settings.checkpoints else _enclosing_box([box, *reads])

    box, read = with_margins(_enclosing_box([mask.box for mask in regions]))
    parts, reads = [box], [read]
    if voxels_in(box) > LARGE_BOX_VOXELS and not plan.reads_whole_box:
        found = [with_margins(part) for mask in regions for part in mask.parts]
        # A gap takes the nearest value in what is read, so there the whole box must be.
        if are_sparse([own for _, own in found], read) and not has_gaps(source.voxels):
            parts, reads = map(list, zip(*found, strict=True))
    volume = grid.image(source, read, reads)
    lesions = {place: _resegmented_region(volume, mask, settings) for place, mask in masks.items()}
    for lesion in lesions.values():
        _check_size(lesion.kept, settings.smallest_region)
    around = {place: _resegmented_region(volume, ring, settings) for place, ring in rings.items()}
    return PreparedImage(volume, box, lesions, around, parts)


def final_grid(mask: Mask, settings: Settings) -> Grid:
    resampling = settings.resampling
    drawn = (mask.uncorrected or mask) if resampling and resampling.grid == "pyradiomics" else mask
    if resampling is None or all(map(_is_same_length, mask.geometry.spacing, new_spacing(drawn, resampling))):
        return StoredGrid(mask, settings.crop_padding)
    if resampling.grid == "pyradiomics":
        from radcore.imaging.resample_pyradiomics import CornerGrid

        grid: Grid = CornerGrid(drawn, resampling, settings.crop_padding or 0)
    else:
        grid = CentredGrid(mask, resampling)
    if not grid.mask.voxels.size:
        sides = " × ".join(f"{side:g}" for side in grid.mask.geometry.spacing[::-1])
        size = mask.count * mask.geometry.voxel_volume
        message = f"The region ({size:.3g} mm³) is too small or too thin to fill any voxel of {sides} mm."
        raise Refusal("emptied-by-resampling", "resampling", message, "Use settings with a finer spacing, or none.")
    return grid


def _is_same_length(stored: float, wanted: float) -> bool:
    return abs(stored - wanted) <= 1e-8 + 1e-5 * wanted  # numpy's allclose, by which pyradiomics skips resampling


def _enclosing_box(boxes: list[Box]) -> Box:
    if len(boxes) == 1:
        return boxes[0]
    start = [min(box[axis].start for box in boxes) for axis in range(3)]
    return box_between(start, [max(box[axis].stop for box in boxes) for axis in range(3)])


def _resegmented_region(volume: Volume, mask: Mask, settings: Settings) -> RegionOnGrid:
    rule = settings.resegmentation
    if rule is None:
        return RegionOnGrid(mask, mask)
    kept = Mask.trimmed(resegmented(volume.within(mask.box), mask.voxels, rule), mask.geometry, mask.corner, mask.name)
    if rule.shape == "box":
        mask = replace(kept, voxels=mask.within(kept.box))
    return RegionOnGrid(kept if rule.shape == "kept" else mask, kept)


def _check_size(mask: Mask, smallest: SmallestRegion) -> None:
    dimensions = sum(extent > 1 for extent in mask.voxels.shape)
    if dimensions < smallest.dimensions or mask.count < smallest.voxels:
        message = (
            f"It has {mask.count:,} voxels and extends along {dimensions} axes; the settings ask for at least "
            f"{smallest.voxels:,} voxels and {smallest.dimensions} axes."
        )
        raise Refusal("region-too-small", mask.name or "region", message, "Check the mask, or use other settings.")
