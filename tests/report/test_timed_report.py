"""The report and the files of a run on a time to an event."""

import math
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import radcore
from radcore.domain.dataset import Provenance
from radcore.figures.chart import Chart
from radcore.figures.on_screen import to_plotly
from radcore.report.document import Bullets, Facts, Paragraph, TextTable
from radcore.report.run_comparison import comparison_blocks
from radcore.services.reports.documents import training_report
from radcore.services.reports.results import table_results
from radcore.services.training.in_table import train_dataset
from radcore.services.training.run_files import fold_columns, prediction_columns
from tests.support.documents import flattened
from tests.support.oracles import ORACLES, expected
from tests.support.planted import cohort, followed, quick

RUNS = {
    "audited": ("standard", {"lesions": 2}, {}, {"audit": True, "permutations": 2}),
    "competing": ("standard", {}, {"competing": 1 / 60}, {"scheme": "split"}),
    "optimism": ("cox", {}, {}, {"scheme": "optimism"}),
    "uncensored": ("cox", {}, {"censoring": 0, "horizons": (12.0, 6.0)}, {}),
    "small": ("standard", {"counts": (7, 7)}, {"horizons": (12.0,)}, {}),
}


@cache
def trained(name):
    recipe, shape, times, validation = RUNS[name]
    dataset = replace(followed(cohort(**shape), effect=1, **times), provenance=Provenance(synthetic=True))
    return train_dataset(dataset, quick(recipe, **validation), jobs=1), dataset


def shown(run, dataset):
    return list(flattened(training_report(run, dataset).blocks))


def table(blocks, start):
    return next(block for block in blocks if isinstance(block, TextTable) and block.title.startswith(start))


def words_of(block):
    match block:
        case Chart():
            return [block.title, block.caption, block.x.title, block.y.title, *(mark.name for mark in block.marks)]
        case TextTable():
            return [block.title, block.caption, *block.header, *(cell for row in block.rows for cell in row)]
        case Facts():
            return [text for pair in block.pairs for text in pair]
        case Bullets():
            return block.items
    return [] if isinstance(block, Paragraph) and block.style == "code" else [block.text]


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "audited")) for name in RUNS])
def test_the_report_speaks_of_hazards_and_gives_one_c_index(name):
    run, dataset = trained(name)
    blocks = shown(run, dataset)
    text = " ".join(word for block in blocks for word in words_of(block))
    assert not re.findall(r"(?i)odds|logistic|DeLong|Hosmer|lowess|\bclass(?:es)?\b(?! imbalance)|\bnan\b", text)
    for block in blocks:
        if isinstance(block, Chart | TextTable):
            assert "Synthetic" in block.stamp, block.title
        if isinstance(block, TextTable):
            assert {len(row) for row in block.rows} == {len(block.header)}, block.title
        elif isinstance(block, Chart):
            assert to_plotly(block).data
    summary, concordance = table(blocks, "Validated C-index"), table(blocks, "Concordance")
    assert [row[:2] for row in summary.rows] == [row[:2] for row in concordance.rows]
    assert summary.rows[0][1].startswith(f"{run.concordance:.3f}")
    for span, area, uno in table(blocks, "At each horizon").rows:
        assert table(blocks, f"Discrimination: relapse by {span}").rows[0][1] == area
        assert concordance.rows[0][concordance.header.index(f"Uno's C to {span}")] == uno


def test_the_printed_formula_and_baseline_give_rs_hazard_ratios_and_the_models_risk():
    options = {"clinical": "age,marker,stage", "recipe": "cox", "repeats": 1, "refits": 0, "on_findings": list}
    path = ORACLES / "survival" / "cohort.csv"
    model = radcore.train(path, "relapse", time="months", horizons=(36, 12), threshold=0.3, jobs=1, **options)
    blocks, truth = shown(model.run, model.dataset), expected("survival/expected")["cox"]
    ratios = [float(row[3].split()[0]) for row in table(blocks, "Hazard ratios of").rows]
    assert ratios == pytest.approx(np.exp(list(truth["coef"].values())), abs=6e-4)

    intercept, age, marker, *stages = (float(row[1]) for row in table(blocks, "Formula").rows)
    years, level, stage = model.dataset.clinical[0]
    ratio = math.exp(intercept + age * years + marker * level + [0, *stages][int(stage)])
    by_12, by_36 = (1 - float(row[2]) ** ratio for row in table(blocks, "Baseline").rows)
    results = table_results(model.run, model.dataset)
    risks = [results.at(time).apparent["Clinical"].predictions.risks[0] for time in (12, 36)]
    assert [by_12, by_36] == pytest.approx(risks, abs=1e-5)
    acting = [block.title for block in blocks if isinstance(block, TextTable) and "threshold of" in block.title]
    assert acting == ["At a threshold of 30%: relapse by 36 months"]


def test_the_files_give_the_groups_and_every_horizon():
    run, dataset = trained("competing")
    rows, folds = prediction_columns(run), fold_columns(run)
    assert folds["risk_by_12"] == rows["risk_by_12"] and np.less(rows["risk_by_12"], rows["risk"]).all()
    ends = list(zip(rows["risk_group"], rows["relapse"], strict=True))
    for group, patients, events, deaths, *_ in table(shown(run, dataset), "Risk groups").rows:
        counts = rows["risk_group"].count(group), ends.count((group, "yes")), ends.count((group, "death"))
        assert (int(patients), int(events), int(deaths)) == counts
    flow = table_results(run, dataset).accrual.classes
    assert [count.patients for count in flow.values()] == np.bincount(dataset.follow_up.status).tolist()


def test_runs_are_tested_against_each_other_only_on_one_outcome():
    run, dataset = trained("optimism")
    later = followed(cohort(), effect=1, horizons=(18.0,))

    def compared(other, recipe):
        results = replace(table_results(train_dataset(other, quick(recipe), jobs=1), other), title="Other")
        blocks = list(flattened(comparison_blocks(table_results(run, dataset), results)))
        return " ".join(word for block in blocks for word in words_of(block))

    text = compared(later, "standard")
    assert "Gain in validated C-index" in text and "no horizon in common" in text
    assert "ROC curves: relapse by 12 months" in compared(dataset, "cox")
    classes = replace(dataset, outcome=replace(dataset.outcome, timing=None), follow_up=None)
    for other, recipe in ((classes, "logistic"), (trained("competing")[1], "cox"), (followed(cohort(), seed=1), "cox")):
        text = compared(other, recipe)
        assert "so there is no test" in text and "Gain" not in text
