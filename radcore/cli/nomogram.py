"""``radcore nomogram``."""

from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.arguments import ModelArgument, Several, named_values
from radcore.cli.console import say_findings


def nomogram(
    model: ModelArgument,
    output: Annotated[
        Path,
        typer.Option("-o", "--output", dir_okay=False, help="A figure (.pdf, .svg, .png) or a calculator (.html)."),
    ],
    ranges: Annotated[
        Several, typer.Option("--range", metavar="NAME=LOW:HIGH", help="An axis's ends. Default: the cohort's.")
    ] = None,
    horizons: Annotated[
        list[float] | None,
        typer.Option("--horizon", metavar="N", help="A time with a risk axis. Default: the Cox model's horizons."),
    ] = None,
) -> None:
    """Write a model's nomogram as a printable figure, or as an offline calculator."""
    from radcore.services.models.nomogram import write_nomogram

    say_findings(write_nomogram(model, output, named_values(ranges, "--range"), horizons or ()))
