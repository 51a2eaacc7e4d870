"""Models made elsewhere: a file, or a published formula."""

import streamlit as st

from radcore.predict.model_file import MAX_MODEL_BYTES, model_from_json
from radcore.services.models.formula import formula_model
from radcore.services.models.library import keep_model
from radcore.ui.models.formula_form import show_formula_form
from radcore.ui.models.model_picker import CARD, Chosen, turn_to
from radcore.ui.problems import refusals_shown


def show_adding(chosen: Chosen) -> None:
    if chosen.locked:
        st.caption("You may read this study. Adding a model needs the right to edit it.")
        return
    st.subheader("From a file", anchor=False)
    label = "A model that radcore exported (.json), or a formula (.toml)"
    if file := st.file_uploader(label, type=["json", "toml"], max_upload_size=MAX_MODEL_BYTES >> 20):
        with refusals_shown():
            read = formula_model if file.name.lower().endswith(".toml") else model_from_json
            turn_to(keep_model(chosen.study, read(file.getvalue(), file.name)), CARD)
    st.subheader("From a published formula", anchor=False)
    show_formula_form(chosen.study)
