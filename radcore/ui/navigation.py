"""The pages, in the order of the user's work, and the ways between them."""

from pathlib import Path
from typing import NamedTuple, NoReturn

import streamlit as st

from radcore.domain.resources import APP_FOLDER

ICON = Path(__file__).with_name("icon.svg").read_text(encoding="utf-8")


class _Entry(NamedTuple):
    section: str
    title: str
    icon: str


PAGES = {
    "home": _Entry("", "Home", "home"),
    "upload": _Entry("Cohort", "Upload", "upload"),
    "contours": _Entry("Cohort", "Contours", "draw"),
    "cases": _Entry("Cohort", "Cases and quality", "grid_view"),
    "features": _Entry("Cohort", "Features", "texture"),
    "summary": _Entry("Cohort", "Summary", "bar_chart"),
    "train": _Entry("Model", "Train", "model_training"),
    "results": _Entry("Model", "Results", "show_chart"),
    "models": _Entry("Model", "Models", "inventory_2"),
    "review": _Entry("Clinic", "Case review", "radiology"),
    "board": _Entry("Clinic", "Tumour board", "groups"),
    "study": _Entry("Manage", "Study settings", "settings"),
}


def show_dashboard() -> None:
    requested_page().run()


def requested_page() -> st.Page:
    """Draws the navigation, and returns the page that the address names."""
    # Until the tab has an icon it takes the page's, which the browser would ask another host for.
    st.set_page_config(page_icon=ICON, layout="wide", initial_sidebar_state=250)
    sections: dict[str, list[st.Page]] = {}
    for name, entry in PAGES.items():
        sections.setdefault(entry.section, []).append(_page(name))
    return st.navigation(sections, expanded=True)


def link_to(name: str, label: str | None = None, **query: str) -> None:
    st.page_link(_page(name), label=label, query_params=_with_study(query))


def go_to(name: str, **query: str) -> NoReturn:
    st.switch_page(_page(name), query_params=_with_study(query))


def _page(name: str) -> st.Page:
    entry = PAGES[name]
    path = APP_FOLDER / "pages" / f"{name}.py"
    return st.Page(path, title=entry.title, icon=f":material/{entry.icon}:", url_path=name, default=name == "home")


def _with_study(query: dict[str, str]) -> dict[str, str]:
    return {"study": st.query_params["study"], **query} if "study" in st.query_params else query
