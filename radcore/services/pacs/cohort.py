"""A list of accession numbers: what the archive has for each, and what an import would take."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from radcore.domain.findings import Refusal
from radcore.domain.images import modality_named
from radcore.domain.names import counted, folded, listed
from radcore.domain.progress import Progress, no_progress
from radcore.imaging.sources import list_segments
from radcore.pacs.archive import INCOMPLETE, Archive
from radcore.pacs.records import NOT_AN_ID, Examination, PacsSeries, checked_id
from radcore.services.access import Role, Study
from radcore.services.ingest.identities import match_patients
from radcore.services.pacs.fetching import contour_files
from radcore.services.pacs.pseudonyms import pseudonym
from radcore.services.pacs.use import Pacs
from radcore.workspace import regions, voxels
from radcore.workspace.regions import Region

MOST_ACCESSIONS = 5000


@dataclass(frozen=True)
class ListedScan:
    """``regions`` may lie on it, and are in the series ``contours``. One of those names it if it ``is_contoured``."""

    series: PacsSeries
    contours: tuple[str, ...]
    regions: tuple[str, ...]
    is_contoured: bool


@dataclass(frozen=True, eq=False)
class ListedAccession:
    """``unread`` says why its series, or a contour among them, cannot be read.

    ``related`` are the UIDs of all the patient's examinations. A study may hold one under an id that is no pseudonym.
    """

    accession: str = field(repr=False)
    examinations: Sequence[Examination]
    scans: Sequence[ListedScan] = ()
    unread: str = ""
    related: Sequence[str] = ()


@dataclass(frozen=True)
class SeriesRule:
    """Which scan of each examination to take, and the ``name`` of its series in the study.

    ``lesions`` name the regions to take where a scan has several, and ``phase`` the one to take where a series has.
    """

    modality: str
    containing: str = ""
    name: str = ""
    lesions: Collection[str] = ()
    phase: int | None = None


@dataclass(frozen=True)
class CohortRow:
    """What becomes of one accession number. It is fetched if it has a ``scan``, and ``patient`` is its pseudonym."""

    accession: str = field(repr=False)
    note: str
    patient: str = ""
    scan: ListedScan | None = None
    lesions: tuple[str, ...] = ()


def phase_name(series: str, number: int) -> str:
    return f"{series} phase {number}".strip()


def accessions_in(text: str) -> list[str]:
    """One a line, or apart by commas, semicolons or tabs."""
    return checked_accessions(re.split(r"[\r\n,;\t]", text))


def checked_accessions(texts: Sequence[str]) -> list[str]:
    given = list(dict.fromkeys(filter(None, map(str.strip, texts))))
    if not 0 < len(given) <= MOST_ACCESSIONS:
        message = f"It has {counted(len(given), 'accession number')}."
        raise Refusal("pacs-list", "The list", message, f"Give 1 to {MOST_ACCESSIONS:,} at a time.")
    return [checked_id(text, f"Number {at:,} of the list") for at, text in enumerate(given, 1)]


def look_up(study: Study, accessions: Sequence[str], progress: Progress = no_progress) -> list[ListedAccession]:
    """Fetches contours, to name their regions, but no image."""
    study.require(Role.EDIT)
    found = list[ListedAccession]()
    with Pacs(study.user, study).using("searched the PACS for a list") as use:
        for accession in accessions:
            progress(len(found), len(accessions), "Searching")
            found.append(_listed(use.archive, accession))
            use.examinations.update((one.uid for one in found[-1].examinations), found[-1].related)
            use.detail = f"{counted(len(found), 'accession number')}, {counted(len(use.examinations), 'examination')}"
    return found


def _listed(archive: Archive, accession: str) -> ListedAccession:
    examinations, scans, unread = archive.find(accession=accession), list[ListedScan](), ""
    for examination in examinations if _is_one_person(examinations) else ():
        try:
            held = archive.series_of(examination)
        except Refusal as refusal:
            if refusal.finding.code != INCOMPLETE:
                raise
            return ListedAccession(accession, examinations, (), str(refusal))
        contours, findings = contour_files(archive, held)
        unread = str(findings[0]) if findings else unread
        for series in (one for one in held if one.is_scan):
            own = [one for one in contours if one.may_lie_on(series, held)]
            names = tuple(one.name for one in list_segments([one.file for one in own])) if own else ()
            uids = tuple(dict.fromkeys(one.own.uid for one in own))
            scans.append(ListedScan(series, uids, names, any(series.uid in one.drawn_on for one in own)))
    return ListedAccession(accession, examinations, scans, unread, _related(archive, examinations[0]) if scans else ())


def _related(archive: Archive, examination: Examination) -> list[str]:
    try:
        found = archive.find(examination.patient_id) if examination.patient_id else []
    except Refusal as refusal:
        if refusal.finding.code not in (NOT_AN_ID, INCOMPLETE):
            raise
        return []
    return [one.uid for one in found if one.person == examination.person]


def _is_one_person(examinations: Sequence[Examination]) -> bool:
    return len({one.person for one in examinations}) == 1


def modalities_among(found: Sequence[ListedAccession]) -> list[str]:
    """The commonest first."""
    each = (sorted({str(modality_named(scan.series.modality)) for scan in one.scans}) for one in found)
    return [name for name, _ in Counter(name for own in each for name in own).most_common()]


def regions_to_choose(found: Sequence[ListedAccession], rule: SeriesRule) -> Counter[str]:
    """The regions of the scans that have several, and how many have each."""
    chosen = (fitting[0] for one in found if len(fitting := _fitting(one, rule)) == 1)
    return Counter(name for scan in chosen if scan.regions[1:] for name in scan.regions)


def _fitting(entry: ListedAccession, rule: SeriesRule) -> list[ListedScan]:
    """Those on which a contour was drawn, or else those with most images."""
    scans = [one for one in entry.scans if modality_named(one.series.modality) == rule.modality]
    scans = [one for one in scans if folded(rule.containing.strip()) in folded(one.series.description)]
    most = max((one.series.count or 0 for one in scans), default=0)
    return [one for one in scans if one.is_contoured] or [one for one in scans if (one.series.count or 0) == most]


@dataclass(frozen=True)
class HeldScans:
    """A study's regions by the UIDs of their DICOM series, and its patients by those of their examinations."""

    by_series: Mapping[str, Sequence[Region]]
    owners: Mapping[str, str]
    names: Collection[tuple[str, str]]  # each patient with the name of each series of theirs

    def patient_of(self, entry: ListedAccession) -> str:
        """Nobody for a number that several patients have, as its row of a table may be about any of them."""
        return self.owner_of(one.uid for one in entry.examinations) if _is_one_person(entry.examinations) else ""

    def owner_of(self, examinations: Iterable[str]) -> str:
        return next((self.owners[uid] for uid in examinations if uid in self.owners), "")


