from dataclasses import replace

import numpy as np

from radcore.imaging.load import load_region
from radcore.imaging.orientation import Turn
from radcore.imaging.perturb import redrawings
from tests.support.lesions import lesion
from tests.support.needs import shared_data


def dice(one, other):
    return 2 * np.count_nonzero(one.voxels & other.within(one.box)) / (one.count + other.count)


def test_redrawings_differ_repeat_with_their_seed_and_keep_the_size_on_average():
    _, mask = lesion()
    drawn = redrawings(mask, 60, seed=1)
    assert len({one.voxels.tobytes() for one in drawn}) == 60
    assert [dice(one, other) for one, other in zip(drawn, redrawings(mask, 60, seed=1), strict=True)] == [1] * 60
    assert min(dice(one, mask) for one in drawn) > 0.6
    assert 0.9 < np.mean([one.count for one in drawn]) / mask.count < 1.1


def test_the_stored_orientation_changes_no_redrawing():
    (_, mask), turn = lesion(), Turn((2, 0, 1), (-1, 1, -1))
    for turned, drawn in zip(redrawings(turn(mask), 3), redrawings(mask, 3), strict=True):
        assert (turned.geometry, dice(turned, turn(drawn))) == (turn(mask).geometry, 1)


def test_a_tiny_region_on_one_slice_stays_there_and_never_vanishes():
    mask = replace(lesion()[1], voxels=np.ones((1, 2, 2), bool))
    assert all(one.count >= 2 and one.box[0] == mask.box[0] for one in redrawings(mask, 50))


def test_redrawings_disagree_about_as_much_as_radiologists_do():
    folder, readers, drawn = shared_data("lidc_nodules"), [], []
    for second in sorted((folder / "reader_masks").glob("*_reader2.nii.gz"))[::20]:
        image = folder / "image" / second.name.replace("_reader2", "")
        masks = [load_region(image, str(second).replace("reader2", name))[1] for name in ("reader1", "reader2")]
        readers.append(dice(*masks))
        drawn.append(dice(*redrawings(masks[0], 2, seed=len(drawn))))
    assert abs(np.median(drawn) - np.median(readers)) < 0.05


def test_graded_redrawings_run_from_tight_to_generous():
    _, mask = lesion()
    sizes = np.array([one.count for one in redrawings(mask, 30, graded=True)]).reshape(3, 10).mean(axis=1)
    assert sizes[0] < 0.95 * mask.count < sizes[1] < 1.05 * mask.count < sizes[2]
