"""Features of the neighbourhood grey tone difference matrix."""

from radcore.features.definitions.texture import TONE
from radcore.features.formulas.records import Records, record_of
from radcore.features.kernels.levels import Array
from radcore.imaging.jit import kernel

RECORD = record_of(TONE)
_ROUNDING = 1e-12  # all that is left of a divisor that is zero
_COARSEST = 1e6


def tone_records(voxels: Array, differences: Array, levels: Array) -> Records:
    """One record, from the ``voxels`` at each level and their summed distances from their neighbours' mean."""
    records = Records(1, RECORD)
    write_tone(voxels, differences, levels, records.fields)
    return records


@kernel
def write_tone(n: Array, s: Array, levels: Array, records: Array) -> None:
    voxels = 0.0
    for count in n:
        voxels += count
    if voxels == 0:
        return
    occurring = weighted = plain = contrast = spread = complexity = strength = 0.0
    for a in range(len(levels)):
        if n[a] == 0:
            continue
        p = n[a] / voxels
        occurring += 1
        weighted += p * s[a]
        plain += s[a]
        for b in range(a):  # each pair once, so the sums are doubled below
            if n[b] > 0:
                q, gap = n[b] / voxels, levels[a] - levels[b]
                contrast += p * q * gap * gap
                spread += abs(levels[a] * p - levels[b] * q)
                complexity += gap * (p * s[a] + q * s[b]) / (p + q)
                strength += (p + q) * gap * gap
    out = records[0]
    out.Coarseness = 1 / weighted if weighted else _COARSEST
    out.Contrast = 2 * contrast * plain / (voxels * occurring * (occurring - 1)) if occurring > 1 else 0.0
    out.Busyness = weighted / (2 * spread) if spread > _ROUNDING else 0.0
    out.Complexity = 2 * complexity / voxels
    out.Strength = 2 * strength / plain if plain else 0.0
