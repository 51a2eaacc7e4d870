"""Without sign-in, only the browser of whoever started the server is served."""

import http.client
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.browser import browser, free_port, serving, tab, visit
from tests.support.needs import network_namespace

ROOT = Path(__file__).parents[2]
WEBSOCKET = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
STREAMLIT_RUN = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", "--server.headless", "true"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port = free_port()
    folder = tmp_path_factory.mktemp("elsewhere")
    environment = os.environ | {"RADCORE_WORKSPACE": str(folder)}
    with serving([*STREAMLIT_RUN, "--server.port", port], port, cwd=folder, env=environment) as running:
        yield running


def ask(server, path, headers):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    connection.request("GET", path, headers={"Cookie": server.cookie} | headers)
    return connection.getresponse()


def test_streamlit_run_listens_on_loopback_only(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_the_machines_own_browser_is_served(server):
    assert "default-src 'self'" in ask(server, "/", {}).getheader("Content-Security-Policy")
    assert ask(server, "/_stcore/stream", WEBSOCKET | {"Origin": server.url}).status == 101


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "radcore.example.org"},
        {"Host": "localhost:1"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "proto=https"},
        {"Origin": "http://localhost:1"},
    ],
    ids=str,
)
def test_a_proxy_or_another_name_gets_nothing(server, headers):
    for path in ("/", "/review", "/download/any"):
        response = ask(server, path, headers)
        assert response.status == 403
        assert b"--sign-in" in response.read()
    assert ask(server, "/_stcore/stream", WEBSOCKET | headers).status == 403


@pytest.mark.parametrize("guess", ["", "wrong", "%C3%A9"])
def test_another_login_on_the_machine_gets_nothing(server, guess):
    stranger = {"Cookie": server.cookie.replace(server.token, guess)}
    for path in ("/", f"/review?token={guess}", "/download/any", "/_stcore/metrics", "/_stcore/health/../metrics"):
        response = ask(server, path, stranger)
        assert (response.status, response.getheader("Set-Cookie")) == (403, None)
        assert b"printed" in response.read()
    assert ask(server, "/_stcore/stream", WEBSOCKET | stranger | {"Origin": server.url}).status == 403
    assert ask(server, "/_stcore/health", stranger).status == 200


def test_the_token_becomes_a_cookie_and_leaves_the_address(server):
    response = ask(server, f"/board?meeting=2&token={server.token}", {"Cookie": "", "Accept": "text/html"})
    assert response.getheader("Location") == f"{server.url}/board?meeting=2"
    assert response.getheader("Set-Cookie").startswith(f"{server.cookie}; HttpOnly")


def test_a_script_that_keeps_no_cookies_can_open_the_printed_address(server):
    response = ask(server, f"/?token={server.token}", {"Cookie": ""})
    assert (response.status, b'id="root"' in response.read()) == (200, True)
    assert f"{server.cookie}; HttpOnly" in response.getheader("Set-Cookie")


def test_the_command_opens_the_owners_browser_and_shows_the_token_to_nobody_else(tmp_path):
    opened, opener = tmp_path / "opened", tmp_path / "browser"
    opener.write_text(f'#!/bin/sh\necho "$@" > {opened}.part && mv {opened}.part {opened}')
    opener.chmod(0o700)
    desktop = {"BROWSER": str(opener), "HOME": str(tmp_path), "STREAMLIT_SERVER_HEADLESS": "false"}
    command = [sys.executable, "-m", "radcore", "app", "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | desktop) as process:
        try:
            address = process.stdout.readline().strip()
            token = address.removeprefix(f"http://127.0.0.1:{command[-1]}/?token=")
            assert token != address
            wait_until(opened.exists)
            argument = opened.read_text().strip()
            file = Path(urlsplit(argument).path)
            assert token not in argument
            assert file.stat().st_mode & 0o077 == 0
            with browser() as running, tab(running) as page:
                page.goto(argument, wait_until="commit")
                page.get_by_role("button", name="Open").first.wait_for()
                assert token not in page.url
            wait_until(lambda: not file.exists())
            # The command's own process is the server, so nothing outlives a kill of it.
            assert any(socket.status == "LISTEN" for socket in psutil.Process(process.pid).net_connections())
            assert token not in " ".join(psutil.Process(process.pid).cmdline())
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_command_refuses_another_address():
    command = [*network_namespace(), sys.executable, "-m", "radcore", "app", "--address", "0.0.0.0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "--sign-in FILE" in result.stderr


def test_streamlit_run_on_another_address_serves_nothing():
    script = 'ip link set lo up; "$@" >/dev/null & curl -s --retry 60 --retry-delay 1 --retry-connrefused $0; kill $!'
    server = [*STREAMLIT_RUN, "--server.address", "0.0.0.0", "--server.port", "8501"]
    command = [*network_namespace("ip", "curl"), "sh", "-c", script, "http://127.0.0.1:8501/", *server]
    assert "serves no data until sign-in" in subprocess.run(command, capture_output=True, text=True, timeout=90).stdout


def test_the_log_says_where_a_fault_or_a_warning_arose_but_not_what_it_quoted():
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", Path(__file__).with_name("faulty_app.py")]
    with serving([*command, "--server.port", port, "--server.headless", "true"], port, cwd=ROOT) as running:
        with visit(f"{running.url}/?patient=P-0417") as page:
            page.get_by_text("could not read").wait_for()
        log = running.log.read_text()
    assert all(word in log for word in ("UserWarning", "KeyError", "OSError", "faulty_app.py"))
    assert "P-0417" not in log
