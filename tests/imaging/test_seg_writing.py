"""The DICOM SEGs that radcore writes, against dciodvfy, highdicom and the source images' own pixels."""

import zipfile

import highdicom as hd
import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import config, dcmread, uid
from scipy.spatial import KDTree

from radcore.domain.contours import Contour
from radcore.domain.findings import Refusal
from radcore.domain.images import Mask
from radcore.domain.regions import MaskOrigin
from radcore.imaging.dicom.identity import read_identity
from radcore.imaging.load import load_image, load_region, read_box
from radcore.imaging.mask_files import mask_bytes
from radcore.imaging.orientation import canonical
from radcore.imaging.sources import list_series
from tests.imaging.test_dicom_2d import GREY, INSIDE, image
from tests.imaging.test_dicom_geometry import spect
from tests.support.needs import dicom_errors, shared_data
from tests.support.scans.dicom import ct_series, instance, item, set_hu
from tests.support.scans.pair import Case
from tests.support.scans.segs import marked_pixels, marked_positions, marked_values
from tests.support.scans.slices import UNEVEN, series
from tests.support.sided import STRAIGHT, TILT


def written(folder, volume, mask, origin=MaskOrigin.DRAWN, name="seg.dcm", **options):
    path = folder / name
    path.write_bytes(mask_bytes(Contour(mask, origin), name, references=volume.references, **options))
    return path


def speckled(volume, reach=(2, 6, 9)):
    """Random voxels near the middle, so that any shift or mirroring shows."""
    shape = np.array(volume.geometry.shape)
    reach = np.minimum(reach, shape // 2)
    voxels = np.random.default_rng(0).random(np.minimum(2 * reach + 1, shape)) < 0.6
    return Mask.trimmed(voxels, volume.geometry, np.minimum(shape // 2 - reach, shape - voxels.shape))


def check_reads_back(source, path, mask, **choices):
    read = load_region(source, path, **choices)[1]
    assert read.geometry == mask.geometry
    assert Contour(mask, MaskOrigin.DRAWN).covers_the_same(read)


def check_lies_at(path, expected, tolerance=1e-3):
    distances, nearest = KDTree(expected).query(marked_positions(path))
    assert distances.max() < tolerance
    assert sorted(nearest) == list(range(len(expected)))


def positions_of(mask):
    return mask.geometry.positions(np.argwhere(mask.voxels) + mask.corner)


def values_of(volume, mask, offset=1024):
    return sorted((volume.within(mask.box)[mask.voxels] + offset).tolist())


def turned_series(case, axes, decimals=8):
    slices = ct_series(case)
    for at, ds in enumerate(slices):
        ds.ImageOrientationPatient = axes.T[:2].ravel().round(decimals).tolist()
        ds.ImagePositionPatient = (axes[:, 2] * 2.5 * at + [-58, 21.5, -103]).round(5).tolist()
    return case.save_series(slices)


@pytest.mark.parametrize(
    ("axes", "decimals"),
    [(STRAIGHT[0], 8), (STRAIGHT[13], 8), (STRAIGHT[46], 8), (TILT @ STRAIGHT[29], 8), (TILT, 3)],
    ids=["axial", "flipped", "turned", "oblique", "coarsely rounded"],
)
def test_a_seg_marks_the_very_pixels_in_any_orientation(tmp_path, axes, decimals):
    folder = turned_series(Case(tmp_path), axes, decimals)
    volume = load_image(folder)[0]
    mask = speckled(volume)
    path = written(tmp_path, canonical(volume), canonical(mask))
    assert marked_values(path, folder.iterdir()) == values_of(volume, mask)
    check_lies_at(path, positions_of(mask), 0.05 if decimals < 8 else 1e-3)
    check_reads_back(folder, path, mask)


@pytest.mark.parametrize(
    ("heights", "tilt", "at"),
    [
        (1.5 * np.arange(30), 20, 15),
        (1.5 * np.arange(30), -30, 15),  # each slice is shifted by three quarters of a pixel, so some by a half
        (1.5 * np.arange(30), 0.4, 15),
        (UNEVEN, 0, 6),
        (UNEVEN, 15, 17),
    ],
)
def test_tilted_and_uneven_slices_keep_their_true_positions(tmp_path, heights, tilt, at):
    case = Case(tmp_path)
    slices, positions = series(case, heights, tilt)
    inside = np.linalg.norm(positions - positions[at, 20, 24], axis=-1) < 8
    for ds, plane in zip(slices, inside, strict=True):
        set_hu(ds, 100 * plane)
    scan = list_series(folder := case.save_series(slices))[0].open()
    volumes = [read_box(part, part.geometry.box) for part in scan.parts or [scan]]
    volume = max(volumes, key=lambda one: one.voxels.sum())
    mask = Mask.trimmed(volume.voxels > 50, volume.geometry)
    path = written(tmp_path, volume, mask)
    assert marked_values(path, folder.iterdir()) == [1124] * inside.sum()
    check_lies_at(path, positions[inside])
    check_reads_back(folder, path, mask)
    for name in ("mask.nii.gz", "mask.seg.nrrd"):
        check_reads_back(folder, written(tmp_path, volume, mask, name=name), mask)


def test_a_nifti_of_slightly_tilted_slices_is_on_the_grid_that_simpleitk_gives_them(tmp_path):
    case = Case(tmp_path)
    volume = load_image(folder := case.save_series(series(case, 5 + 4.0 * np.arange(30), 0.5)[0]))[0]
    path = written(tmp_path, volume, mask := speckled(volume), name="mask.nii")
    scan, read = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))), sitk.ReadImage(path)
    for fact in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(read, fact)() == pytest.approx(getattr(scan, fact)(), abs=1e-3)
    check_reads_back(folder, path, mask)


