"""An import is a plan: what it would change is found by doing it and rolling back, so applying it does just that."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from radcore.domain.findings import Finding, Refusal, Severity, raise_first_error
from radcore.domain.images import MODALITIES
from radcore.domain.names import counted, listed
from radcore.domain.progress import Progress, no_progress
from radcore.domain.regions import Place, RoiKey
from radcore.services.access import Role, Study
from radcore.services.ingest import categories, comparison, identities
from radcore.services.ingest.clinical import ClinicalWriter
from radcore.services.ingest.comparison import Readings, RegionPlan, RegionStep, Replacement
from radcore.services.ingest.differences import ValueChange, cell_changes, setting_changes, value_changes
from radcore.services.ingest.files import FileWork, store_files
from radcore.services.ingest.reading import RegionSource
from radcore.services.ingest.regions import Ingested, check_takes_images, exclude_altered_copies, store_regions
from radcore.services.ingest.sources import Answer, ImportSources
from radcore.services.ingest.staging import check_source, discard_upload, is_upload
from radcore.services.ingest.tables import feature_keys, store_tables
from radcore.services.jobs.queue import wake_worker
from radcore.services.pools.workers import Workers
from radcore.services.studies.clinical import drop_unused_levels, follow_up_errors, set_modality
from radcore.workspace import audit, clinical, features, jobs, patients, regions, undo
from radcore.workspace.clinical import Clinical
from radcore.workspace.codec import encode
from radcore.workspace.database import Db
from radcore.workspace.features import FeatureRow
from radcore.workspace.info import StudyInfo, change_info, read_info
from radcore.workspace.regions import Region
from radcore.workspace.undo import LastImport, PatientChanges

STALE_PLAN = "stale-plan"

_PREVIEW_SECONDS = 2.0


@dataclass(frozen=True)
class ImportPlan:
    """All that importing ``sources`` changes in the study as it stands.

    ``added`` are the new patients. ``renamed`` has, for each former id in the sources, the patient's present one.
    ``steps`` store regions, and ``unchanged`` counts those that the study has. ``values`` are those of the patients
    whom the study has, and ``blanks`` the values that are kept although a table's cell is empty. ``attached`` are the
    lesions that get rows of an earlier table. ``settings`` says in sentences what else changes.
    """

    sources: ImportSources = field(compare=False)
    readings: Readings = field(compare=False)
    added: tuple[str, ...]
    renamed: Mapping[str, str]
    steps: tuple[RegionStep, ...]
    replacements: tuple[Replacement, ...]
    unchanged: int
    values: tuple[ValueChange, ...]
    blanks: tuple[ValueChange, ...]
    attached: tuple[RoiKey, ...]
    settings: tuple[str, ...]
    left_out: tuple[Finding, ...]
    findings: tuple[Finding, ...]

    @property
    def unanswered(self) -> list[Replacement]:
        return [one for one in self.replacements if one.answer is None]

    @property
    def failures(self) -> list[Finding]:
        """Why each new region that is known to be unreadable will be recorded as failed."""
        return [step.region.findings[-1] for step in self.steps if step.region and step.region.failed]

    @property
    def replaced_scans(self) -> list[RoiKey]:
        return [one.held for one in self.replacements if one.is_scan and one.answer is Answer.REPLACE]

    @property
    def bare(self) -> list[RoiKey]:
        """The scans that come without a mask, but for those known to be unreadable."""
        return [step.key for step in self.steps if step.is_bare and not (step.region and step.region.failed)]

    @property
    def changes_nothing(self) -> bool:
        return not (self.added or self.steps or self.values or self.attached or self.settings)

    @property
    def summary(self) -> str:
        """The counts, in a sentence that names nobody."""
        noun = "mask" if self.sources.pairs or self.sources.regions else "feature row"
        changed = sum(one.before is not None and one.after is not None for one in self.values)
        cleared = sum(one.after is None for one in self.values)
        replaced = sum(step.over is not None for step in self.steps)
        bare = len(set(self.bare) - {step.key for step in self.steps if step.over})
        are_bare = [not one.mask for one in self.sources.pairs] + [one.is_bare for one in self.sources.regions]
        either = "scan" if any(are_bare) else noun
        counts = (
            (len(self.added), "patient", "added"),
            (len(self.steps) - replaced - len(self.failures) - bare, noun, "added"),
            (bare, "scan", "added without a contour"),
            (len(self.replaced_scans), "scan", "replaced"),
            (replaced - len(self.replaced_scans), noun, "replaced"),
            (changed, "value", "changed"),
            (len(self.values) - changed - cleared, "value", "filled in"),
            (cleared, "value", "cleared"),
            (len(self.attached), "lesion", "given their rows"),
            (len(self.failures), either, "unreadable"),
            (self.unchanged, either, "already in the study"),
        )
        text = ", ".join(f"{counted(count, thing)} {verb}" for count, thing, verb in counts if count)
        settings = f"{counted(len(self.settings), 'setting')} changed" if self.settings else "Nothing changed"
        return f"{text or settings}."


def plan_import(
    study: Study, sources: ImportSources, readings: Readings | None = None, progress: Progress = no_progress
) -> ImportPlan:
    """Changes nothing. The files of patients whom the study has are all read, and others for a moment.

    ``readings`` keeps what was read, for the next plan of the same files.
    """
    readings = {} if readings is None else readings
    _read_files(study, sources, readings, progress, _PREVIEW_SECONDS)
    with suppress(_Rehearsed), study.writing() as db:
        plan = _write(db, sources, readings).plan
        raise _Rehearsed
    return plan


def apply_import(study: Study, plan: ImportPlan) -> int | None:
    """Does what the plan says, or refuses if the study has changed so that it would do something else.

    Returns the job that stores its files, if it has any. Applying a plan again does nothing.
    """
    with study.reading(Role.EDIT) as db:
        if (last := undo.read_last_import(db)) and last.token == plan.sources.token:
            return last.job
    _, job = _apply(study, plan.sources, plan.readings, plan, in_job=True)
    wake_worker(study.folder)
    return job


def run_import(study: Study, sources: ImportSources, progress: Progress = no_progress) -> tuple[ImportPlan, Ingested]:
    """Plans and applies an import in this process, for a caller that shows no plan.

    Sources with the token of the last import are a further part of it.
    """
    readings: Readings = {}
    _read_files(study, sources, readings, progress, 0)
    written, _ = _apply(study, sources, readings, None, in_job=False)
    if not written.work.steps:
        return written.plan, Ingested(**written.work.counts)
    counts = store_files(study, written.work, Workers(1), progress)
    if sources.folder:
        discard_upload(study, sources.folder)
    return written.plan, counts


class _Rehearsed(Exception):
    """Rolls a transaction back."""


@dataclass
class _Written:
    """A plan whose patients, values and settings are in the open transaction, with what is left to store."""

    plan: ImportPlan
    before: StudyInfo
    changes: dict[int, PatientChanges]
    vectors: Sequence[tuple[str, FeatureRow]]
    work: FileWork


def _read_files(study: Study, sources: ImportSources, readings: Readings, progress: Progress, seconds: float) -> None:
    study.require(Role.EDIT)
    if sources.pairs or sources.regions:
        check_takes_images(study)
    if unknown := set(sources.modalities.values()) - set(MODALITIES):
        raise Refusal("unknown-modality", listed(unknown), "It is no modality.", f"Use one of {listed(MODALITIES)}.")
    if not (sources.pairs and sources.folder):
        return
    check_source(study, sources.folder, (path for pair in sources.pairs for path in pair.paths))
    pairs = comparison.checked_pairs(sources.pairs)
    with study.reading() as db:
        _check_idle(db)
        ids, _ = identities.match_patients(db, (pair.key.patient for pair in pairs), sources.strangers)
        held = _by_patient(regions.read_regions(db))
    redrawn = comparison.redrawn_among([pair.key for pair in pairs])
    needed, rest = list[RegionSource](), list[RegionSource]()
    for pair in pairs:
        own = held.get(ids[pair.key.patient], ())
        (needed if own or pair.key.patient in redrawn else rest).extend(comparison.region_sources(pair, own))
    comparison.read_ahead(study.folder, str(sources.folder), needed, readings, progress)
    if seconds and not any(comparison.is_read(source, readings) for source in rest):
        comparison.read_ahead(study.folder, str(sources.folder), rest, readings, no_progress, seconds)


def _apply(
    study: Study, sources: ImportSources, readings: Readings, shown: ImportPlan | None, in_job: bool
) -> tuple[_Written, int | None]:
    author, job = study.user.label, None
    with study.writing() as db:
        written = _write(db, sources, readings)
        plan = written.plan
        if shown and plan != shown:
            raise _stale()
        if waiting := plan.unanswered:
            message = f"It would replace the scan or mask of {listed(one.held for one in waiting)}."
            raise Refusal("unanswered", "The import", message, "Say for each whether to replace or keep it.")
        if written.changes or not plan.changes_nothing:
            jobs.abandon(db, "ingest")  # resuming an earlier import would now do what nobody was shown
            record = LastImport(sources.token, author, datetime.now(UTC), plan.summary, plan.findings)
            if (last := undo.read_last_import(db)) and last.token == sources.token:
                undo.extend_import(db, last, read_info(db), written.changes)
            else:
                undo.record_import(db, record, written.before, read_info(db), written.changes)
            audit.record(db, author, "imported", detail=plan.summary)
            features.put_features(db, written.vectors)
            staged = [
                (replace(one.region, key=one.key), one.over) for one in plan.steps if one.region and not one.source
            ]
            counts = Counter(written.work.counts) + store_regions(db, study.folder, author, staged)
            counts += exclude_altered_copies(db, study.folder, {region.key for region, _ in staged})
            written.work = replace(written.work, counts=dict(counts))
            if written.vectors:
                features.forget_unused(db)
            if in_job and written.work.steps and sources.folder:
                upload = sources.folder.name if is_upload(study, sources.folder) else None
                job = jobs.add_job(db, "ingest", author, {"work": encode(written.work), "upload": upload})
                undo.set_job(db, job)
    if sources.folder and not written.work.steps:
        discard_upload(study, sources.folder)
    return written, job


def _write(db: Db, sources: ImportSources, readings: Readings) -> _Written:
    _check_idle(db)
    before, known = read_info(db), {one.number: one.id for one in patients.all_patients(db)}
    found, renamed = _plan_regions(db, sources, readings)
    for patient in dict.fromkeys(step.key.patient for step in found.steps):
        patients.enrol(db, patient)
    for series in {step.key.series for step in found.steps} | before.modalities.keys():
        if series in sources.modalities:
            set_modality(db, series, sources.modalities[series])
    if sources.synthetic:
        change_info(db, synthetic=True)
    moves = identities.attach_rows(db, [*(step.key for step in found.steps), *feature_keys(db, sources)])
    stored, writer = clinical.read_clinical(db), ClinicalWriter(db)
    tables = store_tables(db, sources, writer, found)
    blanks = writer.blanks()
    if sources.clears:
        writer.clear(blanks)
    if sources.declined:
        _decline(db, stored, sources.declined)
    now = clinical.read_clinical(db) if known and sources.tables else stored
    if sources.tables:
        drop_unused_levels(db, before, stored, now)
        raise_first_error(follow_up_errors(db))
    info, numbers = read_info(db), {one.id: one.number for one in patients.all_patients(db)}
    added = {patient for patient, number in numbers.items() if number not in known}
    cells = cell_changes(stored, {place: record for place, record in now.items() if place[0] not in added})
    plan = ImportPlan(
        sources,
        readings,
        added=tuple(sorted(added)),
        renamed=renamed | tables.renamed,
        steps=tuple(found.steps),
        replacements=tuple(found.replacements),
        unchanged=found.unchanged,
        values=tuple(value_changes(info, stored, cells)),
        blanks=() if sources.clears else tuple(value_changes(info, stored, blanks)),
        attached=tuple(RoiKey(patient, move.target) for patient, own in moves.items() for move in own),
        settings=(*_new_ids(known, numbers), *setting_changes(before, info)),
        left_out=(*sources.left_out, *found.left_out),
        findings=(
            *categories.new_outcome_values(before, info, now),
            *found.findings,
            *tables.findings,
            *_without_rows(found.steps, now, bool(sources.tables)),
        ),
    )
    changes = {}
    for patient, number in numbers.items():
        ids = (known[number], patient) if known.get(number, patient) != patient else None
        own = PatientChanges(patient in added, ids, tuple(moves.get(patient, ())), tuple(cells.get(patient, ())))
        if own != PatientChanges():
            changes[number] = own
    steps = tuple(step for step in found.steps if step.source)
    owners = {step.key.patient: numbers[step.key.patient] for step in steps}
    work = FileWork(str(sources.folder), steps, owners, {"unchanged": found.unchanged})
    return _Written(plan, before, changes, tables.vectors, work)


def _decline(db: Db, before: Mapping[Place, Clinical], declined: Collection[ValueChange]) -> None:
    info = read_info(db)
    for patient, own in cell_changes(before, clinical.read_clinical(db)).items():
        for cell in own:
            if any(change in declined for change in value_changes(info, before, {patient: [cell]})):
                clinical.put_cell(db, (patient, cell.lesion), cell.name, cell.before, cell.is_context)


def _plan_regions(db: Db, sources: ImportSources, readings: Readings) -> tuple[RegionPlan, dict[str, str]]:
    """With the former ids that the sources use. A patient who came in a table takes the id of their images."""
    if not (sources.pairs or sources.regions):
        return RegionPlan(), {}
    pairs = comparison.checked_pairs(sources.pairs)
    given = [*(pair.key.patient for pair in pairs), *(region.key.patient for region in sources.regions)]
    ids, renamed = identities.match_patients(db, given, sources.strangers)
    identities.adopt_ids(db, set(ids.values()) - sources.strangers)
    held = _by_patient(regions.read_regions(db))
    offered = [(pair, comparison.region_sources(pair, held.get(ids[pair.key.patient], ()))) for pair in pairs]
    if any(
        not comparison.is_read(one, readings) for pair, own in offered if ids[pair.key.patient] in held for one in own
    ):
        raise _stale()
    sources = replace(sources, modalities={**read_info(db).modalities, **sources.modalities})
    found = comparison.compare_regions(sources, offered, ids, held, regions.earlier_contents(db), readings)
    found.findings += comparison.foreseen_copies(found.steps, held, patients.excluded(db))
    return found, renamed


def _by_patient(held: Sequence[Region]) -> dict[str, list[Region]]:
    grouped = defaultdict(list)
    for region in held:
        if not region.failed:
            grouped[region.key.patient].append(region)
    return dict(grouped)


def _new_ids(known: Mapping[int, str], numbers: Mapping[str, int]) -> Iterator[str]:
    if changed := [f"{known[at]} is {patient}" for patient, at in numbers.items() if known.get(at, patient) != patient]:
        yield f"Patients of an earlier table take the ids of their images: {listed(changed, 50)}."


def _without_rows(steps: Sequence[RegionStep], stored: Mapping[Place, object], has_table: bool) -> Iterator[Finding]:
    """A table says itself whom it lacks."""
    places = dict.fromkeys(step.key.place for step in steps if stored and not has_table)
    if bare := [RoiKey(*place) for place in places if place not in stored and (place[0], "") not in stored]:
        message = f"The study has no clinical values for {counted(len(bare), 'lesion')}: {listed(bare, 50)}."
        yield Finding("unmatched-ids", Severity.WARNING, "", message, "Drop a table that has them, now or later.")


def _check_idle(db: Db) -> None:
    if any(job.kind == "ingest" for job in jobs.active_jobs(db)):
        raise Refusal("import-running", "", "Another import is still running.", "This one can follow when it ends.")


def _stale() -> Refusal:
    message = "The study has changed since this plan was made, so nothing was imported."
    return Refusal(STALE_PLAN, "", message, "Read the plan as it is now, and import again.")
