"""METRICS, the radiomics quality score and TRIPOD+AI: answered where the run knows, open where only the author does.

The items are described in our own words. The published checklists have the last word on what each one means.
"""

from collections.abc import Sequence

from radcore.report.checklist_items import (
    METRICS_WEIGHTS,
    NOT_APPLICABLE,
    RQS_POINTS,
    ChecklistItem,
    Evidence,
    metrics_items,
    rqs_items,
    tripod_items,
)
from radcore.report.document import Block, TextTable
from radcore.report.results import Results


def checklist_blocks(results: Results) -> list[Block]:
    evidence = Evidence(results)
    caption = (
        "Collins and others, BMJ 2024;385:e078378. This report supplies what is marked; a paper must say the rest."
    )
    tripod = _table(results, "TRIPOD+AI", tripod_items(evidence), [], caption)
    if not results.uses_radiomics:  # the others judge radiomics alone
        return [tripod]
    return [_metrics(results, metrics_items(evidence)), _rqs(results, rqs_items(evidence)), tripod]


def _metrics(results: Results, items: Sequence[ChecklistItem]) -> TextTable:
    weighted = [pair for pair in zip(items, METRICS_WEIGHTS, strict=True) if pair[0].answer != NOT_APPLICABLE]
    total = sum(weight for _, weight in weighted)
    earned = sum(weight for item, weight in weighted if item.earned)
    undecided = sum(weight for item, weight in weighted if item.earned is None)
    return _table(
        results,
        f"METRICS: {earned / total:.0%} from the run; open items could add {undecided / total:.0%}",
        items,
        [f"{weight / 10_000:.4f}" for weight in METRICS_WEIGHTS],
        "Kocak and others, Insights into Imaging 2024;15:8 (CC BY 4.0). Items that do not apply leave the total.",
    )


def _rqs(results: Results, items: Sequence[ChecklistItem]) -> TextTable:
    earned, undecided = sum(item.earned or 0 for item in items), sum(item.earned is None for item in items)
    points = zip(items, RQS_POINTS, strict=True)
    return _table(
        results,
        f"Radiomics quality score (RQS): {earned} of {sum(RQS_POINTS)} from the run, with {undecided} open items",
        items,
        [f"{'?' if item.earned is None else item.earned} of {most}" for item, most in points],
        "Lambin and others, Nature Reviews Clinical Oncology 2017;14:749–762.",
    )


def _table(
    results: Results, title: str, items: Sequence[ChecklistItem], points: Sequence[str], caption: str
) -> TextTable:
    header, widths = ["No.", "Item", "Answer", "What the run shows"], [0.7, 4.6, 1.2, 4.4]
    rows = [[str(number), item.topic, item.answer, item.evidence] for number, item in enumerate(items, 1)]
    if points:
        header, widths = [*header, "Points"], [*widths, 1.1]
        rows = [[*row, text] for row, text in zip(rows, points, strict=True)]
    return TextTable(title, header, rows, caption=caption, stamp=results.data_stamp, widths=widths)
