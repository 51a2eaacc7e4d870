from itertools import combinations

import numpy as np
import pytest

from radcore.domain.concepts import CONCEPTS
from radcore.domain.findings import Refusal
from radcore.domain.variables import Variable
from radcore.predict.nomogram_layout import lay_out
from radcore.predict.predictor import InputValues, dataset_values
from radcore.predict.score import score
from radcore.schemas.fitted import KernelScorer, Term
from radcore.schemas.model import Input
from radcore.services.models.nomogram import nomogram_file
from radcore.stats.logistic import fit_logistic
from tests.support.models import binary_model, number_input, signature_of
from tests.support.oracles import cohort_design, expected, oracle_cox, oracle_table

LEVELS = {"nonseminoma": ("0", "1"), "enhancement": ("low", "medium", "high")}


def test_points_and_risks_equal_rms():
    cohort, oracle = oracle_table("cohort"), expected()["nomogram"]
    intercept, *weights = fit_logistic(*cohort_design()).coefficients
    names = ["age", "bmi", "log_afp", "nonseminoma", "enhancement", "enhancement", "radscore"]
    terms = [Term(input=name, level=level) for name, level in zip(names, [*[None] * 3, 1, 1, 2, None], strict=True)]
    numbers = [name for name in oracle["axes"] if name not in LEVELS]
    inputs = [number_input(name, cohort[name]) for name in numbers]
    inputs += [Input(variable=Variable(name, name, levels=levels), kind="clinical") for name, levels in LEVELS.items()]
    ranges = {name: (oracle["axes"][name]["value"][0], oracle["axes"][name]["value"][-1]) for name in numbers}

    nomogram = lay_out(binary_model(inputs, intercept, list(zip(terms, weights, strict=True))), ranges)

    for axis in nomogram.axes:
        theirs = oracle["axes"][axis.variable.name]
        values = range(len(theirs["value"])) if axis.variable.levels else theirs["value"]
        assert [axis.points(value) for value in values] == pytest.approx(theirs["points"], abs=1e-6)
    assert nomogram.points_per_unit == pytest.approx(oracle["points_per_unit_lp"], abs=1e-6)
    assert nomogram.leading.at_zero == pytest.approx(oracle["lp_at_zero_points"], abs=1e-6)
    assert list(map(nomogram.risk, oracle["total_points_exact"])) == pytest.approx(oracle["risk"], abs=1e-7)
    first = cohort.assign(enhancement=cohort.enhancement.map(LEVELS["enhancement"].index)).head().to_dict("records")
    assert list(map(nomogram.total, first)) == pytest.approx(oracle["first5_total_points"], abs=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_any_nomogram_gives_the_models_risk_and_keeps_its_labels_apart(seed):
    rng = np.random.default_rng(seed)
    values = {"afp": rng.lognormal(2, 2, 50), "x": rng.normal(size=50) * 10 ** rng.uniform(-4, 6)}
    values["kind"] = rng.integers(4, size=50).astype(float)
    kind = Variable("kind", "Kind", levels=("seminoma", "mixed germ-cell tumour", "teratoma", "other"))
    inputs = [number_input(CONCEPTS["afp"].variable(), values["afp"]), number_input("x", values["x"])]
    terms = [Term(input="afp", transform="log", floor=0.01), Term(input="x")]
    terms += [Term(input="kind", level=level) for level in (1, 2, 3)]
    weights = rng.normal(size=5) * 10 ** rng.uniform(-2, 0, 5) / [1, values["x"].std(), 1, 1, 1]
    model = binary_model([*inputs, Input(variable=kind, kind="clinical")], -1, list(zip(terms, weights, strict=True)))

    nomogram = lay_out(model)

    totals = [nomogram.total({name: column[row] for name, column in values.items()}) for row in range(50)]
    assert list(map(nomogram.risk, totals)) == pytest.approx(score(model, InputValues(50, values)).risks, abs=1e-12)
    for ticks in [
        nomogram.total_ticks,
        nomogram.leading.ticks,
        *(line.ticks for axis in nomogram.axes for line in axis.lines),
    ]:
        for one, other in combinations(ticks, 2):
            room = (len(one.label) + len(other.label)) / 2 / 84
            assert one.lane != other.lane or abs(one.label_at - other.label_at) > room


def test_a_kernel_svm_gets_no_false_nomogram():
    kernel = KernelScorer(gamma=1, vectors=[[0.0]], intercepts=[0], weights=[[1.0]])
    model = binary_model([number_input("f", [0, 1], "feature")], 0, [], signature_of(["f"], kernel))
    with pytest.raises(Refusal, match="kernel SVM"):
        lay_out(model)


def test_a_cox_models_points_equal_rms_and_its_risks_rs():
    oracle, (model, dataset) = expected("survival/expected"), oracle_cox()
    times, columns = oracle["cox"]["times"], dataset_values(dataset).values

    nomogram = lay_out(model, {"age": (20, 90), "marker": (-3, 3)}, times)

    assert {axis.variable.name for axis in nomogram.axes} == set(oracle["nomogram"])
    for axis in nomogram.axes:
        theirs = oracle["nomogram"][axis.variable.name]
        values = map(axis.variable.levels.index, theirs["value"]) if axis.variable.levels else theirs["value"]
        assert list(map(axis.points, values)) == pytest.approx(theirs["points"], abs=1e-6)
    for row, risks in enumerate(oracle["cox"]["risk_first_five"]):
        total = nomogram.total({name: column[row] for name, column in columns.items()})
        assert [nomogram.risk(total, axis) for axis in nomogram.risk_axes] == pytest.approx(risks, abs=1e-8)


def test_the_chosen_horizon_leads_and_the_axes_keep_the_order_of_time():
    model, _ = oracle_cox()
    nomogram = lay_out(model.at(12).at(24))
    assert [axis.horizon for axis in nomogram.risk_axes] == [12, 24, 36]
    assert (nomogram.leading.title, nomogram.risk_of) == ("Risk by 24 months", "relapse by 24 months")
    assert lay_out(model.at(1e-3)).risk(100) == pytest.approx(0), "nobody had relapsed yet"
    with pytest.raises(Refusal, match="gives risks up to"):
        lay_out(model, horizons=[12, 1200])


@pytest.mark.parametrize("reach", [0.03, 0.5, 3, 60])
def test_risk_ticks_are_true_and_enough_however_far_the_risks_reach(reach):
    nomogram = lay_out(binary_model([number_input("x", [-10, 10])], -0.3, [(Term(input="x"), reach / 2)]))
    least, most = nomogram.total_span
    assert len(nomogram.leading.ticks) >= 6
    for tick in nomogram.leading.ticks:
        assert nomogram.risk(least + tick.at * (most - least)) == pytest.approx(float(tick.label[:-1]) / 100)
    assert ("below its scale" in nomogram.notes[0]) == (least > 0) == (reach >= 3)


def test_a_risk_axis_from_end_to_end_can_be_read_among_high_and_low_risks():
    nomogram = lay_out(binary_model([number_input("x", [-10, 10])], 0, [(Term(input="x"), 0.75)]))
    assert {"0.5%", "2%", "5%", "95%", "98%", "99.5%"} <= {tick.label for tick in nomogram.leading.ticks}


def test_a_competing_event_gets_no_false_nomogram_in_print():
    with pytest.raises(Refusal, match=r"competing event.*calculator"):
        nomogram_file(lay_out(oracle_cox("status", competing=2)[0]), ".pdf")
