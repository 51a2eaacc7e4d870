"""The case review in Chromium, on a synthetic 512 x 512 x 300 CT: ``python -m benchmarks.browser``."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import nibabel as nib
import numpy as np
from playwright.sync_api import Locator, Page

from benchmarks.timing import print_table
from tests.support.browser import PROJECTOR, choose, dashboard, press, settle, visit
from tests.support.journeys.drawing import drag, idle, opened, pane, pixel, use
from tests.support.journeys.review import give_file, upload_file

SHAPE, SPACING, LESION_VOXELS, ROUNDS, EDITS = (512, 512, 300), (0.6, 0.6, 0.625), 50_000, 3, 10

# From an input event to the end of the frame that shows it, with style, layout and paint. Frames are not waited for:
# the event is sent as one begins.
_FRAMES = """async (element, events) => {
  const times = [], box = element.getBoundingClientRect();
  element.hasPointerCapture = () => true;
  for (const [type, options] of events) {
    const event = { clientX: box.left + (options.share ?? 0.5) * box.width, ...options, cancelable: true };
    let start;
    requestAnimationFrame(() => (start = performance.now()));
    const before = performance.now();
    element.dispatchEvent(new (type === "wheel" ? WheelEvent : PointerEvent)(type, event));
    const handling = performance.now() - before;
    await new Promise((done) => requestAnimationFrame(() => {
      const channel = new MessageChannel();
      channel.port1.onmessage = done;
      channel.port2.postMessage(null);
    }));
    times.push(handling + performance.now() - start);
  }
  return times;
}"""


def write_case(folder: Path) -> tuple[Path, Path]:
    """A noisy chest, which compresses about as badly as a real one, with a solid mass in one lung."""
    random = np.random.default_rng(0)
    x, y, z = (step * (np.arange(size) - size / 2) for size, step in zip(SHAPE, SPACING, strict=True))
    x, y = x[:, None], y[None]
    section = np.where((x / 145) ** 2 + (y / 110) ** 2 < 1, 40, -1000)
    section[((abs(x) - 68) / 55) ** 2 + (y / 80) ** 2 < 1] = -820
    radius = (3 * LESION_VOXELS * np.prod(SPACING) / (4 * np.pi)) ** (1 / 3)
    distance = np.sqrt((((x - 68) / 1.25) ** 2 + (y * 1.1) ** 2)[..., None].astype(np.float32) + (z * 1.136) ** 2)
    solid = np.clip((radius - distance) / 2.5 + 0.2, 0, 1)
    voxels = (section[..., None] + 850 * solid + 25 * random.standard_normal(SHAPE, np.float32)).astype(np.int16)
    paths = folder / "scan.nii.gz", folder / "mask.nii.gz"
    for path, values in zip(paths, (voxels, (distance < radius).astype(np.uint8)), strict=True):
        nib.save(nib.Nifti1Image(values, np.diag([*SPACING, 1])), path)
    return paths


def upload_to_risk(page: Page, image: Path, mask: Path) -> tuple[float, float]:
    """Seconds from the end of the scan's upload to the risk, and from there to the contour range."""
    press(page, "Clear the case")
    choose(page, "Modality", "CT")
    upload_file(page, "Mask", mask)
    give_file(page, "Image", image)
    uploaded = time.perf_counter()
    page.wait_for_function("() => document.querySelector('.risk-card')", polling=20)
    scored = time.perf_counter()
    assert page.locator(".risk-card[data-risk]").count(), page.locator(".risk-card").inner_text()
    page.wait_for_function("() => document.body.textContent.includes(' redrawings).')", polling=20)
    return scored - uploaded, time.perf_counter() - scored


