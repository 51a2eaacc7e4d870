"""Whose each row is. Rows of one patient must be known as such, or validation leaks."""

import re
from collections import Counter
from collections.abc import Sequence

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import folded, listed, name_key
from radcore.tables.roles import ColumnRole, candidates, find_role, find_row_id
from radcore.tables.table import Table

_LISTED_IDS = 50
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d")


def read_patients(table: Table, patient: str | None = None) -> tuple[list[str], list[Finding]]:
    """Each row's patient: from the column named, or one whose name says so, or else an id that does not repeat."""
    column = table.require(patient) if patient else find_role(table, ColumnRole.PATIENT)
    if column:
        return _ids(table, column)
    column = find_row_id(table) or find_role(table, ColumnRole.LESION)
    if column is None or name_key(column).startswith("unnamed"):
        column = table.find("image") or column
    if column is None:
        return [str(row + 1) for row in range(len(table))], []
    ids, findings = _ids(table, column)
    repeated = _repeated(table, ids)
    if not repeated or name_key(column) == "image":
        return ids, findings
    if centre := find_role(table, ColumnRole.CENTRE):
        qualified = [f"{site}/{text}" for site, text in zip(table.text(centre), ids, strict=True)]
        if not _repeated(table, qualified):
            message = (
                f'Ids repeat only between values of "{centre}", so each centre is taken to number its own patients.'
            )
            remedy = 'If they are the same people, rename the column "patient", or choose it as the patient column.'
            return qualified, [
                *findings,
                Finding("ids-by-centre", Severity.WARNING, table.place(column), message, remedy),
            ]
    message = f"These ids are repeated, and no patient column is named: {listed(repeated, _LISTED_IDS)}."
    remedy = f'Correct the ids, or if such rows are lesions of one patient, choose "{column}" as the patient column.'
    raise Refusal("patient-column-needed", table.place(column), message, remedy)


def role_text(table: Table, role: ColumnRole) -> list[str]:
    column = find_role(table, role)
    return table.text(column) if column else [""] * len(table)


def _repeated(table: Table, ids: Sequence[str]) -> list[str]:
    """Another series or another reader's mask of a lesion is not a repeat."""
    counts = Counter(zip(ids, role_text(table, ColumnRole.SERIES), role_text(table, ColumnRole.READER), strict=True))
    return list(dict.fromkeys(key[0] for key, count in counts.items() if count > 1))


def _ids(table: Table, column: str) -> tuple[list[str], list[Finding]]:
    texts = table.text(column)
    if rounded := next(filter(_ROUNDED_ID.fullmatch, texts), None):
        message = f'A spreadsheet has rounded this id to "{rounded}", so different patients may now share it.'
        remedy = "Export the table again with the ids formatted as text."
        raise Refusal("rounded-ids", table.place(column, texts.index(rounded)), message, remedy)
    findings = []
    if "" in texts:
        rows = listed(line for line, text in zip(table.lines, texts, strict=True) if not text)
        message, remedy = f"These rows have no id: {rows}.", "Fill in every row's id."
        if column in candidates(table, ColumnRole.PATIENT):  # a blank there often means "the same as above"
            raise Refusal("missing-id", table.place(column), message, remedy)
        message += " Each counts as a patient of its own."
        findings.append(Finding("missing-id", Severity.WARNING, table.place(column), message, remedy))
        texts = [text or f"row {line}" for line, text in zip(table.lines, texts, strict=True)]
    spelling: dict[str, str] = {}
    ids = [spelling.setdefault(folded(text), text) for text in texts]
    variants = [f"{text} as {first}" for text, first in dict(zip(texts, ids, strict=True)).items() if text != first]
    message = f"Ids that differ only in letter case or accents count as one patient: {listed(variants)}."
    if variants:
        findings.append(Finding("id-spelling", Severity.WARNING, table.place(column), message))
    return ids, findings
