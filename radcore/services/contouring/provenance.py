"""How the contours behind a model were made."""

from collections import Counter
from collections.abc import Collection

from radcore.domain.regions import MaskOrigin, MaskVersion, Place
from radcore.schemas.run import ContourRecord
from radcore.services.access import Study
from radcore.workspace import regions


def contour_record(study: Study, places: Collection[Place]) -> ContourRecord | None:
    """Of these lesions' masks in use. None where they have none, as features from a table do."""
    with study.reading() as db:
        held = [(one.key, one.version) for one in regions.read_regions(db) if one.version and one.key.place in places]
    firsts: dict[tuple[Place, str], MaskVersion] = {}
    repeats = [key for key, version in held if firsts.setdefault((key.place, key.series), version) is not version]
    if not firsts:
        return None
    made_here = {one.author for one in firsts.values() if one.origin not in (MaskOrigin.IMPORTED, MaskOrigin.CARRIED)}
    return ContourRecord(
        origins=Counter(version.origin for version in firsts.values()),
        authors=len(made_here),
        repeated=len({key.place for key in repeats}),
        repeat_readers=len({key.reader for key in repeats}),
    )
