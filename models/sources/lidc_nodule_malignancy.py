"""Makes ``models/trained/lidc-nodule-malignancy.json``.

Usage: python models/sources/lidc_nodule_malignancy.py LABELS.csv FEATURES.csv

LABELS has a row for each nodule, with ``lesion_id``, ``patient_id``, ``image`` and ``malignant``. Beside it, the folder
``reader_masks`` holds each radiologist's contour as ``LESION_readerN.nii.gz``. FEATURES is made if it does not exist.

The model learns from one radiologist's contour of each nodule, drawn by lot: a user draws one contour, and a nodule
then counts once in the calibration, the intervals and the validation. All the contours measure its bias.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import radcore
from radcore.modelling.sketching import sketches_of
from radcore.predict.model_file import model_to_json
from radcore.predict.predictor import InputValues
from radcore.schemas.model import Model
from radcore.services.training.trained import TrainedModel

TARGET = Path(__file__).resolve().parents[1] / "trained" / "lidc-nodule-malignancy.json"
CARD = {
    "title": "Lung nodule rated malignant (LIDC-IDRI)",
    "event": "a nodule that radiologists would rate malignant",
    "population": "lung nodules of 3 mm or more on chest CT",
    "credit": "Trained on 976 nodules of 543 patients in LIDC-IDRI (CC BY 3.0), from The Cancer Imaging Archive: "
    "Armato SG et al., Med Phys 2011, doi:10.1118/1.3528204; data doi:10.7937/K9/TCIA.2015.LO9QL9SX. "
    "The nodules are LUNA16's, cropped by the Computer Vision Center, Barcelona.",
    "limits": (
        "It predicts opinion, not pathology: at least two radiologists rated the nodule above 3 of 5 for malignancy.",
        "Size alone does almost as well.",
        "It learnt from one radiologist's outline of each nodule. The union of several gives a higher risk.",
        "A third of its nodules were rated malignant, far more than in screening. It knows neither age nor smoking.",
        "It has not been validated outside LIDC-IDRI.",
    ),
}


def extract_contours(labels: Path, features: Path) -> None:
    """Writes the features of every radiologist's contour."""
    rows = [
        {
            "patient_id": nodule.patient_id,
            "lesion_id": mask.name.removesuffix(".nii.gz"),
            "nodule": nodule.lesion_id,
            "image": labels.parent / nodule.image,
            "mask": mask,
            "malignant": nodule.malignant,
        }
        for nodule in pd.read_csv(labels).itertuples()
        for mask in sorted((labels.parent / "reader_masks").glob(f"{nodule.lesion_id}_reader*.nii.gz"))
    ]
    with TemporaryDirectory() as scratch:
        pd.DataFrame(rows).to_csv(manifest := Path(scratch) / "manifest.csv", index=False)
        subprocess.run([sys.executable, "-m", "radcore", "extract", "--manifest", manifest, "-o", features], check=True)


def train(contours: pd.DataFrame, **validation: int) -> TrainedModel:
    return radcore.train(contours, "malignant", patient="patient_id", features="original_*", **validation)


def knowing_every_contour(model: Model, contours: pd.DataFrame, labels: Path) -> Model:
    """So that it recognises its training patients by any radiologist's contour, and by the union of them."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "unions.csv"
        subprocess.run([sys.executable, "-m", "radcore", "extract", "--manifest", labels, "-o", path], check=True)
        unions = pd.read_csv(path)
    rows = pd.concat([contours, unions[unions.patient_id.isin(contours.patient_id)]]).filter(regex="^original_")
    values = InputValues(len(rows), {name: rows[name].to_numpy(float) for name in rows})
    sketches = sketches_of(values, list(rows), model.predictor.inputs)
    return model.model_copy(update={"cohorts": (model.cohorts[0].model_copy(update={"sketches": sketches}),)})


def print_bias(chosen: pd.DataFrame, contours: pd.DataFrame) -> None:
    """The mean risk less the share rated malignant, over all contours, each scored by a model without its patient."""
    scored = []
    for _, held_out in contours.groupby(contours.patient_id.str[-4:].astype(int) % 5):
        fitted = train(chosen[~chosen.patient_id.isin(held_out.patient_id)], folds=2, repeats=1, refits=0)
        scored.append(fitted.predict(held_out, fill_missing=True, allow_far_outside=True))
    risks = pd.concat(scored)
    by_nodule = (risks.risk - risks.malignant).groupby(risks.nodule).mean()
    print(f"Bias over {len(risks):,} single contours of unseen patients: {100 * by_nodule.mean():+.1f} points.")


def main(labels: Path, features: Path) -> None:
    if not features.exists():
        extract_contours(labels.resolve(), features)
    contours = pd.read_csv(features)
    chosen = contours.groupby("nodule").sample(1, random_state=0)
    trained = train(chosen, refits=60)
    model = knowing_every_contour(trained.model, contours, labels)
    origin = model.origin.model_copy(update={"modalities": {"": "CT"}})  # NIfTI files do not say so themselves
    model = model.model_copy(update={"card": model.card.model_copy(update=CARD), "origin": origin})
    TARGET.write_text(model_to_json(model), encoding="utf-8")
    print(f"Validated AUC {trained.auc:.3f}. {trained.run.verdict}")
    print_bias(chosen, contours)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
