"""A new case's files. They are on disk only while they are read."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO

from radcore.demo.chest import chest_ct
from radcore.demo.made_up import made_up_lesion
from radcore.domain.findings import Finding, Refusal
from radcore.domain.images import Volume
from radcore.features.version import as_installed
from radcore.imaging.choices import choose
from radcore.imaging.load import read_box
from radcore.imaging.pixel_size import read_pixel_size
from radcore.imaging.scans import Scan, no_voxels
from radcore.imaging.sources import as_measured, stored_series
from radcore.schemas.model import Model
from radcore.services.ingest.staging import write_uploaded
from radcore.services.scoring.case import blank_case, measure, with_images
from radcore.services.upload.candidates import Candidate, region_candidates, series_candidates
from radcore.workspace.folder import temporary_folder

SAMPLE_MODEL = "lidc-nodule-malignancy"

Files = Sequence[tuple[str, IO[bytes]]]


@dataclass(frozen=True, eq=False)
class UploadedScan:
    scan: Scan
    volume: Volume
    synthetic: bool = False

    @property
    def is_dicom(self) -> bool:
        return bool(self.scan.identity.series)


def offered_series(files: Files) -> list[Candidate]:
    """With a picture of each, if there is a choice."""
    with _on_disk(files) as (source, renamed):
        return [_reworded(offer, renamed) for offer in series_candidates(source)]


def read_scan(files: Files, series: str, pixel_size: str = "") -> UploadedScan | None:
    """None for a 2D image whose file gives no pixel size, until ``pixel_size`` does."""
    with _on_disk(files) as (source, renamed):
        size = read_pixel_size(pixel_size)
        scan = choose(stored_series(source), series, "The image", "series").open()
        if scan.lacks_pixel_size and size is None:
            return None
        scan = as_measured(scan, size)
        volume = read_box(scan, scan.geometry.box)
        return UploadedScan(replace(scan, findings=tuple(map(renamed, scan.findings)), subject=files[0][0]), volume)


@cache
def sample_scan() -> UploadedScan:
    """A synthetic chest CT with one nodule."""
    volume = chest_ct()
    return UploadedScan(Scan("The sample", volume.geometry, no_voxels, volume.acquisition), volume, synthetic=True)


def offered_regions(files: Files, uploaded: UploadedScan) -> list[Candidate]:
    """Each label on the scan's grid, with a picture if there is a choice."""
    with _on_disk(files) as (source, renamed):
        offers = region_candidates(source, files[0][0], uploaded.scan, uploaded.volume)
        return [_reworded(offer, renamed) for offer in offers]


def warm_up(model: Model) -> None:
    """Loads the engine on a made-up lesion, while the user is still choosing files."""
    phases = dict.fromkeys(model.feature_series, made_up_lesion())
    measure(with_images(blank_case(), {("", ""): phases}), as_installed(model.plan))


@contextmanager
def _on_disk(files: Files) -> Iterator[tuple[Path, Callable[[Finding], Finding]]]:
    """The files' place, and a way to word a finding with the user's own names for them."""
    with temporary_folder() as name:
        folder = Path(name)

        def renamed(finding: Finding) -> Finding:
            return finding.reworded(name + os.sep, "").reworded(name, "The upload")

        for _, content in files:
            content.seek(0)
        try:
            write_uploaded(folder, _named_apart(files))
            written = list(folder.iterdir())
            yield folder if written[1:] else written[0], renamed
        except Refusal as refusal:
            raise Refusal.of(renamed(refusal.finding)) from None


def _named_apart(files: Files) -> Iterator[tuple[str, IO[bytes]]]:
    """The browser drops a folder's files without their subfolders, and DICOM series often use the same names."""
    seen = Counter[str]()
    for name, content in files:
        seen[name.casefold()] += 1
        yield name if (count := seen[name.casefold()]) == 1 else f"{count}/{name}", content


def _reworded(offer: Candidate, renamed: Callable[[Finding], Finding]) -> Candidate:
    problem = offer.problem and renamed(offer.problem)
    return replace(offer, problem=problem, findings=tuple(map(renamed, offer.findings)))
