import numpy as np
import pytest

from radcore.contouring import editing
from radcore.domain.findings import Refusal
from radcore.domain.geometry import Geometry
from radcore.domain.images import Mask, Volume
from radcore.figures.bricks import from_bricks, to_bricks

GRID = Geometry((40, 70, 65), (1.0, 1.0, 1.0))
THICK = Geometry(GRID.shape, (5.0, 0.8, 0.8))


def ball(centre, radius, grid=GRID):
    offsets = (np.moveaxis(np.indices(grid.shape), 0, -1) - centre) * grid.spacing
    return np.linalg.norm(offsets, axis=-1) <= radius


def whole(mask):
    return mask.within(mask.geometry.box)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def test_growing_and_shrinking_leave_thick_slices_and_the_edge_of_the_scan_alone():
    cube = Mask(np.ones((3, 6, 6), bool), THICK, (5, 0, 10))
    assert editing.grown(cube).box == (slice(5, 8), slice(0, 7), slice(9, 17))
    assert editing.shrunk(cube).box == (slice(5, 8), slice(0, 5), slice(11, 15))
    with pytest.raises(Refusal, match="leave nothing"):
        editing.shrunk(Mask(np.ones((1, 9, 9), bool), GRID, (5, 5, 5)))


@pytest.mark.parametrize("grid", [GRID, THICK])
def test_smoothing_takes_away_noise_and_keeps_the_volume(grid):
    true = ball((20, 30, 30), 14, grid)
    noisy = Mask.trimmed(
        true ^ (ball((20, 30, 30), 18, grid) & (np.random.default_rng(0).random(grid.shape) < 0.05)), grid
    )
    smooth = editing.smoothed(noisy)
    assert dice(whole(smooth), true) > 0.97 > dice(whole(noisy), true)
    assert smooth.count == pytest.approx(noisy.count, rel=0.01)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_filling_between_every_fourth_slice_gives_back_a_ball(axis):
    true = ball((20, 32, 32), 13)
    drawn = true & (np.indices(GRID.shape)[axis] % 4 == 0)
    filled = whole(editing.filled_between(Mask.trimmed(drawn, GRID), axis))
    assert dice(filled, true) > 0.95
    assert np.array_equal(filled.take(range(0, 40, 4), axis), drawn.take(range(0, 40, 4), axis))


def test_filling_follows_a_lesion_that_drifts():
    drawn = np.zeros(GRID.shape, bool)
    drawn[10], drawn[20] = ball((0, 15, 15), 6)[0], ball((0, 35, 45), 6)[0]
    assert dice(whole(editing.filled_between(Mask.trimmed(drawn, GRID), 0))[15], ball((0, 25, 30), 6)[0]) > 0.95


def test_a_threshold_changes_nothing_outside_its_sphere():
    dark, other = ball((20, 30, 30), 8), ball((20, 55, 50), 5)
    sphere = editing.Sphere(Volume(np.where(dark | other, -50.0, 80.0), GRID), (20, 31, 30), 12)
    earlier = Mask.trimmed(other | ball((20, 30, 30), 10), GRID)
    assert sphere.like_its_centre() == (-np.inf, 15)
    assert np.array_equal(whole(sphere.thresholded(earlier, sphere.like_its_centre())), dark | other)
    assert np.array_equal(whole(sphere.thresholded(Mask.empty(GRID), editing.ValueRange(high=0))), dark)
    with pytest.raises(Refusal, match="No voxel"):
        sphere.thresholded(earlier, editing.ValueRange(low=100))


def test_a_mask_is_not_moved_out_of_the_scan():
    with pytest.raises(Refusal, match="out of the scan"):
        editing.shifted(Mask(np.ones((3, 3, 3), bool), GRID, (36, 0, 0)), (2, 0, 0))


@pytest.mark.parametrize("seed", range(20))
def test_a_mask_comes_back_from_the_browser_voxel_for_voxel(seed):
    random, volume = np.random.default_rng(seed), Volume(np.zeros(GRID.shape), GRID)
    mask = Mask.trimmed(ball(random.uniform(0, GRID.shape), seed * 2) & (random.random(GRID.shape) < 0.7), GRID)
    bricks = to_bricks(mask, volume)
    assert np.array_equal(whole(from_bricks(bricks["numbers"].tolist(), bricks["bits"].tobytes(), volume)), whole(mask))
