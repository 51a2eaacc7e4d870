"""Who still needs a contour, and the editor for one lesion."""

import streamlit as st

from radcore.services.access import Role, Study
from radcore.services.contouring.in_study import reader_named
from radcore.services.contouring.worklist import lesions_to_contour
from radcore.ui.cache import session_cached
from radcore.ui.contours.lesion import show_lesion
from radcore.ui.contours.worklist import show_worklist
from radcore.ui.page import empty_state, study_page


def render(study: Study) -> None:
    if study.role < Role.EDIT:
        empty_state("You may read this study, and contouring needs the right to edit it.", "cases")
        return
    typed, revision = st.query_params.get("reader", ""), study.revision
    reader = typed and session_cached("reader", (typed, revision), lambda: reader_named(study, typed))
    lesions = session_cached("lesions to contour", (reader, revision), lambda: lesions_to_contour(study, reader))
    if patient := st.query_params.get("patient"):
        show_lesion(study, lesions, patient, reader)
    elif lesions or reader:
        show_worklist(study, lesions, reader)
    else:
        empty_state("There is nothing to contour until the study has scans. They need no masks.", "upload")


study_page("Contours", render)
