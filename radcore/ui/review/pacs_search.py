"""Searching the PACS, and choosing a series by its picture.

Names and birth dates are in this browser session alone: never in a draft, an address or a widget's key.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import streamlit as st

from radcore.domain.names import listed
from radcore.services.access import Study, User
from radcore.services.pacs.use import Pacs
from radcore.ui.cache import session_cached
from radcore.ui.candidates import tile
from radcore.ui.drafts import visitor
from radcore.ui.problems import refusals_shown, show_findings, show_note
from radcore.ui.text import plain
from radcore.ui.waiting import progress_shown

if TYPE_CHECKING:
    from radcore.pacs.records import Examination
    from radcore.services.pacs.opening import OpenedSeries

_FOUND = "found in the PACS"


@dataclass(frozen=True, eq=False)
class _Search:
    """Each search is a new one, so that what it shows is asked for afresh."""

    user: str
    found: "list[Examination]"


def pacs_for(study: Study | None) -> Pacs:
    return Pacs(study.user if study else User.from_label(visitor()), study)


def find_series(pacs: Pacs, buttons: Mapping[str, str]) -> "tuple[str, OpenedSeries] | None":
    """Each series has all the ``buttons``, labels by key. Returns the key of the one pressed, and its series."""
    with st.form("pacs search", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        patient = st.text_input("Patient id in the PACS", autocomplete="off", width=220)
        accession = st.text_input("Or accession number", autocomplete="off", width=220)
        pressed = st.form_submit_button("Search the PACS", icon=":material/search:")
    with refusals_shown():
        if pressed:
            from radcore.services.pacs.search import find_examinations  # few pages need its libraries

            forget_search()
            with st.spinner("Searching"):
                st.session_state[_FOUND] = _Search(pacs.user.label, find_examinations(pacs, patient, accession))
        if (search := st.session_state.get(_FOUND)) and search.user == pacs.user.label:
            if search.found:
                return _choose_series(pacs, search, _choose_examination(search), buttons)
            show_note("The PACS has no such examination. Give the whole id or number, in its own letter case.")
    return None


def forget_search() -> None:
    st.session_state.pop(_FOUND, None)
    session_cached("examination in the PACS", None, lambda: None)


def _choose_examination(search: _Search) -> "Examination":
    found = {one.uid + one.patient_id: one for one in search.found}
    titles = {
        key: " · ".join(filter(None, (f"{at}. {one.date}".strip(), one.description, one.accession)))
        for at, (key, one) in enumerate(found.items(), 1)
    }
    chosen = next(iter(found))
    if len(found) > 1:
        label = f"Examination, of {len(found)}"
        chosen = st.selectbox(label, found, format_func=titles.__getitem__, width=560, key=f"pacs_{id(search)}")
    one = found[chosen]
    who = filter(None, (one.birth_date and f"born {one.birth_date}", f"id {one.patient_id}", one.person[0]))
    what = filter(None, (one.date, one.description, one.accession and f"accession {one.accession}"))
    st.markdown(f"**{plain(one.name or 'No name')}**, {plain(', '.join(who))}  \n{plain(' · '.join(what))}")
    if len({other.person for other in search.found}) > 1:
        st.warning("These examinations belong to different patients. Check the name.", icon=":material/warning:")
    return one


def _choose_series(
    pacs: Pacs, search: _Search, examination: "Examination", buttons: Mapping[str, str]
) -> "tuple[str, OpenedSeries] | None":
    from radcore.services.pacs.opening import open_series
    from radcore.services.pacs.search import view_examination

    with st.spinner("Fetching pictures"):
        inputs = search, examination.uid
        view = session_cached("examination in the PACS", inputs, lambda: view_examination(pacs, examination))
    chosen = None
    with st.container(horizontal=True):
        for offer in view.offers:
            place = tile(offer.tile)
            place.text(offer.tile.name)
            for at, (key, label) in enumerate(buttons.items()):
                if place.button(plain(label), f"once_pacs_{offer.series.uid}_{at}", width="stretch"):
                    chosen = key, offer
    if not view.offers:
        show_note("This examination has no scan that radcore reads.")
    if view.others:
        st.caption(plain(f"Also in it: {listed(f'{one.title} ({one.modality})' for one in view.others)}."))
    show_findings(view.findings)
    if chosen is None:
        return None
    with progress_shown() as progress:
        return chosen[0], open_series(pacs, examination, chosen[1], progress)
