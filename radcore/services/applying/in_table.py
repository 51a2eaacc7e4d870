"""``radcore validate``: a model on a table's patients, and the folder that it writes."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from radcore.domain.findings import Finding, Refusal, warn_of
from radcore.domain.target import Target, TimeRequest
from radcore.domain.threshold import check_threshold_applies, read_threshold
from radcore.domain.variables import Variable
from radcore.figures.numbers import with_interval
from radcore.predict.assess import Consent
from radcore.predict.model_file import model_to_json
from radcore.report.document import Document
from radcore.report.external import ExternalValidation, external_document, overview_blocks
from radcore.report.notebook import Judged, figures_of, in_brief
from radcore.schemas.model import Model
from radcore.services.applying import validation
from radcore.services.applying.clocks import at_first_horizon, with_time_unit
from radcore.services.applying.cohort import of_centres, risk_table
from radcore.services.applying.metrics import timed_metrics, validation_metrics
from radcore.services.applying.observed import Observed, observed_classes, observed_times
from radcore.services.applying.validation import Change
from radcore.services.reports.documents import write_report
from radcore.services.scoring.case import Case
from radcore.services.scoring.from_table import table_case
from radcore.services.scoring.loaded import LoadedModel, load_model
from radcore.services.scoring.training_list import VERSION_LIST, lists_to_json
from radcore.stats.evaluation import Evaluation
from radcore.tables.censoring import check_censoring
from radcore.tables.conditions import Where, choose_rows, read_conditions
from radcore.tables.follow_up import time_request
from radcore.tables.outcomes import read_groups
from radcore.tables.outputs import check_folder, replacing_together
from radcore.tables.read import Joined, TableSource, joined_sources, read_joined
from radcore.tables.write import write_columns

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

_FILES = "risks.csv", "validation.json", "validation.html", "new-version.json", VERSION_LIST
_METRICS = "metrics.json"


@dataclass(frozen=True, eq=False, repr=False)
class Validated(Judged):
    """What ``radcore.validate`` found. ``new_version`` is ready to predict, if a change was asked for."""

    validation: ExternalValidation
    columns: Mapping[str, Sequence[Any]]
    new_version: LoadedModel | None

    @property
    def metrics(self) -> dict[str, Any]:
        """As in ``validation.json``, or for a time to an event ``metrics.json``, which adds to it."""
        return validation_metrics(self.validation) | timed_metrics(self.validation)

    @property
    def risks(self) -> "pd.DataFrame":
        """As in ``risks.csv``."""
        import pandas as pd

        return pd.DataFrame(self.columns)

    @property
    def files(self) -> list[str]:
        """The names of those that ``save`` writes."""
        return [*[_METRICS] * bool(self.validation.timing), *_FILES[: None if self.new_version else 3]]

    def save(self, folder: str | Path) -> None:
        """Writes what ``radcore validate`` writes.

        Args:
            folder: Where the risks, the figures, the report and any new version go.
        """
        _check_output(Path(folder), self.validation.model)
        with replacing_together(Path(folder), [_METRICS, *_FILES]) as drafts:
            metrics, table, figures, report, model, patients = drafts
            write_columns(self.columns, table)
            figures.write_text(json.dumps(validation_metrics(self.validation), indent=2) + "\n", encoding="utf-8")
            if self.validation.timing:
                metrics.write_text(json.dumps(self.metrics, indent=2) + "\n", encoding="utf-8")
            write_report(external_document(self.validation), report)
            if version := self.new_version:
                model.write_text(model_to_json(version.model), encoding="utf-8")
                patients.write_text(lists_to_json(version.model, version.training_lists), encoding="utf-8")

    def figures(self) -> "dict[str, Figure]":
        """Every figure of the report as a Plotly figure, by title."""
        return figures_of(external_document(self.validation))

    def _horizons(self) -> Sequence[float]:
        return timing.horizons if (timing := self.validation.timing) else ()

    def _judged_at(self, horizon: float | None) -> tuple[dict[str, Evaluation], float | None]:
        view = self.validation if horizon is None else self.validation.by_horizon[horizon]
        return view.versions if view.revised else view.evaluations, view.threshold

    def _in_brief(self) -> str:
        found, parts = self.validation, list[str]()
        for name, one in found.versions.items():
            measure = with_interval(one.reported_c_index if one.c_index else one.auc.estimate, 3)
            parts.append(f"{name.lower()}, {found.model.outcome.measure} {measure}, {one.predictions.kind}")
        return in_brief("; ".join([f"risk of {found.model.card.event}, in {found.cohort}", *parts]), found.synthetic)

    def _summary(self) -> Document:
        return Document(self.validation.title, overview_blocks(self.validation), synthetic=self.validation.synthetic)


def validate(
    model: str | Path | LoadedModel,
    table: TableSource,
    outcome: str | None = None,
    *,
    positive: str | int | Sequence[str | int] | None = None,
    time: str | None = None,
    horizons: float | Sequence[float] | None = None,
    time_unit: str | None = None,
    model_time_unit: str | None = None,
    competing: str | int | None = None,
    start: str | None = None,
    last_seen: str | None = None,
    ignore_censoring: bool = False,
    threshold: str | float | None = None,
    patient: str | None = None,
    join: Joined = None,
    where: Where = None,
    centre: str | Sequence[str] | None = None,
    recalibrate: bool = False,
    recalibrate_intercept: bool = False,
    adapt: bool = False,
    new_patients: bool = False,
    fill_missing: bool = False,
    allow_far_outside: bool = False,
    output: str | Path | None = None,
    on_findings: Callable[[Sequence[Finding]], None] = warn_of,
) -> Validated:
    """Judges a model on a new cohort, as ``radcore validate`` does. Patients whom it learnt from are left out.

    Args:
        model: A model.json, its folder, a shipped model's name, or what ``train`` or ``load_model`` gave.
        table: A DataFrame or a file with the model's inputs.
        outcome: The column of what happened, or of the status. Only ``adapt`` can do without.
        positive: The value that is the event, or for classes the values. By default, the model's.
        time: The column of follow-up, as times or dates. A Cox model needs it.
        horizons: The times at which risks are judged, in the unit of ``time``. By default, the model's.
        time_unit: That of ``time``, if its name does not say: days, weeks, months or years.
        model_time_unit: The model's, if it records none.
        competing: The status that rules the event out.
        start: The date from which dates of follow-up count.
        last_seen: The last visit, where only events have a time.
        ignore_censoring: Judge a model of classes on a status, though some follow-up ended early.
        threshold: A risk from which to judge acting, such as "20%". By default, the model's.
        patient: The column of patients' ids.
        join: Tables to join by patient.
        where: Conditions that choose rows, such as "sex=male".
        centre: The centres to keep.
        recalibrate: Also make a version with a new slope, and a new intercept or baseline hazard.
        recalibrate_intercept: Also make a version with a new intercept or baseline hazard alone.
        adapt: Also make a version that is adapted to these features by ComBat.
        new_patients: Your word that the model learnt from none of those whom it cannot recognise.
        fill_missing: Let the training cohort's typical values stand in for gaps.
        allow_far_outside: Also list risks far outside the training data.
        output: A folder for the risks, the figures, the report and any new version.
        on_findings: Takes the notes and warnings. By default, warnings become Python's.
    """
    asked = {Change.RECALIBRATE: recalibrate, Change.INTERCEPT: recalibrate_intercept, Change.ADAPT: adapt}
    change, *more = [kind for kind, given in asked.items() if given] or [Change.NONE]
    if more:
        raise Refusal("bad-argument", "", "Only one change can be made at a time.", "Run again on the new version.")
    loaded = model if isinstance(model, LoadedModel) else load_model(model)
    own, act_from = with_time_unit(loaded.model, model_time_unit), read_threshold(threshold)
    check_threshold_applies(act_from, own.outcome)
    if output is not None:
        _check_output(Path(output), own, model, table, *joined_sources(join))
    timed = time_request(time, time_unit, horizons, competing, start, last_seen)
    case, observed = table_cohort(own, table, outcome, _texts(positive), patient, join, where, timed, ignore_censoring)
    rows = of_centres(replace(case, training_lists=loaded.training_lists), observed, _texts(centre))
    found, version = validation.validate(own.card.title, own, *rows, change, fill_missing, new_patients)
    scoring = at_first_horizon(own if found.predictions or version is None else version.model, found.timing)
    risks, _ = risk_table(scoring, *rows, Consent(fill_missing, allow_far_outside))
    lists = (*loaded.training_lists, *version.training_lists) if version else ()
    made = LoadedModel(version.model, training_lists=lists) if version else None
    validated = Validated(replace(found, asked_threshold=act_from) if act_from else found, risks, made)
    on_findings(found.findings)
    if output is not None:
        validated.save(output)
    return validated


def table_cohort(
    model: Model,
    source: TableSource,
    outcome: str | None,
    events: Sequence[str] = (),
    patient: str | None = None,
    join: Joined = None,
    where: Where = None,
    time: TimeRequest | None = None,
    ignore_censoring: bool = False,
) -> tuple[Case, Observed]:
    """The table's lesions, and what happened to them."""
    table = read_joined(source, join, patient)
    column = outcome and table.require(outcome)
    conditions = read_conditions(table, where)
    named = map(table.require, Target(column, time=time).columns if column else ())
    case = table_case(table, patient, [*named, *(one.column for one in conditions)])
    if conditions:
        choice = choose_rows(case.table, conditions, patient)
        case = replace(case, findings=(*case.findings, *choice.findings(table.name)))
        case = case.take(np.flatnonzero(choice.kept).tolist())
    if time:
        if not column or events[1:]:
            message = "A time to an event needs one column of status, and one value of it as the event."
            raise Refusal("bad-argument", "", message, "Give --outcome, and --positive once at most.")
        return case, observed_times(
            model.outcome, case.table, case.patients, column, time, events[0] if events else None
        )
    category = Variable(column, column, levels=read_groups(case.table, column)[0]) if column else None
    observed = observed_classes(model.outcome, case, category, events)
    patients = case.patients.tolist()
    censoring = check_censoring(case.table, column, ignore_censoring, patients, takes_time=False) if column else []
    return case, replace(observed, findings=tuple(censoring))


def _texts(given: str | int | Sequence[str | int] | None) -> list[str]:
    return [] if given is None else np.ravel(given).astype(str).tolist()


def _check_output(folder: Path, model: Model, *sources: object) -> None:
    if model.outcome.timing and (folder / "model.json").exists():
        message = f"It holds a training run, whose {_METRICS} would be replaced."
        raise Refusal("output-is-input", str(folder), message, "Name another folder.")
    check_folder(folder, [_METRICS, *_FILES], *(Path(one) for one in sources if isinstance(one, str | Path)))
