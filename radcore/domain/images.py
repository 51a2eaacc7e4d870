"""Images and masks. Each may hold the voxels of only a part of its grid, so that a lesion costs what it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import add
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from radcore.domain.geometry import Box, Geometry, Index, as_index, box_at, box_between, corner_of, shifted
from radcore.domain.names import words
from radcore.domain.references import DicomReferences

HU, SUV = "HU", "SUV"  # Hounsfield units; standardised uptake values by body weight
MODALITIES = ("CT", "MR", "PT", "NM", "US", "MG", "DX")
PARTS_GAP_MM = 10.0
LARGE_BOX_VOXELS = 2**21  # in a smaller box, passing over the empty space saves nothing
_OTHER_SPELLINGS = {"MRI": "MR", "PET": "PT", "SPECT": "NM", "ULTRASOUND": "US", "MAMMOGRAPHY": "MG", "CR": "DX"}


def modality_named(text: str) -> str | None:
    code = _OTHER_SPELLINGS.get(text.upper(), text.upper())
    return code if code in MODALITIES else None


def modality_in(text: str) -> str | None:
    """The one modality that a name such as ``PET_baseline`` holds."""
    named = set(filter(None, map(modality_named, words(text))))
    return named.pop() if len(named) == 1 else None


@dataclass(frozen=True)
class Acquisition:
    """All that radcore keeps of a scan's header. Nothing here identifies a patient."""

    modality: str | None = None  # one of MODALITIES
    unit: str | None = None
    manufacturer: str | None = None
    scanner: str | None = None
    kernel: str | None = None
    kvp: float | None = None
    slice_thickness: float | None = None
    field_strength: float | None = None
    repetition_time: float | None = None
    echo_time: float | None = None
    is_2d: bool = False  # a projection or an ultrasound frame: its one slice has no thickness

    @property
    def full_scanner_name(self) -> str:
        return " ".join(filter(None, (self.manufacturer, self.scanner)))


@dataclass(frozen=True, eq=False)
class Volume:
    """An image in physical units. ``voxels[0, 0, 0]`` lies at index ``corner`` of the whole scan's ``geometry``."""

    voxels: NDArray[Any]
    geometry: Geometry
    acquisition: Acquisition = field(default_factory=Acquisition)
    corner: Index = (0, 0, 0)
    references: DicomReferences | None = field(default=None, repr=False)

    @cached_property
    def box(self) -> Box:
        return box_at(self.corner, self.voxels.shape)

    def within(self, box: Box) -> NDArray[Any]:
        """A view of the voxels in ``box``, which indexes the whole grid."""
        if any(side.start < held.start or side.stop > held.stop for side, held in zip(box, self.box, strict=True)):
            raise IndexError(f"{box} reaches beyond the voxels that were read, {self.box}")
        return self.voxels[shifted(box, self.corner)]

    def mean_within(self, mask: "Mask") -> float:
        return float(self.within(mask.box)[mask.voxels].astype(np.float64).mean())


