"""``radcore pacs``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radcore.cli.arguments import Command, Several
from radcore.cli.console import progress_bar, say
from radcore.domain.findings import Refusal
from radcore.domain.names import counted

if TYPE_CHECKING:
    from radcore.services.pacs.use import Pacs

pacs = typer.Typer(
    help="Find, fetch and send DICOM over DICOMweb. "
    "RADCORE_PACS_USER and RADCORE_PACS_PASSWORD, or RADCORE_PACS_TOKEN, sign in.",
    no_args_is_help=True,
)

Url = Annotated[str, typer.Option("--url", metavar="URL", envvar="RADCORE_PACS_URL", help="The DICOMweb root.")]


@pacs.command(cls=Command)
def find(
    url: Url,
    patient: Annotated[str, typer.Option(metavar="ID", help="The patient's whole id.")] = "",
    accession: Annotated[str, typer.Option(metavar="N", help="The whole accession number.")] = "",
) -> None:
    """List a patient's or an examination's series, as CSV."""
    from radcore.services.pacs.files import SERIES_COLUMNS, series_rows
    from radcore.tables.write import write_table

    rows = series_rows(_at(url), patient, accession)
    write_table(SERIES_COLUMNS, rows)
    say(f"Found {len(rows):,} series.")


@pacs.command(cls=Command)
def get(
    url: Url,
    study: Annotated[str, typer.Option(metavar="UID", help="A study_uid that find gave.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="It gets a folder for each series.")],
    series: Annotated[Several, typer.Option(metavar="UID", help="Only this series. Repeat it for more.")] = None,
) -> None:
    """Write an examination's files as the archive holds them, with the patient's name."""
    from radcore.services.pacs.files import save_originals

    with progress_bar() as progress:
        count = save_originals(_at(url), study, series or (), output, progress)
    say(f"Wrote {counted(count, 'file')} to {output}. They identify the patient.")


@pacs.command(cls=Command)
def send(url: Url, files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders.")]) -> None:
    """Store DICOM files in the archive, but for those that it has."""
    from radcore.services.pacs.delivery import summary_of
    from radcore.services.pacs.files import send_files

    sent = []
    with progress_bar() as progress:
        for delivery in send_files(_at(url), files, progress):
            sent.append(delivery)
            if not delivery.has_arrived:
                say(str(delivery))
    if not all(one.has_arrived for one in sent):
        raise Refusal("pacs-refused", "", f"Of {counted(len(sent), 'file')}: {summary_of(sent)}.")
    say(f"Of {counted(len(sent), 'file')}: {summary_of(sent)}.")


def _at(url: str) -> "Pacs":
    from radcore.services.pacs.use import Pacs

    if not url.strip():
        raise Refusal("bad-argument", "--url", "It is empty.", "Give the DICOMweb root.")
    return Pacs(url=url)
