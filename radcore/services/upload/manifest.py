"""A table that lists images and masks."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from radcore.domain.columns import FINGERPRINT
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import listed
from radcore.domain.numerals import read_numeral
from radcore.domain.regions import RoiKey
from radcore.imaging.layout.slips import slipped_ids, slipped_masks
from radcore.imaging.pairs import Pair, with_siblings
from radcore.imaging.pixel_size import PixelSize, read_pixel_size
from radcore.imaging.sources import list_segments
from radcore.tables.patients import role_text
from radcore.tables.read import TableSource, read_table
from radcore.tables.roles import ColumnRole, find_key, find_role
from radcore.tables.table import Table

SLIPPED_ROWS = "slipped-rows"

_PATH = re.compile(r"[^\W\d].*[/\\]|\.[a-z]{3,4}(?:\.gz)?$", re.IGNORECASE)
_KEY_ROLES = (ColumnRole.LESION, ColumnRole.SERIES, ColumnRole.READER)
_SERIES_CHOICE_COLUMNS = ("image series", "series", "phase")
_PIXEL_SIZE_COLUMNS = ("pixel size", "pixel size mm")
_IMAGE_COLUMNS = ("image", "image path", "image file", "img", "img path", "scan")
_MASK_COLUMNS = ("mask", "mask path", "mask file", "segmentation", "segmentation path", "seg", "seg path")


@dataclass(frozen=True, eq=False)
class Manifest:
    """``table`` has a row for each of ``pairs``. A path that the table leaves empty is empty in the pair."""

    table: Table
    pairs: list[Pair]
    findings: tuple[Finding, ...]
    folder: Path

    def cells(self, column: str) -> list[str]:
        """As typed, but for decimal commas: beside features with points, 1,250 would not read as one and a quarter."""
        cells = self.table.text(column)
        if self.table.decimal_mark != "," or not any("," in cell and _fits_decimal_comma(cell) for cell in cells):
            return cells
        return [cell.replace(".", "").replace(",", ".") if _fits_decimal_comma(cell) else cell for cell in cells]

    @property
    def lists_masks(self) -> bool:
        return _first(self.table, _MASK_COLUMNS) is not None

    @property
    def other_columns(self) -> list[str]:
        """The columns that hold neither a row's ids nor its files."""
        table = self.table
        own = {find_key(table), *(find_role(table, role) for role in _KEY_ROLES)}
        own |= {_first(table, names) for names in (_IMAGE_COLUMNS, _MASK_COLUMNS, _SERIES_CHOICE_COLUMNS)}
        return [column for column in table.header if column not in own]


def lists_files(table: Table) -> bool:
    """Whether the table is a manifest by its looks alone: a column "scan" may as well hold dates."""
    image = _first(table, _IMAGE_COLUMNS)
    has_paths = any(map(_PATH.search, table.text(image))) if image else False
    return may_list_files(table) and (has_paths or bool(_first(table, _MASK_COLUMNS)))


def may_list_files(table: Table) -> bool:
    """A table of features lists files too, but is no manifest."""
    return bool(_first(table, _IMAGE_COLUMNS)) and not table.find(FINGERPRINT)


def read_manifest(source: TableSource) -> Manifest:
    """One with a column of masks. Relative paths start beside its file, or else at the working directory."""
    if not _first(table := read_table(source), _MASK_COLUMNS):
        raise _missing_column(table, "mask")
    return manifest_of(table, Path(source).absolute().parent if isinstance(source, str | os.PathLike) else Path.cwd())


