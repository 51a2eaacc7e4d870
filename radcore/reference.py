"""The manual's reference page for Python, made from the public calls' docstrings."""

import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import radcore
from radcore.services.applying.in_table import Validated
from radcore.services.applying.opened import OpenStudy
from radcore.services.scoring.loaded import LoadedModel
from radcore.services.training.trained import ComparedClassifier, TrainedModel

RESULTS = LoadedModel, TrainedModel, ComparedClassifier, Validated, OpenStudy

_OPENING = """# Python reference

[Python](python.md) shows these calls at work. Input that radcore cannot trust raises `radcore.Refusal`, whose text
names the cause and the remedy. This page is made from the code by
`python -m radcore.reference docs/python-reference.md`.
"""


def public_parts() -> Iterator[tuple[str, Any]]:
    """Each public function and class, and after a class its own methods and properties."""
    named = {f"radcore.{name}": getattr(radcore, name) for name in radcore.__all__ if name[0] != "_"}
    del named["radcore.Refusal"]
    for name, part in (named | {kind.__name__: kind for kind in RESULTS}).items():
        yield name, part
        for member in dir(part) if inspect.isclass(part) else ():
            owner = next(kind for kind in part.__mro__ if member in vars(kind))
            found, is_own = vars(owner)[member], owner is part or owner not in RESULTS
            if member[0] != "_" and is_own and owner.__module__.startswith("radcore"):
                yield from [(f"{part.__name__}.{member}", found)] * (inspect.isfunction(found) or _is_property(found))


def parameters_of(part: Any) -> list[inspect.Parameter]:
    """Results have none, as users do not make them."""
    if _is_property(part) or part in RESULTS:
        return []
    return [one for one in inspect.signature(part).parameters.values() if one.name != "self"]


def described(part: Any) -> tuple[str, dict[str, str]]:
    """A docstring's text, and what it says of each parameter."""
    text, _, listed = (inspect.getdoc(part) or "").replace("``", "`").partition("\n\nArgs:")
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", listed, re.MULTILINE)
    return text, {name: " ".join(words.split()) for name, words in entries}


def reference() -> str:
    return "\n".join([_OPENING, *(_section(*pair) for pair in public_parts())])


def _section(name: str, part: Any) -> str:
    (text, meanings), parameters = described(part), parameters_of(part)
    is_member = "." in name.removeprefix("radcore.")
    needed = [one.name for one in parameters if one.default is one.empty and one.kind is not one.VAR_KEYWORD]
    call = f"({', '.join(needed + ['…'] * (len(parameters) > len(needed)))})"
    lines = [
        f"{'###' if is_member else '##'} `{name}{'' if _is_property(part) or part in RESULTS else call}`",
        "",
        text,
    ]
    if bases := [kind.__name__ for kind in RESULTS if part in RESULTS and kind in part.__mro__[1:]]:
        lines[-1] += f" It also has all that a `{bases[0]}` has."
    if parameters:
        lines += ["", "| Parameter | Default | Meaning |", "| --- | --- | --- |"]
        lines += [f"| `{one.name}` | {_default(one)} | {meanings[one.name]} |" for one in parameters]
    return "\n".join(lines) + "\n"


def _default(parameter: inspect.Parameter) -> str:
    given = parameter.default
    return f"`{given!r}`" if isinstance(given, str | int | float) else ""


def _is_property(part: Any) -> bool:
    return isinstance(part, property)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
