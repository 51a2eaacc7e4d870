from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from radcore.domain.geometry import Geometry
from radcore.domain.images import Acquisition, Mask, Volume
from radcore.figures.display import Display
from radcore.figures.scene import Scene
from radcore.figures.surface import lesion_surface
from radcore.figures.thumbnail import thumbnail
from radcore.imaging.carrying import resample_mask
from tests.support.scans import phases
from tests.support.sided import STRAIGHT, TILT, sided_phantom


@pytest.mark.parametrize("directions", [*STRAIGHT, TILT])
def test_a_thumbnail_is_never_mirrored(directions):
    volume, mask = sided_phantom(directions, (2, 2, 2))
    picture = np.array(Image.open(BytesIO(thumbnail(volume, mask))), int)
    assert picture[140, 140, 2] > picture[140, 20, 2] > picture[20, 20, 2]
    rows, columns = np.nonzero(picture[..., 0] > picture[..., 2] + 100)
    assert np.ptp(rows[columns < 80]) > 1.3 * np.ptp(rows[columns > 100]), "the satellite is on the screen's right"


def test_a_thumbnail_of_a_coronal_scan_is_coronal_with_the_head_up():
    picture = np.array(Image.open(BytesIO(thumbnail(*sided_phantom(np.eye(3), (1, 4, 1))))), int)
    assert picture[20, 140, 2] > picture[20, 20, 2] > picture[140, 20, 2]


@pytest.mark.parametrize("directions", [STRAIGHT[0], STRAIGHT[1], TILT])
def test_the_surface_is_closed_faces_outwards_and_keeps_the_volume(directions):
    _, mask = sided_phantom(directions, (1, 1, 2))
    surface = lesion_surface(mask)
    enclosed = np.linalg.det(surface.vertices[surface.triangles] + 100).sum() / 6
    assert enclosed == pytest.approx(mask.count * mask.geometry.voxel_volume, rel=0.03)


def test_a_whole_ct_opens_with_a_few_megabytes():
    geometry = Geometry((300, 512, 512), (1.0, 0.7, 0.7))
    volume = Volume(np.broadcast_to(np.int16(40), geometry.shape), geometry, Acquisition("CT"))
    scene = Scene({"": (volume, Mask(np.ones((30, 40, 40), bool), geometry, (100, 200, 200)))})
    assert len(scene.opening) < 5e6
    assert len(scene.slices([(0, 0, 299), (0, 2, 0)])) < 4e6


def test_a_lesion_in_the_lung_opens_in_the_lung_window():
    volume, mask = sided_phantom(np.eye(3), (2, 2, 2))
    for surroundings, expected in ((-850, "Lung"), (-80, "Soft tissue")):
        voxels = np.where(mask.within(volume.box), 30, surroundings)
        assert Display(replace(volume, voxels=voxels, acquisition=Acquisition("CT")), mask).windows[0].name == expected


def test_a_small_hot_lesion_stands_out_on_a_bare_pet():
    geometry, voxels = Geometry((40, 40, 40), (4.0, 4.0, 4.0)), np.ones((40, 40, 40))
    voxels[:20, :20], voxels[2:4, 2:4, 2:4] = 0, 4
    window = Display(Volume(voxels, geometry, Acquisition("PT", unit="SUV")), Mask.empty(geometry)).windows[0]
    assert window.level + window.width / 2 >= 4


def test_phases_are_shown_at_one_position_if_they_share_a_mask_and_else_at_each_lesion():
    fine, thick = phases.grid((0.5, 0.9, 0.9)), phases.grid((5, 0.8, 0.8))
    first = Display.upright(phases.scan(fine), phases.lesion_mask(fine))
    carried = Display.upright(phases.scan(thick), resample_mask(first.mask, thick, "", ""))
    assert thick.positions(carried.anchor(first)) == pytest.approx(fine.positions(first.centre))
    assert first.plane == carried.plane == 0
    moved = Display.upright(phases.scan(thick), Mask.trimmed(phases.inside(thick, (0, 0, 15)), thick))
    assert thick.positions(moved.anchor(first)) == pytest.approx(np.add(phases.CENTRE, (0, 0, 15)), abs=2.5)