def test_a_contour_beyond_the_tilted_slices_is_refused(tmp_path):
    case = Case(tmp_path)
    volume = load_image(case.save_series(series(case, 1.5 * np.arange(30), 20)[0]))[0]
    with pytest.raises(Refusal, match="past the edge of the tilted slices"):
        written(tmp_path, volume, Mask(np.ones((30, 1, 1), bool), volume.geometry))


def test_a_phase_of_an_enhanced_file_refers_to_its_own_frames(tmp_path):
    case = Case(tmp_path)
    ds = instance(case, uid.EnhancedMRImageStorage, "dynamic", 0)
    ds.set_pixel_data(case.rng.integers(0, 60000, (24, 21, 23), np.uint16), "MONOCHROME2", 16)
    ds.Modality, ds.PixelSpacing, ds.ImageOrientationPatient = "MR", [1, 1], [1, 0, 0, 0, 1, 0]
    ds.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, at // 3])],
            FrameContentSequence=[item(TemporalPositionIndex=at % 3 + 1)],
        )
        for at in case.rng.permutation(24).tolist()
    ]
    volume = load_image(file := case.save_dataset(ds, "dynamic.dcm"), "phase 2")[0]
    path = written(tmp_path, volume, mask := speckled(volume))
    assert marked_values(path, [file]) == values_of(volume, mask, 0)
    [source] = dcmread(path).ReferencedSeriesSequence[0].ReferencedInstanceSequence
    assert source.ReferencedSOPClassUID == uid.EnhancedMRImageStorage
    check_reads_back(file, path, mask, series="phase 2")


@pytest.mark.parametrize("same_as", ["StudyInstanceUID", "SeriesInstanceUID", "nothing"])
def test_a_frame_of_reference_that_dicom_forbids_is_left_out(tmp_path, same_as):
    slices = ct_series(case := Case(tmp_path))
    for ds in slices:
        ds.FrameOfReferenceUID = ds.get(same_as, "")
    volume = load_image(folder := case.save_series(slices))[0]
    path = written(tmp_path, volume, mask := speckled(volume))
    assert "FrameOfReferenceUID" not in dcmread(path) and dicom_errors(path) == []
    assert marked_values(path, folder.iterdir()) == values_of(volume, mask)
    check_reads_back(folder, path, mask)


def test_a_spect_that_runs_backwards_refers_to_its_own_frames(tmp_path):
    volume = load_image(file := spect(Case(tmp_path), -1, gates=2), "phase 2")[0]
    path = written(tmp_path, volume, mask := speckled(volume))
    assert marked_values(path, [file]) == values_of(volume, mask, 0)
    check_reads_back(file, path, mask, series="phase 2")


