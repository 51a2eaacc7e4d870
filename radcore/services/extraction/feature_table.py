"""A study's features as a table with a row for each region: to look at, and to export for ``radcore train``."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from radcore.domain import columns
from radcore.domain.findings import Finding, Severity
from radcore.domain.image_units import ImageUnits
from radcore.domain.names import listed
from radcore.domain.regions import RoiKey, by_reason, key_columns
from radcore.services.access import Study
from radcore.tables.clinical import header_of
from radcore.tables.provenance import plan_cells
from radcore.tables.roles import CONTEXT_ROLES
from radcore.tables.write import Cell, Row, write_table
from radcore.workspace import clinical, features, overview, patients, regions
from radcore.workspace.clinical import Clinical
from radcore.workspace.database import Db
from radcore.workspace.info import StudyInfo, read_info

_WAITING = "Its features have not been extracted yet."
_BARE = "It has no contour yet."


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """The included patients' regions. ``errors`` says why a row is empty, and ``undefined`` why a cell is."""

    keys: Sequence[RoiKey]
    names: tuple[str, ...]
    values: NDArray[np.float64]
    errors: Mapping[RoiKey, str]
    undefined: Mapping[RoiKey, Mapping[str, str]]

    @property
    def key_columns(self) -> dict[str, list[str]]:
        return key_columns(self.keys)

    def gaps(self) -> Iterator[tuple[RoiKey, str, str]]:
        """The region, the features that it lacks, and the reason."""
        yield from ((key, "All", error) for key, error in self.errors.items() if error != _WAITING)
        for key, reasons in self.undefined.items():
            yield from ((key, listed(names, 3), reason) for reason, names in by_reason(reasons).items())


def feature_table(study: Study) -> FeatureTable:
    with study.reading() as db:
        return _table(db)


def export_features(study: Study, path: Path) -> None:
    write_table(*feature_rows(study), path)
    study.record("exported a table", detail=f"features{path.suffix}")


def feature_rows(study: Study) -> tuple[list[str], Iterable[Row]]:
    """With the clinical values and the outcome, so that the table trains by itself."""
    with study.reading() as db:
        table, info, stored = _table(db), read_info(db), clinical.read_completed(db)
        units, versions = overview.image_units(db), regions.versions_in_use(db)
    records = [clinical.of_lesion(stored, key.patient, key.lesion) for key in table.keys]
    before = {**table.key_columns, **_clinical_columns(info, records)}
    after = _provenance_columns(info, table, units)
    if versions:
        after[columns.MASK_VERSION] = [versions.get(key) for key in table.keys]
    rows = (
        [*(cells[row] for cells in before.values()), *values.tolist(), *(cells[row] for cells in after.values())]
        for row, values in enumerate(table.values)
    )
    return [*before, *table.names, *after], rows


def _table(db: Db) -> FeatureTable:
    method, excluded = read_info(db).plan.method, patients.excluded(db)
    held = [region for region in overview.light_regions(db) if region.key.patient not in excluded]
    contents = {region.key: region.content for region in held}
    names, values = features.read_matrix(db, method, contents)
    tried, findings = features.outcomes(db, method, contents), features.read_findings(db, method, contents)
    errors = {one.key: _cause((*one.findings, *findings.get(one.key, ()))) for one in held if not tried.get(one.key)}
    errors |= dict.fromkeys(regions.bare_keys(db) & errors.keys(), _BARE)
    return FeatureTable(list(contents), tuple(names), values, errors, features.undefined_features(db, method, contents))


def _cause(findings: Sequence[Finding]) -> str:
    errors = (f"{one.message} {one.remedy}".strip() for one in findings if one.severity is Severity.ERROR)
    return next(errors, _WAITING)


def _clinical_columns(info: StudyInfo, records: Sequence[Clinical]) -> dict[str, Sequence[Cell]]:
    found: dict[str, Sequence[Cell]] = {
        header_of(one): [record.values.get(one.name) for record in records] for one in info.all_variables
    }
    found |= {name: [record.values.get(name) for record in records] for name in info.texts}
    context = {role.value: [record.context.get(role.value) for record in records] for role in CONTEXT_ROLES}
    return found | {name: cells for name, cells in context.items() if any(cells)}


def _provenance_columns(info: StudyInfo, table: FeatureTable, units: ImageUnits) -> dict[str, Sequence[Cell]]:
    by_series = {
        series: plan_cells(info.plan, series)
        | {columns.SYNTHETIC: "yes" * info.synthetic, columns.MODALITY: info.modalities.get(series, "")}
        for series in {key.series for key in table.keys}
    }
    names = dict.fromkeys(name for cells in by_series.values() for name in cells)
    found = {name: [by_series[key.series].get(name) for key in table.keys] for name in names}
    found[columns.UNIT] = [units.get(key) for key in table.keys]
    found[columns.ERROR] = [table.errors.get(key) for key in table.keys]
    return {name: cells for name, cells in found.items() if any(cells)}
