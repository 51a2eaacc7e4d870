"""The tumour board: a meeting's agenda, and its cases one a screen."""

import streamlit as st

from radcore.services.access import Role, Study
from radcore.services.board.meetings import list_meetings
from radcore.services.board.names import meeting_names
from radcore.services.studies.cases import list_patients
from radcore.ui.address import set_address
from radcore.ui.board.address import identifiers_hidden, stop_presenting
from radcore.ui.board.agenda import show_agenda
from radcore.ui.board.meeting import meeting_picker, new_meeting_button
from radcore.ui.board.presenter import show_case
from radcore.ui.cache import session_cached
from radcore.ui.page import empty_state, study_page
from radcore.ui.problems import refusals_shown
from radcore.ui.review.pacs_search import pacs_for


def render(study: Study) -> None:
    revision, hidden = study.revision, identifiers_hidden()
    meetings = session_cached("meetings", revision, lambda: list_meetings(study))
    if not meetings:
        _no_meeting(study)
        return
    wanted = st.query_params.get("meeting") or str(meetings[0].id)
    set_address(meeting=wanted)
    meeting = next((one for one in meetings if str(one.id) == wanted), None)
    names = session_cached("names", (wanted, hidden, revision), lambda: meeting_names(study, meeting, hidden))
    if meeting and "item" in st.query_params:
        with refusals_shown():
            show_case(study, meeting, names)
            return
        stop_presenting()
    meeting_picker(study, meetings, meeting, names)
    if meeting:
        show_agenda(study, meeting, names)
    else:
        st.warning(
            "This meeting has been deleted, or the study never had it. Choose another.", icon=":material/warning:"
        )


def _no_meeting(study: Study) -> None:
    if not (list_patients(study) or pacs_for(study).is_offered):
        empty_state("A meeting presents the study's patients, and it has none yet.", "upload")
        return
    with st.container(border=True):
        st.write("There is no meeting yet. A meeting has an agenda of cases, which you present one a screen.")
        if study.role >= Role.EDIT:
            new_meeting_button(study)


study_page("Tumour board", render)
