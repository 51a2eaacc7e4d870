"""Who a scan is of, for a file that must join that patient and examination. radcore never stores this."""

import warnings
from collections.abc import Mapping

from pydicom import Dataset, config, dcmread
from pydicom.charset import python_encoding
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import validate_value

from radcore.imaging.dicom.instances import decoding
from radcore.imaging.files import File, opened

PatientIdentity = Mapping[str, str]  # by DICOM keyword

REQUIRED = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex",
    "StudyID", "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip
KEYWORDS = (*REQUIRED, "IssuerOfPatientID", "StudyDescription", "SpecificCharacterSet")


def read_identity(file: File) -> PatientIdentity:
    with opened(file) as stream, decoding(file):
        return identity_in(dcmread(stream, stop_before_pixels=True, force=True, specific_tags=list(KEYWORDS)))


def identity_in(header: Dataset) -> PatientIdentity:
    """Without the values that break the standard."""
    with warnings.catch_warnings(action="ignore"):  # pydicom's would quote them
        found = {key: str(header[key].value) for key in KEYWORDS if key in header and header[key].VM == 1}
    return {key: text for key, text in found.items() if _is_valid(key, text)}


def _is_valid(keyword: str, text: str) -> bool:
    if keyword == "PatientSex":
        return text in ("M", "F", "O")
    if keyword == "SpecificCharacterSet":
        return text.startswith("ISO_IR 1") and text in python_encoding
    kind = dictionary_VR(keyword)
    # pydicom allows a query's range of dates, and a name of any number of parts.
    if (kind in ("DA", "TM") and "-" in text) or (kind == "PN" and any(one.count("^") > 4 for one in text.split("="))):
        return False
    try:
        validate_value(kind, text, config.RAISE)
    except ValueError:
        return False
    return text.isprintable()
