"""Joining a user's table to the patients who were imported under pseudonyms, by its accession numbers."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from radcore.domain.findings import Refusal
from radcore.domain.names import listed, name_key
from radcore.services.access import Role, Study
from radcore.services.ingest.staging import stage_upload
from radcore.services.pacs.cohort import ListedAccession, checked_accessions, held_scans
from radcore.tables.read import read_table
from radcore.tables.roles import ColumnRole, candidates, names_people
from radcore.tables.table import Table
from radcore.tables.write import table_bytes

KEY_FILE = "pseudonyms.csv"

_ACCESSION = re.compile(r"\w*accession\w*|acc(no|nr|num|number)?")


def read_list(name: str, content: bytes) -> tuple[Table, list[str]]:
    """A table, and the accession numbers in it."""
    table = read_table(content, name)
    return table, checked_accessions(table.text(_accession_column(table)))


def _accession_column(table: Table) -> str:
    if len(found := [column for column in table.header if _ACCESSION.fullmatch(name_key(column))]) != 1:
        message = f"Its columns {listed(found)} all fit." if found else "It has no column of accession numbers."
        raise Refusal("pacs-list", table.name, message, 'Name one column, and no other, "accession".')
    return found[0]


def pseudonym_table(study: Study, found: Sequence[ListedAccession]) -> bytes:
    """The key, as CSV. The study does not keep it."""
    held = held_scans(study)
    study.record("exported the key to pseudonyms")
    return table_bytes(("accession", "patient"), [(one.accession, held.patient_of(one)) for one in found], KEY_FILE)


def clinical_columns(table: Table, found: Sequence[ListedAccession]) -> list[str]:
    """Those that identify nobody, by their names or by holding what the archive knows the row's patient by."""
    accessions = table.text(_accession_column(table))
    known = {one.accession: _identifiers(one) for one in found}

    def identifies(column: str) -> bool:
        rows = zip(accessions, table.text(column), strict=True)
        cells = [(_letters(cell), known[number]) for number, cell in rows if cell and known.get(number)]
        matches = [any(one <= words for one in identifiers) for words, identifiers in cells]
        return 2 * sum(matches) > len(matches)

    keys = {one for role in ColumnRole if role is not ColumnRole.PATIENT for one in candidates(table, role)}
    ids = {_accession_column(table), *(one for one in table.header if names_people(table, one) and one not in keys)}
    return [column for column in table.header if not (column in ids or identifies(column))]


def _identifiers(entry: ListedAccession) -> set[frozenset[str]]:
    texts = [text for one in entry.examinations for text in (one.patient_id, one.accession, one.name, one.birth_date)]
    texts += [text for one in entry.examinations for text in (*one.name.split(","), one.birth_date.replace("-", ""))]
    return set(filter(None, map(_letters, texts)))


def _letters(text: str) -> frozenset[str]:
    """The same for a name or a date in any order."""
    return frozenset(name_key(word).lstrip("0") for word in re.findall(r"[^\W_]+", text))


def stage_clinical_table(study: Study, table: Table, found: Sequence[ListedAccession]) -> Path:
    """An upload of the imported patients' rows under their pseudonyms, for the usual import of a table."""
    study.require(Role.EDIT)
    held, columns = held_scans(study), clinical_columns(table, found)
    patients = {one.accession: patient for one in found if (patient := held.patient_of(one))}
    cells = zip(*map(table.text, (_accession_column(table), *columns)), strict=True)
    if not (rows := [(patients[number], *rest) for number, *rest in cells if number in patients]):
        raise Refusal("pacs-list", table.name, "None of its examinations is in the study.", "Import them first.")
    content = table_bytes(("patient", *columns), rows, name := "clinical.csv")
    return stage_upload(study, [(name, io.BytesIO(content))])
