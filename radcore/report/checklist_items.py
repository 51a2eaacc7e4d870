"""Each item of the checklists, with what a run can say of it."""

from typing import NamedTuple

from radcore.domain.columns import split_series
from radcore.domain.names import counted
from radcore.domain.predictions import PredictionKind
from radcore.domain.regions import MaskOrigin
from radcore.report.cards import threshold_in_words
from radcore.report.incidence import by_horizons
from radcore.report.results import Results
from radcore.schemas import steps
from radcore.schemas.model import CLINICAL, COMBINED, RADIOMICS, SERIES, SIZE, Model
from radcore.stats.estimates import SIGNIFICANCE

NOT_APPLICABLE = "n/a"
# In ten-thousandths, as published.
METRICS_WEIGHTS = (
    *(368, 735, 919, 438, 292, 438, 292, 337, 225, 112, 622, 311, 415, 200, 200),
    *(300, 200, 599, 300, 352, 234, 176, 117, 293, 176, 375, 749, 75, 75, 75),
)
RQS_POINTS = (2, 1, 1, 1, 3, 1, 1, 1, 2, 2, 7, 5, 2, 2, 1, 4)

_REDUCING = steps.Fixed | steps.Prune | steps.Mrmr | steps.LassoTuning | steps.RepeatedLasso | steps.Weights
_RQS_BY_TEST_CENTRES = (2, 3, 4, 5)


class ChecklistItem(NamedTuple):
    """One item of a checklist with its answer. ``earned`` holds its points, and is None while it is open."""

    topic: str
    answer: str = "Open"
    evidence: str = ""
    earned: int | None = None


class Evidence:
    """The facts about one run that several checklists ask for."""

    def __init__(self, results: Results) -> None:
        self.results, self.run = results, results.run
        run, recipe = results.run, results.run.recipe
        series = {split_series(name)[0] for name in run.features}
        self.extracted = results.uses_radiomics and all(map(run.model.plan.settings_for, series))
        self.contoured_here = self.extracted and bool(run.contours and MaskOrigin.IMPORTED not in run.contours.origins)
        self.reliability = results.uses_radiomics and recipe.find(steps.Reliability) is not None
        self.reliability &= not results.noted("no-repeat-masks")
        self.harmonised = run.model.predictor.harmonisation is not None
        self.reducers = [str(step.model_config["title"]) for step in recipe.steps if isinstance(step, _REDUCING)]
        centres = results.rows.context.get("centre") if results.rows else None
        self.centres = len(set(centres.tolist()) - {""}) if centres is not None else 0
        self.by_centre = recipe.validation.scheme == "centre" and not results.noted("scheme-replaced")
        folds = len(run.compared[run.model.main].fold_aucs)
        self.test_centres = (len(recipe.validation.test_centres) or folds) if self.by_centre else 0
        self.held_out = run.kind is PredictionKind.HELD_OUT
        self.timed, self.measure = run.timed is not None, run.model.outcome.measure
        self.scheme = f"Validated by {run.scheme}."

    def compares(self, *roles: str) -> bool:
        return self.results.uses_radiomics and any(role in self.run.compared for role in roles)


def _known(topic: str, met: bool, evidence: str, points: int = 1) -> ChecklistItem:
    return ChecklistItem(topic, "Yes" if met else "No", evidence, points * met)


def _shown(topic: str, met: bool, evidence: str, points: int = 1) -> ChecklistItem:
    """An item that the author may have met outside radcore, so the run answers yes or leaves it open."""
    return _known(topic, True, evidence, points) if met else ChecklistItem(topic)


def _in_part(topic: str, evidence: str) -> ChecklistItem:
    return ChecklistItem(topic, "In part", evidence)


