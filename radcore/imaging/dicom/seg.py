"""DICOM Segmentation: binary, label map, or fractional."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Mask
from radcore.imaging import limits
from radcore.imaging.alignment import aligned
from radcore.imaging.dicom.frames import Frame, check_pixels, frames_of, pixels
from radcore.imaging.dicom.instances import Instance
from radcore.imaging.dicom.series import identity_of
from radcore.imaging.dicom.stacks import slices_through
from radcore.imaging.dicom.tags import Tags
from radcore.imaging.labels import joined
from radcore.imaging.scans import Identity, Scan, Segment, no_voxels


def segments_in(instance: Instance) -> Iterator[Segment]:
    tags, frames = instance.tags, frames_of(instance)
    check_pixels(instance, len(frames))
    identity = identity_of(tags, [item.text("SeriesInstanceUID") for item in tags.items("ReferencedSeriesSequence")])
    if not any(frame.is_placed for frame in frames):  # drawn on 2D images, each of which is a series to radcore
        identity = identity_of(tags, [image for frame in frames for image in _source_images(frame)] or identity.series)
    is_label_map = tags.text("SegmentationType") == "LABELMAP"
    owners = [frame.tags.integer("ReferencedSegmentNumber") for frame in frames]
    for segment in tags.items("SegmentSequence"):
        number = segment.integer("SegmentNumber")
        own = [frame for frame, owner in zip(frames, owners, strict=True) if is_label_map or owner == number]
        if own and number:  # a label map's segment 0 is its background
            name = segment.text("SegmentLabel") or str(number)
            place = partial(_place, own, number if is_label_map else None, name, identity)
            yield Segment(
                name, place, partial(_own_grid, frames, identity), (str(number),), f"segment {number}", identity
            )


def _place(
    frames: Sequence[Frame], label: int | None, name: str, identity: Identity, scan: Scan
) -> tuple[Mask, list[Finding]]:
    instance = frames[0].instance
    subject, parts, findings = str(instance.file), [], list[Finding]()
    limits.check_size(subject, (len(frames), *instance.size))
    is_2d = scan.acquisition.is_2d and instance.size == scan.geometry.shape[1:]
    if is_2d:
        frames = [frame for frame in frames if scan.identity.series.intersection(_source_images(frame))]
    for frame, stored in zip(frames, pixels(frames), strict=True):
        if not (frame.is_placed or is_2d):
            raise frame.unplaced()
        inside = stored == label if label else _inside(stored, instance.tags, subject, findings)
        if inside.any() and is_2d:
            parts.append(Mask.trimmed(inside[None], scan.geometry, name=name))
        elif inside.any():
            geometry = frame.geometry(subject, 1, frame.normal * (frame.declared_step or 1.0))
            part, more = aligned(Mask.trimmed(inside[None], geometry, name=name), subject, scan)
            parts.append(part)
            findings += more
    if not parts:
        return Mask.trimmed(np.zeros((1, 1, 1), bool), scan.geometry, name=name), []
    if is_2d:
        return joined(parts), findings
    axis = int(np.argmax(np.abs(np.array(scan.geometry.axes) @ frames[0].normal)))
    framed = np.rint(scan.geometry.indices([frame.position for frame in frames])[:, axis])
    has_every_slice = len(np.unique(framed)) > np.ptp(framed)
    findings += _check_stripes([part.corner[axis] for part in parts], has_every_slice, axis, identity, subject, scan)
    return joined(parts), list({finding.code: finding for finding in findings}.values())


def _check_stripes(
    slices: Sequence[int], has_every_slice: bool, axis: int, mask: Identity, subject: str, scan: Scan
) -> list[Finding]:
    """Refuses frames that skip all or most slices, as those of a thicker series would. An empty frame skips none."""
    gaps = np.diff(np.unique(slices))
    skips = gaps[(gaps > 1) & (gaps <= 3)]
    if not len(gaps) or (gaps.min() == 1 and len(skips) <= max(2, len(gaps) / 2)):
        return []
    step = scan.geometry.spacing[axis]
    message = (
        f"It is drawn every {gaps[gaps > 1].min() * step:.3g} mm, "
        f"but the slices of {scan.subject} are {step:.3g} mm apart."
    )
    if mask.series & scan.identity.series and (len(gaps) == 1 or has_every_slice):
        return [Finding("skipped-slices", Severity.WARNING, subject, message, "Check the overlay.")]
    raise Refusal("skipped-slices", subject, message, "Give the series that it was drawn on, or fill between slices.")


def _source_images(frame: Frame) -> list[str]:
    return [item.text("ReferencedSOPInstanceUID") for item in frame.tags.items("SourceImageSequence")]


def _own_grid(frames: Sequence[Frame], identity: Identity, scan: Scan) -> Scan:
    if unplaced := [frame for frame in frames if not frame.is_placed]:
        raise unplaced[0].unplaced()
    normal, subject = frames[0].normal, str(frames[0].instance.file)
    heights = np.array([frame.position for frame in frames]) @ normal
    lowest = frames[int(heights.argmin())]
    declared = abs(lowest.tags.number("SpacingBetweenSlices") or 0)  # empty slices are left out, so gaps can mislead
    count, step = slices_through(heights, lowest.declared_step or 1.0, declared)
    limits.check_size(subject, (count, *lowest.instance.size))
    # With a tilted gantry, the slices do not follow each other along their normal.
    span = np.subtract(frames[int(heights.argmax())].position, lowest.position)
    geometry = lowest.geometry(subject, count, span / (count - 1) if count > 1 else normal * step)
    return Scan(subject, geometry, no_voxels, identity=identity)


def _inside(stored: NDArray[Any], tags: Tags, subject: str, findings: list[Finding]) -> NDArray[np.bool_]:
    if tags.text("SegmentationType") != "FRACTIONAL":
        return stored > 0
    full = tags.integer("MaximumFractionalValue", 255)
    if ((stored > 0) & (stored < full)).any():
        if tags.text("SegmentationFractionalType") != "OCCUPANCY":
            message = "It holds probabilities, not a region."
            raise Refusal("not-a-mask", subject, message, "Threshold it, and save it as a binary segmentation.")
        message = "It gives the share of each voxel that is occupied; voxels at least half occupied were taken."
        findings.append(Finding("fractional-mask", Severity.WARNING, subject, message, "Check the overlay."))
    return stored >= full / 2