def manifest_of(table: Table, folder: Path, within: Path | None = None) -> Manifest:
    """Relative paths start at ``folder``. No file outside ``within`` is opened. Images or masks may come alone."""
    image, mask = _first(table, _IMAGE_COLUMNS), _first(table, _MASK_COLUMNS)
    if not (given := image or mask) or (not (image and mask) and _has_other_files(table, given, folder)):
        raise _missing_column(table, "image" if mask else "mask")
    typed = [table.text(column) if column else [""] * len(table) for column in (image, mask)]
    images, masks = ([_located(cell, folder) for cell in cells] for cells in typed)
    key, choice = find_key(table), _first(table, _SERIES_CHOICE_COLUMNS)
    keys = map(
        RoiKey,
        table.text(key) if key else [""] * len(table),
        *(role_text(table, role) for role in _KEY_ROLES),
    )
    series = table.text(choice) if choice else [""] * len(table)
    pairs = [
        Pair(key, (image,), mask, one or None, pixel_size=size)
        for key, image, mask, one, size in zip(keys, images, masks, series, _pixel_sizes(table), strict=True)
    ]
    _check_rows_agree(table, [pair.key.patient for pair in pairs], *typed)
    readable = (mask for mask in masks if within is None or Path(os.path.realpath(mask)).is_relative_to(within))
    column, findings = _label_column(table, readable)
    if column:
        pairs = [replace(pair, label=label or None) for pair, label in zip(pairs, table.text(column), strict=True)]
    return Manifest(table, with_siblings(pairs), (*table.findings, *findings), folder)


def _missing_column(table: Table, name: str) -> Refusal:
    message = f'It has no column "{name}"; its columns are {listed(table.header, 20)}.'
    return Refusal("missing-column", table.name, message, 'Name the columns of paths "image" and "mask".')


def _has_other_files(table: Table, given: str, folder: Path) -> bool:
    """Whether a column of another name lists files, and so may have been meant as the one that is missing."""
    cells = (cell for column in table.header if column != given for cell in table.text(column)[:1])
    return any(re.search(r"[./\\]", cell) and os.access(_located(cell, folder), os.F_OK) for cell in cells)


def _check_rows_agree(table: Table, patients: list[str], images: list[str], masks: list[str]) -> None:
    named = images if any(images) else masks
    checks = (
        (slipped_masks(patients, images, masks), "mask", masks),
        (slipped_ids(patients, named), "image" if any(images) else "mask", named),
    )
    for slips, role, paths in checks:
        for row, other in slips.items():
            own, theirs = (patients[at] or images[at] for at in (row, other))
            message = (
                f"Row {table.lines[row]} gives {own} the {role} {paths[row]}, which is named for {theirs} "
                f"(row {table.lines[other]}). In all, {len(slips):,} of its {len(table):,} rows mix patients like this."
            )
            remedy = (
                "A column may have slipped or been sorted alone. Mend the rows, or rename the files if they are right."
            )
            raise Refusal(SLIPPED_ROWS, table.name, message, remedy)


def _pixel_sizes(table: Table) -> list[PixelSize | None]:
    if not (column := _first(table, _PIXEL_SIZE_COLUMNS)):
        return [None] * len(table)
    cells = zip(table.lines, table.text(column), strict=True)
    return [read_pixel_size(cell, f"{table.place(column)}, row {line}") for line, cell in cells]


def _fits_decimal_comma(cell: str) -> bool:
    numeral = read_numeral(cell)
    return numeral is not None and "," in numeral.readings


def _first(table: Table, names: tuple[str, ...]) -> str | None:
    return next(filter(None, map(table.find, names)), None)


def _located(cell: str, folder: Path) -> str:
    """A manifest may come from Windows, and its files from macOS, which stores accents apart from their letters."""
    path = folder
    for part in Path(cell.replace("\\", "/")).parts:
        apart = unicodedata.normalize("NFD", part)
        path /= apart if apart != part and not os.path.lexists(path / part) and os.path.lexists(path / apart) else part
    return os.path.normpath(path) if cell else ""


def _label_column(table: Table, masks: Iterable[str]) -> tuple[str | None, list[Finding]]:
    """The column that chooses each mask's region. One called ``label`` may hold the outcome instead."""
    if column := table.find("mask label"):
        return column, []
    column = table.find("label")
    if column is None or _could_name_regions(table.text(column), masks):
        return column, []
    message = "Its values name no regions of the masks, so it is only carried along."
    return None, [
        Finding("label-column", Severity.NOTE, table.place(column), message, 'Choose regions in a column "mask_label".')
    ]


def _could_name_regions(labels: list[str], masks: Iterable[str]) -> bool:
    values = {label.removesuffix(".0") for label in labels if label}
    if all(map(str.isdigit, values)):
        return "0" not in values
    for mask in filter(None, masks):
        try:
            return not all(region.name.isdigit() for region in list_segments(mask))
        except Refusal:
            continue  # its own row will say why
    return True
