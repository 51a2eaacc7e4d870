"""Starting a study, and the list of those there are."""

import streamlit as st

from radcore.domain.names import counted
from radcore.services.access import User
from radcore.services.studies.lifecycle import StudySummary, create_study
from radcore.ui.drafts import discard_draft, open_draft
from radcore.ui.navigation import go_to, link_to
from radcore.ui.problems import refusals_shown, show_findings
from radcore.ui.text import plain


def own_study_form(user: User) -> None:
    draft = open_draft(None, "new study")
    with st.container(border=True, key="form_new_study"):
        name = st.text_input("Name of the study", placeholder="Lung nodules 2027", **draft.bind("name", ""))
        population = st.text_input(
            "Who are the patients?",
            placeholder="adults with a solid lung nodule",
            help="Optional. Every risk from this study's models names the population it was made for.",
            **draft.bind("population", ""),
        )
        if st.button("Start the study", type="primary", key=draft.button_key("start")):
            with refusals_shown():
                study = draft.once("start", lambda: create_study(name, user, population=population))
                discard_draft(None, "new study")
                go_to("upload", study=study.id)
    _archive_import(user)


def _archive_import(user: User) -> None:
    draft = open_draft(None, "archive")
    with st.expander("Import a study from an archive", icon=":material/unarchive:"), st.form("archive", border=False):
        archive = st.file_uploader("The archive that Study settings exported", type="zip")
        if st.form_submit_button("Import the study", key=draft.button_key("import")) and archive:
            from radcore.services.studies.archive import import_study

            with refusals_shown(), st.spinner("Checking and importing the archive", show_time=True):
                study = draft.once(archive.file_id, lambda: import_study(archive, archive.name, user))
                discard_draft(None, "archive")
                go_to("cases", study=study.id)


def study_list(studies: list[StudySummary]) -> None:
    if studies:
        st.header("Your studies", anchor=False)
    for study in studies:
        if study.problem:
            show_findings([study.problem])
            continue
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(study.name)}**", width="content")
            if study.synthetic and "synthetic" not in study.name.casefold():
                st.badge("Synthetic", color="orange")
            st.caption(f"{counted(study.patients, 'patient')}, started {study.created:%d %b %Y}")
            for page in ("cases", "results", "review") if study.patients else ("upload",):
                link_to(page, study=study.id)
