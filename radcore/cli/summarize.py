"""``radcore summarize``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.arguments import (
    Competing,
    Horizons,
    JoinOption,
    LastSeen,
    NameOption,
    Several,
    Start,
    Time,
    TimeUnit,
    named_values,
)
from radcore.cli.console import print_aligned, say, say_findings


def summarize(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or Excel file.")],
    by: Annotated[str | None, typer.Option(metavar="COL", help="The groups: an outcome or a split.")] = None,
    outcome: Annotated[str | None, typer.Option(metavar="COL", help="The status that goes with --time.")] = None,
    positive: Annotated[str | None, typer.Option(metavar="VALUE", help="The event. Default: 1 or yes.")] = None,
    time: Time = None,
    horizons: Horizons = None,
    time_unit: TimeUnit = None,
    competing: Competing = None,
    start: Start = None,
    last_seen: LastSeen = None,
    patient: Annotated[str | None, typer.Option(metavar="COL", help="The column of patient ids.")] = None,
    variables: Annotated[Several, typer.Option(metavar="COL,COL", help="Default: every clinical variable.")] = None,
    ignore: Annotated[Several, typer.Option(metavar="COL,COL", help="Columns to leave out.")] = None,
    join: JoinOption = None,
    names: NameOption = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv, .tsv or .xlsx file.")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Also write it with any curves: .html, .pdf, .docx, .zip.")
    ] = None,
) -> None:
    """Table 1: each variable in each group, with the test that fits it. With --time, also Kaplan-Meier's curves."""
    from radcore.services.summary.table_one import table_one_of
    from radcore.tables.description import described_dataset
    from radcore.tables.follow_up import time_request
    from radcore.tables.outputs import check_output
    from radcore.tables.write import write_table

    check_output(output, table, *(join or ()))
    if report:
        from radcore.services.reports.documents import check_report, summary_report, write_report

        check_report(report, table, *(join or ()))
    described = described_dataset(
        table,
        by,
        outcome=outcome,
        positive=positive,
        time=time_request(time, time_unit, horizons, competing, start, last_seen),
        patient=patient,
        variables=",".join(variables or ()),
        ignore=",".join(ignore or ()),
        join=join,
        names=named_values(names, "--name"),
    )
    say_findings(described.findings)
    summary = table_one_of(described)
    if report:
        write_report(summary_report(described, summary, table.name), report)
    if output is None and sys.stdout.isatty():
        print_aligned([summary.header, *summary.rows])
    else:
        write_table(summary.header, summary.values(), output)
    say(summary.note)
