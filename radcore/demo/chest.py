"""A made-up chest CT with one lung nodule and no mask, to try the contour editor on."""

import numpy as np

from radcore.demo.scene import Field, Phantom, Shape
from radcore.domain.images import Acquisition, Volume

NODULE_CENTRE, NODULE_RADII = (-62.0, 12.0, 0.75), (7.0, 5.2, 5.5)  # LPS millimetres; it lies on the middle slice

_AIR, _LUNG, _FAT, _MUSCLE, _BLOOD, _MARROW, _BONE = -1000, -850, -100, 45, 60, 220, 750


def chest_ct() -> Volume:
    """The same scan each time."""
    scene = Phantom((32, 232, 256), (1.5, 1.1, 1.1), np.random.default_rng(4))
    tissue = scene.filled(_AIR)
    tissue[scene.tube(0, 0, 137, 108)] = _FAT
    tissue[scene.tube(0, 1, 129, 99)] = _MUSCLE
    for angle in np.radians(np.arange(15, 360, 30)).tolist():
        rib = scene.ellipsoid((120 * np.sin(angle), 88 * np.cos(angle), 9 * np.cos(5 * angle)), (5, 5, 26))
        tissue[rib] = _BONE
    lungs = scene.tube(0, 0, 112, 81) & (scene.tube(-60, 4, 54, 84) | scene.tube(60, 4, 54, 84))
    lungs &= ~(
        scene.tube(6, -24, 37, 46) | scene.tube(0, 54, 25, 34) | scene.tube(0, 12, 27, 24) | scene.tube(22, 30, 17, 17)
    )
    tissue[lungs] = _LUNG + 28 * scene.texture(1.4)[lungs]
    for side in (-1, 1):
        _add_vessels(scene, tissue, lungs, np.array([30.0 * side, 4, 0]))
    tissue[scene.tube(6, -24, 32, 42)] = _FAT
    for vessel in ((-4, -38, 16, 16), (23, -22, 13, 17), (22, 30, 13, 13)):
        tissue[scene.tube(*vessel)] = _BLOOD
    for side in (-1, 1):
        tissue[scene.tube(12 * side - 4, 6, 7, 5.5)] = _AIR
    tissue[scene.tube(0, 52, 18, 16) | scene.tube(0, 75, 12, 11) | scene.tube(0, 88, 3, 10)] = _BONE
    tissue[scene.tube(0, 52, 16, 14)] = _MARROW
    tissue[scene.tube(0, 75, 8, 7)] = _MUSCLE
    nodule = scene.lump(NODULE_CENTRE, NODULE_RADII, 0.08)
    tissue[nodule] = 20 + 25 * scene.texture(1)[nodule]
    return scene.scan(tissue, 18, Acquisition("CT", "HU"))


def _add_vessels(scene: Phantom, tissue: Field, lungs: Shape, hilum: Field) -> None:
    """They wander outwards from the hilum, taper, and keep clear of the nodule."""
    vessels, rng = np.zeros(lungs.shape, bool), scene.rng
    for _ in range(70):
        heading = rng.normal((np.sign(hilum[0]), 0, 0), (0.5, 1.1, 0.6))
        path = hilum + (0, 0, rng.uniform(-30, 30)) + np.cumsum(heading + rng.normal(0, 0.5, (160, 3)), axis=0) / 2
        voxels = np.rint(scene.geometry.indices(path)).astype(int)
        inside = ((voxels >= 0) & (voxels < np.subtract(lungs.shape, 1))).all(axis=1)
        for step, (at, row, column) in zip(np.flatnonzero(inside), voxels[inside], strict=True):
            width = 2 if step < 50 else 1
            vessels[at, row : row + width, column : column + width] = True
    tissue[vessels & lungs & ~scene.ellipsoid(NODULE_CENTRE, np.add(NODULE_RADII, 6))] = _BLOOD
