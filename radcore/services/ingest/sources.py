"""What an import is made of, as the user has confirmed it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from pathlib import Path

from radcore.domain.findings import Finding
from radcore.domain.images import Mask, Volume
from radcore.domain.regions import RoiKey
from radcore.domain.target import Target
from radcore.imaging.pairs import Pair
from radcore.services.access import Role, Study
from radcore.services.ingest.differences import ValueChange
from radcore.tables.proposals import Proposal
from radcore.tables.roles import ColumnRole
from radcore.tables.table import Table
from radcore.workspace import regions, voxels
from radcore.workspace.folder import new_token
from radcore.workspace.info import ColumnUse
from radcore.workspace.regions import Region


class Answer(StrEnum):
    """What to do with a scan or mask that differs from the study's."""

    REPLACE = "replace"
    KEEP = "keep"
    ADD_LESION = "add as another lesion"


@dataclass(frozen=True)
class ConfirmedTable:
    """Models use ``columns.variables`` unless told otherwise. ``positive`` is the outcome's event.

    ``uses`` is what the study is to remember of the columns, by the ``name_key`` of each header. ``timed`` makes the
    outcome a time to an event, in this table's columns.
    """

    table: Table
    columns: Proposal
    positive: str | None = None
    as_features: bool = False
    uses: Mapping[str, ColumnUse] = field(default_factory=dict)
    timed: Target | None = None

    @property
    def gives_outcome(self) -> bool:
        return self.timed is not None or ColumnRole.OUTCOME in self.columns.roles


@dataclass(frozen=True)
class ImportSources:
    """``pairs`` are files in ``folder``, a staged upload or a server folder. One with no image is a mask for a scan
    that the study has. ``regions`` come from memory. ``modalities`` declares that of each series.

    ``answers`` go by the keys under which replacements are offered. With ``clears``, an empty cell erases the study's
    value. ``declined`` are changes of values that are not to be made. ``strangers`` are ids that a renamed patient once
    had, and that now are someone else's. ``left_out`` names the files that are not imported, and ``token`` tells this
    import from any other.
    """

    folder: Path | None = None
    pairs: Sequence[Pair] = ()
    regions: Sequence[Region] = ()
    modalities: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[ConfirmedTable] = ()
    answers: Mapping[RoiKey, Answer] = field(default_factory=dict)
    clears: bool = False
    declined: frozenset[ValueChange] = frozenset()
    strangers: frozenset[str] = frozenset()
    synthetic: bool = False
    left_out: Sequence[Finding] = ()
    token: str = field(default_factory=new_token)


def staged_regions(
    study: Study,
    items: Iterable[tuple[RoiKey, Volume, Mask]],
    findings: Mapping[RoiKey, Sequence[Finding]] | None = None,
) -> list[Region]:
    """Writes the voxels of scans and masks from memory, one scan at a time, for an import to name.

    An empty mask makes a bare scan.
    """
    study.require(Role.EDIT)
    staged = []
    for volume, group in groupby(items, key=lambda item: item[1]):
        image = voxels.put_image(study.folder, volume)
        for key, _, mask in group:
            found = tuple((findings or {}).get(key, ()))
            stored = voxels.put_mask(study.folder, mask, volume) if mask.count else None
            staged.append(regions.imaged(key, image, stored, found))
    return staged