@dataclass(frozen=True, eq=False)
class Mask:
    """One region. ``voxels`` covers its bounding box, which starts at index ``corner`` of ``geometry``."""

    voxels: NDArray[np.bool_]
    geometry: Geometry
    corner: Index = (0, 0, 0)
    name: str = ""
    uncorrected: "Mask | None" = None  # before correctMask resampled it; pyradiomics' resampling starts from that

    @classmethod
    def empty(cls, geometry: Geometry) -> Self:
        return cls(np.zeros((0, 0, 0), bool), geometry)

    @classmethod
    def trimmed(cls, voxels: NDArray[np.bool_], geometry: Geometry, corner: Index = (0, 0, 0), name: str = "") -> Self:
        """The mask of ``voxels``, cut down to its bounding box. An empty one has no voxels."""
        if (box := bounding_box(voxels)) is None:
            return cls(np.zeros((0, 0, 0), bool), geometry, corner, name)
        return cls(bordered(voxels[box], 0), geometry, as_index(map(add, corner, corner_of(box))), name)

    @cached_property
    def box(self) -> Box:
        return box_at(self.corner, self.voxels.shape)

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.voxels))

    @cached_property
    def parts(self) -> list[Box]:
        """The boxes of the region's pieces that empty planes of at least ``PARTS_GAP_MM`` keep apart."""
        gaps = [PARTS_GAP_MM / step for step in self.geometry.spacing]
        return list(_parts(self.voxels, self.box, gaps)) or [self.box]

    def within(self, box: Box) -> NDArray[np.bool_]:
        """The mask over ``box``, which indexes the whole grid and may cut the region or reach beyond it."""
        start, stop = corner_of(box), [side.stop for side in box]
        result = np.zeros(np.subtract(stop, start), bool)
        low = np.maximum(start, self.corner)
        shared = box_between(low, np.maximum(low, np.minimum(stop, np.add(self.corner, self.voxels.shape))))
        _copy_marked(self.voxels[shifted(shared, self.corner)], result[shifted(shared, start)])
        return result


def bounding_box(voxels: NDArray[Any]) -> Box | None:
    """The box of the voxels that have any bit set, or None if none has. It takes one pass over them."""
    bits = voxels.view(f"u{voxels.itemsize}")
    if not len(slices := np.maximum.reduce(bits, (1, 2), initial=0).nonzero()[0]):
        return None
    slab = slice(slices.item(0), slices.item(-1) + 1)
    shadow = np.maximum.reduce(bits[slab])
    rows, columns = np.maximum.reduce(shadow, 1).nonzero()[0], np.maximum.reduce(shadow).nonzero()[0]
    return slab, slice(rows.item(0), rows.item(-1) + 1), slice(columns.item(0), columns.item(-1) + 1)


def marked_slabs(voxels: NDArray[Any]) -> list[slice]:
    """The runs of slices in which a large mask marks anything, or all of a small one."""
    return _runs(np.any(voxels, axis=(1, 2)), 1) if voxels.size > LARGE_BOX_VOXELS else [slice(0, len(voxels))]


def bordered(voxels: NDArray[np.bool_], border: int) -> NDArray[np.bool_]:
    """A copy of a mask's voxels with an empty border."""
    depth, rows, columns = voxels.shape
    result = np.zeros((depth + 2 * border, rows + 2 * border, columns + 2 * border), bool)
    _copy_marked(voxels, result[border : border + depth, border : border + rows, border : border + columns])
    return result


def _copy_marked(voxels: NDArray[np.bool_], zeros: NDArray[np.bool_]) -> None:
    # Zeros that are never written take no memory, so the space between a lesion and a distant speck costs none.
    for slab in marked_slabs(voxels):
        zeros[slab] = voxels[slab]


def _runs(marked: NDArray[Any], gap: float) -> list[slice]:
    """The stretches of ``marked`` that at least ``gap`` unmarked places keep apart."""
    places = np.flatnonzero(marked)
    runs = np.split(places, np.flatnonzero(np.diff(places) > gap + 1 - 1e-6) + 1)
    return [slice(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]


def _parts(voxels: NDArray[np.bool_], box: Box, gaps: Sequence[float]) -> Iterator[Box]:
    """Cuts the ``voxels`` of ``box`` across one axis after another, until no cut is left."""
    anywhere = np.logical_or.reduce
    shadow = anywhere(voxels)
    for axis, marked in enumerate((anywhere(voxels, (1, 2)), anywhere(shadow, 1), anywhere(shadow))):
        if np.count_nonzero(marked) < len(marked) and (runs := _runs(marked, gaps[axis])) != [slice(0, len(marked))]:
            for run in runs:
                sides = list(box)
                sides[axis] = slice(box[axis].start + run.start, box[axis].start + run.stop)
                yield from _parts(voxels[(slice(None),) * axis + (run,)], (sides[0], sides[1], sides[2]), gaps)
            return
    yield box
