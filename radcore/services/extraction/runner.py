"""The one way in which regions are measured: for the command, a study, a case under review or a Python call.

The engine is imported only where it runs, so a process that hands the work to others never loads it.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from radcore.domain import columns
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Mask, Volume, modality_in
from radcore.domain.names import listed
from radcore.domain.progress import Progress, no_progress
from radcore.domain.regions import FeatureResult, RoiKey, by_reason
from radcore.imaging.checksums import checking_meanwhile
from radcore.imaging.load import Loaded
from radcore.schemas.plan import MeasurementPlan, of_series
from radcore.schemas.settings import Settings
from radcore.services.pools.workers import Workers, core_count, crash_refusal, unexpected
from radcore.tables.write import Cell

_PREFLIGHT_SERIES = 4
SAMPLE_REGIONS = 6
SKETCH = "sketch"
_ABSOLUTE_SCALES = {"CT": "Hounsfield units", "PT": "SUV"}


@dataclass(frozen=True)
class RegionTask:
    """``load`` reads the region as its settings need it. Findings about it name ``subject``.

    A ``sketched`` region's diagnostics have ``SKETCH``, by which copies of a scan are found.
    """

    key: RoiKey
    load: Callable[[Settings], Loaded]
    subject: str = ""
    sketched: bool = False


def measure_regions(
    plan: MeasurementPlan,
    tasks: Sequence[RegionTask],
    workers: Workers | None = None,
    progress: Progress = no_progress,
    done: int = 0,
) -> Iterator[tuple[RegionTask, FeatureResult]]:
    """A region that fails has no values, and an error among its findings. ``done`` others were measured before.

    Without ``workers`` someone is waiting for one case, so each region is measured here on every core.
    """
    measure, total = partial(_measured_or_failed, plan, 1 if workers else core_count()), done + len(tasks)
    progress(done, total, "Extracting features")
    results = workers.map(measure, tasks, on_crash=_crashed) if workers else map(measure, tasks)
    for count, measured in enumerate(zip(tasks, results, strict=True), done + 1):
        yield measured
        progress(count, total, "Extracting features")


def measure_region(plan: MeasurementPlan, task: RegionTask, threads: int) -> FeatureResult:
    """Refuses what cannot be measured. The result's findings include those of reading the region."""
    from radcore.features.extraction import extract_features

    settings = plan.settings_for(task.key.series)
    assert settings, "tasks are made only for the series that a plan covers"
    with checking_meanwhile(threads > 1):
        volume, mask, findings = task.load(settings)
        try:
            result = extract_features(volume, mask, settings, plan.engine, threads)
        except Refusal as refusal:
            raise Refusal.of(replace(refusal.finding, subject=task.subject)) from None
    scan = volume.acquisition
    about = {"modality": scan.modality, "label": mask.name, "unit": scan.unit, "scanner": scan.scanner}
    diagnostics = {**{name: text or "" for name, text in about.items()}, **result.diagnostics}
    if plan.enhancement:
        diagnostics["mean"] = volume.mean_within(mask)
    if task.sketched:
        from radcore.imaging.copies import sketch_of

        diagnostics[SKETCH] = sketch_of(volume, mask)
    found = (*findings, *(replace(finding, subject=task.subject) for finding in result.findings))
    return FeatureResult(result.values, result.missing, diagnostics, found)


def result_cells(result: FeatureResult) -> dict[str, Cell]:
    """A region's part of a row of the feature table."""
    if result.failed:
        return {columns.ERROR: str(result.findings[0])}
    diagnostics = {
        **result.diagnostics,
        "missing": "; ".join(f"{listed(names)}: {why}" for why, names in by_reason(result.missing).items()),
        "warnings": " ".join(finding.message for finding in result.findings if finding.severity is not Severity.NOTE),
    }
    return {**result.values, **{columns.DIAGNOSTICS_PREFIX + name: value for name, value in diagnostics.items()}}


def check_bins(plan: MeasurementPlan, tasks: Sequence[RegionTask], workers: Workers) -> list[Finding]:
    """Whether each series' bins suit it, judged from a few regions from all over it."""
    common = Counter(task.key.series for task in tasks).most_common(_PREFLIGHT_SERIES)
    by_series = ([task for task in tasks if task.key.series == name] for name, _ in common)
    samples = [own[:: math.ceil(len(own) / SAMPLE_REGIONS)] for own in by_series]
    # An empty sample makes a worker that would wait load the engine meanwhile.
    samples += [[]] * (min(workers.count, len(tasks)) - len(samples))
    return [one for found in workers.map(partial(_preflight, plan), samples, on_crash=lambda _: []) for one in found]


def check_rescaling(plan: MeasurementPlan, scans: Iterable[tuple[str, str | None]]) -> list[Finding]:
    """Refuses settings that serve unlike scans and would, as a side effect, rescale CT or PET.

    ``scans`` are the series with their modalities, where those are known.
    """
    named = {name: one for name, one in plan.series.items() if name}
    rescaled = {
        (series, modality or modality_in(series) or "")
        for series, modality in scans
        if (settings := plan.settings_for(series)) and settings.rescales and not of_series(named, series)
    }
    modalities = {modality for _, modality in rescaled}
    scales = " and ".join(scale for modality, scale in _ABSOLUTE_SCALES.items() if modality in modalities)
    names = listed(series or modality or "other scans" for series, modality in sorted(rescaled))
    message = f"They normalise or correct the intensities of {names}, which takes the meaning from "
    if scales and len(modalities) > 1:
        raise Refusal("shared-rescaling", "The settings", f"{message}{scales}.", "Give each series its own settings.")
    if scales or (len(rescaled) > 1 and "" in modalities):
        message += f"{scales or 'any that is CT or PET'}."
        return [Finding("rescaled-intensities", Severity.WARNING, "The settings", message, "Check that this is meant.")]
    return []


def _measured_or_failed(plan: MeasurementPlan, threads: int, task: RegionTask) -> FeatureResult:
    try:
        return measure_region(plan, task, threads)
    except Refusal as refusal:
        return FeatureResult({}, findings=(refusal.finding,))
    except Exception as error:
        return FeatureResult({}, findings=(unexpected(task.subject, error),))


def _crashed(task: RegionTask) -> FeatureResult:
    return FeatureResult({}, findings=(crash_refusal(task.subject).finding,))


def _preflight(plan: MeasurementPlan, tasks: Sequence[RegionTask]) -> list[Finding]:
    from radcore.features.preflight import preflight

    if not tasks:
        return []
    series = tasks[0].key.series
    settings = plan.settings_for(series)
    assert settings

    def regions() -> Iterator[tuple[Volume, Mask]]:
        for task in tasks:
            with suppress(Exception):  # the region's own result will say what is wrong
                yield task.load(settings)[:2]

    found = preflight(regions(), settings)
    return [replace(one, subject=f"{one.subject} of {series}") if series else one for one in found]
