"""Who a scan is of, for a file that must join that patient and examination. radcore never stores this."""

import warnings
from collections.abc import Mapping

from pydicom import Dataset, config, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import validate_value

from radcore.imaging.dicom.instances import decoding
from radcore.imaging.files import File, opened

PatientIdentity = Mapping[str, str]  # by DICOM keyword

REQUIRED = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex",
    "StudyID", "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip
_KEYWORDS = (*REQUIRED, "IssuerOfPatientID", "StudyDescription")


def read_identity(file: File) -> PatientIdentity:
    with opened(file) as stream, decoding(file):
        return identity_in(dcmread(stream, stop_before_pixels=True, force=True, specific_tags=list(_KEYWORDS)))


def identity_in(header: Dataset) -> PatientIdentity:
    """Without the values that break the standard."""
    with warnings.catch_warnings(action="ignore"):  # pydicom's would quote them
        found = {key: str(header[key].value) for key in _KEYWORDS if key in header and header[key].VM == 1}
    return {key: text for key, text in found.items() if _is_valid(key, text)}


def _is_valid(keyword: str, text: str) -> bool:
    if keyword == "PatientSex":
        return text in ("M", "F", "O")
    try:
        validate_value(dictionary_VR(keyword), text, config.RAISE)
    except ValueError:
        return False
    return text.isprintable()
