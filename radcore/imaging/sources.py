"""What a file, folder or archive holds. Formats are told by their content, never by their names."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radcore.domain.findings import Refusal
from radcore.imaging import labels
from radcore.imaging.choices import named_apart
from radcore.imaging.files import File, MemoryFile, files_in, members_of, opened
from radcore.imaging.formats import memory, metaimage, nifti, nrrd, pictures
from radcore.imaging.pixel_size import PixelSize, with_pixel_size
from radcore.imaging.scans import Scan, Segment, Series
from radcore.imaging.slicing import straightened

if TYPE_CHECKING:
    from radcore.imaging.dicom.instances import Instance

# A path, several paths or MemoryFiles (loose DICOM files), a SimpleITK or nibabel image, a Volume or a Mask.
Source = Any

_FORMATS = (nrrd, nifti, metaimage)
_START_BYTES = 4096
_PACKED_DATA = (".img.gz", ".raw.gz")  # a header's voxels, which start like a packed NIfTI file
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_BARE_DICOM = (b"\x08\x00\x00\x00", b"\x08\x00\x05\x00", b"\x08\x00\x08\x00", b"\x08\x00\x16\x00", b"\x02\x00\x00\x00")


@dataclass
class _Contents:
    volumes: list[tuple[File, bytes]] = field(default_factory=list)
    dicom: list["Instance"] = field(default_factory=list)
    pictures: list[tuple[File, bytes]] = field(default_factory=list)  # beside scans, they are only previews

    def series(self) -> list[Series]:
        found = []
        for file, start in self.volumes:
            for series in next(module for module in _FORMATS if module.recognises(start)).read(file, start):
                name = (
                    series.name if series.name == file.name or not self.volumes[1:] else f"{file.name}, {series.name}"
                )
                found.append(replace(series, name=name, aliases=(*series.aliases, file.name.partition(".")[0])))
        return found

    def dicom_series(self, subject: str) -> list[Series]:
        if not self.dicom:
            return []
        from radcore.imaging.dicom.series import series_among

        return series_among(self.dicom, subject)


def list_series(image: Source, pixel_size: PixelSize | None = None) -> list[Series]:
    """Every series, phase or volume that the source holds, from headers alone.

    A 2D image whose file gives no pixel size opens only with ``pixel_size``.
    """
    return [replace(series, open=partial(_opened, series, pixel_size)) for series in stored_series(image)]


def as_measured(stored: Scan, pixel_size: PixelSize | None) -> Scan:
    """The scan with its pixel size, on a right-angled grid."""
    return straightened(with_pixel_size(stored, pixel_size))


def _opened(series: Series, pixel_size: PixelSize | None) -> Scan:
    return as_measured(series.open(), pixel_size)


def stored_series(image: Source) -> list[Series]:
    """The series as their files give them, to look at and to pair. To measure them, use ``list_series``."""
    subject = subject_of(image, "image")
    if not (_is_on_disk(image) or _is_received(image)):
        return memory.read(image, subject)
    contents = _contents(image, subject)
    if found := contents.dicom_series(subject) or contents.series():
        return named_apart(found)
    if contents.pictures:
        return named_apart([pictures.read_image(*one) for one in contents.pictures])
    message = "It holds DICOM contours, segmentations or reports, but no scan."
    raise Refusal("not-an-image", subject, message, "Check that image and mask are not swapped.")


def list_segments(mask: Source) -> list[Segment]:
    """Every label, segment or contour that marks something."""
    subject = subject_of(mask, "mask")
    if not (_is_on_disk(mask) or _is_received(mask)):
        return labels.segments_in(memory.read(mask, subject))
    contents = _contents(mask, subject)
    if contents.dicom:
        from radcore.imaging.dicom.masks import masks_among, segments_among

        if masks := masks_among(contents.dicom):
            return named_apart(segments_among(masks) + labels.segments_in(contents.series()))
    layers = contents.series() or contents.dicom_series(subject)
    return named_apart(labels.segments_in(layers or [pictures.read_mask(*one) for one in contents.pictures]))


def subject_of(source: Source, role: str) -> str:
    """What messages call the source."""
    if _is_path(source):
        return str(os.fspath(source))
    if _are_paths(source) and source:
        return str(source[0]) if len(source) == 1 else os.path.commonpath(list(map(os.path.abspath, source)))
    return f"The {role}"


def is_same_source(first: Source, second: Source) -> bool:
    """Whether both are the very same file, however its path is written, or the same object in memory."""
    if _is_path(first) and _is_path(second):
        return os.path.realpath(first) == os.path.realpath(second)
    return first is second or (_are_paths(first) and _are_paths(second) and first == second)


def start_of(file: File) -> bytes:
    with opened(file) as stream:
        return stream.read(_START_BYTES)


def is_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM" or start.startswith(_BARE_DICOM)


def _is_on_disk(source: Source) -> bool:
    return _is_path(source) or _are_paths(source)


def _is_path(source: Source) -> bool:
    return isinstance(source, str) or hasattr(source, "__fspath__")


def _are_paths(source: Source) -> bool:
    return isinstance(source, (list, tuple)) and all(map(_is_path, source))


def _is_received(source: Source) -> bool:
    """An iterator gives files as they arrive, so that each header is read while the next file is on its way."""
    is_list = isinstance(source, list) and bool(source) and all(isinstance(file, MemoryFile) for file in source)
    return is_list or isinstance(source, Iterator)


def _contents(source: Source, subject: str) -> _Contents:
    contents = _Contents()
    if _is_received(source):
        from radcore.imaging.dicom.instances import read_instance

        return _Contents(dicom=[read_instance(file, start_of(file)) for file in source])
    for path in map(Path, source if isinstance(source, list | tuple) else [source]):
        for file, start in _starts(nifti.header_file(path)):
            if not file.name.lower().endswith(_PACKED_DATA):
                _sort_into(contents, file, start)
    if not (contents.volumes or contents.dicom or contents.pictures):
        is_empty = Path(subject).is_file() and not Path(subject).stat().st_size
        message = (
            "The file is empty."
            if is_empty
            else "It holds no NIfTI, Analyze, NRRD, MetaImage, DICOM, PNG, JPEG or TIFF data."
        )
        raise Refusal("unknown-format", subject, message, "Copy it again, or export it as NIfTI or DICOM.")
    return contents


def _starts(path: Path) -> Iterable[tuple[File, bytes]]:
    files: Sequence[File]
    if path.is_dir():
        files = files_in(path)
    elif (start := start_of(path)).startswith(_ZIP):
        files = members_of(path)
    else:
        return [(path, start)]
    return ((file, start_of(file)) for file in files)


def _sort_into(contents: _Contents, file: File, start: bytes) -> None:
    if is_dicom(start):
        from radcore.imaging.dicom.instances import read_instance

        contents.dicom.append(read_instance(file, start))
    elif any(module.recognises(start) for module in _FORMATS):
        contents.volumes.append((file, start))
    elif pictures.recognises(start):
        contents.pictures.append((file, start))
