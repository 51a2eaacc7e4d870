"""Files and pictures on their way to the browser.

A download is a button. Pressing it runs the whole page again, with what was being typed and with all the page's
checks, and the file is made from that run. The browser then fetches it by a link that works once.
"""

import base64
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import streamlit as st

from radcore.domain.findings import Refusal
from radcore.services.access import Study
from radcore.services.studies.lifecycle import export_check
from radcore.ui.chart_library import loading_script
from radcore.ui.server.credentials import credentials_in
from radcore.ui.server.downloads import Download
from radcore.ui.text import plain

DOWNLOADS = "downloads"  # in the session's state
_SCRIPT = Path(__file__).with_name("page.js").read_text(encoding="utf-8")


@dataclass
class _Downloads:
    """``pressed`` holds the keys of buttons. It outlasts a run that is cut short, which a button's value does not."""

    pressed: set[str] = field(default_factory=set)
    under_way: list[Download] = field(default_factory=list)
    check: Callable[[], None] = lambda: None


def download(label: str, file_name: str, content: Callable[[], bytes | str], key: str = "") -> None:
    """A download button. ``content`` runs in a thread of its own, so it cannot use ``st``.

    Buttons of one page that share a label and a file name need a ``key`` each.
    """

    def write(path: Path) -> None:
        data = content()
        path.write_bytes(data.encode() if isinstance(data, str) else data)

    download_written(label, file_name, write, key)


def download_written(label: str, file_name: str, write: Callable[[Path], object], key: str = "") -> None:
    """As ``download``, for content that writes itself to a path with the file name's suffix."""
    downloads, key = st.session_state[DOWNLOADS], f"download_{hash((label, file_name, key))}"
    st.button(label, key=key, icon=":material/download:", on_click=partial(_press, downloads, key))
    if key in downloads.pressed:
        credentials = credentials_in(st.context.cookies)
        downloads.pressed.discard(key)
        downloads.under_way.append(Download(file_name, write, downloads.check, credentials))


def _press(downloads: _Downloads, key: str) -> None:
    downloads.pressed.add(key)
    st.rerun()  # a fragment would run alone, on the arguments of an earlier run


def guard_downloads(study: Study) -> None:
    """Call it before the page reads the study, so that a deletion during the run stops the file too."""
    downloads = st.session_state[DOWNLOADS]
    if downloads.pressed:
        downloads.check = export_check(study)


@contextmanager
def delivering_downloads() -> Iterator[None]:
    """Surrounds each run of a page, and at its end hands the browser the files that were asked for."""
    downloads = st.session_state.setdefault(DOWNLOADS, _Downloads())
    downloads.check = lambda: None
    corner = st.container(key="downloads", gap=None)
    corner.html(f"<script>{_SCRIPT}{loading_script()}</script>", unsafe_allow_javascript=True)
    yield
    if downloads.pressed:
        _say_not_made("What you asked for is no longer on the page.")
        downloads.pressed.clear()
    for asked in list(downloads.under_way):
        with corner, st.spinner(plain(f"Making {asked.file_name}"), show_time=True):
            wait([asked.made])
        if asked.awaits_browser:  # also in later runs, as this one may never be drawn
            corner.html(f'<script>radcoreFetch("/download/{asked.token}")</script>', unsafe_allow_javascript=True)
            continue
        downloads.under_way.remove(asked)
        try:
            asked.made.result()
        except Refusal as refusal:
            _say_not_made(str(refusal))


def _say_not_made(reason: str) -> None:
    st.toast(f"**Nothing was downloaded.** {plain(reason)}", icon=":material/block:", duration="infinite")


def png_url(png: bytes) -> str:
    """A picture for ``st.image`` or an image column. It travels inside the page, so it has no address to share."""
    return "data:image/png;base64," + base64.b64encode(png).decode()
