"""A model is warned only of what can touch its risk."""

from dataclasses import replace

import numpy as np
import pytest

from radcore.domain.findings import Finding, Severity
from radcore.report.cards import card_blocks
from radcore.schemas.steps import Harmonise
from radcore.services.applying import in_table
from radcore.services.applying.validation import Change, validate
from radcore.services.scoring.inputs import model_inputs
from radcore.services.training.in_table import train
from tests.support.studies import quick_recipe
from tests.support.tables import centres_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def confounded_table(seed=0):
    """Scanner X sees most of the relapses of centres A and B, and so does centre A. Centre C has its own scanner."""
    table, random = centres_table(seed=seed), np.random.default_rng(seed)
    table.loc[(table.centre == "A") & (random.random(240) < 0.6), "relapse"] = 1
    scanners = np.where(random.random(240) < 0.2 + 0.6 * table.relapse, "X", "Y")
    return table.assign(scanner=np.where(table.centre == "C", "Z", scanners))


def harmonised(table):
    recipe = quick_recipe().validated_by(test_centres=["C"])
    recipe = recipe.model_copy(update={"steps": (*recipe.steps[:2], Harmonise(by="scanner"), *recipe.steps[2:])})
    return train(table, "relapse", clinical="age", recipe=recipe, jobs=1)


@pytest.fixture(scope="module")
def clinical():
    return harmonised(confounded_table().filter(regex="^(?!original)"))


def test_training_speaks_of_scanners_and_combat_only_to_a_model_of_features(clinical):
    radiomic = " ".join(map(str, harmonised(confounded_table()).run.findings))
    said = " ".join(map(str, [*clinical.run.findings, *card_blocks(clinical.model)]))
    assert "The centre is confounded" in said and "Validate on a centre" not in said + radiomic
    for word in ("ComBat", "harmonising", "scanner"):
        assert word in radiomic and word not in said
    assert "Rad-score" not in said


def test_a_validation_of_a_clinical_model_does_not_either(clinical):
    table = confounded_table(1)
    table = table.drop(table.query("relapse == 1").index[:90])
    found, version = validate(
        "", clinical.model, *in_table.table_cohort(clinical.model, table, "relapse"), Change.INTERCEPT
    )
    said = " ".join(map(str, found.findings))
    assert "in training" in said and not any(word in said for word in ("ComBat", "scanner", "settings", "lesion"))
    alike = confounded_table(2)
    alike = alike.drop(alike.query("relapse == 1").index[:90])
    again, _ = validate("", version.model, *in_table.table_cohort(version.model, alike, "relapse"))
    assert "other-outcomes" not in {finding.code for finding in again.findings}


def test_a_risk_that_reads_no_feature_is_not_warned_of_masks_or_settings():
    model = train(centres_table(), "relapse", clinical="age", recipe=quick_recipe(), jobs=1).model
    case = in_table.table_cohort(model, centres_table(30), "relapse")[0]
    case = replace(
        case, lesion_findings={case.places[0]: [Finding("small-mask", Severity.WARNING, "", "It is small.")]}
    )
    radiomic, clinical = model_inputs(model, case), model_inputs(model.model_copy(update={"main": "clinical"}), case)
    assert [finding.code for finding in (*radiomic.findings, *radiomic.row_findings[0])] == [
        "unknown-settings",
        "small-mask",
    ]
    assert not clinical.findings and not clinical.row_findings
