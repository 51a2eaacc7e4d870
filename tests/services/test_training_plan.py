"""What the training page knows before a job starts."""

import numpy as np

from radcore.report.reproduction import reproduction_blocks
from radcore.schemas.recipe import load_recipe
from radcore.services.reports.results import table_results
from radcore.services.studies.case_changes import exclude_patient
from radcore.services.studies.cases import open_case
from radcore.services.studies.cohort import study_cohort, study_dataset
from radcore.services.training.in_table import train_dataset
from radcore.services.training.plan import cohort_in_a_line, named_truly, plan_training, shipped_recipes
from tests.support.studies import quick_recipe, small_study
from tests.support.tables import centres_table, study_of_centres


def codes(study, variables=(), recipe=None):
    plan = plan_training(study.info, study_cohort(study), recipe or load_recipe(), variables)
    return plan.stopped, [finding.code for finding in plan.findings]


def test_too_few_patients_stop_it_before_any_feature_is_extracted():
    assert codes(small_study(8)) == (True, ["too-few-patients"])
    assert codes(small_study(10)) == (False, ["not-extracted"])


def test_the_outcome_in_disguise_stops_it_only_while_it_is_chosen():
    table = centres_table(60).drop(columns="centre")
    study = study_of_centres(table.assign(salvage=table.relapse.map({0: "none", 1: "given"})), "relapse")
    assert codes(study, ["age", "salvage"]) == (True, ["outcome-in-disguise"])
    assert codes(study, ["age"]) == (False, [])
    assert codes(study, ["age"], load_recipe().validated_by(scheme="temporal")) == (False, ["scheme-replaced"])


def test_the_line_says_who_is_left_out_and_why():
    table = centres_table(12).assign(relapse=[0, 1] * 5 + [1, None])
    study = study_of_centres(table, "relapse")
    exclude_patient(study, open_case(study, "P0-000"), "motion")
    assert cohort_in_a_line(study_cohort(study)) == (
        "10 patients: relapse is 0 in 4, 1 in 6. Left out: P0-000 (excluded: motion); P0-011 (no outcome)."
    )


def test_changed_steps_lose_the_shipped_name_and_another_validation_does_not():
    standard = load_recipe()
    assert named_truly(standard.validated_by(folds=3), shipped_recipes()).name == "standard"
    changed = named_truly(standard.model_copy(update={"steps": load_recipe("auto").steps}), shipped_recipes())
    assert changed.name == "changed standard"
    assert "lasso" not in changed.description


def test_a_run_keeps_the_confounding_and_the_libraries_that_it_was_made_with():
    table = centres_table(90)
    table.loc[table.centre == "C", "relapse"] = 1
    dataset = study_dataset(study_of_centres(table, "relapse"))
    run = train_dataset(dataset, quick_recipe(), jobs=1)
    assert "The centre is confounded with the outcome" in run.findings[0].message
    assert run.libraries["numpy"] == np.__version__
    older = run.model_copy(update={"libraries": {"numpy": "1.0"}})
    assert dict(reproduction_blocks(table_results(older, dataset))[0].pairs)["Trained with"].endswith("numpy 1.0")
