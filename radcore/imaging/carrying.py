"""Carrying a mask to another series of the same patient, by position in the patient. Nothing is registered."""

import numpy as np

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import Box, Geometry, box_between, corner_of
from radcore.domain.images import Mask, Volume
from radcore.imaging.grids import extent_text, geometry_text
from radcore.imaging.misregistration import SourceScan, check_carried
from radcore.imaging.scans import corners

_MAX_VOLUME_CHANGE = 0.25


def carry_mask(mask: Mask, drawn_on: Volume, onto: Volume, subject: str, origin: str) -> tuple[Mask, list[Finding]]:
    """The mask on the grid of ``onto``, with a note that says so and a warning if it misses the lesion there.

    ``origin`` names the series ``drawn_on``. Both volumes should reach ``SURROUNDINGS_MM`` beyond the lesion.
    """
    carried = resample_mask(mask, onto.geometry, subject, "this series")
    findings = carried_findings(mask, carried, subject, origin)
    return carried, findings + check_carried(onto, carried, subject, SourceScan(origin, drawn_on, mask))


def resample_mask(mask: Mask, grid: Geometry, subject: str, scan_name: str, like_pyradiomics: bool = False) -> Mask:
    """The voxels of ``grid`` whose centres lie in the mask. Refuses a mask that the grid would cut off or miss.

    ITK's rounding decides a centre that lies on a voxel's very edge, and depends on where each grid starts. So
    ``like_pyradiomics`` resamples the whole grids, as it does, and otherwise only the lesion is visited.
    """
    if mask.geometry == grid:
        return mask
    _check_covered(mask, grid, subject, scan_name)
    source, target = (mask.geometry.box, grid.box) if like_pyradiomics else (mask.box, _box_on(grid, mask))
    voxels = _nearest(mask, source, grid.cropped(target))
    result = Mask.trimmed(voxels, grid, corner_of(target), mask.name)
    if result.count < 2:
        message = (
            f"The region is too small for the voxels of {scan_name} ({geometry_text(grid)}): "
            f"it covers {'one' if result.count else 'none'} of them."
        )
        raise Refusal("tiny-mask", subject, message, "Draw a mask on this series, or leave the series out.")
    return result


def carried_note(subject: str, origin: str | None) -> Finding:
    source = f'the series "{origin}"' if origin else "another series"
    message = f"The mask was drawn on {source} and carried to this one by its position in the patient."
    return Finding("carried-mask", Severity.NOTE, subject, message)


def carried_findings(drawn: Mask, carried: Mask, subject: str, origin: str | None) -> list[Finding]:
    """Says that a mask was carried, and warns if the new voxels changed its volume much."""
    findings = [carried_note(subject, origin)]
    before, after = (one.count * one.geometry.voxel_volume / 1000 for one in (drawn, carried))
    if abs(after / before - 1) > _MAX_VOLUME_CHANGE:
        message = f"This series' voxels are coarse for the lesion: the mask of {before:.3g} mL covers {after:.3g} mL."
        findings.append(Finding("coarse-grid", Severity.WARNING, subject, message, "Check the overlay."))
    return findings


def _check_covered(mask: Mask, grid: Geometry, subject: str, scan_name: str) -> None:
    def beyond(indices: np.ndarray) -> np.ndarray:
        landed = grid.indices(mask.geometry.positions(indices)).round(3)
        return np.asarray(((landed < -0.5) | (landed > np.subtract(grid.shape, 0.5))).any(axis=1))

    if not beyond(corners(mask.corner, np.add(mask.corner, mask.voxels.shape))).any():
        return
    if share := beyond(np.argwhere(mask.voxels) + mask.corner).mean():
        message = (
            f"{max(share, 0.01):.0%} of the region lies outside {scan_name}: it covers "
            f"{extent_text(mask.geometry, mask.corner, mask.voxels.shape)}; the image is {geometry_text(grid)}."
        )
        remedy = "Check that both come from the same examination, and that the image has all its slices."
        raise Refusal("mask-outside", subject, message, remedy)


def _box_on(grid: Geometry, mask: Mask) -> Box:
    edges = corners(np.subtract(mask.corner, 0.5), np.add(mask.corner, mask.voxels.shape) + 0.5)
    landed = grid.indices(mask.geometry.positions(edges))
    start, stop = np.floor(landed.min(axis=0)), np.ceil(landed.max(axis=0)) + 1
    return box_between(np.maximum(start, 0), np.minimum(stop, grid.shape))


def _nearest(mask: Mask, box: Box, grid: Geometry) -> np.ndarray:
    import SimpleITK as sitk

    from radcore.imaging.itk import as_itk_image

    image = as_itk_image(mask.within(box).view(np.uint8), mask.geometry.cropped(box))
    resampler = sitk.ResampleImageFilter()
    resampler.SetNumberOfThreads(1)
    resampler.SetReferenceImage(as_itk_image(np.zeros(grid.shape, np.uint8), grid))
    resampler.SetInterpolator(sitk.sitkNearestNeighbor)
    return sitk.GetArrayFromImage(resampler.Execute(image)).view(bool)
