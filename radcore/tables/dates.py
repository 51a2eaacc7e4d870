"""Columns of dates, in any usual spelling. The whole column settles whether the day or the month comes first."""

import re
from datetime import date, datetime, timedelta

from dateutil import parser

from radcore.domain.findings import Refusal
from radcore.domain.follow_up import is_last_seen_date
from radcore.domain.names import words
from radcore.domain.numerals import is_missing
from radcore.tables.table import Table

_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})\b")
_SERIAL = re.compile(r"[1-6]\d{4}([.,]\d+)?")
_DATE = re.compile(r"\d+([./ -])(\d\d?|[^\W\d]{3,})\1\d+(?![\d.,])")
_NAMED_DATE = re.compile(rf"{_DATE.pattern}|{_SERIAL.pattern}$|(19|20)\d{{6}}$|.*[^\W\d].*\d{{4}}")
_DATE_WORDS = frozenset({"date", "dob", "birthdate", "datum", "fecha"})
_EXCEL_EPOCH = date(1899, 12, 30)
_UNSTATED = datetime(1, 1, 1)


def read_dates(table: Table, column: str) -> list[str]:
    """ISO dates, empty where one is missing."""
    texts = table.text(column)
    day_first = _is_day_first(table, column, texts)
    dates = {}
    for row, text in enumerate(texts):
        if text not in dates:
            try:
                dates[text] = "" if is_missing(text) else _date(text, day_first).isoformat()
            except (ValueError, OverflowError):
                remedy = "Write it as year-month-day, such as 2024-02-01."
                raise Refusal("not-a-date", table.place(column, row), f'"{text}" is not a date.', remedy) from None
    return [dates[text] for text in texts]


def holds_dates(table: Table, column: str) -> bool:
    """Under a name that says so, a spreadsheet's day numbers and ``20240201`` are dates too."""
    pattern = _NAMED_DATE if is_named_date(column) else _DATE
    if not is_missing(first := table.cell(column, 0)) and not pattern.match(first):
        return False
    texts = [text for text in table.text(column) if not is_missing(text)]
    return bool(texts) and all(map(pattern.match, texts))


def is_named_date(column: str) -> bool:
    return not _DATE_WORDS.isdisjoint(words(column)) or is_last_seen_date(column)


def _is_day_first(table: Table, column: str, texts: list[str]) -> bool:
    matches = [match for match in map(_DAY_AND_MONTH.match, texts) if match and int(match[1]) != int(match[3])]
    day_first = next((match for match in matches if int(match[1]) > 12 or match[2] == "."), None)
    month_first = next((match for match in matches if int(match[3]) > 12), None)
    if not matches or bool(day_first) != bool(month_first):
        return bool(day_first)
    if day_first and month_first:
        message = f'"{day_first.string}" has the day first, but "{month_first.string}" the month.'
    else:
        message = f'"{matches[0].string}" could have the day or the month first, and no other row tells.'
    raise Refusal("ambiguous-date", table.place(column), message, "Write dates as year-month-day, such as 2024-02-01.")


def _date(text: str, day_first: bool) -> date:
    if _SERIAL.fullmatch(text):
        return _EXCEL_EPOCH + timedelta(int(text[:5]))
    is_day_first = day_first and _DAY_AND_MONTH.match(text) is not None
    found = parser.parse(text.removesuffix(".0"), default=_UNSTATED, dayfirst=is_day_first, ignoretz=True).date()
    if not 1900 <= found.year <= 2200:
        raise ValueError(text)
    return found
