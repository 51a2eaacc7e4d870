"""The job that fetches a cohort. Each examination is a part of one import, so a stopped job keeps what it has."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from radcore.domain.findings import Refusal
from radcore.domain.names import counted
from radcore.domain.progress import Progress
from radcore.domain.regions import RoiKey
from radcore.imaging.choices import choose
from radcore.imaging.files import MemoryFile
from radcore.imaging.pairs import Pair
from radcore.imaging.scans import Scan, Series
from radcore.imaging.sources import list_segments, list_series
from radcore.pacs.connection import BROKEN, FAULTY, NOT_FOUND
from radcore.services.access import Role, Study
from radcore.services.ingest.plan import run_import
from radcore.services.ingest.reading import RegionSource, failed, read_regions
from radcore.services.ingest.regions import check_takes_images
from radcore.services.ingest.sources import Answer, ImportSources
from radcore.services.jobs.queue import submit_job
from radcore.services.jobs.running import RunningJob
from radcore.services.pacs.cohort import CohortRow, SeriesRule, phase_name
from radcore.services.pacs.fetching import contour_files, series_files
from radcore.services.pacs.use import Pacs
from radcore.workspace import jobs, undo
from radcore.workspace.codec import decode, digest_of, encode
from radcore.workspace.regions import Region

KIND = "pacs"

_OF_ONE_SERIES = (NOT_FOUND, "pacs-ambiguous", "too-many-voxels", "damaged-file")


@dataclass(frozen=True)
class WantedScan:
    """A pseudonym and UIDs. A job's row holds no accession number, id or name."""

    patient: str
    study: str
    series: str
    contours: tuple[str, ...]
    lesions: tuple[str, ...]


@dataclass(frozen=True)
class CohortWork:
    """``series_name`` and ``phase`` are those of the ``SeriesRule``."""

    remaining: tuple[WantedScan, ...]
    total: int
    series_name: str
    phase: int | None = None


def start_pacs_import(study: Study, rows: Sequence[CohortRow], rule: SeriesRule) -> int:
    study.require(Role.EDIT)
    Pacs(study.user, study).require()
    check_takes_images(study)
    wanted = tuple(
        WantedScan(row.patient, row.scan.series.study, row.scan.series.uid, row.scan.contours, row.lesions)
        for row in rows
        if row.scan
    )
    if not wanted:
        raise Refusal("pacs-list", "The list", "It has nothing to import.")
    with study.reading() as db:
        if running := [job.id for job in jobs.active_jobs(db) if job.kind == KIND]:
            if set(_work(jobs.read_parameters(db, running[0])).remaining) <= set(wanted):  # a second click
                return running[0]
            raise Refusal("import-running", "", "Another import is still running.", "This one can follow when it ends.")
    work = CohortWork(wanted, len(wanted), rule.name, rule.phase)
    return submit_job(study, KIND, {"work": encode(work)})


def _work(parameters: Mapping[str, Any]) -> CohortWork:
    return decode(CohortWork, parameters["work"])


def run_pacs_import(job: RunningJob) -> Mapping[str, Any]:
    """An archive's failure stops the job. An examination that fails again once it is resumed is recorded as failed."""
    work, study = _work(job.parameters), job.study
    counts, is_retry = Counter(job.checkpoint.get("counts", {})), bool(job.checkpoint.get("stuck"))

    def report(*_: object) -> None:
        """Also at each file, so that a cancellation acts at once."""
        job.progress(work.total - len(work.remaining), work.total, "Fetching examinations")

    while work.remaining:
        report()
        wanted = work.remaining[0]
        try:
            files = _fetch(study, wanted, report)
        except Refusal as refusal:
            is_of_transfer = refusal.finding.code in (BROKEN, FAULTY)
            if not (refusal.finding.code in _OF_ONE_SERIES or (is_of_transfer and is_retry)):
                with study.writing() as db:
                    job.save(db, {"counts": counts, "stuck": is_of_transfer})
                raise
            found = [failed(pair, refusal) for pair in _pairs(wanted, work.series_name)]
        else:
            found = _regions(study, wanted, work, *files)
            del files
        keep = dict.fromkeys((one.key for one in found), Answer.KEEP)
        token = digest_of(KIND, str(job.id))
        counts += Counter(vars(run_import(study, ImportSources(regions=found, answers=keep, token=token))[1]))
        work, is_retry = replace(work, remaining=work.remaining[1:]), False
        with study.writing() as db:
            jobs.keep_remaining(db, job.id, {"work": encode(work)})
            job.save(db, {"counts": counts})
            if (last := undo.read_last_import(db)) and last.token == token:
                undo.set_job(db, job.id)
    return counts


def _pairs(wanted: WantedScan, series: str) -> list[Pair]:
    """A scan's only lesion needs no name."""
    key = RoiKey(wanted.patient, series=series)
    return [
        Pair(replace(key, lesion=label if wanted.lesions[1:] else ""), (), "The contour", label=label)
        for label in wanted.lesions
    ] or [Pair(key, (), "")]


def _fetch(study: Study, wanted: WantedScan, progress: Progress) -> tuple[list[MemoryFile], list[MemoryFile]]:
    with Pacs(study.user, study).using("fetched a series from the PACS", wanted.study) as use:
        series = use.archive.series(wanted.study, wanted.series)
        images, contours = list(series_files(use.archive, series, progress)), list[MemoryFile]()
        if wanted.lesions:
            held = use.archive.series_of(use.archive.examination(wanted.study))
            found, unread = contour_files(use.archive, [one for one in held if one.uid in wanted.contours])
            if unread:
                raise Refusal.of(unread[0])
            contours = [one.file for one in found if one.may_lie_on(series, held)]
        use.detail = counted(len(images) + len(contours), "file")
    return images, contours


def _regions(
    study: Study, wanted: WantedScan, work: CohortWork, images: list[MemoryFile], masks: list[MemoryFile]
) -> list[Region]:
    try:
        scans = _scans(list_series(images), work)
        if wanted.lesions and not masks:
            raise Refusal(NOT_FOUND, "The contour", "The PACS no longer has it.", "Give the list again.")
    except Refusal as refusal:
        return [
            failed(pair, Refusal.of(refusal.finding.without_options())) for pair in _pairs(wanted, work.series_name)
        ]
    found, root, segments = list[Region](), str(study.folder.path), cache(lambda _: list_segments(masks))
    for name, scan in scans.items():
        found += read_regions(study.folder, root, True, list(map(RegionSource, _pairs(wanted, name))), scan, segments)
    return found


def _scans(held: Sequence[Series], work: CohortWork) -> dict[str, Scan]:
    """By their names in the study. Of several phases, all are taken unless one was asked for."""

    def phase(number: int | None) -> Scan:
        return choose(held, number and f"phase {number}", "The image", "series").open()

    if work.phase or not held[1:]:
        return {work.series_name: phase(work.phase if held[1:] else None)}
    return {phase_name(work.series_name, number): phase(number) for number in range(1, len(held) + 1)}
