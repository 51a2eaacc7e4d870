"""Training runs and validations. Their predictions are rows, so that they follow a patient's renaming or deletion."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from radcore.domain.dataset import Outcome
from radcore.domain.findings import Finding, Refusal
from radcore.domain.follow_up import FollowUp
from radcore.domain.predictions import PredictionKind, Predictions, Revision
from radcore.schemas.base import parse
from radcore.schemas.model import Model
from radcore.schemas.run import HeldOut, OverTime, TrainingRun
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
    over_time: OverTime | None = None


def validation_content(
    details: ValidationDetails, by_horizon: Sequence[Mapping[str, Predictions]], findings: Sequence[Finding]
) -> RunContent:
    sets = {set_name(role, one.outcome): one for by_role in by_horizon for role, one in by_role.items()}
    return RunContent(sets, json.loads(encode(details)), tuple(findings))


def validation_predictions(content: RunContent) -> list[dict[str, Predictions]]:
    """By role, for each horizon in its turn."""
    by_horizon: dict[float | None, dict[str, Predictions]] = {}
    for name, one in content.predictions.items():
        by_horizon.setdefault(one.horizon, {})[name.removesuffix(one.outcome.by_when)] = one
    return list(by_horizon.values())


def validation_details(content: RunContent) -> ValidationDetails:
    return decode(ValidationDetails, json.dumps(content.details))


def set_name(role: str, outcome: Outcome) -> str:
    """A run has a set of predictions for each role, and for each horizon if there are any."""
    return role + outcome.by_when


def as_content(run: TrainingRun) -> RunContent:
    rows = {"__all__": {"probabilities", "held_out"}}
    of_patients: dict[str, Any] = dict.fromkeys(("model", "patients", "lesions", "labels", "training_patients"), True)
    timed = {"times": True, "status": True, "groups": True, "by_horizon": {"__all__": rows}}
    of_patients |= {"findings": True, "compared": rows, "timed": timed}
    predictions, held_out = dict[str, Predictions](), dict[str, HeldOut]()
    for seen in (run, *map(run.at, run.timed.horizons if run.timed else ())):
        for role, found in seen.compared.items():
            name = set_name(role, seen.model.outcome)
            predictions[name] = replace(seen.predictions(role), groups=run.timed.groups if run.timed else None)
            held_out |= {name: found.held_out} if found.held_out else {}
    return RunContent(predictions, run.model_dump(mode="json", exclude=of_patients), run.findings, held_out)


def as_training_run(content: RunContent, model: Model, training_patients: tuple[str, ...]) -> TrainingRun:
    def with_rows(figures: Mapping[str, Any], outcome: Outcome) -> dict[str, Any]:
        return {
            role: figures[role]
            | {"probabilities": content.predictions[name].probabilities, "held_out": content.held_out.get(name)}
            for role, name in ((role, set_name(role, outcome)) for role in figures)
        }

    rows = content.predictions[set_name(model.main, model.outcome)]
    parts = {
        "model": model,
        "patients": rows.patients.tolist(),
        "lesions": rows.lesions.tolist(),
        "labels": rows.labels,
        "training_patients": training_patients,
        "compared": with_rows(content.details["compared"], model.outcome),
        "findings": content.findings,
    }
    if (timed := content.details.get("timed")) and (follow_up := rows.follow_up) is not None:
        later = zip(timed["by_horizon"], timed["horizons"], strict=True)
        by_horizon = [with_rows(figures, model.at(horizon).outcome) for figures, horizon in later]
        ends = {"times": follow_up.times, "status": follow_up.status, "groups": rows.groups}
        parts["timed"] = timed | ends | {"by_horizon": by_horizon}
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
    follow_up = predictions.follow_up
    timed = (None, None) if follow_up is None else (follow_up.times, follow_up.status)
    ends = ([None] * len(labels) if one is None else one.tolist() for one in (*timed, predictions.groups))
    rows = zip(lesions, labels, chances, times, *ends, predictions.patients.tolist(), strict=True)
    added = db.executemany(
        "INSERT INTO predictions SELECT NULL, ?, number, ?, ?, ?, ?, ?, ?, ? FROM patients WHERE id = ?",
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
        "SELECT patients.id, lesion, label, probabilities, time, status, risk_group"
        " FROM predictions JOIN patients ON number = patient"
        " WHERE prediction_set = ? AND patients.id = ifnull(?, patients.id) ORDER BY predictions.id",
        (group, patient),
    ).fetchall()
    patients, lesions, labels, chances, times, status, groups = zip(*rows, strict=True) if rows else [()] * 7
    probabilities = np.frombuffer(b"".join(chances), _FLOAT).reshape(len(rows), len(outcome.classes)).copy()
    if not set(labels) <= set(range(len(outcome.classes))):
        raise ValueError("a prediction's label is no class of its outcome")
    names = np.array(patients, np.str_), np.array(lesions, np.str_)
    found = Predictions(kind, outcome, *names, np.array(labels, np.intp), probabilities, synthetic)
    if outcome.timing is None:
        return found
    follow_up = FollowUp(np.array(times, np.float64), np.array(status, np.intp))
    grouped = None if None in groups else np.array(groups, np.intp)
    return replace(found, follow_up=follow_up, horizon=outcome.horizon, groups=grouped)
