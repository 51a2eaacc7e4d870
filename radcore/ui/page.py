"""The frame of every page: sign-in, the current study, and refusals as messages."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from radcore.services.access import Study, User
from radcore.services.demo.study import SYNTHETIC_SUFFIX
from radcore.services.studies.lifecycle import list_studies, open_study
from radcore.ui.address import set_address
from radcore.ui.drafts import DRAFTS, bound, keeping_drafts
from radcore.ui.files import DOWNLOADS, delivering_downloads, guard_downloads
from radcore.ui.identity import current_user
from radcore.ui.jobs import jobs_in_sidebar
from radcore.ui.navigation import ICON, link_to
from radcore.ui.page_labels import mark_synthetic, start_labels
from radcore.ui.problems import refusals_shown
from radcore.ui.text import plain, told_apart

_STYLE = Path(__file__).with_name("style.css")
_LOGO = Path(__file__).with_name("logo.svg").read_text(encoding="utf-8")


def user_page(title: str, render: Callable[[User], None]) -> None:
    st.set_page_config(page_title=f"{title} · radcore", page_icon=ICON)
    st.logo(_LOGO, icon_image=ICON, size="large")
    st.html(_STYLE)
    start_labels(None)
    with delivering_downloads(), refusals_shown():
        user = current_user()
        with keeping_drafts(user, title), refusals_shown():
            render(user)


def _no_study_yet() -> None:
    empty_state("There is no study yet. Open a demonstration, or start one of your own.", "home")


def study_page(
    title: str,
    render: Callable[[Study], None],
    without_study: Callable[[], None] = _no_study_yet,
    *,
    labels_itself: bool = False,
) -> None:
    """A synthetic study's pages say so, but one that ``labels_itself`` may show a real case: see ``mark_synthetic``."""

    def framed(user: User) -> None:
        study = _current_study(user)
        with st.container(horizontal=True, vertical_alignment="center", key="page_heading"):
            st.title(title, anchor=False, width="content")
            if study:  # the picker has no room for a long name
                st.caption(plain(study.name.removesuffix(SYNTHETIC_SUFFIX) if study.info.synthetic else study.name))
            start_labels(st.container(key="synthetic_label", width="content").empty())
        if study is None:
            without_study()
            return
        if study.info.synthetic and not labels_itself:
            mark_synthetic()
        guard_downloads(study)
        with jobs_in_sidebar(study):
            render(study)

    user_page(title, framed)


def empty_state(text: str, next_page: str, label: str | None = None) -> None:
    """What a page shows when it has nothing to show: why, and where to go. ``text`` is Markdown."""
    with st.container(border=True):
        st.markdown(text)
        link_to(next_page, label)


def _current_study(user: User) -> Study | None:
    """The study in the address, else the one last used here, else the newest."""
    names = told_apart({summary.id: summary.name for summary in list_studies(user) if not summary.problem})
    last = st.session_state.get("study")
    wanted = st.query_params.get("study") or (last if last in names else next(iter(names), None))
    if wanted is None:
        return None
    if wanted != last:
        # Nothing typed, chosen or computed for one study may show in another.
        for key in st.session_state.keys() - {DRAFTS, DOWNLOADS}:
            del st.session_state[key]
        st.session_state["study"] = wanted
    picker = bound("study_picker", wanted if wanted in names else None, _switch_study)
    st.sidebar.selectbox("Study", names, format_func=names.__getitem__, **picker)
    study = open_study(wanted, user)
    set_address(study=wanted)
    return study


def _switch_study(study: str) -> None:
    st.query_params.from_dict({"study": study})
