"""``radcore validate``: a model on a table's patients, and the folder that it writes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from radcore.domain.arrays import Indices
from radcore.domain.variables import Variable
from radcore.predict.model_file import model_to_json
from radcore.report.external import AS_IT_IS, ExternalValidation, external_document
from radcore.schemas.model import Model
from radcore.services.applying.cohort import outcome_labels
from radcore.services.applying.evaluate import as_json
from radcore.services.applying.validation import NewVersion
from radcore.services.reports.documents import write_report
from radcore.services.scoring.case import Case
from radcore.services.scoring.sources import table_case
from radcore.services.scoring.training_list import VERSION_LIST, TrainingList, lists_beside, lists_to_json
from radcore.tables.conditions import Where, choose_rows, read_conditions
from radcore.tables.outcomes import read_groups
from radcore.tables.outputs import replacing_together
from radcore.tables.read import Joined, TableSource, read_joined
from radcore.tables.write import write_columns

VALIDATION_FILES = "risks.csv", "validation.json", "validation.html", "new-version.json", VERSION_LIST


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


def with_training_lists(case: Case, model: Model, source: str | Path) -> Case:
    """With the lists of training patients that lie beside the model's file."""
    return replace(case, training_lists=lists_beside(model, source))


def write_validation(
    validation: ExternalValidation,
    risks: Mapping[str, Sequence[Any]],
    version: NewVersion | None,
    earlier: Sequence[TrainingList],
    folder: Path,
) -> list[str]:
    """``earlier`` lists the old version's training patients. Returns the names of the files."""
    with replacing_together(folder, VALIDATION_FILES) as drafts:
        table, metrics, report, model, patients = drafts
        write_columns(risks, table)
        metrics.write_text(json.dumps(_metrics(validation), indent=2) + "\n", encoding="utf-8")
        write_report(external_document(validation), report)
        if version:
            model.write_text(model_to_json(version.model), encoding="utf-8")
            patients.write_text(lists_to_json(version.model, [*earlier, *version.training_lists]), encoding="utf-8")
        return [draft.name for draft in drafts if draft.exists()]


def _metrics(validation: ExternalValidation) -> dict[str, Any]:
    def figures(name: str) -> dict[str, Any]:
        judged = validation.versions[name]
        binary = len(validation.model.outcome.classes) == 2
        threshold = validation.model.threshold
        numbers = as_json({name: judged}, threshold)["models"][name] if binary else {"auc": judged.auc.value}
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
