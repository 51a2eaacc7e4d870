"""A study's name and population, its archive, and its deletion."""

from functools import partial

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.services.access import Role, Study
from radcore.services.studies.archive import export_study
from radcore.services.studies.case_changes import erase_kept_decisions, kept_decisions
from radcore.services.studies.lifecycle import DELETION_UNFINISHED, delete_study, describe_study, unfinished_deletion
from radcore.ui.drafts import discard_draft, erase_drafts, open_draft
from radcore.ui.files import download_written
from radcore.ui.navigation import go_to
from radcore.ui.problems import refusals_shown, show_findings
from radcore.ui.text import plain


def description_form(study: Study) -> None:
    info, locked = study.info, study.role < Role.ADMINISTER
    st.subheader("Description", anchor=False)
    draft = open_draft(study, "description")
    with st.container(border=True, key="form_description"):
        name = st.text_input("Name of the study", disabled=locked, **draft.bind("name", info.name))
        population = st.text_input(
            "Who are the patients?",
            placeholder="adults with a solid lung nodule",
            help="Every risk names the population that its model was made for. Models already trained keep theirs.",
            disabled=locked,
            **draft.bind("population", info.population),
        )
        if st.button("Save", type="primary", disabled=locked, key=draft.button_key("save")):
            with refusals_shown():
                draft.once("save", lambda: describe_study(study, name, population))
                discard_draft(study, "description")
                st.toast("Saved.", icon=":material/check:")
                st.rerun()


def show_unfinished_deletion(study: Study) -> None:
    if study.role >= Role.ADMINISTER:
        show_findings(unfinished_deletion(study))


def export_and_deletion(study: Study) -> None:
    show_unfinished_deletion(study)
    st.subheader("Export", anchor=False)
    if study.role < Role.ADMINISTER:
        st.caption("Only an administrator of the study can describe, export or delete it.")
        return
    with st.container(border=True):
        st.write(
            "One archive with the images, values, models, board decisions and audit trail, to import on the home "
            "page of any radcore. It holds patients' data and is not encrypted. The UIDs of DICOM scans in it lead "
            "to the patients in your PACS."
        )
        download_written("Download the archive", f"radcore-study-{study.id}.zip", partial(export_study, study))
    st.subheader("Delete", anchor=False)
    _offer_kept_decisions(study)
    with st.form("deletion"):
        st.write(f"Erases **{plain(study.name)}** with everything in it, for every member. This cannot be undone.")
        typed = st.text_input("Type its name to confirm")
        if st.form_submit_button("Delete the study", icon=":material/delete_forever:", key="once_delete_study"):
            with refusals_shown():
                _delete(study, typed)


def _offer_kept_decisions(study: Study) -> None:
    if texts := kept_decisions(study):
        with st.container(border=True):
            st.write("These decisions on deleted patients still have their text:")
            st.text("\n".join(texts))
            if st.button("Erase these texts", key=f"once_erase_{hash(tuple(texts))}"):
                with refusals_shown():
                    erase_kept_decisions(study, texts)
                    st.rerun()


def _delete(study: Study, typed: str) -> None:
    if typed.strip() != study.name:
        raise Refusal("not-confirmed", "", "That is not the study's name, so nothing was deleted.")
    try:
        delete_study(study)
    except Refusal as refusal:
        if refusal.finding.code == DELETION_UNFINISHED:
            erase_drafts(study)
        raise
    erase_drafts(study)
    st.query_params.clear()
    go_to("home")
