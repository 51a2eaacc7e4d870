"""``radcore validate``."""

from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.arguments import (
    Competing,
    Horizons,
    IgnoreCensoring,
    JoinOption,
    LastSeen,
    ModelArgument,
    Several,
    Start,
    Time,
    TimeUnit,
    WhereOption,
)
from radcore.cli.console import print_aligned, print_heading, say, say_findings


def validate(
    model: ModelArgument,
    table: Annotated[Path, typer.Argument(help="The new patients' features, clinical variables and outcomes.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="For the risks and the report.")],
    outcome: Annotated[str | None, typer.Option(metavar="COL", help="What happened. --adapt can do without.")] = None,
    positive: Annotated[Several, typer.Option(metavar="VALUE", help="The event. Default: the model's.")] = None,
    time: Time = None,
    horizons: Horizons = None,
    time_unit: TimeUnit = None,
    model_time_unit: Annotated[str | None, typer.Option(metavar="UNIT", help="If the model records none.")] = None,
    competing: Competing = None,
    start: Start = None,
    last_seen: LastSeen = None,
    ignore_censoring: IgnoreCensoring = False,
    threshold: Annotated[str | None, typer.Option(metavar="P", help="Judge acting from this risk: 20% or 0.2.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="COL", help="The column of patients' ids.")] = None,
    join: JoinOption = None,
    where: WhereOption = None,
    centre: Annotated[Several, typer.Option(metavar="NAME", help="Only this centre. Repeat it for more.")] = None,
    recalibrate: Annotated[
        bool, typer.Option("--recalibrate", help="Also refit the slope, and the intercept or baseline.")
    ] = False,
    recalibrate_intercept: Annotated[
        bool,
        typer.Option(
            "--recalibrate-intercept", "--recalibrate-baseline", help="Also refit the intercept or baseline alone."
        ),
    ] = False,
    adapt: Annotated[bool, typer.Option("--adapt", help="Also adapt by ComBat, blind to outcomes.")] = False,
    new_patients: Annotated[
        bool,
        typer.Option("--new-patients", help="Vouch for those whom the model cannot recognise."),
    ] = False,
    fill_missing: Annotated[bool, typer.Option("--fill-missing", help="Let typical values stand in.")] = False,
    allow_far_outside: Annotated[
        bool, typer.Option("--allow-far-outside", help="Also list risks far outside the training data.")
    ] = False,
) -> None:
    """Validate a model on a new cohort, and on request make a new version for it."""
    options = dict(locals())  # each has the name of a keyword of `radcore.validate`
    from radcore.report.external import performance_tables
    from radcore.services.applying import in_table

    validated = in_table.validate(**options, on_findings=say_findings)
    found = validated.validation
    print_heading(f"Risk of {found.model.card.event}, in {found.cohort}.", found.synthetic)
    for shown in performance_tables(found):
        print_aligned([shown.header, *shown.rows])
    if found.revision:
        print(found.revision.change, found.revision.judged_by)
    say(f"Wrote {', '.join(validated.files)} in {output}.")
