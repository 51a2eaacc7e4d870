"""Who is at the browser."""

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.services.access import LOCAL_USER, User
from radcore.ui.server.gate import admit, public_address, require_launch_token
from radcore.ui.text import plain


def current_user() -> User | None:
    """None where sign-in is set up and nobody has signed in, after showing the way in."""
    # The gate has seen this request already, unless the page's own file was handed to ``streamlit run``.
    admit({name.lower(): value for name, value in st.context.headers.items()})
    if public_address() is None:
        require_launch_token(st.context.cookies)
        return LOCAL_USER
    if not st.user.is_logged_in:
        st.title("radcore")
        st.write("Sign in with your organisation's account to see your studies.")
        st.button("Sign in", type="primary", icon=":material/login:", on_click=st.login)
        return None
    email = str(st.user.get("email") or "")
    with st.sidebar:
        st.caption(plain(f"Signed in as {email}"))
        st.button("Sign out", type="tertiary", icon=":material/logout:", on_click=st.logout)
    # Access goes by e-mail address, so one that the provider has not checked could be anybody's.
    if not email or str(st.user.get("email_verified")).lower() == "false":
        message = "Your account has no verified e-mail address, and access to studies is given by that."
        raise Refusal("unverified-email", "Sign-in", message, "Verify it with your provider, then sign in again.")
    return User(email, str(st.user.get("name") or ""))
