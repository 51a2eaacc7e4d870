"""A command works where neither its own folder nor the home can be written."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support.command import radcore
from tests.support.studies import clinical_table

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_train_needs_only_its_output_and_leaves_nothing_else(tmp_path):
    for name in ("radcore", "models"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for source in tmp_path.rglob("*.py"):
        (source.parent / "__pycache__").touch()  # a file in a folder's place stops even root
    (tmp_path / "home").touch()
    (temporary := tmp_path / "temporary").mkdir()
    noise = np.random.default_rng(0).normal(size=(2, 40)) + np.arange(40) % 2
    table = clinical_table(40).assign(original_firstorder_Mean=noise[0], original_firstorder_Range=noise[1])
    table.to_csv(tmp_path / "table.csv", index=False)
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), "TMPDIR": str(temporary)}
    line = "train table.csv --outcome relapse --refits 2 --repeats 1 -j 1 -o model"
    result = radcore(*line.split(), cwd=tmp_path, env=environment)
    assert (tmp_path / "model" / "report.html").is_file()
    assert ("matplotlib" in result.stderr.lower(), list(temporary.iterdir())) == (False, [])
