"""Where a scan without a contour goes, so that a study is the same whether its masks come with it or later."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from radcore.domain.regions import MaskOrigin
from radcore.workspace import regions, undo
from radcore.workspace.database import Db
from radcore.workspace.regions import Region

NOT_REPLACED = "not-replaced"


def filled_by(region: Region, own: Iterable[Region]) -> list[Region]:
    """Among a patient's regions, the bare scan that this one gives a contour: its lesion's, or its scan's only one."""
    on_scan = [one for one in own if region.mask and have_one_scan(one, region)]
    return [one for one in on_scan if one.is_bare and (one.key.lesion == region.key.lesion or not on_scan[1:])]


def have_one_scan(first: Region, second: Region) -> bool:
    """In any format."""
    return bool(first.image and second.image and first.image.signature == second.image.signature)


def take_place(db: Db, region: Region, gone: Sequence[Region]) -> Region:
    """Removes the bare scans, and gives the region what was found when its own scan was read."""
    known = {NOT_REPLACED, *(finding.code for finding in region.findings)}
    of_scan = next((one.findings for one in gone if one.image == region.image), ())
    for one in gone:
        _remove(db, one)
    return replace(region, findings=(*(one for one in of_scan if one.code not in known), *region.findings))


def settle_bare_scans(db: Db, patient: str) -> None:
    """Puts each bare scan under those lesions of its examination that lack its series.

    One that has no lesion is of the examination of them all.
    """
    own = regions.read_regions(db, patient)
    taken, scans = {(one.key.lesion, one.key.series) for one in own}, defaultdict[str, set[str]](set)
    for one in own:
        if one.image and one.mask:
            scans[one.key.lesion].add(one.image.signature)
    for bare in (one for one in own if one.is_bare):
        beside = scans.get(bare.key.lesion, set())
        is_loose = not (bare.key.lesion or beside)
        lesions = [lesion for lesion, its in scans.items() if is_loose or its & beside]
        if lacking := [lesion for lesion in lesions if (lesion, bare.key.series) not in taken]:
            for key in (replace(bare.key, lesion=lesion) for lesion in lacking):
                undo.note_region(db, key)
                regions.put_region(db, replace(bare, key=key), "", MaskOrigin.IMPORTED)
                taken.add((key.lesion, key.series))
            if is_loose:
                _remove(db, bare)


def _remove(db: Db, bare: Region) -> None:
    undo.note_region(db, bare.key)
    regions.remove_bare_scan(db, bare.key)
