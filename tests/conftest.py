import os

import pytest
from hypothesis import settings

from tests.support.needs import ABSENT

pytest_plugins = ["tests.support.app", "tests.support.demo", "tests.support.markers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Tests already run on every core; nested thread pools would only fight for them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["RADCORE_USERS"] = "owner@example.org"  # who starts the studies that have members


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skip that did not come from ``tests.support.needs`` hides a test that could have run."""
    report = yield
    if report.skipped and ABSENT not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"Skipped although nothing it needs was found absent: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def private_workspace(tmp_path, monkeypatch):
    """No test touches the user's own studies."""
    monkeypatch.setenv("RADCORE_WORKSPACE", str(tmp_path / "workspace"))
    return tmp_path / "workspace"
