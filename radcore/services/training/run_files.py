"""The folder that ``radcore train`` writes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from radcore.domain.columns import SYNTHETIC
from radcore.domain.dataset import Dataset
from radcore.predict.columns import risk_names
from radcore.predict.model_file import model_to_json
from radcore.report.layout import Mapper
from radcore.schemas.run import TrainingRun
from radcore.tables.outputs import replacing_together
from radcore.tables.write import write_columns

RUN_FILES = "predictions.csv", "metrics.json", "report.html", "model.json"


def write_run(run: TrainingRun, dataset: Dataset, folder: Path, mapper: Mapper = map) -> None:
    from radcore.services.reports.documents import training_report, write_report

    with replacing_together(folder, RUN_FILES) as (predictions, metrics, report, model):
        write_columns(prediction_columns(run), predictions)
        metrics.write_text(json.dumps(metrics_of(run), indent=2) + "\n", encoding="utf-8")
        write_report(training_report(run, dataset), report, mapper)
        model.write_text(model_to_json(run.model), encoding="utf-8")


def prediction_columns(run: TrainingRun) -> dict[str, Sequence[Any]]:
    """``risk`` is the saved model's, and ``risk_clinical`` and the like its companions'."""
    outcome, rows = run.model.outcome, len(run.labels)
    risks: dict[str, Sequence[Any]] = {
        (risk if role == run.model.main else f"{risk}_{role}"): figures.probabilities[:, label].tolist()
        for role, figures in run.compared.items()
        for label, risk in risk_names(outcome).items()
    }
    name = "outcome" if outcome.name in ("patient", "lesion", "kind", *risks) else outcome.name
    columns: dict[str, Sequence[Any]] = {"patient": run.patients}
    if any(run.lesions):
        columns["lesion"] = run.lesions
    columns |= {name: [outcome.classes[label] for label in run.labels], **risks, "kind": [run.kind.value] * rows}
    return columns | {SYNTHETIC: ["yes"] * rows} if run.model.synthetic else columns


def metrics_of(run: TrainingRun) -> dict[str, Any]:
    model = run.model
    models = {role: found.model_dump(mode="json", exclude={"probabilities"}) for role, found in run.compared.items()}
    parts = {"differences", "verdict", "sample_size", "odds_ratios", "tuning", "audit", "permutation", "findings"}
    return {
        **{key: models[model.main][key] for key in ("auc", "auc_ci", "auc_pooled", "auc_pooled_ci")},
        "kind": run.kind.value,
        "scheme": run.scheme,
        "recipe": run.recipe.name,
        "seed": run.seed,
        "radcore": model.origin.radcore,
        "libraries": run.libraries,
        "synthetic": model.synthetic,
        "classes": list(model.outcome.classes),
        "patients": model.origin.patients,
        "main": model.main,
        "threshold": model.threshold,
        "models": models,
        "features": list(model.predictor.features),
        **run.model_dump(mode="json", include={*parts, "intercepts", "selection_frequency"}, exclude_none=True),
    }
