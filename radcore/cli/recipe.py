"""``radcore recipe`` and ``radcore formula``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from radcore.cli.console import say


def recipe(name: Annotated[str | None, typer.Argument(help="A shipped recipe, or a file to check.")] = None) -> None:
    """List the recipes, or print one in full as TOML, to save and edit."""
    from radcore.schemas.recipe import builtin_recipes, load_recipe

    if name:
        text = load_recipe(name).to_toml()
    else:
        text = "".join(f"{known:32}{load_recipe(known).title}\n" for known in builtin_recipes())
    sys.stdout.buffer.write(text.encode())  # TOML is UTF-8, whatever the console's encoding


def formula(
    file: Annotated[Path, typer.Argument(help="The formula as TOML: its intercept or baseline, terms and source.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The model file to write.")],
) -> None:
    """Make a model from a published logistic or Cox formula."""
    from radcore.services.models.formula import write_formula_model

    write_formula_model(file, output)
    say(f"Wrote {output}.")
