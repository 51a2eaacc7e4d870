"""Models made elsewhere: a file, or a published formula."""

from typing import Any

import streamlit as st

from radcore.predict.model_file import MAX_MODEL_BYTES, model_from_json
from radcore.schemas.formula import Formula, FormulaTerm
from radcore.services.models.formula import formula_model
from radcore.services.models.library import keep_model
from radcore.ui.drafts import Draft, discard_draft, open_draft
from radcore.ui.fields import ask_fields
from radcore.ui.models.model_picker import CARD, Chosen, turn_to
from radcore.ui.problems import refusals_shown

_TERM_FIELDS = {
    "Number": ("name", "unit", "coefficient", "per", "transform", "range", "minimum", "maximum"),
    "Category": ("name", "levels"),
}
_MOST_TERMS = 40


def show_adding(chosen: Chosen) -> None:
    if chosen.locked:
        st.caption("You may read this study. Adding a model needs the right to edit it.")
        return
    st.subheader("From a file", anchor=False)
    label, draft = "A model that radcore exported (.json), or a formula (.toml)", open_draft(chosen.study, "formula")
    if file := st.file_uploader(label, type=["json", "toml"], max_upload_size=MAX_MODEL_BYTES >> 20):
        with refusals_shown():
            read = formula_model if file.name.lower().endswith(".toml") else model_from_json
            turn_to(keep_model(chosen.study, read(file.getvalue(), file.name)), CARD)
    st.subheader("From a published logistic formula", anchor=False)
    formula = _ask_formula(draft)
    with st.container(horizontal=True):
        pressed = st.button("Add the formula", type="primary", key=draft.button_key("add"))
        st.button("Clear the form", type="tertiary", on_click=discard_draft, args=(chosen.study, "formula"))
    if pressed:
        model = draft.once("add", lambda: keep_model(chosen.study, formula_model(formula)))
        discard_draft(chosen.study, "formula")
        turn_to(model, CARD)


def _ask_formula(draft: Draft) -> dict[str, Any]:
    st.caption("The log-odds of the event are the intercept plus each term's coefficient times its value.")
    formula = ask_fields(Formula, {}, draft, "formula", ("title", "event", "population"))
    formula |= ask_fields(Formula, {}, draft, "formula", ("intercept", "credit", "threshold"))
    formula |= ask_fields(Formula, {}, draft, "formula", ("limits",))
    count = st.number_input("Number of terms", 1, _MOST_TERMS, width=150, **draft.bind("terms", 1))
    return formula | {"terms": [_ask_term(number, draft) for number in range(1, count + 1)]}


def _ask_term(number: int, draft: Draft) -> dict[str, Any]:
    with st.container(border=True, key=f"term_{number}"):
        kind = st.radio(f"Term {number}", _TERM_FIELDS, horizontal=True, **draft.bind(("kind", number), "Number"))
        return ask_fields(FormulaTerm, {}, draft, f"term {number}", _TERM_FIELDS[kind])
