"""Start-up, the demonstration, page changes, and ten users at once: ``python -m benchmarks.dashboard``."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import Page
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks.timing import best_times, print_table
from radcore.schemas.recipe import load_recipe
from radcore.services.access import Study
from radcore.services.demo.study import open_demonstration
from radcore.services.jobs.queue import cancel_job, get_job
from radcore.services.training.in_study import start_training
from radcore.ui.navigation import PAGES
from tests.support.browser import Server, browser, dashboard, settle, tab

THINKING_SECONDS, VISIT_SECONDS, USERS = (2, 8), 45, 10

# From the click to the frame after the page's script has finished and its last placeholder has gone.
_CHANGE = """async (link) => {
  const frame = () => new Promise(requestAnimationFrame), app = document.querySelector("[data-testid=stApp]");
  const idle = () => app.dataset.testScriptState === "notRunning";
  const start = performance.now();
  link.click();
  while (idle() && performance.now() - start < 1000) await frame();
  while (!idle() || document.querySelector("[data-stale=true], [data-testid=stSkeleton]")) await frame();
  await frame();
  return (performance.now() - start) / 1000;
}"""


def page_change(page: Page, title: str) -> float:
    seconds = page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).evaluate(_CHANGE)
    settle(page)
    return seconds


def page_changes(page: Page) -> Iterator[tuple[str, float, float]]:
    titles = [entry.title for entry in PAGES.values()]
    first, *later = ({title: page_change(page, title) for title in titles} for _ in range(4))
    for title in titles:
        yield title, first[title], statistics.median(visit[title] for visit in later)


def waits_of_a_user(server: Server, study: Study, seed: int) -> list[float]:
    """Opens page after page over the browser's own protocol, since ten browsers would take the server's cores."""
    rng, waits = random.Random(seed), []
    pages = rng.sample(list(PAGES), len(PAGES)) * 100
    stream, owner = server.url.replace("http", "ws") + "/_stcore/stream", {"Cookie": server.cookie}
    with connect(stream, origin=server.url, additional_headers=owner, max_size=None, proxy=None) as socket:
        end = time.perf_counter() + VISIT_SECONDS
        while (pause := rng.uniform(*THINKING_SECONDS)) < end - time.perf_counter():
            time.sleep(pause)
            request, start = BackMsg(), time.perf_counter()
            request.rerun_script.page_name = pages.pop()
            request.rerun_script.query_string = f"study={study.id}"
            socket.send(request.SerializeToString())
            while ForwardMsg.FromString(socket.recv()).WhichOneof("type") != "script_finished":
                pass
            waits.append(time.perf_counter() - start)
    return waits


def waits_of_users(server: Server, study: Study, users: int) -> tuple[int, int, float, float]:
    with ThreadPoolExecutor(users) as threads:
        visits = threads.map(lambda seed: waits_of_a_user(server, study, seed), range(users))
        waits = [wait for visit in visits for wait in visit]
    return users, len(waits), statistics.median(waits), statistics.mean(waits)


def first_risk(page: Page) -> float:
    page.get_by_role("button", name="Open").first.click()
    start = time.perf_counter()
    page.locator(".risk-card[data-risk]").wait_for()
    seconds = time.perf_counter() - start
    settle(page)
    return seconds


def main(workspace: Path) -> None:
    os.environ["RADCORE_WORKSPACE"] = str(workspace)
    os.environ["NUMBA_CACHE_DIR"] = str(workspace / "kernels")  # empty, as after an install
    command = [sys.executable, "-m", "radcore", "--help"]
    timed = best_times({"radcore --help": lambda: subprocess.run(command, check=True, capture_output=True)})
    with browser() as running, tab(running) as page:
        start = time.perf_counter()
        with dashboard(workspace) as server:
            page.goto(f"{server.url}/?token={server.token}")
            page.get_by_role("button", name="Open").first.wait_for()
            timed["From the command to the first page"] = time.perf_counter() - start
            timed["From Open at once to the demonstration's first risk, compiling"] = first_risk(page)
            print_table(["Page", "First visit (s)", "Later visits (s)"], page_changes(page))
            page.goto("about:blank")

            study = open_demonstration("testis-nodes-ct")
            job = start_training(study, load_recipe("standard").validated_by(permutations=10_000))
            header = ["Users, with a job running", "Pages opened", "Median wait (s)", "Mean wait (s)"]
            print_table(header, (waits_of_users(server, study, users) for users in (1, USERS)))
            assert get_job(study, job).active
            cancel_job(study, job)
        with dashboard(workspace / "second") as server:
            page.goto(f"{server.url}/?token={server.token}")
            timed["The same once the background compilation is over"] = first_risk(page)
    print_table(["Step", "Seconds"], timed.items())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(Path(folder))
