"""A 512 x 512 x 300 CT from Orthanc to the screen, against its bare download: ``python -m benchmarks.pacs``.

Each is timed over loopback, and through a relay that passes a gigabit a second, as a hospital's network does.
"""

import io
import os
import socket
import socketserver
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import numpy as np
from dicomweb_client import DICOMwebClient
from playwright.sync_api import Page
from pydicom import Dataset, dcmread, uid

from benchmarks.dicom import write_series
from benchmarks.timing import print_table
from radcore.domain.contours import Contour
from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin
from radcore.imaging.mask_files import SEG, mask_bytes
from radcore.imaging.sources import list_series
from tests.support.browser import dashboard, enter, press, visit
from tests.support.pacs import Orthanc, orthanc

ROUNDS, GIGABIT_BYTES = 4, 125e6 * 0.94  # less the packets' headers

_AS_STORED = {"Accept": 'multipart/related; type="application/dicom"; transfer-syntax=*', "Accept-Encoding": "identity"}
# From the click to the frame after the first in which the large pane has something drawn on it.
_OPEN = """async (button) => {
  const frame = () => new Promise(requestAnimationFrame), start = performance.now();
  const canvas = () => [...document.querySelectorAll('[data-testid^=stBidiComponent]')]
    .map((host) => host.shadowRoot?.querySelector('.pane.large canvas')).find(Boolean);
  const isDrawn = (found) => found?.width > 0
    && found.getContext('2d').getImageData(found.width >> 1, found.height >> 1, 1, 1).data[0] > 0;
  button.click();
  while (!isDrawn(canvas())) {
    if (performance.now() - start > 60000) throw new Error('No image was drawn');
    await frame();
  }
  await frame();
  return (performance.now() - start) / 1000;
}"""


@contextmanager
def slowed(url: str, bytes_a_second: float) -> Iterator[str]:
    """The address of a relay that passes ``url``'s replies at this rate."""
    port = urlsplit(url).port

    def copy(source: socket.socket, target: socket.socket) -> None:
        buffer, due = memoryview(bytearray(2**19)), 0.0
        with suppress(OSError):
            while size := source.recv_into(buffer):
                due = max(due, time.perf_counter() - 0.02) + size / bytes_a_second
                time.sleep(max(due - time.perf_counter(), 0))
                target.sendall(buffer[:size])
            target.shutdown(socket.SHUT_WR)

    class Wire(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as archive:
                threading.Thread(target=copy, args=(self.request, archive), daemon=True).start()
                copy(archive, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Wire) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield url.replace(str(port), str(relay.server_address[1]))
        relay.shutdown()


def bytes_alone(archive: Orthanc, url: str, image: Dataset, folder: Path) -> float:
    """The reply written to a file unread, as curl would."""
    start, address = time.perf_counter(), f"{url}/studies/{image.StudyInstanceUID}/series/{image.SeriesInstanceUID}"
    with archive.session.get(address, headers=_AS_STORED, stream=True) as reply, (folder / "reply").open("wb") as file:
        file.writelines(reply.iter_content(2**20))
    seconds = time.perf_counter() - start
    (folder / "reply").unlink()
    return seconds


def by_client(archive: Orthanc, url: str, image: Dataset) -> float:
    archive.session.close()
    start = time.perf_counter()
    assert (
        len(DICOMwebClient(url, archive.session).retrieve_series(image.StudyInstanceUID, image.SeriesInstanceUID)) > 1
    )
    return time.perf_counter() - start


def to_screen(page: Page, image: Dataset) -> float:
    press(page, "Clear the case")
    enter(page, "Patient id in the PACS", image.PatientID)
    press(page, "Search the PACS")
    seconds = page.locator("button", has_text="Open").evaluate(_OPEN)
    page.wait_for_timeout(2500)  # the editor goes on to stream the whole scan
    return seconds


def measure(archive: Orthanc, url: str, folder: Path) -> Iterator[tuple[object, ...]]:
    """A bare scan opens in the editor. One with a contour is measured first, and opens in the viewer with its risk."""
    image = dcmread(next((folder / "series").iterdir()))
    with (
        mock.patch.dict(os.environ, archive.environment | {"RADCORE_PACS_URL": url}),
        dashboard(folder / "workspace") as server,
        visit(f"{server.url}/review?case=new") as page,
    ):
        for name, contours in (("Bare", []), ("With a SEG", [contour_on(folder / "series", image)])):
            archive.delete(Modality="SEG")
            archive.add(contours)
            rounds = [
                (bytes_alone(archive, url, image, folder), by_client(archive, url, image), to_screen(page, image))
                for _ in range(ROUNDS)
            ]
            bare, client, screen = map(min, zip(*rounds, strict=True))
            yield name, bare, client, screen, rounds[0][2], screen / bare, screen / client


def contour_on(series: Path, image: Dataset) -> Dataset:
    """A ball 15 mm across."""
    scan = list_series(series)[0].open()
    millimetres = (np.indices((21, 21, 21)).T - 10) * scan.geometry.spacing
    ball = Mask.trimmed(np.linalg.norm(millimetres, axis=-1).T < 7.5, scan.geometry, (140, 246, 246))
    content = mask_bytes(Contour(ball, MaskOrigin.DRAWN), SEG, "", scan.references, {"PatientID": image.PatientID})
    return dcmread(io.BytesIO(content))


def main() -> None:
    with tempfile.TemporaryDirectory() as name, orthanc() as archive:
        write_series((folder := Path(name)) / "series", 512, uid.ExplicitVRLittleEndian)
        archive.add(map(dcmread, (folder / "series").iterdir()))
        with slowed(archive.url, GIGABIT_BYTES) as slow:
            links = {"1 Gbit/s": slow, "Loopback": archive.url}
            rows = [(link, *row) for link, url in links.items() for row in measure(archive, url, folder)]
    header = "Link", "Scan", "Bytes alone (s)", "dicomweb-client (s)", "On screen (s)", "The first time (s)"
    print_table((*header, "Times the bytes alone", "Times dicomweb-client"), rows)


if __name__ == "__main__":
    main()
