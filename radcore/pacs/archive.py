"""Searching, retrieving and storing over DICOMweb.

Every address is made of the root and UIDs. None is ever taken from a reply.
"""

import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from xml.etree.ElementTree import ParseError

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset

from radcore.domain.findings import Refusal
from radcore.domain.names import counted
from radcore.imaging.dicom.identity import KEYWORDS
from radcore.pacs.connection import NOT_FOUND, PACS, Connection, PacsSession, broken, in_words, not_dicomweb
from radcore.pacs.multipart import parts_of
from radcore.pacs.records import Examination, PacsSeries, Record, checked_id, checked_uid, number_in, text_in, values_in

MOST_RESULTS = 10_000
INCOMPLETE = "pacs-incomplete"

_AS_STORED = 'multipart/related; type="application/dicom"; transfer-syntax=*'
_CHUNK_BYTES = 2**18
_STUDY_FIELDS = (*(keyword for keyword in KEYWORDS if keyword != "SpecificCharacterSet"), "NumberOfStudyRelatedSeries")
_SERIES_FIELDS = ("Modality", "SeriesNumber", "SeriesDescription", "NumberOfSeriesRelatedInstances")
_REFUSING = (400, 409, 413, 415, 422)  # the statuses that are about the object, and not about the archive
# PS3.18, 10.5.3, by the status's first digits.
_REASONS = {
    "A7": "it is out of resources",
    "A9": "the data do not match their kind of object",
    "C122": "it does not take this transfer syntax",
    "C": "it cannot understand the object",
    "0122": "it does not take this kind of object",
    "0124": "radcore is not authorised to store it",
    "0110": "it failed to process the object",
}


