"""Results kept between reruns, inside one browser session, so that no user can be shown another's."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import streamlit as st

T = TypeVar("T")


def session_cached(slot: str, inputs: object, compute: Callable[[], T]) -> T:
    """``compute()``, run again only when ``inputs`` differ from those that ``slot`` was last filled for."""
    return cached_in(st.session_state.setdefault("memo", {}), slot, inputs, compute)


def cached_in(memo: dict[Hashable, Any], slot: str, inputs: object, compute: Callable[[], T]) -> T:
    """As ``session_cached``, but kept in ``memo``, such as the values of a draft."""
    if slot not in memo or memo[slot][0] != inputs:
        memo[slot] = inputs, compute()
    return memo[slot][1]
