"""Who is let in on a provider's word, as whom, and for how long."""

import asyncio
import io
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from radcore.domain.findings import Refusal
from radcore.services.access import Right, Role, Study, User
from radcore.services.ingest.staging import server_folder
from radcore.services.server.exposure import sign_in_settings
from radcore.services.server.sign_ins import find_sign_in, notes_for_operator, start_sign_in
from radcore.services.studies.archive import export_study, import_study
from radcore.services.studies.lifecycle import create_study, list_studies, set_member
from radcore.services.upload.proposed import propose_import
from radcore.ui.server.watch import while_signed_in
from tests.support.department import documented
from tests.support.studies import write_cohort

ANN, ISSUER = "ann@example.org", "https://login.example.org"
AUTH = {
    "redirect_uri": "https://radcore.example.org/oauth2callback",
    "cookie_secret": "x" * 32,
    "client_id": "radcore",
    "client_secret": "secret",
    "server_metadata_url": f"{ISSUER}/.well-known/openid-configuration",
}


@pytest.fixture(autouse=True)
def study():
    """Ann's, from before any address was bound."""
    set_member(made := create_study("Ann's study"), ANN, Role.ADMINISTER)
    return Study(made.folder, User(ANN))


@pytest.fixture
def accounts(private_workspace):
    return private_workspace / "accounts.toml"


def signing_in(**changes):
    claims = {"iss": ISSUER, "sub": "1", "email": ANN, "email_verified": True} | changes
    given = {name: value for name, value in claims.items() if value is not None}
    return start_sign_in(given, sign_in_settings({"auth": AUTH}))


def refusal_of(action, *arguments, **options):
    with pytest.raises(Refusal) as caught:
        action(*arguments, **options)
    return caught.value.finding


@pytest.mark.parametrize("claims", [{}, {"email_verified": "true"}, {"email_verified": None, "xms_edov": True}])
def test_a_member_keeps_their_access_and_their_account_keeps_its_address(claims):
    assert signing_in(email="Ann@Example.org", **claims).user.email == ANN
    assert signing_in(email="boss@example.org", email_verified=None).user.email == ANN
    for other in ({"sub": "2"}, {"iss": "https://other.example.org"}):
        assert refusal_of(signing_in, **other).code == "address-taken"


@pytest.mark.parametrize(
    "claims",
    [
        {"email_verified": None},
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": None, "xms_edov": False},
        {"email_verified": False, "xms_edov": True},
        {"email": None, "preferred_username": ANN},
        {"email": "\N{KELVIN SIGN}im@example.org"},
    ],
    ids=str,
)
def test_an_address_that_nobody_vouches_for_opens_and_binds_nothing(study, accounts, claims):
    set_member(study, "kim@example.org", Role.READ)
    assert refusal_of(signing_in, **claims).code == "unverified-email"
    assert not accounts.exists()


@pytest.mark.parametrize(
    ("claims", "doubt"),
    [
        ({"email_verified": None}, f"does not say whether {ANN} is verified"),
        ({"email_verified": False}, f"says that {ANN} is not verified"),
        ({"email": None}, "gives no address"),
    ],
)
def test_the_refusal_names_the_address_and_what_the_provider_said_of_it(claims, doubt):
    assert doubt in refusal_of(signing_in, **claims).message


def test_the_operator_is_told_at_the_start_whom_the_server_will_turn_away(accounts, monkeypatch):
    monkeypatch.setenv("RADCORE_ADMINS", "boss@example.org, @example.org")
    monkeypatch.setenv("RADCORE_USERS", "example.org *@example.org")
    *nobody, unbound = notes_for_operator(has_data_roots=True)
    assert [note.partition(" names nobody")[0] for note in nobody] == [
        "@example.org in RADCORE_ADMINS",
        "*@example.org in RADCORE_USERS",
        "example.org in RADCORE_USERS",
        "RADCORE_USERS",
        "RADCORE_DATA_ROOT_USERS",
    ]
    assert str(accounts) in unbound
    for right in Right:
        monkeypatch.setenv(right.value, ANN)
    signing_in()
    assert not list(notes_for_operator(has_data_roots=True))


def test_a_domain_among_the_administrators_opens_no_study(study, monkeypatch):
    monkeypatch.setenv("RADCORE_ADMINS", "@example.org")
    assert list_studies(User("bob@example.org")) == []


def test_only_those_whom_the_operator_names_start_or_import_a_study(study, tmp_path, monkeypatch):
    export_study(study, archive := tmp_path / "study.zip")
    ways = (
        lambda: create_study("Another", study.user),
        lambda: import_study(io.BytesIO(archive.read_bytes()), archive.name, study.user),
    )
    assert all("RADCORE_USERS" in refusal_of(way).remedy for way in ways)
    assert len(list_studies()) == 1
    monkeypatch.setenv("RADCORE_USERS", ANN)
    assert [way().role for way in ways] == [Role.ADMINISTER] * 2


def test_saving_the_file_in_an_editor_signs_nobody_out(accounts):
    sign_in, text = signing_in(), accounts.read_text()
    for step in (lambda: accounts.write_text(""), accounts.unlink, lambda: accounts.write_text(text)):
        step()
        assert find_sign_in(sign_in.key) is sign_in


def test_the_operator_binds_an_address_with_the_lines_that_the_user_was_shown(study, accounts):
    first = signing_in()
    lines = refusal_of(signing_in, sub="2", email_verified=None).remedy.partition("\n\n")[2]
    accounts.write_text(f'# Ann has a new account.\n["Ann@example.org"]\n{lines}', encoding="utf-8-sig")
    assert find_sign_in(first.key) is None
    assert signing_in(sub="2", email=None).user.email == ANN
    assert refusal_of(signing_in).code == "address-taken"
    set_member(study, "bob@example.org", Role.READ)
    signing_in(sub="3", email="bob@example.org")
    assert accounts.read_text().startswith("# Ann has a new account.")
    assert signing_in(sub="2", email=None).user.email == ANN


