from itertools import count

import pytest

from tests.support.pacs import examination, orthanc, relay_to

_SEEDS = count()


@pytest.fixture(scope="session")
def running_orthanc():
    with orthanc() as running:
        yield running


@pytest.fixture
def archive(running_orthanc, monkeypatch):
    """Orthanc, named as the operator names it."""
    for name, text in running_orthanc.environment.items():
        monkeypatch.setenv(name, text)
    return running_orthanc


@pytest.fixture
def relay(archive, monkeypatch):
    """It takes Orthanc's place."""
    with relay_to(archive) as running:
        monkeypatch.setenv("RADCORE_PACS_URL", running.url)
        yield running


@pytest.fixture
def examine(archive, tmp_path):
    """``examine()`` puts an examination of a new patient in the archive, unless it is not to be ``stored``."""

    def examine(patient=None, accession=None, stored=True, **options):
        seed = next(_SEEDS)
        made = examination(tmp_path / "made", patient or f"MRN{seed:05}", accession or f"ACC{seed:05}", seed, **options)
        archive.add(made.datasets if stored else ())
        return made

    return examine
