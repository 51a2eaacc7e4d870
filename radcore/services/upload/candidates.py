"""The series of an image and the labels of a mask, with pictures to choose by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from radcore.domain.findings import Finding, Refusal
from radcore.domain.images import Mask, Volume
from radcore.figures.thumbnail import section_thumbnail, thumbnail
from radcore.imaging.load import check_placement, marked_segments, read_box
from radcore.imaging.placement import place_segment
from radcore.imaging.scans import Scan, Series
from radcore.imaging.sources import Source, stored_series

_MOST_PICTURES = 24


@dataclass(frozen=True, eq=False)
class Candidate:
    """A series or a label to choose. One that cannot be used has a ``problem``, and no ``mask``."""

    name: str
    detail: str
    picture: bytes | None = None
    problem: Finding | None = None
    mask: Mask | None = None
    findings: tuple[Finding, ...] = ()


def series_candidates(image: Source) -> Iterator[Candidate]:
    """The image's series, with a picture of each if there are several."""
    found = stored_series(image)
    for index, series in enumerate(found):
        candidate = Candidate(series.name, series.detail)
        try:
            yield (
                replace(candidate, picture=section_thumbnail(middle_slice(series.open())))
                if found[1:] and index < _MOST_PICTURES
                else candidate
            )
        except Refusal as refusal:
            yield replace(candidate, problem=refusal.finding)


def region_candidates(
    source: Source, subject: str, scan: Scan, volume: Volume, siblings: Sequence[Series] = ()
) -> Iterator[Candidate]:
    """Each label on the scan's grid, with a picture if there is a choice."""
    found = marked_segments(source)
    for segment in found:
        candidate = Candidate(segment.name, segment.detail)
        try:
            placed = place_segment(segment, subject, scan, siblings)
            mask, findings = placed.mask, check_placement(placed, segment, subject, scan, volume)
        except Refusal as refusal:
            yield replace(candidate, problem=refusal.finding)
            continue
        picture = thumbnail(volume, mask) if found[1:] else None
        yield replace(candidate, picture=picture, mask=mask, findings=tuple(findings))


def middle_slice(scan: Scan) -> Volume:
    slices, rows, columns = scan.geometry.box
    return read_box(scan, (slice(slices.stop // 2, slices.stop // 2 + 1), rows, columns))
