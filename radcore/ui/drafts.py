"""What a user has typed or chosen and not yet saved.

A draft belongs to one named thing, such as an upload, a patient's review or the training form. It outlasts a visit to
another page and a reload, and lives in the server's memory alone. The address holds the token of a visit's drafts, so
a fresh visit starts from the record, and a link gives another user none of them.
"""

import secrets
import threading
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from radcore.services.access import Study, User

T = TypeVar("T")

DRAFTS = "drafts"  # in the address and in the session's state
ANY_PATIENT = -1  # for a draft that may be about any of them, and so is erased with each
_ABANDONED_SECONDS = 12 * 3600
_GONE = object()
_PAGE_DRAWN = "page drawn"


def _new_token() -> str:
    return secrets.token_hex(6)


@dataclass(eq=False)
class Draft:
    """``values`` holds what the user entered, by name. ``token`` tells its widgets from those of any other draft."""

    values: dict[Hashable, Any] = field(default_factory=dict)
    token: str = field(default_factory=_new_token)
    _last_action: tuple[object, Any] | None = None
    _acting: threading.Lock = field(default_factory=threading.Lock)

    def key(self, name: Hashable) -> str:
        """Keys reach the browser, so this one does not spell out ``name``."""
        return f"draft_{self.token}_{hash(name)}"

    def bind(self, name: Hashable, default: Any = None) -> dict[str, Any]:
        """The arguments that make a widget show the value of ``name``, or else ``default``, and keep a change to it."""
        return self._bound(name, self.values.get(name, default))

    def bind_choice(self, name: Hashable, options: Collection[Any], default: Any = None) -> dict[str, Any]:
        """As ``bind``, for one of ``options``, which may have changed since it was chosen."""
        chosen = self.values.get(name, default)
        return self._bound(name, chosen if chosen is None or chosen in options else default)

    def bind_choices(self, name: Hashable, options: Collection[Any], default: Iterable[Any] = ()) -> dict[str, Any]:
        """As ``bind``, for several of ``options``."""
        return self._bound(name, [chosen for chosen in self.values.get(name, default) if chosen in options])

    def _bound(self, name: Hashable, value: Any) -> dict[str, Any]:
        return bound(self.key(name), value, lambda entered: self.values.update({name: entered}))

    def button_key(self, name: Hashable) -> str:
        """For a button that acts on this draft. The browser passes on only the first click of a double click."""
        return f"once_{self.key(name)}"

    def once(self, name: Hashable, action: Callable[[], T]) -> T:
        """Runs ``action``, which must not use ``st``. Asked again with the same values, it returns the first result.

        A second press cuts the page's run short, perhaps after the action, and then asks for it again.
        """
        _store_changes(st.session_state[DRAFTS])
        with self._acting:
            request = name, dict(self.values)
            if self._last_action is None or self._last_action[0] != request:
                self._last_action = request, action()
            return self._last_action[1]


@dataclass(eq=False)
class _Visit:
    """``drafts`` are by study, patient's number and name. ``changed`` has the widgets whose change is not stored."""

    user: str
    token: str = field(default_factory=_new_token)
    drafts: dict[tuple[str, int | None, str], Draft] = field(default_factory=dict)
    changed: dict[str, Callable[[Any], object]] = field(default_factory=dict)
    last_seen: float = 0.0


_visits: dict[str, _Visit] = {}


def bound(key: str, value: Any, store: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments for a widget whose ``value`` is kept elsewhere, and whose changes go to ``store``."""
    # Setting it in every run would wipe what is being typed. On another page the same key names a new widget.
    if _PAGE_DRAWN not in st.session_state or st.session_state.get(key, _GONE) != value:
        st.session_state[key] = value
    visit = st.session_state[DRAFTS]

    def on_change() -> None:
        visit.changed[key] = store
        _store_changes(visit)

    return {"key": key, "on_change": on_change}


def in_popover(tie: dict[str, Any], parameter: str = "value") -> dict[str, Any]:
    """A closed popover misses what an earlier run has bound, so the value is also made the widget's default."""
    return tie | {parameter: st.session_state[tie["key"]]}


def _store_changes(visit: _Visit) -> None:
    """Streamlit stops a callback where it reads the state, if another event has come. The next run then finishes it."""
    for key in list(visit.changed):
        entered = st.session_state.get(key, _GONE)
        if (store := visit.changed.pop(key, None)) and entered is not _GONE:
            store(entered)
    if st.query_params.get(DRAFTS) != visit.token and any(draft.values for draft in list(visit.drafts.values())):
        st.query_params[DRAFTS] = visit.token


def visitor() -> str:
    """The label of the user whose drafts these are."""
    return str(st.session_state[DRAFTS].user)


def open_draft(study: Study | None, name: str, patient: int | None = None) -> Draft:
    """The draft of this name. One about a ``patient``, who goes by their number, is erased with them."""
    return st.session_state[DRAFTS].drafts.setdefault((study.id if study else "", patient, name), Draft())


def drafts_named(study: Study, name: str) -> dict[int | None, Draft]:
    """This visit's drafts of this name, by their patients' numbers, the oldest first."""
    drafts = list(st.session_state[DRAFTS].drafts.items())
    return {patient: draft for (owner, patient, own), draft in drafts if (owner, own) == (study.id, name)}


def discard_draft(study: Study | None, name: str, patient: int | None = None) -> None:
    """Once it is saved or cleared. A late change from one of its widgets cannot reach the next draft of this name."""
    st.session_state[DRAFTS].drafts.pop((study.id if study else "", patient, name), None)


def erase_drafts(study: Study, patient: int | None = None) -> None:
    """Erases every user's drafts about a deleted patient, or with None all those of a deleted study."""
    for visit in list(_visits.values()):
        for place, draft in list(visit.drafts.items()):
            if place[0] == study.id and (patient is None or place[1] in (patient, ANY_PATIENT)):
                draft.values.clear()  # an open page's callbacks still hold the draft
                visit.drafts.pop(place, None)


def erase_abandoned_drafts() -> None:
    """Erases the drafts of visits that have shown no page for twelve hours."""
    for visit in list(_visits.values()):
        if time.time() - visit.last_seen > _ABANDONED_SECONDS:
            _visits.pop(visit.token, visit).drafts.clear()


@contextmanager
def keeping_drafts(user: User, page: str) -> Iterator[None]:
    """Surrounds each run of a page."""
    erase_abandoned_drafts()
    if st.session_state.get(_PAGE_DRAWN) != page:
        st.session_state.pop(_PAGE_DRAWN, None)
    visit = st.session_state.get(DRAFTS) or _visits.get(st.query_params.get(DRAFTS, ""))
    if visit is None or visit.user != user.label:
        visit = _Visit(user.label)
    visit.last_seen = time.time()
    st.session_state[DRAFTS] = _visits[visit.token] = visit
    _store_changes(visit)
    yield
    st.session_state[_PAGE_DRAWN] = page
    _store_changes(visit)  # the page may have put values in a draft itself
