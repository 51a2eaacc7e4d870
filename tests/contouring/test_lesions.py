"""What the assistant's published figures rest on: the simulated strokes, the invented slices and the weights."""

import hashlib

import numpy as np
import pytest

from benchmarks import contours
from models.sources.contour_assistant.lesions import Lesion
from radcore.contouring.network import WEIGHTS
from radcore.domain.geometry import Geometry
from radcore.domain.images import Volume

GRID = Geometry((21, 90, 90), (2.0, 0.5, 0.5), (10.0, -20.0, 300.0))
CENTRE = GRID.positions([10, 45, 45])
ALONG = np.array([0.8, 0.6, 0])


def lesion(*lengths):
    """An ellipsoid for each reader: so long, 16 mm wide and 38 mm high."""
    axes = np.array([ALONG, [-0.6, 0.8, 0], [0, 0, 1]])
    offsets = (GRID.positions(np.moveaxis(np.indices(GRID.shape), 0, -1)) - CENTRE) @ axes.T
    masks = [np.square(offsets / (length / 2, 8, 19)).sum(axis=-1) < 1 for length in lengths]
    return Lesion("ellipsoid", "nodule", Volume(np.where(masks[0], 40, -800), GRID), masks)


def test_simulated_strokes_follow_the_long_axis_and_the_height_and_slip_by_a_twentieth():
    strokes = np.array([drawn for _, drawn in contours.drawn(lesion(36), draws=500)]) - CENTRE
    first, second = strokes[:, 0], strokes[:, 1, :, 2]
    assert np.array_equal(first[:, 0, 2], first[:, 1, 2])
    assert set(first[:, 0, 2]) == set(range(-8, 9, 2))  # where the ellipsoid keeps nine tenths of its length
    lengths = 36 * np.sqrt(1 - np.square(first[:, 0, 2] / 19))
    slips = np.abs(first @ ALONG) / lengths[:, None] - 0.5
    assert (slips.mean(), slips.std()) == pytest.approx((0, 0.05), abs=0.01)
    assert second.mean(axis=0) == pytest.approx([-19, 19], abs=0.3)
    assert second.std(axis=0) == pytest.approx(0.05 * 38, rel=0.1)


def test_each_reader_is_scored_against_the_others_alone():
    own = contours.scores(lesion(20, 20, 40))[:, -1]
    assert own == pytest.approx([(1 + 2 / 3) / 2, (1 + 2 / 3) / 2, 2 / 3], abs=0.01)  # half the volume: Dice 2/3


def test_invented_slices_hold_no_nodule_and_move_nothing():
    real = lesion(36)
    whole = contours.padded(real)
    inner = slice(whole.invented, -whole.invented)
    assert np.array_equal(whole.image.voxels[inner], real.image.voxels)
    assert whole.masks[0].sum() == whole.masks[0][inner].sum() == real.masks[0].sum()
    assert whole.image.geometry.positions([whole.invented + 10, 45, 45]) == pytest.approx(CENTRE)
    assert np.delete(whole.image.voxels, inner, axis=0).max() < -500


def test_the_card_describes_the_weights_that_are_shipped():
    card = WEIGHTS.with_name("README.md").read_text(encoding="utf-8")
    assert hashlib.sha256(WEIGHTS.read_bytes()).hexdigest() in card
