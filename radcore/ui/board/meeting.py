"""Choosing a meeting, and the form that makes or changes one."""

from datetime import date

import streamlit as st

from radcore.domain.board import Basis, Meeting
from radcore.domain.threshold import threshold_text
from radcore.report.minutes import day_text
from radcore.services.access import Role, Study
from radcore.services.board.meetings import change_meeting, create_meeting, delete_meeting
from radcore.services.board.names import Names
from radcore.services.review.models import offered_models
from radcore.services.scoring.from_study import study_series
from radcore.ui.board.address import identifiers_button, open_meeting
from radcore.ui.drafts import Draft, bound, discard_draft, open_draft
from radcore.ui.models.model_picker import cached_model
from radcore.ui.problems import refusals_shown
from radcore.ui.review.choice import ask_series, ask_threshold
from radcore.ui.text import told_apart

_NEW = "new meeting"


def meeting_picker(study: Study, meetings: list[Meeting], meeting: Meeting | None, names: Names) -> None:
    titles = told_apart({one.id: f"{names.text(one.title)}, {day_text(one.held_on)}" for one in meetings})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # The browser keeps a choice by its words, so a box whose words change must be a new one.
        chosen = bound(f"board_meeting_{hash(str(titles))}", meeting and meeting.id, open_meeting)
        st.selectbox("Meeting", titles, format_func=titles.__getitem__, **chosen)
        if study.role >= Role.EDIT:
            if meeting and st.button("Edit", f"board_edit_{meeting.id}", icon=":material/edit:", disabled=names.hidden):
                _edit(study, meeting, open_draft(study, _draft_name(meeting)))
            new_meeting_button(study)
        identifiers_button()


def new_meeting_button(study: Study) -> None:
    if st.button("New meeting", icon=":material/add:"):
        _new(study, open_draft(study, _NEW))


@st.dialog("New meeting", on_dismiss="rerun")
def _new(study: Study, draft: Draft) -> None:
    title, held_on, basis = _ask(study, draft, "Tumour board", date.today(), None)
    with st.container(horizontal=True):
        create, discard = st.button("Create", type="primary", disabled=not basis), st.button("Discard")
    with refusals_shown():
        if create:
            open_meeting(create_meeting(study, title, held_on, basis=basis).id)
        if create or discard:
            discard_draft(study, _NEW)
            st.rerun()


def _draft_name(meeting: Meeting) -> str:
    return f"meeting {meeting.id}"


@st.dialog("Edit the meeting", on_dismiss="rerun")
def _edit(study: Study, meeting: Meeting, draft: Draft) -> None:
    described = meeting.title, meeting.held_on, meeting.basis
    if draft.values.keys() <= {"begun on"}:
        draft.values["begun on"] = described
    if draft.values["begun on"] != described:
        message = "Someone else has changed the meeting since you typed this. Discard your changes to see it as it is."
        st.warning(message, icon=":material/warning:")
    title, held_on, basis = _ask(study, draft, *described)
    with st.container(horizontal=True):
        save, discard = st.button("Save", type="primary", disabled=not basis), st.button("Discard changes")
        st.space("stretch")
        delete = st.popover("Delete").button("Delete the meeting and its agenda")
    with refusals_shown():
        if save and basis:
            change_meeting(study, meeting, title, held_on, basis)
        if delete:
            delete_meeting(study, meeting)
            open_meeting(None)
        if save or delete or discard:
            discard_draft(study, _draft_name(meeting))
            st.rerun()


def _ask(study: Study, draft: Draft, title: str, held_on: date, basis: Basis | None) -> tuple[str, date, Basis | None]:
    """The form's answers. A threshold that the meeting has, or that was typed, stays when the model changes."""
    title = st.text_input("Title", **draft.bind("title", title))
    held_on = st.date_input("Date", format="YYYY-MM-DD", **draft.bind("date", held_on))
    offers = {offer.key: offer for offer in offered_models(study)}
    usual = basis.model if basis else next(iter(offers))
    chosen = draft.bind_choice("model", offers, usual if usual in offers else None)
    key = st.selectbox("Model", offers, format_func=lambda key: offers[key].title, **chosen)
    if key is None:
        return title, held_on, None
    model = cached_model(study, offers[key])
    hint = "The risk from which the board would act. Leave it empty to go by the model's."
    blank = f"Model's: {threshold_text(model.threshold)}" if model.threshold else "None"
    threshold = ask_threshold(model, draft, "threshold", basis.threshold if basis else None, hint, blank)
    series = ask_series(model, study_series(study), draft, key, basis.series if basis else None)
    return title, held_on, Basis(key, threshold, series)
