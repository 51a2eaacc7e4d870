"""``radcore.extract_cohort``: a cohort's features as a DataFrame."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from radcore.domain.columns import ERROR, is_diagnostic, is_radiomic
from radcore.domain.findings import Finding, warn_of
from radcore.domain.progress import Progress, no_progress
from radcore.imaging.pixel_size import read_pixel_size
from radcore.schemas.settings_files import SettingsBySeries
from radcore.services.extraction.batch import measure_cohort
from radcore.services.extraction.folder import found_worklist
from radcore.services.extraction.region import ExtractionRequest
from radcore.services.extraction.worklist import listed_worklist
from radcore.services.pools.workers import Workers
from radcore.tables.frames import to_frame, with_types_of
from radcore.tables.write import Row


def extract_cohort(
    manifest: pd.DataFrame | str | os.PathLike[str],
    settings: SettingsBySeries = None,
    *,
    label: str | int | None = None,
    series: str | None = None,
    pixel_size: float | Sequence[float] | None = None,
    all_labels: bool = False,
    enhancement: str | Sequence[str] | None = None,
    engine: str = "native",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    on_findings: Callable[[Iterable[Finding]], None] = warn_of,
) -> pd.DataFrame:
    """Measures a cohort, and gives the table that ``radcore extract`` writes.

    A region that fails keeps its row, and the column ``error`` says why.

    Args:
        manifest: A DataFrame or a file with the columns ``image`` and ``mask``, or a cohort's folder or zip. Relative
            paths start at the file's folder, or for a DataFrame at the working directory.
        settings: A name, a file, a dict of radcore's or pyradiomics' settings, or a dict of those by series.
        label: The region, in masks that hold several.
        series: The series, in images that hold several.
        pixel_size: In mm, or a width and a height, for 2D images whose files give none.
        all_labels: Give a row to each region of each mask.
        enhancement: Two series, as "A,B". Adds each lesion's mean in B less that in A.
        engine: "native", or "pyradiomics" if that is installed.
        jobs: The number of processes. By default, one for each core.
        scheduler: The address of a Dask cluster to run on.
        progress: Takes the number done, the total and what is being done.
        on_findings: Takes the notes and warnings. By default, warnings become Python's.
    """
    request, size = ExtractionRequest.of(settings, engine, enhancement), read_pixel_size(pixel_size)
    made = list[pd.DataFrame]()

    def keep(header: Sequence[str], rows: Iterable[Row], _: Path | None) -> None:
        made.append(to_frame(header, rows))

    with ExitStack() as stack:
        if isinstance(manifest, str | os.PathLike) and _holds_scans(Path(manifest)):
            worklist = stack.enter_context(found_worklist(Path(manifest), progress))
        else:
            worklist = listed_worklist(manifest)
        on_findings(worklist.findings)
        worklist = worklist.choosing(None if label is None else str(label), series, size)
        worklist = worklist.with_every_label() if all_labels else worklist
        plan = request.plan_for(worklist.has_images, on_findings)
        workers = stack.enter_context(Workers(jobs, scheduler, isolated=True))
        measure_cohort(worklist, plan, None, workers, report=on_findings, progress=progress, write=keep)
    [frame] = made
    if all_labels or not isinstance(manifest, pd.DataFrame):
        return frame
    return with_types_of(manifest, frame, [name for name in frame.columns if _is_result(name)])


def _holds_scans(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def _is_result(column: str) -> bool:
    return column == ERROR or is_radiomic(column) or is_diagnostic(column)
