import numpy as np
import pytest
import SimpleITK as sitk

from radcore.domain.contours import Contour
from radcore.domain.geometry import Geometry
from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin
from radcore.imaging.load import load_mask_alone
from radcore.imaging.mask_files import mask_bytes
from tests.support.sided import STRAIGHT, TILT, sided_phantom


@pytest.mark.parametrize("name", ["mask.nii.gz", "mask.nii", "mask.nrrd", "mask.seg.nrrd"])
@pytest.mark.parametrize("axes", [STRAIGHT[0], STRAIGHT[13], TILT @ STRAIGHT[29]], ids=["axial", "flipped", "oblique"])
def test_simpleitk_reads_a_mask_on_the_scans_own_grid(tmp_path, name, axes):
    volume, mask = sided_phantom(axes, (1, 1.6, 2.5))[:2]
    (tmp_path / name).write_bytes(mask_bytes(Contour(mask, MaskOrigin.DRAWN), name))
    read = sitk.ReadImage(tmp_path / name)
    assert np.array_equal(sitk.GetArrayFromImage(read), mask.within(volume.geometry.box))
    for index in (0, 0, 0), (1, 20, 7), (30, 2, 11):
        assert read.TransformIndexToPhysicalPoint(index) == pytest.approx(
            volume.geometry.positions(index[::-1]), abs=1e-4
        )


@pytest.mark.parametrize(
    ("lesion", "label"), [("", "Lesion"), ("Lymphknoten groß", "Lymphknoten groß"), ("a\nsizes: 1\\b", "a sizes: 1/b")]
)
def test_slicers_file_has_one_named_segment_and_not_its_own_name(tmp_path, lesion, label):
    mask = Mask(np.ones((1, 2, 3), bool), Geometry((5, 6, 9), (2, 1, 1)), (2, 3, 4))
    path = tmp_path / "P0017.seg.nrrd"
    path.write_bytes(mask_bytes(Contour(mask, MaskOrigin.DRAWN), path.name, lesion))
    assert b"P0017" not in path.read_bytes()
    read = sitk.ReadImage(path)
    assert read.GetMetaData("Segment0_Name") == label
    assert read.GetMetaData("Segment0_Extent") == "4 6 3 4 2 2"
    assert load_mask_alone(path, label)[1].box == mask.box
