"""One lesion in the editor, with its versions and the way to the next."""

from collections.abc import Sequence

import streamlit as st

from radcore.domain.findings import Finding, Severity
from radcore.domain.names import counted, listed
from radcore.domain.regions import Place
from radcore.services.access import Study
from radcore.services.contouring.in_study import StudyContours, add_lesion, whereabouts
from radcore.services.contouring.worklist import LesionToContour
from radcore.services.studies.cases import PatientRecord, open_case, record_opening
from radcore.ui.address import set_address, show_gone
from radcore.ui.cache import session_cached
from radcore.ui.cases.case import choose_lesion
from radcore.ui.cases.changes import address_case, saving, show_last_change, show_versions
from radcore.ui.components.editor import contour_editor
from radcore.ui.contours.drafts import contours_of, offer_to_settle
from radcore.ui.drafts import in_popover, open_draft
from radcore.ui.masks import mask_downloads
from radcore.ui.navigation import link_to
from radcore.ui.problems import refusals_shown, show_findings
from radcore.ui.text import plain


def show_lesion(study: Study, lesions: Sequence[LesionToContour], patient: str, reader: str) -> None:
    left, right = st.columns([11, 4], gap="medium")
    with right:
        steps = st.container(horizontal=True, gap="xsmall")
        steps.button("List", icon=":material/checklist:", on_click=address_case, args=(None,))
    with left:
        case = open_case(study, patient)
    record_opening(study, patient)
    with right:
        st.subheader(plain(patient), anchor=False)
        lesion = choose_lesion(case)
    if lesion is None:
        with left:
            show_gone("lesion")
        return
    with steps:
        _offer_neighbours(lesions, (patient, lesion))
    contours, warnings = None, []
    with left, refusals_shown():
        contour_editor(contours := contours_of(study, case, lesion, reader))
        show_findings(warnings := _warnings(case, contours))
    with right:
        if contours:
            _show_state(study, case, lesion, reader, contours)
        if warnings:
            st.badge(f"{counted(len(warnings), 'warning')} below the scan", icon=":material/warning:", color="orange")
        _offer_next(lesions, (patient, lesion), is_done=not (contours and contours.is_edited))
        if contours:
            _show_record(study, case, lesion, reader, contours)


def _warnings(case: PatientRecord, contours: StudyContours) -> list[Finding]:
    keys = contours.keys(case.patient.id)
    findings = (finding for region in case.regions if region.key in keys for finding in region.findings)
    return [finding for finding in findings if finding.severity is not Severity.NOTE]


def _offer_neighbours(lesions: Sequence[LesionToContour], here: Place) -> None:
    earlier, later = (
        [one.place for one in lesions if one.place < here],
        [one.place for one in lesions if one.place > here],
    )
    for label, places in (("Previous", earlier[-1:]), ("Next", later[:1])):
        st.button(label, disabled=not places, on_click=address_case, args=places[0] if places else None)


def _offer_next(lesions: Sequence[LesionToContour], here: Place, is_done: bool) -> None:
    waiting = [one.place for one in lesions if one.is_waiting]
    if others := [place for place in waiting if place != here]:
        st.button(
            f"Next without a contour ({len(others):,})",
            type="primary" if is_done and here not in waiting else "secondary",
            key="next to contour",
            width="stretch",
            on_click=address_case,
            args=next((place for place in others if place > here), others[0]),
        )
    elif not waiting:
        st.caption("No lesion is left to contour.")


def _show_state(study: Study, case: PatientRecord, lesion: str, reader: str, contours: StudyContours) -> None:
    if reader:
        inputs = case.patient, lesion
        where = session_cached("whereabouts", inputs, lambda: whereabouts(study, case, lesion))
        st.info(plain(f"Reader {reader}: the first contour is hidden. {where}"))
    if case.patient.exclusion is not None:
        st.caption(plain(f"Excluded from every analysis: {case.patient.exclusion}"))
    show_last_change()
    if contours.is_edited and contours.is_outdated():
        offer_to_settle(study, case, lesion, reader, contours)
    elif contours.is_edited and contours.accepted:
        st.badge("Changes not accepted", color="orange")
        st.button("Discard the changes", on_click=contours.discard_edits)
    elif not contours.accepted:
        st.badge("No contour accepted yet", color="gray")
    elif missing := [series for series in contours.scans if series not in contours.accepted]:
        st.badge(f"{counted(len(missing), 'contour')} to go", color="orange")
        st.caption(plain(f"Carry it to {listed(one or 'the unnamed series' for one in missing)}, or draw there."))
    else:
        st.badge("In the study", icon=":material/check:", color="green")


def _show_record(study: Study, case: PatientRecord, lesion: str, reader: str, contours: StudyContours) -> None:
    show_versions(study, case, contours.keys(case.patient.id))
    with st.container(horizontal=True, gap="xsmall"):
        name = " ".join((case.patient.id, lesion, reader))
        mask_downloads(study, case.patient.id, lesion, contours.scans, contours.accepted, name)
        if contours.accepted and not reader:
            _offer_lesion(study, case, lesion)
    if not reader:
        link_to("review", "Open in Case review", patient=case.patient.id, **({"lesion": lesion} if lesion else {}))


def _offer_lesion(study: Study, case: PatientRecord, beside: str) -> None:
    draft = open_draft(study, "Add a lesion", case.patient.number)
    usual = str(len(case.lesions) + 1)

    def add() -> str:
        return add_lesion(study, case, beside, draft.values.get("name") or usual)

    with st.popover("Add a lesion", key=draft.key("popover")), st.container(key="form_lesion"):
        st.text_input("Name of the lesion", autocomplete="off", placeholder=usual, **in_popover(draft.bind("name", "")))
        save = saving(study, case, "Add a lesion", add, lambda name: set_address(lesion=name), "Added.")
        st.button("Add it on these scans", type="primary", **save)
