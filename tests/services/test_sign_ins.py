"""Who is let in on a provider's word, as whom, and for how long."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from starlette.responses import StreamingResponse

from radcore.domain.findings import Refusal
from radcore.services.access import Role, Study, User
from radcore.services.ingest.staging import server_folder
from radcore.services.server.exposure import sign_in_settings
from radcore.services.server.sign_ins import find_sign_in, start_sign_in
from radcore.services.studies.lifecycle import create_study, set_member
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
    return create_study("Ann's study", User(ANN))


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


def test_the_operator_binds_an_address_with_the_lines_that_the_user_was_shown(accounts):
    first = signing_in()
    lines = refusal_of(signing_in, sub="2", email_verified=None).remedy.partition("\n\n")[2]
    accounts.write_text(f'# Ann has a new account.\n["Ann@example.org"]\n{lines}', encoding="utf-8-sig")
    assert find_sign_in(first.key) is None
    assert signing_in(sub="2", email=None).user.email == ANN
    assert refusal_of(signing_in).code == "address-taken"
    create_study("Bob's study", User("bob@example.org"))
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
