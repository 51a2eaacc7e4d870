"""Feature maps against live pyradiomics, against the engine on single windows, and by invariance."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from numba.extending import is_jitted
from scipy.spatial.transform import Rotation

import radcore
from radcore.features.maps import mapping
from radcore.schemas.settings_files import load_settings
from tests.support.maps import by_pyradiomics, differing, ragged
from tests.support.measuring import measured
from tests.support.needs import shared_data

pytestmark = pytest.mark.slow  # the kernels of all the families take many seconds to compile

SCANS = {
    "CT": ("lidc_nodules", "image/LIDC-IDRI-0001_R_1.nii.gz", "nodule_mask/LIDC-IDRI-0001_R_1.nii.gz"),
    "MRI": ("pyradiomics_cases", "brain1_image.nrrd", "brain1_label.nrrd"),
}
VARIANTS = {
    "defaults": {"setting": {}},
    "radius 2": {"setting": {"binCount": 20}, "voxelSetting": {"kernelRadius": 2, "initValue": "nan"}},
    "unmasked": {"setting": {"binCount": 20}, "voxelSetting": {"maskedKernel": False, "initValue": -1}},
    "force2D": {"setting": {"force2D": True, "binCount": 20}},
    "wavelet": {"imageType": {"Wavelet": {}}, "setting": {"binCount": 5}},
}
FURTHER = {
    "sagittal": {"setting": {"force2D": True, "force2Ddimension": 2}},
    "distances": {"setting": {"distances": [1, 2], "gldm_a": 1, "voxelArrayShift": 100}},
    "batches": {"voxelSetting": {"voxelBatch": 100}},
    "resampled": {"setting": {"resampledPixelSpacing": [1.5, 1.5, 1.5], "resegmentRange": [0, 120], "binCount": 8}},
    "two levels": {"setting": {"binWidth": 5000}},
}
array = sitk.GetArrayFromImage


def piece_of_lesion(modality, voxels=200):
    folder, *names = SCANS[modality]
    image, mask = (sitk.ReadImage(shared_data(folder) / name) for name in names)
    inside, kept = np.argwhere(array(mask) == 1), np.zeros(mask.GetSize()[::-1], np.uint8)
    nearest = np.square(inside - inside[len(inside) // 2]).sum(axis=1).argsort(kind="stable")
    kept[tuple(inside[nearest[:voxels]].T)] = 1
    piece = sitk.GetImageFromArray(kept)
    piece.CopyInformation(image)
    return image, piece


def features_that_differ(image, mask, parameters):
    """Leaves out the windows in which pyradiomics divides Busyness by a rounding error, where it must be 0."""
    ours, theirs = radcore.maps(image, mask, parameters), by_pyradiomics(image, mask, parameters)
    for name in (name for name in theirs if name.endswith("Busyness")):
        theirs[name] = (
            sitk.Threshold(theirs[name], -1e9, 1e9, 0) if np.nanmax(array(theirs[name])) > 1e9 else theirs[name]
        )
    return {name.partition("_")[2] for name in differing(ours, theirs)}


def test_busyness_is_zero_where_its_divisor_is():
    image, mask = ragged()
    parameters = {"featureClass": {"ngtdm": ["Busyness"]}, "setting": {"binCount": 4}}
    theirs, ours = (
        array(made(image, mask, parameters)["original_ngtdm_Busyness"]).copy()
        for made in (by_pyradiomics, radcore.maps)
    )
    assert (theirs > 1e9).any()
    assert (ours[theirs > 1e9] == 0).all()


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("modality", SCANS)
def test_real_scans_give_pyradiomics_maps(modality, variant):
    assert features_that_differ(*piece_of_lesion(modality), VARIANTS[variant]) <= {"glcm_MCC"}


@pytest.mark.parametrize("variant", VARIANTS | FURTHER)
def test_a_ragged_region_gives_pyradiomics_maps(variant):
    assert features_that_differ(*ragged(), (VARIANTS | FURTHER)[variant]) <= {"glcm_MCC"}


@pytest.mark.parametrize("bins", [4, 30])
@pytest.mark.parametrize("parameters", [{"weightingNorm": "euclidean"}, {}], ids=["merged", "whole windows"])
def test_mcc_too_is_equal_where_no_window_lacks_a_direction(parameters, bins):
    parameters = {"setting": {"binCount": bins, **parameters}, "voxelSetting": {"maskedKernel": bool(parameters)}}
    assert features_that_differ(*ragged(), parameters) == set()


def test_pyradiomics_leaves_mcc_blank_if_any_window_lacks_a_direction():
    parameters = {"featureClass": {"glcm": ["MCC"]}, "voxelSetting": {"initValue": -1}}
    assert (array(by_pyradiomics(*ragged(), parameters)["original_glcm_MCC"]) == -1).all()
    assert np.nanmax(array(radcore.maps(*ragged(), parameters)["original_glcm_MCC"])) == 1


def test_asymmetric_matrices_differ_in_the_correlation_of_a_few_windows():
    parameters = {"setting": {"symmetricalGLCM": False}, "featureClass": {"glcm": None}}
    counts = differing(radcore.maps(*ragged(), parameters), by_pyradiomics(*ragged(), parameters))
    assert set(counts) <= {"original_glcm_MCC", "original_glcm_Correlation"}
    assert counts.get("original_glcm_Correlation", 0) < 10


@pytest.mark.parametrize("aggregation", ["3D_avg", "3D_comb", "2D_avg"])
def test_a_window_has_the_engines_own_values_in_every_family(aggregation):
    """The window holds the region's highest level, on which a few features depend."""
    image, mask = ragged(fill=0.8, spacing=(1.0, 1.0, 1.0))
    voxels, inside = array(image), array(mask).astype(bool)
    voxels[3, 5, 5], inside[3, 5, 5] = voxels.max(), True
    families = ("firstorder", "percentiles", "histogram", "glcm", "glrlm", "glszm", "gldm", "ngtdm", "angles", "runs")
    measurement = {
        "features": families[: 8 if aggregation == "2D_avg" else None],
        "conventions": "ibsi",
        "aggregations": (aggregation,),
        "binning": {"width": 20, "start": -200},
    }
    images = map(sitk.GetImageFromArray, (voxels, inside.astype(np.uint8)))
    maps = radcore.maps(*images, {"measurement": measurement}, kernel_radius=2)
    window = np.zeros_like(inside)
    window[3 if aggregation == "2D_avg" else slice(1, 6), 3:8, 3:8] = True
    expected = measured(voxels, inside & window, **measurement).values
    ours = {name.removeprefix("original_"): array(one)[3, 5, 5] for name, one in maps.items()}
    assert len(expected) - len(ours) == 5  # the histogram's mode and gradients
    assert ours == pytest.approx({name: expected[name] for name in ours}, rel=1e-6, abs=1e-9)


