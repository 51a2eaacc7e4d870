"""Columns as numbers. A column's other cells, then the table's, settle what ``1.200`` means."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from radcore.domain.concepts import CONCEPTS
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import counted, listed
from radcore.domain.numerals import is_measured, is_missing, read_numeral
from radcore.domain.units import is_percent
from radcore.domain.values import UNSETTLED, ParsedValue, is_negative_result, parse_value, usual_numbers
from radcore.domain.variables import LimitRule, Variable
from radcore.tables.table import Table

_THREE_DECIMALS = re.compile(r"[.,]\d{3}(?![\d.,])")
_PADDED = re.compile(r"[.,]\d\d0(?![\d.,])")
_FORMATTED_CELLS = 5
_MOST_CODES = 10
_LARGEST_FRACTION = 10
_WHICH_SCALE = "This variable has no unit, so write 60% as 60 or as 0.6, whichever its earlier values were."
_RANGE = re.compile(r"[<>≤≥]?=?\s*\d[\d.,]*\s*%?\s*(?:[-‐–—~]|to)\s*[<≤]?=?\s*\d[\d.,]*\s*\S*|\d[\d.,]*\s*\+")


def read_numbers(table: Table, column: str, limits: LimitRule = "beyond") -> NDArray[np.float64]:
    """A column of plain numbers, NaN where one is missing. Any other cell is refused with its row."""
    numbers = _plain_numbers(table, column)
    if numbers is not None:
        return numbers
    unit = "%" if any(text.endswith("%") for text in table.text(column)) else ""
    return parse_column(table, column, Variable(column, column, unit, limits=limits))[0]


def read_matrix(table: Table, columns: Sequence[str]) -> NDArray[np.float64]:
    by_column = np.empty((len(columns), len(table)))
    for index, column in enumerate(columns):
        by_column[index] = read_numbers(table, column)
    return np.ascontiguousarray(by_column.T)


def is_numeric(table: Table, column: str) -> bool:
    """Whether a column is meant to hold numbers: a few mistyped cells do not make it text, but ``1a`` among a
    handful of stages does."""
    if is_measured(table.cell(column, 0)):
        return True
    numbers = _plain_numbers(table, column)
    if numbers is not None:
        return not np.isnan(numbers).all()
    texts = {text for text in table.text(column) if not is_missing(text) and text.lower() != "none"}
    if are_groups(texts):
        return False
    numerals = [
        numeral
        for text in texts
        if (numeral := read_numeral(text)) and (numeral.unit in ("", "%") or (numeral.unit_may_be_flag and " " in text))
    ]
    others = len(texts) - len(numerals) - sum(map(is_negative_result, texts))
    are_codes = all(numeral.readings.get(".") in range(_MOST_CODES) for numeral in numerals)
    return bool(numerals) and (not others or (len(numerals) > others and not are_codes))


def are_groups(texts: Collection[str]) -> bool:
    """Whether these distinct values name groups, as ``<20``, ``20-400`` and ``>400`` do, or ``1``, ``2``, ``>2``."""
    if not 2 <= len(texts) <= _MOST_CODES:
        return False
    numerals = [numeral for text in texts if (numeral := read_numeral(text))]
    exact = [numeral.readings.get(".") for numeral in numerals if not numeral.is_limit]
    ranges = sum(_RANGE.fullmatch(text) is not None for text in texts)
    bands = len(numerals) - len(exact) + ranges
    if bands > max(len(exact), 1) and (ranges or not exact):  # among measured values, limits are an assay's
        return True
    is_open_ended = ranges or any(numeral.bound.startswith((">", "≥")) for numeral in numerals)
    return bool(is_open_ended) and all(numeral.readings.get(".") in range(_MOST_CODES) for numeral in numerals)


def parse_column(
    table: Table, column: str, variable: Variable, unit: str = "", by_line: dict[int, Finding] | None = None
) -> tuple[NDArray[np.float64], list[Finding]]:
    """Each cell through the parser that forms use. One refusal names the first bad cell and lists the others.

    Given ``by_line``, a bad cell is NaN instead, and what is found about each cell goes there.
    """
    stored = table.columns[column]
    in_percent = is_percent(variable.unit) and not variable.levels
    if isinstance(stored, np.ndarray) and not (variable.levels or in_percent):
        values, usual = usual_numbers(variable, stored, unit)
        if usual.all():
            return values, []
        if usual.any():
            rest = np.flatnonzero(~usual).tolist()
            values[rest], findings = parse_column(table.take(rest), column, variable, unit, by_line)
            return values, findings
    cells = [cell if cell == cell else "" for cell in (stored.tolist() if isinstance(stored, np.ndarray) else stored)]
    texts = [] if variable.levels else [cell for cell in cells if isinstance(cell, str)]
    mark = None if variable.levels else _decimal_mark(table.decimal_mark_of(column), texts, variable)
    parsed: dict[str | float, ParsedValue] = {}
    problems: dict[str | float, Finding] = {}
    for cell in set(cells):
        try:
            parsed[cell] = parse_value(variable, cell, unit=unit, decimal_mark=mark)
        except Refusal as refusal:
            problems[cell] = refusal.finding
    if not variable.levels:
        problems |= _groups_among_numbers(variable, parsed)
    if not (variable.levels or variable.unit):
        problems |= {cell: replace(one, remedy=_WHICH_SCALE) for cell, one in problems.items() if str(cell)[-1] == "%"}
    if in_percent:
        problems |= _possible_fractions(variable, parsed, column in table.unformatted, bool(unit))
    if by_line is not None:
        parsed |= {cell: ParsedValue(np.nan, problem) for cell, problem in problems.items()}
        by_line |= {line: query for line, cell in zip(table.lines, cells, strict=True) if (query := parsed[cell].query)}
        return np.array([parsed[cell].value for cell in cells], np.float64), []
    if problems:
        finding = _placed(table, column, [(row, problems[cell]) for row, cell in enumerate(cells) if cell in problems])
        raise Refusal.of(finding)
    queries = defaultdict(list)
    for row, cell in enumerate(cells) if any(one.query for one in parsed.values()) else ():
        if query := parsed[cell].query:
            queries[query.code].append((row, query))
    values = np.array([parsed[cell].value for cell in cells], np.float64)
    return values, [_placed(table, column, found) for found in queries.values()]


def _groups_among_numbers(variable: Variable, parsed: dict[str | float, ParsedValue]) -> dict[str | float, Finding]:
    """No assay reports both ``<400`` and ``≥400``, so such cells are not limits that can stand in for a value."""
    limits = {cell: float(one.limit.lstrip("<≤>≥=")) for cell, one in parsed.items() if one.limit}
    below = [cell for cell in limits if parsed[cell].limit[0] in "<≤"]
    above = [cell for cell in limits if parsed[cell].limit[0] in ">≥"]
    if not (below and above):
        return {}
    low, high = max(below, key=limits.__getitem__), min(above, key=limits.__getitem__)
    if limits[low] < limits[high]:
        return {}
    message = f'"{low}" and "{high}" are groups, and a number is needed.'
    return dict.fromkeys(
        limits, Finding("groups-not-numbers", Severity.ERROR, variable.label, message, "Give the measured values.")
    )


def _possible_fractions(
    variable: Variable, parsed: dict[str | float, ParsedValue], is_unformatted: bool, header_says_so: bool
) -> dict[str | float, Finding]:
    """Beside ``60%``, a bare 0.6 may be a cell that lost its format. So may a whole column, or any cell of an .xls."""
    bare = {cell: one.value for cell, one in parsed.items() if "%" not in str(cell) and abs(one.value) > 0}
    small = {cell: value for cell, value in bare.items() if abs(value) <= 1}
    if 2 * len(small) < len(bare):  # most are plainly in per cent
        return {}
    if is_unformatted and any(isinstance(cell, float) for cell in small):
        remedy = "Save the workbook as .xlsx, where radcore can see which cells are formatted as per cent."
    elif any("%" in str(cell) for cell in parsed):
        remedy = "Write the % sign in this cell too, as others of its column have it."
    elif not header_says_so and _look_like_fractions(bare.values()):
        remedy = "If the column holds fractions, multiply it by 100. If not, end its header with (%)."
        small = bare
    else:
        return {}
    messages = {cell: f'"{value:g}" could mean {value:g}% or {100 * value:g}%.' for cell, value in small.items()}
    return {
        cell: Finding("ambiguous-per-cent", Severity.ERROR, variable.label, message, remedy)
        for cell, message in messages.items()
    }


def _look_like_fractions(values: Collection[float]) -> bool:
    """A few may pass 1, as where a mass has more than doubled."""
    small = [value for value in values if abs(value) <= 1]
    is_mostly_small = 2 * len(small) > len(values) and max(map(abs, values)) <= _LARGEST_FRACTION
    return is_mostly_small and any(value % 1 for value in small)


def _placed(table: Table, column: str, found: Sequence[tuple[int, Finding]]) -> Finding:
    (row, first), *rest = found
    name, line = table.source(column, row)
    sources = dict.fromkeys(table.source(column, other) for other, _ in rest)  # a patient's lesions share a joined row
    lines = [
        number if file == name else f"{number} of {file}" for file, number in sources if (file, number) != (name, line)
    ]
    more = f" See also {counted(len(lines), 'more row')}: {listed(lines)}." if lines else ""
    return replace(first, subject=table.place(column, row), message=first.message + more)


def _plain_numbers(table: Table, column: str) -> NDArray[np.float64] | None:
    """The quick way, for a column that a program wrote."""
    cells = table.columns[column]
    if isinstance(cells, np.ndarray):
        return cells
    texts = table.text(column)
    joined = "".join(texts)
    if "_" in joined or ("." in joined and table.decimal_mark_of(column) != "."):  # Python reads 1_2 as 12
        return None
    if "," in joined and table.decimal_mark_of(column) == ",":
        texts = [text.replace(",", ".") for text in texts]
    try:
        return np.array([text or "nan" for text in texts] if "" in texts else texts, np.float64)
    except ValueError:
        return None


def _decimal_mark(of_file: str | None, texts: Sequence[str], variable: Variable) -> str | None:
    numerals = {text: numeral for text in set(texts) if (numeral := read_numeral(text))}
    doubtful = [text for text, numeral in numerals.items() if numeral.is_ambiguous]
    proven = {numeral.decimal_mark for numeral in numerals.values() if numeral.decimal_mark}
    if not doubtful or len(proven) > 1:
        return UNSETTLED
    mark = next(iter(proven), of_file)
    fractions = [text for text in doubtful if (mark or ".") in text]
    is_marker = variable.concept in CONCEPTS and CONCEPTS[variable.concept].is_marker
    # Nobody types the zeros of 1.200 to mean 1.2, unless a number format has put three decimals on every cell.
    is_formatted = sum(bool(_THREE_DECIMALS.search(text)) for text in texts) >= max(
        _FORMATTED_CELLS, 0.8 * sum(text in numerals for text in texts)
    )
    is_padded = not is_formatted and any(map(_PADDED.search, fractions))
    is_among_whole_numbers = bool(fractions) and not proven and any(text.isdigit() for text in numerals)
    is_among_hundreds = is_among_whole_numbers and any(text.isdigit() and len(text) == 3 for text in numerals)
    if is_marker and (is_padded or (is_among_whole_numbers and not is_formatted)):
        return UNSETTLED
    if not mark and (is_padded or is_among_hundreds):
        return UNSETTLED
    return mark or ("." if len(fractions) == len(doubtful) else UNSETTLED)