@pytest.mark.parametrize(
    "tags", [{}, {"modality": "MG", "FrameOfReferenceUID": "1.2.3", "LossyImageCompression": "01"}]
)
def test_a_2d_image_gets_a_seg_without_a_position(tmp_path, tags):
    case = Case(tmp_path)
    volume = load_image(file := case.save_dataset(image(case, PixelSpacing=[0.1, 0.2], **tags), "image.dcm"))[0]
    path = written(tmp_path, volume, mask := Mask.trimmed(INSIDE[None] > 0, volume.geometry))
    assert marked_values(path, [file]) == sorted(GREY[INSIDE > 0].tolist())
    assert dcmread(path).LossyImageCompression == tags.get("LossyImageCompression", "00")
    check_reads_back(file, path, mask)


@pytest.fixture
def plain(tmp_path):
    case = Case(tmp_path)
    volume = load_image(case.save_series(ct_series(case)))[0]
    return case.image_path, volume, Mask.trimmed(case.mask > 0, volume.geometry)


@pytest.mark.parametrize("slices", [[0], [23], [3, 5, 7, 9], [2, 9, 20]])
def test_one_slice_or_separate_ones_read_back(tmp_path, plain, slices):
    folder, volume, _ = plain
    voxels = np.zeros(volume.geometry.shape, bool)
    voxels[slices, 0, -3:] = True
    path = written(tmp_path, volume, mask := Mask.trimmed(voxels, volume.geometry))
    assert len(marked_pixels(path)) == len(slices)
    check_reads_back(folder, path, mask)
    assert ("skipped-slices" in [one.code for one in load_region(folder, path)[2]]) == (len(slices) > 1)


@pytest.mark.parametrize("origin", MaskOrigin)
def test_a_seg_says_how_it_was_made_and_that_it_is_research(tmp_path, plain, origin):
    path = written(tmp_path, *plain[1:], origin, lesion="Knötchen\\" + "肺" * 40)
    assert dicom_errors(path) == []
    seg = dcmread(path)
    [segment] = seg.SegmentSequence
    assert segment.SegmentAlgorithmType == ("MANUAL" if origin is MaskOrigin.DRAWN else "SEMIAUTOMATIC")
    assert segment.SegmentLabel == "Knötchen/" + "肺" * 18
    assert seg.ContentQualification == "RESEARCH" and "research" in seg.SeriesDescription


def test_a_seg_names_nobody_unless_it_is_told_who(tmp_path, plain):
    first = dcmread(next(plain[0].iterdir()))
    path = written(tmp_path, *plain[1:])
    assert not [
        key for key in ("PatientID", "PatientName", "StudyDate") if str(first[key].value).encode() in path.read_bytes()
    ]
    named = dcmread(written(tmp_path, *plain[1:], name="named.dcm", identity=read_identity(next(plain[0].iterdir()))))
    for key in ("PatientID", "PatientName", "PatientSex", "StudyDate", "StudyTime", "StudyID", "StudyInstanceUID"):
        assert named[key].value == first[key].value
    assert named.SOPInstanceUID != dcmread(path).SOPInstanceUID


@pytest.mark.parametrize(
    ("letters", "name", "lesion"),
    [("ISO_IR 100", "Müller^Jörg", "肺"), ("ISO_IR 144", "Александрова^Екатерина^Владимировна", "node")],
)
def test_an_identity_keeps_its_letters_and_loses_what_is_invalid(tmp_path, plain, recwarn, letters, name, lesion):
    ds = dcmread(next(plain[0].iterdir()))
    with config.disable_value_validation():
        ds.SpecificCharacterSet, ds.PatientName = letters, name
        ds.StudyTime, ds.ReferringPhysicianName = "12-13", "a^b^c^d^e^f"
        ds.PatientSex, ds.PatientBirthDate, ds.AccessionNumber, ds.StudyID = "MALE", "1950-01-02", "7" * 17, ["1", "2"]
        ds.save_as(tmp_path / "odd.dcm")
    path = written(tmp_path, *plain[1:], lesion=lesion, identity=read_identity(tmp_path / "odd.dcm"))
    assert dicom_errors(path) == []
    seg = dcmread(path)
    assert (seg.PatientName, seg.PatientBirthDate, seg.SegmentSequence[0].SegmentLabel) == (name, "", lesion)
    assert not [warning for warning in recwarn if "1950" in str(warning.message)]


