"""A case's results as DICOM objects: a TID 1500 report and an encapsulated PDF, beside the contours' SEGs.

An object's UID is a digest of what it says. The same result is therefore the same object, whenever and from wherever it
is sent, and nothing has to be remembered.
"""

import hashlib
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset, dcmread
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian, SegmentationStorage

from radcore.domain.contours import Contour
from radcore.domain.findings import Refusal
from radcore.domain.references import DicomReferences, derived_uid, series_uid_of
from radcore.domain.version import __version__
from radcore.imaging.dicom.identity import KEYWORDS, REQUIRED, PatientIdentity, identity_in
from radcore.imaging.dicom.seg_writing import seg_bytes
from radcore.pacs.connection import PACS
from radcore.pacs.records import Examination, text_in

_SCHEME = "99RADCORE"  # DICOM keeps names that start with 99 for private codes
_UTF8 = "ISO_IR 192"
_REPORT_SERIES, _SHEET_SERIES = 901, 902
_LONGEST_CODE, _LONGEST_MEANING = 16, 64
_UNITS = {
    "%": Code("%", "UCUM", "percent"),
    "mL": Code("mL", "UCUM", "milliliter"),
    "mm": Code("mm", "UCUM", "millimeter"),
    "mm²": Code("mm2", "UCUM", "square millimeter"),
    "mm³": Code("mm3", "UCUM", "cubic millimeter"),
    "1/mm": Code("/mm", "UCUM", "per millimeter"),
    "HU": Code("[hnsf'U]", "UCUM", "Hounsfield unit"),
    "SUV": Code("{SUVbw}g/mL", "UCUM", "Standardized Uptake Value body weight"),
    None: Code("[arb'U]", "UCUM", "arbitrary unit"),
}
_STANDARD = {"Volume": codes.SCT.Volume}
_EQUIPMENT: dict[str, Any] = {
    "manufacturer": "radcore",
    "manufacturer_model_name": "radcore",
    "software_versions": __version__,
    "content_qualification": "RESEARCH",
    "specific_character_set": _UTF8,
    "instance_number": 1,
}


@dataclass(frozen=True)
class Quantity:
    """``key`` is its code, and ``name`` what a reader sees. A ``unit`` of None is unknown."""

    key: str
    name: str
    value: float
    unit: str | None


@dataclass(frozen=True, eq=False)
class MeasuredContour:
    """One lesion on one series."""

    label: str
    contour: Contour
    references: DicomReferences
    quantities: Sequence[Quantity]

    @property
    def uid(self) -> str:
        """That of its SEG."""
        mask, scan = self.contour.mask, self.references
        voxels = hashlib.sha256(np.packbits(mask.voxels).tobytes()).hexdigest()
        place = [*map(int, (*mask.corner, *mask.voxels.shape))]
        return derived_uid("SEG", scan.series, [(one.instance, one.frame) for one in scan.slices], place, voxels)


@dataclass(frozen=True, eq=False)
class CaseResults:
    """``model`` is a name and a version. ``risks`` are none where the risk is withheld. ``remarks`` are sentences."""

    contours: Sequence[MeasuredContour]
    model: tuple[str, int]
    risks: Sequence[Quantity]
    remarks: Sequence[str]

    @property
    def uid(self) -> str:
        """That of the report."""
        measured = [(one.uid, one.label, _rounded(one.quantities)) for one in self.contours]
        return derived_uid("SR", measured, self.model, _rounded(self.risks), self.remarks)


def identity_of_patient(examination: Examination) -> PatientIdentity:
    """What makes an object join this patient and examination."""
    header = Dataset()
    with warnings.catch_warnings(action="ignore"):  # pydicom's would quote the values
        for keyword in KEYWORDS:
            setattr(header, keyword, text_in(examination.record, keyword))
    identity = {keyword: text for keyword, text in identity_in(header).items() if text}
    if not examination.patient_id or identity.get("PatientID") != examination.patient_id:
        message = "It gives no valid patient id for this examination, so nothing can be filed under the patient."
        raise Refusal("pacs-no-patient", PACS, message, "Ask whoever runs it to correct the id.")
    return {**dict.fromkeys(REQUIRED, ""), **identity, "SpecificCharacterSet": _UTF8}


def segmentation(measured: MeasuredContour, identity: PatientIdentity) -> Dataset:
    content = seg_bytes(measured.contour, measured.references, measured.label, identity, measured.uid)
    return dcmread(io.BytesIO(content))