class Archive:
    """Close it after use. It serves one thread."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self._session = connection, PacsSession(connection)
        # Without chunks, which not every archive takes, and without silent retries.
        self._client = DICOMwebClient(
            connection.url, self._session, chunk_size=2**62, permissive_uid=True, timeout=connection.patience
        )
        self._client.set_http_retry_params(retry=False)

    def close(self) -> None:
        self._session.close()

    def find(self, patient: str = "", accession: str = "") -> list[Examination]:
        """The examinations with exactly this id and this number, the newest first."""
        wanted = {
            "PatientID": checked_id(patient, "The patient id"),
            "AccessionNumber": checked_id(accession, "The accession number"),
        }
        if not (wanted := {keyword: text for keyword, text in wanted.items() if text}):
            raise Refusal("empty-search", "The search", "It names nobody.", "Give a patient id or an accession number.")
        return sorted(self._examinations(wanted), key=lambda one: (one.date, one.uid), reverse=True)

    def examination(self, uid: str) -> Examination:
        """With the patient as the archive knows them now."""
        found = self._examinations({"StudyInstanceUID": checked_uid(uid, "The study's UID")})
        if not found:
            raise Refusal(NOT_FOUND, PACS, "It does not hold this examination.", "Check that the scan came from it.")
        if len({one.person for one in found}) > 1:
            message = "It holds this examination under several patients."
            raise Refusal("pacs-ambiguous", PACS, message, "Ask whoever runs it to merge them.")
        return found[0]

    def series_of(self, examination: Examination) -> list[PacsSeries]:
        found = self._series(examination.uid, {})
        if len(found) < (count := number_in(examination.record, "NumberOfStudyRelatedSeries") or 0):
            raise _incomplete(f"It lists {len(found)} of the examination's {count} series.")
        return sorted(found, key=lambda one: (one.number or 0, one.uid))

    def series(self, study: str, uid: str) -> PacsSeries:
        if not (found := self._series(study, {"SeriesInstanceUID": checked_uid(uid, "The series' UID")})):
            raise Refusal(NOT_FOUND, PACS, "It does not hold this series.", "Search again.")
        return found[0]

    def holds(self, study: str, series: str, instance: str) -> bool:
        for uid in (study, series, instance):
            checked_uid(uid, "An object's UID")
        search = partial(self._client.search_for_instances, study, series, search_filters={"SOPInstanceUID": instance})
        try:
            return any(text_in(record, "SOPInstanceUID") == instance for record in self._page(search))
        except Refusal as refusal:
            if refusal.finding.code != NOT_FOUND:  # as some archives say of a series that is new to them
                raise
            return False

    def instances(self, series: PacsSeries) -> Iterator[bytes]:
        """Each file as the archive holds it. A series that does not arrive whole ends in a refusal."""
        received = 0
        for content in self._retrieve(f"studies/{series.study}/series/{series.uid}"):
            received += 1
            yield content
        if received < (series.count or 1):
            raise broken(f"It sent {received:,} of the series' {counted(series.count or 1, 'file')}.")

    def middle_instance(self, series: PacsSeries, most_pixels: int) -> bytes | None:
        """The file in the middle of the archive's list, unless it is larger than that."""
        search = partial(self._client.search_for_instances, series.study, series.uid, limit=1)
        for record in self._page(partial(search, offset=(series.count or 0) // 2)) or self._page(search):
            rows, columns, frames = (number_in(record, one) or 1 for one in ("Rows", "Columns", "NumberOfFrames"))
            if rows * columns * frames > most_pixels:
                break
            uid = checked_uid(text_in(record, "SOPInstanceUID"), "An image's UID in the PACS")
            with closing(self._retrieve(f"studies/{series.study}/series/{series.uid}/instances/{uid}")) as parts:
                return next(parts, None)
        return None

    def store(self, dataset: Dataset) -> str:
        """Why the archive refused the object, or nothing once it has it."""
        uids = str(dataset.StudyInstanceUID), str(dataset.SeriesInstanceUID), str(dataset.SOPInstanceUID)
        reply: Record = {}
        with in_words(self.connection), warnings.catch_warnings(action="ignore"):
            try:
                reply = self._client.store_instances([dataset]).to_json_dict()
            except requests.HTTPError as error:
                if error.response is None or error.response.status_code not in _REFUSING:
                    raise
                with suppress(ValueError):
                    reply = error.response.json()
                return _failure(reply) or f"it answered HTTP {error.response.status_code}"
            except requests.RequestException:
                raise
            except (ValueError, KeyError, TypeError, AttributeError, ParseError):
                pass  # the reply cannot be read, so the archive is asked
        if failure := _failure(reply):
            return failure
        stored = [text_in(one, "ReferencedSOPInstanceUID") for one in values_in(reply, "ReferencedSOPSequence")]
        return "" if uids[2] in stored or self.holds(*uids) else "it did not confirm that it has the object"

    def _examinations(self, wanted: dict[str, str]) -> list[Examination]:
        search = partial(self._client.search_for_studies, fields=_STUDY_FIELDS)
        return list(map(Examination.of, self._matches(search, wanted, "StudyInstanceUID", "PatientID")))

    def _series(self, study: str, wanted: dict[str, str]) -> list[PacsSeries]:
        search = partial(self._client.search_for_series, checked_uid(study, "The study's UID"), fields=_SERIES_FIELDS)
        return [PacsSeries.of(study, record) for record in self._matches(search, wanted, "SeriesInstanceUID")]

    def _matches(self, search: Callable[..., object], wanted: dict[str, str], *identity: str) -> list[Record]:
        """From every page, and checked: archives ignore letter case or a filter, and read a comma as a list."""
        found, offset = dict[tuple[str, ...], Record](), 0
        while page := self._page(partial(search, search_filters=wanted, offset=offset or None)):
            known, offset = len(found), offset + len(page)
            found |= {tuple(text_in(record, keyword) for keyword in identity): record for record in page}
            if len(found) > MOST_RESULTS:
                raise _incomplete(f"It gives over {MOST_RESULTS:,} results for one search.")
            if len(found) == known:  # it ignores the offset
                if self._session.has_more:
                    raise _incomplete("It has more results, but gives only their first page.")
                break
        return [one for one in found.values() if all(text_in(one, key) == text for key, text in wanted.items())]

    def _page(self, search: Callable[[], object]) -> list[Record]:
        with in_words(self.connection):
            page = search()
        if not (isinstance(page, list) and all(isinstance(record, dict) and _has_tags(record) for record in page)):
            raise not_dicomweb()
        return page

    def _retrieve(self, path: str) -> Generator[bytes, None, None]:
        url, patience = f"{self.connection.url}/{path}", self.connection.patience
        with (
            in_words(self.connection),
            self._session.get(url, headers={"Accept": _AS_STORED}, stream=True, timeout=patience) as response,
        ):
            response.raise_for_status()
            if response.status_code != 200:  # 206 is a part of what was asked for
                raise broken(f"It sent only some of the files, or none (HTTP {response.status_code}).")
            yield from parts_of(response.headers.get("Content-Type", ""), response.iter_content(_CHUNK_BYTES))


def _has_tags(record: Record) -> bool:
    return any(isinstance(element, dict) and "vr" in element for element in record.values())


def _failure(reply: object) -> str:
    for failed in values_in(reply, "FailedSOPSequence") if isinstance(reply, dict) else ():
        status = f"{number_in(failed, 'FailureReason') or 0:04X}"
        reason = next((words for start, words in _REASONS.items() if status.startswith(start)), "it gives no reason")
        return f"{reason} (status {status})"
    return ""


def _incomplete(message: str) -> Refusal:
    return Refusal(INCOMPLETE, PACS, message, "Ask whoever runs it about its limit on results.")
