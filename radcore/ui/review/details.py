"""The tabs under the risk. Only the open one is computed."""

from functools import partial

import streamlit as st

from radcore.figures.case import calibration_chart, curves_for, decision_chart
from radcore.figures.risk_curve import risk_curve_chart
from radcore.predict.assess import Assessment
from radcore.predict.nomogram import HOLDS_EVERY_STEP, Nomogram
from radcore.predict.nomogram_layout import why_no_nomogram
from radcore.report.cards import card_blocks
from radcore.services.models.nomogram import nomogram_file
from radcore.ui.address import tabs_in_address
from radcore.ui.blocks import show_blocks
from radcore.ui.charts import show_chart
from radcore.ui.components.nomogram import show_nomogram
from radcore.ui.files import download
from radcore.ui.problems import refusals_shown
from radcore.ui.review.context import ReviewContext
from radcore.ui.review.reasons import show_reasons
from radcore.ui.review.similar import show_similar
from radcore.ui.text import plain

_NO_RISK = "This is shown once there is a risk."


def show_details(context: ReviewContext, review: Assessment) -> None:
    parts = {"Over time": _over_time} if review.model.outcome.timing else {}
    parts |= {"Nomogram": _nomogram} if review.nomogram else {}
    parts |= {"Why": _why, "Similar patients": _similar, "Calibration and decision": _curves, "About the model": _about}
    name, tab = tabs_in_address(list(parts))
    with tab, refusals_shown():
        parts[name](context, review)


def _over_time(context: ReviewContext, review: Assessment) -> None:
    if review.curve is None:
        st.caption(_NO_RISK)
    else:
        show_chart(risk_curve_chart(review.curve, bool(review.stamp), height=360), context.study)


def _nomogram(context: ReviewContext, review: Assessment) -> None:
    def exported(nomogram: Nomogram, suffix: str) -> bytes:
        if context.study:
            context.study.record("exported a nomogram", context.case.patient or None)
        return nomogram_file(nomogram, suffix, review.points)

    if review.nomogram is None:
        return
    show_nomogram(review.nomogram, review.points, key=f"nomogram {hash(context.key)}")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        shading = " Shading shows the training cohort." if review.nomogram.is_shaded else ""
        st.caption(f"Drag a marker, use the arrow keys on it, or type a value.{shading}", width="stretch")
        figures = [("PDF", ".pdf"), ("SVG", ".svg"), ("PNG", ".png")] if review.nomogram.is_printable else []
        figures = [] if context.case.accepted else figures  # they mark the patient
        for label, suffix in (*figures, ("Offline calculator", ".html")):
            download(label, f"nomogram{suffix}", partial(exported, review.nomogram, suffix), context.key)
    if review.nomogram.competing:
        st.caption(HOLDS_EVERY_STEP)


def _why(context: ReviewContext, review: Assessment) -> None:
    if reason := why_no_nomogram(context.case.model):
        st.caption(plain(f"This model has no exact nomogram. {reason}"))
    if review.risk is None:
        st.caption(_NO_RISK)
    elif review.explanation.contributions:
        show_reasons(review, context.study)


def _similar(context: ReviewContext, review: Assessment) -> None:
    if context.study is None:
        st.caption("Similar patients come from a study, and there is none yet.")
    elif review.risk is None:
        st.caption(_NO_RISK)
    else:
        show_similar(context.study, context.case, review, context.model_key)


def _curves(context: ReviewContext, review: Assessment) -> None:
    model, risk = review.model, review.risk
    if risk is None:
        st.caption(_NO_RISK)
    elif curves_for(own := context.case.model, risk.focus) is None:
        st.caption("This model holds no validation curves. Validate it on a cohort of your own to judge it.")
    elif (curves := curves_for(model, risk.focus)) is None:
        st.caption(plain(f"The model holds these curves for its risk{own.outcome.by_when} only."))
    else:
        left, right = st.columns(2, gap="medium")
        with left:
            show_chart(calibration_chart(model, curves, risk.value, review.noun), context.study)
        with right:
            show_chart(decision_chart(model, curves, risk.value, context.threshold), context.study)


def _about(context: ReviewContext, review: Assessment) -> None:
    show_blocks(card_blocks(context.case.model))
