"""The offline calculator, opened as a file in a real browser."""

import json
import math
import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

from radcore.domain.concepts import CONCEPTS
from radcore.domain.findings import Refusal
from radcore.domain.values import parse_value
from radcore.domain.variables import Variable
from radcore.predict.model_file import read_model
from radcore.predict.nomogram_layout import lay_out
from radcore.predict.predictor import InputValues
from radcore.predict.score import score
from radcore.report.calculator import calculator_html, number_grammar, rules_table
from radcore.schemas.fitted import Term
from radcore.schemas.model import Input
from radcore.schemas.recipe import load_recipe
from radcore.tables.dataset import build_dataset
from tests.support.browser import browser, tab
from tests.support.models import binary_model, number_input
from tests.support.oracles import oracle_cox, oracle_table
from tests.support.planted import fit

pytestmark = pytest.mark.browser

MARKUP = '</script><img src="http://localhost:9/x">'
CURVED = ["bmi", "nonseminoma", "age", "radscore"]
RNG = np.random.default_rng(0)
AGES, MARKERS = RNG.uniform(18, 63, 40), RNG.lognormal(2, 2, 40)
KIND = Variable("kind", MARKUP, levels=("seminoma", "MIXED GERM-CELL", "teratoma", "other"))
MODEL = binary_model(
    [
        number_input(CONCEPTS["age"].variable(), AGES),
        number_input(CONCEPTS["afp"].variable(), MARKERS),
        Input(variable=KIND, kind="clinical", shares=(0.4, 0.3, 0.2, 0.1)),
    ],
    -1.0,
    [(Term(input="age"), -0.03), (Term(input="afp", transform="log", floor=0.05), 0.6)]
    + [(Term(input="kind", level=level), weight) for level, weight in ((1, 0.1), (2, 0.15), (3, 1.0))],
)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path = tmp_path_factory.mktemp("calculator") / "calculator.html"
    nomogram = lay_out(MODEL)
    path.write_text(
        calculator_html(replace(nomogram, card=nomogram.card.model_copy(update={"title": MARKUP}))), "utf-8"
    )
    with browser() as running, tab(running) as page:
        yield page, path


@pytest.fixture
def page(opened):
    page, path = opened
    page.goto(path.as_uri())
    return page


def fields(page):
    return page.locator(".entry > *").all()


def shown(page):
    return float(page.locator(".result").get_attribute("data-risk") or "nan")


def fill(page, afp="2,7"):
    age_field, afp_field, kind_field = fields(page)
    age_field.fill("41")
    afp_field.fill(afp)
    kind_field.select_option("teratoma")


def models_risk(page):
    age, afp, kind = (field.input_value().replace(",", ".") for field in fields(page))
    values = {"age": float(age), "afp": float(afp), "kind": KIND.levels.index(kind)}
    return score(MODEL, InputValues(1, {name: np.array([value], float) for name, value in values.items()})).risks[0]


def test_typing_dragging_and_keys_all_give_the_models_risk(page):
    assert np.isnan(shown(page)), "nothing is filled in for the user"
    fill(page)
    risks = [shown(page)]
    for marker in page.get_by_role("slider").all():
        marker.press("ArrowRight")
        risks.append(shown(page))
        assert risks[-1] == pytest.approx(models_risk(page), abs=1e-12)
    track = page.locator(".track").nth(2)
    page.get_by_role("slider").nth(1).drag_to(track, target_position={"x": 500, "y": 20})
    assert shown(page) == pytest.approx(models_risk(page), abs=1e-12)
    assert [*risks, shown(page)] == sorted({*risks, shown(page)})


@pytest.mark.parametrize(("typed", "reason"), [("1.200", "ambiguous"), ("x", "not a number"), ("9e6", "far outside")])
def test_a_doubtful_value_gives_no_risk(page, typed, reason):
    fill(page, typed)
    assert np.isnan(shown(page))
    expect(page.locator(".notes")).to_contain_text(reason)