def frame_rows(name: str, element: Locator, events: list[tuple[str, dict[str, float]]]) -> Iterator[tuple[object, ...]]:
    element.scroll_into_view_if_needed()
    session = element.page.context.new_cdp_session(element.page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    times = element.evaluate(_FRAMES, events)
    metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
    session.detach()
    yield f"{name}, CPU time a frame (ms)", 1000 * metrics["TaskDuration"] / len(events), 16
    yield f"{name}, median frame (ms)", statistics.median(times), 16
    yield f"{name}, 95th percentile (ms)", statistics.quantiles(times, n=20)[-1], 16


def measure(page: Page, image: Path, mask: Path) -> Iterator[tuple[object, ...]]:
    choose(page, "Model", "nodule")
    risks, ranges = zip(*(upload_to_risk(page, image, mask) for _ in range(ROUNDS)), strict=True)
    for name, times in (("Upload finished to risk", risks), (f"Contour range, {LESION_VOXELS:,} voxels", ranges)):
        yield f"{name}, first case (s)", times[0], 2
        yield f"{name}, median of {ROUNDS} (s)", statistics.median(times), 2
    settle(page)
    wheel = [("wheel", {"deltaY": 100.0 * direction}) for direction in (1, -1, -1, 1) for _ in range(30)]
    yield from frame_rows("Scrolling", page.locator(".pane.large"), wheel)
    moves = [("pointermove", {"share": abs(step) / 60}) for step in range(-60, 60)]
    yield from frame_rows("Dragging the nomogram", page.locator(".row:not(.key) .track").last, moves)


def seconds_to_risk(page: Page, action: Callable[[], object]) -> float:
    """From the start of ``action`` until the page shows another risk."""
    shown = "document.querySelector('.risk-card')?.dataset.risk"
    before, start = page.evaluate(shown), time.perf_counter()
    action()
    page.wait_for_function(f"(before) => ({shown} ?? before) != before", arg=before, polling=10)
    return time.perf_counter() - start


def scan_to_risk(page: Page, image: Path) -> list[float]:
    """Seconds from the end of a bare scan's upload to the editor, then to the stroke's contour, then to the risk."""
    press(page, "Clear the case")
    choose(page, "Modality", "CT")
    give_file(page, "Image", image)
    marks = [time.perf_counter()]
    pane(page).wait_for()
    marks.append(time.perf_counter())
    drag(pane(page), (-86, 0), (-50, 0))
    page.wait_for_function("(button) => !button.disabled", arg=page.locator(".accept").element_handle(), polling=10)
    marks.append(time.perf_counter())
    seconds_to_risk(page, page.locator(".accept").click)
    return np.diff([*marks, time.perf_counter()]).tolist()


def edit_to_risk(page: Page, dab: int) -> float:
    """From lifting the brush, after a dab on the lesion's edge."""
    idle(page)
    page.mouse.move(*pixel(pane(page), (17 * np.cos(dab), 13 * np.sin(dab))))
    page.mouse.down()
    return seconds_to_risk(page, page.mouse.up)


def measure_editor(page: Page, image: Path) -> Iterator[tuple[object, ...]]:
    rounds = np.array([scan_to_risk(page, image) for _ in range(ROUNDS)])
    steps = ("Bare scan uploaded to editor", ""), ("Stroke to contour", 1), ("Accept to risk", 1)
    for (name, target), seconds in zip(steps, np.median(rounds, axis=0).tolist(), strict=True):
        yield f"{name}, median of {ROUNDS} (s)", seconds, target
    yield "Bare scan to risk, without a person's time, slowest (s)", float(rounds.sum(axis=1).max()), 60
    opened(page)
    use(page, "Brush")
    edits = [edit_to_risk(page, dab) for dab in range(EDITS)]
    yield f"Edit to risk, median of {EDITS} (s)", statistics.median(edits), 1
    yield "Edit to risk, slowest (s)", max(edits), 1
    idle(page)
    for plane, slices in zip(("Axial", "Coronal", "Sagittal"), SHAPE[::-1], strict=True):
        use(page, plane)
        use(page, "Back to the lesion")
        for _ in range(5):
            use(page, "Zoom out")
        large, turns = pane(page, plane), [1] * (slices // 2) + [-1] * (slices - 1)
        wheel = [("wheel", {"deltaY": 100.0 * turn}) for turn in turns]
        yield from frame_rows(f"Editor, {plane.lower()}, scrolling through the scan", large, wheel)
        path = [pixel(large, (step / 2, 60 * np.sin(step / 15))) for step in range(-60, 60)]
        page.mouse.move(*path[0])
        page.mouse.down()
        moves = [("pointermove", {"clientX": x, "clientY": y, "pointerId": 1}) for x, y in path]
        yield from frame_rows(f"Editor, {plane.lower()}, brush on an end slice", large, moves)
        assert large.evaluate("({ parentNode }) => parentNode.getRootNode().viewer.gesture.length") > 50
        page.mouse.up()
        use(page, "Undo")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        image, mask = write_case(Path(name))
        with dashboard(Path(name, "workspace")) as server, visit(f"{server.url}/review", PROJECTOR) as page:
            print_table(("Measure", "Result", "Target"), chain(measure(page, image, mask), measure_editor(page, image)))


if __name__ == "__main__":
    main()
