"""Every case with its contour and its warnings, and one case to correct."""

import streamlit as st

from radcore.domain.names import counted
from radcore.services.access import Study
from radcore.services.quality.survey import survey_study
from radcore.ui.address import view_in_address
from radcore.ui.cache import session_cached
from radcore.ui.cached_study import awaiting_of, extraction_of
from radcore.ui.cases.case import pick_patient, show_case
from radcore.ui.cases.listings import show_all_findings, show_outliers, show_patients
from radcore.ui.cases.sheet import show_sheet
from radcore.ui.cases.sites import show_sites, warn_of_confounding
from radcore.ui.drafts import open_draft
from radcore.ui.next_step import show_next_step
from radcore.ui.page import empty_state, study_page
from radcore.ui.study.general import show_unfinished_deletion

VIEWS = {
    "Contact sheet": show_sheet,
    "Patients": show_patients,
    "Warnings": show_all_findings,
    "Outliers": show_outliers,
    "Scanners and centres": show_sites,
}


def render(study: Study) -> None:
    show_unfinished_deletion(study)
    survey = session_cached("survey", study.revision, lambda: survey_study(study))
    if not survey.exclusions:
        empty_state("The study has no cases yet.", "upload")
        return
    if patient := st.query_params.get("patient"):
        show_case(study, survey, patient)
        return
    if extraction_of(study).waiting or awaiting_of(study):
        show_next_step(study, "cases")
    has_content = {"Contact sheet": survey.glances or survey.bare, "Outliers": survey.glances}
    names = [name for name in VIEWS if has_content.get(name, True)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = view_in_address(names, open_draft(study, "cases"))
        st.space("stretch")
        pick_patient(survey, None)
    excluded = sum(reason is not None for reason in survey.exclusions.values())
    doubtful = len({key.patient for key in survey.findings if survey.doubts(key)})
    st.caption(f"{counted(len(survey.exclusions), 'patient')}: {doubtful:,} to check, {excluded:,} excluded.")
    warning = st.container()
    VIEWS[name](study, survey)
    if VIEWS[name] is not show_sites:
        with warning:  # last, as it reads the whole cohort
            warn_of_confounding(study)


study_page("Cases and quality", render)
