"""Choices that start at a proposal, and those that only the user can make."""

from collections.abc import Hashable, Sequence
from typing import Any

import streamlit as st

from radcore.ui.drafts import Draft


class Unanswered(Exception):
    """A choice that only the user can make keeps the form waiting. The text asks for it."""


def one_of(
    draft: Draft,
    label: str,
    options: Sequence[str],
    default: str | None,
    scope: Hashable,
    empty: str = "None",
    **more: Any,
) -> str | None:
    """A select box that starts at ``default``, can be cleared, and keeps its choice while the options stay."""
    bound = draft.bind((scope, label, tuple(options)), default if default in options else None)
    return st.selectbox(label, options, index=None, placeholder=empty, **bound, **more)
