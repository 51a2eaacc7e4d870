"""Choosing extraction settings, extracting, and the table of features."""

import streamlit as st

from radcore.services.access import Role, Study
from radcore.ui.cached_study import awaiting_of, extraction_of
from radcore.ui.features.extraction import describe_settings, offer_enhancement, offer_extraction
from radcore.ui.features.table import show_features
from radcore.ui.jobs import follow_latest
from radcore.ui.next_step import show_next_step
from radcore.ui.page import empty_state, study_page
from radcore.ui.problems import refusals_shown


def render(study: Study) -> None:
    job = follow_latest(study, "ingest", "extract")
    if job and job.active:
        return
    status = extraction_of(study)
    if not (status.extracted or status.failed or status.waiting):
        empty_state(
            "There is nothing to measure until the study has images and masks.",
            "contours" if awaiting_of(study) else "upload",
        )
        return
    if status.extracted and not status.waiting:
        show_next_step(study, "features")
    settings = st.container()
    if status.extracted or status.failed:
        show_features(study)
    with settings:  # last, as checking settings reads images
        if study.role < Role.EDIT or study.info.from_table:
            describe_settings(study)
            return
        with st.expander("Extraction settings", expanded=bool(status.waiting or status.failed)), refusals_shown():
            offer_extraction(study)
        offer_enhancement(study)


study_page("Features", render)
