"""A cohort's feature table. A case that fails keeps its row, and a run that is stopped resumes."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from radcore.domain import columns
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import modality_in
from radcore.domain.names import folded, listed, name_key
from radcore.domain.progress import Progress, no_progress
from radcore.domain.regions import RoiKey
from radcore.domain.shortages import refusing_shortage
from radcore.domain.temporary import TemporaryFolder
from radcore.imaging.copies import MARGIN_MM, Lesion, find_copies
from radcore.imaging.files import state_of
from radcore.imaging.held import held_segments, release
from radcore.imaging.load import Loaded, load_mask_alone
from radcore.imaging.pairs import Pair, load_pair, scan_of
from radcore.schemas.plan import Enhancement, MeasurementPlan, of_series
from radcore.schemas.settings import Settings
from radcore.services.extraction.runner import (
    SKETCH,
    RegionTask,
    check_bins,
    check_rescaling,
    measure_regions,
    result_cells,
)
from radcore.services.extraction.worklist import Worklist
from radcore.services.jobs.journal import Journal, journal_at
from radcore.services.pools.workers import Workers
from radcore.tables.outputs import check_output
from radcore.tables.provenance import plan_cells
from radcore.tables.write import Cell, Row, write_table

Report = Callable[[Iterable[Finding]], object]

_ENHANCEMENT = "enhancement"
_SKETCH_COLUMN = columns.DIAGNOSTICS_PREFIX + SKETCH  # only in the journal
_COPY_COLUMN = columns.DIAGNOSTICS_PREFIX + "same_scan_as"
_RESUMES = "The same command then resumes where it stopped."
_FAILED = (columns.ERROR,)


@dataclass(frozen=True)
class Tally:
    rows: int
    resumed: int
    failed: int


def measure_cohort(
    worklist: Worklist,
    plan: MeasurementPlan,
    output: Path | None,
    workers: Workers,
    *,
    report: Report,
    progress: Progress = no_progress,
    write: Callable[[Sequence[str], Iterable[Row], Path | None], None] = write_table,
) -> Tally:
    """Writes the table to ``output``, or to standard output. ``report`` hears of problems as they are met."""
    report(_check_plan(worklist, plan))
    described = cache(partial(plan_cells, plan))
    stamps = [_stamp(pair, described(pair.key.series), worklist.folder) for pair in worklist.pairs]
    tasks = list(_tasks(worklist.pairs))
    with refusing_shortage(output.name if output else "The table", _RESUMES * bool(output)), ExitStack() as stack:
        stack.callback(release)
        journal = stack.enter_context(journal_at(_journal_path(output, stack)))
        waiting = {stamp: task for stamp, task in zip(stamps, tasks, strict=True) if not _is_done(journal, stamp)}
        resumed = sum(stamp not in waiting for stamp in stamps)
        sketches = {stamp: journal.row(stamp).get(_SKETCH_COLUMN, "") for stamp in stamps if stamp not in waiting}
        progress(resumed, len(stamps), "Checking the settings on a few regions")
        # Only warnings: the user may want exactly these settings, to match a paper's.
        report(replace(finding, severity=Severity.WARNING) for finding in check_bins(plan, tasks, workers))
        measured = measure_regions(plan, list(waiting.values()), workers, progress, resumed)
        for stamp, (_, result) in zip(waiting, measured, strict=True):
            journal.add(stamp, result_cells(result))
            sketches[stamp] = str(result.diagnostics.get(SKETCH, ""))
            report(result.findings)
        failed = sum(not _is_done(journal, stamp) for stamp in stamps)
        if failed < len(stamps) or not (output and output.is_file() and output.stat().st_size):
            carried = dict(worklist.carried)
            if plan.enhancement:
                carried[_ENHANCEMENT] = _enhancement(plan.enhancement, worklist.pairs, map(journal.row, stamps), report)
            progress(len(stamps), len(stamps), "Looking for copied scans")
            copies = _copies(worklist, plan, [sketches[stamp] for stamp in stamps], report)
            methods = [described(pair.key.series) for pair in worklist.pairs]
            write(*_table(carried, stamps, journal, methods, copies), output)
            return Tally(len(stamps), resumed, failed)
    message = "Every case failed, so this file was left as it was."
    raise Refusal("all-failed", str(output), message, "Mend the cases, or name a new file for the table of errors.")


def _tasks(pairs: Sequence[Pair]) -> Iterator[RegionTask]:
    for _, run in groupby(pairs, lambda pair: (pair.image, pair.series)):
        on_one_scan = list(run)
        for pair in on_one_scan:
            yield RegionTask(pair.key, partial(_load, pair, len(on_one_scan) > 1), pair.mask, sketched=all(pair.image))


def _check_plan(worklist: Worklist, plan: MeasurementPlan) -> list[Finding]:
    series = {pair.key.series: pair for pair in worklist.pairs}
    for name in filter(None, (*plan.series, *(plan.enhancement.operands if plan.enhancement else ()))):
        if not of_series(series, name):
            message = f"The cohort has no such series; its series are {listed(filter(None, series)) or 'unnamed'}."
            raise Refusal("unknown-series", name, message, "Name one of the values in the series column.")
    if plan.enhancement and not all(pair.key.patient for pair in worklist.pairs):
        message = "Some rows name no patient, so their phases cannot be matched."
        raise Refusal("missing-id", "--enhancement", message, "Add a patient column to the manifest.")
    if plan.enhancement and _ENHANCEMENT in map(name_key, worklist.carried):
        message = f'The manifest already has a column "{_ENHANCEMENT}".'
        raise Refusal("repeated-column", "--enhancement", message, "Rename that column, or leave out the option.")
    return check_rescaling(plan, _modalities(worklist)) if any(one.rescales for one in plan.settings.values()) else []


def _modalities(worklist: Worklist) -> Iterator[tuple[str, str | None]]:
    """Each scan's series and modality: from the manifest's column, or else from its header."""
    cells = next((cells for name, cells in worklist.carried.items() if name_key(name) == "modality"), None)
    for row, pair in enumerate(worklist.pairs):
        with suppress(Refusal):  # its own row will say what is wrong
            listed_as = modality_in(str(cells[row])) if cells else None
            yield pair.key.series, listed_as or scan_of(pair).acquisition.modality


def _journal_path(output: Path | None, stack: ExitStack) -> Path:
    check_output(output)
    if output and (output.is_file() or not output.exists()):  # not a pipe or a device
        return output.resolve().with_name(f"{output.resolve().name}.resume")
    return Path(stack.enter_context(TemporaryFolder())) / "rows"


def _is_done(journal: Journal, stamp: str) -> bool:
    return stamp in journal and journal.columns(stamp) != _FAILED


def _stamp(pair: Pair, method: dict[str, str], folder: Path) -> str:
    """Changes with anything that could change the pair's row, so that a resumed run reuses nothing stale."""
    facts: list[object] = [method, pair.label, pair.series, pair.pixel_size]
    for source in filter(None, pair.paths):
        facts += [source.removeprefix(str(folder)), *state_of(source)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def _load(pair: Pair, hold: bool, settings: Settings) -> Loaded:
    from radcore.features.adapting import needs_image
    from radcore.features.plan import margin_needed

    labelled = _labelled(pair, settings)
    if pair.mask and pair.image in (("",), (pair.mask,)) and not needs_image(settings):
        return load_mask_alone(pair.mask, labelled.label, pair.pixel_size, held_segments)
    if not (pair.mask and all(pair.image)):
        message = f"Its row names no {'image' if pair.mask else 'mask'}."
        raise Refusal("missing-file", str(pair.key) or pair.mask or pair.image[0], message, "Fill in the path.")
    return load_pair(labelled, margin_needed(settings), settings.correct_mask, hold)


def _labelled(pair: Pair, settings: Settings) -> Pair:
    return replace(pair, label=str(settings.label)) if settings.label and not pair.label else pair


def _enhancement(
    enhancement: Enhancement, pairs: Sequence[Pair], rows: Iterable[dict[str, Cell]], report: Report
) -> list[Cell]:
    """For each row, that of its lesion under the masks that models use: in each series, the first reader's."""
    found = defaultdict[RoiKey, list[tuple[RoiKey, list[Cell]]]](list)
    kinds = "mean", "modality", "unit"
    for pair, row in zip(pairs, rows, strict=True):
        cells = [row.get(columns.DIAGNOSTICS_PREFIX + kind) for kind in kinds]
        found[RoiKey(*pair.key.place)].append((pair.key, cells))
    values = {}
    for lesion, drawn in found.items():
        first = {key.series: key for key in sorted((key for key, _ in drawn), reverse=True)}
        regions = [(key.series, cells) for key, cells in drawn if key == first[key.series]]
        means, modalities, units = ({series: cells[at] for series, cells in regions} for at in range(len(kinds)))
        try:
            enhancement.check_alike("modality", modalities)
            enhancement.check_alike("unit", units)
            values[lesion] = enhancement.of(means) if len(means) == len(regions) else None
            reason = "It needs one measured region in each phase." * (values[lesion] is None)
        except Refusal as refusal:
            reason = refusal.finding.message
        if reason:
            report([Finding("no-enhancement", Severity.WARNING, str(lesion), f"It has no enhancement. {reason}")])
    return [values.get(RoiKey(*pair.key.place)) for pair in pairs]


def _copies(worklist: Worklist, plan: MeasurementPlan, sketches: Sequence[str], report: Report) -> dict[int, str]:
    """For each row whose scan is also another patient's, whole, cropped or resampled, that patient."""
    pairs = worklist.pairs
    names = [pair.key.patient or os.path.relpath(pair.image[0] or ".", worklist.folder) for pair in pairs]

    def read(row: int) -> Lesion:
        settings = plan.settings_for(pairs[row].key.series)
        assert settings
        return load_pair(_labelled(pairs[row], settings), MARGIN_MM, settings.correct_mask)[:2]

    found = find_copies(sketches, list(map(folded, names)), read)
    if twins := dict.fromkeys(" and ".join(sorted(names[row] for row in both)) for both in found):
        message = (
            "These have one scan, or a cropped or resampled copy of it, so one person could fall on both sides of a "
            f"validation: {listed(twins, 10)}."
        )
        remedy = f'Keep one of each, or give them one id. The column "{_COPY_COLUMN}" marks their rows.'
        report([Finding("same-scan", Severity.WARNING, "", message, remedy)])
    return {row: names[other] for both in found for row, other in (both, both[::-1])}


def _table(
    carried: dict[str, Sequence[Cell]],
    stamps: Sequence[str],
    journal: Journal,
    methods: Sequence[dict[str, str]],
    copies: Mapping[int, str],
) -> tuple[list[str], Iterable[Row]]:
    layouts = {id(layout): layout for layout in map(journal.columns, stamps)}.values()
    measured = [name for layout in layouts if layout != _FAILED for name in layout if name != _SKETCH_COLUMN]
    measured += [_COPY_COLUMN] * bool(copies)
    # An earlier table can serve as a manifest; none of its old results may show through.
    if columns.FINGERPRINT in carried:
        carried = {name: cells for name, cells in carried.items() if not columns.is_radiomic(name)}
    header = list(dict.fromkeys([*carried, columns.ERROR, *measured, *methods[0]]))
    kept = {name: cells for name, cells in carried.items() if name not in {columns.ERROR, _COPY_COLUMN, *measured}}
    rows = (
        {name: cells[at] for name, cells in kept.items()} | journal.row(stamp) | {_COPY_COLUMN: copies.get(at)} | method
        for at, (stamp, method) in enumerate(zip(stamps, methods, strict=True))
    )
    return header, rows