@pytest.mark.parametrize(("typed", "plain"), [("<0.5", "0.25"), ("10 kU/L", "12.1"), ("2.4 H", "2.4"), ("neg", "3")])
def test_it_reads_what_the_form_reads(page, typed, plain):
    fill(page, plain)
    risk = models_risk(page)
    fill(page, typed)
    assert shown(page) == pytest.approx(risk, abs=1e-12)


def test_steyerbergs_calculator_refuses_what_is_impossible(page, tmp_path):
    (path := tmp_path / "mass.html").write_text(
        calculator_html(lay_out(read_model("steyerberg-residual-mass"))), "utf-8"
    )
    page.goto(path.as_uri())
    *history, size, reduction = fields(page)
    for field in history:
        field.select_option("no")
    for field, impossible, reason in ((size, "-5 mm", "at least 0 mm"), (reduction, "150%", "at most 100%")):
        size.fill("2.5 cm")
        reduction.fill("60%")
        assert shown(page) == pytest.approx(1 / (1 + math.exp(0.3016 - 0.0737 * 5 + 0.2644 * 6)), abs=1e-12)
        field.fill(impossible)
        assert np.isnan(shown(page))
        expect(page.locator(".result")).to_have_text("No risk is given.")
        expect(page.locator(".notes")).to_contain_text(f'"{impossible}" is impossible: it must be {reason}.')


def typed_strings(count, units):
    """Numbers as people and laboratories write them, with slips of the hand."""
    draw = random.Random(11)
    words = ["neg", "Not detected", "NORMAL", "négative", "none", "n/a", "?", "", "-", "(3.5)", "3.5-", "10²", "２５"]
    digits = [
        "0",
        "7",
        "25",
        "150",
        "2.4",
        "2,7",
        ".5",
        "1.200",
        "1,234",
        "1 200",
        "1'200.5",
        "1.234,5",
        "5e3",
        "1e999",
    ]
    for _ in range(count):
        parts = [
            draw.choice(["", "", "", "<", "> ", "≤", "-", "−", "+"]),
            draw.choice([*digits, str(round(draw.uniform(0, 400), draw.randrange(5)))]),
            draw.choice(["", " ", "\u00a0"]),
            draw.choice(["", "", "", *draw.sample(units, 2), draw.choice(["L", "H", "h", "kg", "constructor", "{x}"])]),
            draw.choice(["", "", "", "", "", " H", " L", "*", " (H)", " ↑", " HH *"]),
        ]
        text = draw.choice(words) if draw.random() < 0.08 else "".join(parts)
        at = draw.randrange(len(text) + 1)
        yield text[:at] + draw.choice(".,-e (/²µ0") + text[at:] if draw.random() < 0.15 else text


def as_python_reads(variable, text):
    try:
        parsed = parse_value(variable, text)
        value, finding = parsed.value, parsed.query
    except Refusal as refusal:
        value, finding = math.nan, refusal.finding
    said = {"code": finding.code, "problem": f"{finding.message} {finding.remedy}"} if finding else {}
    return {"value": None if math.isnan(value) else value, **said}


def test_the_script_and_parse_value_agree_on_values_refusals_and_their_words(page):
    units = {
        CONCEPTS["afp"].variable(): ["ng/mL", "µg/L", "mcg/l", "kU / L", "UI/mL"],
        CONCEPTS["bhcg"].variable(): ["IU/L", "mIU/mL", "ng/mL"],
        CONCEPTS["age"].variable(): ["years", "mo", "d"],
        CONCEPTS["bmi"].variable(): ["kg/m²", "kg/m2"],
        Variable("size", "Size", "mm"): ["mm", "cm", "CM", "µm", "inches"],
        Variable("volume", "Volume", "mL"): ["cc", "mm³", "L", "l"],
        Variable("reduction", "Reduction", "%"): ["%", "per cent", "percent"],
        Variable("score", "Score", minimum=-3, maximum=2000): ["points", "°"],
    }
    script = """([grammar, rules, texts]) => {
        const reader = new NumberReader(grammar);
        return JSON.stringify(texts.map((text) => reader.read(text, rules)));
    }"""
    codes = set()
    for variable, spellings in units.items():
        texts = list(typed_strings(3000, spellings))
        results = json.loads(page.evaluate(script, [number_grammar(), rules_table(variable), texts]))
        for text, result in zip(texts, results, strict=True):
            assert result == as_python_reads(variable, text), (variable.name, text)
        codes |= {result.get("code") for result in results}
    assert codes == {None, *rules_table(variable)["messages"]}


