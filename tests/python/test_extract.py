"""``radcore.extract``, called again and again as a notebook does."""

import threading

import numpy as np
import pytest
import SimpleITK as sitk

import radcore
from radcore.imaging import checksums
from radcore.services.extraction import region


@pytest.fixture
def files(tmp_path):
    """A scan that is long enough to be read beside the work, with a lesion in its first slices."""
    voxels = np.random.default_rng(0).integers(0, 200, (40, 200, 200), np.int16)
    labels = np.zeros(voxels.shape, np.uint8)
    labels[1:5, 10:20, 10:20] = 1
    paths = tmp_path / "scan.nii.gz", tmp_path / "mask.nii.gz"
    for array, path in zip((voxels, labels), paths, strict=True):
        sitk.WriteImage(sitk.GetImageFromArray(array), path)
    return paths


def test_an_edited_parameter_file_is_read_again(files, tmp_path):
    path, entropies = tmp_path / "params.yaml", []
    for count in (2, 4, 2):
        path.write_text(f"setting: {{binCount: {count}}}")
        entropies.append(radcore.extract(*files, path)["original_firstorder_Entropy"])
    assert entropies == pytest.approx([1, 2, 1], abs=0.02)


@pytest.mark.parametrize("cores", [1, 2])
def test_damage_beyond_the_lesion_is_refused_whichever_thread_meets_it(files, cores, monkeypatch):
    threads, exhaust = [], checksums._exhaust
    monkeypatch.setattr(checksums, "_exhaust", lambda rest: (threads.append(threading.current_thread()), exhaust(rest)))
    monkeypatch.setattr(region, "core_count", lambda: cores)
    assert radcore.extract(*files, "pyradiomics")["original_shape_VoxelVolume"] == 400
    assert (threads == [threading.current_thread()]) == (cores == 1)
    content = bytearray(files[0].read_bytes())
    content[-6] ^= 1  # in the checksum
    files[0].write_bytes(content)
    with pytest.raises(radcore.Refusal, match="damaged"):
        radcore.extract(*files, "pyradiomics")
