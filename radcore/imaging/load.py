"""From files or images in memory to a Volume and a Mask on one grid."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import Box, Geometry, corner_of, shifted
from radcore.domain.images import Acquisition, Mask, Volume
from radcore.imaging.checksums import read_to_end
from radcore.imaging.choices import choose
from radcore.imaging.misregistration import SURROUNDINGS_MM, SourceScan, check_carried, check_shared
from radcore.imaging.patches import is_scattered
from radcore.imaging.pixel_size import PixelSize
from radcore.imaging.placement import Placement, fitting, part_holding, place_segment
from radcore.imaging.scans import Block, Scan, Segment, Series, every_slice, no_voxels
from radcore.imaging.sources import Source, as_measured, is_same_source, list_segments, list_series, subject_of

Choice = str | int | None
Loaded = tuple[Volume, Mask, list[Finding]]
ReadSegments = Callable[[Source], list[Segment]]  # ``marked_segments``, or one that remembers what it gave

_THREAD_PAYS_VOXELS = 2**20
_MOST_EARLY_BYTES = 2**25


@dataclass(frozen=True)
class RegionFiles:
    """An image and its mask, as paths or in memory. ``series`` and ``label`` choose where they hold several."""

    image: Source
    mask: Source
    series: Choice = None
    label: Choice = None
    pixel_size: PixelSize | None = None


def marked_segments(mask: Source) -> list[Segment]:
    """The mask's segments. Refuses a mask that has none."""
    if segments := list_segments(mask):
        return segments
    remedy = "Check that the segmentation was saved into it."
    raise Refusal("empty-mask", subject_of(mask, "mask"), "The mask is empty.", remedy)


def choose_segment(mask: Source, label: Choice, read: ReadSegments = marked_segments) -> Segment:
    return choose(read(mask), label, subject_of(mask, "mask"), "label")


def load_region(
    image: Source,
    mask: Source,
    *,
    label: Choice = None,
    series: Choice = None,
    margin_mm: float | None = None,
    correct_mask: bool = False,
    pixel_size: PixelSize | None = None,
) -> Loaded:
    """One region and its image: the voxels within ``margin_mm`` of its bounding box, or all of them for None.

    A scattered region's image may be 0 beyond that margin around each of its pieces.
    """
    offered = list_series(image, pixel_size)
    return read_region(RegionFiles(image, mask, series, label), offered, (), margin_mm, correct_mask)


def load_mask_alone(
    mask: Source, label: Choice = None, pixel_size: PixelSize | None = None, read: ReadSegments = marked_segments
) -> Loaded:
    """One region on its file's own grid, with a blank image: enough for its shape."""
    segment, subject = choose_segment(mask, label, read), subject_of(mask, "mask")
    if not segment.has_voxels:
        message = "It holds contours, which become voxels only on a scan's grid."
        raise Refusal("no-grid", subject, message, "Give the scan that it was drawn on too.")
    scan = as_measured(segment.own_grid(Scan(subject, Geometry((1, 1, 1), (1.0, 1.0, 1.0)), no_voxels)), pixel_size)
    placed = place_segment(segment, subject, scan)
    blank = np.zeros(scan.geometry.shape, np.uint8)  # its pages are never written, so they take no memory
    return Volume(blank, scan.geometry, Acquisition(is_2d=scan.acquisition.is_2d)), placed.mask, placed.findings


def load_lesion(
    sources: Mapping[str, RegionFiles], margin_mm: float | None, correct_mask: bool = False
) -> dict[str, Loaded]:
    """One lesion on each of a patient's series, by name. A mask that several of them name serves them all."""
    offered = {name: list_series(files.image, files.pixel_size) for name, files in sources.items()}

    def siblings(name: str) -> list[Series]:
        return [
            Series(other, partial(_opened, files, offered[other]))
            for other, files in sources.items()
            if other != name and is_same_source(files.mask, sources[name].mask)
        ]

    return {
        name: read_region(files, offered[name], siblings(name), margin_mm, correct_mask, name)
        for name, files in sources.items()
    }


def read_region(
    files: RegionFiles,
    offered: Sequence[Series],
    siblings: Sequence[Series],
    margin_mm: float | None,
    correct_mask: bool = False,
    name: str = "",
    read: ReadSegments = marked_segments,
) -> Loaded:
    """As ``load_region``, for the series ``name``, among those ``offered``. Its ``siblings`` share the mask."""
    subject, mask_subject = subject_of(files.image, "image"), subject_of(files.mask, "mask")
    candidates, findings, chosen = offered, list[Finding](), list[Segment]()

    def segment() -> Segment:
        if not chosen:
            chosen.append(choose_segment(files.mask, files.label, read))
        return chosen[0]

    if files.series is None and len(offered) > 1:
        candidates, findings = _referenced_first(segment(), offered, subject)
    scan = _opened(files, candidates)
    if scan.subject == mask_subject and not scan.identity.series:
        remedy = "Give the scan as the image; or, for shape features only, give the mask alone."
        raise Refusal("not-an-image", scan.subject, "It is given as both image and mask.", remedy)

    if scan.parts:
        scan = part_holding(segment(), mask_subject, scan, [*siblings, *referenced(segment(), offered)])

    def place() -> Placement:
        return place_segment(segment(), mask_subject, scan, [*siblings, *referenced(segment(), offered)], correct_mask)

    def box_around(placed: Placement, least_mm: float = 0) -> Box:
        grid = scan.geometry
        return grid.box if margin_mm is None else grid.grown(placed.mask.box, max(margin_mm, least_mm))

    blocks: Iterator[Block] | None = None
    if _inflates_long(scan):
        with ThreadPoolExecutor(1) as pool:
            placing, later, early = pool.submit(place), scan.blocks(every_slice), list[Block]()
            # Which slices matter is not known until the mask is read, so the first ones are held meanwhile.
            while not placing.done() and len(early) * (early[0][1].nbytes if early else 0) < _MOST_EARLY_BYTES:
                if (block := next(later, None)) is None:
                    break
                early.append(block)
            placed, blocks = placing.result(), chain(early, later)
    else:
        placed = place()
    box = box_around(placed, SURROUNDINGS_MM if placed.is_shared else 0)
    parts = [box]
    if margin_mm is not None and not placed.is_shared and is_scattered(placed.mask):
        parts = [scan.geometry.grown(part, margin_mm) for part in placed.mask.parts]
    volume = _assembled(scan, blocks or _blocks_of(scan, box), box, parts)
    findings += check_placement(placed, segment(), mask_subject, scan, volume)
    if placed.is_shared and name not in subject:  # or nothing would say which series a finding is about
        findings = [replace(one, subject=f"{one.subject} ({name})") for one in findings]
    if placed.is_shared and (box := box_around(placed)) != volume.box:
        volume = replace(volume, voxels=volume.within(box).copy(), corner=corner_of(box))
    return volume, placed.mask, [*scan.findings, *findings]


