"""Small synthetic studies."""

import hashlib

import nibabel as nib
import numpy as np
import pandas as pd

from radcore.domain.geometry import Geometry
from radcore.domain.images import Acquisition, Mask, Volume
from radcore.domain.regions import RoiKey
from radcore.services.access import LOCAL_USER
from radcore.services.applying.in_study import open_validation
from radcore.services.applying.observed import observed_classes
from radcore.services.board import meetings
from radcore.services.models import library
from radcore.services.scoring.from_study import study_case
from radcore.services.studies import cases
from radcore.services.studies.cohort import study_dataset
from radcore.services.studies.lifecycle import create_study, list_members
from tests.support.imports import add_regions, import_clinical
from tests.support.planted import quick


def patient_id(number):
    return f"Patient-{number:03}"


def small_scan(seed, side=12, modality="CT"):
    """A noisy image with a ball in it, which is brighter and larger for odd seeds."""
    rng = np.random.default_rng(seed)
    geometry = Geometry((side,) * 3, (1.0, 1.0, 1.0))
    radius = side * (0.22 + 0.06 * (seed % 2) + 0.1 * rng.random())
    ball = ((np.indices(geometry.shape) - side / 2) ** 2).sum(axis=0) < radius**2
    voxels = rng.normal(0, 60, geometry.shape) + ball * (80 + 30 * (seed % 2))
    return Volume(voxels.astype(np.int16), geometry, Acquisition(modality)), Mask.trimmed(ball, geometry)


def clinical_table(patients):
    numbers = np.arange(patients)
    return pd.DataFrame(
        {"patient": list(map(patient_id, numbers)), "age": 40 + numbers * 7 % 31, "relapse": numbers % 2}
    )


def small_study(patients=6, user=LOCAL_USER):
    study = create_study("Small study", user, synthetic=True, population="made-up adults")
    add_regions(study, ((RoiKey(patient_id(number)), *small_scan(number)) for number in range(patients)))
    import_clinical(study, clinical_table(patients))
    return study


def bare_study(patients=6, user=LOCAL_USER):
    """Scans without masks."""
    study = create_study("Bare study", user, synthetic=True, population="made-up adults")
    scans = {RoiKey(patient_id(number)): small_scan(number)[0] for number in range(patients)}
    add_regions(study, ((key, scan, Mask.empty(scan.geometry)) for key, scan in scans.items()))
    return study


def write_cohort(folder, patients, side=12):
    """A folder a patient, with NIfTI files, beside a clinical table."""
    for number in range(patients):
        volume, mask = small_scan(number, side)
        (place := folder / patient_id(number)).mkdir(parents=True)
        for name, voxels in (("image", volume.voxels), ("mask", mask.within(volume.geometry.box).astype(np.uint8))):
            nib.Nifti1Image(voxels.T, np.diag([-1.0, -1, 1, 1])).to_filename(place / f"{name}.nii.gz")
    clinical_table(patients).to_csv(folder / "clinical.csv", index=False)
    return folder


def quick_recipe():
    return quick("standard", folds=3, refits=4)


def bytes_on_disk(study):
    return b"".join(path.read_bytes() for path in study.folder.path.rglob("*") if path.is_file())


def contents_of(study):
    """What a user would miss if it changed, as plain values."""
    dataset, imaged = study_dataset(study), cases.list_regions(study)
    voxels = b"".join(part.voxels.tobytes() for region in imaged for part in cases.load_voxels(study, region))
    models = library.list_models(study)
    runs = [library.training_run(study, model.id) for model in models]
    entries = [entry for model in models for entry in library.list_validations(study, model.id)]
    validations = [open_validation(study, entry.model, entry.id) for entry in entries]
    return {
        "study": [study.name, study.info.population, study.info.synthetic, study.info.plan.fingerprint_for("")],
        "members": {email: role.name for email, role in list_members(study).items()},
        "patients": {patient.id: patient.exclusion for patient in cases.list_patients(study)},
        "voxels": hashlib.sha256(voxels).hexdigest(),
        "features": hashlib.sha256(str(dataset.feature_names).encode() + dataset.features.tobytes()).hexdigest(),
        "clinical": [dataset.clinical.tolist(), dataset.labels.tolist()],
        "validated": [[run.auc, run.predictions().risks.tolist()] for run in runs if run],
        "models": [[model.title, model.origin, model.parent] for model in models],
        "validations": [
            [one.cohort, len(one.drift), one.revised and one.revised.risks.tolist()] for one in validations
        ],
        "meetings": [[one.title, one.basis.model, len(one.agenda)] for one in meetings.list_meetings(study)],
        "decisions": [[one.patient, one.decision, one.note, one.shown.risk] for one in meetings.list_decisions(study)],
    }


def judged_by(study, key, outcome="relapse"):
    """The study's patients as a case for one of its models, and their outcomes."""
    model = library.model_of(study, key)
    case = study_case(study, model, key, {})
    return case, observed_classes(model.outcome, case, study.info.variable(outcome))
