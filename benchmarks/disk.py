"""Feature extraction from files against pictologics and pyradiomics: in a running process, and as a whole process.

radcore verifies each file's checksum. pictologics needs an interpreter of its own: pass that as ``--peer``.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import SimpleITK as sitk
from radiomics.featureextractor import RadiomicsFeatureExtractor

import radcore
from benchmarks.engine import CORES, Peer, on_cores
from benchmarks.timing import best_times, print_table
from benchmarks.workloads import SHARED_DATA, SIZES, as_images, parameter_file, synthetic_lesion
from radcore.features.definitions.families import FAMILIES
from radcore.features.extraction import extract_many
from radcore.features.plan import column_names
from radcore.imaging.perturb import redrawings
from radcore.schemas.settings import Settings
from radcore.schemas.settings_files import load_settings

Files = tuple[str, str]
Row = list[object]

USUAL_TABLES = ["peers", "process", "start"]
SCRIPTS = Path(sys.executable).parent
# A small parent, because a child's peak memory starts from that of the process which made it.
PEAK_OF_CHILD = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
PEER_ONCE = (
    "import sys, pictologics; from pictologics_peer import configurations;"
    "pipeline = pictologics.RadiomicsPipeline(load_standard=False);"
    "[pipeline.add_config(*named) for named in configurations(sys.argv[1], -150).items()];"
    "pipeline.run(*sys.argv[2:])"
)


def written(folder: Path, voxels: int, whole_scan: bool) -> Files:
    image_file, mask_file = (str(folder / f"{name}-{voxels}.nii.gz") for name in ("image", "mask"))
    for image, path in zip(as_images(*synthetic_lesion(voxels, whole_scan)), (image_file, mask_file), strict=True):
        sitk.WriteImage(image, path)
    return image_file, mask_file


def processor_seconds() -> float:
    """Of this process and its children, for a machine that is busy with other work."""
    running = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return time.process_time() + running + sum(os.times()[2:4])


def in_process(scans: dict[str, Files], folder: Path, peer: Peer, time_them: Callable) -> Iterator[Row]:
    for name, files in scans.items():
        for workload in "AB":
            parameters = parameter_file(workload, folder)
            extractor = RadiomicsFeatureExtractor(parameters)
            for threads in sorted({1, CORES}):
                sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
                order = {"workload": workload, "image": files[0], "mask": files[1], "threads": threads}
                peer.run(json.dumps(order | {"from_disk": True}))
                ours = partial(radcore.extract, *files, parameters)
                ours()
                calls = {"ours": ours, "pictologics": peer.run, "pyradiomics": partial(extractor.execute, *files)}
                with on_cores(threads):
                    mine, first, second = time_them(calls).values()
                yield [workload, name, threads, mine, first, first / mine, second, second / mine]


def command(files: Files, settings: str) -> list[str]:
    return [str(SCRIPTS / "radcore"), "extract", *files, "--settings", settings]


def whole_process(scans: dict[str, Files], time_them: Callable) -> Iterator[Row]:
    run = partial(subprocess.run, check=True, capture_output=True)
    for name, files in scans.items():
        commands = {"ours": command(files, "pyradiomics"), "theirs": [str(SCRIPTS / "pyradiomics"), *files]}
        mine, theirs = time_them({key: partial(run, line) for key, line in commands.items()}).values()
        yield [name, mine, theirs, theirs / mine]


def peak_megabytes(line: list[str]) -> float:
    environment = os.environ | {"PICTOLOGICS_DISABLE_WARMUP": "1", "PYTHONPATH": str(Path(__file__).parent)}
    peak = subprocess.run(
        [sys.executable, "-c", PEAK_OF_CHILD, *line], env=environment, check=True, capture_output=True
    )
    return int(peak.stdout) / (2**20 if sys.platform == "darwin" else 2**10)


def memory(files: Files, folder: Path, peer: str) -> Iterator[Row]:
    for workload in "AB":
        settings = parameter_file(workload, folder)
        mine, theirs = map(peak_megabytes, (command(files, settings), [peer, "-c", PEER_ONCE, workload, *files]))
        yield [workload, round(mine), round(theirs), mine / theirs]


def first_results(files: Files, folder: Path, clock: Callable[[], float]) -> Iterator[Row]:
    """No settings compile more than the second: every feature, and both kinds of filter."""
    everything = folder / "every-kernel.toml"
    measurement = {"features": list(FAMILIES), "binning": {"count": 32}}
    everything.write_text(load_settings(parameter_file("B", folder)).changed(measurement=measurement).to_toml())
    for settings in ("default", str(everything)):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            run = partial(subprocess.run, command(files, settings), env=environment, check=True, capture_output=True)
            yield [Path(settings).stem, *best_times({"first": run, "later": run}, 1, clock).values()]


def redrawn(folder: Path, time_them: Callable) -> Iterator[Row]:
    volume, mask = synthetic_lesion(SIZES["M"])
    for settings in map(load_settings, ("default", "pyradiomics", "testis-mri", parameter_file("B", folder))):
        columns = np.random.default_rng(0).choice(column_names(settings), 10, replace=False).tolist()

        def measure(settings: Settings = settings, columns: list[str] = columns) -> None:
            extract_many(volume, redrawings(mask, 30), settings, columns, CORES)

        yield [settings.name, time_them({"": measure})[""]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=[*USUAL_TABLES, "redrawings"], default=USUAL_TABLES)
    parser.add_argument("--peer", default=sys.executable, help="a Python interpreter that has pictologics")
    parser.add_argument("--data", type=Path, default=SHARED_DATA, help="holds ibsi1, for its lung CT")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--cpu", action="store_true", help="count processor time, not elapsed time")
    options = parser.parse_args()
    logging.getLogger("radiomics").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        report(options, Path(folder))


def report(options: argparse.Namespace, folder: Path) -> None:
    clock = processor_seconds if options.cpu else time.perf_counter
    time_them = partial(best_times, rounds=options.rounds, clock=clock)
    scans = {"M, synthetic": written(folder, SIZES["M"], True)}
    if (lung := options.data / "ibsi1/ct_phantom/nifti").exists():
        scans["lung CT, real"] = str(lung / "image/phantom.nii.gz"), str(lung / "mask/mask.nii.gz")
    if "peers" in options.tables:
        header = ["Workload", "Scan", "Threads", "radcore (s)", "pictologics (s)", "Ratio", "pyradiomics (s)", "Ratio"]
        peer = Peer(options.peer, folder)
        with peer.process:
            print_table(header, in_process(scans, folder, peer, time_them))
    if "process" in options.tables:
        print_table(["Scan", "radcore extract (s)", "pyradiomics (s)", "Ratio"], whole_process(scans, time_them))
        rows = memory(scans["M, synthetic"], folder, options.peer)
        print_table(["Workload", "radcore peak (MB)", "pictologics peak (MB)", "Share"], rows)
    if "start" in options.tables:
        rows = first_results(written(folder, SIZES["S"], False), folder, clock)
        print_table(["Settings", "First radcore extract, compiling (s)", "Later (s)"], rows)
    if "redrawings" in options.tables:
        print_table(["Settings", "10 features of 30 redrawings of lesion M (s)"], redrawn(folder, time_them))


if __name__ == "__main__":
    main()
