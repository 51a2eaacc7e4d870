"""Whatever a cohort's series, units and gaps, a patient has one risk on every front."""

import io

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import radcore
from radcore.cli.main import commands
from radcore.domain.board import AgendaItem
from radcore.domain.regions import RoiKey
from radcore.domain.target import Target, TimeRequest
from radcore.imaging.load import load_region
from radcore.predict.assess import Consent, assess
from radcore.predict.model_file import read_model
from radcore.predict.wording import natural_frequency, percent
from radcore.schemas.recipe import load_recipe
from radcore.services.board.meetings import list_decisions
from radcore.services.extraction.feature_table import export_features
from radcore.services.extraction.in_study import extract_missing, set_settings
from radcore.services.models.library import store_model
from radcore.services.pools.workers import Workers
from radcore.services.scoring.from_study import study_case
from radcore.services.scoring.inputs import cohort_inputs
from radcore.services.studies.clinical import measure_enhancement
from radcore.services.studies.lifecycle import create_study
from radcore.services.training.in_study import train_study
from tests.support.imports import add_regions, import_clinical
from tests.support.journeys.review import shown_risk
from tests.support.meetings import meeting_of
from tests.support.pdf import pdf_text
from tests.support.review_cases import exported_model

NAMES = ["native", "nephrographic", "Arterial", "pre", "post", "Phase 1", "phase_10", "venös", "A", "delayed 3min"]
AFP_UNITS = {"ng/mL": 1, "kU/L": 1.21, "mg/L": 1000}  # in ng/mL
PATIENTS = 40
LENIENT = {"fill_missing": True, "allow_far_outside": True}


class Cohort:
    """Patients who relapse have more AFP, more enhancement and a rougher lesion."""

    def __init__(self, seed, folder):
        self.random, self.folder = np.random.default_rng(seed), folder
        self.series = self.random.choice(NAMES, self.random.integers(2, 4), replace=False).tolist()
        self.reference, self.phase = self.random.choice(self.series, 2, replace=False).tolist()
        self.settings = {name: folder / f"settings-{at}.yaml" for at, name in enumerate(self.series)}
        for path in self.settings.values():
            bins = self.random.choice([8, 16, 32])
            path.write_text(f"featureClass: {{firstorder: [Entropy, Variance]}}\nsetting: {{binCount: {bins}}}")
        self.ids, relapse = [f"P{number:02}" for number in range(PATIENTS)], np.arange(PATIENTS) % 2
        self.enhancement = dict(zip(self.ids, map(self._write_scans, self.ids, relapse), strict=True))
        self.afp = np.exp(self.random.normal(2 + relapse, 0.7))
        self.afp[self.random.choice(PATIENTS, self.random.integers(1, 5), replace=False)] = np.nan
        unit = self.random.choice(list(AFP_UNITS))
        clinical = {"patient": self.ids, f"AFP ({unit})": self.afp / AFP_UNITS[unit], "relapse": relapse}
        followed = np.random.default_rng(seed).uniform(0, 30, PATIENTS)
        clinical["follow_up_months"] = np.ceil(np.where(relapse, followed, 30 + followed))
        self.clinical = self._write("clinical.csv", pd.DataFrame(clinical))
        rows = [(one, name, "CT", self.image(one, name), self.mask(one)) for one in self.ids for name in self.series]
        self.manifest = self._write(
            "list.csv", pd.DataFrame(rows, columns=["patient", "series", "modality", "image", "mask"])
        )

    def image(self, patient, series):
        return self.folder / f"{patient}-{self.series.index(series)}.nii"

    def mask(self, patient):
        return self.folder / f"{patient}-mask.nii"

    def _write_scans(self, patient, relapse):
        inside = np.square(np.indices((14, 14, 14)) - 6.5).sum(0) < self.random.uniform(15, 30)
        nib.Nifti1Image(inside.astype(np.uint8), np.eye(4)).to_filename(self.mask(patient))
        means = {}
        for name in self.series:
            rise = self.random.normal(40 + 20 * relapse, 14) if name == self.phase else 0
            voxels = self.random.normal(35 + rise, self.random.normal(25 + 4 * relapse, 3), inside.shape)
            nib.Nifti1Image(voxels.astype(np.int16), np.eye(4)).to_filename(self.image(patient, name))
            means[name] = voxels.astype(np.int16)[inside].mean()
        return means[self.phase] - means[self.reference]

    def _write(self, name, table):
        table.sample(frac=1, random_state=self.random).to_csv(self.folder / name, index=False)
        return self.folder / name

    def study(self):
        study = create_study("Drawn cohort", synthetic=True)
        rows = pd.read_csv(self.manifest).itertuples()
        regions = [(RoiKey(row.patient, "", row.series), *load_region(row.image, row.mask)[:2]) for row in rows]
        add_regions(study, regions, dict.fromkeys(self.series, "CT"))
        import_clinical(study, self.clinical)
        set_settings(study, self.settings)
        measure_enhancement(study, self.phase, self.reference)
        with Workers(1) as workers:
            extract_missing(study, workers)
        return study


