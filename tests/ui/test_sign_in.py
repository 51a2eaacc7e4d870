"""Several people on one server, through the TLS proxy and the provider that docs/deployment.md sets up."""

import io
import json
import ssl
import time
import uuid
import zipfile
from contextlib import contextmanager
from itertools import count
from urllib.parse import parse_qs

import httpx
import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from radcore.services.access import Role, User
from radcore.services.board.meetings import list_decisions
from radcore.services.studies.lifecycle import audit_trail, create_study, set_member
from radcore.ui.navigation import PAGES
from tests.support.browser import browser, downloaded, enter, go, sent_to, settle, tab
from tests.support.department import department, sign_in
from tests.support.journeys.board import decide
from tests.support.meetings import board_study, meeting_of
from tests.support.studies import patient_id, small_study

OWNER, READER, STRANGER = "owner@example.org", "reader@example.org", "stranger@example.org"
SECRETS = ("Small study", patient_id(1))
COOKIE = "__Host-radcore"
_HOURS = count(11)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("department")


@pytest.fixture(autouse=True)
def private_workspace(folder, monkeypatch):
    monkeypatch.setenv("RADCORE_WORKSPACE", str(folder / "workspace"))
    monkeypatch.setenv("RADCORE_USERS", "@example.org")


@pytest.fixture(scope="module")
def url(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RADCORE_USERS", "@example.org")
        patch.setenv("SSL_CERT_FILE", str(folder / "radcore.crt"))  # each exchange would load every public authority
        with department(folder, folder / "workspace") as address:
            yield address


@pytest.fixture(scope="module")
def running():
    with browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def tls(folder, url):
    return ssl.create_default_context(cafile=folder / "radcore.crt")


@pytest.fixture
def client(url, tls):
    with httpx.Client(base_url=url, verify=tls, follow_redirects=True, trust_env=False, timeout=60) as made:
        yield made


def answer_of(client, email, onward="/", /, **claims):
    """Where a sign-in ends."""
    form = client.get("/auth/login", params={"next": onward})
    return client.post(form.url, data={"email": f"{email} {json.dumps(claims)}"})


def is_signed_in(client):
    return client.get("/auth/watch").status_code == 200


@contextmanager
def stream(url, tls, key, session=""):
    protocols = ["streamlit", "none", session] if session else ["streamlit"]
    options = {"additional_headers": {"Cookie": f"{COOKIE}={key}"}, "subprotocols": protocols, "proxy": None}
    with connect(f"{url.replace('http', 'ws')}/_stcore/stream", ssl=tls, origin=url, **options) as socket:
        yield socket


def run_page(socket, name="", query=""):
    """The frames that a browser would get."""
    socket.send(BackMsg(rerun_script={"page_name": name, "query_string": query}).SerializeToString())
    frames = [socket.recv(60)]
    while not ForwardMsg.FromString(frames[-1]).HasField("script_finished"):
        frames.append(socket.recv(60))
    return frames


def session_of(socket):
    """Runs Home, and gives the id of Streamlit's session."""
    messages = map(ForwardMsg.FromString, run_page(socket))
    return next(one.new_session.initialize.session_id for one in messages if one.HasField("new_session"))


def key_of(page):
    return next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == COOKIE)


def holds_a_secret(frames):
    return any(secret.encode() in frame for frame in frames for secret in SECRETS)


def test_a_study_reaches_its_members_and_nobody_else(running, url, tls):
    study = small_study(user=User(OWNER))
    set_member(study, READER, Role.READ)
    create_study("Another study", User(STRANGER))
    pages, query = PAGES.keys() - {"home"}, f"study={study.id}&patient={patient_id(1)}"

    with tab(running) as owner, tab(running) as other:
        sign_in(owner, f"{url}/study?study={study.id}", OWNER)
        assert "study.sqlite" in zipfile.ZipFile(io.BytesIO(downloaded(owner, "archive"))).namelist()
        owner.evaluate("() => { window.radcoreFetch = (link) => { window.held = link } }")

        def assert_link_is_the_owners_alone():
            owner.evaluate("() => { window.held = null }")
            owner.get_by_role("button", name="archive").click()
            link = url + owner.wait_for_function("() => window.held").json_value()
            assert [page.request.get(link).status for page in (other, owner, owner)] == [403, 200, 403]

        frames = sent_to(other)
        for name in pages:
            other.goto(f"{url}/{name}?{query}")
            expect(other.get_by_role("button", name="Sign in")).to_be_visible()
        assert_link_is_the_owners_alone()

        sign_in(other, f"{url}/study?{query}", STRANGER)
        expect(other.get_by_role("alert")).to_contain_text("It does not exist, or you have no access")
        for name in pages:
            with stream(url, tls, key_of(other)) as socket:  # a new session, as a link begins one
                sent = run_page(socket, name, query)
            assert all(words.encode() in b"".join(sent) for words in (f"{PAGES[name].title} · ", "you have no access"))
            frames += sent
        assert_link_is_the_owners_alone()
        assert not holds_a_secret(frames)

        # A tab that sleeps through a change of user does not go on showing the last one's page.
        other.route("**/auth/watch*", lambda route: route.abort())
        with other.expect_event("requestfailed"):
            other.request.post(f"{url}/auth/logout")
        other.request.post(other.request.get(f"{url}/auth/login").url, form={"email": READER})
        other.unroute("**/auth/watch*")
        other.get_by_text("Signed in as reader").wait_for()
        settle(other)
        assert holds_a_secret(frames)
        assert not other.get_by_role("button", name="archive").count()

    entries = {(entry.user, entry.action) for entry in audit_trail(study)}
    assert {(OWNER, "exported the study"), (READER, "opened the study")} <= entries
    assert STRANGER not in {user for user, _ in entries}


