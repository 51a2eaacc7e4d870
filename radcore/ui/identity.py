"""Who is at the browser."""

from pathlib import Path

import streamlit as st

from radcore.services.access import User
from radcore.ui.server.credentials import user_with
from radcore.ui.server.gate import SIGN_IN_HEADER, admit
from radcore.ui.text import plain

_SCRIPT = Path(__file__).with_name("sign_in.js").read_text(encoding="utf-8")
# A form, since signing out must work while a page is busy, and goes on to the provider.
_SIGN_OUT = '<form class="sign-out" method="post" action="/auth/logout"><button>Sign out</button></form>'


def current_user() -> User:
    # The gate has seen this request already, unless the page's own file was handed to ``streamlit run``.
    admit({name.lower(): value for name, value in st.context.headers.items()})
    user = user_with(st.context.cookies)
    if user.email:
        with st.sidebar.container(gap="xsmall", key="signed_in"):
            st.caption(plain(f"Signed in as {user.email}"))
            st.html(_SIGN_OUT)
        with st.container(key="sign_in_watch"):  # not in the sidebar, which may be closed
            script = _SCRIPT.replace("SIGN_IN_ID", st.context.headers[SIGN_IN_HEADER])
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    return user
