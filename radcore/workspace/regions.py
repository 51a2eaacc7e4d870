"""The rows of a study's regions: one mask on one image each, or a scan that awaits its contour."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np

from radcore.domain.findings import Finding
from radcore.domain.images import Acquisition
from radcore.domain.regions import MaskOrigin, MaskVersion, Place, RoiKey
from radcore.workspace import patients
from radcore.workspace.codec import decode, decode_findings, digest_of, encode, encode_findings, now
from radcore.workspace.database import Db
from radcore.workspace.voxels import StoredImage, StoredMask


@dataclass(frozen=True)
class Region:
    """``content`` is the key of its features. A bare scan has none, and nor has a region that could not be imported,
    whose ``findings`` say why."""

    key: RoiKey
    content: str | None = None
    image: StoredImage | None = None
    mask: StoredMask | None = None
    findings: tuple[Finding, ...] = ()
    version: MaskVersion | None = None  # of a stored mask

    @property
    def is_bare(self) -> bool:
        """Whether it is a scan without a contour."""
        return self.image is not None and self.mask is None

    @property
    def failed(self) -> bool:
        return self.content is None and self.image is None

    @property
    def identity(self) -> str | None:
        """What it holds: its content, or its bare scan. None for a failure."""
        return self.content or (digest_of(encode(self.image)) if self.image else None)


def imaged(key: RoiKey, image: StoredImage, mask: StoredMask | None, findings: tuple[Finding, ...]) -> Region:
    """Its ``content`` is of the numbers and not of their JSON, so that every release knows a scan again."""
    if mask is None:
        return Region(key, None, image, None, findings)
    grid = image.geometry
    numbers = np.array([grid.shape, grid.spacing, grid.origin, *grid.axes, mask.corner, mask.shape]) + 0.0  # no -0.0
    content = digest_of(image.blob, image.dtype, mask.blob, numbers.astype("<f8").tobytes())
    return Region(key, content, image, mask, findings)


_KEY = "patient, lesion, series, reader"
_SAME_REGION = "patient = ? AND lesion = ? AND series = ? AND reader = ?"
_SELECT = f"""SELECT patients.id, lesion, series, reader, regions.content, stored, regions.mask, regions.findings,
    regions.version, origin, author, time
