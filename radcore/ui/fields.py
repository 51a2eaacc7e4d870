"""A form's fields, made from a schema's titles, descriptions and limits."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.domain.names import listed
from radcore.domain.numerals import number_text
from radcore.domain.values import parse_number
from radcore.schemas.base import Schema
from radcore.ui.drafts import Draft, in_popover
from radcore.ui.text import plain, width_for

Field = Mapping[str, Any]  # as JSON Schema describes one

_WIDTH = 190


def ask_fields(
    schema: type[Schema], values: Mapping[str, Any], draft: Draft, part: object, names: Collection[str] | None = None
) -> dict[str, Any]:
    """What is entered for the fields in ``names``, or for all. It is not checked, and an empty field is left out.

    The fields start at ``values``, and ``draft`` keeps the changes under the name ``part``.
    """
    fields = {name: field for name, field in _fields(schema).items() if "const" not in field}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        entered = {
            name: _ask(fields[name], values.get(name, fields[name].get("default")), draft, f"{part} {name}")
            for name in (fields if names is None else names)
        }
    return {name: value for name, value in entered.items() if value is not None}


@cache
def _fields(schema: type[Schema]) -> dict[str, Field]:
    """An optional field is asked for as its own type is."""
    fields = schema.model_json_schema()["properties"]
    return {name: field | field.get("anyOf", [{}])[0] for name, field in fields.items()}


def examples_of(schema: type[Schema]) -> dict[str, Any]:
    """Values for a new part of a form to start at."""
    return {name: field["examples"][0] for name, field in _fields(schema).items() if "examples" in field}


def read_typed(text: str) -> float | str | None:
    """The number that was typed, or None. Other text stays, for whoever checks it to refuse by the field's name."""
    with suppress(Refusal):
        return parse_number(text) if text.strip() else None
    return text.strip()


def ask_number(label: str, draft: Draft, name: Hashable, start: float | None = None, **options: Any) -> float | None:
    """A number, or None while the field is empty or says that it cannot be read.

    ``st.number_input`` drops what it does not know, so it reads ``−0.26`` as 0.26 and ``7,5`` as 75.
    """
    text = st.text_input(label, **options, **in_popover(draft.bind(name, "" if start is None else number_text(start))))
    try:
        return parse_number(text) if text.strip() else None
    except Refusal as refusal:
        st.caption(f":red[{plain(refusal.finding.message)}]")
        return None


def _ask(field: Field, value: Any, draft: Draft, name: str) -> Any:
    label, hint = field["title"], field.get("description")
    words = field.get("words", {})

    def in_words(choice: object) -> str:
        return words.get(str(choice), str(choice))

    def options(start: Any, end: str = "") -> dict[str, Any]:
        return {"help": hint, **draft.bind((name, end), start)}

    def number(start: float | str | None, end: str = "") -> float | str | None:
        text = "" if start is None else start if isinstance(start, str) else number_text(start)
        title = f"{label} {end}".strip()
        return read_typed(st.text_input(title, width=width_for([title], 140), **options(text, end)))

    def lines(items: Iterable[object], form: str) -> list[str]:
        text = st.text_area(label, height="content", placeholder=form, **options("\n".join(map(str, items))))
        return [line.strip() for line in text.splitlines() if line.strip()]

    match field:
        case {"enum": choices}:
            if "anyOf" in field:  # a select box takes None for no answer, and here it is one
                choices, value = ["", *choices], "" if value is None else value
            titles = {choice: in_words(None if choice == "" else choice) for choice in choices}
            width = width_for(titles.values(), _WIDTH)
            chosen = st.selectbox(label, choices, format_func=titles.__getitem__, width=width, **options(value))
            return None if chosen == "" else chosen
        case {"type": "boolean"}:
            return st.checkbox(label, **options(bool(value)))
        case {"type": "integer" | "number"}:
            # A field that has a default shows it, so an emptied one must not quietly stand for it.
            return "" if (read := number(value)) is None and field.get("default") is not None else read
        case {"prefixItems": _}:
            ends = list(words.values()) or ["from", "to"]
            numbers = [number(start, end) for end, start in zip(ends, value or [None] * len(ends), strict=True)]
            return ["" if one is None else one for one in numbers] if numbers != [None] * len(ends) else None
        case {"type": "array", "items": {"enum": choices}}:
            return st.multiselect(label, choices, format_func=in_words, wrap=True, **options(list(value or ())))
        case {"type": "array", "items": {"type": "number" | "integer"}}:
            return [read_typed(line) for line in lines(value or (), "One a line")]
        case {"type": "array"}:
            return lines(value or (), "One a line")
        case {"type": "object"}:
            (form,) = field.get("examples", ["name = number"])
            typed = lines((f"{key} = {amount}".removesuffix(".0") for key, amount in (value or {}).items()), form)
            pairs = [(key.strip(), read_typed(amount)) for key, _, amount in (line.rpartition("=") for line in typed)]
            if twice := [key for key, count in Counter(key for key, _ in pairs).items() if key and count > 1]:
                raise Refusal("repeated-name", label, f"{listed(twice)} has more than one line.", "Keep one.")
            return dict(pairs)
    return st.text_input(label, **options(value or "")).strip()
