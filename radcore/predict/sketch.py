"""One-way digests of lesions' features, by which a model file knows its training lesions without naming them."""

import numpy as np

from radcore.domain.arrays import Flags, Floats, Indices
from radcore.predict.predictor import InputValues
from radcore.schemas.model import Sketch

DIGITS = 6  # a lesion is still known when rounded to so many decimals or significant digits
CELL = 2.0**-14
_TOLERANCE = 1e-5  # how far such rounding can move a value along the axis that the cells divide
_MOSTLY = 0.6  # by chance, one value in ten ends in 0


def positions(values: Floats) -> Floats:
    """Values on an axis that is linear for small ones and logarithmic for large, so that rounding moves all alike."""
    return np.arcsinh(values / 0.1)


def digests_of(values: Floats, salt: int, bits: int) -> Indices:
    """The digest of each row of finite values."""
    states = np.full(len(values), salt, np.uint64)
    for column in positions(values).T:
        states = _mixed(states, column)
    return _shortened(states, bits)


def look_up(sketch: Sketch, cases: InputValues) -> tuple[Flags, Flags]:
    """Which rows are in the sketch, and which are surely not. A gap or coarse rounding leaves a row in neither."""
    values = cases.matrix(sketch.features)
    rows = whole = np.flatnonzero(np.isfinite(values).all(axis=1))
    states, found, absent = np.full(len(rows), sketch.salt, np.uint64), *np.zeros((2, cases.count), dtype=bool)
    absent[whole] = True
    for column, decimals in zip(values.T, sketch.decimals, strict=True):
        if _is_coarser(column[whole], decimals):
            absent[:] = False
        along = positions((column.round(decimals) if decimals < DIGITS else column)[rows])
        # A value at the edge of its cell may have been rounded across it, so both cells are tried.
        at_edge = np.floor((along - _TOLERANCE) / CELL) != np.floor((along + _TOLERANCE) / CELL)
        states = np.concatenate([_mixed(states, along - _TOLERANCE), _mixed(states, along + _TOLERANCE)[at_edge]])
        rows = np.concatenate([rows, rows[at_edge]])
    found[rows[np.isin(_shortened(states, sketch.bits), sketch.steps.cumsum())]] = True
    return found, absent & ~found


def _is_coarser(values: Floats, decimals: int) -> bool:
    """Whether these values have lost digits that the sketch was made from."""
    values = values[values != 0]
    mantissas = values / 10 ** (np.floor(np.log10(np.abs(values))) + 1)
    short = (values.round(decimals - 1) == values) & (np.abs(mantissas.round(DIGITS - 1) - mantissas) < 1e-12)
    return bool(short.sum() > _MOSTLY * len(values))


def _mixed(states: np.ndarray, along: Floats) -> np.ndarray:
    """SplitMix64's finaliser. What makes a digest one-way is that it has fewer bits than the values behind it."""
    states = states + np.floor(along / CELL).astype(np.int64).view(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        states = (states ^ (states >> np.uint64(shift))) * np.uint64(factor)
    return states ^ (states >> np.uint64(31))


def _shortened(states: np.ndarray, bits: int) -> Indices:
    return (states >> np.uint64(64 - bits)).astype(np.intp)
