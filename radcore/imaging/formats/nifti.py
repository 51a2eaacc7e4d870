"""NIfTI 1 and 2, and their forerunner Analyze 7.5.

The header is read here because importing nibabel takes longer than a hundred small lesions.
"""

import math
import re
import struct
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.geometry import Geometry, Index
from radcore.domain.images import Acquisition
from radcore.imaging import grids
from radcore.imaging.files import File, InflateError, beside, damaged
from radcore.imaging.formats import by_itk
from radcore.imaging.formats.stored import GZIP, Stored, not_grey, series_in
from radcore.imaging.scans import Scan, Series

# Each field's offset and struct format, by the size of the header.
_FIELDS = {
    348: {
        "dim": (40, "8h"), "datatype": (70, "h"), "pixdim": (76, "8f"), "offset": (108, "f"), "scale": (112, "2f"),
        "units": (123, "B"), "codes": (252, "2h"), "quaternion": (256, "6f"), "srows": (280, "12f"),
        "magic": (344, "4s"),
    },
    540: {
        "dim": (16, "8q"), "datatype": (12, "h"), "pixdim": (104, "8d"), "offset": (168, "q"), "scale": (176, "2d"),
        "units": (500, "i"), "codes": (344, "2i"), "quaternion": (352, "6d"), "srows": (400, "12d"),
        "magic": (4, "4s"),
    },
}  # fmt: skip
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_COLOUR_TYPES = (128, 2304)
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # in a metre and a micron
_SCANNER = 1
_PACKED_HEADER_BYTES = 1536  # room for a file name, code tables and the header; more would be inflated in vain
_PAIR_MAGIC = (b"ni1\0", b"ni2\0")
_MAGIC = (b"n+1\0", b"n+2\0", *_PAIR_MAGIC)
_ANALYZE_SIZES = ((348).to_bytes(4, "little"), (348).to_bytes(4, "big"))
_PAIR_ENDING = re.compile(r"\.(?:hdr|img)(?:\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class NiftiHeader:
    size: int
    order: str
    data: bytes

    def __getitem__(self, field: str) -> tuple[Any, ...]:
        offset, layout = _FIELDS[self.size][field]
        return struct.unpack_from(self.order + layout, self.data, offset)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """All seven lengths, the column's first."""
        count, *lengths = self["dim"]
        return tuple(length if axis < count else 1 for axis, length in enumerate(lengths))


def recognises(start: bytes) -> bool:
    is_analyze = len(start) == 348 and start.startswith(_ANALYZE_SIZES)
    return start.startswith(GZIP) or start[344:348] in _MAGIC or start[4:8] in _MAGIC or is_analyze


def read(file: File, start: bytes) -> list[Series]:
    packed = start.startswith(GZIP)
    header = parse(str(file), _inflated_start(file, start) if packed else start)
    columns, rows, depth, volumes, *components = header.shape
    (datatype,), (offset,), (slope, intercept) = header["datatype"], header["offset"], header["scale"]
    if datatype not in _TYPES or math.prod(components) > 1:
        raise not_grey(file, "colours" if datatype in _COLOUR_TYPES else "vectors, colours or complex numbers")
    if not math.isfinite(offset):
        raise damaged(file, "its header does not say where the voxels start")
    if not (slope and math.isfinite(slope)):
        slope, intercept = 1.0, 0.0
    is_analyze = header["magic"][0] not in _MAGIC  # SPM keeps its scale factor where NIfTI has the slope
    is_pair = is_analyze or header["magic"][0] in _PAIR_MAGIC
    data_file = _data_file(file) if is_pair else file
    stored = Stored(
        data_file,
        np.dtype(header.order + _TYPES[datatype]),
        (depth, rows, columns),
        "gzip" if (data_file.name.lower().endswith(".gz") if is_pair else packed) else "raw",
        skip=int(offset if is_pair else max(offset, header.size + 4)),  # the standard takes a lower offset for this
        volumes=volumes,
        slope=slope,
        intercept=intercept if math.isfinite(intercept) else 0.0,
    )
    return series_in(file, stored, (_placed_as_analyze if is_analyze else placed)(str(file), header))


def header_file(path: Path) -> Path:
    """The file that stands for ``path``: of a .hdr and .img pair, the header."""
    if not path.name.lower().endswith((".img", ".img.gz")):
        return path
    headers = (path.with_name(_PAIR_ENDING.sub(ending, path.name)) for ending in (".hdr", ".hdr.gz", ".HDR"))
    return next(filter(Path.is_file, headers), path)


def parse(subject: str, data: bytes) -> NiftiHeader:
    for order in "<>":
        size = int.from_bytes(data[:4], "little" if order == "<" else "big")
        if size in _FIELDS and len(data) >= size:
            header = NiftiHeader(size, order, data)
            if not 2 <= header["dim"][0] <= 7:
                raise damaged(subject, f"its header claims {header['dim'][0]} dimensions")
            return header
    raise Refusal("unknown-format", subject, "It holds no complete NIfTI header.", "Copy or export it again.")


def placed(subject: str, header: NiftiHeader) -> partial[Scan]:
    """A scan, short of its voxels, placed by the header's two transforms."""
    shape = header.shape[2], header.shape[1], header.shape[0]
    qform_code, sform_code = header["codes"]
    findings: tuple[Finding, ...] = ()
    forms = [_sform(header)] if sform_code > 0 else []
    if qform_code > 0:
        forms.append(_qform(header))
    if not forms:
        forms, findings = [np.eye(3, 4) * [*(_pixdim(header) * grids.RAS_TO_LPS), 0]], (grids.no_position(subject),)
    geometry, other_form = _geometry(subject, header, shape, forms[0]), None
    if len(forms) > 1 and not np.abs(forms[0] - forms[1]).max() < 1e-4:
        other_form = _geometry(subject, header, shape, forms[1])
        if grids.is_sheared(geometry) and sform_code != _SCANNER:
            # A registration sheared the sform; the qform is still the scanner's.
            geometry, other_form = other_form, geometry
    return partial(
        Scan,
        subject,
        grids.checked_shear(subject, geometry),
        acquisition=Acquisition(is_2d=header["dim"][0] == 2),
        other_form=other_form,
        findings=findings,
    )


def _placed_as_analyze(subject: str, header: NiftiHeader) -> partial[Scan]:
    rank = min(header["dim"][0], 3)
    grids.grid(subject, (1, 1, 1), np.diag([*_pixdim(header)[:rank], 1][:3])[::-1], np.zeros(3))  # ITK takes 0 for 1 mm
    geometry = by_itk.analyze_geometry(subject, header.data[: header.size])
    message = "Analyze files have no position, and programs differ on which side is the patient's left."
    doubt = Finding("no-position", Severity.WARNING, subject, message, "Check the overlay.")
    return partial(Scan, subject, geometry, acquisition=Acquisition(is_2d=rank == 2), findings=(doubt,))


def _data_file(header: File) -> File:
    if not _PAIR_ENDING.search(header.name):
        raise damaged(header, "it has no NIfTI signature, and is not the .hdr of a pair")
    endings = (".img.gz", ".img") if header.name.endswith(".gz") else (".img", ".img.gz", ".IMG")
    names = [_PAIR_ENDING.sub(ending, header.name) for ending in endings]
    folder = cast(Path, header).parent  # or that of a zip's member: only DICOM is read from memory
    return beside(header, next((name for name in names if (folder / name).is_file()), names[0]))


def _inflated_start(file: File, start: bytes) -> bytes:
    try:
        return isal_zlib.decompressobj(31).decompress(start[:_PACKED_HEADER_BYTES], max(_FIELDS))
    except InflateError:
        raise damaged(file, "its compressed data are wrong") from None


def _geometry(subject: str, header: NiftiHeader, shape: Index, form: NDArray[np.float64]) -> Geometry:
    unit = _MILLIMETRES.get(header["units"][0] & 7, 1.0)
    lps = form.T * (grids.RAS_TO_LPS * unit) + 0.0
    geometry = grids.grid(subject, shape, lps[2::-1], lps[3])
    # An oblique transform's rounding leaks into its lengths, whereas pixdim holds the voxel size as it was written.
    column, row, depth = (abs(step) * unit for step in header["pixdim"][1:4])
    if all(math.isclose(a, b, rel_tol=1e-5) for a, b in zip((depth, row, column), geometry.spacing, strict=True)):
        return Geometry(shape, (depth, row, column), geometry.origin, geometry.axes)
    return geometry


def _pixdim(header: NiftiHeader) -> NDArray[np.float64]:
    return np.abs(header["pixdim"][1:4])


def _sform(header: NiftiHeader) -> NDArray[np.float64]:
    return np.array(header["srows"]).reshape(3, 4)


def _qform(header: NiftiHeader) -> NDArray[np.float64]:
    b, c, d, x, y, z = header["quaternion"]
    handedness, *steps = header["pixdim"][:4]
    rest = 1 - (b * b + c * c + d * d)
    a = math.sqrt(rest) if rest > 1e-7 else 0.0  # the standard's threshold for a half turn
    i, j, k = (abs(step) / (a * a + 1 - rest) for step in steps)
    k = -k if handedness < 0 else k
    return np.array(
        [
            [(a * a + b * b - c * c - d * d) * i, 2 * (b * c - a * d) * j, 2 * (b * d + a * c) * k, x],
            [2 * (b * c + a * d) * i, (a * a + c * c - b * b - d * d) * j, 2 * (c * d - a * b) * k, y],
            [2 * (b * d - a * c) * i, 2 * (c * d + a * b) * j, (a * a + d * d - b * b - c * c) * k, z],
        ]
    )
