"""A model on a cohort that it was not made from: what the models page and the report both show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from radcore.domain.findings import Finding, Severity
from radcore.domain.predictions import Predictions, Revision
from radcore.figures.chart import stamp
from radcore.figures.numbers import decimal, with_interval
from radcore.figures.quality import drift_chart
from radcore.predict.wording import short_number
from radcore.report.cards import card_blocks
from radcore.report.document import Block, Document, Facts, Paragraph, TextTable, under_headings
from radcore.report.performance import performance_blocks
from radcore.schemas.model import Model, role_title
from radcore.stats.drift import Drift
from radcore.stats.evaluation import Evaluation, evaluate_predictions

AS_IT_IS = "As it is"
_MOST_DRIFTS = 40


@dataclass(frozen=True, eq=False)
class ExternalValidation:
    """A model's predictions on a new cohort.

    ``predictions`` are the unchanged model's, by role with the main one first; ``revised`` are the new version's.

    A cohort without outcomes has neither.
    """

    title: str
    model: Model
    cohort: str
    synthetic: bool
    findings: Sequence[Finding]
    drift: Sequence[Drift]
    predictions: Mapping[str, Predictions]
    revision: Revision | None = None
    revised: Predictions | None = None

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        return {role_title(role): evaluate_predictions(found) for role, found in self.predictions.items()}

    @cached_property
    def versions(self) -> dict[str, Evaluation]:
        """The main risk of the new version, and then of the old."""
        new = {self.revision.name: evaluate_predictions(self.revised)} if self.revision and self.revised else {}
        return new | ({AS_IT_IS: next(iter(self.evaluations.values()))} if self.predictions else {})


def external_document(validation: ExternalValidation) -> Document:
    revision, threshold = validation.revision, validation.model.threshold
    sections = {
        "Summary": overview_blocks(validation),
        "The model as it is": performance_blocks(validation.evaluations, threshold) if validation.predictions else [],
        "Drift": drift_blocks(validation),
        "The new version": revision_blocks(revision) if revision else [],
        "Performance of the new version": performance_blocks(validation.versions, threshold)
        if validation.revised
        else [],
        "The model's card": card_blocks(validation.model),
    }
    subtitle = f"Applied to {validation.cohort}"
    return Document(validation.title, under_headings(sections), subtitle=subtitle, synthetic=validation.synthetic)


def overview_blocks(validation: ExternalValidation) -> list[Block]:
    card = validation.model.card
    return [
        Facts([("Predicts", f"{card.event}, in {card.made_for}"), ("Applied to", validation.cohort)]),
        *([versions_table(validation)] if validation.versions else []),
        *(Paragraph(str(one), "note" if one.severity is Severity.NOTE else "warning") for one in validation.findings),
    ]


def versions_table(validation: ExternalValidation) -> TextTable:
    def row(name: str, evaluation: Evaluation) -> list[str]:
        found = evaluation.event.calibration
        line = with_interval(found.line.slope), with_interval(found.line.in_the_large), decimal(found.brier, 3)
        return [name, evaluation.predictions.kind, with_interval(evaluation.auc.estimate, 3), *line][:columns]

    columns = 6 if len(validation.model.outcome.classes) == 2 else 3
    return TextTable(
        "Performance in this cohort",
        ["Version", "Predictions", "AUC (95% CI)", "Calibration slope", "Calibration intercept", "Brier"][:columns],
        [row(*pair) for pair in reversed(validation.versions.items())],
        caption="Well calibrated risks have a slope of 1 and an intercept of 0." if columns > 3 else "",
        stamp=stamp(None, validation.synthetic),
    )


def revision_blocks(revision: Revision) -> list[Block]:
    return [Paragraph(f"{revision.change} {revision.judged_by}".strip(), "callout")]


def drift_blocks(validation: ExternalValidation) -> list[Block]:
    def row(drift: Drift) -> list[str]:
        written = "{:.0%}".format if drift.is_share else short_number
        training = "not known" if drift.training is None else written(drift.training)
        shift = "" if drift.shift is None else decimal(drift.shift)
        return [
            drift.label,
            training,
            written(drift.here),
            shift,
            "" if drift.outside is None else f"{drift.outside:.0%}",
        ]

    if not (drifts := validation.drift):
        return []
    table = TextTable(
        "The model's inputs, in training and here",
        ["Input", "Mean or share in training", "Here", "Shift (training SDs)", "Outside the model's range"],
        [row(drift) for drift in drifts[:_MOST_DRIFTS]],
        caption=f"The {_MOST_DRIFTS} that moved most, of {len(drifts):,}." if len(drifts) > _MOST_DRIFTS else "",
        stamp=stamp(None, validation.synthetic),
    )
    chart = drift_chart(drifts, validation.synthetic)
    return [chart, table] if chart else [table]
