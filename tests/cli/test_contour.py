"""``radcore contour`` and ``radcore.contour``, read back with SimpleITK and nibabel."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import dcmread
from scipy.spatial.transform import Rotation

import radcore as api
from benchmarks.contours import dice
from radcore.imaging.load import load_region
from tests.support.command import radcore
from tests.support.scans.dicom import ct_series, set_hu
from tests.support.scans.pair import Case, itk, nifti
from tests.support.scans.segs import marked_values
from tests.support.scans.slices import UNEVEN, series

ENDS = [(9.5, 12.0, 10.0), (28.5, 20.0, 10.0)], [(19.0, 16.0, 5.5), (19.0, 16.0, 14.5)]  # column, row and slice


def strokes_on(image):
    return [[image.TransformContinuousIndexToPhysicalPoint(end) for end in ends] for ends in ENDS]


def options(strokes):
    return [part for ends in strokes for part in ("--stroke", ":".join(",".join(map(str, end)) for end in ends))]


@pytest.mark.parametrize("name", ["mask.nii.gz", "mask.nii", "MASK.NRRD"])
@pytest.mark.slow
def test_the_command_writes_the_mask_on_an_oblique_image_s_grid(tmp_path, name):
    case = Case(tmp_path)
    image = itk(case.image)
    image.SetDirection((Rotation.from_rotvec([0.3, 0.2, -0.5]).as_matrix() * [1, -1, 1]).ravel())
    case.save_image(image, "image.nrrd")
    strokes = strokes_on(image)
    assert options(strokes)[1].startswith("-")
    result = radcore("contour", case.image_path, *options(strokes), "-o", tmp_path / name)
    mask = sitk.ReadImage((tmp_path / name).rename(tmp_path / name.lower()))
    for fact in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(mask, fact)() == pytest.approx(getattr(image, fact)(), abs=1e-5)
    voxels = sitk.GetArrayFromImage(mask)
    assert dice(voxels > 0, case.mask > 0) > 0.85
    assert np.array_equal(voxels, sitk.GetArrayFromImage(api.contour(image, strokes)))
    assert (result.stdout, result.stderr.split()[:2]) == ("", ["Outlined", f"{voxels.sum():,}"])


@pytest.mark.slow
def test_the_command_s_seg_joins_the_patient_and_holds_the_same_mask(tmp_path):
    case = Case(tmp_path)
    folder, strokes = case.save_series(slices := ct_series(case)), strokes_on(itk(case.image))
    radcore("contour", folder, *options(strokes), "-o", path := tmp_path / "mask.dcm")
    inside = sitk.GetArrayFromImage(api.contour(folder, strokes)) > 0
    assert marked_values(path, folder.iterdir()) == sorted(case.image[inside] + 1024)
    seg = dcmread(path)
    assert all(seg[key] == slices[0][key] for key in ("PatientID", "PatientName", "StudyInstanceUID", "StudyDate"))
    assert seg.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"


def test_every_kind_of_image_gives_one_mask_that_can_be_measured(tmp_path):
    case = Case(tmp_path)
    image = itk(case.image)
    nib.save(nifti(case.image), tmp_path / "image.nii")
    sources = image, nifti(case.image), tmp_path / "image.nii", case.save_series(ct_series(case))
    first, *others = (api.contour(source, strokes_on(image)[:1]) for source in sources)
    assert all(np.array_equal(sitk.GetArrayFromImage(first), sitk.GetArrayFromImage(other)) for other in others)
    assert dice(load_region(case.image_path, first)[1].within(np.s_[0:24, 0:40, 0:48]), case.mask > 0) > 0.85


def test_a_2d_image_gives_a_mask_that_fits_it(tmp_path):
    case = Case(tmp_path)
    picture = itk(case.image)[:, :, 10]
    mask = api.contour(picture, [[(*picture.TransformContinuousIndexToPhysicalPoint(end[:2]), 0) for end in ENDS[0]]])
    assert dice(load_region(picture, mask)[1].within(np.s_[0:1, 0:40, 0:48])[0], case.mask[10] > 0) > 0.85


@pytest.mark.filterwarnings("ignore:.*spacing")
@pytest.mark.parametrize(("heights", "tilt", "at"), [(1.5 * np.arange(30), 20, 15), (UNEVEN, 0, 6), (UNEVEN, 0, 17)])
def test_a_mask_of_tilted_or_uneven_slices_reads_back_on_its_lesion(tmp_path, heights, tilt, at):
    case = Case(tmp_path)
    slices, positions = series(case, heights, tilt)
    centre = positions[at, 20, 24]
    inside = np.linalg.norm(positions - centre, axis=-1) < 8
    for ds, plane in zip(slices, inside, strict=True):
        set_hu(ds, 100 * plane + case.rng.normal(0, 5, plane.shape))
    folder = case.save_series(slices)
    volume, mask, _ = load_region(folder, api.contour(folder, [centre + np.outer([-8, 8], [1, 0, 0])]))
    assert dice(mask.within(volume.box), volume.voxels > 50) > 0.85


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--stroke -50,32,-78 -o mask.nii", "not of the form X,Y,Z:X,Y,Z"),
        ("--stroke -50,32:-37,39 -o mask.nii", "not of the form X,Y,Z:X,Y,Z"),
        ("--stroke nan,32,-78:-37,39,-78 -o mask.nii", "not a finite number"),
        ("--stroke 50,-32,-78:37,-39,-78 -o mask.nii", "outside the scan"),
        ("--stroke -50,32,-78:-37,39,-78 -o mask.png", "cannot be written in this format"),
        ("--stroke -50,32,-78:-37,39,-78 -o mask.dcm", "is not DICOM"),
        ("--stroke -50,32,-78:-37,39,-78 -o image.nii.gz", "would replace this input"),
        ("--stroke -50,32,-78:-37,39,-78 -o absent/mask.nii", "folder does not exist"),
        ("-o mask.nii", "--stroke"),
    ],
)
@pytest.mark.slow
def test_the_command_refuses_and_leaves_no_file(tmp_path, arguments, words):
    case = Case(tmp_path / "case")
    case.save_image(nifti(case.image))
    before = case.image_path.read_bytes()
    assert words in radcore("contour", "image.nii.gz", *arguments.split(), cwd=case.folder, succeeds=False).stderr
    assert [path.read_bytes() for path in case.folder.iterdir()] == [before]
