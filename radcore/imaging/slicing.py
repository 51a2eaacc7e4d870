"""Scans whose slices form no even, right-angled grid: a tilted gantry, or a spacing that changes.

No value is interpolated. Tilted slices move by whole pixels, and a mask moves with them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import Geometry, as_index, as_vector
from radcore.domain.images import Mask
from radcore.domain.references import DicomReferences
from radcore.imaging import limits
from radcore.imaging.grids import geometry_text, is_sheared, skew_degrees
from radcore.imaging.orientation import Turn
from radcore.imaging.scans import Block, Identity, Scan, Segment, Slicing, Wanted


def straightened(scan: Scan) -> Scan:
    """The scan on a right-angled grid that holds all its slices, each within half a pixel of its true place."""
    tilted = scan.geometry
    if not is_sheared(tilted):
        return scan
    offsets, upright = _offsets(tilted), stacked(tilted)
    shape = as_index(np.add(tilted.shape, [0, *offsets.max(axis=0)]))
    limits.check_size(scan.subject, shape)
    spacing = (tilted.spacing[0] * float(np.dot(tilted.axes[0], upright.axes[0])), *tilted.spacing[1:])
    geometry = Geometry(shape, spacing, as_vector(tilted.positions([0, *-offsets[0]])), upright.axes)
    message = (
        f"Its slices are sheared by {skew_degrees(tilted):.1f}°, as by a tilted gantry. "
        "Each was moved by whole pixels onto a right-angled grid."
    )
    return replace(
        scan,
        geometry=geometry,
        blocks=partial(_shifted_blocks, scan, offsets),
        other_form=None,
        references=scan.references and _with_corners(scan.references, offsets),
        slicing=scan.slicing or Slicing(tilted, scan.other_form or upright),
        findings=(*scan.findings, Finding("gantry-tilt", Severity.NOTE, scan.subject, message)),
    )


def stacked(geometry: Geometry) -> Geometry:
    """The grid that a program gives these slices when it ignores their tilt, as ITK does."""
    normal = np.cross(*geometry.axes[1:])
    normal *= np.sign(normal @ geometry.axes[0]) / np.linalg.norm(normal)
    return replace(geometry, axes=(as_vector(normal), *geometry.axes[1:]))


def placed_on_slices(segment: Segment, subject: str, scan: Scan) -> tuple[Mask, list[Finding]]:
    """The segment on the scan's grid, from whichever grid of the scan's slices it was drawn on."""
    if not (slicing := scan.slicing):
        return segment.place(scan)
    grid, other_form = slicing.acquired, None
    if segment.identity == Identity():  # a label map; DICOM masks give true positions
        source = segment.own_grid(scan)
        grid = _drawn_on(Turn.towards(source.geometry, grid.axes).geometry(source.geometry), subject, scan, slicing)
        other_form = slicing.stacked if source.other_form and is_sheared(grid) else None
    mask, findings = segment.place(replace(scan, geometry=grid, other_form=other_form, slicing=None))
    if not mask.count:
        return replace(mask, geometry=scan.geometry), findings
    if grid is slicing.stacked:
        mask = replace(mask, corner=as_index(np.subtract(mask.corner, [slicing.first, 0, 0])))
    check_clear_of_changes(mask, subject, scan)
    if grid is not scan.geometry and is_sheared(slicing.acquired):
        mask = _shifted(mask, _offsets(slicing.acquired))
    return replace(mask, geometry=scan.geometry), findings


def check_clear_of_changes(mask: Mask, subject: str, scan: Scan) -> None:
    """Refuses a region that reaches a slice at which the spacing changes, as that slice has no one thickness."""
    if slicing := scan.slicing:
        count, slices = slicing.acquired.shape[0], mask.box[0]
        has_more_before, has_more_after = slicing.first > 0, slicing.first + count < slicing.stacked.shape[0]
        if slices.start < has_more_before or slices.stop > count - has_more_after:
            raise across_changes(subject, scan.subject, slicing)


def across_changes(subject: str, scan_name: str, slicing: Slicing) -> Refusal:
    message = f"The region is not within the evenly spaced slices of {scan_name} that were read. {slicing.spacings}"
    remedy = "Export the complete series, or only evenly spaced slices that hold the whole region."
    return Refusal("uneven-spacing", subject, message, remedy)


def _drawn_on(own: Geometry, subject: str, scan: Scan, slicing: Slicing) -> Geometry:
    """The grid that a label map means. Its step between slices shows whether it was drawn on the stacked ones."""
    if is_sheared(own):
        return slicing.acquired
    off_stacked, off_true = (abs(own.spacing[0] - grid.spacing[0]) for grid in (slicing.stacked, scan.geometry))
    if off_stacked <= off_true and own.shape != scan.geometry.shape:
        return slicing.stacked
    if own.shape == slicing.stacked.shape:
        by_position = own.indices(slicing.acquired.origin)[0]
        if is_sheared(slicing.acquired) or abs(by_position - slicing.first) > 0.5:
            message = (
                f"It has a slice for each slice of {scan.subject}, but not at their tilted or uneven positions: "
                f"the mask is {geometry_text(own)}; the image is {geometry_text(slicing.acquired)}."
            )
            remedy = "Give it as DICOM SEG or RTSTRUCT, or with the image that it was drawn on."
            raise Refusal("other-grid", subject, message, remedy)
    return scan.geometry


def _offsets(tilted: Geometry) -> NDArray[np.int_]:
    """The row and column of the right-angled grid at which each slice starts."""
    drift = np.array(tilted.axes[1:]) @ tilted.axes[0] * tilted.spacing[0] / tilted.spacing[1:]
    offsets = np.rint(np.outer(np.arange(tilted.shape[0]), drift)).astype(int)
    return np.asarray(offsets - offsets.min(axis=0))


def _with_corners(references: DicomReferences, offsets: NDArray[np.int_]) -> DicomReferences:
    placed = zip(references.slices, offsets.tolist(), strict=True)
    return replace(references, slices=tuple(replace(one, corner=(row, column)) for one, (row, column) in placed))


def _shifted_blocks(scan: Scan, offsets: NDArray[np.int_], wanted: Wanted) -> Iterator[Block]:
    margins = np.stack([offsets, offsets.max(axis=0) - offsets], axis=-1)
    for start, block in scan.blocks(wanted):
        for index, plane in enumerate(block, start):
            yield index, np.pad(plane, margins[index], mode="edge")[None]


def _shifted(mask: Mask, offsets: NDArray[np.int_]) -> Mask:
    own = offsets[mask.box[0]]
    margins = np.stack([own - own.min(axis=0), own.max(axis=0) - own], axis=-1)
    voxels = np.array([np.pad(plane, margin) for plane, margin in zip(mask.voxels, margins, strict=True)])
    return Mask.trimmed(voxels, mask.geometry, as_index(np.add(mask.corner, [0, *own.min(axis=0)])), mask.name)
