"""A dropped folder as pairs of image and mask: by its manifest where it has one, and by its layout."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import modality_in
from radcore.domain.names import counted, listed
from radcore.domain.progress import Progress, no_progress
from radcore.domain.regions import RoiKey
from radcore.imaging.files import files_in
from radcore.imaging.layout.inventory import left_over
from radcore.imaging.layout.unmasked import NO_MASK
from radcore.imaging.pairing import only_series_names, pair_files
from radcore.imaging.pairs import Pair, Pairing, with_siblings
from radcore.imaging.pixel_size import BAD_PIXEL_SIZE
from radcore.services.upload.manifest import SLIPPED_ROWS, Manifest, manifest_of, may_list_files
from radcore.tables.read import TABLE_SUFFIXES, read_table

_LARGEST_MANIFEST_BYTES = 2**24  # a larger table is one of features


def propose_pairing(folder: Path, progress: Progress = no_progress) -> Pairing:
    folder = folder.resolve()
    files = files_in(folder)
    tables = [file for file in files if file.name.lower().endswith(TABLE_SUFFIXES) and file.suffix.lower() != ".txt"]
    known = set(tables)
    by_layout = pair_files(folder, [file for file in files if file not in known], progress)
    pairing = replace(by_layout, tables=tuple(map(str, tables)))
    manifests = list(manifests_among(tables, folder))
    listings = [{(pair.image, pair.mask) for pair in manifest.pairs} for manifest in manifests]
    if sum(map(len, listings)) > len(set().union(*listings)) and any(one != listings[0] for one in listings):
        message = (
            f"Its manifests overlap and disagree ({listed(one.table.name for one in manifests)}), so none was used."
        )
        finding = Finding("several-manifests", Severity.WARNING, folder.name, message, "Keep only one.")
        return replace(pairing, findings=(finding, *pairing.findings))
    used = [one for at, one in enumerate(manifests) if listings[at] not in listings[:at]]
    return _by_manifests(used, pairing, folder) if used else pairing


def manifests_among(tables: Iterable[Path], folder: Path) -> Iterator[Manifest]:
    for path in tables:
        try:
            if path.stat().st_size <= _LARGEST_MANIFEST_BYTES and may_list_files(table := read_table(path)):
                manifest = manifest_of(table, path.parent, within=folder)
                if not all(_problem(pair, folder) for pair in manifest.pairs):
                    yield manifest
        except Refusal as refusal:
            if refusal.finding.code in (SLIPPED_ROWS, BAD_PIXEL_SIZE):
                raise
            continue  # not a manifest; what is wrong with it shows when it is read as a clinical table


def _by_manifests(manifests: list[Manifest], by_layout: Pairing, folder: Path) -> Pairing:
    """The listed pairs, and other readers' masks of their images."""
    guessed, found = {(pair.image, pair.mask): pair.key for pair in by_layout.bare}, defaultdict(list)
    for pair in by_layout.pairs:
        guessed[pair.image, pair.mask] = pair.key
        guessed.setdefault((pair.image, ""), replace(pair.key, reader=""))
        found[pair.image].append(pair)
    pairs, left = list[Pair](), list[Finding]()
    for manifest in manifests:
        for line, pair in zip(manifest.table.lines, manifest.pairs, strict=True):
            if problem := _problem(pair, folder):
                left.append(left_over(f"{manifest.table.name}, row {line}", "bad-row", problem, "Mend the row."))
            elif not manifest.lists_masks and pair.image in found:
                pairs += [_under_ids(one, pair) for one in found[pair.image]]
                found[pair.image] = []  # a second row of the image adds nothing
            else:
                # The manifest's own siblings include the rows that are left out, which may lie outside the folder.
                pairs.append(_completed(replace(pair, siblings=()), guessed.get((pair.image, pair.mask))))
    pairs = _settled(pairs)
    used = {path for pair in pairs for path in (*pair.image, pair.mask)}
    by_lesion = {replace(key, reader=""): pair for pair in pairs if (key := guessed.get((pair.image, pair.mask)))}
    for pair in (pair for pair in by_layout.pairs if pair.mask not in used):
        if pair.key.reader and (main := by_lesion.get(replace(pair.key, reader=""))) and main.mask:
            pairs.append(replace(main, key=replace(main.key, reader=pair.key.reader), mask=pair.mask, label=None))
        else:
            shown = Path(pair.mask).relative_to(folder).as_posix()
            left.append(left_over(shown, "not-listed", "The manifest does not list it.", "Add a row for it."))
    left += [finding for finding in by_layout.left_over if str(folder / finding.subject.split(" (")[0]) not in used]
    left += [
        left_over(shown, NO_MASK, "The manifest does not list it.", "Add a row for it.")
        for shown, choice in by_layout.images.items()
        if choice in by_layout.carried and choice[0][0] not in used
    ]
    names = listed(manifest.table.name for manifest in manifests)
    noun = "pair" if all(pair.mask for pair in pairs) else "row"
    note = Finding("paired-by-manifest", Severity.NOTE, folder.name, f"{counted(len(pairs), noun)}, by {names}.")
    findings = (note, *(finding for manifest in manifests for finding in manifest.findings))
    pairs = with_siblings(sorted(pairs, key=lambda pair: pair.key))
    return replace(by_layout, pairs=tuple(pairs), left_over=tuple(left), findings=findings, carried={}, bare=())


def _problem(pair: Pair, folder: Path) -> str:
    if not pair.image[0]:
        return "It names no image."
    for role, path in zip(("image", "mask"), filter(None, (pair.image[0], pair.mask)), strict=False):
        if not Path(path).is_relative_to(folder):
            return f"Its {role} lies outside the folder."
        if not Path(path).exists():
            return f"Its {role}, {Path(path).relative_to(folder)}, is missing."
    return ""


def _completed(pair: Pair, guessed: RoiKey | None) -> Pair:
    """A manifest without ids takes them from the files' names."""
    named = guessed or replace(pair.key, patient=Path(pair.mask or pair.image[0]).name)
    return pair if pair.key.patient else replace(pair, key=named)


def _under_ids(found: Pair, row: Pair) -> Pair:
    """A pair that the layout gives, under the ids of the row that lists its image."""
    ids = {name: text for name, text in vars(row.key).items() if text}
    return replace(found, key=replace(found.key, **ids), siblings=(), pixel_size=row.pixel_size)


def _settled(pairs: list[Pair]) -> list[Pair]:
    """The only series has no name, and rows that share their ids are lesions of one patient."""
    if len({replace(pair.key, series="") for pair in pairs}) == len({pair.key for pair in pairs}):
        names = only_series_names([modality_in(pair.key.series) for pair in pairs])
        pairs = [replace(pair, key=replace(pair.key, series=name)) for pair, name in zip(pairs, names, strict=True)]
    totals, seen, settled = Counter(pair.key for pair in pairs), Counter[RoiKey](), []
    for pair in pairs:
        seen[pair.key] += 1
        lesion = f"{pair.key.lesion} {pair.label or seen[pair.key]}".strip()
        settled.append(replace(pair, key=replace(pair.key, lesion=lesion)) if totals[pair.key] > 1 else pair)
    return settled