def test_a_window_for_an_offset_takes_every_so_many_voxels():
    stripes = np.tile(np.array([0, 0, 100, 100], np.int16), (3, 12, 3))
    images = map(sitk.GetImageFromArray, (stripes, np.ones(stripes.shape, np.uint8)))
    measurement = {"features": ["angles:Inertia"], "angle_offsets": [2, 4], "binning": {"count": 2}}
    maps = radcore.maps(*images, {"measurement": measurement})
    assert (array(maps["original_angles_Inertia_angle0_offset2"]) == 1).all()
    assert (array(maps["original_angles_Inertia_angle0_offset4"]) == 0).all()
    assert (array(maps["original_angles_Inertia_AllDirection_offset2"]) == 0.75).all()


@pytest.mark.parametrize("settings", ["default", "pyradiomics"])
def test_the_maps_of_a_flipped_and_oblique_scan_lie_in_the_same_place(settings):
    images = ragged()
    for image in images:
        image.SetDirection(Rotation.from_rotvec([0.2, -0.1, 0.3]).as_matrix().ravel())
    plain = radcore.maps(*images, settings)
    turned = radcore.maps(*(sitk.DICOMOrient(image, "IRA") for image in images), settings)
    assert {
        sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines(turned[name].GetDirection()) for name in turned
    } == {"IRA"}
    back = {name: sitk.DICOMOrient(one, "LPS") for name, one in turned.items()}
    assert differing(back, plain) == {}


def test_windows_without_pairs_have_no_cooccurrence():
    image, mask = ragged()
    maps = radcore.maps(image, mask, {"setting": {"distances": [3]}, "featureClass": {"glcm": ["Contrast", "MCC"]}})
    assert [np.isnan(array(one)[array(mask) == 1]).all() for one in maps.values()] == [True, True]


