"""Joins a clinical table to a feature table by patient. No row is lost without being listed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.levels import level_key
from radcore.domain.names import counted, folded, listed
from radcore.domain.numerals import is_missing
from radcore.tables.roles import ColumnRole, find_key, find_role, is_row_index
from radcore.tables.table import Cells, ColumnOrigin, Table, as_text, take_cells

_ALL = 200  # ids listed in full in one message


def match_ids(ids: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """For each id that has one, the known id it stands for: itself, itself in another letter case, or the one it
    starts with, as the file name ``LUNG1-001_CT_mask`` does. ``007`` never matches ``7``."""
    distinct = set(filter(None, ids))
    matches = {text: text for text in distinct.intersection(known)}
    rest, by_folded = distinct - matches.keys(), defaultdict(list)
    for candidate in known if rest else ():
        by_folded[folded(candidate)].append(candidate)
    for text in rest:
        key = folded(text)
        starts = [key[: gap.start()] for gap in re.finditer(r"[_\s/\\]|[-.](?=[^\W\d])", key) if gap.start()]
        found = next((by_folded[start] for start in (key, *reversed(starts)) if start in by_folded), [])
        if len(found) == 1:
            matches[text] = found[0]
    return matches


def join_tables(table: Table, other: Table, patient: str | None = None) -> Table:
    """``table`` with the columns of ``other``, matched by patient, and by lesion where ``other`` lists lesions."""
    key, other_key = _key(table, patient), _key(other, patient)
    ids, other_ids = table.text(key), other.text(other_key)
    matches = match_ids(ids, set(other_ids))
    if not matches:
        message = f"None of its ids ({listed(other_ids, 3)}) is an id of {table.name} ({listed(ids, 3)})."
        raise Refusal("no-ids-match", other.place(other_key), message, "Write the ids the same way in both tables.")
    patients = [matches.get(text, text) for text in ids]
    lesions, other_lesions = _lesions(table, other, other_ids)
    row_of = _rows_by_key(other, other_key, list(zip(other_ids, other_lesions, strict=True)))
    rows = [row_of.get(pair, len(other)) for pair in zip(patients, lesions, strict=True)]
    columns, origins = {**table.columns, key: patients}, dict(table.origins)
    matched = {line: row for line, row in zip(table.lines, rows, strict=True) if row < len(other)}
    direct = ColumnOrigin(
        other.name, {line: (other.name, other.lines[row]) for line, row in matched.items()}, other.decimal_mark
    )
    for name, cells in other.columns.items():
        if name != other_key and not is_row_index(other, name):
            joined = take_cells(np.append(cells, np.nan) if isinstance(cells, np.ndarray) else [*cells, ""], rows)
            twin = table.find(name)
            origin = _through(direct, other.origins[name]) if name in other.origins else direct
            columns[twin or name] = _merged(table, twin, origin, joined) if twin else joined
            origins[twin or name] = _with_gaps_filled(table, twin, origin) if twin else origin
    unmatched = [other_ids[row] for row in sorted(set(row_of.values()) - set(rows))]
    findings = [
        *_shortened(table, key, matches),
        *_unmatched(table.name, other.name, [text for text, row in zip(ids, rows, strict=True) if row == len(other)]),
        *_unmatched(other.name, table.name, unmatched),
        *_repeated(other, other_ids, row_of.values()),
    ]
    return replace(
        table,
        columns=columns,
        findings=(*table.findings, *other.findings, *findings),
        origins=origins,
        coded=table.coded | other.coded,
        unformatted=table.unformatted | other.unformatted,
        unmatched=tuple(sorted({*table.unmatched, *other.unmatched, *unmatched} - {*patients, ""})),
    )


def _through(direct: ColumnOrigin, origin: ColumnOrigin) -> ColumnOrigin:
    """For a column of a table that is itself joined, as a workbook's sheets are."""
    cells = {ours: origin.cells[line] for ours, (_, line) in direct.cells.items() if line in origin.cells}
    return replace(origin, cells=cells)


