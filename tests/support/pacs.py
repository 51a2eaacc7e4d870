"""A real Orthanc on loopback, a relay in front of it that makes faults, and examinations to put in it."""

import io
import json
import ssl
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
from pydicom import dcmread

from radcore.domain.findings import Refusal
from tests.support.browser import free_port, serving
from tests.support.needs import program
from tests.support.scans.dicom import ct_series, localizer, save_rtstruct, save_seg
from tests.support.scans.pair import Case

USER, PASSWORD = "radcore", "pässword-of-the-PACS"
NAME, BIRTH_DATE = "Zzyzx^Ünal", "19310917"
IDENTIFYING = ("Zzyzx", "19310917", "1931-09-17")
_PLUGIN = "/usr/share/orthanc/plugins/libOrthancDicomWeb.so"


class Orthanc:
    """Tests fill it and look into it through Orthanc's own REST API, which radcore does not use."""

    def __init__(self, port):
        self.origin = f"http://127.0.0.1:{port}"
        self.url = f"{self.origin}/dicom-web"
        self.session = requests.Session()
        self.session.trust_env, self.session.auth = False, (USER, PASSWORD.encode())

    @property
    def environment(self):
        return {"RADCORE_PACS_URL": self.url, "RADCORE_PACS_USER": USER, "RADCORE_PACS_PASSWORD": PASSWORD}

    def add(self, datasets):
        for dataset in datasets:
            self.session.post(f"{self.origin}/instances", encoded(dataset)).raise_for_status()
            self.session.close()  # on a connection that is kept, each reply waits for a delayed ACK

    def _ids(self, level, query):
        return self.session.post(f"{self.origin}/tools/find", json={"Level": level, "Query": query}).json()

    def files(self, **query):
        return [self.session.get(f"{self.origin}/instances/{one}/file").content for one in self._ids("Instance", query)]

    def datasets(self, **query):
        return [dcmread(io.BytesIO(content)) for content in self.files(**query)]

    def count(self, level, **query):
        return len(self._ids(level, query))

    def delete(self, **query):
        for one in self._ids("Instance", query):
            self.session.delete(f"{self.origin}/instances/{one}").raise_for_status()


@contextmanager
def orthanc(**settings):
    port, command = free_port(), program("Orthanc", "/usr/sbin/Orthanc")
    with tempfile.TemporaryDirectory() as folder:
        settings |= {
            "StorageDirectory": folder,
            "IndexDirectory": folder,
            "SyncStorageArea": False,
            "HttpPort": port,
            "RemoteAccessAllowed": False,
            "DicomServerEnabled": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {USER: PASSWORD},
            "DefaultEncoding": "Utf8",
            "Plugins": [_PLUGIN],
            "DicomWeb": {"Enable": True},
        }
        (file := Path(folder, "orthanc.json")).write_text(json.dumps(settings))
        with serving([command, file], port):
            yield Orthanc(port)


def encoded(dataset):
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


@dataclass
class Examination:
    case: Case
    slices: list
    others: list

    @property
    def study(self):
        return self.slices[0].StudyInstanceUID

    @property
    def patient(self):
        return self.slices[0].PatientID

    @property
    def accession(self):
        return self.slices[0].AccessionNumber

    @property
    def series(self):
        return self.slices[0].SeriesInstanceUID

    @property
    def datasets(self):
        return [*self.slices, *self.others]


def examination(folder, patient, accession, seed=0, has=("SEG",), date="20200101"):
    """A CT of 24 slices. It ``has`` any of a SEG, an RTSTRUCT, a localiser and a second phase."""
    case = Case(folder / f"examination {seed}", seed)
    slices, others = ct_series(case), []
    for one in slices:
        one.SeriesNumber = 2
    if "SEG" in has:
        save_seg(case, slices, case.mask)
        others.append(dcmread(case.mask_path))
    if "RTSTRUCT" in has:
        save_rtstruct(case, slices, references=True)
        others.append(dcmread(case.mask_path))
    others += [localizer(case)] if "localiser" in has else []
    others += ct_series(case, "delayed", add=30) if "phase" in has else []
    for one in (*slices, *others):
        one.SpecificCharacterSet, one.PatientName, one.PatientBirthDate = "ISO_IR 192", NAME, BIRTH_DATE
        one.PatientID, one.AccessionNumber, one.StudyDate, one.StudyDescription = patient, accession, date, "Chest CT"
    return Examination(case, slices, others)


@dataclass
class Reply:
    """``cut_at`` bytes are sent, if given, and then the connection closes, or with ``stalls`` stays silent."""

    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None
    stalls: bool = False


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


class Relay(ThreadingHTTPServer):
    """``fault(request, forward)`` gives each reply, and ``forward(request)`` the archive's. ``seen`` lists them."""

    def __init__(self, archive, certificate_and_key):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"{'https' if certificate_and_key else 'http'}://127.0.0.1:{self.server_port}"
        if certificate_and_key:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate_and_key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url, self.archive, self.seen, self.closing = f"{self.origin}/dicom-web", archive, [], threading.Event()
        self.mend()

    def mend(self):
        self.fault = lambda request, forward: forward(request)

    def forward(self, request):
        headers = {name: text for name, text in request.headers.items() if name in _FORWARDED}
        with requests.Session() as session:
            session.trust_env = False
            found = session.request(request.method, self.archive.origin + request.path, None, request.body, headers)
        return Reply(found.status_code, found.content, {"Content-Type": found.headers.get("Content-Type", "")})

    def handle_error(self, request, address):
        """A client that gives up is what the tests are about."""


_FORWARDED = ("Accept", "Authorization", "Content-Type")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(request := Request(self.command, self.path, dict(self.headers), body))
        reply = self.server.fault(request, self.server.forward)
        if reply is None:  # the connection closes without a word
            return
        self.send_response(reply.status)
        for name, text in ({"Content-Length": len(reply.body)} | reply.headers).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(reply.body[: reply.cut_at])
        if reply.stalls:
            self.server.closing.wait()

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def relay_to(archive, certificate_and_key=None):
    with Relay(archive, certificate_and_key) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.closing.set()
            relay.shutdown()


def audit_entries(workspace):
    """The entries that end a use."""
    entries = map(json.loads, (workspace / "pacs-audit.jsonl").read_text().splitlines())
    return [entry for entry in entries if entry["outcome"] != "started"]


def traces_in(folder, *texts):
    """Those of the texts that any file below the folder holds."""
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [text for text in texts if text.encode() in stored]


def refusal_of(call, *arguments, **options):
    with pytest.raises(Refusal) as raised:
        call(*arguments, **options)
    return raised.value.finding


def is_transfer(request):
    return request.headers["Accept"].startswith("multipart")


def breaking(series):
    """A fault for the relay: the transfer of this series breaks off."""

    def fault(request, forward):
        reply = forward(request)
        return (
            replace(reply, cut_at=len(reply.body) // 2)
            if request.path.endswith(series) and is_transfer(request)
            else reply
        )

    return fault


def refusing(sop_class, status=409):
    """A fault for the relay: the archive takes no object of this class."""
    failure = {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [0x0122]}}]}}
    reply = Reply(status, json.dumps(failure).encode(), {"Content-Type": "application/dicom+json"})
    return lambda request, forward: reply if sop_class.encode() in request.body[:500] else forward(request)
