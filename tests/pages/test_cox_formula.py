"""A published Cox formula, typed or in a file, and the card of a Cox model."""

import json

import numpy as np
import pytest

from radcore.domain.findings import Refusal
from radcore.predict.model_file import model_from_json, model_to_json
from radcore.predict.nomogram_layout import lay_out
from radcore.predict.predictor import InputValues, dataset_values
from radcore.predict.score import score
from radcore.report.formula import baseline_tables, formula_table
from radcore.services.models import library
from radcore.services.models.formula import formula_model, formula_of
from tests.pages.test_formula_and_terms import ADD, clinical_study, newest_model
from tests.support.oracles import expected, oracle_cox

# R's coxph(Surv(years5, event5) ~ size + nodes + grade + age) on the Rotterdam tumour bank, and survfit's risks.
ROTTERDAM = """
title = "Rotterdam"
event = "recurrence or death"
population = "women after surgery for breast cancer"
terms = [
  { name = "size", levels = { "up to 20 mm" = 0, "21 to 50 mm" = 0.385803462, "over 50 mm" = 0.669399620 } },
  { name = "nodes", levels = { "1 to 3" = 0.359502298, none = 0, "over 3" = 1.065843636 } },
  { name = "grade", levels = { "1 or 2" = 0, "3" = 0.374921005 } },
  { name = "age", unit = "years", coefficient = -0.001631344871, range = [24, 90] },
]
[baseline]
unit = "years"
survival = { 2 = 0.9152414843, 5 = 0.8019073308 }
mean_linear_predictor = -0.08981915705
"""
WOMEN = {"size": [0, 2], "nodes": [0, 2], "grade": [0, 1], "age": [49, 70]}
RISKS = np.array([[0.1202726334, 0.5098533125], [0.2734215341, 0.8309133852]])
SURVIVAL, MEAN = "survival = { 2 = 0.9152414843, 5 = 0.8019073308 }", "mean_linear_predictor = -0.08981915705"


def rotterdam(*changes):
    text = ROTTERDAM
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return formula_model(text.encode())


def risks_of(model):
    cases = InputValues(2, {name: np.array(values, float) for name, values in WOMEN.items()})
    return np.array([score(model.at(time), cases).risks for time in (2, 5)])


@pytest.mark.parametrize(
    "changes",
    [
        (),
        (SURVIVAL, "survival = { 5 = 80.19073308, 2 = 91.52414843 }"),
        (SURVIVAL, 'survival = { "24 months" = "91,52414843 %", "5 y" = "0,8019073308" }', '"years"\n', '"Year"\n'),
        (SURVIVAL, "cumulative_hazard = { 2 = 0.0885673313, 5 = 0.2207622254 }"),
        (MEAN, "", "range", "centre = 55.0583501, range"),
        ("coefficient = -0.001631344871", "hazard_ratio = 0.98381889498, per = 10"),
        ('levels = { "1 or 2" = 0, "3" = 0.374921005 }', 'hazard_ratios = { "1 or 2" = 1, "3" = 1.454876482 }'),
    ],
)
def test_a_formula_gives_rs_risks_however_it_is_printed_and_after_editing_or_export(changes):
    model = rotterdam(*changes)
    for same in (model, formula_model(formula_of(model)), model_from_json(model_to_json(model), "exported")):
        assert risks_of(same) == pytest.approx(RISKS, abs=1e-8)
        nomogram = lay_out(same)
        total = nomogram.total({name: values[1] for name, values in WOMEN.items()})
        assert [nomogram.risk(total, axis) for axis in nomogram.risk_axes] == pytest.approx(RISKS[:, 1], abs=1e-8)


def test_the_papers_reference_level_stays_the_reference_wherever_it_is_listed():
    formula = formula_of(rotterdam())
    assert formula.terms[1].levels == {"1 to 3": 0.359502298, "none": 0, "over 3": 1.065843636}
    assert formula.baseline.mean_linear_predictor == -0.08981915705


