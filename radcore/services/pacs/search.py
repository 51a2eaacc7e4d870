"""Finding a patient's examinations, and showing what one holds."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

from radcore.domain.findings import Finding, Refusal
from radcore.domain.names import counted
from radcore.figures.thumbnail import section_thumbnail
from radcore.imaging.files import MemoryFile
from radcore.imaging.sources import stored_series
from radcore.pacs.archive import Archive
from radcore.pacs.connection import Connection
from radcore.pacs.records import Examination, PacsSeries
from radcore.services.pacs.fetching import ContourFile, contour_files
from radcore.services.pacs.use import Pacs
from radcore.services.upload.candidates import Candidate, middle_slice

_MOST_PICTURES = 40
_MOST_PREVIEW_PIXELS = 2**25
_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class SeriesOffer:
    """A scan to open, with the files of the ``contours`` that may lie on it."""

    series: PacsSeries
    tile: Candidate
    contours: Sequence[ContourFile] = field(repr=False)


@dataclass(frozen=True, eq=False)
class ExaminationView:
    """``others`` are the series that are neither scans nor contours. ``findings`` name the contours that are unread."""

    offers: Sequence[SeriesOffer]
    others: Sequence[PacsSeries]
    findings: Sequence[Finding]


def find_examinations(pacs: Pacs, patient: str = "", accession: str = "") -> list[Examination]:
    with pacs.using("searched the PACS") as use:
        found = use.archive.find(patient, accession)
        use.examinations, use.detail = {one.uid for one in found}, counted(len(found), "examination")
    return found


def view_examination(pacs: Pacs, examination: Examination) -> ExaminationView:
    with pacs.using("looked at an examination in the PACS", examination.uid) as use:
        held = use.archive.series_of(use.archive.examination(examination.uid))
        scans = [one for one in held if one.is_scan]
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            drawn = threads.map(partial(_picture, use.archive.connection), scans[:_MOST_PICTURES])
            contours, findings = contour_files(use.archive, held)
            pictures = dict(zip(scans, drawn, strict=False))
        use.detail = f"{len(held)} series"
    offers = []
    for series in scans:
        own = [one for one in contours if one.may_lie_on(series, held)]
        regions = sum(len(one.regions) for one in own)
        facts = (
            series.modality,
            series.count and counted(series.count, "image"),
            regions and counted(regions, "contour"),
        )
        tile = Candidate(series.title, ", ".join(map(str, filter(None, facts))), pictures.get(series))
        offers.append(SeriesOffer(series, tile, own))
    return ExaminationView(offers, [one for one in held if not (one.is_scan or one.is_contour)], findings)


def _picture(connection: Connection, series: PacsSeries) -> bytes | None:
    """radcore draws it, since not every archive can. A series without one can still be opened."""
    with suppress(Refusal), closing(Archive(connection)) as archive:
        if content := archive.middle_instance(series, _MOST_PREVIEW_PIXELS):
            [found, *_] = stored_series([MemoryFile("image", content)])
            return section_thumbnail(middle_slice(found.open()))
    return None
