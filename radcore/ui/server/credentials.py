"""The one cookie that says who is at the browser: the launch token, or the key of a sign-in."""

from collections.abc import Mapping

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.services.access import LOCAL_USER, User
from radcore.services.server.exposure import SignInSettings, sign_in_settings
from radcore.services.server.launch_token import is_launch_token
from radcore.services.server.sign_ins import find_sign_in


def configured_sign_in() -> SignInSettings | None:
    return sign_in_settings(st.secrets) if st.secrets.load_if_toml_exists() else None


def cookie_name() -> str:
    settings = configured_sign_in()
    if settings and settings.is_secure:
        return "__Host-radcore"  # no other host of the same domain can set a cookie so named
    return f"radcore-{st.get_option('server.port')}"  # a browser shares a host's cookies among its ports


def credentials_in(cookies: Mapping[str, str]) -> str:
    return cookies.get(cookie_name(), "")


def user_with(cookies: Mapping[str, str]) -> User:
    if configured_sign_in():
        if sign_in := find_sign_in(credentials_in(cookies)):
            return sign_in.user
        raise Refusal("signed-out", "", "You are not signed in.", "Reload the page to sign in.")
    if is_launch_token(credentials_in(cookies)):
        return LOCAL_USER
    remedy = "Open the whole address that the command printed when it started. It is new at each start."
    raise Refusal("token-needed", "", "This radcore opens only for whoever started it.", remedy)
