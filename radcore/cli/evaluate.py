"""``radcore evaluate``."""

import json
from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.arguments import Competing, Horizons, IgnoreCensoring, LastSeen, Start, Time, TimeUnit
from radcore.cli.console import print_aligned, say_findings


def evaluate(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or Excel file.")],
    outcome: Annotated[str, typer.Option(metavar="COL", help="The column of what happened.")],
    risk: Annotated[list[str], typer.Option(metavar="COL", help="A column of probabilities. Repeat it to compare.")],
    patient: Annotated[str | None, typer.Option(metavar="COL", help="The column of patient ids.")] = None,
    positive: Annotated[str | None, typer.Option(metavar="VALUE", help="The event. Default: 1 or yes.")] = None,
    threshold: Annotated[str | None, typer.Option(metavar="P", help="The risk to act from: 20% or 0.2.")] = None,
    time: Time = None,
    horizon: Horizons = None,
    time_unit: TimeUnit = None,
    competing: Competing = None,
    start: Start = None,
    last_seen: LastSeen = None,
    ignore_censoring: IgnoreCensoring = False,
    in_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every digit and threshold.")] = False,
    report: Annotated[Path | None, typer.Option(help="Also write the figures: .html, .pdf, .docx or .zip.")] = None,
) -> None:
    """Judge risks against outcomes: AUC, calibration and net benefit."""
    from radcore.services.applying.evaluate import as_json, evaluate_table, threshold_for
    from radcore.tables.follow_up import time_request

    if report:
        from radcore.services.reports.documents import check_report, evaluation_report, write_report

        check_report(report, table)
    timed = time_request(time, time_unit, horizon, competing, start, last_seen)
    act_from = threshold_for(threshold, timed)
    evaluations, findings = evaluate_table(table, outcome, risk, patient, positive, timed, ignore_censoring)
    say_findings(findings)
    if report:
        write_report(evaluation_report(evaluations, table.name, act_from), report)
    if in_json:
        print(json.dumps(as_json(evaluations, act_from), indent=2))
        return
    from radcore.report.performance import summary_tables

    for shown in summary_tables(evaluations, act_from):
        print(f"{shown.title}. {shown.stamp}")
        print_aligned([shown.header, *shown.rows])
        print()