def test_threads_and_batches_change_no_value():
    alone = radcore.maps(*ragged(), "pyradiomics", threads=1)
    shared = radcore.maps(*ragged(), {"voxelSetting": {"voxelBatch": 7}}, threads=3)
    assert len(alone) == 93
    for name, one in alone.items():
        np.testing.assert_array_equal(array(shared[name]), array(one), name)


def test_one_feature_is_made_alone_and_a_ring_has_its_own_map():
    image, mask = ragged(shape=(9, 16, 16), fill=0.02)
    settings = {"measurement": {}, "ring_mm": 2}
    [(name, ring)] = radcore.maps(image, mask, settings, features=["original-ring-2-mm_firstorder_Energy"]).items()
    on_grid = array(sitk.Resample(ring, mask, interpolator=sitk.sitkNearestNeighbor))
    assert name == "original-ring-2-mm_firstorder_Energy"
    assert on_grid.any()
    assert not on_grid[array(mask) == 1].any()


def test_a_2d_image_is_mapped_as_pyradiomics_maps_one_slice():
    flat = radcore.maps(*(one[:, :, 3] for one in ragged()), {"setting": {}})
    slab = by_pyradiomics(*(one[:, :, 3:4] for one in ragged()), {"setting": {"force2D": True}})
    for name in slab.keys() - {"original_glcm_MCC", "original_firstorder_TotalEnergy"}:  # it has no thickness
        np.testing.assert_allclose(array(flat[name]), array(slab[name]), rtol=1e-5, atol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"features": ["original_shape_Sphericity"]}, "outline as a whole"),
        ({"features": ["original_glcm_Contrats"]}, "do not give the feature"),
        ({"settings": {"featureClass": {"shape": None}}}, "no feature that has a map"),
        ({"kernel_radius": 11}, "the limit is 10"),
        ({"kernel_radius": 2, "settings": {"measurement": {"angle_offsets": [64]}}}, "the limit is 100"),
        ({"kernel_radius": 0}, "kernelRadius"),
        ({"threads": 0}, "1 or more"),
    ],
)
def test_what_cannot_be_mapped_is_refused(options, words):
    with pytest.raises(radcore.Refusal, match=words):
        radcore.maps(*ragged(), **options)


def test_too_much_output_is_refused_before_any_is_made(monkeypatch):
    monkeypatch.setattr(mapping, "LocalFeatures", None)
    image, mask = sitk.Image(200, 200, 200, sitk.sitkInt16), sitk.Image(200, 200, 200, sitk.sitkUInt8)
    mask[0, 0, 0] = mask[199, 199, 199] = 1
    with pytest.raises(
        radcore.Refusal, match=r"93 maps of 8,000,000 voxels would take 5.5 GiB, and the limit is 4 GiB"
    ):
        radcore.maps(image, mask, "pyradiomics")


def test_an_image_that_cannot_be_made_is_left_out_with_a_warning():
    parameters = {"imageType": {"Original": {}, "LoG": {"sigma": [30.0]}}, "featureClass": {"ngtdm": ["Contrast"]}}
    with pytest.warns(UserWarning, match="too thin"):
        assert list(radcore.maps(*ragged(), parameters)) == ["original_ngtdm_Contrast"]


def test_map_options_are_no_part_of_the_settings():
    assert load_settings({"voxelSetting": {"kernelRadius": 3}}) == load_settings({"setting": {}})


def test_maps_and_extraction_share_each_kernels_one_set_of_types():
    radcore.maps(*ragged(), "renal-ct")
    radcore.maps(*ragged())
    radcore.extract(*ragged())
    modules = [module for name, module in sys.modules.items() if name.startswith("radcore.")]
    kernels = [value for module in modules for value in vars(module).values() if is_jitted(value)]
    assert [kernel for kernel in kernels if len(kernel.signatures) > 1] == []


def test_ordinary_extraction_imports_nothing_of_maps():
    script = (
        "import sys, radcore; from tests.support.maps import ragged; radcore.extract(*ragged()); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "radcore.features.texture" in loaded
    assert "radcore.features.maps" not in loaded
    assert "small_correlations" not in loaded
