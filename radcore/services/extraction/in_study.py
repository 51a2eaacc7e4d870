"""Extracting a study's features, each region once for each method."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from radcore.domain.findings import Finding, Refusal, raise_first_error
from radcore.domain.names import listed
from radcore.domain.progress import Progress, no_progress
from radcore.domain.regions import FeatureResult, RoiKey
from radcore.features.version import as_installed
from radcore.schemas.plan import MeasurementPlan
from radcore.schemas.settings import Settings
from radcore.schemas.settings_files import SettingsSource, load_by_series
from radcore.services.access import Role, Study
from radcore.services.extraction.runner import (
    SAMPLE_REGIONS,
    Loaded,
    RegionTask,
    check_bins,
    check_rescaling,
    measure_regions,
)
from radcore.services.jobs.queue import submit_job
from radcore.services.jobs.running import RunningJob, in_batches
from radcore.services.pools.workers import Workers
from radcore.workspace import features, patients, regions, voxels
from radcore.workspace.database import Db
from radcore.workspace.features import FeatureRow
from radcore.workspace.folder import StudyFolder
from radcore.workspace.info import change_info, read_info
from radcore.workspace.regions import Region
from radcore.workspace.voxels import StoredImage, StoredMask


@dataclass(frozen=True)
class ExtractionStatus:
    """Counts of the included patients' regions."""

    extracted: int
    failed: int
    waiting: int


def set_settings(study: Study, settings: SettingsSource | Mapping[str, SettingsSource], engine: str = "native") -> None:
    """Features made with earlier settings stay cached, so going back costs nothing."""
    from radcore.features.plan import column_names

    chosen = load_by_series(settings)
    for one in chosen.values():
        column_names(one)  # refuses unknown features now, not once for each case
    names = listed(f"{series} {one.name} {one.fingerprint}".strip() for series, one in chosen.items())
    with study.changing("chose extraction settings", detail=f"{names}, {engine}") as db:
        info = read_info(db)
        if info.from_table:
            message = "Its features came from a table, so it has no images to extract them from."
            raise Refusal("no-images", "The study", message, "Start another study for images.")
        plan = info.plan.with_settings(chosen).changed(engine=engine)
        _check_series(db, plan)
        change_info(db, plan=_usable(db, plan, _contents(db)))


def check_settings(study: Study, plan: MeasurementPlan, workers: Workers | None = None) -> list[Finding]:
    """Whether a plan suits the study's images, judged from a few of each series. An error stops an extraction."""
    with study.reading() as db:
        try:
            findings = _check_series(db, plan)
        except Refusal as refusal:
            return [refusal.finding]
        tasks = tasks_of(study.folder, regions.sample_regions(db, SAMPLE_REGIONS))
    return findings + check_bins(plan, tasks, workers or Workers(1))


def start_extraction(study: Study, plan: MeasurementPlan | None = None) -> int:
    """A job that measures what the study's plan, or a model's, has not measured, and tries failed regions again."""
    with study.writing() as db:
        features.forget_failures(db)
    return submit_job(study, "measure" if plan else "extract", {"plan": plan.model_dump(mode="json")} if plan else {})


def extract_new_masks(study: Study, count: int) -> None:
    """Has the ``count`` masks just stored measured in a job, unless others still wait for settings to be chosen."""
    study.require(Role.EDIT)
    waiting = extraction_status(study).waiting
    if waiting and (study.info.plan.series or waiting <= count):
        # A job that is running has listed its regions already, and would be taken for the same work.
        submit_job(study, "extract", {"revision": study.revision})


def run_extraction(job: RunningJob) -> Mapping[str, Any]:
    plan = MeasurementPlan.model_validate(job.parameters["plan"]) if "plan" in job.parameters else None
    with job.workers(isolated=True) as workers:
        return vars(extract_missing(job.study, workers, job.progress, plan))


def extraction_status(study: Study, plan: MeasurementPlan | None = None) -> ExtractionStatus:
    with study.reading() as db:
        contents = _contents(db, plan)
        method = (_usable(db, plan, contents) if plan else read_info(db).plan).method
        succeeded = list(features.outcomes(db, method, contents).values())
    return ExtractionStatus(succeeded.count(True), succeeded.count(False), len(contents) - len(succeeded))


