"""Training runs and validations. Their predictions are rows, so that they follow a patient's renaming or deletion."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from radcore.domain.dataset import Outcome
from radcore.domain.findings import Finding, Refusal
from radcore.domain.predictions import PredictionKind, Predictions, Revision
from radcore.schemas.base import parse
from radcore.schemas.model import Model
from radcore.schemas.run import HeldOut, TrainingRun
from radcore.stats.drift import Drift
from radcore.workspace.codec import decode, decode_findings, encode, encode_findings, now
from radcore.workspace.database import Db

_FLOAT = np.dtype("<f8")


class _Header(NamedTuple):
    kind: PredictionKind
    outcome: Outcome
    synthetic: bool


class RunKind(StrEnum):
    TRAINING = "training"
    VALIDATION = "validation"


@dataclass(frozen=True)
class RunEntry:
    id: int
    model: int
    kind: RunKind
    title: str
    created: datetime
    author: str


@dataclass(frozen=True)
class RunContent:
    """``details`` is JSON that names no patient. A training run has ``held_out`` for each of its predictions."""

    predictions: Mapping[str, Predictions]
    details: Mapping[str, Any]
    findings: tuple[Finding, ...] = ()
    held_out: Mapping[str, HeldOut] = field(default_factory=dict)


@dataclass(frozen=True)
class ValidationDetails:
    cohort: str
    synthetic: bool
    drift: tuple[Drift, ...]
    revision: Revision | None


def validation_details(content: RunContent) -> ValidationDetails:
    return decode(ValidationDetails, json.dumps(content.details))


def as_content(run: TrainingRun) -> RunContent:
    of_patients: dict[str, Any] = dict.fromkeys(("model", "patients", "lesions", "labels", "training_patients"), True)
    of_patients |= {"findings": True, "compared": {"__all__": {"probabilities", "held_out"}}}
    predictions = {role: run.predictions(role) for role in run.compared}
    held_out = {role: found.held_out for role, found in run.compared.items() if found.held_out}
    return RunContent(predictions, run.model_dump(mode="json", exclude=of_patients), run.findings, held_out)


def as_training_run(content: RunContent, model: Model, training_patients: tuple[str, ...]) -> TrainingRun:
    rows = content.predictions[model.main]
    compared = {
        role: content.details["compared"][role]
        | {"probabilities": predictions.probabilities, "held_out": content.held_out.get(role)}
        for role, predictions in content.predictions.items()
    }
    parts = {
        "model": model,
        "patients": rows.patients.tolist(),
        "lesions": rows.lesions.tolist(),
        "labels": rows.labels,
        "training_patients": training_patients,
        "compared": compared,
        "findings": content.findings,
    }
    return parse(TrainingRun, {**content.details, **parts}, "The stored run")


def add_run(db: Db, model: int, kind: RunKind, title: str, author: str, content: RunContent) -> int:
    (run,) = db.execute(
        "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        (model, kind.value, title, now(), author, encode_findings(content.findings), json.dumps(content.details)),
    ).fetchone()
    for name, predictions in content.predictions.items():
        _add_predictions(db, run, name, predictions, content.held_out.get(name))
    return run


def _add_predictions(db: Db, run: int, name: str, predictions: Predictions, held: HeldOut | None) -> None:
    header = encode(_Header(predictions.kind, predictions.outcome, predictions.synthetic))
    insert = "INSERT INTO prediction_sets VALUES (NULL, ?, ?, ?) RETURNING id"
    (group,) = db.execute(insert, (run, name, header)).fetchone()
    chances = (row.tobytes() for row in predictions.probabilities.astype(_FLOAT))
    times: list[bytes | None] = [None] * len(predictions.labels)
    if held:
        table = np.column_stack([held.repeats, held.folds, held.probabilities]).astype(_FLOAT)
        times = [part.tobytes() for part in np.split(table, held.rows.searchsorted(np.arange(1, len(times))))]
    lesions, labels = predictions.lesions.tolist(), predictions.labels.tolist()
    rows = zip(lesions, labels, chances, times, predictions.patients.tolist(), strict=True)
    added = db.executemany(
        "INSERT INTO predictions SELECT NULL, ?, number, ?, ?, ?, ? FROM patients WHERE id = ?",
        ((group, *row) for row in rows),
    )
    if added.rowcount != len(predictions.patients):
        message = "Some of its patients have been renamed or deleted meanwhile, or were never in this study."
        raise Refusal("patients-changed", "The run", message, "Run it again.")


def runs_of(db: Db, model: int, kind: RunKind) -> list[RunEntry]:
    rows = db.execute(
        "SELECT id, title, created, author FROM runs WHERE model = ? AND kind = ? ORDER BY id DESC", (model, kind.value)
    )
    return [
        RunEntry(run, model, kind, title, datetime.fromisoformat(time), author) for run, title, time, author in rows
    ]


def read_run(db: Db, run: int) -> RunContent:
    row = db.execute("SELECT document, findings FROM runs WHERE id = ?", (run,)).fetchone()
    if row is None:
        raise Refusal("no-such-run", f"Run {run}", "The study has no such run.", "Choose another.")
    predictions = read_predictions(db, run)
    held_out = {name: held for name, one in predictions.items() if (held := _held_out(db, run, name, one.outcome))}
    return RunContent(predictions, json.loads(row[0]), decode_findings(row[1]), held_out)


def _held_out(db: Db, run: int, name: str, outcome: Outcome) -> HeldOut | None:
    query = """SELECT held_out FROM predictions JOIN prediction_sets ON prediction_sets.id = prediction_set
        WHERE run = ? AND name = ? ORDER BY predictions.id"""
    times, width = [blob for (blob,) in db.execute(query, (run, name))], 2 + len(outcome.classes)
    if not (times and all(times)):
        return None
    table = np.frombuffer(b"".join(times), _FLOAT).reshape(-1, width)
    rows = np.arange(len(times)).repeat([len(blob) // (width * _FLOAT.itemsize) for blob in times])
    return HeldOut(rows=rows, repeats=table[:, 0], folds=table[:, 1], probabilities=table[:, 2:])


def read_predictions(db: Db, run: int, patient: str | None = None) -> dict[str, Predictions]:
    """Every set of the run's predictions, for one patient or for all."""
    sets = db.execute("SELECT id, name, header FROM prediction_sets WHERE run = ? ORDER BY id", (run,)).fetchall()
    return {name: _predictions(db, group, header, patient) for group, name, header in sets}


def _predictions(db: Db, group: int, header: str, patient: str | None) -> Predictions:
    kind, outcome, synthetic = decode(_Header, header)
    rows = db.execute(
        "SELECT patients.id, lesion, label, probabilities FROM predictions JOIN patients ON number = patient"
        " WHERE prediction_set = ? AND patients.id = ifnull(?, patients.id) ORDER BY predictions.id",
        (group, patient),
    ).fetchall()
    patients, lesions, labels, chances = zip(*rows, strict=True) if rows else ((), (), (), ())
    probabilities = np.frombuffer(b"".join(chances), _FLOAT).reshape(len(rows), len(outcome.classes)).copy()
    if not set(labels) <= set(range(len(outcome.classes))):
        raise ValueError("a prediction's label is no class of its outcome")
    names = np.array(patients, np.str_), np.array(lesions, np.str_)
    return Predictions(kind, outcome, *names, np.array(labels, np.intp), probabilities, synthetic)
