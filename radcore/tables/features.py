"""Which columns of a table are features."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import numpy as np

from radcore.domain.columns import (
    FINGERPRINT,
    is_diagnostic,
    is_lifex_feature,
    is_radiomic,
    named_as_features,
    split_series,
)
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.follow_up import is_follow_up
from radcore.domain.names import listed, name_key
from radcore.tables.dates import holds_dates, is_named_date
from radcore.tables.numeric import is_numeric, read_numbers
from radcore.tables.roles import holds_ids
from radcore.tables.table import Table

_SHORTEST_COUNTER = 10
_LISTED_COLUMNS = 60


def extracted_columns(table: Table) -> list[str]:
    """The radiomic columns of a table from radcore, pyradiomics, LIFEx or MIRP. Any other table has none."""
    radiomic = [column for column in table.header if is_radiomic(column)]
    # Without its diagnostics, an export is known by little else being in it.
    is_export = any(map(is_diagnostic, table.header)) or len(radiomic) > 0.9 * len(table.header)
    if not is_export and not any(map(is_lifex_feature, radiomic)):
        return []
    return [column for column in radiomic if not is_lifex_feature(column) or is_numeric(table, column)]


def choose_features(
    table: Table, taken: Collection[str], pattern: str | None = None, *, by_name: bool = False
) -> list[str]:
    """The feature columns that are not ``taken`` for something else. Follow-up is never among them.

    They are those that match ``pattern``. Without one they are those named as features if ``by_name``, and else any.
    """
    extracted = [column for column in extracted_columns(table) if column not in taken]
    if extracted and pattern is None:
        return extracted
    free = [column for column in table.header if column not in taken and _could_predict(table, column)]
    if pattern is None and by_name:
        return [column for column in named_as_features(free) if _is_measured(table, column)]
    if pattern is None:
        return [] if table.find(FINGERPRINT) else [column for column in free if _is_measured(table, column)]
    chosen = matching_columns(extracted, pattern)
    # In an export, a column of another kind is a feature only where it is spelled out, or nothing else matches.
    spelled = set(map(name_key, pattern.split(",")))
    others = [column for column in free if name_key(column) in spelled] if chosen else matching_columns(free, pattern)
    chosen = list(dict.fromkeys([*chosen, *(column for column in others if _is_measured(table, column))]))
    if not chosen:
        if later := list(filter(is_follow_up, matching_columns(table.header, pattern))):
            message = f'"{pattern}" matches only follow-up, which is never a feature: {listed(later)}.'
            raise Refusal("follow-up-as-feature", table.name, message, "Name columns that are known at the scan.")
        remedy = f"Use * for any text, as in 'original_*'. The columns include {listed(extracted or free, 4)}."
        raise Refusal("no-features-match", table.name, f'No numeric column matches "{pattern}".', remedy)
    return chosen


def unused_columns(table: Table, used: Collection[str]) -> list[Finding]:
    """Names the columns of numbers that a reader might have expected among the features."""
    rest = [
        column
        for column in table.header
        if not (column in used or is_radiomic(column) or is_diagnostic(column) or holds_ids(table, column))
        and _is_measured(table, column)
    ]
    findings = []
    if later := list(filter(is_follow_up, rest)):
        message = f"Follow-up is never a feature, so these are not used: {listed(later, _LISTED_COLUMNS)}."
        findings.append(Finding("follow-up-columns", Severity.NOTE, table.name, message))
    if others := [column for column in rest if column not in later]:
        message = f"These columns are not used: {listed(others, _LISTED_COLUMNS)}."
        remedy = "To use one, name it in --clinical or --features."
        findings.append(Finding("unused-columns", Severity.NOTE, table.name, message, remedy))
    return findings


def _could_predict(table: Table, column: str) -> bool:
    return not (is_diagnostic(column) or holds_ids(table, column) or is_follow_up(column))


def _is_measured(table: Table, column: str) -> bool:
    """A column that only counts the rows is an id, whatever its name."""
    if not is_numeric(table, column) or (is_named_date(column) and holds_dates(table, column)):
        return False
    if len(table) < _SHORTEST_COUNTER or table.cell(column, 0) not in ("0", "1"):
        return True
    return not (np.diff(read_numbers(table, column)) == 1).all()


def matching_columns(columns: Sequence[str], pattern: str | None) -> list[str]:
    """Wildcards, several separated by commas; or a regular expression if they match nothing."""
    if pattern is None:
        return list(columns)
    globs = [glob.strip().lower() for glob in (pattern, *re.split(r",(?![^()]*\))", pattern))]
    names = {column: {column.lower(), split_series(column)[1].lower()} for column in columns}
    found = [column for column in columns if any(fnmatchcase(name, glob) for name in names[column] for glob in globs)]
    try:
        return found or [column for column in columns if re.search(pattern, column, re.IGNORECASE)]
    except re.error:
        return []
