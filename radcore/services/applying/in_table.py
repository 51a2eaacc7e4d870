"""``radcore validate``: a model on a table's patients, and the folder that it writes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from radcore.domain.arrays import Indices
from radcore.domain.predictions import PredictionKind
from radcore.domain.variables import Variable
from radcore.predict.model_file import model_to_json
from radcore.report.external import AS_IT_IS, ExternalValidation, external_document
from radcore.schemas.model import Model
from radcore.services.applying.cohort import outcome_labels
from radcore.services.applying.evaluate import as_json
from radcore.services.reports.documents import write_report
from radcore.services.scoring.case import Case
from radcore.services.scoring.sources import table_case
from radcore.services.training.run_files import RUN_FILES
from radcore.stats.confusion import confusion_at
from radcore.tables.conditions import Where, choose_rows, read_conditions
from radcore.tables.outcomes import NO_OUTCOME, read_groups
from radcore.tables.outputs import replacing_together
from radcore.tables.read import Joined, TableSource, read_joined, read_table
from radcore.tables.write import write_columns

VALIDATION_FILES = "risks.csv", "validation.json", "validation.html", "new-version.json"
_SAME_PEOPLE = 0.95  # the share of equal ids that agree in outcome


def table_cohort(
    model: Model,
    source: TableSource,
    outcome: str | None,
    events: Sequence[str] = (),
    patient: str | None = None,
    join: Joined = None,
    where: Where = None,
) -> tuple[Case, Indices]:
    """The table's lesions, and their outcomes among the model's classes."""
    table = read_joined(source, join, patient)
    column = outcome and table.require(outcome)
    conditions = read_conditions(table, where)
    case = table_case(table, patient, [*([column] if column else ()), *(one.column for one in conditions)])
    if conditions:
        choice = choose_rows(case.table, conditions)
        case = replace(case, findings=(*case.findings, *choice.findings(table.name)))
        case = case.take(np.flatnonzero(choice.kept).tolist())
    category = Variable(column, column, levels=read_groups(case.table, column)[0]) if column else None
    return case, outcome_labels(model.outcome, case, category, events)


def with_training_marked(case: Case, labels: Indices, model: Model, source: Path) -> Case:
    """By the predictions that ``radcore train`` left beside the model's file, if they list its training patients."""
    listing = (source if source.is_dir() else source.parent) / RUN_FILES[0]
    if not (source.exists() and listing.is_file()):
        return case
    table = read_table(listing)
    outcome = table.find(model.outcome.name) or table.find("outcome")
    if not (outcome and table.find("patient") and table.find("kind")) or PredictionKind.HELD_OUT in table.text("kind"):
        return case
    seen, trained = np.isin(case.patients, table.text("patient")), table.text("patient")
    labelled = seen & (labels != NO_OUTCOME)
    here = zip(case.patients[labelled], np.array(model.outcome.classes)[labels[labelled]], strict=True)
    # Two hospitals may both number their patients from 1, and then equal ids often differ in outcome.
    known = set(zip(trained, table.text(outcome), strict=True))
    agreeing = [pair in known for pair in here]
    return replace(case, in_training=frozenset(trained)) if sum(agreeing) >= _SAME_PEOPLE * len(agreeing) else case


def write_validation(
    validation: ExternalValidation, risks: Mapping[str, Sequence[Any]], version: Model | None, folder: Path
) -> list[str]:
    """Returns the names of the files."""
    with replacing_together(folder, VALIDATION_FILES) as drafts:
        table, metrics, report, model = drafts
        write_columns(risks, table)
        metrics.write_text(json.dumps(_metrics(validation), indent=2) + "\n", encoding="utf-8")
        write_report(external_document(validation), report)
        if version:
            model.write_text(model_to_json(version), encoding="utf-8")
        return [draft.name for draft in drafts if draft.exists()]


def _metrics(validation: ExternalValidation) -> dict[str, Any]:
    def figures(name: str) -> dict[str, Any]:
        judged = validation.versions[name]
        binary = len(validation.model.outcome.classes) == 2
        numbers = as_json({name: judged})["models"][name] if binary else {"auc": judged.auc.value}
        if threshold := validation.model.threshold:
            metrics = asdict(confusion_at(judged.predictions, threshold).by_class[-1])
            shares = {name: one["value"] for name, one in metrics.items() if name != "name"}
            numbers["at_threshold"] = {name: None if np.isnan(share) else share for name, share in shares.items()}
        return {"kind": judged.predictions.kind.value, "patients": judged.patients, **numbers}

    revision = validation.revision
    return {
        "cohort": validation.cohort,
        "synthetic": validation.synthetic,
        "threshold": validation.model.threshold,
        "as_it_is": figures(AS_IT_IS) if validation.predictions else None,
        "new_version": revision and asdict(revision) | (figures(revision.name) if validation.revised else {}),
        "drift": [asdict(drift) for drift in validation.drift],
        "findings": [asdict(finding) for finding in validation.findings],
    }