FROM regions LEFT JOIN mask_versions USING ({_KEY}, version)
JOIN patients ON number = patient LEFT JOIN images ON digest = regions.image"""
_SIGNATURE = f"SELECT signature FROM regions JOIN images ON digest = image WHERE {_SAME_REGION}"
_IS_BARE = "regions.image IS NOT NULL AND regions.mask IS NULL"
_IMAGES_IN_USE = " UNION ".join(
    f"SELECT image FROM {table} WHERE image IS NOT NULL" for table in ("regions", "mask_versions", "undo_regions")
)
_ORDER = "ORDER BY patients.id, lesion, series, reader"


def read_regions(db: Db, patient: str | None = None) -> list[Region]:
    """Those of one patient, or of all."""
    return _regions(db.execute(f"{_SELECT} WHERE {only(patient)} {_ORDER}", {"patient": patient}))


def bare_scans(db: Db, patient: str | None = None) -> list[Region]:
    """Those of one patient, or of all."""
    return _regions(db.execute(f"{_SELECT} WHERE {only(patient)} AND {_IS_BARE} {_ORDER}", {"patient": patient}))


def bare_keys(db: Db, patient: str | None = None) -> set[RoiKey]:
    """Much quicker than ``bare_scans``."""
    rows = db.execute(
        "SELECT id, lesion, series, reader FROM patients JOIN regions ON number = patient"
        f" WHERE {only(patient)} AND {_IS_BARE}",
        {"patient": patient},
    )
    return {RoiKey(*key) for key in rows}


def scans_masked(db: Db) -> dict[RoiKey, bool]:
    """For each region that has a scan, whether it has a mask."""
    rows = db.execute(
        "SELECT id, lesion, series, reader, mask IS NOT NULL FROM patients JOIN regions ON number = patient"
        f" WHERE image IS NOT NULL {_ORDER}"
    )
    return {RoiKey(*key): bool(has_mask) for *key, has_mask in rows}


def sample_regions(db: Db, count: int) -> list[Region]:
    """The same few of each series each time, from anywhere in the study."""
    ranked = "SELECT rowid AS region, row_number() OVER (PARTITION BY series ORDER BY content) AS rank FROM regions"
    chosen = f"SELECT region FROM ({ranked} WHERE mask IS NOT NULL) WHERE rank <= ?"
    return _regions(db.execute(f"{_SELECT} WHERE regions.rowid IN ({chosen}) {_ORDER}", (count,)))


def _regions(rows: Iterable[Any]) -> list[Region]:
    return [
        Region(
            RoiKey(*key),
            content,
            decode(StoredImage, image) if image else None,
            decode(StoredMask, mask) if mask else None,
            decode_findings(findings),
            MaskVersion(number, MaskOrigin(origin), author, time and datetime.fromisoformat(time)) if number else None,
        )
        for *key, content, image, mask, findings, number, origin, author, time in rows
    ]


def read_versions(db: Db, patient: str | None = None) -> list[Region]:
    """Every version of every mask, as the region that it made. Those of one patient, or of all."""
    rows = db.execute(
        f"""SELECT id, lesion, series, reader, content, stored, mask, findings, kept.version, origin, author, time
        FROM mask_versions AS kept JOIN patients ON number = patient JOIN images ON digest = image
        WHERE {only(patient)} {_ORDER}, kept.version""",
        {"patient": patient},
    )
    return _regions(rows)


def versions_in_use(db: Db) -> dict[RoiKey, int]:
    rows = db.execute(
        "SELECT id, lesion, series, reader, regions.version FROM patients JOIN regions ON number = patient"
        " WHERE regions.version IS NOT NULL"
    )
    return {RoiKey(*key): version for *key, version in rows}


def earlier_contents(db: Db) -> set[tuple[str, str | None]]:
    """The patient and the content of each version that is not in use."""
    unused = "SELECT patient, content FROM mask_versions EXCEPT SELECT patient, content FROM regions"
    return set(db.execute(f"SELECT id, content FROM ({unused}) JOIN patients ON number = patient"))


def region_contents(db: Db, patient: str | None = None) -> dict[RoiKey, str | None]:
    """Much quicker than ``read_regions``."""
    rows = db.execute(
        "SELECT id, lesion, series, reader, content FROM patients JOIN regions ON number = patient"
        f" WHERE {only(patient)} {_ORDER}",
        {"patient": patient},
    )
    return {RoiKey(*key): content for *key, content in rows}


def only(patient: str | None) -> str:
    """The condition for the rows of the parameter ``:patient``, or of everyone."""
    return "TRUE" if patient is None else "id = :patient"


def content_of(db: Db, key: RoiKey) -> str | None:
    row = db.execute(
        "SELECT content FROM patients JOIN regions ON number = patient"
        " WHERE id = ? AND lesion = ? AND series = ? AND reader = ?",
        (key.patient, key.lesion, key.series, key.reader),
    ).fetchone()
    return row[0] if row else None


def mean_intensities(db: Db, patient: str | None) -> dict[Place, dict[str, float]]:
    """By lesion and series, within the mask that models use."""
    rows = db.execute(
        "SELECT id, lesion, series, json_extract(mask, '$.mean') FROM patients JOIN regions ON number = patient"
        f" WHERE {only(patient)} AND mask IS NOT NULL ORDER BY reader DESC",
        {"patient": patient},
    )
    means = defaultdict[Place, dict[str, float]](dict)
    for owner, lesion, series, mean in rows:
        means[owner, lesion][series] = float(mean)
    return dict(means)


def scanners(db: Db, patient: str | None) -> dict[Place, str]:
    """By lesion, the scanner that the header of its first series names."""
    rows = db.execute(
        "SELECT id, lesion, json_extract(stored, '$.acquisition')"
        f" FROM patients JOIN regions ON number = patient JOIN images ON digest = image WHERE {only(patient)}"
        " ORDER BY mask IS NOT NULL, series DESC",
        {"patient": patient},
    )
    named = cache(lambda text: decode(Acquisition, text).full_scanner_name)
    return {(owner, lesion): named(header) for owner, lesion, header in rows if named(header)}


def put_region(db: Db, region: Region, author: str, origin: MaskOrigin) -> None:
    """A mask becomes the next version under its key."""
    key, digest, version = region.key, None, None
    if region.image:
        stored = encode(region.image)
        digest = digest_of(stored)
        db.execute("INSERT OR IGNORE INTO images VALUES (?, ?, ?)", (digest, region.image.signature, stored))
    place = patients.enrol(db, key.patient), key.lesion, key.series, key.reader
    mask = encode(region.mask) if region.mask else None
    cells = region.content, digest, mask, encode_findings(region.findings)
    if mask:
        following = f"SELECT ifnull(max(version), 0) + 1 FROM mask_versions WHERE {_SAME_REGION}"
        (version,) = db.execute(following, place).fetchone()
        row = *place, version, origin.value, author, now(), *cells
        db.execute("INSERT INTO mask_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    db.execute("INSERT OR REPLACE INTO regions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*place, *cells, version))


def use_version(db: Db, key: RoiKey, version: int) -> None:
    db.execute(
        f"INSERT OR REPLACE INTO regions SELECT {_KEY}, content, image, mask, findings, version FROM mask_versions"
        f" WHERE {_SAME_REGION} AND version = ?",
        (patients.number_of(db, key.patient), key.lesion, key.series, key.reader, version),
    )


def header_modalities(db: Db, series: str) -> set[str]:
    """The modalities that the headers of a series' scans name."""
    rows = db.execute(
        "SELECT DISTINCT json_extract(stored, '$.acquisition.modality') FROM regions JOIN images ON digest = image"
        " WHERE series = ?",
        (series,),
    )
    return {modality for (modality,) in rows if modality}


