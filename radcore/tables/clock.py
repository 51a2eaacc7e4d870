"""Columns of times and dates, read in one unit."""

from collections.abc import Callable

import numpy as np

from radcore.domain.arrays import Flags, Floats
from radcore.domain.findings import ChoiceNeeded, Finding, Refusal, Severity
from radcore.domain.follow_up import (
    DAYS_IN,
    is_start_date,
    unit_of_time,
)
from radcore.domain.names import counted, listed
from radcore.domain.target import TimeRequest
from radcore.domain.variables import Variable
from radcore.tables.dates import holds_dates, read_dates
from radcore.tables.numeric import parse_column, read_numbers
from radcore.tables.table import Table

_CENTURY = 100 * DAYS_IN["years"]


class Clock:
    """Reads columns of times or dates in one unit, and records which it read. Unless ``strict``, it refuses no row."""

    def __init__(self, table: Table, time: str, request: TimeRequest, strict: bool = True) -> None:
        self.table, self._start, self._strict = table, request.start and table.require(request.start), strict
        self.columns: list[str] = []
        self.findings: list[Finding] = []
        dated, self.unit = holds_dates(table, time), unit_of_time(request.unit or "")
        if request.unit and not self.unit:
            raise Refusal("not-a-unit", request.unit, "It is no unit of time.", f"Give one of {listed(DAYS_IN)}.")
        stated = "" if dated else unit_of_time(time)
        if stated and self.unit not in ("", stated):
            message, remedy = f"Its name says {stated}, but the unit given is {self.unit}.", "Correct one of them."
            raise Refusal("unit-differs", table.place(time), message, remedy)
        self.unit = self.unit or stated or ("days" if dated else "")
        if dated and not request.unit:
            self.tell("unit-taken", "Dates are counted in days, and so is a horizon.", "Choose with --time-unit.")
        if not self.unit:
            message, remedy = "Its name gives no unit, so horizons show none.", "State it with --time-unit."
            self.findings.append(Finding("unit-unknown", Severity.NOTE, table.place(time), message, remedy))

    def read(self, column: str) -> Floats:
        """Each row's time, or NaN. A negative one is refused."""
        table, dated = self.table, holds_dates(self.table, column)
        self.columns.append(column)
        times = self._days(column) - self._days(self.start) if dated else self._numbers(column)
        problem = f'is before the start in "{self._start}"' if dated else "is not a time of 0 or more"
        self.refuse(column, (times < 0) | np.isinf(times), "negative-time", lambda _: problem)
        unit = "days" if dated else unit_of_time(column)
        if dated and not self.unit:
            message = "It holds dates, but the follow-up beside it holds numbers in no known unit."
            raise Refusal("unit-needed", table.place(column), message, "State theirs with --time-unit.")
        if days := DAYS_IN.get(unit or self.unit):
            too_long = f"gives over a century in {unit or self.unit}: it may be a date, or in another unit"
            self.refuse(column, times * days > _CENTURY, "time-too-long", lambda _: too_long)
        return times * DAYS_IN[unit] / DAYS_IN[self.unit] if unit and self.unit not in ("", unit) else times

    @property
    def start(self) -> str:
        if not self._start:
            dates = [column for column in self.table.header if is_start_date(column)]
            if len(dates) != 1:
                message = "From which date is follow-up counted?" + (f" There are {listed(dates)}." if dates else "")
                raise ChoiceNeeded("start-needed", self.table.name, message, "Name its column with --start.", dates)
            self._start = dates[0]
            self.tell("start-taken", f'Follow-up is counted from "{self._start}".', "Choose another with --start.")
        self.columns.append(self._start)
        return self._start

    def tell(self, code: str, message: str, remedy: str) -> None:
        self.findings.append(Finding(code, Severity.NOTE, self.table.name, message, remedy))

    def refuse(self, column: str, wrong: Flags, code: str, problem: Callable[[int], str]) -> None:
        if self._strict and (rows := np.flatnonzero(wrong).tolist()):
            table, (first, *others) = self.table, rows
            message = f"{table.cell(column, first)} {problem(first)}."
            if others:
                lines = listed(dict.fromkeys(table.row_name(column, row) for row in others))
                message += f" The same holds in {counted(len(others), 'more row')}: {lines}."
            raise Refusal(code, table.place(column, first), message, "Correct it, or empty the row's outcome and time.")

    def refuse_late(self, column: str, times: Floats, visit: str, visits: Floats) -> None:
        def problem(row: int) -> str:
            return f'is after the last visit, {self.table.cell(visit, row)} in "{visit}"'

        self.refuse(column, times > visits, "event-after-last-visit", problem)

    def _numbers(self, column: str) -> Floats:
        if self._strict:
            return read_numbers(self.table, column)
        return parse_column(self.table, column, Variable(column, column), by_line={})[0]

    def _days(self, column: str) -> Floats:
        dates = np.array(read_dates(self.table, column), "datetime64[D]")
        return np.where(np.isnat(dates), np.nan, dates.astype(float))
