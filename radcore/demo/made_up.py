"""A tiny lesion of noise, on which the engine is loaded or compiled before anyone waits for it."""

import numpy as np

from radcore.domain.geometry import Geometry
from radcore.domain.images import Mask, Volume


def made_up_lesion() -> tuple[Volume, Mask]:
    geometry = Geometry((16, 16, 16), (1.2, 0.9, 0.9))  # not cubes, so that any resampling runs
    volume = Volume(np.random.default_rng(0).integers(0, 200, geometry.shape, np.int16), geometry)
    return volume, Mask(np.ones((8, 8, 8), bool), geometry, (4, 4, 4))
