"""``radcore report``."""

from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.console import say, say_findings


def report(
    run: Annotated[Path, typer.Argument(help="The folder that `radcore train` wrote.")],
    output: Annotated[
        Path,
        typer.Option("-o", "--output", dir_okay=False, help="A .html, .pdf or .docx file, or a .zip for a journal."),
    ],
) -> None:
    """Write a run's report, or a whole submission: Word, each figure as TIFF and PDF, and each table as Excel."""
    from radcore.services.reports.documents import write_run_report

    say_findings(write_run_report(run, output))
    say(f"Wrote {output}.")
