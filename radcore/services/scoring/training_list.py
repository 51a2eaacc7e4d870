"""The list of a model's training patients, which a study or a run's folder keeps and the model's file never holds."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError, model_validator

from radcore.domain.arrays import Flags, Floats, Texts
from radcore.domain.findings import Refusal
from radcore.predict.predictor import InputValues
from radcore.schemas.arrays import ArraySchema, Vector, require
from radcore.schemas.base import Schema
from radcore.schemas.model import Model

TRAINING_LIST, VERSION_LIST = "training-patients.json", "new-version-patients.json"
_CLOSER_THAN_STRANGERS = 0.05, 2 / 3  # as a share of the distance between strangers, for one shared id and for many
_BEYOND_CHANCE = 3  # standard errors


class TrainingList(ArraySchema):
    """Patients whose outcomes a model learnt from. ``erased`` counts those since deleted from a study.

    A study's ids name people. Two hospitals' tables may both count from 1, so a folder's list also has ``summaries``:
    one number for each patient, made from the values that the model reads.
    """

    patients: tuple[str, ...]
    summaries: Vector | None = None
    erased: int = 0

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        require(self.summaries is None or len(self.summaries) == len(self.patients), "it needs a summary for each")
        return self


class _ListFile(Schema):
    model: str
    lists: tuple[TrainingList, ...]


def list_of(model: Model, patients: Texts, values: InputValues) -> TrainingList:
    names, owners = np.unique(patients, return_inverse=True)
    return TrainingList(patients=tuple(names.tolist()), summaries=_summaries(model, owners, values))


def lists_to_json(model: Model, lists: Sequence[TrainingList]) -> str:
    return _ListFile(model=_digest(model), lists=tuple(lists)).model_dump_json() + "\n"


def lists_beside(model: Model, source: str | Path) -> tuple[TrainingList, ...]:
    """Those that were written with this very model, whose file or folder is ``source``."""
    folder = Path(source) if Path(source).is_dir() else Path(source).parent
    for path in filter(Path.is_file, (folder / TRAINING_LIST, folder / VERSION_LIST)):
        try:
            found = _ListFile.model_validate_json(path.read_bytes())
        except ValidationError:
            message = "This list of the model's training patients is damaged."
            raise Refusal("list-damaged", str(path), message, "Restore the file, or remove it.") from None
        if found.model == _digest(model):
            return found.lists
    return ()


def listed_rows(model: Model, listed: TrainingList, patients: Texts, values: InputValues, undecided: Flags) -> Flags:
    """The rows of listed patients. ``undecided`` are those of which the model's sketches can say nothing."""
    if listed.summaries is None:
        return np.isin(patients, listed.patients)
    names, owners = np.unique(patients, return_inverse=True)
    own, theirs = _summaries(model, owners, values), listed.summaries
    shared, here, there = np.intersect1d(names, listed.patients, return_indices=True)
    rows = np.isin(patients, shared)
    if not np.ptp(theirs):  # the model reads nothing that tells patients apart
        return rows & undecided
    if len(shared) and not _are_same_people(own[here], theirs[there], theirs):
        rows[:] = False
    others = np.unique(owners[undecided & ~rows])
    return rows | np.isin(owners, others[_renamed(own[others], theirs)])


def _summaries(model: Model, owners: np.ndarray, values: InputValues) -> Floats:
    """Of values as measured, so that every version of a model gives a patient the same number."""
    sums = np.zeros(values.count)
    for place, entry in enumerate(model.inputs_of()):
        span = entry.span or (0, len(entry.variable.levels))
        low, high = entry.distribution.quantiles[[2, -3]] if entry.distribution else span
        scaled = np.arcsinh((values.matrix([entry.name])[:, 0] - (low + high) / 2) / ((high - low) or 1))
        sums += np.where(np.isfinite(scaled), scaled, 0) * (1 + np.sin(place + 1) / 3)  # weights that never repeat
    return (np.bincount(owners, sums) / np.bincount(owners)).round(9)


def _are_same_people(own: Floats, theirs: Floats, everyone: Floats) -> bool:
    """Whether equal ids have closer values than strangers do. A new contour or a corrected value leaves them close."""
    strangers = np.abs(own[:, None] - np.quantile(everyone, np.linspace(0.025, 0.975, 20))).mean()
    return bool(np.abs(own - theirs).mean() <= strangers * np.clip(1 - 2 / len(own) ** 0.5, *_CLOSER_THAN_STRANGERS))


def _renamed(own: Floats, theirs: Floats) -> Flags:
    """Those with a training patient's very values, if they are more than the training patients share by chance."""
    twins, counts = np.isin(own, theirs), np.unique(theirs, return_counts=True)[1]
    if not twins.any():
        return twins
    by_chance = counts[counts > 1].sum()
    pooled = (twins.sum() + by_chance) / (len(own) + len(theirs))
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(own) + 2 / len(theirs)))  # twins among them come in pairs
    return twins & (twins.mean() - by_chance / len(theirs) > _BEYOND_CHANCE * error)


def _digest(model: Model) -> str:
    """Of what the model computes, so that a new title or threshold leaves it the same."""
    return hashlib.sha256(model.self_check.results.astype("<f8").tobytes() if model.self_check else b"").hexdigest()
