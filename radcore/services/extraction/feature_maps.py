"""Feature maps of one region, for ``radcore maps`` and ``radcore.maps``."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import SimpleITK as sitk
from isal import igzip

from radcore.domain.findings import Finding, Refusal, warn_of
from radcore.domain.images import Volume
from radcore.domain.shortages import refusing_shortage
from radcore.features.adapting import possible_columns
from radcore.features.maps.mapping import MapRequest, feature_maps
from radcore.features.plan import margin_needed
from radcore.features.threads import run_all
from radcore.imaging.itk import as_itk_image
from radcore.imaging.load import Choice, RegionFiles, load_region
from radcore.imaging.mask_files import NIFTI, nifti_bytes
from radcore.imaging.pixel_size import read_pixel_size
from radcore.imaging.sources import Source, subject_of
from radcore.schemas.base import parse
from radcore.schemas.settings_files import SettingsSource, load_settings, load_voxel_setting
from radcore.schemas.voxel_setting import VoxelSetting
from radcore.services.pools.workers import core_count
from radcore.tables.outputs import check_folder, replacing_together

Report = Callable[[Finding], object]


def maps(
    image: Source,
    mask: Source,
    settings: SettingsSource = None,
    *,
    features: Sequence[str] | None = None,
    kernel_radius: int | None = None,
    label: Choice = None,
    series: Choice = None,
    pixel_size: float | Sequence[float] | None = None,
    threads: int | None = None,
) -> dict[str, sitk.Image]:
    """A map of each first-order and texture feature by name: its value in a window around each voxel of the region.

    Args:
        image: A file, DICOM folder or zip, or a SimpleITK or nibabel image.
        mask: A label map, DICOM SEG or RTSTRUCT, in the same forms.
        settings: A name, a file, or a dict of radcore's or pyradiomics' settings, whose `voxelSetting` is honoured.
        features: Only these columns, such as "original_glcm_Contrast".
        kernel_radius: How many voxels a window reaches from its centre, in place of the settings' `kernelRadius`.
        label: The region's number or name, in a mask that holds several.
        series: The series, in an image that holds several.
        pixel_size: In mm, or a width and a height, for a 2D image whose file gives none.
        threads: One for each core, unless it is given.
    """
    files, findings = RegionFiles(image, mask, series, label, read_pixel_size(pixel_size)), list[Finding]()
    made = _made(files, map_request(settings, features, kernel_radius), threads, findings.append)
    with refusing_shortage(subject_of(mask, "mask")):
        images = {column: as_itk_image(one.voxels, one.geometry) for column, one in made}
    warn_of(findings)
    return images


def map_request(settings: SettingsSource, features: Sequence[str] | None, kernel_radius: int | None) -> MapRequest:
    chosen, how = load_settings(settings), load_voxel_setting(settings)
    if kernel_radius is not None:
        how = parse(VoxelSetting, how.model_dump() | {"kernelRadius": kernel_radius}, "The window")
    return MapRequest(chosen, how, [features] if isinstance(features, str) else features)


def write_maps(files: RegionFiles, request: MapRequest, folder: Path, threads: int | None, report: Report) -> int:
    """Writes a NIfTI file for each map, and returns their number. None appears until all are whole."""
    names = [column + NIFTI for column in possible_columns(request.settings)]
    check_folder(folder, names, *(path for path in (files.image, files.mask) if isinstance(path, Path)))
    made = _made(files, request, threads, report)
    if (first := next(made, None)) is None:  # a refusal comes before this, and leaves no folder behind
        return 0
    with replacing_together(folder, names) as paths:
        drafts = dict(zip(names, paths, strict=True))
        tasks = (partial(_write, one, drafts[column + NIFTI]) for column, one in chain([first], made))
        return len(run_all(tasks, threads or core_count()))


def _write(one: Volume, path: Path) -> None:
    path.write_bytes(igzip.compress(nifti_bytes(one.voxels, one.geometry), mtime=0))


def _made(files: RegionFiles, request: MapRequest, threads: int | None, report: Report) -> Iterator[tuple[str, Volume]]:
    if threads is not None and threads < 1:
        raise Refusal("bad-argument", "threads", f"It is {threads}.", "Give 1 or more.")
    settings = request.settings
    with refusing_shortage(subject_of(files.mask, "mask")):
        volume, mask, findings = load_region(
            files.image,
            files.mask,
            label=settings.label if files.label is None else files.label,
            series=files.series,
            margin_mm=margin_needed(settings) if request.how.maskedKernel else None,
            correct_mask=settings.correct_mask,
            pixel_size=files.pixel_size,
        )
        for finding in findings:
            report(finding)
        yield from feature_maps(volume, mask, request, threads or core_count(), report)
