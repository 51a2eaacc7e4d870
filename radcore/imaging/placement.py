"""Putting a segment on a scan: voxel for voxel if it was drawn there, and otherwise carried, where that is allowed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Mask
from radcore.imaging.alignment import check_identity
from radcore.imaging.carrying import carried_findings, resample_mask
from radcore.imaging.scans import Scan, Segment, Series
from radcore.imaging.slicing import across_changes, check_clear_of_changes, placed_on_slices

UNKNOWN_ORIGIN, OTHER_FRAME = "unknown-origin", "other-frame"

_MISFITS = ("other-grid", "other-scan", "mask-outside", "skipped-slices")  # how a sound mask fails on another grid


@dataclass(frozen=True)
class Placement:
    """A mask on a scan's grid. ``origins`` are the other series that it was, or may have been, drawn on."""

    mask: Mask
    findings: list[Finding]
    origins: Sequence[Series] = ()
    is_carried: bool = False

    @property
    def is_shared(self) -> bool:
        return self.is_carried or bool(self.origins)


def part_holding(segment: Segment, subject: str, scan: Scan, siblings: Sequence[Series] = ()) -> Scan:
    """The scan to measure the segment on: where the spacing of the slices changes, the even stretch that holds it."""
    for part in scan.parts:
        with suppress(Refusal):  # placing it on the scan itself says why none does
            place_segment(segment, subject, part, siblings)
            return part
    return scan


def place_segment(
    segment: Segment, subject: str, scan: Scan, siblings: Sequence[Series] = (), correct_mask: bool = False
) -> Placement:
    """The segment on the scan's grid. ``siblings`` are the patient's other series that it is paired with."""
    check_identity(segment.identity, subject, scan)
    try:
        return _placement(segment, subject, scan, siblings, correct_mask)
    except Refusal as refusal:
        if scan.slicing and scan.slicing.spacings and refusal.finding.code == "mask-outside":
            raise across_changes(subject, scan.subject, scan.slicing) from None
        raise


def _placement(segment: Segment, subject: str, scan: Scan, siblings: Sequence[Series], correct_mask: bool) -> Placement:
    own, theirs = segment.identity, scan.identity
    if own.series and theirs.series and not own.series & theirs.series:
        return _carried(segment, subject, scan, siblings)
    try:
        mask, findings = _placed(segment, subject, scan)
    except Refusal as refusal:
        code = refusal.finding.code
        if own.series & theirs.series:
            raise
        if code in _MISFITS and (siblings or own.frames & theirs.frames):
            return _carried(segment, subject, scan, siblings)
        if correct_mask and code in (*_MISFITS, "lost-geometry"):
            return _corrected(segment, subject, scan)
        if code == "lost-geometry" and next(fitting(segment, subject, siblings), None):
            return _carried(segment, subject, scan, siblings)  # its origin is at zero, like its own image's
        raise
    return Placement(mask, findings, () if own.series & theirs.series else siblings)


def fitting(segment: Segment, subject: str, offered: Sequence[Series]) -> Iterator[tuple[Series, Scan, Mask]]:
    """The series that the segment could have been drawn on, each with the mask on its grid."""
    for series in offered:
        with suppress(Refusal):  # a faulty series is refused in its own row
            scan = part_holding(segment, subject, series.open())
            if not (segment.identity.series and scan.identity.series) or segment.identity.series & scan.identity.series:
                yield series, scan, _placed(segment, subject, scan)[0]


def _placed(segment: Segment, subject: str, scan: Scan) -> tuple[Mask, list[Finding]]:
    mask, findings = placed_on_slices(segment, subject, scan)
    if mask.count < 2:
        message = (
            f'The region "{segment.name}" covers {"one" if mask.count else "no"} voxel, so it has no shape or texture.'
        )
        raise Refusal("tiny-mask", subject, message, "Check the segmentation.")
    return mask, findings


def _carried(segment: Segment, subject: str, scan: Scan, siblings: Sequence[Series]) -> Placement:
    origin, source, drawn = next(fitting(segment, subject, siblings), (None, None, None))
    findings = list[Finding]()
    if source is None or drawn is None:
        source = segment.own_grid(scan)
        drawn, findings = _placed(segment, subject, source)
        if not segment.identity.frames & scan.identity.frames:
            message = "The mask fits none of the series that it is paired with, so it may be another scan's."
            findings.append(Finding(UNKNOWN_ORIGIN, Severity.WARNING, subject, message, "Check the overlay."))
    findings += _check_same_examination(source, subject, scan)
    mask = _resampled(drawn, source, subject, scan)
    findings = carried_findings(drawn, mask, scan.subject, origin.name if origin else None) + findings
    return Placement(mask, findings, [replace(origin, open=lambda: source)] if origin else [], is_carried=True)


def _corrected(segment: Segment, subject: str, scan: Scan) -> Placement:
    source = segment.own_grid(scan)
    drawn, findings = _placed(segment, subject, source)
    message = "The mask lies on another grid than the image, and was resampled to it, as correctMask asks."
    resampled = Finding("resampled-mask", Severity.WARNING, subject, message, "Check that it was drawn on this scan.")
    mask = _resampled(drawn, source, subject, scan, like_pyradiomics=True)
    return Placement(replace(mask, uncorrected=drawn), [*findings, resampled])


def _resampled(drawn: Mask, source: Scan, subject: str, scan: Scan, like_pyradiomics: bool = False) -> Mask:
    mask = resample_mask(drawn, scan.geometry, subject, scan.subject, like_pyradiomics)
    check_clear_of_changes(mask, subject, scan)
    if source.other_form or scan.other_form:
        with suppress(Refusal):
            by_other_form = replace(drawn, geometry=source.other_form or drawn.geometry)
            other = resample_mask(
                by_other_form, scan.other_form or scan.geometry, subject, scan.subject, like_pyradiomics
            )
            if other.corner == mask.corner and np.array_equal(other.voxels, mask.voxels):
                return mask
        message = "Its two transforms (sform and qform) disagree, and the choice changes where the mask is carried."
        remedy = "Save it again with the right transform in both fields."
        raise Refusal("forms-disagree", scan.subject if scan.other_form else source.subject, message, remedy)
    return mask


def _check_same_examination(source: Scan, subject: str, scan: Scan) -> list[Finding]:
    """What the headers of two DICOM series say against a user's pairing."""
    check_identity(replace(source.identity, frames=frozenset()), subject, scan)
    if not (source.identity.frames and scan.identity.frames) or source.identity.frames & scan.identity.frames:
        return []
    message = "The two series have different frames of reference, so a position in one may be elsewhere in the other."
    return [Finding(OTHER_FRAME, Severity.WARNING, scan.subject, message, "Check the overlay.")]
