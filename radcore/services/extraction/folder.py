"""The cohort in a folder or a zip."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from radcore.domain.findings import Refusal
from radcore.domain.progress import Progress, no_progress
from radcore.domain.regions import key_columns
from radcore.domain.temporary import TemporaryFolder
from radcore.imaging.files import unpack
from radcore.imaging.pairs import Pairing
from radcore.imaging.sources import subject_of
from radcore.services.extraction.worklist import Worklist
from radcore.services.upload.pairing import manifests_among, propose_pairing


@contextmanager
def found_worklist(source: Path, progress: Progress = no_progress) -> Iterator[Worklist]:
    """The pairs in a folder, or in a zip, which stays unpacked until the block ends."""
    if source.is_dir():
        yield _paired(source.resolve(), str(source), progress)
        return
    if source.suffix.lower() != ".zip" or not source.exists():
        message = "This is not a folder or a zip of a cohort." if source.exists() else "There is no such folder."
        raise Refusal("no-cohort", str(source), message, "Give IMAGE and MASK, a folder, a zip, or --manifest FILE.")
    with TemporaryFolder() as temporary:
        folder = Path(temporary).resolve() / source.stem
        unpack(source, folder, progress)
        yield _paired(folder, str(source), progress)


def _paired(folder: Path, subject: str, progress: Progress) -> Worklist:
    pairing = propose_pairing(folder, progress)
    if not pairing.pairs and pairing.lone_masks:
        others = tuple(finding for finding in pairing.left_over if finding.code != "no-image")
        pairing = replace(pairing, pairs=pairing.lone_masks, left_over=others)
    if not any(pair.mask for pair in pairing.pairs):
        reason = f" {pairing.left_over[0]}" if pairing.left_over else ""
        raise Refusal("no-pairs", subject, f"It holds no image with a mask.{reason}")
    carried = key_columns([pair.key for pair in pairing.pairs]) | {
        "image": [_relative(subject_of(pair.image, "image"), folder) for pair in pairing.pairs],
        "mask": [_relative(pair.mask, folder) for pair in pairing.pairs],
    }
    if any(pair.label for pair in pairing.pairs):
        carried["mask_label"] = [pair.label or "" for pair in pairing.pairs]
    if any(pair.series and pair.series != pair.key.series for pair in pairing.pairs):
        carried["image_series"] = [pair.series or "" for pair in pairing.pairs]
    carried |= _listed_details(pairing, folder)
    return Worklist(pairing.pairs, carried, folder, (*pairing.findings, *pairing.left_over))


def _listed_details(pairing: Pairing, folder: Path) -> dict[str, list[str]]:
    """The other columns of the folder's manifests. A reader's mask that they do not list takes its lesion's."""
    rows: dict[object, dict[str, str]] = defaultdict(dict)
    for manifest in manifests_among(map(Path, pairing.tables), folder):
        for column in manifest.other_columns:
            for pair, cell in zip(manifest.pairs, manifest.cells(column), strict=True):
                rows[pair.image, pair.mask, pair.series, pair.label][column] = cell
    own = [rows.get((pair.image, pair.mask, pair.series, pair.label)) for pair in pairing.pairs]
    by_lesion = {replace(pair.key, reader=""): row for pair, row in zip(pairing.pairs, own, strict=True) if row}
    details = [
        row or by_lesion.get(replace(pair.key, reader=""), {}) for pair, row in zip(pairing.pairs, own, strict=True)
    ]
    return {column: [row.get(column, "") for row in details] for column in dict.fromkeys(chain(*details))}


def _relative(path: str, folder: Path) -> str:
    return path and os.path.relpath(path, folder).replace(os.sep, "/")