def held_scans(study: Study) -> HeldScans:
    """Only a stored scan's UIDs tie a pseudonym to an accession number, and only the archive can follow them."""
    with study.reading(Role.EDIT) as db:
        held = [one for one in regions.read_regions(db) if one.image]
    by_series, owners = defaultdict[str, list[Region]](list), dict[str, str]()
    for region in held:
        if region.image and (references := voxels.read_references(study.folder, region.image)):
            by_series[references.series].append(region)
            owners.setdefault(references.study, region.key.patient)
    return HeldScans(dict(by_series), owners, {(one.key.patient, one.key.series) for one in held})


def plan_cohort(study: Study, found: Sequence[ListedAccession], rule: SeriesRule, held: HeldScans) -> list[CohortRow]:
    """A patient has one scan in a series, so of two of their examinations the first in the list is taken."""
    study.require(Role.EDIT)
    pacs, rows, taken = Pacs(study.user, study), list[CohortRow](), dict[str, str]()
    made = {one: pseudonym(pacs, one.examinations[0]) for one in found if _is_one_person(one.examinations)}
    with study.reading() as db:
        present, _ = match_patients(db, made.values(), ())
    known = {made[one]: patient for one in made if (patient := held.owner_of(one.related))}
    known |= {made[one]: patient for one in made if (patient := held.patient_of(one))}
    names = rule.name, phase_name(rule.name, 1)
    for entry in found:
        row = _row(entry, rule)
        if scan := row.scan:
            row = replace(row, patient=known.get(made[entry]) or present[made[entry]])
            stored = held.by_series.get(scan.series.uid, ())
            if stored and not (row.lesions and all(one.is_bare for one in stored)):
                row = CohortRow(row.accession, "In the study already.", stored[0].key.patient)
            elif row.patient in taken or (not stored and any((row.patient, name) in held.names for name in names)):
                whose = f"of {taken[row.patient]}" if row.patient in taken else "in the study"
                row = CohortRow(row.accession, f"Left out: a patient {whose} again. Give it another series name.")
            else:
                taken[row.patient] = row.accession
        rows.append(row)
    return rows


def _row(entry: ListedAccession, rule: SeriesRule) -> CohortRow:
    fitting = _fitting(entry, rule)
    if not entry.examinations:
        return CohortRow(entry.accession, "Left out: the PACS does not have it.")
    if not _is_one_person(entry.examinations):
        return CohortRow(entry.accession, "Left out: the PACS has it for several patients.")
    if entry.unread and not entry.scans:
        return CohortRow(entry.accession, f"Left out. {entry.unread}")
    if not fitting:
        has = listed(f"{one.series.title} ({one.series.modality})" for one in entry.scans) or "no scan"
        return CohortRow(entry.accession, f"Left out: no series fits. It has {has}.")
    if fitting[1:]:
        return CohortRow(
            entry.accession, f"Left out: several series fit: {listed(one.series.title for one in fitting)}."
        )
    [scan] = fitting
    lesions = tuple(name for name in scan.regions if name in rule.lesions or not scan.regions[1:])
    size = f" ({counted(scan.series.count, 'image')})" if scan.series.count else ""
    contours = f"with {listed(lesions)}" if lesions else "without a contour"
    return CohortRow(
        entry.accession, f"{scan.series.title}{size}, {contours}. {entry.unread}".strip(), "", scan, lesions
    )
