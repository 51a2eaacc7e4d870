"""Storing the scans and masks of a planned import, in a job or at once."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

from radcore.domain.findings import Refusal
from radcore.domain.progress import Progress
from radcore.services.access import Role, Study
from radcore.services.ingest.comparison import RegionStep, holds_the_same
from radcore.services.ingest.reading import RegionSource, by_scan, failed, read_regions
from radcore.services.ingest.regions import Ingested, exclude_altered_copies, store_regions
from radcore.services.jobs.running import RunningJob, in_batches
from radcore.services.pools.workers import Workers, crash_refusal
from radcore.workspace import patients
from radcore.workspace.codec import decode
from radcore.workspace.database import Db
from radcore.workspace.regions import Region


@dataclass(frozen=True)
class FileWork:
    """``steps`` read files in ``folder``. ``numbers`` has their patients', which outlast a change of id.

    ``counts`` are those of ``Ingested`` for the part of the import that needs no file.
    """

    folder: str
    steps: tuple[RegionStep, ...]
    numbers: Mapping[str, int]
    counts: Mapping[str, int]


def run_ingest(job: RunningJob) -> Mapping[str, Any]:
    work = decode(FileWork, job.parameters["work"])
    with job.workers(cluster=False, isolated=True) as workers:
        return vars(store_files(job.study, work, workers, job.progress, job.checkpoint, job.save))


def store_files(
    study: Study,
    work: FileWork,
    workers: Workers,
    progress: Progress,
    earlier: Mapping[str, int] | None = None,
    save: Callable[[Db, Mapping[str, int]], None] = lambda db, counts: None,
) -> Ingested:
    """``earlier`` is what a run that was stopped last gave to ``save``."""
    study.require(Role.EDIT)
    counts, steps = Counter(earlier or work.counts), [(step, step.source) for step in work.steps if step.source]
    groups, start = by_scan(source for _, source in steps), Ingested(**work.counts).regions
    done = Ingested(**counts).regions - start  # scans are stored in order, so this says where an earlier run stopped
    groups = [group for group, end in zip(groups, accumulate(map(len, groups)), strict=True) if end > done]
    progress(done, len(steps), "Reading images")
    scans = [[steps[at][1] for at in group] for group in groups]
    read = workers.map(partial(read_regions, study.folder, work.folder, True), scans, on_crash=_crashed)
    for batch in in_batches(zip(groups, read, strict=True)):
        found = [(steps[at][0], region) for group, own in batch for at, region in zip(group, own, strict=True)]
        with study.writing() as db:
            ids = {step.key.patient: patients.id_of(db, work.numbers[step.key.patient]) for step, _ in found}
            offered = [(_as_planned(step, region, ids[step.key.patient]), step.over) for step, region in found]
            counts += store_regions(db, study.folder, study.user.label, offered)
            save(db, counts)
        progress(Ingested(**counts).regions - start, len(steps), "Reading images")
    with study.writing() as db:
        by_number = {one.number: one.id for one in patients.all_patients(db)}
        imported = {replace(step.key, patient=by_number.get(work.numbers[step.key.patient], "")) for step, _ in steps}
        counts += exclude_altered_copies(db, study.folder, imported)
    result = Ingested(**counts)
    study.record("imported images", detail=str(result))
    return result


def _as_planned(step: RegionStep, region: Region, patient: str) -> Region:
    key = replace(step.key, patient=patient)
    if step.region and not (step.region.failed or region.failed or holds_the_same(region, step.region)):
        changed = Refusal("files-changed", str(key), "Its files changed after the import was planned.", "Import again.")
        return Region(key, findings=(changed.finding,))
    return replace(region, key=key)


def _crashed(sources: Sequence[RegionSource]) -> list[Region]:
    return [failed(source.pair, crash_refusal(str(source.pair.key))) for source in sources]
