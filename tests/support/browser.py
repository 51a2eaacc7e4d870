"""The real dashboard in real Chromium."""

import http.client
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.support.needs import program

LAPTOP, PROJECTOR = (1440, 900), (1920, 1080)
PATIENCE_MS = 90_000
_CHROMIUM_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# A run is awaited from the request for it until a run that began later has finished. Messages are protobuf.
_WATCH_RUNS = """
const fieldsOf = (data) => {
  const bytes = new Uint8Array(data.buffer ?? data, data.byteOffset, data.byteLength), fields = {};
  let at = 0;
  const number = () => {
    for (let value = 0, scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (!(bytes[at++] & 128)) return value;
    }
  };
  while (at < bytes.length) {
    const tag = number(), value = (fields[tag >> 3] = number());
    if ((tag & 7) === 2) at += value;
  }
  return fields;
};
window.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({ data }) => {
      const fields = fieldsOf(data);
      if (STARTED in fields && window.awaited === "start") window.awaited = "end";
      if (FINISHED in fields && fields[FINISHED] !== CUT_SHORT && window.awaited === "end") window.awaited = null;
    });
  }
  send(data) {
    if (REQUESTED in fieldsOf(data)) window.awaited = "start";
    super.send(data);
  }
};
"""
_PROTOCOL = {
    "REQUESTED": BackMsg.RERUN_SCRIPT_FIELD_NUMBER,
    "STARTED": ForwardMsg.NEW_SESSION_FIELD_NUMBER,
    "FINISHED": ForwardMsg.SCRIPT_FINISHED_FIELD_NUMBER,
    "CUT_SHORT": ForwardMsg.FINISHED_EARLY_FOR_RERUN,
}
# React sends an action's request, and draws an answer, within a frame or two of the browser's own time.
_SETTLED = """async (patience) => {
  const busy = () => window.awaited
    || document.querySelector('[data-testid=stApp]')?.dataset.testScriptState !== 'notRunning'
    || document.querySelector('[data-stale=true], [data-testid=stSkeleton], [data-testid=stAppSkeleton]');
  const deadline = performance.now() + patience;
  for (let quiet = 0; quiet < 4; quiet = busy() ? 0 : quiet + 1) {
    if (performance.now() > deadline) throw new Error('The page did not settle');
    await new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
  }
}"""
# A list closes when the page scrolls, as it does to bring its box into view and while an expander opens.
_AT_REST = """async (box) => {
  box.scrollIntoView({ block: 'center', behavior: 'instant' });
  const place = () => JSON.stringify(box.getBoundingClientRect());
  const opening = () => document.getAnimations().some((one) => one.effect.target.matches('details'));
  for (let still = 0, last; still < 3; ) {
    last = place();
    await new Promise(requestAnimationFrame);
    still = place() === last && !opening() ? still + 1 : 0;
  }
}"""

expect.set_options(timeout=PATIENCE_MS)


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    log: Path

    @property
    def token(self):
        """The launch token that the server has printed, if any."""
        printed = re.search(r"\?token=(\S+)", self.log.read_text())
        return printed and printed[1]

    @property
    def cookie(self):
        """What the owner's browser sends, for a client that is no browser."""
        return f"radcore-{urlsplit(self.url).port}={self.token}"


_servers = {}  # those that are running, by port


