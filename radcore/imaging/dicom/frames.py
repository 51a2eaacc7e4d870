"""Single slices: where each lies, and its stored pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from pydicom import dcmread
from pydicom.pixels import get_decoder, iter_pixels
from pydicom.uid import UID

from radcore.domain.findings import Refusal
from radcore.domain.geometry import Geometry
from radcore.imaging import grids, limits
from radcore.imaging.dicom.instances import Instance, decoding
from radcore.imaging.dicom.tags import Tags, tag_name
from radcore.imaging.files import damaged, opened, size_of
from radcore.imaging.formats.stored import not_grey

_PLACING = {"ImagePositionPatient": 3, "ImageOrientationPatient": 6, "PixelSpacing": 2}


@dataclass(frozen=True, eq=False)
class Frame:
    instance: Instance
    index: int
    tags: Tags

    @cached_property
    def position(self) -> tuple[float, ...]:
        return self.tags.numbers("ImagePositionPatient")

    @cached_property
    def orientation(self) -> tuple[float, ...]:
        return self.tags.numbers("ImageOrientationPatient")

    @cached_property
    def pixel_spacing(self) -> tuple[float, ...]:
        return self.tags.numbers("PixelSpacing")

    @property
    def is_placed(self) -> bool:
        lengths = len(self.position), len(self.orientation), len(self.pixel_spacing)
        return lengths == tuple(_PLACING.values()) and any(self.orientation[:3]) and any(self.orientation[3:])

    @property
    def is_localiser(self) -> bool:
        return "LOCALIZER" in self.tags.text("ImageType")

    @property
    def normal(self) -> NDArray[np.float64]:
        normal = np.cross(self.orientation[:3], self.orientation[3:])
        return normal / (np.linalg.norm(normal) or 1)

    @property
    def declared_step(self) -> float | None:
        return abs(self.tags.number("SpacingBetweenSlices") or self.tags.number("SliceThickness") or 0) or None

    def geometry(self, subject: str, count: int, step: NDArray[np.float64]) -> Geometry:
        """The grid of ``count`` slices that starts with this one."""
        along_row, down_column = (
            np.divide(axis, np.linalg.norm(axis)) for axis in np.reshape(self.orientation, (2, 3))
        )
        steps = np.array([step, down_column * self.pixel_spacing[0], along_row * self.pixel_spacing[1]])
        return grids.checked_shear(
            subject, grids.grid(subject, (count, *self.instance.size), steps, np.array(self.position))
        )

    def unplaced(self) -> Refusal:
        if self.instance.modality == "NM" and not _is_nm_reconstruction(self.instance):
            message = "It holds planar images or SPECT projections, not reconstructed slices."
            return Refusal("no-position", str(self.instance.file), message, "Export the reconstruction (RECON TOMO).")
        if self.instance.modality == "NM" and not self.tags.number("SpacingBetweenSlices"):
            message = f"It has no {tag_name('SpacingBetweenSlices')}, so the order of its slices is unknown."
            return Refusal("no-position", str(self.instance.file), message, "Export it again from the workstation.")
        missing = [tag_name(key) for key, length in _PLACING.items() if len(self.tags.numbers(key)) != length]
        names = " or ".join(missing) or tag_name("ImageOrientationPatient")
        message = f"It has no valid {names}, so it cannot be placed in the patient."
        return Refusal("no-position", str(self.instance.file), message, "Export the original series from the PACS.")


def frames_of(instance: Instance) -> list[Frame]:
    with decoding(instance.file):
        return [Frame(instance, index, tags) for index, tags in enumerate(_frame_tags(instance))]


def _frame_tags(instance: Instance) -> list[Tags]:
    """A SPECT gives its first slice's position and a signed step (PS3.3 C.8.4.11 and C.8.4.15)."""
    tags, own = instance.tags, instance.tags.frames()
    if own[1:] or not _is_nm_reconstruction(instance):
        return own
    holders = [*tags.items("DetectorInformationSequence"), tags]
    position, orientation = (
        next(filter(None, (holder.numbers(key) for holder in holders)), ())
        for key in ("ImagePositionPatient", "ImageOrientationPatient")
    )
    step = tags.number("SpacingBetweenSlices")
    if len(position) != 3 or len(orientation) != 6 or not step:
        return own
    limits.check_size(str(instance.file), (instance.frame_count, *instance.size))
    numbers = np.array(tags.numbers("SliceVector") or range(1, instance.frame_count + 1))
    positions = position + np.outer(numbers - 1, step * np.cross(orientation[:3], orientation[3:]))
    return [
        tags.with_values(ImagePositionPatient=place, ImageOrientationPatient=list(orientation))
        for place in positions.round(6).tolist()
    ]