def test_a_link_to_a_meeting_ends_on_it_and_signing_out_clears_every_tab(running, url):
    study, chair = board_study(), "chair@elsewhere.example"  # a member, though RADCORE_USERS does not name them
    set_member(study, chair, Role.EDIT)
    meeting_of(study, "Ann-1", "Bob-2")
    with tab(running) as page:
        page.goto(f"{url}/board?study={study.id}&meeting=1&item=2")
        for typed in ("unverified@example.org", chair):  # also after a failed attempt
            page.get_by_role("button", name="Sign in").click()
            page.get_by_label("E-mail").fill(typed)
            page.get_by_role("button", name="Continue").click()
        page.get_by_text("Question on Bob-2").wait_for()
        settle(page)
        decide(page, "Resect")
        assert len(list_decisions(study)) == 1
        cookies = page.context.cookies(url)
        assert all(cookie["secure"] for cookie in cookies)
        assert [(one["httpOnly"], one["expires"]) for one in cookies if one["name"] == COOKIE] == [(True, -1)]

        go(other := page.context.new_page(), url)
        expect(other.get_by_text("To start a study of your own, ask")).to_be_visible()
        assert not other.get_by_role("button", name="Start the study").count()
        with other.expect_request(lambda request: "/logout?" in request.url and "id_token_hint" in request.url):
            other.get_by_role("button", name="Sign out").click()
        for each in (other, page):
            each.get_by_role("button", name="Sign in").wait_for()
        assert "Bob-2" not in page.content()


def test_signing_out_ends_the_open_sockets_and_the_old_cookie(client, url, tls):
    answer_of(client, OWNER)
    key = client.cookies[COOKIE]
    with stream(url, tls, key) as socket:
        session_of(socket)
        assert client.post("/auth/logout", headers={"Origin": "https://localhost:1"}).status_code == 403
        assert client.get("/auth/logout").status_code == 405
        assert is_signed_in(client)
        client.post("/auth/logout", follow_redirects=False)
        with pytest.raises(ConnectionClosed):
            session_of(socket)
    with pytest.raises(InvalidStatus, match="403"), stream(url, tls, key):
        pass
    for path in ("/upload/any/0", "/contour/any/keep", "/download/any", "/_stcore/upload_file/any/any"):
        answer = client.post(path, headers={"Cookie": f"{COOKIE}={key}"})
        assert (answer.status_code, answer.text) == (403, "You are not signed in. Reload the page to sign in.")


def test_a_sleeping_tab_takes_up_its_session_but_the_next_person_does_not(client, url, tls):
    answer_of(client, OWNER)
    with stream(url, tls, client.cookies[COOKIE]) as socket:
        session = session_of(socket)
    with stream(url, tls, client.cookies[COOKIE], session) as socket:
        assert session_of(socket) == session
    client.post("/auth/logout")
    answer_of(client, STRANGER)
    with stream(url, tls, client.cookies[COOKIE], session) as socket:
        assert session_of(socket) != session


def test_two_tabs_that_sign_in_at_once_reach_their_own_pages_and_leave_one_sign_in(client, url):
    pages, keys = ("/cases?patient=A%26B", "/board?meeting=2"), []
    forms = [client.get("/auth/login", params={"next": page}).url for page in pages]
    for page, form in zip(pages, forms, strict=True):
        answer = client.post(form, data={"email": OWNER})
        assert answer.url == url + page
        keys.append(client.cookies[COOKIE])
    assert client.get(answer.history[-1].url).url == f"{url}/"  # Back
    statuses = [client.get("/auth/watch", headers={"Cookie": f"{COOKIE}={key}"}).status_code for key in keys]
    assert statuses == [403, 200]
    assert parse_qs(forms[0].query.decode())["prompt"] == ["login"]


