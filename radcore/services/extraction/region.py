"""The features of one region, from files or from images in memory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from radcore.domain.findings import Finding, Refusal, Severity, warn_of
from radcore.domain.regions import FeatureResult, RoiKey
from radcore.domain.shortages import refusing_shortage
from radcore.imaging.load import Choice, Loaded, RegionFiles, load_mask_alone, load_region
from radcore.imaging.pixel_size import read_pixel_size
from radcore.imaging.sources import Source, is_same_source, subject_of
from radcore.schemas.base import parse
from radcore.schemas.plan import MeasurementPlan, enhancement_between
from radcore.schemas.settings import Settings
from radcore.schemas.settings_files import SettingsBySeries, SettingsSource, load_by_series
from radcore.services.extraction.runner import RegionTask, measure_region
from radcore.services.pools.workers import core_count


def extract(
    image: Source = None,
    mask: Source = None,
    settings: SettingsSource = None,
    *,
    label: Choice = None,
    series: Choice = None,
    pixel_size: float | Sequence[float] | None = None,
    engine: str = "native",
) -> dict[str, float]:
    """The features of one region by name. One that is undefined there is NaN.

    Args:
        image: A file, DICOM folder or zip, or a SimpleITK or nibabel image. Without it, only shape is measured.
        mask: A label map, DICOM SEG or RTSTRUCT, in the same forms.
        settings: A name, a file, or a dict of radcore's or pyradiomics' settings.
        label: The region's number or name, in a mask that holds several.
        series: The series, in an image that holds several.
        pixel_size: In mm, or a width and a height, for a 2D image whose file gives none.
        engine: "native", or "pyradiomics" if that is installed.
    """
    if mask is None:
        raise Refusal("no-input", "", "No mask is given.", "Give an image and its mask, or mask= alone for its shape.")
    plan = _plan(tuple(load_by_series(settings).items()), engine, image is not None)
    result = measure_files(plan, RegionFiles(image, mask, series, label, read_pixel_size(pixel_size)))
    warn_of(result.findings)
    return dict(result.values)


@lru_cache(maxsize=16)
def _plan(by_series: tuple[tuple[str, Settings], ...], engine: str, has_image: bool) -> MeasurementPlan:
    return MeasurementPlan(engine=engine).with_settings(dict(by_series) if has_image else _shape_only(dict(by_series)))


@dataclass(frozen=True)
class ExtractionRequest:
    """What a user asked for, before it is known whether the masks come with images."""

    plan: MeasurementPlan
    by_series: Mapping[str, Settings]

    @classmethod
    def of(
        cls, settings: SettingsBySeries, engine: str, enhancement: str | Sequence[str] | None
    ) -> "ExtractionRequest":
        from radcore.features.version import check_engine, engine_version

        check_engine(engine)
        by_series = load_by_series(None) | load_by_series(settings)
        plan = parse(MeasurementPlan, {"engine": engine, "enhancement": enhancement_between(enhancement)}, "Extraction")
        return cls(plan.changed(engine_version=engine_version(engine)), by_series)

    def plan_for(self, has_images: bool, report: Callable[[Iterable[Finding]], object]) -> MeasurementPlan:
        if has_images:
            return self.plan.with_settings(self.by_series)
        if self.plan.enhancement:
            raise Refusal("no-image", "--enhancement", "It compares intensities, and no image is given.")
        report([Finding("shape-only", Severity.NOTE, "", "No image is given, so only shape is measured.")])
        return self.plan.with_settings(_shape_only(self.by_series))


def _shape_only(by_series: Mapping[str, Settings]) -> dict[str, Settings]:
    """The settings as they apply to masks without images."""
    from radcore.features.adapting import for_mask_alone

    return {series: for_mask_alone(settings) for series, settings in by_series.items()}


def measure_files(plan: MeasurementPlan, files: RegionFiles) -> FeatureResult:
    task = RegionTask(RoiKey(""), partial(_load, files), subject_of(files.mask, "mask"))
    with refusing_shortage(task.subject):
        return measure_region(plan, task, core_count())


def _load(files: RegionFiles, settings: Settings) -> Loaded:
    from radcore.features.adapting import needs_image
    from radcore.features.plan import margin_needed

    label, margin = settings.label if files.label is None else files.label, margin_needed(settings)
    if not needs_image(settings) and (files.image is None or is_same_source(files.image, files.mask)):
        return load_mask_alone(files.mask, label, files.pixel_size)
    return load_region(
        files.image,
        files.mask,
        label=label,
        series=files.series,
        margin_mm=margin,
        correct_mask=settings.correct_mask,
        pixel_size=files.pixel_size,
    )