def measurement_report(results: CaseResults, identity: PatientIdentity) -> Dataset:
    """TID 1500, with a group for each contour and one for the risk."""
    observer = hd.sr.DeviceObserverIdentifyingAttributes(derived_uid("radcore"), name="radcore")
    name, version = results.model
    risk = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(derived_uid("risk", results.uid), "Risk"),
        algorithm_id=hd.sr.AlgorithmIdentification(name, str(version)),
        measurements=list(map(_measurement, results.risks)) or None,
    )
    for remark in results.remarks:
        risk[0].ContentSequence.append(hd.sr.TextContentItem(codes.DCM.Comment, remark, "CONTAINS"))
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, observer)),
        procedure_reported=Code("363679005", "SCT", "Imaging procedure"),
        imaging_measurements=[*map(_group, results.contours), risk],
        title=codes.DCM.ImagingMeasurementReport,
    )
    report = hd.sr.Comprehensive3DSR(
        list(map(_evidence, results.contours)),
        content[0],
        series_instance_uid=series_uid_of(results.uid),
        series_number=_REPORT_SERIES,
        sop_instance_uid=results.uid,
        is_complete=True,
        series_description="radcore measurements and risk, for research only",
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_SCHEME, "radcore's features and risks")],
        **_EQUIPMENT,
    )
    return identified(report, identity)


def encapsulated_pdf(pdf: bytes, uid: str, study: str, identity: PatientIdentity) -> Dataset:
    title = "radcore case sheet, for research only"
    sheet = hd.SOPClass(
        study_instance_uid=study,
        series_instance_uid=series_uid_of(uid),
        series_number=_SHEET_SERIES,
        sop_instance_uid=uid,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        series_description=title,
        **_EQUIPMENT,
    )
    sheet.ConversionType, sheet.BurnedInAnnotation, sheet.AcquisitionDateTime = "WSD", "YES", ""
    sheet.DocumentTitle, sheet.ConceptNameCodeSequence = title, []
    sheet.MIMETypeOfEncapsulatedDocument, sheet.EncapsulatedDocumentLength = "application/pdf", len(pdf)
    sheet.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    return identified(sheet, identity)


def identified(dataset: Dataset, identity: Mapping[str, str]) -> Dataset:
    dataset.decode()  # its own texts, before their character set changes
    for keyword, text in identity.items():
        setattr(dataset, keyword, text)
    return dataset


def _rounded(quantities: Sequence[Quantity]) -> list[tuple[str, str, str]]:
    """The last digits of a sum differ between machines."""
    return [(one.key, one.name, f"{one.value:.6g}") for one in quantities]


def _group(measured: MeasuredContour) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    source = hd.sr.SourceSeriesForSegmentation(measured.references.series)
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(derived_uid("lesion", measured.uid), measured.label),
        referenced_segment=hd.sr.ReferencedSegment(SegmentationStorage, measured.uid, 1, source_series=source),
        finding_type=codes.SCT.Lesion,
        measurements=list(map(_measurement, measured.quantities)),
    )


def _measurement(quantity: Quantity) -> hd.sr.Measurement:
    meaning = quantity.name.replace("\\", "/").encode()[:_LONGEST_MEANING].decode(errors="ignore")
    code, tracking = quantity.key, None
    if len(code) > _LONGEST_CODE:  # DICOM has long codes, but readers such as highdicom's fail on them
        code = hashlib.sha256(code.encode()).hexdigest()[:_LONGEST_CODE]
        tracking = hd.sr.TrackingIdentifier(derived_uid("feature", quantity.key), quantity.key)
    name, unit = _STANDARD.get(code) or Code(code, _SCHEME, meaning), _UNITS.get(quantity.unit, _UNITS[None])
    return hd.sr.Measurement(name, float(quantity.value), unit, tracking_identifier=tracking)


def _evidence(measured: MeasuredContour) -> Dataset:
    """The SEG, as highdicom wants to see it. It names nobody, since highdicom would log an unusual name."""
    stub = Dataset()
    for keyword in REQUIRED:
        setattr(stub, keyword, "")
    stub.StudyInstanceUID, stub.SeriesInstanceUID = measured.references.study, series_uid_of(measured.uid)
    stub.SOPClassUID, stub.SOPInstanceUID = SegmentationStorage, measured.uid
    return stub