@pytest.mark.parametrize("groups", [0, 20, 500])
def test_the_proxy_carries_a_user_with_many_groups(client, url, tls, groups):
    onward = "/summary?" + "&".join(f"where={number:030}" for number in range(100))
    for _ in range(3):
        client.get("/auth/login", params={"next": onward}).raise_for_status()
    answer = answer_of(client, OWNER, onward, groups=[str(uuid.uuid4()) for _ in range(groups)])
    assert (answer.status_code, answer.url.path) == (200, "/summary")
    with stream(url, tls, client.cookies[COOKIE]) as socket:
        assert session_of(socket)
    assert "Sign in with" in client.post("/auth/logout").text


@pytest.mark.parametrize("onward", ["//localhost:1/", "/\\localhost:1", "/\t/localhost:1", "https://localhost:1", ""])
def test_a_sign_in_ends_on_this_server(client, url, onward):
    answer_of(client, OWNER)
    assert client.get("/auth/login", params={"next": onward}, follow_redirects=False).headers["Location"] == "/"


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"refusal": {"error": "access_denied", "error_description": "<b>Not assigned"}}, "&lt;b&gt;Not assigned"),
        ({"email_verified": None}, "no verified e-mail address"),
        ({"email": "new@elsewhere.example"}, "add you to RADCORE_USERS"),
        ({"email_verified": None, "userinfo": {"status": 503}}, "subject = "),
        ({"another_key": True}, "bad_signature"),
        ({"exp": 1}, "expired"),
        ({"aud": "another-client"}, "aud"),
        ({"iss": "https://another.example"}, "iss"),
        ({"nonce": "another"}, "nonce"),
    ],
)
def test_a_failed_sign_in_says_why(client, claims, reason):
    answer = answer_of(client, "new@example.org", "/board?meeting=3", **claims)
    assert answer.status_code == 403
    assert reason in answer.text.partition('role="alert"')[2].partition("</div>")[0]
    assert 'value="/board?meeting=3"' in answer.text
    assert not is_signed_in(client)


def test_an_answer_that_this_browser_did_not_ask_for_signs_nobody_in(client):
    form = client.get("/auth/login").url
    client.cookies.clear()
    assert "in another browser" in client.post(form, data={"email": OWNER}).text
    assert not is_signed_in(client)


@pytest.mark.parametrize("left_out", ["email", "email_verified"])
def test_what_is_told_only_at_the_userinfo_endpoint_counts(client, left_out):
    told = {"email": (email := f"without_{left_out}@example.org"), "email_verified": True}
    answer_of(client, email, **{left_out: None}, userinfo=told | {"email_verified": None})
    assert not is_signed_in(client)
    answer_of(client, email, **{left_out: None}, userinfo=told)
    assert is_signed_in(client)


@pytest.fixture
def edit(folder, url, tls):
    """``edit(old, new)`` changes the guide's settings, which the server reads again when their file changes."""
    path = folder / "sign-in.toml"
    text = path.read_text().partition("\nsession_hours")[0]

    def write(old="", new=""):
        hours = next(_HOURS)  # the page that follows an ended sign-in quotes them
        path.with_suffix(".new").write_text(f"{text.replace(old, new)}\nsession_hours = {hours}")
        path.with_suffix(".new").replace(path)
        ended, deadline = {"headers": {"Cookie": f"{COOKIE}=x"}, "verify": tls, "trust_env": False}, time.time() + 60
        while f"{hours} hours" not in httpx.get(url, **ended).text:
            assert time.time() < deadline
            time.sleep(0.05)

    yield write
    write()


def test_a_wrong_secret_and_a_wrong_address_of_the_provider_are_named(client, edit):
    edit("CLIENT_SECRET", "mistyped")
    answer = answer_of(client, OWNER)
    assert "invalid_client" in answer.text
    assert "mistyped" not in answer.text
    edit("openid-configuration", "mistyped")
    assert "no usable answer" in client.get("/auth/login").text
    edit("/.well-known", "/common/v2.0/.well-known")
    assert "your own tenant" in client.get("/auth/login").text


def test_a_sign_in_lasts_while_it_is_used_and_what_was_typed_outlasts_it(running, url, tls, edit):
    edit("[auth]", "[auth]\nidle_minutes = 0.2")
    with tab(running) as used, tab(running) as left:
        sign_in(used, url, READER)
        used.mouse.move(500, 20)
        sign_in(left, url, OWNER)
        used.mouse.move(550, 20)
        enter(left, "Name of the study", "Half a na")
        with stream(url, tls, key_of(left)) as socket, pytest.raises(ConnectionClosed):
            for step in range(60):
                session_of(socket)  # a page that runs by itself, as it does to follow a job, is not in use
                used.mouse.move(600 + step, 20)  # which does not run the page
                time.sleep(0.5)
        assert used.request.get(f"{url}/auth/watch").ok  # though it is the older
        expect(left.get_by_text("Your sign-in has ended")).to_be_visible()
        sign_in(left, left.url, OWNER)
        expect(left.get_by_label("Name of the study")).to_have_value("Half a na")
