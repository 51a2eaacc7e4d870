"""The DICOMweb client against Orthanc, and against what goes wrong on the way to it."""

import json
import logging
import re
import subprocess
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radcore.pacs.multipart import parts_of
from radcore.services.access import User
from radcore.services.pacs.files import save_originals, series_rows
from radcore.services.pacs.search import find_examinations, view_examination
from radcore.services.pacs.use import Pacs
from radcore.services.studies.lifecycle import audit_trail, create_study
from tests.support.browser import free_port
from tests.support.needs import program
from tests.support.pacs import (
    IDENTIFYING,
    PASSWORD,
    USER,
    Reply,
    audit_entries,
    is_transfer,
    refusal_of,
    relay_to,
    traces_in,
)

PACS = Pacs()
JSON = {"Content-Type": "application/dicom+json"}


def uids(*arguments, **options):
    return [one.uid for one in find_examinations(PACS, *arguments, **options)]


def test_a_search_finds_exactly_that_patient_or_accession_the_newest_first(examine):
    old, new = examine("12/345", date="20190101"), examine("12/345", date="20210305")
    other = examine("12/3456")
    assert uids(" 12/345 ") == [new.study, old.study]
    assert uids(accession=old.accession) == uids("12/345", old.accession) == [old.study]
    assert uids("12/345", other.accession) == uids("nobody") == []
    [found] = find_examinations(PACS, accession=new.accession)
    assert (found.name, found.birth_date, found.date) == ("Zzyzx, Ünal", "1931-09-17", "2021-03-05")
    assert "Zzyzx" not in repr(found)
    assert refusal_of(uids, " ").code == "empty-search"


def test_what_is_typed_stays_text(examine, relay):
    first, second = examine(), examine()
    for typed in ("*", "MRN*", "MRN0000?", f"{first.patient}\\{second.patient}", "a\nb", "9" * 65):
        assert refusal_of(uids, typed).code == refusal_of(uids, accession=typed).code == "not-an-id"
    assert not relay.seen
    # Orthanc reads a comma as a list, and ignores letter case.
    for typed in (f"{first.patient},{second.patient}", first.patient.lower(), "x&PatientID=", "../../system#", "%2A"):
        relay.seen.clear()
        assert uids(typed) == []
        asked = urlsplit(relay.seen[0].path)
        assert (asked.path, parse_qs(asked.query)["PatientID"]) == ("/dicom-web/studies", [typed])


def test_an_archive_that_ignores_the_filter_shows_no_other_patient(examine, relay):
    wanted, _ = examine(), examine()
    relay.fault = lambda request, forward: forward(
        replace(request, path=re.sub("PatientID=MRN\\d+&", "", request.path))
    )
    assert uids(wanted.patient) == [wanted.study]


def test_every_page_of_a_reply_is_read(examine, relay):
    made = [examine("PAGED", has=("SEG", "RTSTRUCT", "localiser")) for _ in range(3)]
    relay.fault = lambda request, forward: forward(replace(request, path=f"{request.path}&limit=2"))
    rows = series_rows(PACS, "PAGED", "")
    assert {row[-1] for row in rows} == {one.SeriesInstanceUID for own in made for one in own.datasets}
    assert len(rows) == 12 and any("offset=2" in request.path for request in relay.seen)


def test_an_archive_that_cannot_page_is_not_asked_for_ever_nor_taken_for_complete(examine, relay):
    made = examine(has=("SEG", "localiser"))

    def first_page(request, forward, limit="", **headers):
        reply = forward(replace(request, path=re.sub(r"&offset=\d+", "", request.path) + limit))
        return replace(reply, headers=reply.headers | headers)

    relay.fault = first_page
    assert len(series_rows(PACS, made.patient, "")) == 3
    relay.fault = lambda *both: first_page(*both, "&limit=2")
    assert "2 of the examination's 3 series" in refusal_of(series_rows, PACS, made.patient, "").message
    relay.fault = lambda *both: first_page(*both, Warning="299 pacs: There are 7 additional results")
    assert refusal_of(uids, made.patient).code == "pacs-incomplete"


