"""The assistant on synthetic lesions whose true outline is an equation."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks import contours
from benchmarks.contours import dice
from models.sources.contour_assistant.lesions import NODULE_PATIENTS, SARCOMA_PATIENTS, nodules, sarcomas
from radcore.contouring.assistant import box_needed, outline
from radcore.contouring.network import WEIGHTS
from radcore.contouring.strokes import frame_of
from radcore.domain.findings import Refusal
from radcore.domain.geometry import Geometry, as_index, as_vector
from radcore.domain.images import Volume
from tests.support.needs import shared_data

GRID = Geometry((30, 64, 72), (2.0, 0.9, 0.8), (-31.0, -140.0, -300.0))
CENTRE = GRID.positions([15, 30, 38])
RADII = np.array([14.0, 9.0, 11.0])
LONG_AXIS = CENTRE + np.array([[-14, -1, 0], [14, 1, 0]])
ACROSS = CENTRE + np.array([[0, 0, -11], [0, 0, 11]])


def scan(grid=GRID, centre=CENTRE, radii=RADII, contrast=60, seed=0):
    """An ellipsoid in noise, and its true mask. The radii lie along the grid's columns, rows and slices."""
    offsets = (grid.positions(np.moveaxis(np.indices(grid.shape), 0, -1)) - centre) @ np.transpose(grid.axes[::-1])
    truth = np.square(offsets / radii).sum(axis=-1) < 1
    noise = np.random.default_rng(seed).normal(40, 12, grid.shape)
    return Volume((noise + contrast * truth).astype(np.int16), grid), truth


def whole(image, strokes, **options):
    mask = outline(image, strokes, **options)
    assert mask.geometry == image.geometry
    return mask.within(image.geometry.box)


@pytest.fixture(scope="module")
def usual():
    image, truth = scan()
    return image, truth, whole(image, [LONG_AXIS])


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_a_lesion_of_any_size_and_contrast_in_any_plane_of_an_oblique_grid(seed):
    rng = np.random.default_rng(seed)
    axes = Rotation.random(rng=rng).as_matrix() * rng.choice([-1, 1], (3, 1))
    scale = 0.3 * 2**seed
    spacing = as_vector(scale * rng.uniform((1, 0.7, 0.7), (2, 1, 1)))
    grid = Geometry((40, 64, 64), spacing, as_vector(rng.normal(0, 200, 3)), tuple(map(as_vector, axes)))
    centre, radii, plane = grid.positions([19, 33, 30]), scale * rng.uniform(8, 13, 3), seed % 3
    image, truth = scan(grid, centre, radii, rng.choice([-1, 1]) * rng.uniform(30, 300), seed)
    along = max({0, 1, 2} - {plane}, key=lambda axis: radii[::-1][axis])
    strokes = [centre + np.outer([-1, 1], axes[axis]) * radii[::-1][axis] for axis in (along, plane)]
    assert dice(whole(image, strokes[:1], slice_axis=plane), truth) > 0.85
    assert dice(whole(image, strokes), truth) > 0.85


def test_it_follows_the_image_and_not_only_the_stroke():
    for radii in ([14, 5, 6], [14, 13, 20]):
        image, truth = scan(radii=np.array(radii))
        assert dice(whole(image, [LONG_AXIS]), truth) > 0.85 > 0.65 > dice(contours.ellipsoid(GRID, [LONG_AXIS]), truth)


def test_a_second_stroke_sets_the_extent_that_the_image_does_not_show():
    column, _ = scan(radii=np.array([14, 9, 1000]))
    for low, high in ((-5, 7), (-21, 13)):
        slices = np.flatnonzero(whole(column, [LONG_AXIS, CENTRE + np.outer([low, high], [0, 0, 1])]).any(axis=(1, 2)))
        assert (slices[[0, -1]] - 15) * 2.0 == pytest.approx([low + 1, high - 1], abs=4)


def test_a_neighbour_that_the_stroke_does_not_touch_is_left_out():
    image, truth = scan(radii=np.array([14, 9, 7]))
    neighbour = scan(centre=CENTRE + np.array([0, 0, 21]), radii=np.array([12, 9, 7]))[1]
    found = whole(replace(image, voxels=image.voxels + 60 * neighbour), [LONG_AXIS])
    assert dice(found, truth) > 0.85
    assert not (found & neighbour).any()


