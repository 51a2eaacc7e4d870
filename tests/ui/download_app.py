"""A slow page whose buttons move when the field above them changes."""

import time

import streamlit as st

from radcore.ui.drafts import open_draft
from radcore.ui.files import download
from radcore.ui.page import user_page
from radcore.ui.server.downloads import DOWNLOAD_ROUTE
from radcore.ui.server.gate import GATE
from radcore.ui.server.lifespan import lifespan


def render(_):
    age = st.text_input("Age", **open_draft(None, "case").bind("age", "0"))
    st.container(height=20 + 120 * (int(age) % 2))
    time.sleep(0.1)
    st.text(f"Shown: {age}")
    download("Plain", "age.txt", lambda: age)
    st.fragment(download)("In a fragment", "age.txt", lambda: age)
    with st.popover("More"):
        download("In a popover", "age.txt", lambda: age)


def page():
    user_page("Downloads", render)


app = st.App(page, middleware=[GATE], routes=[DOWNLOAD_ROUTE], lifespan=lifespan)
