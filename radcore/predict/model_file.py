"""Models to and from JSON. A file is only ever data: it is checked, then made to repeat its own self-checks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from radcore.domain.arrays import Floats
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.resources import MODELS_FOLDER
from radcore.predict.predictor import InputValues, log_odds
from radcore.predict.risks import unit_risks
from radcore.predict.scope import with_inferred_scope
from radcore.predict.score import adapted
from radcore.schemas import format_1
from radcore.schemas.base import parse
from radcore.schemas.fitted import Predictor
from radcore.schemas.model import MODEL_FORMAT, Input, Model, SelfCheck

MAX_MODEL_BYTES = 128 * 2**20
_SELF_CHECKS = 3
_GOLDEN_RATIO = 0.6180339887  # its multiples spread evenly over 0 to 1 and never repeat
_FETCH_AGAIN = "Use the model.json that radcore wrote, unedited."
_SUPPORT_VECTORS = "the feature values of some of its training patients, as every kernel SVM does."
_EXACT_STEPS = (
    "every step of two baseline hazards, which a competing event needs. Some training patients' values, and the month "
    "of their event, could be worked out from them."
)


def sharing_warning(model: Model) -> Finding | None:
    """What the model's file gives away of its training patients, if anything."""
    if not model.holds_patient_rows:
        return None
    message = f"This model's file holds {_EXACT_STEPS if model.predictor.competing else _SUPPORT_VECTORS}"
    remedy = "It has no ids, but share it only as you would share patients' data."
    return Finding("holds-patient-rows", Severity.WARNING, "", message, remedy)


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((MODELS_FOLDER / "trained").glob("*.json"))}


def read_model(source: str | Path) -> Model:
    """From a file, a folder that ``radcore train`` wrote, or a shipped model's name."""
    path = Path(source)
    if not path.exists():
        path = shipped_models().get(str(source), path)
    if path.is_dir():
        path = path / "model.json"
    if not path.is_file():
        remedy = f"Name a model.json, or one of: {', '.join(shipped_models())}."
        raise Refusal("model-not-found", str(path), "There is no such model file.", remedy)
    with path.open("rb") as file:
        return model_from_json(file.read(MAX_MODEL_BYTES + 1), str(path))


def model_from_json(content: bytes | str, subject: str) -> Model:
    if len(content) > MAX_MODEL_BYTES:
        raise Refusal("model-too-large", subject, f"It is over the limit of {MAX_MODEL_BYTES >> 20} MB.", _FETCH_AGAIN)
    try:
        data = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise Refusal("model-damaged", subject, f"It is damaged or not a model ({error}).", _FETCH_AGAIN) from None
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise Refusal("model-damaged", subject, "It is not a radcore model.", _FETCH_AGAIN)
    if data["format"] > MODEL_FORMAT:
        message = f"It has model format {data['format']}, and this radcore reads up to {MODEL_FORMAT}."
        raise Refusal("model-too-new", subject, message, "Upgrade radcore. The file was not changed.")
    try:
        model = parse(Model, format_1.upgraded_model(data) if data["format"] == 1 else data, subject)
    except Refusal as refusal:
        raise Refusal("model-damaged", subject, f"It is damaged: {refusal.finding.message}", _FETCH_AGAIN) from None
    if not _passes_self_check(model):
        message = "Its self-check cases no longer give the results stored with them, so its numbers have changed."
        raise Refusal("model-damaged", subject, message, _FETCH_AGAIN)
    return with_inferred_scope(model) if data["format"] == 1 else model


def model_to_json(model: Model) -> str:
    return model.model_dump_json() + "\n"


def with_self_check(model: Model) -> Model:
    """Every model is made, and changed, through this."""
    counts = np.arange(1, _SELF_CHECKS * len(model.inputs) + 1, dtype=np.float64)
    positions = (counts * _GOLDEN_RATIO % 1).reshape(-1, _SELF_CHECKS)
    columns = [_made_up(entry, row) for entry, row in zip(model.inputs, positions, strict=True)]
    cases = np.array(columns).reshape(-1, _SELF_CHECKS).T
    horizons = model.outcome.timing.horizons if model.outcome.timing else ()
    check = SelfCheck(cases=cases, horizons=horizons, results=_results(model, cases, horizons))
    return model.model_copy(update={"self_check": check})


def _made_up(entry: Input, positions: Floats) -> Floats:
    if entry.span is None:
        turns = np.roll(np.arange(_SELF_CHECKS, dtype=np.float64), int(positions[0] * _SELF_CHECKS))
        return turns % len(entry.variable.levels)
    least, greatest = entry.distribution.quantiles[[1, -2]] if entry.distribution else entry.span
    return least + positions * (greatest - least)


def _results(model: Model, rows: Floats, horizons: tuple[float, ...]) -> Floats:
    batches: dict[str, NDArray[np.str_]] = {}
    if combat := model.predictor.harmonisation:
        batches[combat.context] = np.resize(np.array(combat.batches, dtype=np.str_), len(rows))
    values = dict(zip((entry.name for entry in model.inputs), rows.T, strict=True))
    cases = adapted(model, InputValues(len(rows), values, batches))
    predictors = [model.predictor, *(model.predictors[role] for role in sorted(model.predictors)), *model.refits]
    parts = [part for predictor in predictors for part in _checked_numbers(predictor, cases)]
    if horizons and model.predictor.baseline:
        parts.append(unit_risks(model.predictor, cases, np.arange(len(rows)), horizons).ravel())
    return np.concatenate(parts)


def _checked_numbers(predictor: Predictor, cases: InputValues) -> Iterator[Floats]:
    yield log_odds(predictor, cases).ravel()
    baselines = [predictor.baseline] if predictor.baseline else []
    if competing := predictor.competing:
        yield log_odds(predictor, cases, competing.regression).ravel()
        baselines.append(competing.baseline)
    for steps in baselines:
        yield np.array([steps.times.sum(), steps.values.sum()])


def _passes_self_check(model: Model) -> bool:
    check = model.self_check
    if check is None or len(check.cases) != _SELF_CHECKS:
        return False
    with np.errstate(all="ignore"):
        results = _results(model, check.cases, check.horizons)
        return results.shape == check.results.shape and np.allclose(results, check.results, rtol=1e-8, atol=1e-8)