def test_it_gives_risks_at_its_own_horizons_alone():
    with pytest.raises(Refusal, match="by 2 years, 5 years only"):
        lay_out(rotterdam(), horizons=[3])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ((SURVIVAL, "survival = { 2 = 0.1, 5 = 0.2 }"), "survival rises from 2 to 5 years.*If these are risks"),
        ((SURVIVAL, "cumulative_hazard = { 2 = 0.9, 5 = 0.8 }"), "hazard falls"),
        ((SURVIVAL, "cumulative_hazard = { 2 = -0.1 }"), "above 0"),
        ((SURVIVAL, "survival = { 2 = 95, 5 = 0.8 }"), "and 95 does not"),
        ((SURVIVAL, "survival = { 2 = 1 }"), "and 1 does not"),
        ((SURVIVAL, 'survival = { 2 = "high" }'), "not a number"),
        ((SURVIVAL, "survival = { 0 = 0.9 }"), "not a time"),
        ((SURVIVAL, 'survival = { "5 kg" = 0.9 }'), "not a time"),
        ((SURVIVAL, "survival = { 0.5 = 0.9 }"), "in quotes"),
        ((SURVIVAL, 'survival = { 2 = 0.9, "24 months" = 0.8 }'), "given twice"),
        ((SURVIVAL, ""), "one time or more"),
        (('unit = "years"\n', ""), "Time unit.* is missing"),
        ((MEAN, ""), "whose baseline"),
        ((MEAN, "mean_linear_predictor = 23.98"), "under 0.1%"),
        (("-0.001631344871", "1.03"), "over 99%.*hazard ratios"),
        (('"1 or 2" = 0,', '"1 or 2" = 1,'), "as hazard ratios"),
        (('levels = { "1 or 2"', 'hazard_ratios = { "1 or 2"'), "reference's is 1"),
        (("title", "intercept = 1\ntitle"), "no intercept"),
        (("title", "threshold = 0.2\ntitle"), "give the main horizon"),
        ((MEAN, f"{MEAN}\nhorizon = 3"), "one of its times"),
    ],
)
def test_an_impossible_formula_is_refused_in_plain_words(changes, words):
    with pytest.raises(Refusal, match=words):
        rotterdam(*changes)


def test_the_self_check_holds_the_risks_by_each_horizon():
    stored = json.loads(model_to_json(rotterdam()))
    hazards = stored["predictors"]["clinical"]["baseline"]["values"]
    hazards[:] = hazards[0] + 0.01, hazards[1] - 0.01
    with pytest.raises(Refusal, match="self-check"):
        model_from_json(json.dumps(stored), "edited")


def test_the_printed_formula_of_a_trained_model_gives_rs_risks():
    (model, dataset), truth = oracle_cox(), expected("survival/expected")["cox"]
    constant, *weights = (float(number) for _, number, _ in formula_table(model).rows)
    age, marker, stage = (dataset_values(dataset).values[name][:5] for name in ("age", "marker", "stage"))
    linear = np.column_stack([age, marker, stage == 1, stage == 2]) @ weights + constant
    risks = 1 - float(baseline_tables(model)[0].rows[0][-1]) ** np.exp(linear)
    assert risks == pytest.approx(np.array(truth["risk_first_five"])[:, truth["times"].index(36)], abs=1e-6)


def test_hazard_ratios_are_typed_shown_and_edited_and_the_threshold_names_its_horizon(open_app):
    study, page = clinical_study(), open_app("models").open_tab(ADD).enter("Kind of formula", "Cox, with hazard ratios")
    typed = {"Title": "By age", "Event": "relapse", "Population": "adults", "Name": "age", "Unit": "years"}
    typed |= {"Hazard ratio": "1.5", "Per": "10", "Range from": "20", "Range to": "100", "Centred at": "60"}
    typed |= {"Baseline survival": "12 = 0.9\n36 = 0.8"}
    for label, text in typed.items():
        page.enter(label, text)
    assert "Time unit is missing" in page.press("Add the formula").text
    page.enter("Time unit", "months").press("Add the formula")
    at_80 = InputValues(1, {"age": np.array([80.0])})
    assert score(newest_model(study), at_80).risks == pytest.approx([1 - 0.8**2.25])
    for words in ("12 months, 36 months only", "0.4054651 1.5", "36 months 0.2231436 0.8"):
        assert words in page.text
    assert "odds" not in page.text and "AUC" not in page.text

    page.enter("Threshold for the risk by 36 months", "20%").press("Save the threshold")
    assert "20% by 36 months" in page.text
    page.press("Edit the formula")
    assert {label: page.widget(label).value for label in typed} == typed | {"Name": "Age"}
    page.enter("Baseline survival", "12 = 90%\n36 = 70%").press("Add the formula")
    edited = newest_model(study)
    assert score(edited, at_80).risks == pytest.approx([1 - 0.7**2.25])
    assert (edited.threshold, edited.at(12).threshold, len(library.list_models(study))) == (0.2, None, 2)
