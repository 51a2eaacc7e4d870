"""The tumour board's decisions in words, and a meeting's minutes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from radcore.domain.board import AgendaItem, Decision, RiskShown
from radcore.domain.findings import Severity
from radcore.domain.names import with_version
from radcore.figures.risk_curve import risk_curve_chart
from radcore.predict.wording import percent, range_text
from radcore.report.document import Block, Columns, Document, Facts, Heading, Paragraph, TextTable

_HEADER, _WIDTHS = ("Decision", "Recorded", "Risk shown"), (4.4, 2.6, 6)
_KINDS = {Severity.ERROR: "Withheld", Severity.WARNING: "Warning"}
ERASED_NOTE = "The question and any risk that was shown are erased."
HIDDEN_NOTE = "Patients' identifiers are hidden."


@dataclass(frozen=True)
class Minute:
    """One case's entry in the minutes."""

    title: str
    question: str
    decisions: Sequence[Decision]


def day_text(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def time_text(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"


def shown_percent(shown: RiskShown | None) -> str:
    return "none" if shown is None or shown.risk is None else percent(shown.risk)


def shown_by_when(shown: RiskShown | None) -> str:
    """The risk with its horizon, for where the event is not named."""
    if shown is None or shown.risk is None or shown.timing is None:
        return shown_percent(shown)
    return f"{percent(shown.risk)} by {shown.timing.span(shown.timing.horizons[0])}"


def recorded_percent(decision: Decision) -> str:
    return "erased" if decision.erased else shown_by_when(decision.shown)


def taken_off_note(item: AgendaItem) -> str:
    if item.untraced:
        return "An earlier version of radcore did not keep which deleted patient each of these decisions was on."
    return "Taken off the agenda."


def decision_table(decisions: Sequence[Decision], title: str) -> TextTable:
    """The decisions in the order made, standing or not."""
    numbers = {decision.id: number for number, decision in enumerate(decisions, 1)}
    rows = [
        (_decided(made, numbers), f"{made.author}\n{time_text(made.time)}", _lines(_shown(made))) for made in decisions
    ]
    return TextTable(title, _HEADER, rows, widths=_WIDTHS)


def minutes(title: str, facts: Sequence[tuple[str, str]], cases: Sequence[Minute], synthetic: bool) -> Document:
    blocks: list[Block] = [Facts(facts)]
    for case in cases:
        blocks.append(Heading(case.title))
        if case.decisions:
            blocks.append(decision_table(case.decisions, case.question))
            for number, made in enumerate(case.decisions, 1):
                blocks += _shown_with(number, made.shown) if made.shown else []
        else:
            blocks.append(Paragraph(f"{case.question}\nNo decision was recorded.".strip()))
    return Document(title, blocks, subtitle="Minutes of the tumour board", synthetic=synthetic)


def _shown_with(number: int, shown: RiskShown) -> list[Block]:
    grounds = " ".join(filter(None, _grounds(shown)))
    notes: list[Block] = [Paragraph(f"Shown with no. {number}. {grounds}", "note")] if grounds else []
    if shown.curve is None:
        return notes
    return [Columns([notes, [risk_curve_chart(shown.curve, shown.synthetic, height=220)]])]


def _decided(decision: Decision, numbers: dict[int, int]) -> str:
    lines = [f"{numbers[decision.id]}. {decision.decision}", decision.note]
    lines.append(decision.lesion and f"Lesion: {decision.lesion}")
    for words, other in (("Corrects", decision.corrects), ("NO LONGER STANDS: corrected by", decision.corrected_by)):
        if other is not None:
            lines.append(f"{words} {f'no. {numbers[other]}' if other in numbers else 'one of another meeting'}.")
    if withdrawal := decision.withdrawal:
        lines.append(f"NO LONGER STANDS: withdrawn by {withdrawal.author}, {time_text(withdrawal.time)}.")
        lines.append(withdrawal.reason and f"Why: {withdrawal.reason}")
    return _lines(lines)


def _shown(decision: Decision) -> Iterator[str]:
    shown = decision.shown
    if decision.erased:
        yield "Risk: erased with the patient"
    elif shown:
        interval = f" (stability range {range_text(shown.interval)})" if shown.interval else ""
        yield f"Risk of {shown.event}: {shown_percent(shown)}{interval}"
    else:
        yield "None"
    if shown:
        yield with_version(shown.model, shown.model_version)
        yield " ".join((*shown.caveats, *(["Demonstration: a model of synthetic data."] if shown.synthetic else [])))
        yield from (f"{_KINDS[one.severity]}. {one}" for one in shown.warnings if one.severity in _KINDS)


def _grounds(shown: RiskShown) -> Iterator[str]:
    """The values, the other risks and the main reasons that stood beside a risk."""
    yield _listing("Values", (f"{label} {value}" for label, value in shown.values))
    yield _listing("Risks", (f"{label} {percent(risk)}" for label, risk in shown.other_risks))
    for title, sign in (("Raised most by", 1), ("Lowered most by", -1)):
        reasons = (one for one in shown.reasons if one.value and one.log_odds * sign > 0)
        yield _listing(title, (f"{one.label} {one.value}" for one in reasons))
    yield shown.reference
    yield _listing("Mask" if len(shown.masks) == 1 else "Masks", shown.masks)


def _listing(title: str, parts: Iterable[str]) -> str:
    text = "; ".join(parts)
    return text and f"{title}: {text}."


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(filter(None, lines))
