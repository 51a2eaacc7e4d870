"""The dashboard's pages under Streamlit's ``AppTest``, for all that needs no browser."""

import asyncio
import html
import re
from unittest import mock

import pytest
import streamlit as st
from starlette.routing import Router
from streamlit.testing.v1 import AppTest

from radcore.domain.resources import APP_FOLDER
from radcore.services.access import LOCAL_USER, User
from radcore.services.jobs.queue import list_jobs, wait_for_job
from radcore.ui.server.downloads import DOWNLOAD_ROUTE

_PATIENCE_SECONDS = 120
# AppTest can switch to a page only after a run has listed the pages, so the first run does no more than that.
_SCRIPT = """
import streamlit as st
from radcore.ui.navigation import requested_page

page = requested_page()
if not st.query_params.pop("listing", None):
    page.run()
"""


class Page:
    """One browser session. Each step runs the page again, and fails if the page raises."""

    def __init__(self, name, **address):
        self.app = AppTest.from_string(_SCRIPT, default_timeout=_PATIENCE_SECONDS)
        self.app.query_params = {"listing": "only"}
        self.app.run()
        self.open(name, **address)

    def open(self, name, **address):
        """Goes to a page as the sidebar does, which drops the address."""
        self.name = name
        self.app.switch_page(str(APP_FOLDER / "pages" / f"{name}.py"))
        self.app.query_params = {part: str(text) for part, text in address.items()}
        return self.run()

    def reloaded(self):
        """A new session at the same address."""
        return Page(self.name, **self.address)

    def run(self, changed=None):
        (changed or self.app).run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    @property
    def address(self):
        return dict(self.app.query_params)

    @property
    def text(self):
        """All the words on the page, without markup."""
        values = (node.value for node in self.app if node.type in _WORDS)
        return "\n".join(map(_without_markup, values))

    def widgets(self, label):
        """Those whose label starts with ``label``."""
        return [node for node in self.app if hasattr(node, "set_value") and _label(node).startswith(label)]

    def widget(self, label):
        found = self.widgets(label)
        assert found, f"No {label!r} among {[_label(node) for node in self.app if hasattr(node, 'set_value')]}"
        return next((node for node in found if _label(node) == label), found[0])

    def enter(self, label, value):
        widget = self.widget(label)
        return self.run(widget.set_value(str(value) if widget.type == "text_input" and value is not None else value))

    def press(self, label):
        return self.run(self.widget(label).click())

    def open_tab(self, name):
        """Of the tabs that the address names."""
        assert name in [tab.label for tab in self.app.tabs]
        self.app.query_params["tab"] = name
        return self.run()

    def upload(self, label, name, content):
        return self.enter(label, (name, content, "application/octet-stream"))

    def download_link(self, label):
        """Presses a download button, and returns the link that the browser would follow."""
        before = self._links
        fresh = self.press(label)._links - before
        assert fresh, self.text
        return fresh.pop()

    def download(self, label):
        status, content = fetch(self.download_link(label))
        assert status == 200, content
        return content

    @property
    def _links(self):
        return {link for node in self.app.get("html") for link in re.findall(r'"(/download/.+?)"', node.value)}


def finish_jobs(study):
    """Waits for the study's jobs. A page under ``AppTest`` does not run again by itself when they end."""
    for job in list_jobs(study):
        wait_for_job(study, job.id)


def fetch(link, cookie=""):
    """The status and the body with which the download route answers."""
    request = {"type": "http", "method": "GET", "path": link, "headers": [(b"cookie", cookie.encode())]}
    messages = []

    async def send(message):
        messages.append(message)

    asyncio.run(Router([DOWNLOAD_ROUTE])(request, asyncio.Queue().get, send))
    return messages[0]["status"], b"".join(message["body"] for message in messages[1:])


_WORDS = {"markdown", "caption", "text", "html", "title", "header", "subheader"}
_WORDS |= {"error", "warning", "info", "success", "toast"}


def _label(node):
    return _without_markup(getattr(node, "label", ""))


def _without_markup(text):
    text = re.sub(r"<(style|script)>.*?</\1>|</?[a-z][^>]*>", " ", text, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"\\(.)", r"\1", text)).split())


@pytest.fixture
def open_app():
    """``open_app(name, **address)`` gives a ``Page``. There is no request for the gate to judge."""
    with (
        mock.patch("radcore.ui.identity.admit"),
        mock.patch("radcore.ui.identity.user_with", return_value=LOCAL_USER),
        mock.patch.object(type(st.context), "cookies", {}),
    ):
        yield Page


@pytest.fixture
def signed_in(monkeypatch):
    """``signed_in(email)`` makes that the user of every page from then on."""
    return lambda email: monkeypatch.setattr("radcore.ui.page.current_user", lambda: User(email))