@pytest.mark.parametrize("width", [420, 800, 1920])
def test_labels_never_collide(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    boxes = page.locator(".label").evaluate_all("labels => labels.map(label => label.getBoundingClientRect())")
    assert len(boxes) > 30
    for one, other in combinations(boxes, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        assert across <= 0 or min(one["bottom"], other["bottom"]) <= max(one["top"], other["top"])


def test_it_holds_no_patients_value_and_text_stays_text(page, opened):
    content = opened[1].read_text("utf-8")
    assert not [value for value in (*AGES, *MARKERS) if repr(float(value))[:8] in content]
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert not page.locator("img").count()


def test_splines_and_interactions_give_the_models_risk_typed_or_dragged(page, tmp_path):
    recipe = load_recipe("logistic").with_terms("bmi,age", "bmi:nonseminoma,age:radscore")
    table = oracle_table("cohort")
    model = fit(recipe, build_dataset(table[["id", "y", *CURVED]], "y", clinical=CURVED)[0])
    (path := tmp_path / "curved.html").write_text(calculator_html(lay_out(model)), "utf-8")
    page.goto(path.as_uri())

    def agrees():
        values = {
            name: np.array([float(field.input_value())]) for name, field in zip(CURVED, fields(page), strict=True)
        }
        return shown(page) == pytest.approx(score(model, InputValues(1, values)).risks[0], abs=1e-12)

    for row in table[CURVED].head(3).astype(str).itertuples(index=False):
        for name, field, text in zip(CURVED, fields(page), row, strict=True):
            (field.select_option if name == "nonseminoma" else field.fill)(text)
        assert agrees()
    for line in page.locator(".split > .row + .row").all():
        box = line.locator(".line").bounding_box()
        line.locator(".track").click(
            position={"x": box["x"] - line.locator(".track").bounding_box()["x"] + box["width"] / 2, "y": 20}
        )
        expect(line.locator(".marker")).to_be_focused()
        assert agrees()


@pytest.mark.parametrize("outcome", [{}, {"outcome": "status", "competing": 2}])
def test_a_cox_models_calculator_gives_its_risk_by_each_horizon_typed_or_dragged(page, tmp_path, outcome):
    model = oracle_cox(splines="marker", interactions="age:stage", **outcome)[0].at(12).at(24)
    (path := tmp_path / "cox.html").write_text(calculator_html(lay_out(model)), "utf-8")
    page.goto(path.as_uri())
    age, marker, stage = fields(page)

    def check():
        values = float(age.input_value()), float(marker.input_value()), len(stage.input_value()) - 1
        case = InputValues(1, dict(zip(("age", "marker", "stage"), np.array(values)[:, None], strict=True)))
        risks = [score(model.at(horizon), case).risks[0] for horizon in (12, 24, 36)]
        on_axes = [float(row.get_attribute("data-risk")) for row in page.locator(".risk").all()]
        assert [*on_axes, shown(page)] == pytest.approx([*risks, risks[1]], abs=1e-12)

    age.fill("61")
    marker.fill("0.4")
    stage.select_option("III")
    check()
    expect(page.locator(".result")).to_contain_text(f"risk of {model.card.event} by 24 months")
    for slider in page.get_by_role("slider").all()[:2]:
        before = shown(page)
        slider.drag_to(slider.locator(".."), target_position={"x": 5, "y": 20})
        assert shown(page) != before
        check()
