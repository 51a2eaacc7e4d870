"""DICOM files. Only the tags listed here are read from one, and none of them is a name or a birth date."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import IO

from isal import isal_zlib
from pydicom import Dataset, dcmread, uid
from pydicom.tag import Tag

from radcore.domain.findings import Refusal
from radcore.imaging import limits
from radcore.imaging.dicom.skim import skim
from radcore.imaging.dicom.tags import PET_PRIVATE_TAGS, Tags
from radcore.imaging.files import File, damaged, opened

_KEYWORDS = """
    SpecificCharacterSet SeriesInstanceUID FrameOfReferenceUID PatientID Modality ImageType
    SeriesNumber SeriesDescription InstanceNumber AcquisitionNumber TemporalPositionIdentifier EchoNumbers TriggerTime
    DiffusionBValue AcquisitionDate AcquisitionTime ContentTime SeriesDate SeriesTime
    ImagePositionPatient ImageOrientationPatient PixelSpacing SliceThickness SpacingBetweenSlices
    Rows Columns NumberOfFrames SamplesPerPixel PhotometricInterpretation BitsAllocated BitsStored PixelRepresentation
    HighBit RescaleSlope RescaleIntercept RescaleType ModalityLUTSequence LossyImageCompression
    SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
    Manufacturer ManufacturerModelName ConvolutionKernel KVP MagneticFieldStrength RepetitionTime EchoTime
    Units SUVType DecayCorrection CorrectedImage PatientWeight PatientSize PatientSex SeriesType
    RadiopharmaceuticalInformationSequence DecayCorrected AttenuationCorrected DecayCorrectionDateTime DecayFactor
    AcquisitionDateTime TimezoneOffsetFromUTC FrameReferenceTime ActualFrameDuration RealWorldValueMappingSequence
    DiffusionGradientOrientation InversionTime FlipAngle
    DetectorInformationSequence SliceVector
    StudyInstanceUID SOPClassUID SOPInstanceUID
    ImagerPixelSpacing PixelSpacingCalibrationType EstimatedRadiographicMagnificationFactor
    SequenceOfUltrasoundRegions PresentationIntentType ImageLaterality ViewPosition
    SegmentationType SegmentationFractionalType MaximumFractionalValue SegmentSequence ReferencedSeriesSequence
    ReferencedFrameOfReferenceSequence StructureSetROISequence ROIContourSequence
