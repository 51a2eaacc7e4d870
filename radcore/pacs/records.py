"""What an archive says of its examinations and series. Names are only ever shown, so no ``repr`` has one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydicom.datadict import tag_for_keyword

from radcore.domain.findings import Refusal
from radcore.domain.images import modality_named

Record = Mapping[str, Any]  # DICOM JSON

NOT_AN_ID = "not-an-id"

_CONTOURS = ("SEG", "RTSTRUCT")
_UID = re.compile(r"[0-9]+(\.[0-9]+)*")  # real archives hold leading zeros, which the standard forbids
_LONGEST_UID = 128
_LONGEST_ID = 64


def values_in(record: Record, keyword: str) -> list[Any]:
    tag = f"{tag_for_keyword(keyword):08X}"
    element = record.get(tag) or record.get(tag.lower())
    values = element.get("Value") if isinstance(element, dict) else None
    return [value for value in values if value is not None] if isinstance(values, list) else []


def text_in(record: Record, keyword: str) -> str:
    def text(value: Any) -> str:
        groups = ("Alphabetic", "Ideographic", "Phonetic")
        return "=".join(value.get(one, "") for one in groups).rstrip("=") if isinstance(value, dict) else str(value)

    return "\\".join(map(text, values_in(record, keyword))).strip(" \0")


def number_in(record: Record, keyword: str) -> int | None:
    return int(text) if (text := text_in(record, keyword)).isdecimal() else None


def checked_uid(text: str, subject: str) -> str:
    """A UID goes into addresses and files' names, so nothing else passes for one."""
    if len(text) > _LONGEST_UID or not _UID.fullmatch(text):
        raise Refusal("not-a-uid", subject, "It is not a UID.", "A UID has only digits and dots, as in 1.2.840.1.")
    return text


def checked_id(text: str, subject: str) -> str:
    """DICOM has no way to escape its wildcards, so text that holds one is never sent."""
    if mark := re.search(r"[*?\\]", text := text.strip()):
        message = f"It holds {mark[0]}, with which a PACS would match other patients."
        raise Refusal(NOT_AN_ID, subject, message, "Give it whole, without wildcards.")
    if len(text) > _LONGEST_ID or not text.isprintable():
        raise Refusal(NOT_AN_ID, subject, f"It is not one line of at most {_LONGEST_ID} characters.", "Check it.")
    return text


@dataclass(frozen=True)
class Examination:
    """A DICOM study. In radcore, a study is a cohort."""

    uid: str
    record: Record = field(repr=False, compare=False)

    @classmethod
    def of(cls, record: Record) -> "Examination":
        return cls(checked_uid(text_in(record, "StudyInstanceUID"), "A study's UID in the PACS"), record)

    @property
    def patient_id(self) -> str:
        return text_in(self.record, "PatientID")

    @property
    def person(self) -> tuple[str, str]:
        """Two hospitals in one archive may give one id to two people."""
        return text_in(self.record, "IssuerOfPatientID"), self.patient_id

    @property
    def name(self) -> str:
        family, _, rest = text_in(self.record, "PatientName").strip("=").partition("=")[0].partition("^")
        return ", ".join(filter(None, (family, " ".join(rest.replace("^", " ").split()))))

    @property
    def birth_date(self) -> str:
        return _day(text_in(self.record, "PatientBirthDate"))

    @property
    def accession(self) -> str:
        return text_in(self.record, "AccessionNumber")

    @property
    def date(self) -> str:
        return _day(text_in(self.record, "StudyDate"))

    @property
    def description(self) -> str:
        return text_in(self.record, "StudyDescription")


@dataclass(frozen=True)
class PacsSeries:
    """``count`` is that of its instances, where the archive gives it."""

    study: str
    uid: str
    modality: str
    number: int | None
    description: str
    count: int | None

    @classmethod
    def of(cls, study: str, record: Record) -> "PacsSeries":
        return cls(
            study,
            checked_uid(text_in(record, "SeriesInstanceUID"), "A series' UID in the PACS"),
            text_in(record, "Modality"),
            number_in(record, "SeriesNumber"),
            text_in(record, "SeriesDescription"),
            number_in(record, "NumberOfSeriesRelatedInstances"),
        )

    @property
    def is_scan(self) -> bool:
        return modality_named(self.modality) is not None

    @property
    def is_contour(self) -> bool:
        return self.modality in _CONTOURS

    @property
    def title(self) -> str:
        return self.description or f"{self.modality} series {self.number or ''}".strip()


def _day(text: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
