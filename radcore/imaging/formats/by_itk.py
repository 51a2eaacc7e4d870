"""The rarer forms of NRRD, MetaImage and Analyze, which SimpleITK reads once radcore's checks have passed.

ITK itself would follow a header out of its folder, allocate what it claims, and fill in missing voxels and sizes.
"""

import math
import re
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from radcore.domain.disks import check_file_name
from radcore.domain.findings import Finding, Refusal
from radcore.domain.geometry import Geometry
from radcore.domain.images import Acquisition
from radcore.domain.temporary import TemporaryFolder
from radcore.imaging import grids, limits
from radcore.imaging.files import File, beside, damaged, opened, size_of
from radcore.imaging.scans import Block, Scan, Series, Wanted, size_text

Encoding = Literal["raw", "text", "deflate"]

RESAVE = "Save it again as a single file, plain or compressed, from 3D Slicer or ITK-SNAP."

_NUMBERED_NAME = re.compile(r"([^%]*%0?\d?d[^%\s]*) +(\d{1,5}) +(\d{1,5}) +(-?[1-9]\d{0,4})(?: +\d)?")
_DEFLATE_STARTS = re.compile(rb"\x1f\x8b\x08|\Ax")  # gzip may follow lines that are skipped; zlib comes first
_PIECE_BYTES = 2**20


@dataclass(frozen=True)
class RareFile:
    """What radcore must know of a header to check it. The voxels follow ``header_bytes``, or are in ``data_files``."""

    file: File
    image_io: str
    header_bytes: int
    data_files: Sequence[str]
    encoding: Encoding
    sized_axes: int  # how many axes the header gives a voxel size for
    unit_mm: float = 1.0
    findings: tuple[Finding, ...] = ()


def read(rare: RareFile, segments: Callable[[int], Sequence[dict[int, str]]] | None = None) -> list[Series]:
    """One series for each volume. ``segments`` gives the names of each volume's labels, from their number."""
    import SimpleITK as sitk

    subject = str(rare.file)
    with _on_disk(rare) as path, _reader(subject, path, rare.image_io) as reader:
        sizes, layers = reader.GetSize(), reader.GetNumberOfComponents()
        volumes = math.prod(sizes[3:]) * layers
        limits.check_size(subject, sizes[2::-1], volumes)
        if rare.sized_axes < min(len(sizes), 3):
            message = "Its header gives no voxel size, so no size or volume can be measured."
            raise Refusal("no-spacing", subject, message, "Export it again from the original scan.")
        geometry = grids.of_itk(subject, reader, rare.unit_mm)
        item_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    _check_whole(rare, math.prod(geometry.shape) * volumes, item_bytes)

    @cache
    def voxels() -> NDArray[Any]:
        with _on_disk(rare) as path, _reader(subject, path, rare.image_io) as reader:
            stored = sitk.GetArrayFromImage(reader.Execute())
        return (np.moveaxis(stored, -1, 0) if layers > 1 else stored).reshape(volumes, *geometry.shape)

    def blocks(volume: int, wanted: Wanted) -> Iterator[Block]:
        yield 0, voxels()[volume]

    found, names = [], segments(volumes) if segments else [{}] * volumes
    for volume in range(volumes):
        scan = Scan(
            subject, geometry, partial(blocks, volume), Acquisition(is_2d=len(sizes) == 2), findings=rare.findings
        )
        name = f"volume {volume + 1}" if volumes > 1 else rare.file.name
        found.append(
            Series(name, partial(replace, scan), (str(volume + 1),), size_text(geometry), segments=names[volume])
        )
    return found


def analyze_geometry(subject: str, header: bytes) -> Geometry:
    """Analyze 7.5 has no position, and programs differ on its orientation, so the grid is the one that ITK gives."""
    with TemporaryFolder() as folder:
        (path := Path(folder, "image.hdr")).write_bytes(header)
        path.with_suffix(".img").touch()
        with _reader(subject, path, "NiftiImageIO") as reader:
            return grids.of_itk(subject, reader)


def data_files(header: File, field: str, following_lines: Sequence[str]) -> list[str]:
    """The names that a header's data file field stands for: one, a list of them, or a numbered run."""
    if field.startswith("LIST"):
        return [line.strip() for line in following_lines if line.strip()]
    if "%" not in field:
        return [field]
    if not (numbered := _NUMBERED_NAME.fullmatch(field)):
        raise Refusal(
            "bad-header",
            str(header),
            f'Its data files, "{field}", lack a plain first number, last number and step.',
            RESAVE,
        )
    first, last, step = map(int, numbered.groups()[1:])
    return [numbered[1] % number for number in range(first, last + (1 if step > 0 else -1), step)] or [field]


def _check_whole(rare: RareFile, count: int, item_bytes: int) -> None:
    parts = [(beside(rare.file, name), 0) for name in rare.data_files] or [(rare.file, rare.header_bytes)]
    needed = count if rare.encoding == "text" else count * item_bytes
    if sum(_held(file, offset, rare.encoding, needed) for file, offset in parts) < needed:
        raise damaged(rare.file, f"its header promises {count:,} voxels, and it holds fewer")


def _held(file: File, offset: int, encoding: Encoding, needed: int) -> int:
    """The bytes that the file decodes to, or for text its numbers. Compressed data must reach their checksum."""
    if encoding == "raw":
        return size_of(file) - offset
    with opened(file) as stream:
        stream.seek(offset)
        if encoding == "text":
            return sum(len(line.replace(b",", b" ").split()) for line in stream)
        packed, inflater, held = stream.read(_PIECE_BYTES), zlib.decompressobj(47), 0
        packed = packed[start.start() if (start := _DEFLATE_STARTS.search(packed)) else 0 :]
        while not inflater.eof:
            if not (piece := inflater.decompress(packed, _PIECE_BYTES)) and not (packed or inflater.eof):
                raise EOFError
            packed = inflater.unconsumed_tail or stream.read(_PIECE_BYTES)
            if (held := held + len(piece)) > needed + limits.MAX_HEADER_BYTES:
                raise damaged(file, "it holds far more voxels than its header describes")
        return held


@contextmanager
def _on_disk(rare: RareFile) -> Iterator[Path]:
    """The header as a file that ITK can open, with every data file known to lie beside it."""
    files = {rare.file.name: rare.file} | {name: beside(rare.file, name) for name in rare.data_files}
    if isinstance(rare.file, Path):
        yield rare.file
        return
    with TemporaryFolder() as folder:
        for name, file in files.items():
            check_file_name(name, str(rare.file))
            (target := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            with opened(file) as stream, target.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        yield Path(folder, rare.file.name)


@contextmanager
def _reader(subject: str, path: Path, image_io: str) -> Iterator[Any]:
    """A reader that has read the header. Whatever ITK raises within the block becomes a refusal."""
    import SimpleITK as sitk

    reader, warns = sitk.ImageFileReader(), sitk.ProcessObject.GetGlobalWarningDisplay()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        reader.ReadImageInformation()
        yield reader
    except RuntimeError:
        raise damaged(subject, "its header and its voxels do not fit together, for ITK either") from None
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(warns)
