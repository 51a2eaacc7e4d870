"""A reader's list of lesions."""

from collections.abc import Sequence

import streamlit as st

from radcore.domain.names import counted, listed
from radcore.services.access import Study
from radcore.services.contouring.worklist import LesionToContour, list_readers
from radcore.ui.address import set_address
from radcore.ui.cache import session_cached
from radcore.ui.cases.changes import address_case
from radcore.ui.contours.drafts import unfinished
from radcore.ui.drafts import bound, in_popover, open_draft
from radcore.ui.jobs import follow_latest
from radcore.ui.navigation import link_to
from radcore.ui.next_step import show_next_step
from radcore.ui.page_labels import mark_filtered
from radcore.ui.problems import show_note
from radcore.ui.tables import table_of_cases
from radcore.ui.text import plain


def show_worklist(study: Study, lesions: Sequence[LesionToContour], reader: str) -> None:
    begun, draft = unfinished(study, reader), open_draft(study, "worklist")
    to_do = [one for one in lesions if one.is_waiting or (one.number, one.lesion) in begun]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _pick_reader(study, reader)
        st.space("stretch")
        if to_do:
            shows_all = st.toggle("Show the finished too", **draft.bind("all", False))
            st.button("Start contouring", type="primary", on_click=address_case, args=to_do[0].place)
    if not lesions:
        show_note("A second reader repeats the first reader's contours, and there is none yet.")
        return
    blind = " No other reader's contour is shown to you." if reader else ""
    if to_do:
        st.markdown(f"**{len(to_do):,} of {counted(len(lesions), 'lesion')} to contour.**{blind}")
    elif reader:
        st.success(plain(f"{reader} has contoured every lesion."), icon=":material/check:")
        link_to("summary", "See how the readers agree", view="Reliability")
    else:
        st.success("Every lesion has its contour. Select one to edit it.", icon=":material/check:")
        show_next_step(study, "contours")
    shown = to_do if to_do and not shows_all else lesions
    kept = [f"reader {reader}"] * bool(reader) + ["lesions still to contour"] * (len(shown) < len(lesions))
    mark_filtered("; ".join(kept))
    columns = {
        "Patient": [one.patient for one in shown],
        "Lesion": [one.lesion for one in shown],
        "Contour": ["Drawn, not accepted" if (one.number, one.lesion) in begun else _status(one) for one in shown],
    }
    table_of_cases(study, columns, "contours", page="contours", address={"reader": reader} if reader else {})
    if (job := follow_latest(study, "extract")) and job.problem:
        link_to("features", "Choose other extraction settings")


def _status(lesion: LesionToContour) -> str:
    if lesion.is_excluded:
        return "Patient excluded"
    if lesion.missing == lesion.series:
        return "None yet"
    return f"None yet on {listed(lesion.missing)}" if lesion.missing else "Done"


def _pick_reader(study: Study, reader: str) -> None:
    names = dict.fromkeys(["", *session_cached("readers", study.revision, lambda: list_readers(study)), reader])
    tie = bound(f"reader {hash(tuple(names))}", reader, lambda chosen: set_address(reader=chosen))
    st.selectbox(
        "Contour as", names, format_func=lambda name: f"Reader {name}" if name else "First reader", width=260, **tie
    )
    draft = open_draft(study, "worklist")
    with (
        st.popover("Add a second reader", key=draft.key(("popover", reader))),
        st.container(key="form_reader", width=320),
    ):
        st.text_input("Reader's name", autocomplete="off", **in_popover(draft.bind("name", "")))
        st.caption("They contour the same lesions blind, to show which features are reliable. Models use the first's.")
        st.button("Contour as this reader", on_click=lambda: set_address(reader=draft.values.pop("name", "").strip()))
