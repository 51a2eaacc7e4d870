"""A meeting's agenda. Each change is saved as it is made."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from radcore.domain.board import AgendaItem, Decision, Meeting
from radcore.domain.names import counted
from radcore.domain.threshold import threshold_text
from radcore.report.minutes import ERASED_NOTE, taken_off_note
from radcore.schemas.model import Model
from radcore.services.access import Role, Study
from radcore.services.board.deck import basis_of
from radcore.services.board.meetings import add_items, change_item, list_decisions, put_before, remove_item
from radcore.services.board.names import Names
from radcore.services.board.papers import minutes_pdf
from radcore.services.review.models import offered_models
from radcore.services.studies.cases import list_patients
from radcore.ui.board.address import present
from radcore.ui.board.from_pacs import offer_pacs_search
from radcore.ui.board.presenter import deck_of
from radcore.ui.drafts import bound, discard_draft, open_draft
from radcore.ui.files import download
from radcore.ui.problems import refusals_shown
from radcore.ui.text import plain

_LONGEST_QUESTION = 200


def show_agenda(study: Study, meeting: Meeting, names: Names) -> None:
    may_edit, decisions = study.role >= Role.EDIT, list_decisions(study, meeting=meeting.id)
    with st.container(horizontal=True, vertical_alignment="center"):
        per_patient = False
        with refusals_shown():
            per_patient = _start(study, meeting).outcome.per_patient
        download("Minutes", f"minutes-{meeting.held_on}.pdf", partial(minutes_pdf, study, meeting.id, names.hidden))
    for position, item in enumerate(meeting.agenda + meeting.taken_off):
        standing = [names.decision(made) for made in decisions if made.item == item.id and made.stands]
        with st.container(horizontal=True, vertical_alignment="center", border=True, key=f"board_item_{item.id}"):
            _name(names, position, item, standing)
            if item in meeting.taken_off:
                st.caption(taken_off_note(item), width="stretch")
                continue
            if item.patient is None:
                st.caption(ERASED_NOTE, width="stretch")
            elif may_edit and not names.hidden:
                _fields(study, position, item, names.lesions.get(item.patient, ()), per_patient)
            else:
                st.text(names.text(item.question), width="stretch")
            _buttons(study, meeting, position, may_edit)
    if not may_edit:
        st.caption("You may watch this meeting, but not change it or record decisions.")
    elif names.hidden:
        st.caption("Show identifiers to add cases, or to edit the meeting or a question.")
    else:
        _add(study, meeting, names, per_patient)
        offer_pacs_search(study, meeting)
    st.caption("While you present, the left and right arrow keys change the case, and F fills the screen.")


def _start(study: Study, meeting: Meeting) -> Model:
    basis = basis_of(study, meeting)
    deck = deck_of(study, basis)
    deck.prepare(meeting.agenda[:2])
    icon = ":material/play_arrow:"
    first = tuple(item.id for item in meeting.agenda[:1])
    st.button("Present", type="primary", icon=icon, disabled=not first, on_click=present, args=first)
    model = next(offer.title for offer in offered_models(study) if offer.key == basis.model)
    by_when = deck.model.outcome.by_when
    threshold = (
        f" · threshold {threshold_text(basis.threshold)}{by_when}" if basis.threshold else " · no threshold chosen"
    )
    threshold *= len(deck.model.outcome.classes) == 2
    st.caption(plain(f"{counted(len(meeting.agenda), 'case')} · {model}{threshold}"), width="stretch")
    return deck.model


def _name(names: Names, position: int, item: AgendaItem, standing: Sequence[Decision]) -> None:
    decided = "".join(f"  \n:green[:material/check:] {plain(made.decision)}" for made in standing)
    st.markdown(f"**{position + 1} · {plain(names.item(item))}**{decided}", width=190)


def _fields(study: Study, position: int, item: AgendaItem, lesions: Sequence[str], per_patient: bool) -> None:
    def field(name: str, value: str) -> dict[str, Any]:
        def store(entered: str) -> None:
            nonlocal item  # a second change may come before the page is drawn again
            changed: dict[str, Any] = {name: entered.strip()}
            with refusals_shown():
                change_item(study, item, wanted := replace(item, **changed))
                item = wanted

        return bound(f"board_{name}_{item.id}", value, store) | {"label_visibility": "collapsed"}

    if lesions[1:]:
        # An item that names no lesion opens on the one that gives the patient's risk, whichever that is by then.
        titles = ({"": "Deciding lesion"} if per_patient else {}) | {one: one or "(unnamed)" for one in lesions}
        tie = field("lesion", item.lesion if item.lesion in titles else next(iter(titles)))
        st.selectbox(f"Lesion of case {position + 1}", titles, format_func=titles.__getitem__, width=160, **tie)
    label, hint = f"Question for case {position + 1}", "The question for the board"
    st.text_input(label, max_chars=_LONGEST_QUESTION, placeholder=hint, **field("question", item.question))


def _buttons(study: Study, meeting: Meeting, position: int, may_edit: bool) -> None:
    def button(label: str, icon: str, change: Callable[..., None], *ids: int | None) -> None:
        """The key holds the ids, so that a click does what the button stood for when it was drawn, or nothing."""
        key, action = f"board_{label}_{ids}", refusals_shown()(partial(change, *ids))
        st.button(label, key, on_click=action, type="tertiary", icon=f":material/{icon}:", disabled=None in ids)

    above, item, below = [None, *(one.id for one in meeting.agenda), None][position : position + 3]
    if may_edit:
        button("Up", "arrow_upward", partial(put_before, study, meeting.id), item, above)
        button("Down", "arrow_downward", partial(put_before, study, meeting.id), below, item)
        button("Remove", "close", partial(remove_item, study), item)
    st.button("Open", f"board_open_{item}", on_click=present, args=(item,))


def _add(study: Study, meeting: Meeting, names: Names, per_patient: bool) -> None:
    listed, name = {item.patient for item in meeting.agenda}, f"additions to {meeting.id}"
    ids = {patient.number: patient.id for patient in list_patients(study) if patient.id not in listed}
    draft = open_draft(study, name)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = "Type or choose their ids"
        chosen = st.multiselect(
            "Patients to add",
            ids,
            None,
            ids.__getitem__,
            placeholder=hint,
            wrap=True,
            **draft.bind_choices("patients", ids),
        )
        pressed = st.button("Add to the agenda", f"board_add_{meeting.id}", icon=":material/playlist_add:")
    if pressed:
        with refusals_shown():
            lesions = {} if per_patient else names.lesions
            add_items(study, meeting.id, [AgendaItem(ids[one], lesions.get(ids[one], [""])[0]) for one in chosen])
            discard_draft(study, name)
            st.rerun()
