"""Sending the case on the screen to the PACS."""

import streamlit as st

from radcore.predict.assess import Assessment
from radcore.services.pacs.sending import ResultKind, can_be_sent, send_results
from radcore.ui.problems import refusals_shown
from radcore.ui.review.context import ReviewContext
from radcore.ui.review.pacs_search import pacs_for
from radcore.ui.text import plain


def offer_to_send(context: ReviewContext, shown: Assessment) -> None:
    """The form is this case's own, as another tab may have put another case in its place."""
    if not can_be_sent(pacs := pacs_for(context.study), context.case):
        return
    with (
        st.popover("Send to the PACS", icon=":material/send:"),
        st.form(f"send {context.key}", border=False, width=380),
    ):
        kinds = [kind for kind in ResultKind if st.checkbox(kind, True)]
        st.caption(
            "They join the scan's patient and examination, marked as research. "
            "The measurements refer to the contour, so it goes with them. radcore cannot take them back."
        )
        if st.form_submit_button("Send", type="primary"):
            with refusals_shown():
                with st.spinner("Sending"):
                    sent = send_results(pacs, context.case, shown, context.threshold, kinds)
                for one in sent:
                    icon = ":green[:material/check:]" if one.has_arrived else ":red[:material/block:]"
                    st.markdown(f"{icon} {plain(one)}")