@pytest.mark.parametrize(
    ("keyword", "value", "cause"),
    [
        ("StudyInstanceUID", "", "no valid Study Instance UID"),
        ("SeriesInstanceUID", "Smith.1", "no valid Series Instance UID"),
        ("SOPInstanceUID", "1.2.3", "share a SOP Instance UID"),
        ("ImageOrientationPatient", [1, 0, 0, 0.009, 1, 0], "not at right angles"),
    ],
)
@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_a_scan_that_cannot_be_referred_to_is_read_but_gets_no_seg(tmp_path, keyword, value, cause):
    slices = ct_series(case := Case(tmp_path))
    with config.disable_value_validation():
        for ds in slices:
            ds.update({keyword: value})
        volume = load_image(case.save_series(slices))[0]
    assert "Smith" not in repr(volume.references)
    with pytest.raises(Refusal, match=cause):
        written(tmp_path, volume, speckled(volume, (2, 19, 23)))


@pytest.mark.parametrize(
    ("data", "name", "part", "choice"),
    [
        ("formats_tcia", "prostate_T2_dicom.zip", "", None),
        ("formats_tcia", "prostate_ADC_dicom_seg.zip", "", None),
        ("formats_tcia", "sarcoma_T2_dicom_rtstruct.zip", "", None),
        ("formats_tcia", "breast_DCE_multiphase_dicom_seg.zip", "", "phase 2"),
        ("suv_reference", "reference_objects.zip", "DRO_0_0/PT", None),
        ("ibsi1", "ct_phantom/dicom/image", "", None),
        ("formats_small", "dcmqi/ct-3slice", "", None),
        ("formats_small", "dcmqi/23x38x3/image", "", None),
        ("formats_small", "dcmqi/23x38x3/multiframe", "", None),
        ("formats_small", "pydicom/eCT_Supplemental.dcm", "", None),
    ],
)
@pytest.mark.slow
def test_masks_of_real_series_read_back_voxel_for_voxel(tmp_path, data, name, part, choice):
    source = shared_data(data) / name
    if source.suffix == ".zip":
        with zipfile.ZipFile(source) as archive:
            archive.extractall(source := tmp_path / "scan", [one for one in archive.namelist() if part in one])
    volume = load_image(source, choice)[0]
    mask, files = speckled(volume), list_series(source)[0].files
    for identity in (None, read_identity(files[0])):
        path = written(tmp_path, volume, mask, MaskOrigin.ASSISTED, identity=identity)
        assert set(marked_pixels(path)) <= {(one.instance, one.frame) for one in volume.references.slices}
        check_reads_back(source, path, mask, series=choice)
        check_lies_at(path, positions_of(mask), 0.02)
    seg = hd.seg.segread(path)
    if data == "suv_reference":  # its study's UID is also its frame of reference, so the SEG has none
        sources = [instance for *_, instance in seg.get_source_image_uids()]
        assert np.count_nonzero(seg.get_pixels_by_source_instance(sources)) == mask.count
    else:
        whole = seg.get_volume(combine_segments=True)
        marked = whole.map_indices_to_reference(np.argwhere(whole.array))
        assert KDTree(positions_of(mask)).query(marked)[0].max() < 0.02 and len(marked) == mask.count
    for other in ("mask.nii.gz", "mask.seg.nrrd"):
        read = sitk.ReadImage(path := written(tmp_path, volume, mask, name=other))
        assert np.array_equal(sitk.GetArrayFromImage(read), mask.within(volume.box))
        last = np.subtract(volume.geometry.shape, 1)
        assert read.TransformIndexToPhysicalPoint(last[::-1].tolist()) == pytest.approx(
            volume.geometry.positions(last), abs=0.02
        )
        check_reads_back(source, path, mask, series=choice)
