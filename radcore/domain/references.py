"""What a DICOM SEG must refer to, and so what radcore remembers of a DICOM scan."""

import json
import re
import uuid
from dataclasses import dataclass

from radcore.domain.geometry import Index, Vector

_UID = re.compile(r"[12](\.(0|[1-9][0-9]*))+")
_LONGEST_UID = 64


@dataclass(frozen=True)
class SourceSlice:
    """A 2D image has no ``position``, and a file of one image no ``frame``."""

    sop_class: str
    instance: str
    frame: int | None  # counted from 1
    position: Vector | None
    corner: tuple[int, int] = (0, 0)  # the row and column of the scan's grid at which it starts, if it is tilted


@dataclass(frozen=True)
class DicomReferences:
    """They hold no name, but whoever can search the PACS finds the patient by them. An invalid UID is empty."""

    study: str
    series: str
    frame_of_reference: str
    size: tuple[int, int]  # rows and columns
    orientation: tuple[Vector, Vector] | None  # along a row, and down a column
    slices: tuple[SourceSlice, ...]  # one for each slice of the scan's grid
    is_lossy: bool = False

    def fit(self, shape: Index) -> bool:
        """Whether they have a slice for each of a grid's, and each lies within it."""
        (rows, columns), room = self.size, (shape[1] - self.size[0], shape[2] - self.size[1])
        inside = all(0 <= at <= most for one in self.slices for at, most in zip(one.corner, room, strict=True))
        return len(self.slices) == shape[0] and rows > 0 and columns > 0 and inside


def valid_uid(text: str) -> str:
    """Empty for anything else, which could be a name."""
    return text if len(text) <= _LONGEST_UID and _UID.fullmatch(text) else ""


def derived_uid(*facts: object) -> str:
    """The same UID for the same facts, under the root that PS3.5 B.2 gives to UUIDs."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(['radcore', *facts])).int}"


def series_uid_of(instance: str) -> str:
    """Each object that radcore writes is a series of its own."""
    return derived_uid("series", instance)
