"""Feature tables with a known structure, and studies of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from radcore.domain.target import TimeRequest
from radcore.schemas.recipe import load_recipe
from radcore.services.access import LOCAL_USER
from radcore.services.models.library import store_run
from radcore.services.studies.clinical import choose_outcome
from radcore.services.studies.cohort import study_cohort, study_dataset
from radcore.services.studies.lifecycle import create_study, open_study
from radcore.services.summary.selection import Filters, facets_of, select
from radcore.services.training.in_table import train_dataset
from radcore.tables.proposals import propose_columns
from radcore.tables.read import read_table
from radcore.tables.roles import ColumnRole
from tests.support.imports import import_features
from tests.support.needs import shared_data

SUBTYPES = ("chromophobe", "clear cell", "oncocytoma")


def feature_name(index):
    return f"original_glcm_Texture{index}"


def cohort_table(patients=90, features=60, second_readings=20, seed=0):
    """Feature 0 follows the subtype and 1 follows CK7. The last third follow the scanner. 2 is noise to a reader."""
    random = np.random.default_rng(seed)
    subtype, scanner, ck7 = np.arange(patients) % 3, random.integers(2, size=patients), random.uniform(0, 100, patients)
    values = random.normal(size=(patients, features))
    values[:, 0] += 2 * subtype
    values[:, 1] += ck7 / 10
    values[:, -features // 3 :] += 4 * scanner[:, None]
    again = values[:second_readings] + random.normal(0, 0.1, (second_readings, features))
    again[:, 2] = random.normal(size=second_readings)
    clinical = pd.DataFrame(
        {
            "patient": [f"P{number:05}" for number in range(patients)],
            "reader": "",
            "subtype": np.array(SUBTYPES)[subtype],
            "scanner": np.array(["Alpha 64", "Beta 128"])[scanner],
            "age": np.clip(random.normal(55 + 3 * subtype, 9), 20, 90).round(),
            "sex": random.choice(["F", "M"], patients),
            "afp": np.where(np.arange(patients) % 10 == 7, np.nan, random.lognormal(1, 1, patients).round(1)),
            "CK7": ck7.round(),
            "diagnostics_synthetic": "yes",
        }
    )
    clinical = pd.concat([clinical, clinical[:second_readings].assign(reader="second")], ignore_index=True)
    return clinical.join(pd.DataFrame(np.vstack([values, again]), columns=map(feature_name, range(features))))


def study_of(table, name="Made-up cohort"):
    study = create_study(name, LOCAL_USER, synthetic=True)
    import_features(study, table)
    return study


def summary_of(study, filters=None, by="subtype"):
    cohort = study_cohort(study)
    return select(cohort, facets_of(study, cohort.rows), filters or Filters(), by)


def centres_table(patients=240, seed=0):
    """Centre C's scanner doubles and shifts every texture. The log-odds of relapse are known."""
    random = np.random.default_rng(seed)
    centres, features = np.array(list("ABC"))[np.arange(patients) % 3], random.normal(size=(patients, 8))
    age = random.normal(60, 8, patients).round()
    odds = 1.5 * features[:, 0] - features[:, 1] + 0.05 * (age - 60)
    features[centres == "C"] = 2 * features[centres == "C"] + 3
    table = pd.DataFrame(features, columns=[f"original_glcm_Texture{number}" for number in range(8)])
    relapse = (random.random(patients) < 1 / (1 + np.exp(-odds))).astype(int)
    ids = [f"P{seed}-{number:03}" for number in range(patients)]
    return table.assign(patient=ids, centre=centres, age=age, relapse=relapse, diagnostics_synthetic="yes")


def followed_table(patients=150, seed=0):
    """Months to a relapse, whose hazard follows feature 0 and the stage, or to a death without one."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(patients, 6)), columns=map(feature_name, range(6)))
    stage, age = random.integers(0, 3, patients), random.normal(60, 8, patients).round()
    hazards = np.column_stack([np.full(patients, 1 / 70), np.exp(table[feature_name(0)] + stage / 2) / 60, age / 9000])
    ends = random.exponential(size=hazards.shape) / hazards
    return table.assign(
        patient=[f"P{number:05}" for number in range(patients)],
        age=age,
        stage=np.array(["I", "II", "III"])[stage],
        status=np.array(["none", "relapse", "death"])[ends.argmin(axis=1)],
        follow_up_months=np.ceil(ends.min(axis=1)),
    )


def followed_study(table=None, competing=None):
    """Its outcome is the time to a relapse, by 24 and by 12 months."""
    study = study_of(followed_table() if table is None else table)
    choose_outcome(study, "status", "relapse", TimeRequest("follow_up_months", None, (24.0, 12.0), competing))
    return open_study(study.id)


def study_of_centres(source, outcome, name="Several centres"):
    study, table = create_study(name), read_table(source)
    columns = propose_columns(table)
    import_features(study, table, replace(columns, roles={**columns.roles, ColumnRole.OUTCOME: outcome}))
    return study


def nsclc_table():
    return shared_data("nsclc_multicentre") / "hosny2018_six_cohorts.csv.gz"


def trained_study(table=None):
    """Of three subtypes."""
    study = study_of(cohort_table(60, 20) if table is None else table)
    choose_outcome(study, "subtype", None)
    study = open_study(study.id)
    store_run(study, train_dataset(study_dataset(study), load_recipe().validated_by(repeats=1, refits=2), jobs=1))
    return study
