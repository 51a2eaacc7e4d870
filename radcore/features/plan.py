"""Which images are made and what is measured on each, for some settings or for only some of their columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from radcore.domain.findings import Refusal
from radcore.features.definitions.families import FAMILIES
from radcore.features.selection import feature_names, margin_mm, select
from radcore.schemas.filters import Filter, Pointwise, Wavelet
from radcore.schemas.measurement import Measurement
from radcore.schemas.settings import Settings

ORIGINAL = "original"
_TOUCHING_MM = 1e-3  # any margin at all takes in the next voxel


@dataclass(frozen=True, eq=False)
class ImageMeasurement:
    """One measurement of the lesion, or of its ring, on the image of this name."""

    image: str
    prefix: str
    part: Literal["all", "shape", "image"]
    measurement: Measurement
    in_ring: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(feature_names(self.measurement, self.prefix, self.part))


@dataclass(frozen=True)
class FeaturePlan:
    """The filters to apply and the measurements to make. ``margin_mm`` is how far beyond a region they read.

    One that ``reads_whole_box`` also needs the space between the pieces of a scattered region.
    """

    filters: tuple[Filter, ...]
    measurements: tuple[ImageMeasurement, ...]
    columns: tuple[str, ...]
    margin_mm: float
    reads_whole_box: bool = False


@lru_cache(maxsize=32)
def plan_for(settings: Settings, columns: tuple[str, ...] | None = None) -> FeaturePlan:
    """The plan that gives all the settings' features, or only these ``columns``."""
    measurements = [item for item in _measurements(settings) if item.columns]
    offered = tuple(column for item in measurements for column in item.columns)
    if columns is not None:
        if unknown := sorted(set(columns) - set(offered)):
            message = f"These settings do not give the feature {unknown[0]}."
            raise Refusal("unknown-feature", settings.name or "settings", message, "Use the settings that made it.")
        measurements = [fewer for item in measurements if (fewer := _restricted_to(item, set(columns)))]
    images = {item.image for item in measurements}
    specs = [Pointwise(kind="original"), *(spec for spec in settings.images if spec.names != (ORIGINAL,))]
    filters = tuple(_with_needed_bands(spec, images) for spec in specs if images.intersection(spec.names))
    margin = max((margin_mm(item.measurement) for item in measurements), default=0.0)
    return FeaturePlan(filters, tuple(measurements), offered if columns is None else columns, margin)


def column_names(settings: Settings) -> tuple[str, ...]:
    """The features that ``settings`` give, in order. One that does not exist is refused by name."""
    return plan_for(settings).columns


def margin_needed(settings: Settings) -> float | None:
    """The millimetres of image that are read around a mask's box, or None where that may be all of it."""
    normalisation, resampling, plan = settings.normalisation, settings.resampling, plan_for(settings)
    if settings.bias_correction or settings.checkpoints or (normalisation and normalisation.reference != "region"):
        return None
    # Filters and splines reach a number of voxels, whose size is not known yet.
    if any(spec.kind != "original" for spec in plan.filters):
        return None
    reach = plan.margin_mm + (settings.ring_mm or 0)
    if resampling is None:
        return 3 * reach  # the ring and the margin are each rounded up to whole voxels
    if resampling.grid == "pyradiomics" or resampling.interpolation == "cubic":
        return None
    return 3 * (reach + 2 * max(resampling.spacing)) if reach else _TOUCHING_MM


def _measurements(settings: Settings) -> Iterator[ImageMeasurement]:
    shared = settings.measurement
    plain = "" if shared.naming == "ibsi" else f"{ORIGINAL}_"
    images = [(name, spec.measurement or shared) for spec in settings.images for name in spec.names]
    together = images[0] == (ORIGINAL, shared)
    yield ImageMeasurement(ORIGINAL, plain, "all" if together else "shape", shared)
    for name, measurement in images[together:]:
        yield ImageMeasurement(name, plain if name == ORIGINAL else f"{name}_", "image", measurement)
    if settings.ring_mm:
        ring = f"ring-{settings.ring_mm:g}-mm".replace(".", "-")
        for name, measurement in images:
            yield ImageMeasurement(name, f"{name}-{ring}_", "image", measurement, in_ring=True)


def _restricted_to(item: ImageMeasurement, columns: set[str]) -> ImageMeasurement | None:
    offered = select(item.measurement, item.prefix, item.part)
    sources = zip(offered.names, offered.sources, strict=True)
    needed = {(family, formula) for name, ((family, _), formula) in sources if name in columns}
    features = tuple(
        f"{family}:{feature.name}"
        for family, formula in sorted(needed)
        for feature in FAMILIES[family].features
        if (feature.computed_as or feature.name) == formula
    )
    fewer = item.measurement.model_copy(update={"features": features})
    return replace(item, measurement=fewer) if features else None


def _with_needed_bands(spec: Filter, images: set[str]) -> Filter:
    if not isinstance(spec, Wavelet):
        return spec
    bands = tuple(band for band, name in zip(spec.sub_bands, spec.names, strict=True) if name in images)
    return spec.model_copy(update={"bands": bands})
