"""Messages and progress, on standard error so that standard output holds only data."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from radcore.domain.findings import Finding
from radcore.domain.progress import Progress, no_progress


def write_any_letter() -> None:
    """Redirected text is UTF-8, as tables are. Windows would take its code page, which lacks even the minus sign."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def say(text: str) -> None:
    print(text, file=sys.stderr)


def say_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(f"{finding.severity.capitalize()}: {finding}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left, where someone is watching."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import console, progress

    stage_column = progress.TextColumn("{task.description}", markup=False)
    columns = stage_column, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda done, total, stage: bar.update(task, completed=done, total=total, description=stage)


def print_heading(text: str, synthetic: bool) -> None:
    print(f"{text} Synthetic data." if synthetic else text)


def print_aligned(rows: Sequence[Sequence[str]]) -> None:
    """A table on standard output, in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
