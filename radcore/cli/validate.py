"""``radcore validate``."""

from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.arguments import JoinOption, ModelArgument, Several, WhereOption
from radcore.cli.console import print_aligned, print_heading, say, say_findings
from radcore.domain.findings import Refusal


def validate(
    model: ModelArgument,
    table: Annotated[Path, typer.Argument(help="The new patients' features, clinical variables and outcomes.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="For the risks and the report.")],
    outcome: Annotated[str | None, typer.Option(metavar="COL", help="What happened. --adapt can do without.")] = None,
    positive: Annotated[Several, typer.Option(metavar="VALUE", help="The event. Default: the model's.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="COL", help="The column of patients' ids.")] = None,
    join: JoinOption = None,
    where: WhereOption = None,
    centre: Annotated[Several, typer.Option(metavar="NAME", help="Only this centre. Repeat it for more.")] = None,
    recalibrate: Annotated[bool, typer.Option("--recalibrate", help="Also refit intercept and slope.")] = False,
    intercept: Annotated[bool, typer.Option("--recalibrate-intercept", help="Also refit the intercept.")] = False,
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
    from radcore.predict.assess import Consent
    from radcore.predict.model_file import read_model
    from radcore.report.external import versions_table
    from radcore.services.applying import cohort, in_table, validation
    from radcore.tables.outputs import check_folder

    kinds = validation.Change
    asked = {kinds.RECALIBRATE: recalibrate, kinds.INTERCEPT: intercept, kinds.ADAPT: adapt}
    change, *more = [kind for kind, given in asked.items() if given] or [kinds.NONE]
    if more:
        raise Refusal("bad-argument", "", "Only one change can be made at a time.", "Run again on the new version.")
    check_folder(output, in_table.VALIDATION_FILES, Path(model), table, *(join or ()))
    loaded = read_model(model)
    case, labels = in_table.table_cohort(loaded, table, outcome, positive or (), patient, join, where)
    case = in_table.with_training_lists(case, loaded, model)
    rows = cohort.of_centres(case, labels, centre or ())
    found, version = validation.validate(loaded.card.title, loaded, *rows, change, fill_missing, new_patients)
    scoring = loaded if found.predictions or version is None else version.model
    risks, _ = cohort.risk_table(scoring, *rows, Consent(fill_missing, allow_far_outside))
    written = in_table.write_validation(found, risks, version, case.training_lists, output)
    say_findings(found.findings)
    print_heading(f"Risk of {loaded.card.event}, in {found.cohort}.", found.synthetic)
    if found.versions:
        shown = versions_table(found)
        print_aligned([shown.header, *shown.rows])
    if found.revision:
        print(found.revision.change, found.revision.judged_by)
    say(f"Wrote {', '.join(written)} in {output}.")
