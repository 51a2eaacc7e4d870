"""Putting a patient of the PACS on an agenda, by way of Case review, where their contour is checked or drawn."""

from dataclasses import replace

import streamlit as st

from radcore.domain.board import Meeting
from radcore.services.access import Study
from radcore.services.board.deck import basis_of
from radcore.services.review.models import first_for_scans, open_model
from radcore.services.review.saving import takes_new_cases
from radcore.ui.navigation import go_to
from radcore.ui.problems import refusals_shown
from radcore.ui.review.new_case import FOR_MEETING, new_case_draft, open_buttons, start_another, take_from_pacs
from radcore.ui.review.pacs_search import find_series, pacs_for


def offer_pacs_search(study: Study, meeting: Meeting) -> None:
    if not ((pacs := pacs_for(study)).is_offered and takes_new_cases(study)):
        return
    with st.expander("Find a patient in the PACS"), refusals_shown():
        st.caption("The series opens in Case review. Check or draw its contour there, and add it to this agenda.")
        key = first_for_scans(study, str(basis_of(study, meeting).model))
        slots = open_model(study, int(key) if key.isdecimal() else key).known_series
        if opened := find_series(pacs, open_buttons(slots, slots)):
            start_another(study)
            take_from_pacs(study, *opened)
            new_case_draft(study).values[FOR_MEETING] = replace(meeting, agenda=(), taken_off=())
            go_to("review", case="new", model=key)
