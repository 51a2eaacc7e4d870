"""``radcore summarize`` and ``radcore.summarize``."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import radcore
from tests.support import command
from tests.support.oracles import ORACLES, expected, oracle_table

R = expected()["table1"]


def test_the_command_prints_r_s_values():
    printed = command.radcore("summarize", ORACLES / "cohort.csv", "--by", "y").stdout
    table = pd.read_csv(io.StringIO(printed), index_col="Variable")
    assert table.loc["Patients", ["All", "y: 0", "y: 1"]].tolist() == ["180", "136", "44"]
    assert table.loc["Nonseminoma", "y: 0"] == "84 (61.8%)"
    age = {"Welch's t": "welch_age_by_y", "Mann–Whitney": "wilcoxon_age_by_y"}[table.Test["Age (years)"]]
    theirs = R[age]["p"], R["nonseminoma_by_y"]["chisq_yates"]["p"], R["enhancement_by_y"]["chisq"]["p"]
    assert table.p[["Age (years)", "Nonseminoma", "Enhancement"]].tolist() == pytest.approx(theirs, abs=1e-8)
    assert "Id" not in table.index


def test_the_command_does_not_replace_its_input(tmp_path):
    path = tmp_path / "cohort.csv"
    path.write_text("y,age\n0,30\n1,40\n")
    assert "replace" in command.radcore("summarize", path, "--by", "y", "-o", path, succeeds=False).stderr
    assert path.read_text() == "y,age\n0,30\n1,40\n"


def test_three_groups_get_anova_and_tukey():
    row = radcore.summarize(oracle_table("cohort"), "subtype", variables="volume").iloc[1]
    assert (row.Test, row.p) == ("ANOVA", pytest.approx(R["anova"]["p"], abs=1e-8))
    assert row["Post hoc"] == "; ".join(f"{pair[2]} vs {pair[0]}: {t['p']:.3f}" for pair, t in R["tukey"].items())


def test_each_variable_gets_the_test_that_fits_it():
    normal = stats.norm.ppf(np.linspace(0.02, 0.98, 40))
    frame = pd.DataFrame(
        {"y": [0, 1] * 20, "even": normal, "skewed": np.exp(2 * normal), "rare": ["no"] * 37 + ["yes"] * 3}
    )
    frame.loc[0, "skewed"] = np.nan
    table = radcore.summarize(frame, "y").set_index("Variable").loc[["Even", "Skewed", "Rare"]]
    assert table.Test.tolist() == ["Welch's t", "Mann–Whitney", "Fisher's exact"]
    assert table.Level.tolist() == ["mean (SD)", "median [quartiles]", "no"]
    assert table.Missing.tolist() == [0, 1, 0]


def test_more_lesions_of_the_same_patients_change_no_test():
    patients = oracle_table("cohort")[["id", "y", "age", "enhancement", "volume"]].rename(columns={"id": "patient"})
    lesions = pd.concat([patients.assign(lesion=n, volume=patients.volume + n) for n in (-1, 0, 1)])
    once, thrice = radcore.summarize(patients, "y"), radcore.summarize(lesions, "y")
    assert thrice.p.dropna().tolist() == pytest.approx(once.p.dropna().tolist())
    assert thrice.All[:3].tolist() == ["180", "540", once.All[1]]
    assert thrice.Variable.iloc[-1] == "Volume, by lesion"


def test_rows_without_a_group_are_listed():
    with pytest.warns(UserWarning, match="P3"):
        table = radcore.summarize(b"patient,y,age\nP1,0,30\nP2,1,40\nP3,,50\n", "y")
    assert table.All[0] == "2"
    assert "Left out: 1 row" in table.attrs["note"]


def test_a_time_to_an_event_has_r_s_follow_up_risks_and_log_rank_test(tmp_path):
    """The values are from survival 3.5-3: ``survdiff``, and ``survfit`` with log-log intervals and reversed."""
    path, timed = ORACLES / "survival" / "cohort.csv", ("--outcome", "relapse", "--time", "months", "--horizon", "36")
    printed = command.radcore("summarize", path, "--by", "stage", *timed, "--report", tmp_path / "cohort.html").stdout
    table = pd.read_csv(io.StringIO(printed), index_col="Variable")
    assert table.p["Events"] == pytest.approx(0.0234742283029, abs=1e-10) and "Months" not in table.index
    assert table.All["Follow-up"] == "40 months"
    risks = table.loc["Risk by 36 months", ["stage: I", "stage: II", "stage: III"]].tolist()
    assert risks == ["45.0 (35.0 to 56.4)", "38.8 (28.2 to 51.7)", "63.9 (47.6 to 79.9)"]
    assert "Kaplan-Meier: relapse, by stage" in (tmp_path / "cohort.html").read_text(encoding="utf-8")


def test_a_row_without_a_status_is_not_taken_as_censored():
    rows, timed = pd.read_csv(ORACLES / "survival" / "cohort.csv"), {"outcome": "relapse", "time": "months"}
    gaps = rows.assign(relapse=rows.relapse.mask(rows.index < 60))
    found, truth = (radcore.summarize(one, "stage", horizons=36, **timed)[-3:] for one in (gaps, rows[60:]))
    assert found.All.tolist() == truth.All.tolist() and found.Missing.iloc[0] == 60
    for by, options in ((None, {}), ("stage", {"time": "months"}), ("relapse", timed)):
        with pytest.raises(radcore.Refusal):
            radcore.summarize(rows, by, **options)
