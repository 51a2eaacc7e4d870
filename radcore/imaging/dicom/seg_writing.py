"""A contour as a binary DICOM Segmentation, on the very pixels of the images that it was drawn on."""

import io
from collections.abc import Iterable, Mapping

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid
from pydicom.valuerep import DSfloat

from radcore.domain.contours import Contour
from radcore.domain.findings import Refusal
from radcore.domain.geometry import AXIAL, as_vector, box_between
from radcore.domain.images import Mask
from radcore.domain.references import DicomReferences, SourceSlice, series_uid_of, valid_uid
from radcore.domain.regions import MaskOrigin
from radcore.domain.version import __version__
from radcore.imaging.dicom.identity import REQUIRED, PatientIdentity
from radcore.imaging.dicom.tags import tag_name
from radcore.imaging.orientation import Turn

_RESEARCH = "radcore contour, for research only"
_SERIES_NUMBER = 900  # after the scanner's own series in a viewer's list
_LONGEST_LABEL = 64
_SAME_COSINE = 1e-5
_MAX_DRIFT_PIXELS = 0.1
_OTHER_FORMAT = "Save the mask as NIfTI or NRRD."


def seg_bytes(
    contour: Contour, references: DicomReferences, label: str, identity: PatientIdentity | None = None, uid: str = ""
) -> bytes:
    """It has a frame for each slice from the contour's first to its last. Without ``identity`` it names nobody.

    Without a ``uid`` it is a new object.
    """
    uid = uid or generate_uid(None)
    _check_uids(references)
    mask = _as_acquired(contour.mask, references)
    slices = {str(generate_uid(None)): one for one in references.slices[mask.box[0]]}
    frame = _frame_of_reference(references) or generate_uid(None)  # highdicom places no frame without one
    seg = hd.seg.Segmentation(
        source_images=[_stand_in(name, one, references, frame, mask) for name, one in slices.items()],
        pixel_array=_frames(mask, references),
        segmentation_type="BINARY",
        segment_descriptions=[_segment(label, contour.origin)],
        series_instance_uid=series_uid_of(uid),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=uid,
        instance_number=1,
        manufacturer="radcore",
        manufacturer_model_name="radcore",
        software_versions=__version__,
        device_serial_number="none",
        omit_empty_frames=False,
        content_label="CONTOUR",
        content_description=_RESEARCH,
        series_description=_RESEARCH,
        content_qualification="RESEARCH",
    )
    _refer_to(seg, slices)
    if not references.orientation:
        seg.PatientOrientation = ""
    elif frame != references.frame_of_reference:
        del seg.FrameOfReferenceUID, seg.PositionReferenceIndicator
    for keyword, value in (identity or {}).items():
        setattr(seg, keyword, value)
    if not (label.isascii() and "SpecificCharacterSet" in seg):  # in UTF-8, the scan's texts may outgrow their fields
        seg.SpecificCharacterSet = "ISO_IR 192"
    file = io.BytesIO()
    seg.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _check_uids(references: DicomReferences) -> None:
    slices = references.slices
    needed = {
        "StudyInstanceUID": [references.study],
        "SeriesInstanceUID": [references.series],
        "SOPClassUID": [one.sop_class for one in slices],
        "SOPInstanceUID": [one.instance for one in slices],
    }
    if faulty := [tag_name(keyword) for keyword, uids in needed.items() if not all(map(valid_uid, uids))]:
        message = f"The scan has no valid {' or '.join(faulty)}, by which a SEG refers to it."
        raise Refusal("no-references", "DICOM SEG", message, _OTHER_FORMAT)
    if references.study == references.series:
        message = f"The scan's {tag_name('StudyInstanceUID')} is also its series', which DICOM forbids."
        raise Refusal("no-references", "DICOM SEG", message, _OTHER_FORMAT)
    if len({(one.instance, one.frame) for one in slices}) < len(slices):
        message = f"The scan's slices share a {tag_name('SOPInstanceUID')}, so a SEG cannot tell them apart."
        raise Refusal("no-references", "DICOM SEG", message, _OTHER_FORMAT)


def _frame_of_reference(references: DicomReferences) -> str:
    """The scan's UID, if DICOM allows it. A SEG that refers to each image needs none."""
    frame = references.frame_of_reference
    return frame if valid_uid(frame) and frame not in (references.study, references.series) else ""


