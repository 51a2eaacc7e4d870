"""A series of the archive as a new case's scan, with the contours that were drawn on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from radcore.domain.findings import Refusal
from radcore.domain.names import counted
from radcore.domain.progress import Progress, no_progress
from radcore.figures.thumbnail import section_thumbnail
from radcore.imaging.load import read_box
from radcore.imaging.scans import Scan, Series, no_voxels
from radcore.imaging.sources import list_series
from radcore.pacs.records import Examination
from radcore.services.pacs.fetching import series_files
from radcore.services.pacs.pseudonyms import pseudonym
from radcore.services.pacs.search import SeriesOffer
from radcore.services.pacs.use import Pacs
from radcore.services.review.upload import UploadedScan
from radcore.services.upload.candidates import Candidate, middle_slice, region_candidates


@dataclass(frozen=True, eq=False)
class OpenedSeries:
    """It holds voxels, and none of the files. ``phases`` name its ``scans``, and ``regions`` go by the same names.

    ``title`` has the patient's id, but no name. ``pseudonym`` is theirs in the open study, or else in none.
    """

    title: str = field(repr=False)
    pseudonym: str
    phases: Sequence[Candidate]
    scans: Mapping[str, UploadedScan]
    regions: Mapping[str, Sequence[Candidate]]


def open_series(
    pacs: Pacs, examination: Examination, offer: SeriesOffer, progress: Progress = no_progress
) -> OpenedSeries:
    with pacs.using("fetched a series from the PACS", examination.uid) as use:
        # Asked for again, as it may have grown since it was listed.
        now = use.archive.series(offer.series.study, offer.series.uid)
        found = list_series(series_files(use.archive, now, progress))
        use.detail = counted(len({file for series in found for file in series.files}), "file")
    contours = [one.file for one in offer.contours]
    phases, scans, regions = list[Candidate](), dict[str, UploadedScan](), dict[str, list[Candidate]]()
    for series in found:
        try:
            scan = _opened(series, offer)
            volume = read_box(scan, scan.geometry.box)
        except Refusal as refusal:
            phases.append(Candidate(series.name, series.detail, problem=refusal.finding.without_options()))
            continue
        picture = section_thumbnail(middle_slice(scan)) if found[1:] else None
        phases.append(Candidate(series.name, series.detail, picture))
        regions[series.name] = list(region_candidates(contours, "The contour", scan, volume)) if contours else []
        scans[series.name] = UploadedScan(_without_files(scan), volume)
    if problem := not scans and phases[0].problem:
        raise Refusal.of(problem)
    title = " · ".join(filter(None, (examination.patient_id, examination.date, offer.series.title)))
    return OpenedSeries(title, pseudonym(pacs, examination), phases, scans, regions)


def _opened(series: Series, offer: SeriesOffer) -> Scan:
    scan = series.open()
    if scan.references and scan.references.series not in ("", offer.series.uid):
        raise Refusal("pacs-other-series", "The PACS", "It sent another series than was asked for.", "Search again.")
    return scan


def _without_files(scan: Scan) -> Scan:
    return replace(scan, blocks=no_voxels, parts=tuple(map(_without_files, scan.parts)))