def _is_nm_reconstruction(instance: Instance) -> bool:
    return instance.modality == "NM" and "RECON" in instance.tags.text("ImageType")


def check_pixels(instance: Instance, frames: int) -> None:
    """Refuses, from the header and the file's length, pixels that could not all be read."""
    tags, file = instance.tags, instance.file
    is_label_map = instance.modality == "SEG" and tags.integer("SamplesPerPixel", 1) == 1  # its palette is for display
    if instance.has_colours and not is_label_map:
        raise not_grey(file, "colours")
    limits.check_size(str(file), (1, *instance.size))
    if instance.frame_count != frames:
        message = (
            f"It has {instance.frame_count} frames, but {tag_name('PerFrameFunctionalGroupsSequence')} places {frames}."
        )
        raise Refusal("no-position", str(file), message, "Export the original series from the PACS.")
    if tags.integer("HighBit") >= tags.integer("BitsStored", 64):
        message = f"Its {tag_name('HighBit')} does not fit its {tag_name('BitsStored')}, so its values are in doubt."
        raise Refusal("bad-header", str(file), message, "Export it again from the PACS.")
    if instance.pixel_span and not instance.compression:
        offset, length = instance.pixel_span
        needed = -(-frames * instance.size[0] * instance.size[1] * tags.integer("BitsAllocated") // 8)
        if not needed <= length <= needed + 1 or offset + needed > size_of(file):
            held = min(length, size_of(file) - offset)
            raise damaged(file, f"its header promises {needed:,} bytes of pixels, and it holds {held:,}")


def pixels(frames: Sequence[Frame]) -> Iterator[NDArray[Any]]:
    """Each frame's stored values. A file is opened once for each run of its frames."""
    for instance, run in groupby(frames, lambda frame: frame.instance):
        indices = [frame.index for frame in run]
        with opened(instance.file) as stream, decoding(instance.file):
            if instance.pixel_span and instance.compression:
                stream.seek(instance.pixel_span[0])
                yield from _decompressed(instance, instance.compression, stream.read(), indices)
            elif instance.pixel_span and instance.tags.integer("BitsAllocated") in (8, 16, 32):
                yield from _plain(instance, instance.pixel_span[0], stream, indices)
            elif instance.pixel_span and instance.tags.integer("BitsAllocated") == 1:
                yield from _bits(instance, instance.pixel_span[0], stream, indices)
            else:
                yield from iter_pixels(dcmread(stream, force=True), indices=indices, raw=True)


def _plain(instance: Instance, offset: int, stream: IO[bytes], indices: list[int]) -> Iterator[NDArray[Any]]:
    bits = instance.tags.integer("BitsAllocated")
    dtype = np.dtype(f"<{'i' if instance.tags.integer('PixelRepresentation') else 'u'}{bits // 8}")
    unused = bits - instance.tags.integer("BitsStored", bits)
    length = instance.size[0] * instance.size[1] * dtype.itemsize
    for index in indices:
        stream.seek(offset + index * length)
        stored = np.frombuffer(stream.read(length), dtype).reshape(instance.size)
        yield stored << unused >> unused if unused else stored  # old scanners kept overlays in the spare bits


def _bits(instance: Instance, offset: int, stream: IO[bytes], indices: list[int]) -> Iterator[NDArray[Any]]:
    """A frame may start and end within a byte, where pydicom reads one byte too few."""
    count = instance.size[0] * instance.size[1]
    for index in indices:
        start, skipped = divmod(index * count, 8)
        stream.seek(offset + start)
        packed = np.frombuffer(stream.read((skipped + count + 7) // 8), np.uint8)
        yield np.unpackbits(packed, bitorder="little")[skipped : skipped + count].reshape(instance.size)


def _decompressed(instance: Instance, syntax: UID, data: bytes, indices: list[int]) -> Iterator[NDArray[Any]]:
    """The codec is told what the header says, which spares pydicom a second walk through it."""
    tags = instance.tags
    try:
        for stored, _ in get_decoder(syntax).iter_array(
            data,
            indices=indices,
            raw=True,
            rows=instance.size[0],
            columns=instance.size[1],
            number_of_frames=instance.frame_count,
            samples_per_pixel=1,
            photometric_interpretation=tags.text("PhotometricInterpretation"),
            bits_allocated=tags.integer("BitsAllocated"),
            bits_stored=tags.integer("BitsStored"),
            pixel_representation=tags.integer("PixelRepresentation"),
        ):
            yield stored
    except RuntimeError:  # no codec, or each one failed
        message = f"Its pixels ({syntax.name}) are damaged, or compressed in a way that radcore cannot decode."
        raise Refusal("damaged-file", str(instance.file), message, "Export it again, uncompressed.") from None
