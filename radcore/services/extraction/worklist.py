"""The regions that one extraction covers, and the columns that go with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from radcore.domain.findings import Finding, Refusal
from radcore.domain.regions import RoiKey
from radcore.imaging.pairs import Pair, each_label, with_siblings
from radcore.imaging.pixel_size import PixelSize
from radcore.services.upload.manifest import read_manifest
from radcore.tables.read import TableSource
from radcore.tables.roles import ColumnRole, find_role
from radcore.tables.write import Cell


@dataclass(frozen=True, eq=False)
class Worklist:
    """``carried`` holds the columns that go into the table unchanged, with a cell for each of ``pairs``."""

    pairs: Sequence[Pair]
    carried: Mapping[str, Sequence[Cell]]
    folder: Path
    findings: tuple[Finding, ...] = ()
    lesion_column: str = "lesion"

    @property
    def has_images(self) -> bool:
        return any(all(pair.image) for pair in self.pairs)

    def choosing(self, label: str | None, series: str | None, pixel_size: PixelSize | None = None) -> "Worklist":
        """With these choices for the pairs that make none of their own."""
        pairs = [
            replace(
                pair, label=pair.label or label, series=pair.series or series, pixel_size=pair.pixel_size or pixel_size
            )
            for pair in self.pairs
        ]
        if pixel_size:  # the siblings were named before they had one
            pairs = with_siblings(pairs)
        return replace(self, pairs=pairs)

    def with_every_label(self) -> "Worklist":
        """With a row for each region of each mask."""
        split = [(row, one) for row, pair in enumerate(self.pairs) for one in _each_readable_label(pair)]
        carried = {name: [cells[row] for row, _ in split] for name, cells in self.carried.items()}
        carried[self.lesion_column] = [pair.key.lesion for _, pair in split]
        return replace(self, pairs=[pair for _, pair in split], carried=carried)


def listed_worklist(source: TableSource) -> Worklist:
    manifest = read_manifest(source)
    table = manifest.table
    carried = {column: manifest.cells(column) for column in table.header}
    lesion = find_role(table, ColumnRole.LESION) or "lesion"
    return Worklist(manifest.pairs, carried, manifest.folder, manifest.findings, lesion)


def single_worklist(image: Path | None, mask: Path) -> Worklist:
    pair = Pair(RoiKey(""), (str(image.absolute()) if image else "",), str(mask.absolute()))
    return Worklist([pair], {"image": [str(image or "")], "mask": [str(mask)]}, Path.cwd())


def _each_readable_label(pair: Pair) -> list[Pair]:
    try:
        return each_label(pair) if pair.mask else [pair]
    except Refusal:
        return [pair]  # its row will give the reason
