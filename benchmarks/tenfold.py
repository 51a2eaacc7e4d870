"""Each feature at a usual size and at ten times it: as a command, in a running Python, and on its page."""

import argparse
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import SimpleITK as sitk

import radcore
from benchmarks.corners import made, measured, scan
from benchmarks.timing import print_table
from benchmarks.workloads import as_images, synthetic_lesion
from radcore.domain.target import Target, TimeRequest
from radcore.services.access import LOCAL_USER
from radcore.services.pools.workers import Workers
from radcore.services.studies.lifecycle import create_study
from radcore.services.training.in_study import train_study
from radcore.ui.navigation import PAGES
from tests.support.app import Page
from tests.support.imports import import_features
from tests.support.planted import cohort

PATIENTS, FEATURES, LESION_VOXELS, SLICES = 200, 200, 8_000, 100
CLINICAL = ["age", "grade"]
TIMED = {"time": "months", "horizons": [24], "positive": "relapse", "competing": "death"}
TIMED_OPTIONS = "--outcome status --time months --horizon 24 --positive relapse --competing death"

Work = tuple[str, str, Callable[[], object] | None]  # a title, the command's arguments, and the same in Python


def table(patients: int, seed: int) -> str:
    """Two lesions a patient, with a class, and a follow-up that has a competing event."""

    def write(name: str) -> None:
        rows, random = (
            cohort((patients * 3 // 5, patients * 2 // 5), FEATURES, 2, 2.0, seed),
            np.random.default_rng(seed),
        )
        ends = random.exponential(np.array([[30], [90], [60]]) * np.exp(np.outer([-1.5, 0, 0], rows.labels[::2])))
        columns = {"patient": np.char.add(f"{seed}-", rows.patients), "lesion": rows.lesions, "event": rows.labels}
        columns |= {
            "age": rows.clinical[:, 0].round(),
            "grade": np.array(["G1", "G2", "G3"])[rows.clinical[:, 1].astype(int)],
        }
        columns |= {"months": ends.min(axis=0).round(2).repeat(2) + 0.1}
        columns |= {"status": np.array(["relapse", "death", "censored"])[ends.argmin(axis=0)].repeat(2)}
        pd.DataFrame(columns | dict(zip(rows.feature_names, rows.features.T, strict=True))).to_csv(name, index=False)

    return made(f"cohort-{patients}-{seed}.csv", write)


def work(times: int) -> Iterator[Work]:
    """In order, as each may read what an earlier one wrote."""
    own, other, classes, timed = table(PATIENTS * times, 11), table(PATIENTS * times, 12), f"a{times}", f"b{times}"
    train = f"train {own} --clinical {','.join(CLINICAL)} -j 1"
    in_python = partial(radcore.train, own, clinical=CLINICAL, jobs=1)
    yield (
        "`train` with a spline and an interaction",
        f"{train} --outcome event --ignore-censoring --spline age --interaction age:grade -o {classes}",
        partial(in_python, "event", ignore_censoring=True, splines=["age"], interactions=["age:grade"]),
    )
    yield "`train` with a competing event", f"{train} {TIMED_OPTIONS} -o {timed}", partial(in_python, "status", **TIMED)
    yield (
        "`validate --adapt`",
        f"validate {classes} {other} --outcome event --ignore-censoring --adapt -o adapted",
        partial(radcore.validate, classes, other, "event", ignore_censoring=True, adapt=True),
    )
    yield (
        "`validate --recalibrate`, a time to an event",
        f"validate {timed} {other} {TIMED_OPTIONS} --recalibrate -o recalibrated",
        partial(radcore.validate, timed, other, "status", recalibrate=True, **TIMED),
    )
    yield (
        "`predict` by a horizon",
        f"predict {timed} --table {other} --allow-far-outside -o risks.csv",
        lambda: radcore.load_model(timed).predict(other, allow_far_outside=True),
    )
    yield (
        "`summarize` a follow-up",
        f"summarize {own} {TIMED_OPTIONS} --by grade",
        partial(radcore.summarize, own, by="grade", outcome="status", **TIMED),
    )
    yield "`report` as PDF", f"report {timed} -o report.pdf", None
    yield "`report` as a submission", f"report {timed} -o submission.zip", None
    image, stroke = scan(SLICES * times), ((100.0, 100.0, 30.0), (125.0, 100.0, 30.0))
    yield (
        "`contour`",
        f"contour {image} --stroke {':'.join(','.join(map(str, end)) for end in stroke)} -o mask.nii.gz",
        partial(radcore.contour, image, [stroke]),
    )
    pair = f"lesion-{times}.nii.gz", f"outline-{times}.nii.gz"
    for one, name in zip(as_images(*synthetic_lesion(LESION_VOXELS * times)), pair, strict=True):
        sitk.WriteImage(one, name)
    yield "`maps`", f"maps {' '.join(pair)} -o maps", partial(radcore.maps, *pair)


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def commands_and_calls() -> Iterator[list[object]]:
    for pair in zip(work(1), work(10), strict=True):
        by_command = [measured(f"-m radcore {command}", Path(__file__).parents[1], 600) for _, command, _ in pair]
        assert not any(failure for *_, failure in by_command), by_command
        small, large = (call for *_, call in pair)
        in_python = [min(seconds(small), seconds(small)), seconds(large)] if small and large else ["", ""]
        yield [pair[0][0], by_command[0][0], by_command[1][0], *in_python]


def page_seconds(times: int) -> dict[str, float]:
    """The server's time for a session's first view of each page, in a study with a model of a time to an event."""
    study = create_study("Tenfold", synthetic=True)
    import_features(study, table(PATIENTS * times, 11))
    target = Target("status", "relapse", time=TimeRequest("months", horizons=(24,), competing="death"))
    with Workers() as workers:
        train_study(study, workers, variables=CLINICAL, target=target)
    views = {entry.title: (name, {}) for name, entry in PAGES.items()}
    tabs = (tab.label for tab in Page("results", study=study.id).app.tabs)
    views |= {f"Results: {tab}": ("results", {"tab": tab}) for tab in tabs}
    views |= {f"Summary: {view}": ("summary", {"view": view}) for view in ("Table 1", "Box plots", "Heatmap", "PCA")}
    views["Case review of a patient"] = "review", {"patient": "11-P0001"}
    return {
        title: min(seconds(partial(Page("home").open, name, study=study.id, **address)) for _ in range(2))
        for title, (name, address) in views.items()
    }


def pages() -> Iterator[list[object]]:
    with mock.patch("radcore.ui.page.current_user", lambda: LOCAL_USER):
        small, large = map(page_seconds, (1, 10))
    yield from ([title, small[title], large[title]] for title in small)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=["commands", "pages"], default=["commands", "pages"])
    parser.add_argument("--folder", type=Path, help="keeps the inputs for the next run")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(options.folder or scratch)
        os.environ["RADCORE_WORKSPACE"] = scratch
        if "commands" in options.tables:
            header = ["Work", "Command (s)", "At ten times", "Python (s)", "At ten times"]
            print_table(header, commands_and_calls())
        if "pages" in options.tables:
            print_table(["Page", "Seconds", "At ten times"], pages())


if __name__ == "__main__":
    main()
