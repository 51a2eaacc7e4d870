"""A demonstration as files, laid out as a user's cohort might be."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from radcore.demo.catalogue import Demonstration
from radcore.demo.cohort import Row, SyntheticScan
from radcore.domain.columns import SYNTHETIC
from radcore.domain.findings import Refusal
from radcore.domain.geometry import Geometry
from radcore.domain.progress import Progress, no_progress
from radcore.imaging.grids import RAS_TO_LPS
from radcore.tables.outputs import check_folder
from radcore.tables.provenance import enhancement_cells
from radcore.tables.write import write_table

MANIFEST, CLINICAL = "manifest.csv", "clinical.csv"
_NOTICE = "SYNTHETIC.txt"
_LPS_TO_RAS = np.diag([*RAS_TO_LPS, 1.0])  # the flip is its own inverse


def write_demonstration(demonstration: Demonstration, folder: Path, progress: Progress = no_progress) -> None:
    """A folder for each patient, a manifest of the regions, and a clinical table."""
    notice = f"{demonstration.title}. Every image and value here is synthetic: radcore made it up.\n"
    _claim(folder, notice)
    regions: list[Row] = []
    clinical: list[Row] = []
    for patient in demonstration.patients(progress):
        clinical += patient.rows
        for scan in patient.scans:
            regions += [row | enhancement_cells(demonstration.enhancement) for row in _write_scan(scan, folder)]
    for name, rows in ((MANIFEST, regions), (CLINICAL, clinical)):
        header = [column for column in rows[0] if any(row[column] != "" for row in rows)]
        write_table([*header, SYNTHETIC], [{**row, SYNTHETIC: "yes"} for row in rows], folder / name)


def _claim(folder: Path, notice: str) -> None:
    """Only an earlier copy of the same demonstration is ever written over."""
    check_folder(folder, (MANIFEST, CLINICAL))
    folder.mkdir(parents=True, exist_ok=True)
    ours = (folder / _NOTICE).is_file() and (folder / _NOTICE).read_text(encoding="utf-8") == notice
    if not ours and any(folder.iterdir()):
        raise Refusal("folder-not-empty", str(folder), "It holds other files.", "Name a new or empty folder.")
    (folder / _NOTICE).write_text(notice, encoding="utf-8")


def _write_scan(scan: SyntheticScan, folder: Path) -> list[Row]:
    volume, first = scan.volume, next(iter(scan.masks))
    (folder / first.patient).mkdir(exist_ok=True)
    image = f"{first.patient}/{first.series or 'image'}.nii.gz"
    _write_nifti(volume.voxels, volume.geometry, folder / image)
    rows = []
    for key, mask in scan.masks.items():
        name = "_".join(filter(None, ("mask", key.series, key.lesion, key.reader))).replace(" ", "-")
        path = f"{key.patient}/{name}.nii.gz"
        _write_nifti(mask.within(volume.box).astype(np.uint8), volume.geometry, folder / path)
        rows.append({**vars(key), "modality": volume.acquisition.modality, "image": image, "mask": path})
    return rows


def _write_nifti(voxels: NDArray[Any], geometry: Geometry, path: Path) -> None:
    image = nib.Nifti1Image(voxels.T, _LPS_TO_RAS @ geometry.affine[:, [2, 1, 0, 3]])
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = b"Synthetic: made by radcore"
    nib.save(image, path)
