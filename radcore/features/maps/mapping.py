"""From a scan, a mask and settings to feature maps, on the grid on which the features are measured."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import Box, as_vector, box_between
from radcore.domain.images import Mask, Volume
from radcore.features.adapting import for_image
from radcore.features.diagnostics import ring_has_gaps
from radcore.features.kernels.levels import Array
from radcore.features.maps.families import LocalFeatures
from radcore.features.maps.locality import reasons_for_no_map
from radcore.features.plan import ORIGINAL, FeaturePlan, ImageMeasurement, plan_for
from radcore.features.preparation import PreparedImage, conditioned, oriented, prepare
from radcore.features.region import slices_first
from radcore.features.selection import Source, select
from radcore.imaging.filters.apply import why_undefined
from radcore.imaging.orientation import Turn
from radcore.schemas.settings import Settings
from radcore.schemas.voxel_setting import VoxelSetting

MAX_RADIUS = 10
MAX_REACH = 100  # of a window that is spread out for features by angle
MAX_MAP_VOXELS = 2**29  # in all the maps of one request, at 8 bytes each


@dataclass(frozen=True)
class MapRequest:
    """``columns`` are the features to map, or None for all that have a local meaning."""

    settings: Settings
    how: VoxelSetting
    columns: Sequence[str] | None = None


def feature_maps(
    volume: Volume, mask: Mask, request: MapRequest, threads: int, report: Callable[[Finding], object]
) -> Iterator[tuple[str, Volume]]:
    """Each column with its map, over the region's box and ``kernelRadius`` voxels around it.

    Maps are made a family at a time, as they are asked for. Those that cannot be made are reported and left out.
    """
    settings, how = for_image(request.settings, volume), request.how
    plan = _local_plan(settings, request)
    if not how.maskedKernel:
        longest = max(*mask.geometry.spacing, *(settings.resampling.spacing if settings.resampling else ()))
        plan = replace(plan, margin_mm=how.kernelRadius * longest, reads_whole_box=True)
    source, upright = conditioned(volume, settings), oriented(mask, settings)
    [prepared] = prepare(source, [upright], settings, plan)
    _check_size(plan, prepared, how.kernelRadius)
    as_stored = Turn.towards(prepared.volume.geometry, volume.geometry.axes)
    for spec in plan.filters:
        for name, image in prepared.images(spec):
            for item in (item for item in plan.measurements if item.image == name):
                reason = why_undefined(spec, prepared.volume.geometry)
                if item.in_ring and ring_has_gaps(source, upright, settings):
                    reason = "the image has no value (NaN) for some voxels around the region"
                try:
                    if reason:
                        raise Refusal("no-map", name, f"There is no map, because {reason}.")
                    for column, one in _maps_of(item, image, prepared, plan.columns, how, threads):
                        yield column, as_stored(one)
                except Refusal as refusal:
                    if item.image == ORIGINAL and not item.in_ring:
                        raise
                    report(replace(refusal.finding, severity=Severity.WARNING, subject=item.prefix.rstrip("_")))


def _local_plan(settings: Settings, request: MapRequest) -> FeaturePlan:
    if request.how.kernelRadius > MAX_RADIUS:
        message = f"It is {request.how.kernelRadius:,} voxels, and the limit is {MAX_RADIUS}."
        raise Refusal("window-too-large", "kernelRadius", message, "Use a smaller one, or a coarser spacing.")
    plan = plan_for(settings, None if request.columns is None else tuple(request.columns))
    offset = max(max(item.measurement.angle_offsets) for item in plan.measurements) if plan.measurements else 1
    if (reach := request.how.kernelRadius * offset) > MAX_REACH:
        message = f"At an offset of {offset}, a window would reach {reach} voxels, and the limit is {MAX_REACH}."
        raise Refusal("window-too-large", "kernelRadius", message, "Use a smaller one, or smaller offsets.")
    reasons = reasons_for_no_map(plan)
    if request.columns and (column := next(filter(reasons.__contains__, request.columns), None)):
        raise Refusal("no-map", column, reasons[column], "Choose a first-order or texture feature.")
    if not (columns := tuple(column for column in plan.columns if column not in reasons)):
        message = "They ask for no feature that has a map."
        raise Refusal("no-map", settings.name or "The settings", message, "Add first-order or texture features.")
    return plan_for(settings, columns)


def _region(item: ImageMeasurement, prepared: PreparedImage) -> Mask:
    return (prepared.rings if item.in_ring else prepared.lesions)[0].kept


def _map_box(region: Mask, radius: int) -> Box:
    stop = np.minimum(np.add(region.corner, region.voxels.shape) + radius, region.geometry.shape)
    return box_between(np.maximum(np.subtract(region.corner, radius), 0), stop)


def _check_size(plan: FeaturePlan, prepared: PreparedImage, radius: int) -> None:
    sizes: dict[str, int] = {}
    for item in plan.measurements:
        box = _map_box(_region(item, prepared), radius)
        sizes |= dict.fromkeys(item.columns, math.prod(side.stop - side.start for side in box))
    if (total := sum(sizes[column] for column in plan.columns)) > MAX_MAP_VOXELS:
        message = (
            f"{len(plan.columns):,} maps of {max(sizes.values()):,} voxels would take {total / 2**27:,.1f} GiB, "
            f"and the limit is {MAX_MAP_VOXELS / 2**27:g} GiB."
        )
        remedy = "Ask for fewer features, or use a coarser spacing. Check the mask for distant specks."
        raise Refusal("maps-too-large", "The maps", message, remedy)


def _maps_of(
    item: ImageMeasurement,
    image: Array,
    prepared: PreparedImage,
    columns: Sequence[str],
    how: VoxelSetting,
    threads: int,
) -> Iterator[tuple[str, Volume]]:
    """``image`` covers the prepared box."""
    region, order = _region(item, prepared), slices_first(item.measurement.slice_axis)
    box = _map_box(region, how.kernelRadius)
    read, start = region.box if how.maskedKernel else box, [side.start for side in prepared.box]
    voxels = image[tuple(slice(side.start - at, side.stop - at) for side, at in zip(read, start, strict=True))]
    inside, grid = region.within(read).transpose(order), region.geometry.cropped(box)
    counted = inside if how.maskedKernel else np.ones_like(inside)
    spacing = as_vector([grid.spacing[axis] for axis in order])
    local = LocalFeatures(voxels.transpose(order), inside, counted, spacing, item.measurement, how)
    places = np.ravel_multi_index(
        np.take(region.within(box).transpose(order).nonzero(), np.argsort(order), 0), grid.shape
    )
    for (family, variant), formulas in _by_source(item, set(columns)).items():
        for column, values in zip(formulas, local.values(family, variant, [*formulas.values()], threads), strict=True):
            filled = np.full(grid.shape, how.initValue, np.float64)
            filled.ravel()[places] = values
            yield column, Volume(filled, grid)


def _by_source(item: ImageMeasurement, columns: set[str]) -> dict[Source, dict[str, str]]:
    """For each family and aggregation, the formula of each of its columns."""
    selection, found = select(item.measurement, item.prefix, item.part), defaultdict[Source, dict[str, str]](dict)
    for column, (source, formula) in zip(selection.names, selection.sources, strict=True):
        if column in columns:
            found[source][column] = formula
    return found