def metrics_items(facts: Evidence) -> list[ChecklistItem]:
    run, size = facts.run, facts.run.sample_size
    return [
        ChecklistItem("A radiomics or machine-learning guideline was followed"),
        ChecklistItem("Eligibility criteria give a representative population"),
        ChecklistItem("The reference standard is sound and clearly defined"),
        _shown("Images come from more than one institution", facts.centres > 1, f"{facts.centres} centres."),
        ChecklistItem("The imaging is of a kind that clinics acquire in a standard way"),
        ChecklistItem("The acquisition protocol is reported"),
        ChecklistItem("The time from imaging to the reference standard is reported"),
        _shown("The way regions were drawn is described", facts.contoured_here, "See Methods."),
        ChecklistItem("Automatic segmentation, if used, was evaluated"),
        ChecklistItem("Test masks come from one reader or one tool"),
        _shown("Image processing is fitting and described", facts.extracted, "See Methods."),
        _shown("The feature software follows a standard", facts.extracted, "IBSI or pyradiomics definitions."),
        _shown("Extraction parameters are given in full", facts.extracted, "The table of extraction parameters."),
        _known(
            "Unstable features were removed",
            facts.reliability,
            f"{'An' if facts.reliability else 'No'} ICC filter ran.",
        ),
        _known(
            "Redundant features were removed",
            bool(facts.reducers),
            f"{', '.join(facts.reducers) or 'No step does so'}.",
        ),
        _known(
            "The number of features suits the cohort",
            size.patients >= size.needed,
            f"{counted(size.patients, 'patient')}; Riley's minimum, counting every candidate, is {size.needed:,}.",
        ),
        ChecklistItem("A deep-learning pipeline was tested for robustness", NOT_APPLICABLE, "None is used."),
        _known("Data were split without leakage", True, "By patient, before any step that learns."),
        _shown("Confounders were looked for and handled", facts.harmonised, "ComBat, fitted on training patients."),
        _known("The performance measures suit the task", True, f"{facts.measure}, calibration and net benefit."),
        _known("Uncertainty is reported", True, "95% intervals."),
        _known("Calibration is assessed", True, "Curve, slope, intercept and Brier score."),
        _one_series(facts),
        _shown("Radiomics is compared with a model without it", facts.compares(CLINICAL), "With the clinical model."),
        _shown(
            "A simple model is compared",
            facts.compares(CLINICAL, SIZE),
            f"{'Cox' if facts.timed else 'Logistic'} regression on size or clinical variables.",
        ),
        _shown("The model was tested internally", not facts.by_centre, facts.scheme),
        _shown("The model was tested at another institution", facts.by_centre, facts.scheme),
        ChecklistItem("The data are shared"),
        ChecklistItem(
            "The code is shared", evidence=f"Name radcore {run.model.origin.radcore}, and publish the recipe."
        ),
        ChecklistItem("The model is shared", evidence="Publish the model file."),
    ]


def _one_series(facts: Evidence) -> ChecklistItem:
    topic = "One image series is used, or several are shown to do better"
    if len({split_series(name)[0] for name in facts.run.features}) <= 1:
        return _shown(topic, facts.extracted, "One series.")
    gaps = [gap for gap in facts.run.differences if gap.role == RADIOMICS and gap.baseline.startswith(SERIES)]
    better = bool(gaps) and all(gap.difference > 0 and gap.p < SIGNIFICANCE for gap in gaps)
    return _known(
        topic, better, f"Together the series are {'' if better else 'not shown to be '}better than each alone."
    )