def chromium():
    return program("chromium", "chromium-browser", "google-chrome")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, **options):
    """Runs a server for as long as the block lasts."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "server.log")).open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, **options)
        try:
            url = f"http://localhost:{port}"
            _wait_until_answering(port, process, log)
            _servers[port] = Server(url, process, log)
            yield _servers[port]
        finally:
            _servers.pop(port, None)
            process.kill()
            process.wait()
            print(log.read_text())  # pytest shows it when the test fails


def dashboard(workspace, *arguments, port=None):
    """``radcore app`` on a free port."""
    port = port or free_port()
    command = [sys.executable, "-m", "radcore", "app", "--port", port, "--workspace", workspace, *arguments]
    return serving(command, port, env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"})


def _wait_until_answering(port, process, log):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/").close()
        except (urllib.error.HTTPError, http.client.HTTPException, ConnectionResetError):  # the last two under TLS
            return
        except OSError:
            time.sleep(0.05)
        else:
            return
    raise AssertionError(f"The server did not start:\n{log.read_text()}")


@contextmanager
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=_CHROMIUM_FLAGS)


@contextmanager
def tab(running, size=LAPTOP, dark=False):
    """A page with cookies of its own. It fails on leaving if it asked any other machine, or shows a fault."""
    viewport = {"width": size[0], "height": size[1]}
    scheme = "dark" if dark else "light"
    with running.new_context(viewport=viewport, color_scheme=scheme, ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(f"{{ const {{ {', '.join(_PROTOCOL)} }} = {_PROTOCOL}; {_WATCH_RUNS} }}")
        requested, script_errors = [], []
        context.on("request", lambda request: requested.append(request.url))
        page = context.new_page()
        page.on("pageerror", lambda error: script_errors.append(error))
        yield page
        assert not (outside := list(filter(_leaves_machine, requested))), outside
        assert not script_errors
        assert_no_fault(page)


def _leaves_machine(url):
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and parts.hostname not in ("localhost", "127.0.0.1")


@contextmanager
def visit(url, size=LAPTOP, dark=False):
    with browser() as running, tab(running, size, dark) as page:
        go(page, url)
        yield page


def present_token(page, url):
    """Makes the page's browser the owner's, as opening the printed address does."""
    if (server := _servers.get(urlsplit(url).port)) and server.token:
        page.request.get(urljoin(url, f"/?token={server.token}"), max_redirects=0)


def go(page, url):
    present_token(page, url)
    page.goto(url)
    page.locator("[data-testid=stMain] [data-testid=stElementContainer]:visible").first.wait_for()
    settle(page)


def settle(page):
    """Waits until the page has finished the run that the last action started."""
    page.evaluate(_SETTLED, PATIENCE_MS)
    assert_no_fault(page)


def assert_no_fault(page):
    assert not page.get_by_test_id("stException").count()
    assert not page.get_by_text("met a fault of its own").count()


def open_page(page, title):
    page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
    settle(page)


def open_tab(page, name):
    page.get_by_role("tab", name=name).first.click()
    settle(page)


def unfold(page, label):
    """Opens an expander, unless it is open."""
    heading = page.locator("summary", has_text=label).first
    if not heading.evaluate("(summary) => summary.parentElement.open"):
        heading.click()
    heading.evaluate(_AT_REST)


def open_view(page, name):
    """Picks from a segmented control."""
    page.get_by_test_id("stButtonGroup").get_by_text(name, exact=True).click()
    settle(page)


def tick(page, label):
    """A checkbox, a toggle or a radio button, by keyboard."""
    box, toggle, radio = (page.get_by_role(role, name=label) for role in ("checkbox", "switch", "radio"))
    box.or_(toggle).or_(radio).first.press("Space")
    settle(page)


def press(page, label):
    page.get_by_role("button", name=label).first.click()
    settle(page)


def choose(page, label, option):
    """Picks from a select box."""
    box = page.get_by_role("combobox", name=label).first
    box.evaluate(_AT_REST)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def enter(page, label, text):
    field = page.get_by_label(label).and_(page.locator("input, textarea")).first
    field.fill(str(text))
    field.press("Tab")
    settle(page)


def downloaded(page, label):
    """The bytes behind a download button."""
    with page.expect_download() as waiting:
        page.get_by_role("button", name=label).first.click()
    settle(page)
    return Path(waiting.value.path()).read_bytes()


def sent_to(page):
    """Everything that the server says to this page over its websocket."""
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", frames.append))
    return frames


def choose_several(page, label, options):
    for option in options:
        choose(page, label, option)
        page.keyboard.press("Escape")


def strike(page, key):
    page.keyboard.press(key)
    settle(page)