@pytest.mark.parametrize(("order", "flips"), [((0, 1, 2), (0, 2)), ((2, 0, 1), (1,)), ((1, 0, 2), ())])
def test_the_order_in_which_voxels_are_stored_changes_nothing(usual, order, flips):
    image, _, expected = usual
    first = [size - 1 if axis in flips else 0 for axis, size in enumerate(GRID.shape)]
    axes = [as_vector(np.multiply(GRID.axes[axis], -1 if axis in flips else 1)) for axis in order]
    shape, spacing = as_index(np.take(GRID.shape, order)), as_vector(np.take(GRID.spacing, order))
    grid = Geometry(shape, spacing, as_vector(GRID.positions(first)), tuple(axes))
    found = whole(Volume(np.flip(image.voxels, flips).transpose(order), grid), [LONG_AXIS])
    assert np.array_equal(found, np.flip(expected, flips).transpose(order))


def test_turning_moving_and_scaling_the_patient_with_the_stroke_changes_nothing(usual):
    image, _, expected = usual
    axes = tuple(map(as_vector, Rotation.from_rotvec([0.4, -1.1, 0.7]).apply(GRID.axes)))
    grid = Geometry(GRID.shape, as_vector(np.multiply(GRID.spacing, 3)), (500.0, -7.0, 12.0), axes)
    assert np.array_equal(whole(Volume(image.voxels, grid), [grid.positions(GRID.indices(LONG_AXIS))]), expected)


def test_the_direction_of_the_strokes_changes_nothing(usual):
    assert np.array_equal(whole(usual[0], [LONG_AXIS[::-1], ACROSS[::-1]]), whole(usual[0], [LONG_AXIS, ACROSS]))


@pytest.mark.parametrize(
    ("kind", "scale", "shift"), [(">i4", 50, -9000), ("f2", 1, 0), ("f4", 1e-9, 0), ("f8", 1, 1e9)]
)
def test_the_unit_and_the_type_of_the_grey_levels_change_nothing(usual, kind, scale, shift):
    image, _, expected = usual
    voxels = (image.voxels.astype(float) * scale + shift).astype(kind)
    assert np.array_equal(whole(Volume(voxels, GRID), [LONG_AXIS]), expected)


def test_only_the_needed_box_is_read_and_memory_does_not_grow_with_the_scan():
    peaks, masks = [], []
    for margin in (40, 200):
        grid = GRID.cropped(tuple(slice(-margin, size + margin) for size in GRID.shape))
        image = Volume(np.pad(scan()[0].voxels, margin, mode="edge"), grid)
        outline(image, [LONG_AXIS])
        tracemalloc.start()
        masks.append(outline(image, [LONG_AXIS]))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.05 * peaks[0] < 50e6
    box = box_needed(grid, [LONG_AXIS])
    part = outline(Volume(image.within(box), grid, corner=as_index([side.start for side in box])), [LONG_AXIS])
    assert part.corner == masks[1].corner == as_index(np.add(masks[0].corner, 160))
    assert np.array_equal(part.voxels, masks[1].voxels)


def test_a_lesion_of_many_voxels_lies_where_it_should():
    grid = Geometry((110, 150, 170), (0.25, 0.2, 0.2))
    centre = grid.positions([50, 70, 90])
    image, truth = scan(grid, centre)
    found = whole(image, [LONG_AXIS - CENTRE + centre])
    assert dice(found, truth) > 0.9
    assert np.argwhere(found).mean(axis=0) == pytest.approx(np.argwhere(truth).mean(axis=0), abs=2)


@pytest.mark.parametrize("box", [np.s_[15:16, 0:64, 0:72], np.s_[14:30, 27:64, 0:55]], ids=["one slice", "a corner"])
def test_a_scan_may_end_within_the_lesion(usual, box):
    image, truth, _ = usual
    assert dice(whole(Volume(image.voxels[box], GRID.cropped(box)), [LONG_AXIS]), truth[box]) > 0.85


def test_voxels_without_a_value_are_background_unless_the_stroke_lies_on_them(usual):
    image, truth, _ = usual
    voxels = image.voxels.astype(np.float32)
    voxels[:, :12], voxels[:4] = np.nan, np.inf
    assert dice(whole(Volume(voxels, GRID), [LONG_AXIS]), truth) > 0.85
    with pytest.raises(Refusal, match="no value under it"):
        outline(Volume(np.where(truth, np.nan, voxels), GRID), [LONG_AXIS])


