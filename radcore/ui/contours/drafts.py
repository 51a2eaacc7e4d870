"""The contours that a user has open, which outlast a reload and a step to another lesion."""

from collections.abc import Iterator

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.services.access import Study
from radcore.services.contouring.in_study import StudyContours, open_contours
from radcore.services.studies.cases import PatientRecord
from radcore.ui.cases.changes import report_findings
from radcore.ui.drafts import Draft, drafts_named, open_draft

_NAME = "study contours"
_MOST_UNEDITED = 8  # each holds its scans' files open, and another tab may be about to draw on one


def contours_of(study: Study, case: PatientRecord, lesion: str, reader: str) -> StudyContours:
    """The same each time, and afresh once the study's have changed, unless that would lose an edit."""
    values = open_draft(study, _NAME, case.patient.number).values
    held = values.get((lesion, reader))
    if held is None or (not held.is_edited and held.is_outdated()):
        unedited = [(draft, name) for _, draft, name, one in _all(study) if not one.is_edited]
        for draft, name in unedited[:-_MOST_UNEDITED]:
            draft.values.pop(name, None)
        values[lesion, reader] = open_contours(study, case.patient.id, lesion, reader)
    return values[lesion, reader]


def _keep_edits(study: Study, case: PatientRecord, lesion: str, reader: str) -> None:
    """Moves the edits onto the lesion as the study now has it."""
    values = open_draft(study, _NAME, case.patient.number).values
    if held := values.get((lesion, reader)):
        try:
            values[lesion, reader], findings = held.reopened()
        except Refusal as refusal:
            findings = [refusal.finding]
        report_findings(findings)


def offer_to_settle(study: Study, case: PatientRecord, lesion: str, reader: str, contours: StudyContours) -> None:
    """For edits to a contour that someone else has changed since."""
    st.warning("The study's contour or scan has changed since you began. Go on with yours to make the next version.")
    st.button("Go on with mine", on_click=_keep_edits, args=(study, case, lesion, reader))
    st.button("Discard mine", on_click=contours.discard_edits)


def unfinished(study: Study, reader: str) -> set[tuple[int | None, str]]:
    """The patient's number and the lesion of each contour that is drawn and not accepted."""
    return {(number, lesion) for number, _, (lesion, whose), one in _all(study) if whose == reader and one.is_edited}


def _all(study: Study) -> Iterator[tuple[int | None, Draft, tuple[str, str], StudyContours]]:
    for number, draft in drafts_named(study, _NAME).items():
        for name, contours in list(draft.values.items()):
            assert isinstance(name, tuple)
            yield number, draft, name, contours
