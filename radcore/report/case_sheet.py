"""One case on one page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from radcore.domain.board import Decision
from radcore.domain.findings import Severity
from radcore.domain.names import counted
from radcore.figures.case import waterfall
from radcore.figures.nomogram import nomogram_chart
from radcore.figures.risk_curve import risk_curve_chart
from radcore.predict.assess import Assessment, Risk
from radcore.predict.statements import (
    IN_TRAINING_SET,
    STABILITY,
    against_threshold,
    class_percent,
    group_text,
    interval_text,
    lesion_risks,
    lesions_note,
    optimism,
    risk_title,
)
from radcore.predict.wording import natural_frequency, percent, range_text
from radcore.report.document import Block, Columns, Document, Facts, Heading, Paragraph, Picture, TextTable
from radcore.report.minutes import decision_table
from radcore.schemas.model import role_title

_REASONS = 5
_LESIONS = 12


@dataclass(frozen=True)
class Occasion:
    """What a sheet says besides the review. ``outcome`` is empty unless it was revealed."""

    title: str
    subtitle: str = ""
    question: str = ""
    outcome: str = ""
    decisions: Sequence[Decision] = ()


@dataclass(frozen=True)
class SheetCase:
    review: Assessment
    threshold: float | None
    pictures: Sequence[Picture]
    contour: Paragraph | None = None


def case_sheet(case: SheetCase, occasion: Occasion) -> Document:
    review, blocks = case.review, list[Block]()
    if occasion.question:
        blocks.append(Paragraph(occasion.question, "callout"))
    outcome = [("Outcome", occasion.outcome)] if occasion.outcome else []
    curve = [risk_curve_chart(review.curve, bool(review.stamp), height=210)] if review.curve else []
    stacks = [
        [*_patient(case.pictures, [*review.variables, *outcome]), *curve],
        [*_risk(review, case.threshold), *filter(None, [case.contour])],
    ]
    blocks.append(Columns(stacks, (6, 5)))
    if review.risk and review.explanation.contributions:
        rows = [(one.label, one.value, one.compared_with) for one in review.explanation.contributions[:_REASONS]]
        reference = review.explanation.reference
        values = TextTable(reference.table_title, ("", "This case", reference.column_title), rows, widths=(2, 1.4, 1.1))
        blocks += [Heading("Why"), Columns([[waterfall(review, _REASONS)], [values]], (4, 3))]
    if review.nomogram and review.nomogram.is_printable and review.points:
        blocks += [Heading("Nomogram"), nomogram_chart(review.nomogram, review.points)]
    if occasion.decisions:
        blocks += [Heading("The board's decision"), decision_table(occasion.decisions, "")]
    card = review.card
    facts = {"Model": review.model_title, "Limits": " ".join(card.limits), "Credit": card.credit}
    blocks += [Heading("The model"), Facts([(name, text) for name, text in facts.items() if text])]
    return Document(
        occasion.title, blocks, subtitle=occasion.subtitle, synthetic=review.inputs.synthetic, one_page=True
    )


def _patient(pictures: Sequence[Picture], facts: Sequence[tuple[str, str]]) -> Iterator[Block]:
    yield Heading("The case")
    listed = [Facts(facts)] if facts else []
    if len(pictures) == 1 and listed:
        yield Columns([pictures, listed])
        return
    if pictures:
        yield Columns([[picture] for picture in pictures])
    yield from listed


def _risk(review: Assessment, threshold: float | None) -> Iterator[Block]:
    if review.risk:
        yield from _given(review, review.risk, threshold)
    else:
        yield Heading(f"Risk of {review.event}")
        yield Paragraph("No risk is given.", "callout")
    for finding in review.findings:
        yield Paragraph(str(finding), "note" if finding.severity == Severity.NOTE else "warning")
    if review.contouring:
        yield Paragraph(review.contouring, "note")
    yield Paragraph(f"Made for {review.card.population}.", "note")
    if review.stamp:
        yield Paragraph(review.stamp, "warning")


def _given(review: Assessment, risk: Risk, threshold: float | None) -> Iterator[Block]:
    yield Heading(risk_title(review))
    yield Paragraph(percent(risk.value), "figure")
    if review.card.condition:
        yield Paragraph(review.card.condition, "warning")
    yield Paragraph(f"{natural_frequency(risk.value, review.noun).capitalize()}. {interval_text(risk)}.")
    if risk.interval:
        yield Paragraph(STABILITY)
    if len(review.classes) > 2:
        yield Facts([(name, _with_interval(risk, index)) for index, name in enumerate(review.classes)])
    elif threshold:
        yield Paragraph(against_threshold(risk, threshold))
    if review.group:
        yield Paragraph(group_text(review))
    if lesions := lesion_risks(review):
        more = f" Not listed: {counted(len(lesions) - _LESIONS, 'more lesion')}." if lesions[_LESIONS:] else ""
        header, note = ("Lesion", "Its own risk", ""), lesions_note(review) + more
        yield TextTable("", header, lesions[:_LESIONS], widths=(1.5, 1, 1.8), caption=note)
    if review.companions:
        rows = [(role_title(role), _with_interval(other, risk.focus)) for role, other in review.companions.items()]
        yield TextTable("", ("Model", "Risk (stability range)"), rows, widths=(1, 2))
    if review.in_training:
        yield Paragraph(f"{IN_TRAINING_SET}. {optimism(review, risk)}", "warning")


def _with_interval(risk: Risk, index: int) -> str:
    return class_percent(risk, index) + (f" ({range_text(risk.intervals[index])})" if risk.intervals else "")
