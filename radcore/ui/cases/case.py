"""One case: its images, its findings and its record."""

import streamlit as st

from radcore.figures.scene import Scene
from radcore.services.access import Role, Study
from radcore.services.quality.survey import Survey
from radcore.services.studies.cases import PatientRecord, load_voxels, open_case, record_opening
from radcore.ui.address import select_in_address, show_gone
from radcore.ui.cache import session_cached
from radcore.ui.cases.changes import address_case, offer_changes, show_last_change, show_versions
from radcore.ui.cases.deletion import offer_deletion
from radcore.ui.cases.values import show_values
from radcore.ui.components.viewer import viewer
from radcore.ui.drafts import bound
from radcore.ui.navigation import link_to
from radcore.ui.problems import refusals_shown, show_findings
from radcore.ui.text import plain, width_for

_MOST_LISTED = 1000  # a longer list slows the browser at every rerun
_CLEAR_BUTTON = 30  # pixels


def pick_patient(survey: Survey, patient: str | None) -> None:
    known = patient if patient in survey.exclusions else None
    tie = bound("case picker", known, lambda typed: address_case(survey.patient_typed(typed or "")))
    label = "Patient" if patient else "Open a patient"
    options = {"placeholder": "Type an id", "width": width_for([known or ""], 150) + _CLEAR_BUTTON, **tie}
    if len(survey.exclusions) > _MOST_LISTED:
        st.text_input(label, None, **options)
    else:
        st.selectbox(label, survey.exclusions, None, **options)


def show_case(study: Study, survey: Survey, patient: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        st.button("All cases", icon=":material/grid_view:", on_click=address_case, args=(None,))
        pick_patient(survey, patient)
        _offer_neighbours(list(survey.exclusions), patient)
        toolbar = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    show_last_change()
    case = open_case(study, patient)
    record_opening(study, patient)
    with toolbar:
        lesion = choose_lesion(case)
        address = {"patient": patient, **({"lesion": lesion} if lesion else {})}
        imaged = case.scans_of(lesion) if lesion is not None else {}
        if imaged and study.role >= Role.EDIT:
            is_bare = any(region.is_bare for region in imaged.values())
            link_to("contours", "Draw the contour" if is_bare else "Edit the contour", **address)
        link_to("review", "See the risk", **address)
    if lesion is None:
        show_gone("lesion")
        return
    if case.patient.exclusion is not None:
        st.info(plain(f"Excluded from every analysis: {case.patient.exclusion}"), icon=":material/person_off:")
    left, right = st.columns([5, 4], gap="medium") if imaged else (st.container(), st.container())
    with right:
        show_findings(survey.findings_of(patient))
        show_values(study, case, lesion)
        if study.role >= Role.EDIT:
            with st.container(horizontal=True, gap="xsmall"):
                offer_changes(study, case)
                if study.role >= Role.ADMINISTER:
                    offer_deletion(study, case)
        show_versions(study, case, [region.key for region in case.regions if region.key.lesion == lesion])
    if imaged:
        with left, refusals_shown():
            contents = [(series, region.identity) for series, region in imaged.items()]
            phases = {series: load_voxels(study, region) for series, region in imaged.items()}
            viewer(session_cached("case scene", contents, lambda: Scene(phases, height=None)))


def _offer_neighbours(patients: list[str], patient: str) -> None:
    at = patients.index(patient) if patient in patients else -1
    for label, other in (("Previous", at - 1), ("Next", at + 1)):
        exists = 0 <= other < len(patients)
        st.button(label, disabled=not exists, on_click=address_case, args=(patients[other] if exists else None,))


def choose_lesion(case: PatientRecord) -> str | None:
    """None where the address names a lesion that the patient does not have."""
    only, *others = case.lesions
    if not others and st.query_params.get("lesion", only) == only:
        return only
    return select_in_address("Lesion", "lesion", {name: name or "Unnamed" for name in case.lesions}, width=150)
