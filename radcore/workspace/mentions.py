"""Where a study's texts name a patient who is to be deleted."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from radcore.domain.numerals import is_limit
from radcore.workspace import audit, patients
from radcore.workspace.database import Db

ERASED, _STAND_IN = "[erased]", "[deleted patient]"
_SHORTEST_TELLING_NUMBER = 5  # "12" in a note is far more often a size than a patient
_SHORTEST_TELLING_WORD = 3  # and "A", "no" or "T1" is a word


@dataclass(frozen=True)
class Remnant:
    """A text that would outlast a patient's deletion. Unless it ``is_certain``, it may only look like their id."""

    place: str
    text: str
    is_certain: bool = True
    is_erasable: bool = True


class _Handling(Enum):
    REPLACED = auto()  # an id that can only mean the patient goes unasked
    ASKED = auto()  # it is data, or a name that others go by
    COPIED = auto()  # it follows the same text in the same place
    FIXED = auto()


@dataclass(frozen=True)
class _Column:
    """``paths`` matches the places of texts in a column of JSON. ``theirs`` picks the rows that go with the patient."""

    place: str
    handling: _Handling
    table: str
    name: str
    paths: str = ""
    theirs: str = "FALSE"


_OWN_DECISION, _CLINICAL, _MODEL_NAME = "A decision on them", "A clinical value", "A model's name"
_DECISION, _WARNING, _EXCLUSION = "Another decision", "A warning", "A reason for exclusion"
_DESCRIPTION = "A description"
_REPLACED, _ASKED, _COPIED, _FIXED = _Handling
_OWN = "patient IS :number"
_OWN_ITEM = "item IN (SELECT id FROM agenda_items WHERE patient = :number)"
_OWN_VERDICT = f"decision IN (SELECT id FROM decisions WHERE {_OWN_ITEM})"
_FINDING = r".*/(subject|message|remedy)"
_LEVELS = (
    r"/(variables|others)/\d+/(levels/\d+|level_names/\d+/0)|/outcome/classes/\d+|/timed/(positive|time/competing)"
)
_INFOS = ("study", "info"), ("last_import", "info_before"), ("last_import", "info_after")

_COLUMNS = (
    _Column("The audit trail", _REPLACED, "audit", "detail", theirs=_OWN),
    _Column(_EXCLUSION, _REPLACED, "patients", "exclusion", theirs="number = :number"),
    _Column(_EXCLUSION, _REPLACED, "undo_patients", "changes", r"/exclusions/\d", _OWN),
    _Column("A meeting's title", _REPLACED, "meetings", "title"),
    _Column("A question to a board", _REPLACED, "agenda_items", "question", theirs=_OWN),
    _Column(_DECISION, _REPLACED, "decisions", "decision", theirs=_OWN_ITEM),
    _Column(_DECISION, _REPLACED, "decisions", "note", theirs=_OWN_ITEM),
    _Column(_DECISION, _REPLACED, "withdrawals", "reason", theirs=_OWN_VERDICT),
    _Column(_WARNING, _REPLACED, "decisions", "shown", rf"/caveats/\d+|/warnings{_FINDING}", _OWN_ITEM),
    _Column("A validation's title", _REPLACED, "runs", "title"),
    _Column("A validation's title", _REPLACED, "runs", "document", "/cohort"),
    _Column(_WARNING, _REPLACED, "runs", "findings", _FINDING),
    _Column(_WARNING, _REPLACED, "jobs", "problem", _FINDING),
    *(_Column(_WARNING, _REPLACED, of, "findings", _FINDING, _OWN) for of in ("regions", "mask_versions")),
    _Column(_WARNING, _REPLACED, "undo_regions", "findings", _FINDING, _OWN),
    _Column(_CLINICAL, _ASKED, "clinical", "cells", "/.*", _OWN),
    _Column(_CLINICAL, _ASKED, "undo_patients", "changes", r"/cells/\d+/(before|after)", _OWN),
    _Column(_CLINICAL, _COPIED, "decisions", "shown", r"/values/\d+/1|/reasons/\d+/value"),
    *(_Column(_CLINICAL, _COPIED, table, name, _LEVELS) for table, name in _INFOS),
    *(_Column(_MODEL_NAME, _ASKED, table, "name") for table in ("models", "model_names")),
    _Column(_MODEL_NAME, _ASKED, "models", "document", "/card/title"),
    _Column(_MODEL_NAME, _ASKED, "job_parameters", "parameters", "/name"),
    _Column("A training's condition", _ASKED, "job_parameters", "parameters", r"/target/where/\d+/values/\d+"),
    _Column(_MODEL_NAME, _ASKED, "decisions", "shown", "/model"),
    *(_Column(_DESCRIPTION, _ASKED, table, name, "/name|/population") for table, name in _INFOS),
    _Column(_DESCRIPTION, _ASKED, "models", "document", "/card/population"),
    _Column(
        "Inside a model (delete the model to erase it)", _FIXED, "models", "document", "(?!/card/(title|population))/.*"
    ),
    _Column("Another patient's id (rename them to erase it)", _FIXED, "patients", "id", theirs="number = :number"),
    *(
        _Column(f"Another patient's {part} (remove the region to erase it)", _FIXED, "regions", part, "", _OWN)
        for part in ("lesion", "series", "reader")
    ),
)