def _as_acquired(mask: Mask, references: DicomReferences) -> Mask:
    if not references.orientation:
        return Turn.towards(mask.geometry, AXIAL)(mask)
    along_row, down_column = references.orientation
    return Turn.towards(mask.geometry, (as_vector(np.cross(along_row, down_column)), down_column, along_row))(mask)


def _frames(mask: Mask, references: DicomReferences) -> NDArray[np.bool_]:
    corners = [(at, *references.slices[at].corner) for at in range(mask.box[0].start, mask.box[0].stop)]
    frames = np.concatenate([mask.within(box_between(at, np.add(at, (1, *references.size)))) for at in corners])
    if np.count_nonzero(frames) < mask.count:
        message = "The contour reaches past the edge of the tilted slices, where the scan has no pixels."
        raise Refusal("mask-outside", "DICOM SEG", message, "Erase that part of it.")
    return frames


def _stand_in(name: str, source: SourceSlice, references: DicomReferences, frame: str, mask: Mask) -> Dataset:
    """highdicom takes single images or all frames of one file. A phase may be some frames of several."""
    image = Dataset()
    for keyword in REQUIRED:
        setattr(image, keyword, "")
    image.SOPClassUID, image.SOPInstanceUID, image.Modality = SecondaryCaptureImageStorage, name, "OT"
    image.StudyInstanceUID, image.SeriesInstanceUID = references.study, references.series
    image.Rows, image.Columns = references.size
    image.LossyImageCompression = "01" if references.is_lossy else "00"
    step, *pixel = _decimals(mask.geometry.spacing)
    if references.orientation and source.position:
        image.FrameOfReferenceUID = frame
        image.ImageOrientationPatient = _decimals(_square(np.array(references.orientation), mask).ravel())
        image.ImagePositionPatient = _decimals(source.position)
        image.PixelSpacing, image.SliceThickness, image.SpacingBetweenSlices = pixel, step, step
    return image


def _square(cosines: NDArray[np.float64], mask: Mask) -> NDArray[np.float64]:
    """The scan's own cosines, or the nearest valid ones where those are coarsely rounded."""
    left, _, right = np.linalg.svd(cosines, full_matrices=False)
    square, grid = left @ right, mask.geometry
    reach = np.multiply([side.stop for side in mask.box], grid.spacing)[:0:-1]
    if np.linalg.norm(reach @ (square - grid.axes[:0:-1])) > _MAX_DRIFT_PIXELS * min(grid.spacing[1:]):
        message = f"The scan's rows and columns are not at right angles ({tag_name('ImageOrientationPatient')})."
        raise Refusal("sheared-grid", "DICOM SEG", message, _OTHER_FORMAT)
    return cosines if np.abs(square - cosines).max() < _SAME_COSINE else square


def _refer_to(seg: Dataset, slices: Mapping[str, SourceSlice]) -> None:
    """Puts the true images in the place of their stand-ins."""
    for group in seg.PerFrameFunctionalGroupsSequence:
        [pointer] = group.DerivationImageSequence[0].SourceImageSequence
        source = slices[pointer.ReferencedSOPInstanceUID]
        pointer.update(_pointer(source))
        if source.frame:
            pointer.ReferencedFrameNumber = source.frame
    files = list(map(_pointer, {one.instance: one for one in slices.values()}.values()))
    seg.SourceImageSequence = seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = files


def _pointer(source: SourceSlice) -> Dataset:
    pointer = Dataset()
    pointer.ReferencedSOPClassUID, pointer.ReferencedSOPInstanceUID = source.sop_class, source.instance
    return pointer


def _segment(label: str, origin: MaskOrigin) -> hd.seg.SegmentDescription:
    segment = hd.seg.SegmentDescription(
        segment_number=1,
        segment_label=label.encode()[:_LONGEST_LABEL].decode(errors="ignore"),
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=codes.SCT.Lesion,
        algorithm_type="MANUAL",
    )
    # No type says "unknown", so an imported mask is not called manual. highdicom would want the algorithm's family too.
    if origin is not MaskOrigin.DRAWN:
        segment.SegmentAlgorithmType, segment.SegmentAlgorithmName = "SEMIAUTOMATIC", f"radcore: {origin}"
    return segment


def _decimals(numbers: Iterable[float]) -> list[DSfloat]:
    return [DSfloat(float(number), auto_format=True) for number in numbers]
