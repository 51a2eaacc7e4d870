"""Synthetic tables, and what R computed from them. ``tests/oracles/README.md`` gives each call and tolerance."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import radcore

ORACLES = Path(__file__).resolve().parents[1] / "oracles"


@cache
def expected(name="expected"):
    return json.loads((ORACLES / f"{name}.json").read_text(encoding="utf-8"))


def oracle_table(name):
    return pd.read_csv(ORACLES / f"{name}.csv")


def cohort_design():
    """The predictors of the logistic oracles, in the order of their terms, and the outcome."""
    cohort = oracle_table("cohort")
    levels = [cohort.enhancement == level for level in ("medium", "high")]
    columns = [cohort.age, cohort.bmi, cohort.log_afp, cohort.nonseminoma, *levels, cohort.radscore]
    return np.column_stack(columns).astype(float), cohort.y.to_numpy()


@cache
def oracle_cox(outcome="relapse", **options):
    """The Cox model of the survival oracle's cohort, with risks by 36 months, and that cohort."""
    given = {"time": "months", "horizons": 36, "clinical": "age,marker,stage", "repeats": 1, "refits": 0, "jobs": 1}
    trained = radcore.train(
        ORACLES / "survival" / "cohort.csv", outcome, recipe="cox", on_findings=list, **given | options
    )
    return trained.model, trained.dataset
