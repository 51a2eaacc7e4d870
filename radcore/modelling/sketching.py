"""Makes a model's record of a cohort, from features whose many digits cannot be guessed."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.columns import is_radiomic, measures_size
from radcore.domain.concepts import recognise
from radcore.predict.predictor import InputValues
from radcore.predict.sketch import CELL, DIGITS, digests_of, positions
from radcore.schemas.model import Sketch

_SAMPLED_ROWS, _MOST_COLUMNS = 500, 100
_RADIOMIC_BITS, _OTHER_BITS = 8, 12  # the least entropy of one column
_FEWEST_OTHERS = 8  # fewer columns without a feature's name may well be clinical
_WANTED_BITS, _DISCARDED_BITS = 64, 8  # so that at least 256 plausible lesions share each digest
_SPARE_BITS = 14, 22  # least and most, beyond those that number the lesions. Each halves the chance of a false match.
_SKETCHES = 2


def sketches_of(cases: InputValues, features: Collection[str], needed: Collection[str]) -> tuple[Sketch, ...]:
    """Sketches of different columns, or none where the values could be guessed.

    ``features`` are the columns that were given as such. The first sketch is of ``needed`` columns where they suffice,
    because a table that the model can score always has those.
    """
    given, first = set(features), set(needed)
    candidates = (name for name in cases.values if _may_be_sketched(name, name in given))
    names = np.array(sorted(candidates, key=lambda name: (name not in first, name))[:_MOST_COLUMNS], np.str_)
    sample = cases.take(np.arange(cases.count) % (1 + cases.count // _SAMPLED_ROWS) == 0).matrix(names.tolist())
    bits, radiomic = np.array([*map(_entropy, sample.T)]), np.array([*map(is_radiomic, names.tolist())], dtype=bool)
    others = ~radiomic & (bits >= _OTHER_BITS)
    unused = (radiomic & (bits >= _RADIOMIC_BITS)) | (others & (others.sum() >= _FEWEST_OTHERS))
    sketches = list[Sketch]()
    for allowed in (np.isin(names, list(needed)), *[True] * _SKETCHES):
        columns, entropy = _least_guessable(sample, np.where(unused & allowed, bits, 0))
        if len(sketches) < _SKETCHES and (sketch := _sketch(cases, names[columns].tolist(), entropy)):
            sketches.append(sketch)
            unused[columns] = False
    return tuple(sketches)


def _may_be_sketched(name: str, is_feature: bool) -> bool:
    """A size is counted in voxels, and is written in the patient's notes."""
    return (is_radiomic(name) or (is_feature and recognise(name)[0] is None)) and not measures_size(name)


def _decimals(values: Floats) -> Floats:
    """How many decimals each value has, up to ``DIGITS``."""
    return np.sum([values.round(count) != values for count in range(DIGITS)], axis=0)


def _entropy(column: Floats) -> float:
    """In bits, from how many distinct cells the values spread over. A column with many gaps counts for nothing."""
    values = column[np.isfinite(column)]
    if len(values) < max(0.9 * len(column), 2):
        return 0.0
    along = positions(values)
    grain = max(CELL, float(np.median(0.1 ** _decimals(values) / np.hypot(0.1, values))))
    cells = 2 * np.ptp(np.quantile(along, [0.25, 0.75])) / grain
    sharing = np.unique(np.floor(along / CELL), return_counts=True)[1]
    ties, pairs = (sharing * (sharing - 1)).sum() / 2, len(values) * (len(values) - 1) / 2
    return math.log2(max(min(cells, pairs / (ties - 2) if ties > 2 else cells), 1))


def _least_guessable(sample: Floats, bits: Floats) -> tuple[list[int], float]:
    """Columns and their joint entropy. Each counts only for what the earlier ones do not predict of it."""
    usable, chosen, total = np.flatnonzero(bits), list[int](), 0.0
    along = positions(sample[:, usable])
    left = np.nan_to_num((along - np.nanmean(along, axis=0)) / np.nanstd(along, axis=0)) / math.sqrt(len(along))
    while len(usable) and total < _WANTED_BITS:
        lengths = np.linalg.norm(left, axis=0)
        gains = bits[usable] + np.log2(np.maximum(lengths, 1e-12))
        if gains[best := int(gains.round(6).argmax())] < _RADIOMIC_BITS:
            break
        chosen.append(int(usable[best]))
        total, axis = total + gains[best], left[:, best] / lengths[best]
        left -= np.outer(axis, axis @ left)
    return chosen, total


def _sketch(cases: InputValues, names: Sequence[str], entropy: float) -> Sketch | None:
    least, most = (math.ceil(math.log2(cases.count)) + spare for spare in _SPARE_BITS)
    if (bits := min(most, int(entropy) - _DISCARDED_BITS)) < least:
        return None
    values = cases.matrix(names)
    values = values[np.isfinite(values).all(axis=1)]
    # From the cohort itself, so that the same training gives the same file and no two cohorts share a salt.
    salt = int(digests_of(values, 0, 32).sum() % 2**32)
    steps = np.diff(np.unique(digests_of(values, salt, bits)), prepend=0)
    decimals = tuple(_decimals(values).max(axis=0, initial=0).tolist())
    return Sketch(features=tuple(names), decimals=decimals, salt=salt, bits=bits, steps=steps)
