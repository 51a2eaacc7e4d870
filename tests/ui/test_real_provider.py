"""Signing in, out and running out against a provider that is not the tests' own."""

import time

import pytest
from playwright.sync_api import expect

from radcore.services.access import User
from radcore.services.studies.lifecycle import create_study
from tests.support.browser import PATIENCE_MS, browser, free_port, settle
from tests.support.department import department
from tests.support.glewlwyd import PASSWORD, glewlwyd

pytestmark = pytest.mark.soak

PEOPLE = {"ann": ("ann@example.org", True), "bob": ("ann@example.org", False)}
SESSION_SECONDS, IDLE_SECONDS = 50, 25


def sign_in(page, name):
    """The provider must ask for the password each time, though it still knows the browser."""
    page.get_by_role("button", name="Sign in").click()
    page.locator("#username").fill(name)
    page.locator("#password").fill(PASSWORD)
    page.keyboard.press("Enter")
    grant, onward = (page.get_by_role("button", name=label) for label in ("Grant access", "Continue"))
    onward.first.wait_for()
    if grant.count():
        with page.expect_response(lambda response: response.request.method == "PUT"):
            grant.click()
    onward.first.click()
    return time.monotonic()


def test_a_sign_in_ends_when_idle_after_its_hours_and_at_sign_out(tmp_path, private_workspace, monkeypatch):
    monkeypatch.setenv("RADCORE_USERS", "ann@example.org")
    study, port = create_study("Ann's study", User("ann@example.org")), free_port()
    limits = {"session_hours": SESSION_SECONDS / 3600, "idle_minutes": IDLE_SECONDS / 60}
    (tmp_path / "provider").mkdir()
    with glewlwyd(tmp_path / "provider", f"https://localhost:{port}/oauth2callback", PEOPLE) as (issuer, certificate):
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with department(tmp_path, private_workspace, issuer, port, **limits) as url, browser() as running:
            page, other = (running.new_page(ignore_https_errors=True) for _ in range(2))
            ended, address = page.get_by_text("Your sign-in has ended"), f"{url}/study?study={study.id}"
            page.set_default_timeout(PATIENCE_MS)
            other.goto(address)
            sign_in(other, "bob")
            expect(other.get_by_role("alert")).to_contain_text("no verified e-mail address")

            page.goto(address)
            start = sign_in(page, "ann")
            page.get_by_text("Signed in as ann@").wait_for()
            ended.wait_for()
            assert IDLE_SECONDS - 1 < time.monotonic() - start < SESSION_SECONDS - 5

            start = sign_in(page, "ann")
            page.get_by_role("heading", name="Study settings").wait_for()
            while not ended.count():
                assert time.monotonic() - start < SESSION_SECONDS + 15
                page.keyboard.press("Shift")
                page.wait_for_timeout(500)
            assert time.monotonic() - start > SESSION_SECONDS - 1

            sign_in(page, "ann")
            page.get_by_role("button", name="Sign out").wait_for()
            settle(page)
            page.get_by_role("button", name="Sign out").click()
            page.get_by_role("heading", name="End session").wait_for()
            assert page.request.get(f"{url}/auth/watch").status == 403
    assert issuer in (private_workspace / "accounts.toml").read_text()
