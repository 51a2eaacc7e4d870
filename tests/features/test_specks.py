"""A region in pieces far apart has the values of its whole box, without the work on the space between."""

from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import radcore
from radcore.domain import images
from radcore.domain.geometry import Geometry, voxels_in
from radcore.domain.images import Mask, Volume
from radcore.domain.regions import RoiKey
from radcore.features import preparation
from radcore.features.extraction import extract_features
from radcore.features.plan import margin_needed, plan_for
from radcore.imaging import copies, patches
from radcore.imaging.itk import as_itk_image
from radcore.imaging.load import load_region
from radcore.imaging.pairs import Pair
from radcore.schemas.settings_files import load_settings, read_settings
from radcore.services.upload.series import preview_series
from tests.support.maps import differing

GRID = Geometry((90, 70, 64), (1.25, 0.75, 0.8))
FILTERS = "imageType: {Original: {}, Wavelet: {}, LoG: {sigma: [0.4]}, Gradient: {}}\n"
SETTINGS = {
    "default": load_settings(),
    "pyradiomics": load_settings("pyradiomics"),
    "testis-mri": load_settings("testis-mri"),
    "filters": read_settings(FILTERS.encode(), "filters.yaml"),
    "resampled": read_settings(
        b"imageType: {Wavelet: {}}\nsetting: {resampledPixelSpacing: [1.1, 1.1, 1.1]}", "resampled.yaml"
    ),
    "ring": load_settings().changed(ring_mm=3, resegmentation={"low": 0}),
}


def scan(dtype=np.int16):
    return Volume(np.random.default_rng(0).normal(40, 30, GRID.shape).astype(dtype), GRID)


def lesion_with(*others):
    z, y, x = np.ogrid[: GRID.shape[0], : GRID.shape[1], : GRID.shape[2]]
    voxels = (z - 8) ** 2 + (y - 12) ** 2 + (x - 11) ** 2 < 40
    for other in others:
        voxels[other] = True
    return Mask.trimmed(voxels, GRID)


SPECKS = np.s_[87:90, 60:63, 58:61], np.s_[7:9, 55:57, 12:15]  # at the image's edge, and on the lesion's own slices


def treat_as_large(monkeypatch):
    for module in (images, patches, preparation, copies):
        monkeypatch.setattr(module, "LARGE_BOX_VOXELS", 10_000)


@pytest.mark.parametrize("name", SETTINGS)
def test_pieces_give_the_values_of_the_whole_box(name, monkeypatch):
    settings = SETTINGS[name]
    whole = extract_features(scan(), lesion_with(*SPECKS), settings)
    treat_as_large(monkeypatch)
    (prepared,) = preparation.prepare(scan(), [lesion_with(*SPECKS)], settings, plan_for(settings))
    assert sum(map(voxels_in, prepared.parts)) < voxels_in(prepared.box) / 5
    in_pieces = extract_features(scan(), lesion_with(*SPECKS), settings)
    peaks = {column for column in whole.values if "Peak" in column}  # their running sums start elsewhere
    for column, value in whole.values.items():
        assert in_pieces.values[column] == pytest.approx(value, rel=1e-11 * (column in peaks), abs=0, nan_ok=True)
    assert in_pieces.diagnostics == whole.diagnostics


def test_gaps_are_filled_from_the_whole_box(monkeypatch):
    volume, mask = scan(np.float32), lesion_with(*SPECKS)
    volume = replace(volume, voxels=np.where(mask.within(GRID.box) | (volume.voxels > 110), volume.voxels, np.nan))
    whole = extract_features(volume, mask, SETTINGS["filters"])
    treat_as_large(monkeypatch)
    assert extract_features(volume, mask, SETTINGS["filters"]).values == whole.values


@pytest.mark.parametrize("name", ["default", "pyradiomics", "ring"])
def test_only_the_surroundings_of_the_pieces_are_read(name, monkeypatch):
    settings = SETTINGS[name]
    whole = extract_features(scan(), lesion_with(*SPECKS), settings)
    treat_as_large(monkeypatch)
    volume, mask, _ = load_region(scan(), lesion_with(*SPECKS), margin_mm=margin_needed(settings))
    assert np.count_nonzero(volume.voxels) < volume.voxels.size / 2
    assert extract_features(volume, mask, settings).values == pytest.approx(whole.values, rel=1e-9, nan_ok=True)


@pytest.mark.slow
@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize(("image", "spacing"), [("Gradient", None), ("Original", [1.1, 1.1, 1.1])])
def test_pieces_give_the_maps_of_the_whole_box(image, spacing, masked):
    bright = replace(scan(), voxels=scan().voxels + 500)  # so that a stray 0 would move the bins
    parameters = {
        "imageType": {image: {}},
        "featureClass": {"firstorder": ["Entropy"]},
        "setting": {"binCount": 16, "resampledPixelSpacing": spacing},
        "voxelSetting": {"maskedKernel": masked},
    }
    with pytest.MonkeyPatch.context() as patch:
        treat_as_large(patch)
        in_pieces = radcore.maps(bright, lesion_with(*SPECKS), parameters)
    assert differing(in_pieces, radcore.maps(bright, lesion_with(*SPECKS), parameters)) == {}


def test_a_sketch_is_the_same_slab_by_slab_and_a_speck_does_not_hide_a_copy(monkeypatch):
    whole = copies.sketch_of(scan(), lesion_with())
    treat_as_large(monkeypatch)
    monkeypatch.setattr(copies, "LARGE_BOX_VOXELS", 500)
    specked = load_region(scan(), lesion_with(*SPECKS), margin_mm=copies.MARGIN_MM)[:2]
    assert copies.sketch_of(*specked) == whole
    assert copies.is_same_scan(specked, (scan(), lesion_with()))


def test_a_preview_shows_nothing_of_the_space_that_was_not_read(tmp_path, monkeypatch):
    treat_as_large(monkeypatch)
    grid, pictures = replace(GRID, spacing=(5.0, 5.0, 5.0)), []
    sitk.WriteImage(as_itk_image(scan().voxels, grid), image := str(tmp_path / "image.nii"))
    labels = np.zeros(grid.shape, np.uint8)
    for number, piece in enumerate((np.s_[2:8, 1:40, 1:40], SPECKS[0])):
        labels[piece] = 1
        sitk.WriteImage(as_itk_image(labels, grid), mask := str(tmp_path / f"{number}.nii"))
        pictures.append(preview_series([Pair(RoiKey("P"), (image,), mask)], {}, None).picture)
    assert pictures[0] and pictures[0] == pictures[1]


def test_specks_are_flagged_and_stay_in_the_region():
    alone, specked = (
        extract_features(scan(), lesion_with(*specks), SETTINGS["pyradiomics"]) for specks in ((), SPECKS)
    )
    (finding,) = specked.findings
    assert (alone.findings, finding.code) == ((), "distant-speck")
    assert "2 specks" in finding.message
    assert f"39 of its {alone.diagnostics['voxels'] + 39:,} voxels" in finding.message
    assert specked.values["original_shape_Maximum3DDiameter"] > 100


@pytest.mark.parametrize("other", [np.s_[70:78, 40:48, 40:48], np.s_[18, 12, 11]], ids=["second lesion", "nearby"])
def test_other_pieces_are_no_distant_specks(other):
    assert extract_features(scan(), lesion_with(other), SETTINGS["pyradiomics"]).findings == ()
