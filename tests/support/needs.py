"""The only ways for a test to skip. Each checks that what it needs is really absent."""

import shutil
import subprocess
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
ABSENT = "absent:"


def shared_data(name):
    """The folder of a public data set, which is never committed."""
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"{ABSENT} the public data set ../shared/data/{name}")
    return SHARED_DATA / name


def shared_script(name, *programs):
    """A script beside the public data, and the programs that it runs."""
    for one in programs:
        program(one)
    if not (SHARED_DATA.parent / name).exists():
        pytest.skip(f"{ABSENT} the script ../shared/{name}")
    return SHARED_DATA.parent / name


def program(*names):
    """The path of the first of these programs that is installed."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip(f"{ABSENT} {names[0]} is not on PATH")
    return path


def dicom_errors(path):
    """What dciodvfy, of dicom3tools, finds wrong with a DICOM file."""
    result = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace")
    errors = [line for line in result.stderr.splitlines() if "Error" in line]
    return errors or ([result.stderr] if result.returncode else [])


def network_namespace(*programs):
    """The start of a command that runs the rest with no network but a loopback of its own."""
    prefix = [program("unshare"), "--map-root-user", "--net"]
    for name in programs:
        program(name)
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip(f"{ABSENT} the right to make a network namespace")
    return prefix