@pytest.mark.parametrize("reply", [Reply(204), Reply(200), Reply(200, b"[]", JSON)])
def test_an_empty_reply_is_no_match(relay, reply):
    relay.fault = lambda *_: reply
    assert uids("anyone") == []


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply(200, b"<html>Sign in, Zzyzx</html>"), "pacs-not-dicomweb"),
        (Reply(200, b'{"error": "Zzyzx"}', JSON), "pacs-not-dicomweb"),
        (Reply(200, b"[1]", JSON), "pacs-not-dicomweb"),
        (Reply(200, b'[{"00100020": {"vr": "LO", "Value": ["MRN"]}}]', JSON), "not-a-uid"),
        (Reply(200, b'[{"0010', JSON, cut_at=3), "pacs-broken"),
        (Reply(404), "pacs-not-found"),
        (Reply(503, b"Zzyzx"), "pacs-fault"),
    ],
)
def test_a_faulty_reply_is_refused_without_quoting_it_or_the_request(relay, reply, code):
    relay.fault = lambda *_: reply
    found = refusal_of(uids, "MRN")
    assert found.code == code and "MRN" not in str(found) and "Zzyzx" not in str(found)


def test_signing_in(examine, relay, monkeypatch, private_workspace):
    made = examine()
    monkeypatch.setenv("RADCORE_PACS_PASSWORD", "wrong-secret")
    found = refusal_of(uids, made.patient)
    assert found.code == "pacs-sign-in" and "wrong-secret" not in str(found)
    monkeypatch.setenv("RADCORE_PACS_TOKEN", "a.token")
    assert refusal_of(uids, made.patient).code == "pacs-setting"
    monkeypatch.delenv("RADCORE_PACS_USER")
    monkeypatch.delenv("RADCORE_PACS_PASSWORD")
    relay.fault = lambda *_: Reply(204)
    assert uids(made.patient) == []
    assert relay.seen[-1].headers["Authorization"] == "Bearer a.token"
    assert relay.seen[-1].headers["Host"] == relay.origin.removeprefix("http://")
    monkeypatch.setenv("RADCORE_PACS_TOKEN", "a.token\nX-Other: 1")
    assert "a.token" not in str(refusal_of(uids, made.patient))
    assert not traces_in(private_workspace, "wrong-secret", "a.token")


@pytest.mark.parametrize(
    "url", ["127.0.0.1/dicom-web", "file:///x", "http://", "http://127.0.0.1:x/", "http://a:secret@127.0.0.1/"]
)
def test_an_unusable_address_is_refused_and_not_repeated(url):
    found = refusal_of(find_examinations, Pacs(url=url), "MRN")
    assert found.code == "pacs-setting" and "secret" not in str(found) + repr(Pacs(url=url))


def test_a_connection_that_was_closed_unanswered_is_tried_once_more(examine, relay):
    made = examine()
    relay.fault = lambda request, forward: forward(request) if relay.seen[1:] else None
    assert uids(made.patient) == [made.study]
    relay.fault = lambda *_: None
    assert refusal_of(uids, made.patient).code == "pacs-broken"


def test_an_archive_that_is_down():
    found = refusal_of(find_examinations, Pacs(url=f"http://127.0.0.1:{free_port()}/dicom-web"), "MRN")
    assert found.code == "pacs-unreachable"


def test_a_certificate_is_trusted_only_if_the_operator_names_its_authority(examine, archive, tmp_path, monkeypatch):
    key, certificate, made = tmp_path / "key.pem", tmp_path / "certificate.pem", examine()
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pacs -addext"
    command = [program("openssl"), *options.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    with relay_to(archive, (certificate, key)) as secure:
        monkeypatch.setenv("RADCORE_PACS_URL", secure.url)
        assert refusal_of(uids, made.patient).code == "pacs-certificate" and not secure.seen
        monkeypatch.setenv("RADCORE_PACS_CA_FILE", str(certificate))
        assert uids(made.patient) == [made.study]


def test_no_redirect_address_in_a_reply_or_proxy_leads_elsewhere(examine, archive, relay, monkeypatch, tmp_path):
    made = examine()
    with relay_to(archive) as elsewhere:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.setenv(name, elsewhere.origin)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "")

        def pointing_elsewhere(request, forward):
            reply = forward(request)
            if is_transfer(request):
                return reply
            pointers = {"00081190": {"vr": "UR", "Value": [elsewhere.url]}}
            pointers["7FE00010"] = {"vr": "OW", "BulkDataURI": elsewhere.url}
            return replace(reply, body=json.dumps([one | pointers for one in json.loads(reply.body)]).encode())

        relay.fault = pointing_elsewhere
        [found] = find_examinations(PACS, made.patient)
        assert view_examination(PACS, found).offers[0].tile.picture
        assert save_originals(PACS, made.study, (), tmp_path / "out") == 25
        for status in (301, 302, 307):
            moved = Reply(status, headers={"Location": elsewhere.url})
            relay.fault = lambda *_, moved=moved: moved
            assert refusal_of(uids, made.patient).code == "pacs-redirect"
        relay.fault = lambda request, forward: moved if is_transfer(request) else forward(request)
        assert refusal_of(save_originals, PACS, made.study, (), tmp_path / "out").code == "pacs-redirect"
        assert not elsewhere.seen


