"""Bringing images, masks and tables into a study."""

import streamlit as st

from radcore.services.access import Role, Study
from radcore.services.review.saving import takes_new_cases
from radcore.ui.jobs import follow_latest
from radcore.ui.page import study_page
from radcore.ui.problems import show_note
from radcore.ui.review.pacs_search import pacs_for
from radcore.ui.upload.confirm import confirm_import
from radcore.ui.upload.draft import choose_source
from radcore.ui.upload.outcome import show_outcome


def render(study: Study) -> None:
    if (fetching := follow_latest(study, "pacs")) and fetching.active:
        return  # another import would come between its parts
    outcome = st.container()
    if study.role < Role.EDIT:
        show_note("You may read this study. Ask one of its administrators for the right to add to it.")
    elif proposed := choose_source(study):
        confirm_import(study, proposed)
        return
    elif pacs_for(study).is_offered and takes_new_cases(study):
        from radcore.ui.upload.pacs_list import offer_pacs_import  # its libraries are slow to import

        offer_pacs_import(study)
    with outcome:
        show_outcome(study, fetching)


study_page("Upload", render)
