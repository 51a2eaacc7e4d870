"""Compiles the kernels when the dashboard first starts after an install, while the user is still choosing files."""

import hashlib
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from operator import call
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from radcore.domain.findings import Refusal
from radcore.domain.version import kernel_digest
from radcore.services.pools.workers import Workers, core_count

if TYPE_CHECKING:
    from radcore.modelling.sample import Sample

_MOST_PROCESSES = 3


def compile_in_background() -> threading.Thread:
    thread = threading.Thread(target=_compile_once, daemon=True)
    thread.start()
    return thread


def _compile_once() -> None:
    # Without a cache to write in, or with a worker that fails, each kernel is compiled when it is first needed.
    with suppress(OSError, Refusal):
        (done := _record()).parent.mkdir(parents=True, exist_ok=True)
        if done.exists() or not os.access(done.parent, os.W_OK):
            return
        with Workers(min(max(core_count() - 1, 1), _MOST_PROCESSES), isolated=True) as workers:
            list(workers.map(call, _IN_ORDER_OF_NEED))
        done.touch()


def _record() -> Path:
    """The file which says that this install's kernels have been compiled."""
    install = __file__, sys.version, version("numba"), os.environ.get("NUMBA_CACHE_DIR"), kernel_digest()
    name = hashlib.sha256(repr(install).encode()).hexdigest()[:16]
    return platformdirs.user_cache_path("radcore", appauthor=False) / f"compiled-{name}"


def _features() -> None:
    from radcore.demo.made_up import made_up_lesion
    from radcore.features.extraction import extract_features
    from radcore.schemas.settings_files import builtin_settings

    for settings in builtin_settings().values():
        extract_features(*made_up_lesion(), settings)


def _lasso() -> None:
    from radcore.modelling.lasso import lasso_path

    lasso_path(_made_up_sample(timed=False), [[]])


def _other_learners() -> None:
    from radcore.modelling.lasso import lasso_path
    from radcore.modelling.trees import grow_forest
    from radcore.schemas.steps import Trees

    lasso_path(_made_up_sample(timed=True), [[]])
    grow_forest(Trees(), _made_up_sample(timed=False))


def _maps() -> None:
    from radcore.demo.made_up import made_up_lesion
    from radcore.features.maps.mapping import MapRequest, feature_maps
    from radcore.schemas.settings_files import load_settings
    from radcore.schemas.voxel_setting import VoxelSetting

    list(feature_maps(*made_up_lesion(), MapRequest(load_settings(), VoxelSetting()), 1, lambda _: None))


def _made_up_sample(timed: bool) -> "Sample":
    import numpy as np

    from radcore.domain.follow_up import FollowUp
    from radcore.modelling.sample import Notes, Sample

    random, rows = np.random.default_rng(0), np.arange(20)
    follow_up = FollowUp(np.linspace(1, 2, len(rows)), rows % 2) if timed else None
    x, names = random.normal(size=(len(rows), 2)), np.array(["a", "b"])
    return Sample(x, names, rows % 2, rows, 2, random, Notes(), follow_up=follow_up)


_IN_ORDER_OF_NEED: tuple[Callable[[], None], ...] = (_features, _lasso, _other_learners, _maps)