def command(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


# A Cox model is trained for 24 and 12 months, and asked for those and for another time.
SLOW = [*((seed, None) for seed in range(2, 10)), (10, 24), (11, 18), (12, 18), (13, 12)]


@pytest.mark.parametrize(
    ("seed", "horizon"), [(0, None), (1, None), *(pytest.param(*one, marks=pytest.mark.slow) for one in SLOW)]
)
def test_the_study_a_table_image_files_python_the_slide_and_the_pdf_give_one_risk(seed, horizon, tmp_path, open_app):
    time = horizon and TimeRequest("follow_up_months", horizons=(24.0, 12.0))
    timed = {"time": time.time, "horizons": time.horizons} if time else {}
    address = {"horizon": f"{horizon} months"} if time else {}
    cohort, features = Cohort(seed, tmp_path), tmp_path / "features.csv"
    settings = [f"--settings={name}={path}" for name, path in cohort.settings.items()]
    phases = f"--enhancement={cohort.reference},{cohort.phase}"
    command("extract", "--manifest", cohort.manifest, *settings, phases, "-j", 1, "-o", features)
    study, recipe = cohort.study(), load_recipe("standard").validated_by(folds=3, repeats=1, refits=0)
    if seed % 2:
        with Workers(1) as workers:
            target = Target("relapse", time=time)
            key = train_study(study, workers, recipe=recipe, variables=["AFP", "enhancement"], target=target)
        path = exported_model(study, tmp_path)
    else:
        path, clinical = tmp_path / "run", ["AFP", "enhancement"]
        radcore.train(
            features, "relapse", join=cohort.clinical, clinical=clinical, recipe=recipe, jobs=1, output=path, **timed
        )
        key = store_model(study, read_model(path))
    model = radcore.load_model(path)
    assert {"AFP", "enhancement"} <= set(model.model.predictor.inputs) and model.model.needed_features

    case = study_case(study, model.model, key, {})
    in_study = assess(model.model.at(horizon), cohort_inputs(model.model, case), Consent(True, True))
    risks = pd.Series(in_study.scores.probabilities[:, 1], case.patients)[cohort.ids]
    assert risks.std() > (0.1 if time else 0.2) and risks.notna().all()
    export_features(study, exported := tmp_path / "exported.xlsx")
    flags = "--fill-missing", "--allow-far-outside", *[f"--horizon={horizon}"] * bool(time)
    for table in (features, "--join", cohort.clinical), (exported,):
        printed = pd.read_csv(io.StringIO(command("predict", path, "--table", *table, *flags)))
        np.testing.assert_allclose(printed.set_index("patient").risk[cohort.ids], risks, atol=1e-9)

    for row in np.flatnonzero(np.isnan(cohort.afp))[0], cohort.random.choice(np.flatnonzero(cohort.afp > 0)):
        patient, unit = cohort.ids[row], cohort.random.choice(list(AFP_UNITS))
        risk = pytest.approx(risks[patient], abs=1e-9)
        values = {"afp": f"{cohort.afp[row] / AFP_UNITS[unit]:.12f} {unit}"} if cohort.afp[row] > 0 else {}
        images = {name.upper(): cohort.image(patient, name) for name in cohort.random.permutation(cohort.series)}
        files = {"image": images, "mask": cohort.mask(patient), "modality": "CT"}
        assessed, columns = model.assess(**files, values=values, horizon=horizon, **LENIENT)
        assert columns["risk"][0] == risk
        assert assessed.inputs.values.matrix(["enhancement"]).item() == pytest.approx(cohort.enhancement[patient])
        arguments = [f"--image={name}={image}" for name, image in images.items()]
        arguments += [f"--mask={files['mask']}", "--modality=CT", *(f"--set=afp={one}" for one in values.values())]
        assert pd.read_csv(io.StringIO(command("predict", path, *arguments, *flags))).risk.item() == risk

        meeting = meeting_of(study, AgendaItem(patient, "", ""), model=key)
        slide = open_app("board", meeting=meeting.id, **address).press("Present")
        for page in open_app("review", patient=patient, **address), slide:
            for consent in "It is not known", "I have checked this":
                for box in page.widgets(consent):
                    page.run(box.check())
            assert shown_risk(page) == risk
            sheet = " ".join(pdf_text(page.download("Case PDF")).lower().split())
            assert natural_frequency(risks[patient], "patients") in sheet
            assert not time or f"this patient: {percent(risks[patient])} by {horizon} months" in sheet
        slide.press("Record a decision").enter("Decision", "Observe").press("Record")
        shown = list_decisions(study, meeting=meeting.id)[0].shown
        assert (shown.risk, shown.horizon) == (risk, horizon)
        assert not time or shown.curve.at_horizon(shown.curve.risks) == risk