def test_the_guides_example_binds_an_address(accounts):
    accounts.write_text(documented("toml title=accounts.toml"))
    assert signing_in(sub="f81d4fae-7dec-11d0-a765-00a0c91e6bf6", email=None).user.email == ANN


@pytest.mark.parametrize("slip", ["[", 'x = "y"', '["x"]\nissuer = "i"\nsubject = 1', f'["{ANN}"]'])
def test_a_slip_in_the_file_lets_nobody_new_in_and_throws_nobody_out(accounts, slip):
    sign_in = signing_in()
    accounts.write_text(text := accounts.read_text() + slip)
    assert refusal_of(signing_in, sub="2").code == "accounts-unreadable"
    assert find_sign_in(sign_in.key) is sign_in
    assert accounts.read_text() == text


def test_of_accounts_that_claim_one_address_at_once_only_one_gets_it():
    def attempt(subject):
        with suppress(Refusal):
            return signing_in(sub=subject)

    with ThreadPoolExecutor(8) as threads:
        assert len(list(filter(None, threads.map(attempt, "12345678")))) == 1


@pytest.mark.parametrize(
    ("variable", "names"),
    [
        ("RADCORE_USERS", "x@y.org, Bob@example.org"),
        ("RADCORE_USERS", "@example.org"),
        ("RADCORE_ADMINS", "bob@example.org"),
    ],
)
def test_only_members_and_those_whom_the_operator_names_may_enter(monkeypatch, variable, names):
    assert "RADCORE_USERS" in refusal_of(signing_in, email="bob@example.org").remedy
    monkeypatch.setenv(variable, names)
    assert signing_in(email="bob@example.org").user.email == "bob@example.org"
    assert refusal_of(signing_in, sub="2", email="bob@not-example.org").code == "not-allowed"
    assert signing_in(sub="3").user.email == ANN


def test_only_those_whom_the_operator_names_may_read_the_data_roots(study, tmp_path, monkeypatch):
    write_cohort(folder := tmp_path / "data", 1)
    monkeypatch.setenv("RADCORE_DATA_ROOTS", str(folder))
    monkeypatch.setenv("RADCORE_USERS", ANN)
    for service in (server_folder, propose_import):
        assert "RADCORE_DATA_ROOT_USERS" in refusal_of(service, study, folder).remedy
    assert server_folder(Study(study.folder, User(None)), folder) == folder
    monkeypatch.setenv("RADCORE_DATA_ROOT_USERS", ANN)
    assert propose_import(study, server_folder(study, folder))


def test_a_sign_in_ends_after_half_an_hour_without_use_or_after_a_working_day(monkeypatch):
    start, idle, busy = time.time(), signing_in(), signing_in()
    live = {}
    for minutes in (29, 31, *range(50, 600, 20), 599, 601):
        monkeypatch.setattr(time, "time", lambda minutes=minutes: start + 60 * minutes)
        busy.note_use()
        live[minutes] = [bool(find_sign_in(one.key)) for one in (idle, busy)]
    assert [live[minutes] for minutes in (29, 31, 599, 601)] == [
        [True, True],
        [False, True],
        [False, True],
        [False] * 2,
    ]
    idle.note_use()
    assert not idle.is_live


def test_a_transfer_under_way_stops_with_its_sign_in():
    sign_in, sent = signing_in(), []

    async def send(message):
        sent.append(message.get("body"))
        if sent[-1] == b"second":
            sign_in.end()

    transfer = while_signed_in(StreamingResponse([b"first", b"second", b"third"]), sign_in)
    asyncio.run(transfer({"type": "http", "method": "GET", "path": "/download/x"}, asyncio.Queue().get, send))
    assert sent == [None, b"first", b"second"]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_transfer_that_outlasts_the_idle_limit_goes_on_to_its_end(monkeypatch, method):
    sign_in, start, sent = signing_in(), time.time(), []

    def pieces():
        for minutes in (20, 40, 60):
            monkeypatch.setattr(time, "time", lambda minutes=minutes: start + 60 * minutes)
            yield b"x"

    async def receive():
        return {"type": "http.request", "body": (piece := next(uploaded, b"")), "more_body": bool(piece)}

    async def send(message):
        sent.append(message.get("body", b""))

    async def echo(scope, receive, send):
        await Response(await Request(scope, receive).body())(scope, receive, send)

    uploaded = pieces()
    app, listen = (echo, receive) if method == "POST" else (StreamingResponse(pieces()), asyncio.Queue().get)
    asyncio.run(while_signed_in(app, sign_in)({"type": "http", "method": method, "path": "/x"}, listen, send))
    assert b"".join(sent) == b"xxx"


@pytest.mark.parametrize(
    "change",
    [
        {"redirect_uri": "http://radcore.example.org/oauth2callback"},
        {"redirect_uri": "https://example.org/radcore/oauth2callback"},
        {"server_metadata_url": "http://login.example.org/"},
        {"cookie_secret": "short"},
        {"client_id": ""},
        {"idle_minutes": "30"},
        {"session_hours": 0},
    ],
    ids=str,
)
def test_unsafe_or_mistaken_settings_are_refused_by_name(change):
    assert next(iter(change)) in refusal_of(sign_in_settings, {"auth": AUTH | change}).message
