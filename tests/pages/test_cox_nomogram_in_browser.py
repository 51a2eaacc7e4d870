"""A Cox model's nomogram in the case review, dragged in a real browser."""

import pandas as pd
import pytest

import radcore
from radcore.predict.model_file import model_to_json
from radcore.services.models import library
from tests.pages.test_cox_formula import rotterdam
from tests.support.browser import dashboard, go, open_tab, visit
from tests.support.journeys.review import card_risk, nomogram_risk
from tests.support.oracles import oracle_cox, oracle_table
from tests.support.tables import centres_table, study_of_centres


def test_dragged_risks_are_predicts_at_each_horizon_with_or_without_a_competing_event(private_workspace, tmp_path):
    recorded = oracle_table("survival/cohort")[["marker", "stage"]].head(60)
    recorded = recorded.assign(size="over 50 mm", nodes="1 to 3", grade=["3", "1 or 2"] * 30)
    study = study_of_centres(centres_table(60).assign(**recorded), "relapse")
    options = {"splines": "marker", "interactions": "age:stage", "horizons": (36, 12), "refits": 20}
    models = [oracle_cox(**options)[0], oracle_cox("status", competing=2, **options)[0], rotterdam()]
    with dashboard(private_workspace) as server, visit(server.url) as page:
        for model in models:
            (file := tmp_path / "model.json").write_text(model_to_json(model), "utf-8")
            go(page, f"{server.url}/review?model={library.keep_model(study, model)}")
            open_tab(page, "Nomogram")
            assert nomogram_risk(page) == pytest.approx(card_risk(page), abs=1e-12)
            for slider in page.locator(".nomogram").get_by_role("slider").all():
                slider.drag_to(slider.locator(".."), target_position={"x": 30, "y": 20})
            assert nomogram_risk(page) != pytest.approx(card_risk(page))
            typed = [field.input_value() for field in page.locator(".entry > *").all()]
            case = pd.DataFrame([typed], columns=[entry.name for entry in model.inputs])
            horizons = sorted(model.outcome.timing.horizons)
            predicted = [radcore.load_model(file).predict(case, horizon=time).risk[0] for time in horizons]
            on_axes = [float(row.get_attribute("data-risk")) for row in page.locator(".nomogram .risk").all()]
            assert on_axes == pytest.approx(predicted, abs=1e-12)
