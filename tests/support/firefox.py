"""The installed Firefox over WebDriver BiDi, on a screen of its own. Playwright drives only the newest releases."""

import itertools
import json
import os
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.browser import PATIENCE_MS, free_port, serving
from tests.support.needs import program

ENTER, HOME, PAGE_UP = "\ue007", "\ue011", "\ue00e"
# Firefox would otherwise call its maker's services.
_OFFLINE = {"network.dns.disabled": "true", "network.trr.mode": 5, "network.proxy.type": 0}
# Components keep their parts in shadow roots.
_PRELUDE = """
const all = (selector, root = document) => [...root.querySelectorAll(selector),
  ...[...root.querySelectorAll("*")].flatMap((node) => (node.shadowRoot ? all(selector, node.shadowRoot) : []))];
const $ = (selector) => all(selector)[0];
await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
"""
# What a file manager does: a window from which its arguments can be dragged.
_FILE_MANAGER = """
import sys, gi
gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, Gtk
window = Gtk.Window(type=Gtk.WindowType.POPUP)
window.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, [], Gdk.DragAction.COPY)
window.drag_source_add_uri_targets()
window.connect("drag-data-get", lambda _, __, data, *___: data.set_uris(sys.argv[1:]))
window.connect("map-event", lambda *_: print("shown", flush=True))
window.connect("drag-end", Gtk.main_quit)
window.move(1500, 0)
window.show_all()
Gtk.main()
"""


class Firefox:
    """One tab. A script may use ``$`` and ``all`` to find elements."""

    def __init__(self, socket, screen):
        self.socket, self.screen, self.numbers, self.faults = socket, screen, itertools.count(), []
        self.command("session.new", capabilities={})
        self.command("session.subscribe", events=["log.entryAdded"])
        self.context = self.command("browsingContext.getTree")["contexts"][0]["context"]

    def command(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        while (answer := json.loads(self.socket.recv(PATIENCE_MS / 1000)))["type"] == "event":
            if answer["params"]["type"] == "javascript" and answer["params"]["level"] == "error":
                self.faults.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def go(self, url):
        self.command("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def value(self, expression):
        return json.loads(self._evaluate(f"JSON.stringify((await ({expression})) ?? null)")["value"])

    def wait_for(self, expression):
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not (found := self.value(expression)):
            assert time.monotonic() < deadline, (expression, self.faults, self.value("document.body.innerText"))
            time.sleep(0.2)
        return found

    def middle(self, element):
        self.wait_for(f"!!{element}")
        self.value(f"{element}.scrollIntoView({{ block: 'nearest', behavior: 'instant' }})")
        box = self.value(f"{element}.getBoundingClientRect()")
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def drag(self, first, *rest):
        """With one place, a click."""
        start, *moves = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (first, *rest))
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [start, down, *moves, up])

    def wheel(self, place, pixels):
        self._perform("wheel", [{"type": "scroll", "x": place[0], "y": place[1], "deltaX": 0, "deltaY": pixels}])

    def type(self, keys):
        self._perform("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def choose_files(self, element, *paths):
        shared = {"sharedId": self._evaluate(element)["sharedId"]}
        self.command("input.setFiles", context=self.context, element=shared, files=list(map(str, paths)))

    def drop(self, element, *paths):
        """From another program's window, by the desktop's own drag and drop."""
        (x, y), (left, top) = self.middle(element), self.value("[mozInnerScreenX, mozInnerScreenY]")
        x, y = round(x + left), round(y + top)
        way = f"mousemove 1560 60 mousedown 1 sleep 0.5 mousemove 1520 90 sleep 0.5 mousemove {x + 9} {y} sleep 1"
        command = [program("/usr/bin/python3"), "-c", _FILE_MANAGER, *(path.as_uri() for path in paths)]
        with subprocess.Popen(command, env=self.screen, stdout=subprocess.PIPE) as source:
            try:
                assert source.stdout.readline(), "It needs Debian's python3-gi and gir1.2-gtk-3.0."
                steps = f"{way} mousemove {x + 4} {y} sleep 1 mousemove {x} {y} sleep 1 mouseup 1".split()
                subprocess.run([program("xdotool"), *steps], env=self.screen, check=True)
                source.wait(30)
            finally:
                source.kill()

    def _evaluate(self, expression):
        script = f"(async () => {{ {_PRELUDE} return {expression}; }})()"
        answer = self.command("script.evaluate", expression=script, target={"context": self.context}, awaitPromise=True)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return answer["result"]

    def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.command("input.performActions", context=self.context, actions=[source])


@contextmanager
def firefox(profile):
    port = free_port()
    (profile / "user.js").write_text("".join(f'user_pref("{name}", {value});\n' for name, value in _OFFLINE.items()))
    command = [program("firefox-esr", "firefox"), "--profile", profile, "--remote-debugging-port", port]
    display = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1700x1000x24"]
    with subprocess.Popen(display, stdout=subprocess.PIPE, text=True) as x_server:
        try:
            screen = os.environ | {"DISPLAY": f":{x_server.stdout.readline().strip()}", "GDK_BACKEND": "x11"}
            with (
                serving([*command, "--no-remote", "--width", "1440", "--height", "980"], port, env=screen) as running,
                connect(f"ws://127.0.0.1:{port}/session", max_size=None, proxy=None, ping_interval=None) as socket,
            ):
                yield (tab := Firefox(socket, screen))
                tab.command("browser.close")
                running.process.wait(30)
        finally:
            x_server.terminate()
