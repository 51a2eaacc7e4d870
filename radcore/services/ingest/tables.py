"""Bringing tables into a study: clinical values, and features that were extracted elsewhere."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.columns import ERROR, is_diagnostic, is_radiomic, named_as_features
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.image_units import series_units
from radcore.domain.names import counted, listed
from radcore.domain.regions import RoiKey
from radcore.schemas.plan import MeasurementPlan
from radcore.services.ingest.clinical import ClinicalWriter
from radcore.services.ingest.comparison import RegionPlan, RegionStep
from radcore.services.ingest.identities import adopt_ids, match_patients, place_rows, with_shared_ids
from radcore.services.ingest.sources import ConfirmedTable, ImportSources
from radcore.tables.clinical import columns_for
from radcore.tables.features import choose_features
from radcore.tables.numeric import read_matrix
from radcore.tables.provenance import is_synthetic
from radcore.tables.regions import Regions, read_regions
from radcore.tables.roles import ColumnRole, find_row_id
from radcore.tables.table import Table
from radcore.workspace import features, overview, patients, regions
from radcore.workspace.codec import digest_of
from radcore.workspace.database import Db
from radcore.workspace.features import FeatureRow
from radcore.workspace.info import change_info, read_info
from radcore.workspace.regions import Region


@dataclass
class StoredTables:
    """``vectors`` are features that are still to store, each after its method. ``renamed`` has former ids."""

    findings: list[Finding] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    vectors: list[tuple[str, FeatureRow]] = field(default_factory=list)


def feature_keys(db: Db, sources: ImportSources) -> list[RoiKey]:
    """The regions of the tables of features, for the rows of an earlier clinical table to attach to."""
    tables = _feature_tables(db, sources) if patients.patient_count(db) else []
    keys = [key for one in tables for key in _regions(one.table, one.columns.roles.get(ColumnRole.PATIENT)).keys]
    ids, _ = match_patients(db, (key.patient for key in keys), sources.strangers)
    adopt_ids(db, set(ids.values()) - sources.strangers)
    return [replace(key, patient=ids[key.patient]) for key in keys]


def store_tables(db: Db, sources: ImportSources, writer: ClinicalWriter, planned: RegionPlan) -> StoredTables:
    """Stores the tables' clinical values. The regions of a table of features are added to those ``planned``."""
    result, offered = StoredTables(), dict[RoiKey, Region | FeatureRow]()
    for confirmed in _feature_tables(db, sources):
        result.findings += _store_feature_table(db, confirmed, sources.strangers, writer, offered, result.renamed)
    if offered:
        _plan_features(db, offered, planned, result)
    for confirmed in (one for one in sources.tables if not one.as_features):
        table, coming = confirmed.table, [step.key for step in planned.steps]
        if is_synthetic(table):
            change_info(db, synthetic=True)
        places, renamed, findings = place_rows(db, table, confirmed.columns.roles, coming, sources.strangers)
        result.renamed |= renamed
        result.findings += [*table.findings, *findings, *writer.store(table, places, confirmed)]
    return result


def _feature_tables(db: Db, sources: ImportSources) -> list[ConfirmedTable]:
    """Rows that start with the id of one patient, in the study or in a clinical table, are given that id."""
    keyed = [(one, one.columns.roles.get(ColumnRole.PATIENT)) for one in sources.tables]
    known = {text for one, column in keyed if column and not one.as_features for text in one.table.text(column)}
    known |= {patient.id for patient in patients.all_patients(db)}
    own = ((one, column) for one, column in keyed if one.as_features)
    return [replace(one, table=with_shared_ids(one.table, column, known)) if column else one for one, column in own]


def _store_feature_table(
    db: Db,
    confirmed: ConfirmedTable,
    strangers: Collection[str],
    writer: ClinicalWriter,
    offered: dict[RoiKey, Region | FeatureRow],
    renamed: dict[str, str],
) -> list[Finding]:
    """The roles and ``variables`` of its columns are never features. A failed row is offered as a region."""
    table, columns = confirmed.table, confirmed.columns
    patient = columns.roles.get(ColumnRole.PATIENT)
    rows = _regions(table, patient)
    taken = {*columns.roles.values(), *(name for known in columns.variables for name in columns_for(table, known))}
    info = read_info(db)
    taken |= set(confirmed.timed.columns if confirmed.timed else ())
    clinical = (*info.variables, *(one for one in info.others if one.concept or one.levels))
    clinical += info.variables_in(info.timed.columns if info.timed else ())
    taken |= {name for known in clinical for name in columns_for(table, known)}
    # The user has said that the table holds features, so any number is one, unless their names tell them apart.
    names = choose_features(rows.table, taken)
    named = named_as_features(names) if columns.variables else []
    if any(map(is_radiomic, named)) or len(named) > len(names) / 2:
        names = named
    if not names:
        raise Refusal("no-features", table.name, "It has no column of features.", "Import it as a clinical table.")
    _adopt_provenance(db, rows)
    change_info(db, modalities={**read_info(db).modalities, **rows.provenance.modalities})
    ids, former = match_patients(db, (key.patient for key in (*rows.keys, *rows.failed)), strangers)
    renamed |= former
    keys = [replace(key, patient=ids[key.patient]) for key in rows.keys]
    matrix = read_matrix(rows.table, names)
    matrix[np.isinf(matrix)] = np.nan
    layout, held = tuple(names), regions.region_contents(db)
    for key, vector in zip(keys, matrix, strict=True):
        row = offered[key] = _joined(table, key, offered.get(key), layout, vector)
        if patient is None and held.get(key) not in (None, row.content):
            message = "It has no column of ids, so its rows cannot be told from those that the study has."
            raise Refusal("no-patient-column", table.name, message, 'Add a column named "patient".')
    for key, reason in rows.failed.items():
        key = replace(key, patient=ids[key.patient])
        offered.setdefault(key, Region(key, findings=(Finding("failed-rows", Severity.ERROR, str(key), reason),)))
    for owner in dict.fromkeys(ids.values()):
        patients.enrol(db, owner)
    others = tuple(other for other in columns.others if set(columns_for(table, other)).isdisjoint(names))
    stored = {*names, *columns.roles.values(), *(one for one in table.header if is_diagnostic(one) or one == ERROR)}
    confirmed = replace(confirmed, columns=replace(columns, others=others))
    findings = writer.store(rows.table, [key.place for key in keys], confirmed, stored)
    message = f"Took {counted(len(names), 'column')} as features: {listed(names, 30)}."
    return [*rows.findings, Finding("features-taken", Severity.NOTE, table.name, message), *findings]