"""
# The b-value and the gradient's direction, where Siemens, GE and Philips keep them.
PRIVATE_DIFFUSION = (
    0x0019100C, 0x0019100E, 0x00431039, 0x001910BB, 0x001910BC, 0x001910BD,
    0x20011003, 0x200510B0, 0x200510B1, 0x200510B2, 0x20051412, 0x20051413,
)  # fmt: skip
_READ = frozenset({*PRIVATE_DIFFUSION, *(int(Tag(keyword)) for keyword in _KEYWORDS.split()), *PET_PRIVATE_TAGS})
_META = frozenset(int(Tag(keyword)) for keyword in ("MediaStorageSOPClassUID", "TransferSyntaxUID"))
_FIRST_AFTER_META, _FIRST_OF_PIXELS = 0x00030000, 0x7FE00008
_HEADER_BYTES = (2**13, 2**18)  # most headers, and those with a maker's private blocks
_LITTLE_ENDIAN = set(uid.AllTransferSyntaxes) - {uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian}
_PIXEL_GROUP = (b"\xe0\x7f", b"\x7f\xe0")
_PIXEL_DATA = b"\xe0\x7f\x10\x00"
_PLAIN = (uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian)


@dataclass(frozen=True, eq=False)
class Instance:
    """A DICOM file. ``pixel_span`` is the offset and length of its pixels, unless only pydicom can find them."""

    file: File
    tags: Tags
    has_pixels: bool
    pixel_span: tuple[int, int] | None
    compression: uid.UID | None

    @cached_property
    def modality(self) -> str:
        return self.tags.text("Modality")

    @cached_property
    def size(self) -> tuple[int, int]:
        return self.tags.integer("Rows"), self.tags.integer("Columns")

    @property
    def has_colours(self) -> bool:
        return (
            self.tags.integer("SamplesPerPixel", 1) != 1
            or self.tags.text("PhotometricInterpretation") == "PALETTE COLOR"
        )

    @cached_property
    def frame_count(self) -> int:
        return self.tags.integer("NumberOfFrames", 1)


def read_instance(file: File, start: bytes) -> Instance:
    with opened(file) as stream, decoding(file):
        deflated = uid.DeflatedExplicitVRLittleEndian.encode() in start[:1024]
        if deflated:
            _check_inflated_size(file, stream, start)
        meta, tags, implicit = _skimmed(stream, start) or _parsed(stream)
        offset, following = stream.tell(), stream.read(12)
        has_pixels = bool(tags.numbers("Rows")) if deflated else following[:2] in _PIXEL_GROUP
        if not has_pixels and "Image Storage" in _class_name(meta.text("MediaStorageSOPClassUID")):
            raise EOFError
        syntax, span = meta.text("TransferSyntaxUID") or _PLAIN[0], None
        if following[:4] == _PIXEL_DATA and syntax in _LITTLE_ENDIAN:
            header = 8 if implicit else 12
            span = offset + header, struct.unpack_from("<I", following, header - 4)[0]
        return Instance(file, tags, has_pixels, span, uid.UID(syntax) if span and syntax not in _PLAIN else None)


def _skimmed(stream: IO[bytes], start: bytes) -> tuple[Tags, Tags, bool] | None:
    """As ``_parsed``, for an ordinary slice."""
    if start[128:132] != b"DICM" or not (head := skim(start, 132, False, _META, _FIRST_AFTER_META)):
        return None
    meta = Tags(Dataset(head[0]))
    syntax = meta.text("TransferSyntaxUID")
    implicit = syntax == uid.ImplicitVRLittleEndian
    if syntax in _LITTLE_ENDIAN and not (implicit and start[head[1] + 4 : head[1] + 6].isalpha()):
        for size in _HEADER_BYTES:
            if body := skim(stream.read(size), head[1], implicit, _READ, _FIRST_OF_PIXELS):
                stream.seek(body[1])
                return meta, Tags(Dataset(body[0])), implicit
            stream.seek(0)
    return None


def _parsed(stream: IO[bytes]) -> tuple[Tags, Tags, bool]:
    """The file's meta tags, its own tags, and whether their types are implicit. It stops at the pixels."""
    dataset = dcmread(stream, stop_before_pixels=True, force=True, specific_tags=list(_READ))
    return Tags(dataset.file_meta), Tags(dataset), bool(dataset.original_encoding[0])


@contextmanager
def decoding(file: object) -> Iterator[None]:
    """pydicom and its codecs raise errors of every type on a broken file, and some quote its contents."""
    try:
        yield
    except (Refusal, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException:  # the RLE codec's panic is no Exception
        raise damaged(file, "it is cut short, or its DICOM data cannot be decoded") from None


def _check_inflated_size(file: File, stream: IO[bytes], start: bytes) -> None:
    """pydicom inflates such a file whole."""
    stream.seek(144 + int.from_bytes(start[140:144], "little"))
    inflater, size = isal_zlib.decompressobj(-15), 0
    while not inflater.eof and (packed := stream.read(2**14)):
        size += len(inflater.decompress(packed))
        if size > limits.MAX_DEFLATED_DICOM_BYTES:
            message = f"It inflates to more than {limits.MAX_DEFLATED_DICOM_BYTES // 2**20} MiB."
            raise Refusal("too-many-voxels", str(file), message, "Export it uncompressed.")
    stream.seek(0)


@cache
def _class_name(sop_class: str) -> str:
    return uid.UID(sop_class).name
