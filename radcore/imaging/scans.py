"""What every reader gives: scans and segments whose headers have been read, but not yet their voxels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radcore.domain.findings import Finding
from radcore.domain.geometry import Geometry
from radcore.domain.images import Acquisition, Mask
from radcore.domain.references import DicomReferences
from radcore.imaging.files import File

Block = tuple[int, NDArray[Any]]  # the index of the first slice, and consecutive whole slices
Wanted = Callable[[int, int], bool]  # whether any slice from start to stop is needed


def every_slice(start: int, stop: int) -> bool:
    return True


def no_voxels(wanted: Wanted) -> Iterator[Block]:
    return iter(())


@dataclass(frozen=True)
class Identity:
    """What ties a DICOM mask to its scan. It is only ever compared, and ``patient`` is a digest."""

    frames: frozenset[str] = frozenset()
    series: frozenset[str] = frozenset()
    patient: str = ""


@dataclass(frozen=True)
class Slicing:
    """How a scan's slices were acquired, where its series is tilted or unevenly spaced."""

    acquired: Geometry  # the scan's slices where they truly lie: sheared, if the gantry was tilted
    stacked: Geometry  # all the series' slices, as a program that takes them for even and upright places them
    first: int = 0  # the scan's first slice among those
    spacings: str = ""  # says where the spacing changes


@dataclass(frozen=True)
class Scan:
    """One volume. ``blocks`` yields at least the wanted slices, in order and in physical units."""

    subject: str
    geometry: Geometry
    blocks: Callable[[Wanted], Iterator[Block]]
    acquisition: Acquisition = field(default_factory=Acquisition)
    other_form: Geometry | None = None  # a NIfTI file's other transform, where the two disagree
    identity: Identity = Identity()
    findings: tuple[Finding, ...] = ()
    inflates_whole: bool = False  # reading any slice costs as much as reading all
    lacks_pixel_size: bool = False  # a 2D file that gives none; ``list_series`` puts the user's into ``geometry``
    slicing: Slicing | None = None
    parts: tuple["Scan", ...] = ()  # the evenly spaced stretches of an uneven series; the scan itself is the longest
    references: DicomReferences | None = field(default=None, repr=False)

    def itself(self) -> "Scan":
        """Serves as the ``open`` of a series whose header has been checked already."""
        return self


@dataclass(frozen=True)
class Series:
    """A scan that a file or folder holds. It is checked only when opened, so a faulty one does not hide the rest."""

    name: str
    open: Callable[[], Scan]
    aliases: tuple[str, ...] = ()
    detail: str = ""
    identity: Identity = Identity()
    segments: dict[int, str] = field(default_factory=dict)  # names of label values, where the file has them
    files: tuple[File, ...] = ()  # those of a DICOM series, with its other phases
    modality: str = ""
    depth: int = 0  # the slices of a DICOM series
    is_derived: bool = False  # such as a reformat
    is_auxiliary: bool = False  # a localiser, one slice of a scanner's, or a screenshot


@dataclass(frozen=True)
class Segment:
    """One region of a mask file: a label, a DICOM segment or an RT structure.

    ``place`` puts it on a scan's grid voxel for voxel, or refuses. ``own_grid`` gives a scan that it does fit, and
    takes from the scan given whatever the file leaves open, such as the pixel size of contours.
    """

    name: str
    place: Callable[[Scan], tuple[Mask, list[Finding]]]
    own_grid: Callable[[Scan], Scan]
    aliases: tuple[str, ...] = ()
    detail: str = ""
    identity: Identity = Identity()
    has_voxels: bool = True  # contours have none until they are laid on a scan


def size_text(geometry: Geometry) -> str:
    spacing = " × ".join(f"{step:.4g}" for step in reversed(geometry.spacing))
    return f"{' × '.join(map(str, reversed(geometry.shape)))} voxels of {spacing} mm"


def corners(start: Any, stop: Any) -> NDArray[np.float64]:
    """The indices of the eight corner voxels of a box."""
    return np.where(np.indices((2, 2, 2)).reshape(3, 8).T, np.subtract(stop, 1.0), start)
