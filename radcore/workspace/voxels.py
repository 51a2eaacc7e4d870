"""Images and masks as blobs: raw little-endian voxels, and one bit a voxel of a mask's bounding box."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from radcore.domain import disks
from radcore.domain.findings import Refusal
from radcore.domain.geometry import Geometry, Index, as_index
from radcore.domain.images import Acquisition, Mask, Volume
from radcore.domain.references import DicomReferences
from radcore.imaging.copies import sketch_of
from radcore.imaging.orientation import canonical
from radcore.imaging.scans import Slicing
from radcore.workspace.blobs import DIGEST_PATTERN, put_blob
from radcore.workspace.codec import decode, digest_of, encode
from radcore.workspace.folder import StudyFolder

_SIGNATURE_VOXELS = 2**20
_in_memory: WeakValueDictionary[tuple[object, ...], NDArray[Any]] = WeakValueDictionary()

Digest = Annotated[str, Field(pattern=DIGEST_PATTERN)]


@dataclass(frozen=True)
class StoredImage:
    """``signature`` is the same for one scan in any format, voxel type or axis order."""

    blob: Digest
    dtype: Annotated[str, Field(pattern=r"^[<|][iuf][1248]$")]
    geometry: Geometry
    acquisition: Acquisition
    signature: str
    slicing: Slicing | None = None  # to place a later mask that was drawn on tilted or uneven slices
    references: Digest | None = None  # a blob of its own, as lists of patients read this record for every scan

    @property
    def size(self) -> int:
        return math.prod(self.geometry.shape) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class StoredMask:
    """With the count, mean and standard deviation of the image's voxels in it, for checks that need no extraction."""

    blob: Digest
    corner: Index
    shape: Index
    count: int
    mean: float
    sd: float
    sketch: str | None = None  # by which copies of the scan are found; an older study has none

    @property
    def size(self) -> int:
        return (math.prod(self.shape) + 7) // 8


def put_image(folder: StudyFolder | None, volume: Volume, slicing: Slicing | None = None) -> StoredImage:
    whole = volume.within(volume.geometry.box)
    voxels = np.ascontiguousarray(whole, whole.dtype.newbyteorder("<"))
    blob = put_blob(folder, voxels.data.cast("B"))
    references = put_blob(folder, encode(volume.references).encode()) if volume.references else None
    signature = signature_of(volume)
    return StoredImage(blob, voxels.dtype.str, volume.geometry, volume.acquisition, signature, slicing, references)


def put_mask(folder: StudyFolder | None, mask: Mask, volume: Volume) -> StoredMask:
    inside = volume.within(mask.box)[mask.voxels].astype(np.float64)
    blob = put_blob(folder, np.packbits(mask.voxels).tobytes())
    return StoredMask(
        blob,
        mask.corner,
        as_index(mask.voxels.shape),
        mask.count,
        float(inside.mean()),
        float(inside.std()),
        sketch_of(volume, mask),
    )


def read_image(folder: StudyFolder, image: StoredImage) -> Volume:
    """The whole scan is mapped into memory, so that only the voxels that are looked at are read."""
    check_intact(folder, image)
    # Copy-on-write, because compiled kernels would be compiled again for a read-only array.
    voxels = np.asarray(np.memmap(folder.blobs / image.blob, image.dtype, "c", shape=image.geometry.shape))
    return Volume(voxels, image.geometry, image.acquisition, references=read_references(folder, image))


def to_keep(volume: Volume, image: StoredImage) -> Volume:
    """Windows deletes no file that is mapped, so there a scan that may be kept for long is read whole, once."""
    if not disks.ON_WINDOWS:
        return volume
    key = image.blob, image.dtype, image.geometry.shape
    if (voxels := _in_memory.get(key)) is None:
        voxels = _in_memory[key] = volume.voxels.copy()
    return replace(volume, voxels=voxels)


def read_references(folder: StudyFolder, image: StoredImage) -> DicomReferences | None:
    if not image.references:
        return None
    return decode(DicomReferences, (folder.blobs / image.references).read_text("utf-8", "replace"))


def read_both(folder: StudyFolder, image: StoredImage, mask: StoredMask, name: str = "") -> tuple[Volume, Mask]:
    check_intact(folder, mask)
    bits = np.unpackbits(np.fromfile(folder.blobs / mask.blob, np.uint8), count=math.prod(mask.shape))
    return read_image(folder, image), Mask(bits.view(bool).reshape(mask.shape), image.geometry, mask.corner, name)


def is_intact(folder: StudyFolder, stored: StoredImage | StoredMask) -> bool:
    if isinstance(stored, StoredImage) and stored.references and not (folder.blobs / stored.references).is_file():
        return False
    path = folder.blobs / stored.blob
    return path.is_file() and path.stat().st_size == stored.size


def check_intact(folder: StudyFolder, *stored: StoredImage | StoredMask) -> None:
    if not all(is_intact(folder, blob) for blob in stored):
        remedy = "Upload the case again. On a cluster, every worker must see the workspace at the same path."
        raise Refusal("blob-missing", "The study", "One of its stored images is missing or cut short.", remedy)


def signature_of(volume: Volume) -> str:
    voxels = canonical(volume).voxels
    step = math.ceil((voxels.size / _SIGNATURE_VOXELS) ** (1 / 3))
    return digest_of(str(voxels.shape), voxels[::step, ::step, ::step].astype("<f4").tobytes())