class Mentions:
    """Of one patient, by their present and former ids."""

    def __init__(self, db: Db, patient: str) -> None:
        self._db, self._number = db, patients.number_of(db, patient)
        formerly = [former for former, present in audit.former_ids(db) if present == patient]
        self._ids = sorted([patient, *formerly], key=len, reverse=True)
        self._any = re.compile("|".join(map(_pattern, self._ids)))
        self._telling = re.compile("|".join(map(_pattern, filter(_is_telling, self._ids))) or "(?!)")

    def without(self, text: str) -> str:
        """The text without each id that can only mean the patient."""
        return self._telling.sub("[patient]", text)

    def remnants(self) -> list[Remnant]:
        """What would stay of the patient if nothing were chosen for erasure."""
        own = self._db.execute(f"SELECT decision FROM decisions WHERE {_OWN_ITEM}", {"number": self._number})
        found = [Remnant(_OWN_DECISION, text) for (text,) in own]

        def note(column: _Column, text: str) -> str:
            if remnant := self._remnant(column, text):
                found.append(remnant)
            return text

        for column in _COLUMNS:
            if column.handling is not _COPIED:
                list(self._changes(column, note))
        return sorted(dict.fromkeys(found), key=lambda one: (not one.is_erasable, not one.is_certain))

    def erase(self, chosen: Collection[Remnant]) -> None:
        """Replaces each telling id in free text, and any id in the ``chosen`` texts. Call it before they go."""
        stand_ins: dict[tuple[str, str], str] = {}
        for one in chosen:  # two levels, or two models' names, must not become one
            text = self._any.sub(f"[deleted patient {self._number}]", one.text)
            while any(place == one.place and other == text for (place, _), other in stand_ins.items()):
                text += "′"
            stand_ins[one.place, one.text] = text

        def rewritten(column: _Column, text: str) -> str:
            if column.handling is _REPLACED:
                return (self._any if (column.place, text) in stand_ins else self._telling).sub(_STAND_IN, text)
            return stand_ins.get((column.place, text), text)

        own = f"SELECT id, decision FROM decisions WHERE {_OWN_ITEM}"
        for decision, text in self._db.execute(own, {"number": self._number}).fetchall():
            kept = ERASED if (_OWN_DECISION, text) in stand_ins else self._any.sub(_STAND_IN, text)
            self._db.execute("UPDATE decisions SET decision = ? WHERE id = ?", (kept, decision))
        for column in _COLUMNS:
            if column.handling is not _FIXED:
                update = f"UPDATE {column.table} SET {column.name} = ? WHERE rowid = ?"
                self._db.executemany(update, list(self._changes(column, rewritten)))

    def _remnant(self, column: _Column, text: str) -> Remnant | None:
        if column.handling is _REPLACED:
            return Remnant(column.place, text, False) if self._any.search(self._telling.sub("", text)) else None
        if self._telling.search(text):
            return Remnant(column.place, text, is_erasable=column.handling is _ASKED)
        is_number = column.place == _CLINICAL and (text.isdecimal() or is_limit(text))
        if column.handling is _ASKED and not is_number and self._any.search(text):
            return Remnant(column.place, text, False)
        return None

    def _changes(self, column: _Column, change: Callable[[_Column, str], str]) -> Iterator[tuple[str, int]]:
        """The new value and the row of each cell that ``change`` alters."""

        def visit(value: Any, path: str) -> Any:
            if isinstance(value, dict):
                return {key: visit(item, f"{path}/{key}") for key, item in value.items()}
            if isinstance(value, list):
                return [visit(item, f"{path}/{at}") for at, item in enumerate(value)]
            return change(column, value) if isinstance(value, str) and re.fullmatch(column.paths, path) else value

        # SQLite skips most rows. JSON or capitals may disguise any other character of an id.
        plain = [re.sub("[^A-Za-z0-9-]+", "%", f"%{one}%") for one in self._ids]
        may_hold = " OR ".join(f"{column.name} LIKE '{one}'" for one in plain)
        query = f"SELECT rowid, {column.name} FROM {column.table} WHERE ({may_hold}) AND NOT ({column.theirs})"
        for row, stored in self._db.execute(query, {"number": self._number}):
            before = json.loads(stored) if column.paths else stored
            if (after := visit(before, "")) != before:
                yield json.dumps(after, ensure_ascii=False) if column.paths else after, row


def decisions_on_deleted(db: Db) -> list[str]:
    """The texts of decisions that have outlasted their patients."""
    rows = db.execute("SELECT DISTINCT decision FROM decisions WHERE erased AND decision != ?", (ERASED,))
    return [text for (text,) in rows]


def erase_decisions(db: Db, texts: Collection[str]) -> None:
    """Of those that ``decisions_on_deleted`` gave."""
    db.executemany("UPDATE decisions SET decision = ? WHERE erased AND decision = ?", ((ERASED, one) for one in texts))


def _is_telling(patient: str) -> bool:
    """Whether this id in a text can only mean the patient."""
    return len(patient) >= (_SHORTEST_TELLING_NUMBER if patient.isdecimal() else _SHORTEST_TELLING_WORD)


def _pattern(patient: str) -> str:
    """The id as a word of its own. A short number does not count within a date or a decimal."""
    word = rf"(?<![^\W_]){re.escape(patient)}(?![^\W_])"
    if _is_telling(patient):
        return f"(?i:{word})"
    return (
        rf"(?<!\d[-.,:/]){word}(?![-.,:/]\d)" if patient.isdecimal() else word if patient.isalpha() else f"(?i:{word})"
    )
