"""What a study needs next on its way from files to a risk."""

import streamlit as st

from radcore.domain.names import counted
from radcore.services.access import Role, Study
from radcore.services.models.library import list_models
from radcore.ui.cached_study import awaiting_of, extraction_of
from radcore.ui.navigation import link_to


def show_next_step(study: Study, here: str) -> None:
    """``here`` is the page that shows it, and needs no link."""
    if study.role < Role.EDIT:
        return
    status = extraction_of(study)
    if awaiting := awaiting_of(study):
        text, pages = f"draw the contours of {counted(awaiting, 'lesion')}.", ["contours"]
    elif not (status.extracted or status.failed or status.waiting):
        text, pages = "upload the images and masks, or a table of features.", ["upload"]
    elif study.info.target is None:
        text, pages = "upload a clinical table, and choose its outcome.", ["upload", "features"]
    elif status.waiting:
        text = f"look over the contours, then extract the features of {counted(status.waiting, 'region')}."
        pages = ["cases", "features"]
    elif list_models(study):
        text, pages = "review a case, or train again on the study as it is now.", ["review", "train"]
    else:
        text, pages = "train a model, or look at the cohort first.", ["train", "summary", "cases"]
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Next:** {text}")
        st.space("stretch")
        for page in pages:
            if page != here:
                link_to(page)
