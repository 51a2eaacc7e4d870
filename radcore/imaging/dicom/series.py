"""The image series among DICOM files, each checked and read as one volume."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import as_vector
from radcore.domain.images import Acquisition, modality_named
from radcore.domain.references import DicomReferences, SourceSlice, valid_uid
from radcore.imaging import limits
from radcore.imaging.dicom.frames import Frame, check_pixels, frames_of, pixels
from radcore.imaging.dicom.instances import Instance, decoding
from radcore.imaging.dicom.planar import CONVERTED_MODALITIES, PLANAR_MODALITIES, planar_scan
from radcore.imaging.dicom.rescale import Rescale, rescale_of
from radcore.imaging.dicom.spacing import EXPORT_AGAIN, Run, even_runs, spacings_text, spanning_grid
from radcore.imaging.dicom.stacks import SAME_PLANE_MM, Stack, heights, phases_of, stacks_of
from radcore.imaging.dicom.tags import Tags, tag_name
from radcore.imaging.scans import Block, Identity, Scan, Series, Slicing, Wanted
from radcore.imaging.slicing import stacked, straightened

_NOT_SCANS = ("SEG", "RTDOSE", "RTIMAGE")


def series_among(instances: Sequence[Instance], subject: str) -> list[Series]:
    frames = [
        frame for one in instances if one.has_pixels and one.modality not in _NOT_SCANS for frame in frames_of(one)
    ]
    placed = [frame for frame in frames if frame.is_placed]
    kinds = PLANAR_MODALITIES if placed else (*PLANAR_MODALITIES, *CONVERTED_MODALITIES)
    planar = [frame for frame in frames if frame.instance.modality in kinds and not (frame.index or frame.is_placed)]
    if frames and not (placed or planar):
        raise frames[0].unplaced()
    stacks = stacks_of(placed)
    stacks = [stack for stack in stacks if _is_volume(stack)] or stacks
    notes: tuple[Finding, ...] = ()
    if left_out := len(frames) - len(planar) - sum(map(len, stacks)):
        message = f"Localisers, screenshots and single images were left out ({left_out})."
        notes = (Finding("images-left-out", Severity.NOTE, subject, message),)
    stacks.sort(key=lambda stack: stack[0].tags.integer("SeriesNumber"))
    volumes = [series for stack in stacks for series in _phases(stack, subject, notes)]
    return volumes + [_planar(frame, str(frame.instance.file) if planar[1:] else subject) for frame in planar]


def identity_of(tags: Tags, series: Collection[str], frames: Sequence[str] = ()) -> Identity:
    frames = frames or [tags.text("FrameOfReferenceUID")]
    return Identity(frozenset(filter(None, frames)), frozenset(filter(None, series)), tags.digest("PatientID"))


def _is_volume(stack: Stack) -> bool:
    return np.ptp(heights(stack)) > SAME_PLANE_MM and not stack[0].is_localiser


def _phases(stack: Stack, subject: str, notes: tuple[Finding, ...]) -> Iterator[Series]:
    tags, modality = stack[0].tags, stack[0].instance.modality
    number, description, uid = map(tags.text, ("SeriesNumber", "SeriesDescription", "SeriesInstanceUID"))
    name = description or f"series {number or 1}"
    identity, phases = identity_of(tags, [uid]), phases_of(stack)
    for count, phase in enumerate(phases, 1):
        aliases = [name, number, f"series {number}", uid, modality, *([f"phase {count}"] if len(phases) > 1 else [])]
        rows, columns = phase[0].instance.size
        b_value = phase[0].tags.number("DiffusionBValue") if phases[1:] else None
        weighting = "" if b_value is None else f", b = {b_value:g}"
        aliases += [] if b_value is None else [f"b{b_value:g}"]
        yield Series(
            f"{name}, phase {count}" if len(phases) > 1 else name,
            partial(_opened, phase, subject, identity, notes),
            tuple(filter(None, aliases)),
            f"{modality} series {number or '?'}, {len(phase)} slices of {columns} × {rows}{weighting}",
            identity,
            files=tuple(dict.fromkeys(frame.instance.file for frame in stack)),
            modality=modality,
            depth=len(phase),
            is_derived="DERIVED" in tags.text("ImageType"),
            is_auxiliary=not _is_volume(stack),
        )


def _planar(frame: Frame, subject: str) -> Series:
    """A 2D image stands alone, whatever else its series holds, so its own UID is what a mask refers to."""
    tags, file, (rows, columns) = frame.tags, frame.instance.file, frame.instance.size
    view = f"{tags.text('ImageLaterality')} {tags.text('ViewPosition')}".strip()
    identity = identity_of(tags, [tags.text("SOPInstanceUID")])

    def opened() -> Scan:
        with decoding(subject):
            scan, acquisition = planar_scan(frame, subject), replace(_acquisition(frame, None), is_2d=True)
            findings, references = (*scan.findings, *_lossy([frame], subject)), _references([frame])
            return replace(scan, acquisition=acquisition, identity=identity, findings=findings, references=references)

    name = view or tags.text("SeriesDescription") or "image"
    aliases = (file.name, file.name.removesuffix(".dcm"), tags.text("SeriesDescription"), frame.instance.modality)
    detail = f"{frame.instance.modality} image of {columns} × {rows}".strip()
    return Series(
        name,
        opened,
        tuple(filter(None, aliases)),
        detail,
        identity,
        files=(file,),
        modality=frame.instance.modality,
        depth=1,
        is_auxiliary=frame.instance.modality in CONVERTED_MODALITIES,
    )


def _opened(stack: Stack, subject: str, identity: Identity, notes: tuple[Finding, ...]) -> Scan:
    limits.check_size(subject, (len(stack), *stack[0].instance.size))
    with decoding(subject):
        for instance in dict.fromkeys(frame.instance for frame in stack):
            check_pixels(instance, len(frames_of(instance)) if instance.frame_count > 1 else 1)
        _check_alike(stack, subject)
        runs = even_runs(stack, subject)
        rescale = rescale_of(stack, subject)
        findings = (*notes, *rescale.findings, *_lossy(stack, subject))

        def scan_of(run: Run) -> Scan:
            blocks = partial(_blocks, stack, run, rescale)
            own = stack[run.first : run.first + run.geometry.shape[0]]
            acquisition, references = _acquisition(own[0], rescale.unit), _references(own)
            scan = Scan(subject, run.geometry, blocks, acquisition, None, identity, findings, references=references)
            return straightened(scan if len(own) == len(stack) else _as_part(scan, stack, run, runs))

        parts = tuple(map(scan_of, runs))
    longest = max(parts, key=lambda part: part.geometry.shape[0])
    return replace(longest, parts=parts) if parts[1:] else longest


def _as_part(scan: Scan, stack: Stack, run: Run, runs: list[Run]) -> Scan:
    count, spacings = run.geometry.shape[0], spacings_text(stack, runs)
    low, high = heights(stack)[[run.first, run.first + count - 1]]
    message = f"{spacings} Only the {count} slices from {low:.1f} to {high:.1f} mm were read."
    finding = Finding("uneven-spacing", Severity.WARNING, scan.subject, message, "Check that the export is complete.")
    slicing = Slicing(run.geometry, stacked(spanning_grid(stack, scan.subject)), run.first, spacings)
    return replace(scan, slicing=slicing, findings=(*scan.findings, finding))


def _check_alike(stack: Stack, subject: str) -> None:
    first = stack[0]
    if "MOSAIC" in first.tags.text("ImageType"):
        message = "Each of its images is a mosaic of many slices."
        raise Refusal("mosaic", subject, message, "Convert it to NIfTI with dcm2niix.")
    for frame in stack:
        spacings = zip(frame.pixel_spacing, first.pixel_spacing, strict=True)
        if frame.instance.size != first.instance.size or any(abs(a - b) > 1e-4 * b for a, b in spacings):
            both = " and ".join(
                f"{one.instance.size[1]} × {one.instance.size[0]} pixels of {one.pixel_spacing[1]:g} × "
                f"{one.pixel_spacing[0]:g} mm ({one.instance.file.name})"
                for one in (first, frame)
            )
            raise Refusal("uneven-slices", subject, f"Its slices differ in size: {both}.", EXPORT_AGAIN)


def _is_lossy(stack: Stack) -> bool:
    return any(frame.tags.text("LossyImageCompression") == "01" for frame in stack)


def _lossy(stack: Stack, subject: str) -> list[Finding]:
    if not _is_lossy(stack):
        return []
    message = f"It was compressed with loss ({tag_name('LossyImageCompression')}), which alters texture."
    return [Finding("lossy", Severity.WARNING, subject, message, "Use the original series if you can.")]


def _acquisition(frame: Frame, unit: str | None) -> Acquisition:
    tags, modality = frame.tags, frame.instance.modality
    return Acquisition(
        modality=modality_named(modality),
        unit=unit,
        manufacturer=tags.text("Manufacturer") or None,
        scanner=tags.text("ManufacturerModelName") or None,
        kernel=tags.text("ConvolutionKernel") or None,
        kvp=tags.number("KVP"),
        slice_thickness=tags.number("SliceThickness"),
        field_strength=tags.number("MagneticFieldStrength"),
        repetition_time=tags.number("RepetitionTime"),
        echo_time=tags.number("EchoTime") or tags.number("EffectiveEchoTime"),
    )


def _references(stack: Stack) -> DicomReferences:
    def uid(frame: Frame, keyword: str) -> str:
        return valid_uid(frame.instance.tags.text(keyword))

    first = stack[0]
    slices = tuple(
        SourceSlice(
            uid(frame, "SOPClassUID"),
            uid(frame, "SOPInstanceUID"),
            frame.index + 1 if frame.instance.frame_count > 1 else None,
            as_vector(frame.position) if first.is_placed else None,
        )
        for frame in stack
    )
    return DicomReferences(
        uid(first, "StudyInstanceUID"),
        uid(first, "SeriesInstanceUID"),
        uid(first, "FrameOfReferenceUID"),
        first.instance.size,
        (as_vector(first.orientation[:3]), as_vector(first.orientation[3:])) if first.is_placed else None,
        slices,
        _is_lossy(stack),
    )


def _blocks(stack: Stack, run: Run, rescale: Rescale, wanted: Wanted) -> Iterator[Block]:
    chosen = [index for index in range(run.geometry.shape[0]) if wanted(index, index + 1)]
    for index, stored in zip(chosen, pixels([stack[run.first + index] for index in chosen]), strict=True):
        yield index, rescale.applied(run.first + index, stored)[None]
