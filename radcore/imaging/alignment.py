"""Putting a mask on its image's grid by position in the patient. Nothing is resampled or clipped."""

from dataclasses import replace

import numpy as np

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import AXIAL, Geometry, as_index
from radcore.domain.images import Mask
from radcore.imaging.grids import extent_text, geometry_text, is_sheared
from radcore.imaging.orientation import Turn
from radcore.imaging.scans import Identity, Scan, corners
from radcore.imaging.slicing import stacked

# Rounding in a header moves a voxel by a small part of its size; another scan's grid does not stay that close.
_MAX_DRIFT_VOXELS = 0.25
_MAX_CROP_DRIFT_VOXELS = 0.11  # any grid lies within half a voxel of some crop, so a crop has to fit better
_NOTED_DRIFT_VOXELS = 0.05
_MAX_STEP_ERROR = 0.01
_ROUNDED_STEP_MM = 6e-4  # a voxel size written with three decimals


def aligned(mask: Mask, subject: str, scan: Scan, other_form: Geometry | None = None) -> tuple[Mask, list[Finding]]:
    """The mask on the scan's grid. ``other_form`` is the other transform of the mask's file, if its two disagree."""
    if scan.other_form is None and (other_form is None or _is_upright_form(other_form, mask.geometry)):
        return _transferred(mask, subject, scan)
    readings = [(mask, scan), (replace(mask, geometry=other_form or mask.geometry), _by_other_form(scan))]
    results, refusals = [], []
    for one_mask, one_scan in readings:
        try:
            results.append(_transferred(one_mask, subject, one_scan))
        except Refusal as refusal:
            refusals.append(refusal)
    if not results:
        raise refusals[0]
    if refusals or not _same_voxels(results[0][0], results[1][0]):
        raise _forms_disagree(mask, subject, scan, other_form)
    return results[0][0], results[0][1] + _other_form_spacing(scan)


def laid_over(mask: Mask, source: Scan, scan: Scan) -> Mask:
    """The mask of the file ``source`` on a 2D image, pixel for pixel, where one of the two has no position."""
    if mask.geometry.shape != scan.geometry.shape:
        ours, theirs = (" × ".join(map(str, one.geometry.shape[::-1])).removesuffix(" × 1") for one in (mask, scan))
        message = f"It has {ours} pixels, and {scan.subject} has {theirs}."
        raise Refusal("other-size", source.subject, message, "Give the image that it was drawn on, at the same size.")
    for one in (source, scan) if source.geometry.axes != scan.geometry.axes else ():
        # DICOM's rows are a picture's. Other formats' are only where ITK wrote them; nibabel's come out transposed.
        if not (one.lacks_pixel_size or one.identity.series or np.allclose(one.geometry.axes[1:], AXIAL[1:])):
            message = f"Nothing says which way up it lies on {scan.subject}, as only one of them has an orientation."
            raise Refusal("other-orientation", source.subject, message, "Save image and mask in the same format.")
    return replace(mask, geometry=scan.geometry)


def check_identity(mask: Identity, subject: str, scan: Scan) -> None:
    """Refuses a DICOM mask of another patient or frame of reference, even if its coordinates happen to fit."""
    image = scan.identity
    if not image.series or mask.series & image.series:
        return
    other_patient = mask.patient and image.patient and mask.patient != image.patient
    if other_patient or (mask.frames and image.frames and not mask.frames & image.frames):
        cause = "another patient's scan" if other_patient else "another scan (their frames of reference differ)"
        message = f"It was drawn on {cause}, not on {scan.subject} ({geometry_text(scan.geometry)})."
        raise Refusal("other-scan", subject, message, "Give the series that it was drawn on.")


def outside(subject: str, covers: str, scan: Scan) -> Refusal:
    message = (
        f"The region lies partly or wholly outside {scan.subject}: it covers {covers}; "
        f"the image is {geometry_text(scan.geometry)}."
    )
    remedy = "Check that both come from the same series, and that the image has all its slices."
    return Refusal("mask-outside", subject, message, remedy)


