"""Every region at a glance, without decoding the whole of each one's record."""

import json
from dataclasses import dataclass
from functools import cache

from radcore.domain.geometry import Vector
from radcore.domain.image_units import ImageUnits
from radcore.domain.images import Acquisition
from radcore.domain.regions import RoiKey
from radcore.workspace.codec import decode, decode_findings
from radcore.workspace.database import Db
from radcore.workspace.info import read_info
from radcore.workspace.regions import Region, only


@dataclass(frozen=True)
class Glance:
    """``count`` and ``mean`` are of the voxels in the mask."""

    spacing: Vector
    acquisition: Acquisition
    count: int
    mean: float


def glances(db: Db) -> dict[RoiKey, Glance]:
    """Of the masks that models use: for each lesion and series, that of the first reader."""
    rows = db.execute(
        """SELECT id, lesion, series, min(reader), json_extract(stored, '$.geometry.spacing'),
            json_extract(stored, '$.acquisition'), json_extract(mask, '$.count'), json_extract(mask, '$.mean')
        FROM patients JOIN regions ON number = patient JOIN images ON digest = image WHERE mask IS NOT NULL
        GROUP BY id, lesion, series ORDER BY id, lesion, series"""
    )
    spacing_of = cache(lambda text: tuple(json.loads(text)))
    acquisition_of = cache(lambda text: decode(Acquisition, text))
    return {
        RoiKey(*key): Glance(spacing_of(spacing), acquisition_of(acquisition), count, mean)
        for *key, spacing, acquisition, count, mean in rows
    }


def image_units(db: Db, patient: str | None = None) -> ImageUnits:
    """Of each region that was imported: as its scan states it, or as the table of its features did."""
    rows = db.execute(
        "SELECT id, lesion, series, reader, json_extract(stored, '$.acquisition.unit')"
        " FROM patients JOIN regions ON number = patient LEFT JOIN images ON digest = image"
        f" WHERE {only(patient)} AND content IS NOT NULL",
        {"patient": patient},
    ).fetchall()
    stated = read_info(db).table_units
    if not (stated or any(unit for *_, unit in rows)):
        return {}
    return {RoiKey(*key): unit or stated.get(key[2], "") for *key, unit in rows}


def light_regions(db: Db, patient: str | None = None) -> list[Region]:
    """Every region with its findings, but without its image and mask, so that a bare scan looks like a failure."""
    rows = db.execute(
        "SELECT id, lesion, series, reader, content, findings FROM patients JOIN regions ON number = patient"
        f" WHERE {only(patient)} ORDER BY id, lesion, series, reader",
        {"patient": patient},
    )
    return [Region(RoiKey(*key), content, findings=decode_findings(findings)) for *key, content, findings in rows]