@pytest.mark.parametrize("length", [0.5, 20])
def test_a_stroke_on_nothing_still_gives_a_mask_to_edit(length):
    found = whole(Volume(np.zeros(GRID.shape, np.uint8), GRID), [CENTRE + np.outer([-0.5, 0.5], [length, 0, 0])])
    assert found[15, 30, 38]


@pytest.mark.parametrize(
    ("spacing", "strokes", "axis"),
    [
        ((3, 1, 1), [[(0, 5, 0), (9, 5, 6)]], 1),
        ((3, 1, 1), [[(5, 0, 0), (5, 9, 6)]], 2),
        ((1, 1, 1), [[(0, 5, 6), (9, 5, 6)]], 0),
        ((1, 4, 1), [[(0, 5, 6), (9, 5, 6)]], 1),
        ((3, 1, 1), [[(0, 5, 6), (9, 5, 6)], [(4, 1, 6), (4, 9, 6)]], 1),
    ],
)
def test_the_plane_of_a_stroke_is_inferred(spacing, strokes, axis):
    grid = Geometry((20, 20, 20), spacing)
    assert abs(frame_of(strokes, grid).axes[0] @ grid.axes[axis]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("strokes", "words"),
    [
        ([], "No stroke"),
        (None, "two points of three numbers"),
        ("1,2,3:4,5,6", "two points of three numbers"),
        (LONG_AXIS, "two points of three numbers"),
        ([LONG_AXIS[:, :2]], "two points of three numbers"),
        ([LONG_AXIS, ACROSS[:1]], "two points of three numbers"),
        ([LONG_AXIS, ACROSS, ACROSS], "There are 3"),
        ([LONG_AXIS * [1, np.nan, 1]], "not a finite number"),
        ([LONG_AXIS, ACROSS * np.inf], "not a finite number"),
        ([[CENTRE, CENTRE]], "0 mm long"),
        ([LONG_AXIS, [CENTRE, CENTRE]], "second stroke: It is 0 mm long"),
        ([LONG_AXIS * [-1, -1, 1]], "outside the scan, which covers x = -31.0 to 25.8, .* LPS"),
        ([[CENTRE, CENTRE + np.array([50, 0, 0])]], "outside the scan"),
        ([[(-1e300, 0, 0), (1e300, 0, 0)]], "outside the scan"),
        ([LONG_AXIS, CENTRE + np.array([[0, -9, 0], [0, 9, 0]])], "does not run across"),
        ([LONG_AXIS, LONG_AXIS], "does not run across"),
        ([LONG_AXIS, CENTRE + np.array([[0, 0, 12], [0, 0, 24]])], "misses the first one by 12 mm"),
    ],
)
def test_bad_strokes_are_refused(usual, strokes, words):
    with pytest.raises(Refusal, match=words):
        outline(usual[0], strokes)


def test_a_stroke_must_lie_in_the_plane_that_is_named(usual):
    with pytest.raises(Refusal, match="runs across the slices"):
        outline(usual[0], [ACROSS], slice_axis=0)


def test_the_weights_are_small_and_no_test_patient_is_trained_on():
    assert WEIGHTS.stat().st_size < 5e6
    for patients, divisor in ((NODULE_PATIENTS, 5), (SARCOMA_PATIENTS, 3)):
        for number in range(1, 31):
            sets = {name for name, holds in patients.items() if holds(number)}
            assert sets == {"test"} if number % divisor == 0 else len(sets - {"test"}) == 2


@pytest.mark.slow
def test_it_beats_an_ellipsoid_on_public_lesions():
    """On some of the test patients. ``benchmarks.contours`` takes them all."""
    data = shared_data("lidc_nodules").parent
    shared_data("sarcoma_wide")
    for lesions in (map(contours.padded, list(nodules(data, "test", 4))[::7]), list(sarcomas(data, "test"))[::4]):
        one, two, ellipsoid_one, ellipsoid_two, _ = np.concatenate(list(map(contours.scores, lesions))).mean(axis=0)
        assert one > max(0.74, ellipsoid_one + 0.1)
        assert two > max(0.76, ellipsoid_two + 0.04)
