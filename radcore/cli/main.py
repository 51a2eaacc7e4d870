"""The command's entry point. Each command imports its service when it runs, so that ``--help`` is instant."""

import sys
from itertools import takewhile

import typer

from radcore.cli import (
    app,
    contour,
    demo,
    evaluate,
    extract,
    maps,
    nomogram,
    pacs,
    predict,
    recipe,
    report,
    study,
    summarize,
    train,
    validate,
)
from radcore.cli.arguments import Command
from radcore.cli.console import write_any_letter
from radcore.domain.findings import Refusal
from radcore.domain.shortages import refusing_shortage
from radcore.domain.startup import check_runtime, defer_garbage_collection, lend_font_cache
from radcore.domain.temporary import remove_abandoned, remove_on_signals

# The pages and the Python calls share these refusals, so their remedies name no option.
_OPTION_FOR = {
    "event-needed": "--positive",
    "outcome-in-disguise": "--ignore",
    "patient-column-needed": "--patient",
    "shared-rescaling": "--settings SERIES=NAME",
    "unknown-settings": "--settings",
    "weights-need-two-classes": "--positive",
}

commands = typer.Typer(
    help="Clinical decision support from radiomics. For research and demonstration; not a certified device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
commands.command(cls=Command)(app.app)
commands.command(cls=Command)(contour.contour)
commands.command(cls=Command)(extract.extract)
commands.command(cls=Command)(maps.maps)
commands.add_typer(study.study, name="study")
commands.add_typer(pacs.pacs, name="pacs")
commands.command(cls=Command)(evaluate.evaluate)
commands.command(cls=Command)(summarize.summarize)
commands.command(cls=Command)(train.train)
commands.command(cls=Command)(report.report)
commands.command(cls=Command)(recipe.recipe)
commands.command(cls=Command)(recipe.formula)
commands.command(cls=Command)(predict.predict)
commands.command(cls=Command)(validate.validate)
commands.command(cls=Command)(nomogram.nomogram)
commands.command(cls=Command)(demo.demo)


@commands.callback()
def _root() -> None:
    check_runtime()


def main() -> None:
    defer_garbage_collection()
    write_any_letter()
    remove_abandoned()
    remove_on_signals()
    lend_font_cache()
    try:
        with refusing_shortage(" ".join(["radcore", *takewhile(lambda word: word[:1] != "-", sys.argv[1:4])])):
            commands(prog_name="radcore")
    except Refusal as refusal:
        option = _OPTION_FOR.get(refusal.finding.code, "")
        sys.exit(f"Error: {refusal}" + f" The option is {option}." * (option not in str(refusal)))
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
