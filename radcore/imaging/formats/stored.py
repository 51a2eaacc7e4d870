"""Voxels stored in one run, plain or compressed. They are read a few slices at a time, to the checksum at the end."""

import bz2
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Literal

import numpy as np
from isal import igzip, igzip_lib
from numpy.typing import NDArray

from radcore.domain.findings import Refusal
from radcore.domain.geometry import Index
from radcore.imaging import limits
from radcore.imaging.files import File, damaged, opened, size_of
from radcore.imaging.scans import Block, Scan, Series, Wanted, size_text

Codec = Literal["raw", "gzip", "zlib", "bzip2"]

GZIP = b"\x1f\x8b"

_BLOCK_BYTES = 2**19  # small enough to stay in the processor's cache
_PADDING_BYTES = 512
_BEST_RATIO = {"raw": 1, "gzip": 1032, "zlib": 1032, "bzip2": 50_000_000}


@dataclass(frozen=True)
class Stored:
    """Where a file keeps its voxels: from ``offset`` in the file, after ``skip`` bytes of the decoded stream."""

    file: File
    dtype: np.dtype[Any]
    shape: Index
    codec: Codec = "raw"
    offset: int = 0
    skip: int = 0
    volumes: int = 1
    interleaved: bool = False  # the volumes alternate voxel by voxel
    slope: float = 1.0
    intercept: float = 0.0

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.volumes * self.dtype.itemsize

    def starts_with(self, signature: bytes) -> bool:
        with opened(self.file) as file:
            file.seek(self.offset)
            return file.read(len(signature)) == signature

    def check(self) -> None:
        limits.check_size(str(self.file), self.shape, self.volumes)
        held = size_of(self.file) - self.offset
        if min(self.offset, self.skip) < 0 or self.skip + self.size > held * _BEST_RATIO[self.codec]:
            cause = f"its header promises {self.size:,} bytes of voxels, and it is only {size_of(self.file):,} long"
            raise damaged(self.file, cause)
        if self.codec == "raw" and held > self.skip + self.size + _PADDING_BYTES:
            raise self._too_long()

    def blocks(self, volume: int, wanted: Wanted) -> Iterator[Block]:
        depth, rows, columns = self.shape
        channels = self.volumes if self.interleaved else 1
        slice_bytes = rows * columns * channels * self.dtype.itemsize
        first = self.skip + (0 if self.interleaved else volume * depth * slice_bytes)
        step = max(1, _BLOCK_BYTES // slice_bytes)
        with opened(self.file) as file:
            file.seek(self.offset)
            stream = _Forward(file, self.codec)
            for start in range(0, depth, step):
                stop = min(start + step, depth)
                stream.advance_to(first + start * slice_bytes)
                if wanted(start, stop):
                    data = np.frombuffer(stream.take((stop - start) * slice_bytes), self.dtype)
                    voxels = data.reshape(-1, rows, columns, channels)[..., volume if self.interleaved else 0]
                    yield start, rescaled(voxels, self.slope, self.intercept)
            stream.advance_to(self.skip + self.size)
            if len(stream.read(_PADDING_BYTES + 1)) > _PADDING_BYTES:
                raise self._too_long()

    def _too_long(self) -> Refusal:
        return damaged(self.file, f"it holds more than the {self.size:,} bytes of voxels that its header describes")


def rescaled(voxels: NDArray[Any], slope: float, intercept: float) -> NDArray[Any]:
    """Stored numbers in physical units and in this machine's byte order."""
    if slope == 1 and intercept == 0:
        return voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    return (voxels * np.float64(slope) + intercept).astype(np.result_type(voxels.dtype, np.float32))


def series_in(
    file: File, stored: Stored, scan: Callable[..., Scan], segments: Sequence[dict[int, str]] = ()
) -> list[Series]:
    """One series for each volume. ``scan`` makes a scan from its ``blocks``; ``segments`` has each volume's names."""
    stored.check()
    found = []
    for volume in range(stored.volumes):
        one = scan(blocks=partial(stored.blocks, volume), inflates_whole=stored.codec != "raw")
        name = f"volume {volume + 1}" if stored.volumes > 1 else file.name
        names = segments[volume] if segments else {}
        found.append(Series(name, one.itself, (str(volume + 1),), size_text(one.geometry), segments=names))
    return found


def not_grey(subject: object, kind: str) -> Refusal:
    message = f"Its voxels are {kind}, not single measured values."
    return Refusal(
        "not-grey", str(subject), message, "Export the original grey-level scan, or the mask as a label map."
    )


class _Forward:
    """Reads a decoded stream from front to back."""

    def __init__(self, file: IO[bytes], codec: Codec) -> None:
        self._file, self._seekable, self._at = file, codec == "raw", 0
        self.read: Callable[[int], bytes] = file.read
        if codec == "gzip":
            self.read = igzip.IGzipFile(fileobj=file, mode="rb").read
        elif codec == "bzip2":
            self.read = bz2.BZ2File(file).read
        elif codec == "zlib":
            self.read = partial(_inflate, file, igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB))

    def take(self, count: int) -> bytes:
        data = self.read(count)
        if len(data) < count:
            raise EOFError
        self._at += count
        return data

    def advance_to(self, position: int) -> None:
        if self._seekable:
            self._file.seek(position - self._at, 1)
            self._at = position
        while self._at < position:
            self.take(min(position - self._at, _BLOCK_BYTES))


def _inflate(file: IO[bytes], inflater: igzip_lib.IgzipDecompressor, count: int) -> bytes:
    pieces = []
    while count and not inflater.eof:
        packed = file.read(_BLOCK_BYTES) if inflater.needs_input else b""
        pieces.append(inflater.decompress(packed, count))
        if not (packed or pieces[-1] or inflater.eof) and inflater.needs_input:
            raise EOFError
        count -= len(pieces[-1])
    return b"".join(pieces)