def set_findings(db: Db, key: RoiKey, findings: tuple[Finding, ...]) -> None:
    db.execute(
        "UPDATE regions SET findings = ? WHERE patient = ? AND lesion = ? AND series = ? AND reader = ?",
        (encode_findings(findings), patients.number_of(db, key.patient), key.lesion, key.series, key.reader),
    )


def remove_region(db: Db, key: RoiKey) -> None:
    """With every version of its mask."""
    place = patients.number_of(db, key.patient), key.lesion, key.series, key.reader
    for table in ("regions", "mask_versions"):
        db.execute(f"DELETE FROM {table} WHERE {_SAME_REGION}", place)


def remove_bare_scan(db: Db, key: RoiKey) -> None:
    place = patients.number_of(db, key.patient), key.lesion, key.series, key.reader
    db.execute(f"DELETE FROM regions WHERE {_SAME_REGION} AND {_IS_BARE}", place)


def has_images(db: Db) -> bool:
    return db.execute("SELECT 1 FROM regions WHERE image IS NOT NULL").fetchone() is not None


def has_masks(db: Db) -> bool:
    return db.execute("SELECT 1 FROM regions WHERE mask IS NOT NULL").fetchone() is not None


def scan_is_anothers(db: Db, key: RoiKey) -> bool:
    """Whether an included patient with another id has this region's scan."""
    number = patients.number_of(db, key.patient)
    found = db.execute(
        "SELECT 1 FROM images JOIN regions ON digest = image JOIN patients ON number = patient"
        f" WHERE signature = ({_SIGNATURE}) AND number != ? AND exclusion IS NULL",
        (number, key.lesion, key.series, key.reader, number),
    )
    return found.fetchone() is not None


def sketches(db: Db) -> list[tuple[RoiKey, str, str | None]]:
    """Each mask's key, its scan's signature and its sketch, in the order in which the patients were enrolled."""
    rows = db.execute(
        "SELECT id, lesion, series, reader, signature, json_extract(mask, '$.sketch')"
        " FROM patients JOIN regions ON number = patient JOIN images ON digest = image"
        " WHERE mask IS NOT NULL ORDER BY number"
    )
    return [(RoiKey(*key), signature, sketch) for *key, signature, sketch in rows]


def record_same_scan(db: Db, first: RoiKey, second: RoiKey) -> None:
    """From now on the scans of these regions, and all their known copies, go by one signature."""
    places = [(patients.number_of(db, key.patient), key.lesion, key.series, key.reader) for key in (first, second)]
    signatures = [db.execute(_SIGNATURE, place).fetchone()[0] for place in places]
    db.execute("UPDATE images SET signature = ? WHERE signature = ?", signatures)


def patients_sharing_scans(db: Db, patient: str | None = None) -> dict[str, str]:
    """For each patient whose scan is also another's, one such other. With ``patient``, of their scans only."""
    scans = "FROM patients JOIN regions ON number = patient JOIN images ON digest = image"
    theirs = "" if patient is None else f"WHERE signature IN (SELECT signature {scans} WHERE id = :patient)"
    rows = db.execute(
        f"SELECT id, min(id) OVER scan, max(id) OVER scan {scans} {theirs} WINDOW scan AS (PARTITION BY signature)",
        {"patient": patient},
    )
    return {owner: last if owner == first else first for owner, first, last in rows if first != last}


def forget_unused_images(db: Db) -> None:
    db.execute(f"DELETE FROM images WHERE digest NOT IN ({_IMAGES_IN_USE})")


def blobs_in_use(db: Db) -> set[str]:
    rows = db.execute(
        f"SELECT json_extract(stored, '$.blob') FROM images WHERE digest IN ({_IMAGES_IN_USE})"
        f" UNION SELECT json_extract(stored, '$.references') FROM images WHERE digest IN ({_IMAGES_IN_USE})"
        " UNION SELECT json_extract(mask, '$.blob') FROM mask_versions"
    )
    return {blob for (blob,) in rows if blob}
