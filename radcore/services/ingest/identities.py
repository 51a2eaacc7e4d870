"""Which of a study's patients and lesions an image or a table's row is about, whichever of them arrives first."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.names import counted, folded, listed
from radcore.domain.regions import Place, RoiKey
from radcore.tables.join import match_ids
from radcore.tables.patients import read_patients
from radcore.tables.roles import ColumnRole
from radcore.tables.table import Table
from radcore.workspace import audit, clinical, patients, regions
from radcore.workspace.clinical import WHOLE_PATIENT
from radcore.workspace.database import Db
from radcore.workspace.undo import RowMove

_LISTED_IDS, _LISTED_WAITING = 200, 12

Lesions = Mapping[str, set[str]]  # their names, by patient


def match_patients(db: Db, given: Iterable[str], strangers: Collection[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The study's id for each one given, and those of them that are a renamed patient's former id.

    Ids that differ only in letter case or accents are one patient's, and the first spelling stays. A former id
    that comes beside its patient's present one is someone else's.
    """
    spelling = {folded(patient.id): patient.id for patient in patients.all_patients(db)}
    given = list(dict.fromkeys(given))
    named = set(map(folded, given))
    former = {folded(old): now for old, now in audit.former_ids(db) if folded(old) not in spelling}
    former = {old: now for old, now in former.items() if folded(now) not in named}
    renamed = {text: former[folded(text)] for text in given if folded(text) in former and text not in strangers}
    return {text: renamed.get(text) or spelling.setdefault(folded(text), text) for text in given}, renamed


def adopt_ids(db: Db, coming: Collection[str]) -> None:
    """A patient whom a table calls B takes the id of the images that are B_CT, as if those had come first."""
    known = {patient.id for patient in patients.all_patients(db)}
    waiting = known - {key.patient for key in regions.region_contents(db)} - set(coming)
    for patient, new_id in _one_to_one(waiting, set(coming) - known).items() if waiting else ():
        patients.rename(db, patient, new_id)


def with_shared_ids(table: Table, column: str, known: Collection[str]) -> Table:
    """Several rows of features that start with one ``known`` id, as B_CT1 and B_CT2 do, are that patient's lesions."""
    ids = table.text(column)
    matches = match_ids(ids, known)
    claims = Counter(matches.values())
    shared = {text: owner for text, owner in matches.items() if claims[owner] > 1 and owner not in matches}
    if not shared:
        return table
    message = f"These are taken as lesions of {listed(sorted(set(shared.values())))}: {listed(sorted(shared))}."
    note = Finding("ids-matched-loosely", Severity.NOTE, table.place(column), message)
    columns = {**table.columns, column: [shared.get(text, text) for text in ids]}
    return replace(table, columns=columns, findings=(*table.findings, note))


def attach_rows(db: Db, coming: Collection[RoiKey]) -> dict[str, list[RowMove]]:
    """Gives the regions that are ``coming`` the rows that an earlier table had for them under its own names."""
    if not coming or not (given := _stored_rows(db)):
        return {}
    names, moves = _lesion_names(given, _held_lesions(db, coming), given), defaultdict(list)
    for patient in sorted({key.patient for key in coming} & given.keys()):
        for source, target in sorted(names[patient].items()):
            if source != target and (moved := clinical.move_cells(db, patient, source, target)):
                moves[patient].append(RowMove(source, target, moved))
    return dict(moves)