def rqs_items(facts: Evidence) -> list[ChecklistItem]:
    reduced = bool(facts.reducers)
    validation = _RQS_BY_TEST_CENTRES[min(facts.test_centres, 3)]
    return [
        ChecklistItem("The imaging protocol is documented, or public"),
        _shown("Regions were drawn more than once", facts.reliability, "Repeat masks fed the ICC filter."),
        ChecklistItem("A phantom was scanned on every scanner"),
        ChecklistItem("Patients were imaged at several times"),
        ChecklistItem(
            "Features were reduced", "Yes" if reduced else "No", ", ".join(facts.reducers), 3 if reduced else -3
        ),
        _known(
            "Other predictors are in the model",
            facts.compares(COMBINED),
            f"{counted(len(facts.run.variables), 'clinical variable')}.",
        ),
        ChecklistItem("Biological correlates are discussed"),
        ChecklistItem("No cut-off was tuned to the data", evidence="Yes, if the threshold was chosen beforehand.")
        if facts.results.model.threshold
        else _known("No cut-off was tuned to the data", True, _cuts(facts)),
        _known(
            "Discrimination, with resampling", True, f"{facts.measure} with its interval.", 1 + (not facts.held_out)
        ),
        _known("Calibration, with resampling", True, _calibration(facts), 2 - (facts.timed and facts.held_out)),
        ChecklistItem("A registered prospective study"),
        _known("Validation on patients kept apart", True, facts.scheme, validation)
        if facts.by_centre or facts.held_out
        else ChecklistItem("Validation on patients kept apart", evidence=f"{facts.scheme} Raters give that +2 or −5."),
        ChecklistItem(
            "Comparison with the present standard",
            evidence="Yes, if the clinical model is it." if facts.compares(CLINICAL) else "",
        ),
        _known("Clinical usefulness", True, "Decision curves.", 2),
        ChecklistItem("Cost-effectiveness"),
        ChecklistItem("Open scans, masks, code and features"),
    ]


def tripod_items(facts: Evidence) -> list[ChecklistItem]:
    results = facts.results
    return [
        ChecklistItem("Title: the model, its population and its outcome"),
        ChecklistItem("Abstract"),
        ChecklistItem("Background: the care setting, the intended use and known inequalities"),
        ChecklistItem("Objectives"),
        ChecklistItem("Sources and dates of the data"),
        ChecklistItem("Setting, eligibility and treatments"),
        _in_part("Preparation and checking of the data", "Methods; add what was done before radcore."),
        _in_part("The outcome, and who assessed it", "Methods names it; add its definition, timing and blinding."),
        _in_part("The predictors, and who measured them", "Methods lists them; add their timing and blinding."),
        _known("Sample size", True, "Riley's minimum, in Summary."),
        _known("Missing data", True, "Methods."),
        _known("Analysis: model building, tuning and validation", True, "Methods."),
        ChecklistItem("Class imbalance", NOT_APPLICABLE, "The outcome is a time to an event.")
        if facts.timed
        else _known("Class imbalance", True, _imbalance(facts)),
        ChecklistItem("Fairness"),
        _in_part("The model's output and thresholds", _output(results.model)),
        _shown("Differences between training and test data", facts.held_out and bool(results.rows), "Cohort."),
        ChecklistItem("Ethical approval and consent"),
        _in_part("Funding, interests, protocol, registration, data and code", "Reproducing the run; add the rest."),
        ChecklistItem("Involvement of patients and the public"),
        _shown("Flow and characteristics of the participants", bool(results.rows), "The flowchart and Table 1."),
        _known("Numbers of participants and events", True, "Methods."),
        _in_part("The full model", "Model; publish the model file with it."),
        _in_part("Performance, with intervals and in subgroups", "Performance; subgroups are not analysed."),
        ChecklistItem("Updating of the model", NOT_APPLICABLE, "This run developed it."),
        ChecklistItem("Interpretation"),
        _in_part("Limitations", "Summary lists those that the run knows."),
        ChecklistItem("Use in care, and next steps"),
    ]


def _calibration(facts: Evidence) -> str:
    return f"Slope and intercept, and a {'curve at each horizon' if facts.timed else 'bootstrapped curve'}."


def _cuts(facts: Evidence) -> str:
    return "Risk groups are cut at the training median." if facts.timed else "Risks are continuous."


def _imbalance(facts: Evidence) -> str:
    balancing = any(
        isinstance(step, steps.Undersample) or (isinstance(step, steps.Svm) and step.balanced)
        for step in facts.run.recipe.steps
    )
    return "Classes were rebalanced, and risks calibrated after." if balancing else "Classes were not rebalanced."


def _output(model: Model) -> str:
    output = f"Probabilities{by_horizons(model.outcome)}"
    if model.threshold is None:
        return f"{output}. No threshold has been chosen."
    return f"{output}, with a threshold of {threshold_in_words(model)}; say why."
