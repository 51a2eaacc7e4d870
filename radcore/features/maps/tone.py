"""Grey tone differences in each window."""

import numpy as np

from radcore.features.formulas.records import Records
from radcore.features.formulas.tone import RECORD, write_tone
from radcore.features.kernels.levels import Array
from radcore.features.maps.windows import OUTSIDE, Pairs, Window, move
from radcore.imaging.jit import borrowing_kernel

_NEIGHBOUR = 1 << 32  # a voxel's neighbours are counted in the bits above the sum of their levels


def local_tones(window: Window, centres: Array, pairs: Pairs, as_pyradiomics: bool) -> Records:
    """pyradiomics counts voxels that have no neighbour."""
    records = Records(len(centres), RECORD)
    own, around = np.empty((2, len(window.offsets)), np.int64)
    voxels, differences = np.empty((2, len(window.levels)))
    _tones(window, centres, pairs, as_pyradiomics, own, around, voxels, differences, records.fields)
    return records


@borrowing_kernel
def _tones(
    window: Window,
    centres: Array,
    pairs: Pairs,
    counts_lone: bool,
    own: Array,
    around: Array,
    voxels: Array,
    differences: Array,
    records: Array,
) -> None:
    rows, levels = window.rows, window.levels
    for index in range(len(centres)):
        size = move(window, centres[index])
        for row in range(size):
            voxels[row] = differences[row] = 0
        for voxel in range(len(rows)):
            own[voxel], around[voxel] = 0 if rows[voxel] == OUTSIDE else levels[rows[voxel]] + _NEIGHBOUR, 0
        for pair in range(len(pairs.earlier)):
            first, second = pairs.earlier[pair], pairs.later[pair]
            around[first] += own[second]
            around[second] += own[first]
        for voxel in range(len(rows)):
            row, neighbours, total = rows[voxel], around[voxel] >> 32, around[voxel] & (_NEIGHBOUR - 1)
            if row != OUTSIDE and (neighbours or counts_lone):
                voxels[row] += 1
                differences[row] += abs(levels[row] - total / neighbours) if neighbours else 0.0
        write_tone(voxels[:size], differences[:size], levels[:size], records[index:])
