"""The PDF of the case on the screen."""

from datetime import date
from functools import partial

import streamlit as st

from radcore.predict.assess import Assessment
from radcore.report.case_sheet import Occasion
from radcore.report.minutes import day_text
from radcore.services.review.sheet import case_pdf
from radcore.ui.drafts import Draft
from radcore.ui.files import download
from radcore.ui.review.context import ReviewContext
from radcore.ui.review.sending import offer_to_send

_LONGEST_REFERENCE = 80


def offer_case_sheet(context: ReviewContext, shown: Assessment, occasion: Occasion) -> None:
    """The button is this case's own, as another tab may have put another case in its place."""
    sheet = partial(case_pdf, context.study, context.case, shown, context.threshold, occasion)
    download("Case PDF", "case.pdf", sheet, context.key)


def offer_review_sheet(context: ReviewContext, shown: Assessment, draft: Draft) -> None:
    """With a field for the user's own reference, which is printed and not stored."""
    if context.case.accepted:
        st.caption("Accept or discard the changes to print or keep this case.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        reference = st.text_input(
            "Reference on the PDF",
            max_chars=_LONGEST_REFERENCE,
            placeholder="A record or accession number",
            autocomplete="off",
            **draft.bind("reference", ""),
        ).strip()
        names = context.case.patient, reference, context.case.lesion
        title = " · ".join(filter(None, names if any(names[:2]) else ("A new case", *names)))
        offer_case_sheet(context, shown, Occasion(title, f"Case review, {day_text(date.today())}."))
        offer_to_send(context, shown)