def _joined(
    table: Table, key: RoiKey, earlier: Region | FeatureRow | None, names: tuple[str, ...], vector: Floats
) -> FeatureRow:
    """A region's features, after those that another table of the import gives it."""
    if isinstance(earlier, FeatureRow) and earlier.vector is not None:
        values = dict(zip(earlier.names, earlier.vector.tolist(), strict=True))
        for name, value in zip(names, vector.tolist(), strict=True):
            if not np.array_equal(values.setdefault(name, value), value, equal_nan=True):
                message = f"It gives {key} another {name} than an earlier table of features does."
                remedy = "Leave one table out, or start each one's columns with its series, as in T2__."
                raise Refusal("tables-disagree", table.name, message, remedy)
        names, vector = tuple(values), np.array(list(values.values()))
    return FeatureRow(digest_of(_header_digest(names), vector.tobytes()), names, vector)


@lru_cache(maxsize=4)
def _header_digest(names: tuple[str, ...]) -> str:
    return digest_of(*names)


def _plan_features(
    db: Db, offered: Mapping[RoiKey, Region | FeatureRow], planned: RegionPlan, result: StoredTables
) -> None:
    held, method, replaced = regions.region_contents(db), read_info(db).plan.method, []
    for key, row in offered.items():
        over = held.get(key)
        if isinstance(row, Region):
            if key not in held:
                planned.steps.append(RegionStep(key, None, row))
        elif row.content == over:
            planned.unchanged += 1
        else:
            planned.steps.append(RegionStep(key, None, Region(key, row.content), over))
            result.vectors.append((method(key.series), row))
            replaced += [key] if over else []
    if replaced:
        message = f"Other features replace those of {counted(len(replaced), 'row')}: {listed(replaced, 200)}."
        earlier, _ = features.read_matrix(db, method, {key: held[key] for key in replaced})
        given = {name for names in {row.names for _, row in result.vectors} for name in names}
        lost = [name for name in earlier if name not in given]
        message += f" They lose {counted(len(lost), 'feature')}: {listed(lost)}." if lost else ""
        remedy = "To keep those too, drop the earlier table together with this one." if lost else ""
        result.findings.append(Finding("features-replaced", Severity.WARNING, "", message, remedy))


def _regions(table: Table, patient: str | None) -> Regions:
    """An id such as "case" that repeats is each centre's own numbering, or else a patient's."""
    try:
        return read_regions(table, patient if patient != find_row_id(table) else None)
    except Refusal:
        return read_regions(table, patient)


def _adopt_provenance(db: Db, rows: Regions) -> None:
    info, origin = read_info(db), rows.provenance
    if regions.has_images(db):
        message = "The study has images, whose features could not be compared with those of a table."
        raise Refusal("has-images", rows.table.name, message, "Start another study for the table.")
    plan = MeasurementPlan.model_validate_json(origin.plan)
    if info.from_table:
        if reason := _unlike(plan, info.plan, {key.series for key in rows.keys}):
            raise Refusal("mixed-settings", rows.table.name, reason, "Extract every case with the same command.")
        plan = info.plan.changed(series=plan.series | info.plan.series)
    change_info(db, from_table=True, plan=plan, synthetic=info.synthetic or origin.synthetic)
    if origin.units:
        units = {**overview.image_units(db), **origin.units}
        change_info(db, table_units=series_units(units, {**info.modalities, **origin.modalities}))


def _unlike(given: MeasurementPlan, held: MeasurementPlan, series: Collection[str]) -> str | None:
    if bool(given.series) != bool(held.series):
        return f"{'The study does' if given.series else 'It does'} not record how its features were made."
    if given.series and given.definitions and held.definitions and given.definitions != held.definitions:
        return "Its features were made by another version of the engine than the study's."
    if given.enhancement and held.enhancement and given.enhancement.keys != held.enhancement.keys:
        return f"Its enhancement is {given.enhancement}, and the study's is {held.enhancement}."
    return given.other_settings(held, {name: name for name in series}, "the study's")
