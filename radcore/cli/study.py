"""``radcore study``: for backups, and for archives too large to pass through a browser."""

from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.arguments import Command
from radcore.cli.console import progress_bar, say_findings

study = typer.Typer(help="List, export and import the studies in $RADCORE_WORKSPACE.", no_args_is_help=True)


@study.command("list", cls=Command)
def list_() -> None:
    """Print each study's id, name and number of patients, as CSV."""
    from radcore.services.studies.archive import exportable_studies
    from radcore.tables.write import write_table

    found = exportable_studies()
    say_findings(summary.problem for summary in found if summary.problem)
    write_table(
        ["id", "name", "patients"], [(one.id, one.name, one.patients) for one in found if not one.problem], None
    )


@study.command(cls=Command)
def export(
    study_id: Annotated[str, typer.Argument(metavar="ID", help="As `radcore study list` prints it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .zip file to write.")],
) -> None:
    """Write a whole study to one archive."""
    from radcore.services.studies.archive import export_study, opened_for_export

    with progress_bar() as progress, opened_for_export(study_id) as opened:
        export_study(opened, output, progress)


@study.command("import", cls=Command)
def import_(archive: Annotated[Path, typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Make a new study from an archive, and print its id."""
    from radcore.services.studies.archive import import_study

    with progress_bar() as progress, archive.open("rb") as file:
        imported = import_study(file, archive.name, progress=progress)
    print(imported.id)
