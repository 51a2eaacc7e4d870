"""Case review: one case's images, its risk, and the reasons for it."""

import streamlit as st

from radcore.figures.scene import Scene
from radcore.services.access import Study
from radcore.ui.cache import session_cached
from radcore.ui.components.viewer import viewer
from radcore.ui.page import mark_synthetic, study_page
from radcore.ui.review.choice import choose_case
from radcore.ui.review.contour import show_contour_range
from radcore.ui.review.details import show_details
from radcore.ui.review.horizon import ask_horizon
from radcore.ui.review.risk import show_risk
from radcore.ui.review.sheet import offer_review_sheet
from radcore.ui.review.variables import ask_phases, ask_variables, offer_to_keep


def render(study: Study | None = None) -> None:
    if (chosen := choose_case(study)) is None:
        return
    context, draft = chosen
    if context.case.case.synthetic:
        mark_synthetic()
    phases = context.case.phases()
    left, right = st.columns([5, 4] if phases else [4, 5], gap="medium")
    with right:
        ask_horizon(context.case.model)
        card, contour = st.container(), st.container()
    inputs = right if phases else left
    with inputs:
        ask_variables(context, draft)
        offer_to_keep(context, draft)
    with card:
        shown = show_risk(context)
    if phases:
        with left:
            viewer(session_cached("scene", phases, lambda: Scene(phases, height=None)))
    with inputs:
        ask_phases(context, shown)
        offer_review_sheet(context, shown, draft)
    show_details(context, shown)
    with contour:  # last, as it measures the lesion thirty times more
        show_contour_range(context, shown)


study_page("Case review", render, without_study=render, labels_itself=True)