def extract_missing(
    study: Study, workers: Workers, progress: Progress = no_progress, plan: MeasurementPlan | None = None
) -> ExtractionStatus:
    """With the study's plan, or with another such as a model's, which leaves the study's own as it is."""
    with study.reading(Role.EDIT) as db:
        if not regions.has_masks(db):
            return extraction_status(study)
    if not (plan or study.info.plan.series):
        set_settings(study, None)
    with study.reading() as db:
        contents, own = _contents(db, plan), read_info(db).plan
        used = _usable(db, plan or own, contents)
        waiting = contents.keys() - features.outcomes(db, used.method, contents).keys()
        held = [region for region in regions.read_regions(db) if region.key in waiting] if waiting else []
    if held and plan is None:
        raise_first_error(check_settings(study, used, workers))
    if plan is None and used != own:
        with study.writing() as db:
            change_info(db, plan=read_info(db).plan.changed(engine=used.engine, engine_version=used.engine_version))
    # Regions with equal voxels are measured once.
    tasks = tasks_of(study.folder, {(used.method(one.key.series), one.content): one for one in held}.values())
    for batch in in_batches(measure_regions(used, tasks, workers, progress, len(contents) - len(tasks))):
        with study.writing() as db:
            _store(db, used, contents, batch)
    return extraction_status(study, plan)


def usable_plan(study: Study, plan: MeasurementPlan, patient: str | None = None) -> MeasurementPlan:
    """The version of ``plan`` whose cached features are to be read. A ``patient`` is measured now, where need be."""
    with study.reading() as db:
        contents = _contents(db, plan, patient)
        plan = _usable(db, plan, contents)
        if patient is None:
            return plan
        tried = features.outcomes(db, plan.method, contents)
        held = [one for one in regions.read_regions(db, patient) if one.key in contents and not tried.get(one.key)]
    measured = measure_regions(plan, tasks_of(study.folder, held))
    if new := [(task, result) for task, result in measured if not (result.failed and task.key in tried)]:
        with study.writing(Role.READ) as db:
            kept = regions.region_contents(db, patient)  # they may have been deleted meanwhile
            _store(db, plan, contents, [pair for pair in new if pair[0].key in kept])
    return plan


def tasks_of(folder: StudyFolder, held: Iterable[Region]) -> list[RegionTask]:
    return [RegionTask(one.key, partial(_read, folder, one.image, one.mask)) for one in held if one.image and one.mask]


def _store(
    db: Db, plan: MeasurementPlan, contents: Mapping[RoiKey, str], measured: Iterable[tuple[RegionTask, FeatureResult]]
) -> None:
    rows = ((plan.method(task.key.series), FeatureRow.of(contents[task.key], result)) for task, result in measured)
    features.put_features(db, rows)


def _usable(db: Db, plan: MeasurementPlan, contents: Mapping[RoiKey, str]) -> MeasurementPlan:
    """One version of the engine measures all these regions: the plan's own if it did, and else the installed one."""
    installed = as_installed(plan)
    is_whole = plan != installed and contents and len(features.outcomes(db, plan.method, contents)) == len(contents)
    return plan if is_whole else installed


def _contents(db: Db, plan: MeasurementPlan | None = None, patient: str | None = None) -> dict[RoiKey, str]:
    """The imported regions of the included patients, or of one; with a ``plan``, of the series that it covers."""
    excluded = {} if patient else patients.excluded(db)
    return {
        key: content
        for key, content in regions.region_contents(db, patient).items()
        if content and key.patient not in excluded and (plan is None or plan.settings_for(key.series))
    }


def _check_series(db: Db, plan: MeasurementPlan) -> list[Finding]:
    series, modalities = {key.series for key in _contents(db)}, read_info(db).modalities
    if lacking := sorted(name for name in series if not plan.settings_for(name)):
        message = f"None are chosen for {listed(lacking)}."
        raise Refusal("series-without-settings", "The settings", message, "Choose them on the Features page.")
    return check_rescaling(plan, ((name, modalities.get(name)) for name in series))


def _read(folder: StudyFolder, image: StoredImage, mask: StoredMask, _: Settings) -> Loaded:
    return *voxels.read_both(folder, image, mask), []
