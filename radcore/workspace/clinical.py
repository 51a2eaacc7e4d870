"""Clinical values, already parsed."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from radcore.domain.numerals import is_limit
from radcore.domain.regions import Place
from radcore.domain.values import parse_value
from radcore.domain.variables import Variable
from radcore.schemas.plan import MeasurementPlan
from radcore.workspace import patients, regions
from radcore.workspace.codec import decode, encode
from radcore.workspace.database import Db
from radcore.workspace.info import read_info

WHOLE_PATIENT = ""

Cell = float | str


@dataclass(frozen=True)
class Clinical:
    """``values`` holds a number in its variable's unit, a result such as ``<5``, a category's level or a text.

    A missing value has no entry. ``context`` holds the scanner, centre and date.
    """

    values: Mapping[str, Cell] = field(default_factory=dict)
    context: Mapping[str, str] = field(default_factory=dict)

    def over(self, other: "Clinical") -> "Clinical":
        """These values, and those of ``other`` where these have none."""
        return Clinical({**other.values, **self.values}, {**other.context, **self.context})

    def cell(self, name: str, is_context: bool = False) -> Cell | None:
        return (self.context if is_context else self.values).get(name)

    def with_cell(self, name: str, cell: Cell | None, is_context: bool = False) -> "Clinical":
        """None takes the cell out."""
        cells: dict[str, Any] = {**(self.context if is_context else self.values), name: cell}
        cells = {name: cell for name, cell in cells.items() if cell is not None}
        return Clinical(self.values, cells) if is_context else Clinical(cells, self.context)

    def number(self, variable: Variable) -> float:
        """As a model takes it: a level's index, and NaN if it is missing.

        A number that was first seen as only 0 and 1 was a category then, and those cells are still text.
        """
        cell = self.values.get(variable.name, math.nan)
        if not isinstance(cell, str):
            return float(cell)
        return float(variable.levels.index(cell)) if variable.levels else parse_value(variable, cell).value

    def limit(self, variable: Variable) -> str:
        """The result as it was given, if it is one such as ``<5``."""
        cell = self.values.get(variable.name)
        return cell if isinstance(cell, str) and not variable.levels and is_limit(cell) else ""


_NOTHING = Clinical()


def as_cell(variable: Variable, number: float, limit: str = "") -> Cell | None:
    if math.isnan(number):
        return None
    return variable.levels[int(number)] if variable.levels else limit or number


def read_clinical(db: Db, patient: str | None = None) -> dict[Place, Clinical]:
    """That of one patient, or of all."""
    select = "SELECT id, lesion, cells FROM patients JOIN clinical ON number = patient"
    rows = db.execute(select) if patient is None else db.execute(f"{select} WHERE id = ?", (patient,))
    return {(owner, lesion): decode(Clinical, cells) for owner, lesion, cells in rows}


def stored_places(db: Db) -> list[Place]:
    """Much quicker than ``read_clinical``."""
    return db.execute("SELECT id, lesion FROM patients JOIN clinical ON number = patient").fetchall()


def read_completed(db: Db, patient: str | None = None, plan: MeasurementPlan | None = None) -> dict[Place, Clinical]:
    """As ``read_clinical``, with enhancement measured wherever none was given: by ``plan``, or by the study's own."""
    info, stored = read_info(db), read_clinical(db, patient)
    enhancement, variable = (plan or info.plan).enhancement, info.enhancement_variable
    if enhancement and variable:
        for place, means in regions.mean_intensities(db, patient).items():
            value = enhancement.of(means)
            if value is not None and variable.name not in of_lesion(stored, *place).values:
                stored[place] = stored.get(place, Clinical()).over(Clinical({variable.name: value}))
    return stored


def put_clinical(db: Db, place: Place, clinical: Clinical) -> None:
    """A row without cells is not kept."""
    row = patients.enrol(db, place[0]), place[1]
    if clinical.values or clinical.context:
        db.execute("INSERT OR REPLACE INTO clinical VALUES (?, ?, ?)", (*row, encode(clinical)))
    else:
        db.execute("DELETE FROM clinical WHERE patient = ? AND lesion = ?", row)


def put_cell(db: Db, place: Place, name: str, cell: Cell | None, is_context: bool = False) -> None:
    put_clinical(db, place, read_clinical(db, place[0]).get(place, Clinical()).with_cell(name, cell, is_context))


def move_cells(db: Db, patient: str, source: str, target: str, names: Collection[str] | None = None) -> tuple[str, ...]:
    """Moves these cells, or all, from one of a patient's rows to another that lacks them. Returns those moved."""
    stored, moved = read_clinical(db, patient), []
    giving, taking = (stored.get((patient, lesion), Clinical()) for lesion in (source, target))
    for is_context, cells in ((False, giving.values), (True, giving.context)):
        for name, cell in cells.items():
            if (names is None or name in names) and taking.cell(name, is_context) is None:
                giving, taking = giving.with_cell(name, None, is_context), taking.with_cell(name, cell, is_context)
                moved.append(name)
    if moved:
        put_clinical(db, (patient, source), giving)
        put_clinical(db, (patient, target), taking)
    return tuple(moved)


def of_lesion(stored: Mapping[Place, Clinical], patient: str, lesion: str) -> Clinical:
    """The lesion's own values, and its patient's."""
    whole = stored.get((patient, WHOLE_PATIENT), _NOTHING)
    own = stored.get((patient, lesion)) if lesion else None
    return own.over(whole) if own else whole
