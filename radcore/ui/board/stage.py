"""The frame of a slide: its areas, which fill the window, and the arrow keys."""

from pathlib import Path
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from radcore.ui.board.address import present

_STYLE = Path(__file__).with_name("stage.css")
_mount = st.components.v2.component("radcore_stage", js=Path(__file__).with_name("stage.js").read_text("utf-8"))


class Areas(NamedTuple):
    images: DeltaGenerator
    facts: DeltaGenerator
    time: DeltaGenerator
    side: DeltaGenerator
    bar: DeltaGenerator


def set_stage(items: list[int], shown: int, heading: str, has_images: bool) -> Areas:
    """Lays out the slide of the item ``shown`` among the agenda's ``items``, by id. ``heading`` is HTML."""
    st.html(_STYLE)
    _mount(key="board_stage", data={"items": items, "shown": shown}, on_go_change=_follow_keys)
    st.container(key="board_head").html(heading)
    return Areas(
        st.container(key="board_images"),
        st.container(key="board_facts" if has_images else "board_facts_alone"),
        st.container(key="board_time", gap="xsmall"),
        st.container(key="board_side", gap="xsmall"),
        st.container(key="board_bar", horizontal=True, vertical_alignment="center", gap="xsmall"),
    )


def _follow_keys() -> None:
    if (item := st.session_state["board_stage"].get("go")) is not None:
        present(int(item))