def place_rows(
    db: Db, table: Table, roles: Mapping[ColumnRole, str], coming: Collection[RoiKey], strangers: Collection[str]
) -> tuple[list[Place], dict[str, str], list[Finding]]:
    """Each row's place, and the former ids among the table's. The regions that are ``coming`` count as held.

    A row of someone whom the study does not know makes a new patient, whose images may follow.
    """
    held, known = _held_lesions(db, coming), {patient.id for patient in patients.all_patients(db)}
    if known and ColumnRole.PATIENT not in roles:
        remedy = 'Name the column of patient ids "patient".'
        raise Refusal("no-patient-column", table.name, "No column of patient ids was found to join by.", remedy)
    ids, findings = read_patients(table, roles.get(ColumnRole.PATIENT))
    owners, renamed = match_patients(db, ids, strangers)
    unknown = {text for text, owner in owners.items() if owner not in known and text not in strangers}
    free = {patient: patient for patient in held} | dict(audit.former_ids(db))
    matched = set(owners.values())
    free = {name: patient for name, patient in free.items() if patient not in matched}
    owners |= {text: free[name] for text, name in _one_to_one(unknown, free).items()}
    owned, lesions = [owners[text] for text in ids], [WHOLE_PATIENT] * len(table)
    if ColumnRole.LESION in roles:
        lesions = table.text(roles[ColumnRole.LESION])
        given = _by_patient(zip(owned, lesions, strict=True))
        names = _lesion_names(given, held, _stored_rows(db))
        lesions = [names[patient].get(text, text) for patient, text in zip(owned, lesions, strict=True)]
    places = list(zip(owned, lesions, strict=True))
    if held and known.isdisjoint(owned):
        message = f"None of its ids ({listed(ids, 3)}) is an id of the study ({listed(held, 3)})."
        remedy = "Unless these are all new patients, write the ids as the study has them."
        return places, renamed, [*findings, Finding("no-ids-match", Severity.WARNING, table.name, message, remedy)]
    return places, renamed, [*findings, *_unmatched(table, places, held, clinical.stored_places(db))]


def _held_lesions(db: Db, coming: Collection[RoiKey]) -> Lesions:
    return _by_patient(key.place for key in (*regions.region_contents(db), *coming))


def _stored_rows(db: Db) -> Lesions:
    return _by_patient(place for place in clinical.stored_places(db) if place[1])


def _by_patient(places: Iterable[Place]) -> Lesions:
    lesions = defaultdict[str, set[str]](set)
    for patient, lesion in places:
        lesions[patient].add(lesion)
    return dict(lesions)


def _one_to_one(texts: Collection[str], held: Collection[str]) -> dict[str, str]:
    """For each of the table's names, the one in the study that is it, starts with it, or starts it."""
    claims = defaultdict(list)
    for name, text in match_ids(held, texts).items():
        claims[text].append(name)
    found = {
        text: text if text in names else names[0] for text, names in claims.items() if text in names or not names[1:]
    }
    return match_ids(set(texts) - found.keys(), set(held) - set(found.values())) | found


def _lesion_names(given: Lesions, held: Lesions, stored: Lesions) -> dict[str, dict[str, str]]:
    """By patient, the study's name for each lesion ``given`` that it has.

    Where no table tells any patient's lesions apart, a row that names none of the study's is the whole patient's.
    """
    names = {patient: _same_lesions(named, held.get(patient, set())) for patient, named in given.items()}
    tells_apart = any(len(own) > 1 for own in (*given.values(), *stored.values())) or any(
        len(held[patient]) > 1 for patient in names if names[patient]
    )
    if tells_apart:
        return names
    return {
        patient: own or (dict.fromkeys(given[patient], WHOLE_PATIENT) if patient in held else {})
        for patient, own in names.items()
    }


def _same_lesions(given: set[str], held: set[str]) -> dict[str, str]:
    """A patient's only lesion needs no name, and the table's "2" is the study's "P1_nodule_2"."""
    if held == {""} and len(given) == 1:
        return dict.fromkeys(given, "")
    found = _one_to_one(given, held)
    endings = defaultdict(list)
    for name in held - set(found.values()):
        endings[re.split(r"[\W_]+", name)[-1]].append(name)
    return {text: endings[text][0] for text in given if len(endings[text]) == 1} | found


def _unmatched(table: Table, places: Sequence[Place], held: Lesions, stored: Collection[Place]) -> list[Finding]:
    if not held:
        return []
    given = {*places, *stored}
    lesions = {(patient, lesion) for patient, named in held.items() for lesion in named}
    imageless = [
        place for place in dict.fromkeys(places) if place not in lesions and (place[1] or place[0] not in held)
    ]
    rowless = sorted(place for place in lesions - given if (place[0], WHOLE_PATIENT) not in given)
    findings = []
    for lack, unmatched, most, remedy in (
        ("The study has no image or features", imageless, _LISTED_WAITING, "Their rows are kept until those come."),
        ("It has no row", rowless, _LISTED_IDS, "A later table can give theirs."),
    ):
        if keys := [RoiKey(*place) for place in unmatched]:
            message = f"{lack} for {counted(len(keys), 'id')}: {listed(keys, most)}."
            remedy += " If they should have matched, compare the ids: 007 is not 7." * bool(imageless and rowless)
            findings.append(Finding("unmatched-ids", Severity.WARNING, table.name, message, remedy))
    return findings
