"""The case of a table's rows."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from radcore.domain.findings import Finding, Severity
from radcore.domain.regions import Place
from radcore.schemas.plan import MeasurementPlan
from radcore.services.scoring.case import Case
from radcore.tables.dataset import read_context
from radcore.tables.lesions import gather_lesions
from radcore.tables.roles import ColumnRole, find_role
from radcore.tables.table import Table


def table_case(table: Table, patient: str | None = None, agreeing: Collection[str] = ()) -> Case:
    """``agreeing`` names the columns that must be the same in all the rows of a lesion."""
    lesions = gather_lesions(table, patient, agreeing, keep_failed=True)
    rows, origin, failures = lesions.table, lesions.provenance, defaultdict[Place, list[Finding]](list)
    for key, reason in lesions.failed.items():
        failures[key.place].append(Finding("extraction-failed", Severity.ERROR, "", reason))
    return Case(
        rows,
        np.array(lesions.patients, np.str_),
        np.array(lesions.lesions, np.str_),
        context={
            role.value: np.array(read_context(rows, role, column), np.str_)
            for role in (ColumnRole.CENTRE, ColumnRole.SCANNER)
            if (column := find_role(rows, role))
        },
        series=tuple(lesions.series),
        modalities=origin.modalities,
        units=origin.units,
        plan=MeasurementPlan.model_validate_json(origin.plan),
        findings=lesions.findings,
        lesion_findings=failures,
        synthetic=origin.synthetic,
        is_file=True,
    )
