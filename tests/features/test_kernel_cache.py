"""The compiled kernels on disk, as separate processes meet them in a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.extending import is_jitted

import radcore
from radcore.domain.resources import MODELS_FOLDER
from radcore.features.definitions.families import FAMILIES
from tests.support.measuring import EVERY_AGGREGATION, blob, measured

# The entropy of four equally common grey levels is 2 bits. Its logarithms are taken in another file.
ENTROPY = """
import numpy as np
from radcore.features.formulas.cooccurrence import _to_shares
print(_to_shares(np.full(4, 2.0), np.arange(4, dtype=np.uint16), 8.0)[0], len(_to_shares.stats.cache_hits))
"""
SMOOTHING = """
import sys, numpy as np
from radcore.imaging.taps import _sum_taps, along, convolution
for name in sys.argv[1:]:
    line = np.array([[[0, 4, 8]]], name)
    print(*along(line, 2, convolution((0.25, 0.5, 0.25), 3, 0, 3, "zero")).ravel())
print(sum(len(kernel.stats.cache_hits) for kernel in _sum_taps.values()))
"""
INTERRUPTED = """
import filelock, numba.core.dispatcher, numpy as np
from radcore.features.formulas.cooccurrence import _to_shares
def interrupt(*_):
    raise KeyboardInterrupt
numba.core.dispatcher._FunctionCompiler.compile = interrupt
try:
    _to_shares(np.full(4, 2.0), np.arange(4, dtype=np.uint16), 8.0)
except KeyboardInterrupt:
    with filelock.FileLock(_to_shares._cache._turn.lock_file, timeout=0):
        print(1)
"""
IN_BACKGROUND = """
from radcore.services.server.compiling import compile_in_background
compile_in_background().join()
"""
FIRST_USE = """
import sys, numpy as np, radcore
from numba.core import event
from radcore.demo.made_up import made_up_lesion
with event.install_recorder("numba:compile") as compiled:
    radcore.extract(*made_up_lesion())
    has_compiler = "numba.np.arraymath" in sys.modules
    radcore.maps(*made_up_lesion())
    x = np.random.default_rng(0).normal(size=(40, 5))
    radcore.RecipeClassifier("auto").fit(x, x[:, 0] > x[:, 1])
print(len(compiled.buffer), int(has_compiler))
"""


@pytest.fixture
def package(tmp_path):
    source = Path(radcore.__file__).parent
    return Path(shutil.copytree(source, tmp_path / "radcore", ignore=shutil.ignore_patterns("__pycache__")))


def start(package, script, *arguments, home="home"):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(package.parent / home))
    environment["PYTHONPATH"] = str(package.parent)  # for its workers too
    command = [sys.executable, "-B", "-c", script, *arguments]
    return subprocess.Popen(command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True)


def printed(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return [float(word) for word in output.split()]


@pytest.mark.slow
def test_an_edit_to_a_called_file_changes_the_value_and_replaces_the_old_code(package):
    assert printed(start(package, ENTROPY)) == [2, 0]
    assert printed(start(package, ENTROPY)) == [2, 1]
    old = set(package.rglob("*.nb[ic]"))
    callee = package / "features/formulas/entropy.py"
    callee.write_text(callee.read_text("utf-8").replace("logs) / total", "logs) / total + 1"), "utf-8")
    assert printed(start(package, ENTROPY)) == [3, 0]
    new = set(package.rglob("*.nb[ic]"))
    assert len(new) == len(old) > 0
    assert not new & old


@pytest.mark.slow
def test_a_read_only_install_keeps_its_kernels_in_the_users_cache(package):
    (package / "features/formulas/__pycache__").touch()  # stops even root from making the folder
    (package.parent / "no-home").touch()
    runs = [printed(start(package, ENTROPY, home=home)) for home in ("home", "home", "no-home")]
    assert runs == [[2, 0], [2, 1], [2, 0]]


@pytest.mark.slow
def test_two_processes_may_compile_at_once(package):
    together = [start(package, SMOOTHING, name) for name in ("float32", "float64")]
    assert [printed(process) for process in together] == [[1, 4, 5, 0]] * 2
    assert printed(start(package, SMOOTHING, "float32", "float64")) == [1, 4, 5, 1, 4, 5, 2]
    assert len(list(package.rglob("*.nbi"))) == len(list(package.rglob("*.nbc"))) == 2


@pytest.mark.slow
def test_processes_that_start_together_compile_a_kernel_once(package):
    together = [start(package, ENTROPY) for _ in range(2)]
    assert sorted(map(printed, together)) == [[2, 0], [2, 1]]


@pytest.mark.slow
def test_an_interrupted_compilation_keeps_nobody_waiting(package):
    assert printed(start(package, INTERRUPTED)) == [1]


@pytest.mark.slow
def test_kernels_that_were_cut_short_are_compiled_again(package):
    printed(start(package, ENTROPY))
    for pattern, size in (("*.nbi", 0), ("*.nbc", 100)):
        for stored in package.rglob(pattern):
            os.truncate(stored, size)
        assert [printed(start(package, ENTROPY)) for _ in range(2)] == [[2, 0], [2, 1]]


@pytest.mark.slow
def test_after_the_dashboards_first_start_nothing_usual_is_compiled(package):
    shutil.copytree(MODELS_FOLDER, package.parent / "models")
    printed(start(package, IN_BACKGROUND))
    assert printed(start(package, FIRST_USE)) == [0, 0]
    for stored in package.rglob("*.nb[ic]"):
        stored.unlink()
    printed(start(package, IN_BACKGROUND))  # a later start does not look again
    assert not list(package.rglob("*.nb[ic]"))


def test_no_kernel_is_compiled_for_two_sets_of_types():
    for conventions in ("ibsi", "pyradiomics"):
        measured(*blob(1), features=tuple(FAMILIES), aggregations=EVERY_AGGREGATION, conventions=conventions)
    modules = [module for name, module in sys.modules.items() if name.startswith("radcore.")]
    kernels = [value for module in modules for value in vars(module).values() if is_jitted(value)]
    assert kernels
    assert [kernel for kernel in kernels if len(kernel.signatures) > 1] == []
