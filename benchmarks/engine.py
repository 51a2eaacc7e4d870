"""``radcore.extract`` in memory against pictologics; its growth with the lesion; and a cohort as a whole process.

pictologics needs Python 3.12 or later: install it in an environment of its own and pass that as ``--peer``.
Its first run compiles for some minutes.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
from threadpoolctl import threadpool_limits

import radcore
from benchmarks.timing import best_times, print_table
from benchmarks.workloads import SHARED_DATA, SIZES, as_images, parameter_file, real_lesion, synthetic_lesion
from radcore.domain.images import Mask, Volume
from radcore.services.pools.workers import core_count

ROUNDS = {"S": 60, "M": 10, "L": 2}  # workload B, which takes ten times as long, gets half
CORES = core_count()


class Peer:
    """pictologics in its own process. The times include a message each way, about 0.05 ms."""

    def __init__(self, python: str, folder: Path) -> None:
        self._folder = folder
        environment = os.environ | {"PICTOLOGICS_DISABLE_WARMUP": "1", "PICTOLOGICS_NUM_THREADS": str(CORES)}
        command = [python, str(Path(__file__).with_name("pictologics_peer.py"))]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
        )

    def prepare(self, workload: str, volume: Volume, mask: Mask, threads: int) -> int:
        paths = {"image": str(self._folder / "image.nii"), "mask": str(self._folder / "mask.nii")}
        affine = np.diag([*volume.geometry.spacing[::-1], 1])
        for path, voxels in zip(paths.values(), (volume.voxels, mask.within(volume.box).view(np.uint8)), strict=True):
            nibabel.save(nibabel.Nifti1Image(voxels.T, affine), path)
        return self.run(json.dumps({"workload": workload, "threads": threads, **paths}))

    def run(self, order: str = "run") -> int:
        assert self.process.stdin and self.process.stdout
        print(order, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """``radcore.extract`` uses every core that the process may, so this allows it only some."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        with threadpool_limits(count):
            yield
    finally:
        os.sched_setaffinity(0, allowed)


def side_by_side(peer: Peer, folder: Path, options: argparse.Namespace) -> Iterator[list[object]]:
    for size in options.sizes:
        lesions = {"synthetic": synthetic_lesion(SIZES[size])}
        if options.data.exists():
            lesions["real"] = real_lesion(size, options.data)
        for kind, (volume, mask) in lesions.items():
            for workload in options.workloads:
                for threads in options.threads:
                    ours = partial(radcore.extract, *as_images(volume, mask), parameter_file(workload, folder))
                    counts = f"{len(ours())} / {peer.prepare(workload, volume, mask, threads)}"
                    rounds = ROUNDS[size] * options.repeat // (2 if workload == "B" else 1)
                    with on_cores(threads):
                        mine, theirs = best_times({"ours": ours, "theirs": peer.run}, rounds).values()
                    yield [workload, f"{size}, {kind}", f"{mask.count:,}", threads, counts, mine, theirs, theirs / mine]


def growth(folder: Path) -> Iterator[list[object]]:
    for voxels in (100_000, 1_000_000, 10_000_000):
        images = as_images(*synthetic_lesion(voxels))
        for workload in "AC":
            extract = partial(radcore.extract, *images, parameter_file(workload, folder))
            tracemalloc.start()
            extract()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            seconds = best_times({"": extract}, 1)[""]
            yield [workload, f"{voxels:,}", seconds, round(seconds / voxels * 1e9), round(peak / voxels)]


def nodules(folder: Path) -> Iterator[list[object]]:
    """Each tool's own command on one core, with pyradiomics' defaults."""
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        cases = [[folder.resolve() / row[role] for role in ("image", "mask")] for row in csv.DictReader(file)]
    scripts, seconds = Path(sysconfig.get_path("scripts")), []
    with tempfile.TemporaryDirectory() as scratch:
        with (Path(scratch) / "cases.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["Image", "Mask"], *cases])
        ours = [scripts / "radcore", "extract", "--manifest", "cases.csv", "--settings", "pyradiomics", "-j", "1"]
        for command, rounds in ((ours, 3), ([scripts / "pyradiomics", "cases.csv", "-f", "csv"], 1)):
            run = partial(subprocess.run, command, cwd=scratch, check=True, capture_output=True)
            seconds.append(best_times({"": run}, rounds)[""])
    yield [len(cases), *seconds, seconds[1] / seconds[0]]


def cores(manifest: Path, folder: Path) -> Iterator[list[object]]:
    """The command with wavelets, on one core and on all."""
    (settings := folder / "wavelets.yaml").write_text("imageType: {Original: {}, Wavelet: {}}\n", encoding="utf-8")
    command = [sys.executable, "-m", "radcore", "extract", "--manifest", str(manifest), "--settings", str(settings)]

    def run(count: int) -> None:
        with on_cores(count):
            subprocess.run([*command, "-o", folder / "features.csv"], check=True, capture_output=True)

    one, every = best_times({"one": partial(run, 1), "all": partial(run, CORES)}, 3).values()
    yield [CORES, one, every, one / every]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", nargs="+", choices=["peer", "growth", "nodules", "cores"], default=["peer", "growth"]
    )
    parser.add_argument("--peer", default=sys.executable, help="a Python interpreter that has pictologics")
    parser.add_argument("--data", type=Path, default=SHARED_DATA, help="holds lidc_nodules and sts_sarcoma")
    parser.add_argument("--workloads", default="ABC")
    parser.add_argument("--sizes", default="SML")
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, CORES}))
    parser.add_argument("--repeat", type=int, default=1, help="multiplies the number of rounds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report(options, Path(folder))


def report(options: argparse.Namespace, folder: Path) -> None:
    if "peer" in options.tables:
        header = ["Workload", "Lesion", "Voxels", "Threads", "Features", "radcore (s)", "pictologics (s)", "Ratio"]
        peer = Peer(options.peer, folder)
        with peer.process:
            print_table(header, side_by_side(peer, folder, options))
    if "growth" in options.tables:
        print_table(["Workload", "Voxels", "Seconds", "ns a voxel", "Peak bytes a voxel"], growth(folder))
    if "nodules" in options.tables:
        print_table(["Nodules", "radcore (s)", "pyradiomics (s)", "Ratio"], nodules(options.data / "lidc_nodules"))
    if "cores" in options.tables:
        rows = cores(options.data / "lidc_nodules/labels.csv", folder)
        print_table(["Cores", "On one (s)", "On all (s)", "Ratio"], rows)


if __name__ == "__main__":
    main()
