"""The archive and files on disk, for the command."""

import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from pydicom import Dataset, dcmread

from radcore.domain.findings import Refusal
from radcore.domain.names import counted
from radcore.domain.progress import Progress, no_progress
from radcore.imaging.dicom.identity import PatientIdentity
from radcore.imaging.dicom.instances import decoding, read_instance
from radcore.imaging.files import damaged, files_in, opened, size_of
from radcore.imaging.sources import start_of
from radcore.pacs.archive import Archive
from radcore.pacs.connection import NOT_FOUND, PACS
from radcore.pacs.records import Examination, PacsSeries, checked_uid
from radcore.services.pacs.delivery import Delivery, deliver, summary_of
from radcore.services.pacs.use import Pacs
from radcore.tables.outputs import check_folder, replacing_together

SERIES_COLUMNS = (
    "patient_id", "accession", "study_date", "study_description", "study_uid",
    "series_number", "series_description", "modality", "instances", "series_uid",
)  # fmt: skip
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
_UNDEFINED_LENGTH = 0xFFFFFFFF


@dataclass(frozen=True)
class _FileHeader:
    uids: tuple[str, str, str]
    patient: str = field(repr=False)


def series_rows(pacs: Pacs, patient: str, accession: str) -> list[tuple[object, ...]]:
    """A row of ``SERIES_COLUMNS`` for each series. None has a name or a birth date, as output tends to be kept."""
    with pacs.using("searched the PACS") as use:
        found = use.archive.find(patient, accession)
        use.examinations, use.detail = {one.uid for one in found}, counted(len(found), "examination")
        return [_row(one, series) for one in found for series in use.archive.series_of(one)]


def _row(of: Examination, series: PacsSeries) -> tuple[object, ...]:
    examination = of.patient_id, of.accession, of.date, of.description, of.uid
    return *examination, series.number, series.description, series.modality, series.count, series.uid


def save_originals(pacs: Pacs, uid: str, series: Sequence[str], folder: Path, progress: Progress = no_progress) -> int:
    """Writes an examination, or these of its series, and counts the files. A series appears only once it is whole."""
    checked_uid(uid, "The study's UID")
    check_folder(folder, ())
    with pacs.using("fetched files from the PACS", uid) as use:
        wanted = [use.archive.series(uid, one) for one in dict.fromkeys(series)]
        wanted = wanted or use.archive.series_of(use.archive.examination(uid))
        done, total = 0, sum(one.count or 0 for one in wanted)
        for one in wanted:
            for _ in _save_series(use.archive, one, folder):
                progress(done := done + 1, max(total, done), "Fetching")
                use.detail = counted(done, "file")
    return done


def _save_series(archive: Archive, series: PacsSeries, folder: Path) -> Iterator[None]:
    with replacing_together(folder, [series.uid]) as [draft]:
        draft.mkdir()
        for content in archive.instances(series):
            study, own, instance = _header(io.BytesIO(content), "A file from the PACS").uids
            if (study, own) != (series.study, series.uid):
                raise Refusal("pacs-other-series", PACS, "It sent another series than was asked for.", "Try again.")
            (draft / f"{instance}.dcm").write_bytes(content)
            yield
        if (earlier := folder / series.uid).is_dir():
            for file in list(draft.iterdir()):
                file.replace(earlier / file.name)
            draft.rmdir()


def send_files(pacs: Pacs, paths: Sequence[Path], progress: Progress = no_progress) -> Iterator[Delivery]:
    """Checks every file before it sends the first. One that names nobody gets the identity of its examination."""
    files = list(dict.fromkeys(file for path in paths for file in (files_in(path) if path.is_dir() else [path])))
    if not files:
        raise Refusal("missing-file", str(paths[0]), "The folder holds no file.", "Check the path.")
    headers = {file: _checked_header(file) for file in files}
    studies = {header.uids[0] for header in headers.values()}
    with pacs.using("sent files to the PACS", *studies) as use:
        known = {study: _known(use.archive, study) for study in studies}
        identities = {file: _lacking(file, header, known[header.uids[0]]) for file, header in headers.items()}
        sent = list[Delivery]()
        for file, header in headers.items():
            progress(len(sent), len(files), "Sending")
            sent.append(deliver(use.archive, str(file), header.uids, partial(_read, file, identities[file])))
            use.detail = summary_of(sent)
            yield sent[-1]


def _known(archive: Archive, study: str) -> Examination | None:
    try:
        return archive.examination(study)
    except Refusal as refusal:
        if refusal.finding.code != NOT_FOUND:
            raise
        return None


def _lacking(file: Path, header: _FileHeader, known: Examination | None) -> PatientIdentity | None:
    """The identity that the file needs to join its examination. Refuses one that would be filed under someone else."""
    if header.patient:
        if known and known.patient_id != header.patient:
            message = "Its patient id is not the one under which the PACS holds its examination."
            raise Refusal("pacs-other-patient", str(file), message, "Check the file. Nothing was sent.")
        return None
    if known is None:
        message = "It names no patient, and the PACS does not hold its examination."
        raise Refusal("pacs-no-patient", str(file), message, "Send the scan first. Nothing was sent.")
    from radcore.pacs.objects import identity_of_patient  # highdicom is slow to import

    return identity_of_patient(known)


def _read(file: Path, identity: PatientIdentity | None) -> Dataset:
    with opened(file) as stream, decoding(file), warnings.catch_warnings(action="ignore"):
        if identity is None:
            return dcmread(stream)
        from radcore.pacs.objects import identified

        return identified(dcmread(stream), identity)


def _checked_header(file: Path) -> _FileHeader:
    if (start := start_of(file))[128:132] != b"DICM":
        raise Refusal("not-dicom", str(file), "It is not a DICOM file.", "Name only DICOM files. Nothing was sent.")
    read_instance(file, start)
    dataset = _read(file, None)
    last = dataset.get_item(max(dataset.keys()), keep_deferred=True) if dataset else None
    length = getattr(last, "length", _UNDEFINED_LENGTH)
    if length != _UNDEFINED_LENGTH and len(getattr(last, "value", None) or b"") < length:  # pydicom does not mind
        raise damaged(file, f"it is cut short at {size_of(file):,} bytes")
    with opened(file) as stream:
        return _header(stream, str(file))


def _header(stream: IO[bytes], subject: str) -> _FileHeader:
    with decoding(subject), warnings.catch_warnings(action="ignore"):  # pydicom's would quote the values
        tags = dcmread(stream, stop_before_pixels=True, specific_tags=[*_UIDS, "PatientID"])
        study, series, instance = (checked_uid(str(tags.get(one, "")), f"{subject}, {one}") for one in _UIDS)
        return _FileHeader((study, series, instance), str(tags.get("PatientID") or "").strip())
