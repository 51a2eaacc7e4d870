"""Undoing the last import. What a user has changed since then stays as they left it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from radcore.domain.findings import Refusal
from radcore.domain.names import folded, listed
from radcore.services.access import Role, Study
from radcore.services.jobs.queue import without_jobs
from radcore.tables.clinical import header_of
from radcore.tables.roles import CONTEXT_ROLES
from radcore.workspace import audit, clinical, erasure, jobs, models, patients, regions, undo
from radcore.workspace.clinical import Cell
from radcore.workspace.database import Db
from radcore.workspace.info import StudyInfo, change_info, read_info
from radcore.workspace.undo import LastImport, PatientChanges

_PLAIN_SETTINGS = ("synthetic", "plan", "from_table", "columns", "table_units")


def last_import(study: Study) -> LastImport | None:
    with study.reading() as db:
        return undo.read_last_import(db)


def undo_import(study: Study, seen: LastImport) -> None:
    """Undoes the import that the user has ``seen``, and no later one. The patients whom it added are erased."""
    study.require(Role.EDIT)
    with without_jobs(study):
        with study.writing() as db:
            last = undo.read_last_import(db)
            if last is None or last.token != seen.token:
                message = "It is undone already, or another import has followed it."
                raise Refusal("not-last-import", "The import", message, "Only the last import can be undone.")
            changes = undo.read_changes(db)
            added = {patient for patient, own in changes.items() if own.added}
            if used := sorted(added & undo.in_use(db)):
                message = f"A model or a tumour board has since used patients whom it added: {listed(used)}."
                remedy = "Delete those models or patients first, or import the corrected files over these."
                raise Refusal("import-in-use", "The import", message, remedy)
            if later := [f'"{models.read_entry(db, one).title}"' for one in undo.models_on_regions(db, last)]:
                message = f"Models have since been trained or validated on what it brought: {listed(later)}."
                remedy = "Delete those models first, or import the corrected files over these."
                raise Refusal("import-in-use", "The import", message, remedy)
            if drawn := sorted(patient for patient in added if changes[patient].contoured):
                message = f"Contours have since been drawn for patients whom it added: {listed(drawn)}."
                remedy = "Delete those patients first, or import the corrected files over these."
                raise Refusal("import-contoured", "The import", message, remedy)
            jobs.abandon(db, *jobs.IMPORTS)
            undo.restore_regions(db)
            for patient in changes.keys() - added:
                _restore_patient(db, patient, changes[patient])
            before, after = undo.read_infos(db)
            undo.forget(db)
            erasure.erase_added(db, study.folder, added)
            for patient, own in changes.items():
                if own.ids and own.ids[1] == patient and not _is_taken(db, own.ids[0]):
                    patients.rename(db, patient, own.ids[0])
            _restore_info(db, before, after)
            audit.record(db, study.user.label, "undid an import", detail=last.summary)
        erasure.finish_deletion(study.folder)


def _restore_patient(db: Db, patient: str, changes: PatientChanges) -> None:
    for cell in changes.cells:
        record = clinical.read_clinical(db, patient).get((patient, cell.lesion), clinical.Clinical())
        if record.cell(cell.name, cell.is_context) == cell.after:
            clinical.put_clinical(db, (patient, cell.lesion), record.with_cell(cell.name, cell.before, cell.is_context))
    for move in changes.moves:
        clinical.move_cells(db, patient, move.target, move.source, move.names)
    if changes.exclusions and patients.read_patient(db, patient).exclusion == changes.exclusions[1]:
        patients.set_exclusion(db, patient, changes.exclusions[0])
    patients.enrol(db, patient)


def _is_taken(db: Db, patient: str) -> bool:
    return folded(patient) in {folded(other.id) for other in patients.all_patients(db)}


def _restore_info(db: Db, before: StudyInfo, after: StudyInfo) -> None:
    info, stored = read_info(db), clinical.read_clinical(db)
    info = replace(
        info, **{name: getattr(before, name) for name in _PLAIN_SETTINGS if getattr(info, name) == getattr(after, name)}
    )
    held: dict[str, set[Cell]] = {}
    for record in stored.values():
        for name, cell in record.values.items():
            held.setdefault(name, set()).add(cell)
    earlier, imported = ({one.name: one for one in own.all_variables} for own in (before, after))
    measured = info.enhancement_variable if info.plan.enhancement else None
    variables = []
    for variable in info.all_variables:
        if variable.name in earlier or variable.name in held or variable.name not in imported or variable == measured:
            needed = (level for level in variable.levels if level in held.get(variable.name, ()))
            levels = tuple(dict.fromkeys([*earlier.get(variable.name, variable).levels, *needed]))
            has_numbers = any(isinstance(cell, float) for cell in held.get(variable.name, ()))
            variables.append(replace(variable, levels=() if has_numbers else levels))
    names = {variable.name for variable in variables}
    kept = {*names, *map(header_of, variables), *before.texts, *held, *CONTEXT_ROLES}
    is_gone = info.target is not None and not kept.issuperset(info.target.columns)
    chosen = before if is_gone or (info.outcome, info.timed) == (after.outcome, after.timed) else info
    used = _reverted(*([one.name for one in own.variables] for own in (before, after, info)))
    used -= {one.name for one in info.variables_in(chosen.target.columns if chosen.target else ())}
    by_lesion = {name for (_, lesion), record in stored.items() if lesion for name in record.values}
    per_lesion = _reverted(before.per_lesion, after.per_lesion, info.per_lesion) | by_lesion
    change_info(
        db,
        **{name: getattr(info, name) for name in _PLAIN_SETTINGS},
        outcome=chosen.outcome,
        timed=chosen.timed,
        variables=tuple(one for one in variables if one.name in used),
        others=tuple(one for one in variables if one.name not in used),
        texts=tuple(name for name in info.texts if name in before.texts or name in held),
        per_lesion=tuple(sorted(per_lesion)),
        modalities=_restored_modalities(db, before.modalities, after.modalities, info.modalities),
    )


def _reverted(before: Collection[str], after: Collection[str], now: Collection[str]) -> set[str]:
    return (set(now) - (set(after) - set(before))) | (set(before) - set(after))


def _restored_modalities(
    db: Db, before: Mapping[str, str], after: Mapping[str, str], now: Mapping[str, str]
) -> dict[str, str]:
    held = {key.series for key in regions.region_contents(db)}
    return {
        series: before.get(series, modality) if after.get(series) == modality else modality
        for series, modality in now.items()
        if series in held or series in before
    }
