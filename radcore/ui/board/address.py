"""The meeting, agenda item and lesion on the screen, kept in the address. It never names a patient or a position."""

import hashlib

import streamlit as st

from radcore.ui.address import set_address


def open_meeting(meeting: int | None) -> None:
    set_address(meeting=str(meeting or ""), item=None, lesion=None, horizon=None)


def present(item: int, lesion: str | None = None) -> None:
    """Shows an agenda item afresh, with its outcome hidden. Without a ``lesion`` it opens on the agenda's."""
    set_address(item=str(item), lesion=None if lesion is None else lesion_token(item, lesion))
    st.session_state["board_turn"] = turn() + 1


def lesion_token(item: int, lesion: str) -> str:
    """What stands for a lesion in the address, since its name may be an accession number."""
    return hashlib.sha256(f"{item} {lesion}".encode()).hexdigest()[:6]


def turn() -> int:
    """A count of the changes of slide, for the keys of widgets whose state must not pass to the next."""
    return st.session_state.get("board_turn", 0)


def stop_presenting() -> None:
    set_address(item=None, lesion=None)


def identifiers_hidden() -> bool:
    """Whether identifiers are hidden. The choice outlasts a visit to another page, which clears the address."""
    if "hide" in st.query_params:
        st.session_state["board_hidden"] = True
    elif st.session_state.setdefault("board_hidden", False):
        st.query_params["hide"] = "1"
    return st.session_state["board_hidden"]


def identifiers_button() -> None:
    def switch() -> None:
        st.session_state["board_hidden"] = not hidden
        st.query_params.pop("hide", None)

    hidden = identifiers_hidden()
    label, icon = ("Show identifiers", "visibility") if hidden else ("Hide identifiers", "visibility_off")
    st.button(label, key="board_identifiers", icon=f":material/{icon}:", shortcut="H", on_click=switch)