def _transferred(mask: Mask, subject: str, scan: Scan) -> tuple[Mask, list[Finding]]:
    target = scan.geometry
    if mask.geometry == target:
        return mask, []
    turned = Turn.towards(mask.geometry, target.axes)(mask)
    if _is_rounded_copy(turned.geometry, target):
        return replace(turned, geometry=target), []
    if sorted(mask.geometry.shape) == sorted(target.shape) and not any(mask.geometry.origin):
        remedy = "Save the mask again with the image's header (CopyInformation in SimpleITK, its affine in nibabel)."
        raise _mismatch("lost-geometry", "It has lost its position in the patient", mask, subject, scan, remedy)
    own = corners(turned.corner, np.add(turned.corner, turned.voxels.shape))
    landed = target.indices(turned.geometry.positions(own))
    if (landed < -0.5).any() or (landed > np.subtract(target.shape, 0.5)).any():
        covers = extent_text(mask.geometry, mask.corner, mask.voxels.shape)
        raise outside(subject, f"{covers} of a mask that is {geometry_text(mask.geometry)}", scan)
    shift = np.rint((landed - own).mean(axis=0))
    drift = np.abs(landed - own - shift).max()
    allowed = _MAX_CROP_DRIFT_VOXELS if shift.any() else _MAX_DRIFT_VOXELS
    remedy = "Give the image that it was drawn on, or resample the mask to this image and check the overlay."
    if drift > allowed or _step_errors(turned.geometry, target).max() > _MAX_STEP_ERROR:
        raise _mismatch("other-grid", "Its voxels do not coincide with the image's", mask, subject, scan, remedy)
    if shift[np.equal(turned.geometry.shape, target.shape)].any():  # no crop, since it is as long as the image
        cause = "It has the image's size but lies elsewhere, as the mask of another scan does"
        raise _mismatch("other-scan", cause, mask, subject, scan, remedy)
    findings = []
    if drift > _NOTED_DRIFT_VOXELS:
        message = f"Its voxels lie up to {drift:.2f} of a voxel from those of {scan.subject}; the nearest were taken."
        findings.append(Finding("shifted-grid", Severity.WARNING, subject, message, "Check the overlay."))
    return replace(turned, geometry=target, corner=as_index(turned.corner + shift)), findings


def _is_rounded_copy(grid: Geometry, target: Geometry) -> bool:
    difference = np.abs(grid.affine - target.affine)
    close = difference[:3, :3].max() < _ROUNDED_STEP_MM * max(1, *target.spacing)
    return grid.shape == target.shape and close and difference[:3, 3].max() < _NOTED_DRIFT_VOXELS * min(target.spacing)


def _is_upright_form(other_form: Geometry, grid: Geometry) -> bool:
    """Whether a qform differs only by a slight tilt of the gantry, which it cannot hold."""
    return not is_sheared(grid) and np.allclose(other_form.affine, stacked(grid).affine, rtol=0, atol=1e-4)


def _step_errors(grid: Geometry, target: Geometry) -> np.ndarray:
    errors = np.linalg.norm((grid.affine - target.affine)[:3, :3], axis=0) / target.spacing
    return np.where(np.array(grid.shape) > 1, errors, 0)  # a single slice has no step to the next


def _mismatch(code: str, cause: str, mask: Mask, subject: str, scan: Scan, remedy: str) -> Refusal:
    both = f"the mask is {geometry_text(mask.geometry)}; {scan.subject} is {geometry_text(scan.geometry)}"
    return Refusal(code, subject, f"{cause}: {both}.", remedy)


def _by_other_form(scan: Scan) -> Scan:
    return replace(scan, geometry=scan.other_form or scan.geometry)


def _same_voxels(first: Mask, second: Mask) -> bool:
    return first.corner == second.corner and np.array_equal(first.voxels, second.voxels)


def _forms_disagree(mask: Mask, subject: str, scan: Scan, other_form: Geometry | None) -> Refusal:
    name, one, other = (
        (subject, mask.geometry, other_form) if other_form else (scan.subject, scan.geometry, scan.other_form)
    )
    message = (
        "Its two transforms (sform and qform) disagree, and the choice changes which voxels are the lesion: "
        f"one gives {geometry_text(one)}; the other {geometry_text(other or one)}."
    )
    return Refusal("forms-disagree", name, message, "Save it again with the right transform in both fields.")


def _other_form_spacing(scan: Scan) -> list[Finding]:
    if scan.other_form is None or np.allclose(scan.other_form.spacing, scan.geometry.spacing, rtol=1e-3):
        return []
    message = (
        f"Its sform and qform give different voxel sizes. Sizes follow {geometry_text(scan.geometry)}, "
        f"not {geometry_text(scan.other_form)}."
    )
    return [Finding("forms-disagree", Severity.WARNING, scan.subject, message, "Check which is the scanner's.")]