def _without_last_part(reply):
    boundary = b"\r\n--" + reply.headers["Content-Type"].partition("boundary=")[2].encode()
    *parts, _, end = reply.body.split(boundary)
    return replace(reply, body=boundary.join([*parts, end]))


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda reply: replace(reply, cut_at=50_000), "broke off"),
        (lambda reply: replace(reply, body=reply.body[:-500]), "broke off"),  # Orthanc gives no length
        (lambda reply: replace(reply, cut_at=50_000, stalls=True), "silent for 0.5 seconds"),
        (lambda reply: replace(reply, status=206), "only some"),
        (_without_last_part, "23 of the series' 24 files"),
    ],
)
def test_a_transfer_that_stalls_or_breaks_leaves_no_part_of_a_series(
    examine, relay, monkeypatch, tmp_path, damage, says
):
    made = examine()
    monkeypatch.setenv("RADCORE_PACS_TIMEOUT", "0.5" if "silent" in says else "30")
    relay.fault = lambda request, forward: damage(forward(request)) if is_transfer(request) else forward(request)
    start = time.monotonic()
    assert says in refusal_of(save_originals, PACS, made.study, [made.series], tmp_path / "out").message
    assert time.monotonic() - start < 10 and not list((tmp_path / "out").iterdir())


def test_another_series_than_was_asked_for_is_not_written(examine, relay, tmp_path):
    made, other = examine(), examine()
    swapped = f"/dicom-web/studies/{other.study}/series/{other.series}"
    relay.fault = lambda request, forward: forward(replace(request, path=swapped) if is_transfer(request) else request)
    assert refusal_of(save_originals, PACS, made.study, [made.series], tmp_path / "out").code == "pacs-other-series"


@given(st.lists(st.binary(max_size=40), min_size=1, max_size=4), st.integers(1, 30), st.sampled_from([b"", b"x\r\n"]))
def test_parts_are_the_same_however_the_reply_is_chunked(parts, size, preamble):
    body = preamble + b"".join(b"--limit\r\nContent-Type: x\r\n\r\n" + part + b"\r\n" for part in parts) + b"--limit--"
    chunks = [body[at : at + size] for at in range(0, len(body), size)]
    assert list(parts_of('Multipart/Related; type="application/dicom"; boundary="limit"', chunks)) == parts


def test_only_those_whom_the_operator_names_reach_the_archive(examine, relay, monkeypatch, private_workspace):
    made, ann = examine(), Pacs(User("ann@example.org"))
    assert not ann.is_offered and refusal_of(find_examinations, ann, made.patient).code == "not-allowed"
    assert not relay.seen
    monkeypatch.setenv("RADCORE_PACS_USERS", "@example.org")
    assert ann.is_offered and find_examinations(ann, made.patient)
    monkeypatch.delenv("RADCORE_PACS_URL")
    assert not ann.is_offered and refusal_of(find_examinations, ann, made.patient).code == "no-pacs"
    entries = [
        (one["user"], one["study"], one["outcome"], one["examinations"]) for one in audit_entries(private_workspace)
    ]
    assert entries == [
        ("ann@example.org", None, "failed: not-allowed", []),
        ("ann@example.org", None, "done", [made.study]),
        ("ann@example.org", None, "failed: no-pacs", []),
    ]


def test_what_cannot_be_audited_is_not_done(relay, private_workspace):
    private_workspace.write_text("A file in the workspace's place")
    assert refusal_of(uids, "MRN").code == "cannot-write" and not relay.seen


def test_each_use_is_audited_and_nothing_typed_named_or_secret_is_kept_or_logged(examine, private_workspace, caplog):
    made, study = examine(), create_study("Clinic")
    caplog.set_level(logging.DEBUG)
    pacs = Pacs(study.user, study)
    find_examinations(pacs, "Zzyzx")  # a name, typed into the wrong field
    view_examination(pacs, *find_examinations(pacs, made.patient))
    expected = [
        ("searched the PACS", "0 examinations"),
        ("searched the PACS", "1 examination"),
        ("looked at an examination in the PACS", "2 series"),
    ]
    assert [(one["action"], one["detail"]) for one in audit_entries(private_workspace)] == expected
    assert [(one.action, one.detail) for one in audit_trail(study)[2::-1]] == expected
    secrets = (*IDENTIFYING, made.patient, made.accession, PASSWORD, f"{USER}:")
    assert not traces_in(private_workspace, *secrets) and not [one for one in secrets if one in caplog.text]
    assert (private_workspace / "pacs-audit.jsonl").stat().st_mode & 0o077 == 0