def _with_gaps_filled(table: Table, column: str, other: ColumnOrigin) -> ColumnOrigin:
    """The origin of a column that both tables have."""
    own = table.origins.get(column) or ColumnOrigin(
        table.name, {line: (table.name, line) for line in table.lines}, table.decimal_mark
    )
    gaps = (line for line, text in zip(table.lines, table.text(column), strict=True) if is_missing(text))
    return replace(own, cells={**own.cells, **{line: other.cells[line] for line in gaps if line in other.cells}})


def _key(table: Table, patient: str | None) -> str:
    key = (patient and table.find(patient)) or find_key(table)
    if key is None:
        remedy = 'Name the column of patient ids "patient" in both tables.'
        raise Refusal("no-patient-column", table.name, "No column of patient ids was found to join by.", remedy)
    return key


def _lesions(table: Table, other: Table, other_ids: Sequence[str]) -> tuple[list[str], list[str]]:
    lesion, other_lesion = find_role(table, ColumnRole.LESION), find_role(other, ColumnRole.LESION)
    if lesion and other_lesion and len(set(other_ids)) < len(other_ids):
        return table.text(lesion), other.text(other_lesion)
    return [""] * len(table), [""] * len(other)


def _rows_by_key(table: Table, key: str, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], int]:
    row_of: dict[tuple[str, str], int] = {}
    conflicts = []
    for row, pair in enumerate(pairs):
        first = row_of.setdefault(pair if pair[0] else (f"row {table.lines[row]}", ""), row)
        if first != row and len({tuple(cells.values()) for cells in table.take([first, row]).rows()}) > 1:
            conflicts.append(f"{pair[0]} (rows {table.lines[first]} and {table.lines[row]})")
    if conflicts:
        message = f"These ids are repeated with different values: {listed(conflicts, _ALL)}."
        raise Refusal(
            "repeated-ids", table.place(key), message, "Keep one row for each, or add a lesion column to both tables."
        )
    return row_of


def _merged(table: Table, column: str, origin: ColumnOrigin, joined: Cells) -> Cells:
    """A column that both tables have must agree, where both fill it."""
    merged: list[str | float] = []
    for row, (ours, theirs) in enumerate(zip(table.text(column), as_text(joined), strict=True)):
        if ours != theirs and not is_missing(ours) and not is_missing(theirs) and level_key(ours) != level_key(theirs):
            name, line = origin.cells[table.lines[row]]
            message = f'It holds "{ours}", but {name} has "{theirs}" for the same patient, in row {line}.'
            raise Refusal("tables-disagree", table.place(column, row), message, "Correct or rename one of the columns.")
        merged.append(joined[row] if is_missing(ours) else table.columns[column][row])
    return merged


def _shortened(table: Table, key: str, matches: dict[str, str]) -> list[Finding]:
    changed = sorted((text, match) for text, match in matches.items() if text != match)
    if not changed:
        return []
    text, match = changed[0]
    message = f'{counted(len(changed), "id")} matched by a part or in another letter case: "{text}" is "{match}".'
    return [Finding("ids-matched-loosely", Severity.NOTE, table.place(key), message)]


def _unmatched(name: str, other_name: str, ids: Sequence[str]) -> list[Finding]:
    distinct = [text or "(empty)" for text in dict.fromkeys(ids)]
    if not distinct:
        return []
    message = f"No match in {other_name} for {counted(len(distinct), 'id')}: {listed(distinct, len(distinct))}."
    return [Finding("unmatched-ids", Severity.WARNING, name, message, "Ids are text, so 007 is not 7.")]


def _repeated(table: Table, ids: Sequence[str], used: Iterable[int]) -> list[Finding]:
    copies = [ids[row] for row in sorted(set(range(len(table))) - set(used))]
    message = f"These ids have identical rows, which count once: {listed(copies, _ALL)}."
    return [Finding("repeated-ids", Severity.WARNING, table.name, message)] if copies else []