def check_placement(placed: Placement, segment: Segment, subject: str, scan: Scan, volume: Volume) -> list[Finding]:
    """The placement's findings, and a warning if a shared mask misses the lesion. ``volume`` is of ``scan``."""
    check_region(volume, placed.mask, scan.subject)
    if not placed.is_shared:
        return placed.findings

    def origins() -> Iterator[SourceScan]:
        for series, source, drawn in fitting(segment, subject, placed.origins):
            with suppress(Refusal):  # a faulty series is refused in its own row
                yield SourceScan(
                    series.name, read_box(source, source.geometry.grown(drawn.box, SURROUNDINGS_MM)), drawn
                )

    if placed.is_carried:
        return placed.findings + check_carried(volume, placed.mask, scan.subject, next(origins(), None))
    return placed.findings + check_shared(volume, placed.mask, scan.subject, origins())


def load_image(image: Source, series: Choice = None) -> tuple[Volume, list[Finding]]:
    """A whole scan, with its findings."""
    scan = open_scan(image, series)
    return read_box(scan, scan.geometry.box), list(scan.findings)


def open_scan(image: Source, series: Choice = None) -> Scan:
    """A scan's checked header, without its voxels."""
    return choose(list_series(image), series, subject_of(image, "image"), "series").open()


def read_box(scan: Scan, box: Box) -> Volume:
    return _assembled(scan, _blocks_of(scan, box), box, [box])


def check_region(volume: Volume, mask: Mask, subject: str) -> None:
    """Refuses an image that has no value somewhere in the region."""
    if volume.voxels.dtype.kind == "f" and (
        bad := np.count_nonzero(~np.isfinite(volume.within(mask.box)[mask.voxels]))
    ):
        if volume.acquisition.is_2d:
            message = f"{bad:,} of the region's {mask.count:,} pixels are in colour, or have no value."
            raise Refusal("no-value", subject, message, "Export the image without Doppler, tint or annotations.")
        message = f"{bad:,} of the region's {mask.count:,} voxels have no value (NaN or infinite) in this image."
        remedy = "Mend the image or the range of its DICOM value mapping, or leave those voxels out of the mask."
        raise Refusal("no-value", subject, message, remedy)


def referenced(segment: Segment, offered: Sequence[Series]) -> list[Series]:
    """The series that a DICOM mask itself names."""
    return [series for series in offered if series.identity.series & segment.identity.series]


def _referenced_first(
    segment: Segment, offered: Sequence[Series], subject: str
) -> tuple[Sequence[Series], list[Finding]]:
    """The one series that a DICOM mask names, or else all of them."""
    if len(named := referenced(segment, offered)) != 1:
        return offered, []
    message = f'Of its {len(offered)} series, the mask refers to "{named[0].name}", which was used.'
    return named, [Finding("referenced-series", Severity.NOTE, subject, message)]


def _opened(files: RegionFiles, offered: Sequence[Series]) -> Scan:
    return choose(offered, files.series, subject_of(files.image, "image"), "series").open()


def _inflates_long(scan: Scan) -> bool:
    return scan.inflates_whole and math.prod(scan.geometry.shape) > _THREAD_PAYS_VOXELS


def _blocks_of(scan: Scan, box: Box) -> Iterator[Block]:
    return scan.blocks(lambda start, stop: start < box[0].stop and stop > box[0].start)


def _assembled(scan: Scan, blocks: Iterator[Block], box: Box, parts: Sequence[Box]) -> Volume:
    """The image over ``box``. Only ``parts`` need be written, and zeros that never are take no memory."""
    corner, voxels = corner_of(box), np.empty((0, 0, 0))
    for start, block in blocks:
        stop = start + len(block)
        if not voxels.size:
            voxels = np.zeros([side.stop - side.start for side in box], block.dtype)
        # A gap among floats takes the nearest value, which must be a real one.
        for slab, rows, columns in [box] if block.dtype.kind == "f" else parts:
            if (low := max(start, slab.start)) < (high := min(stop, slab.stop)):
                voxels[shifted((slice(low, high), rows, columns), corner)] = block[
                    low - start : high - start, rows, columns
                ]
        if stop >= box[0].stop:
            break
    read_to_end(blocks, _inflates_long(scan))
    return Volume(voxels, scan.geometry, scan.acquisition, corner, scan.references)
