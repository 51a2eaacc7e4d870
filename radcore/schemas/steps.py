"""The steps of a recipe. Titles and descriptions are what the recipe form and the manual show."""

import re
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import ConfigDict, Field, field_validator

from radcore.schemas.base import Schema

# A recipe's steps come in the order of their stages.
RELIABILITY, IMPUTE, TRANSFORM, HARMONISE, SELECT, CLASSIFY, BLEND, CALIBRATE, TERMS, SCREEN, COMBINE = range(11)

Penalty = Literal["none", "ridge", "firth"]
LastPenalty = Literal["prior", "none", "ridge", "firth"]
Positive = Annotated[float, Field(gt=0, le=1e6)]
_PENALTIES = (
    "None is maximum likelihood; ridge shrinks by cross-validation; Firth removes small-sample bias, and a prior "
    "stands in for it with a time to an event."
)


def _option(default: Any, title: str, description: str, **limits: Any) -> Any:
    return Field(default, title=title, description=description, **limits)


def _folds(default: int) -> Any:
    return _option(default, "Folds", "Folds of patients for tuning; fewer if a class is too small.", ge=2, le=50)


def _per_series() -> Any:
    return _option(False, "For each series", "Select within each series or phase, and keep the union.")


class Reliability(Schema):
    """Keeps the features on which repeat masks agree. Skipped, with a notice, where there are none."""

    model_config = ConfigDict(title="Reliability filter")
    stage: ClassVar[int] = RELIABILITY
    step: Literal["reliability"] = "reliability"
    threshold: float = _option(0.8, "Least ICC", "Agreement needed with every repeat reader.", ge=0, lt=1)
    same_readers: bool = _option(True, "Same readers", "ICC(2,1) if each reader is one person, else ICC(1,1).")


class Impute(Schema):
    """Fills missing values from the training patients, and never from the outcome."""

    model_config = ConfigDict(title="Missing values")
    stage: ClassVar[int] = IMPUTE
    step: Literal["impute"] = "impute"
    method: Literal["regression", "median", "mean"] = _option(
        "regression",
        "Fill with",
        "Regression estimates a clinical value from the other variables and the features, and a feature takes its "
        "median. Otherwise a category takes its commonest level.",
    )
    max_missing: float = _option(0.3, "Most missing", "Features missing in a larger share are dropped.", ge=0, lt=1)


class Transform(Schema):
    """Tames skewed values. Features are always standardised afterwards."""

    model_config = ConfigDict(title="Transform")
    stage: ClassVar[int] = TRANSFORM
    step: Literal["transform"] = "transform"
    log_markers: bool = _option(True, "Log of markers", "Use the logarithm of serum markers such as AFP and β-hCG.")
    log: tuple[str, ...] = _option((), "Log of others", "More clinical variables to take the logarithm of.")
    compress: bool = _option(False, "Compress tails", "Pull in each feature's outliers with an inverse sinh.")


class Harmonise(Schema):
    """ComBat: removes each scanner's shift and scale, also from a new patient of a known scanner."""

    model_config = ConfigDict(title="Harmonise")
    stage: ClassVar[int] = HARMONISE
    step: Literal["harmonise"] = "harmonise"
    by: Literal["scanner", "centre"] = _option("scanner", "Batches", "What differs between the batches.")
    reference: str = _option("", "Reference", "The batch that the others are moved to. Empty means their average.")
    preserve: tuple[str, ...] = _option((), "Preserve", "Clinical variables whose effect on the features is kept.")


class Fixed(Schema):
    """Uses a given list of features, such as a published signature."""

    model_config = ConfigDict(title="Fixed features")
    stage: ClassVar[int] = SELECT
    step: Literal["fixed"] = "fixed"
    features: tuple[str, ...] = _option(..., "Features", "Column names; * stands for any text.", min_length=1)


class Prune(Schema):
    """Of two correlated features, keeps the one ranked higher by the last selection, or else by the outcome."""

    model_config = ConfigDict(title="Correlation pruning")
    stage: ClassVar[int] = SELECT
    step: Literal["prune"] = "prune"
    threshold: float = _option(0.9, "Greatest correlation", "The absolute correlation allowed.", gt=0, le=1)
    method: Literal["spearman", "pearson"] = _option("spearman", "Correlation", "Of ranks, or of values.")


class Mrmr(Schema):
    """Picks features in turn by their F statistic over their mean correlation with those already picked."""

    model_config = ConfigDict(title="mRMR")
    stage: ClassVar[int] = SELECT
    step: Literal["mrmr"] = "mrmr"
    count: int = _option(20, "Features", "How many to keep.", ge=1)
    per_series: bool = _per_series()


class LassoTuning(Schema):
    folds: int = _folds(10)
    measure: Literal["deviance", "auc"] = _option("deviance", "Judge by", "What the penalty is chosen to improve.")
    rule: Literal["best", "one-se"] = _option("best", "Penalty", "The best, or the strongest within a standard error.")


class LassoSelection(LassoTuning):
    """Keeps the features to which a cross-validated lasso gives a weight."""

    model_config = ConfigDict(title="Lasso selection")
    stage: ClassVar[int] = SELECT
    step: Literal["lasso-selection"] = "lasso-selection"
    per_series: bool = _per_series()


class RepeatedLasso(Schema):
    """Cross-validates the lasso many times on new folds, and keeps the features chosen most often."""

    model_config = ConfigDict(title="Repeated lasso")
    stage: ClassVar[int] = SELECT
    step: Literal["repeated-lasso"] = "repeated-lasso"
    repeats: int = _option(100, "Repeats", "How many cross-validations.", ge=1, le=1000)
    folds: int = _folds(5)
    count: int = _option(4, "Most features", "How many to keep at most.", ge=1)


class Undersample(Schema):
    """Instance Hardness Threshold: drops the larger classes' hardest rows. Risks are then calibrated on all rows."""

    model_config = ConfigDict(title="Undersample")
    stage: ClassVar[int] = SELECT
    step: Literal["undersample"] = "undersample"
    folds: int = _folds(5)


class Lasso(LassoTuning):
    """The Rad-score is the cross-validated lasso's own sum: binary, multinomial or Cox's."""

    model_config = ConfigDict(title="Lasso")
    stage: ClassVar[int] = CLASSIFY
    step: Literal["lasso"] = "lasso"


class Logistic(Schema):
    """The Rad-score is a logistic regression on the features, or Cox's for a time to an event."""

    model_config = ConfigDict(title="Regression")
    stage: ClassVar[int] = CLASSIFY
    step: Literal["logistic"] = "logistic"
    penalty: Penalty = _option("ridge", "Penalty", _PENALTIES)


class Discriminant(Schema):
    """The Rad-score is a linear discriminant."""

    model_config = ConfigDict(title="Linear discriminant")
    stage: ClassVar[int] = CLASSIFY
    step: Literal["lda"] = "lda"


class Svm(Schema):
    """The Rad-score is a support vector machine's margin, tuned on a grid and always calibrated."""

    model_config = ConfigDict(title="Support vector machine")
    stage: ClassVar[int] = CLASSIFY
    step: Literal["svm"] = "svm"
    kernel: Literal["linear", "rbf"] = _option("linear", "Kernel", "An RBF model stores patients' feature rows.")
    costs: tuple[Positive, ...] = _option((0.1, 1, 10), "Costs", "The values of C to try.", min_length=1)
    gammas: tuple[Positive, ...] = _option(
        (0.1, 0.3, 1), "Gammas", "The RBF values to try, each divided by the number of features.", min_length=1
    )
    balanced: bool = _option(False, "Balance classes", "Weigh each class equally.")
    folds: int = _folds(5)


class Trees(Schema):
    """The Rad-score is the vote of extremely randomised trees."""

    model_config = ConfigDict(title="Extra trees")
    stage: ClassVar[int] = CLASSIFY
    step: Literal["trees"] = "trees"
    count: int = _option(300, "Trees", "How many to grow.", ge=1, le=2000)
    leaf: int = _option(3, "Smallest leaf", "The fewest rows in a leaf; large cohorts use more.", ge=2)


class SignedSum(Schema):
    """For a time to an event: adds up all features, each turned to rise with the hazard. Classes' blends skip it."""

    model_config = ConfigDict(title="Signed sum")
    stage: ClassVar[int] = CLASSIFY
    step: Literal["signed-sum"] = "signed-sum"


class Weights(Schema):
    """The Rad-score is a given weighted sum of features, standardised on the training patients, then calibrated."""

    model_config = ConfigDict(title="Given weights")
    stage: ClassVar[int] = CLASSIFY
    step: Literal["weights"] = "weights"
    weights: dict[str, float] = _option(..., "Weights", "By column name; * stands for any text.", min_length=1)
    intercept: float = _option(0.0, "Intercept", "Added to the sum.")


class Blend(Schema):
    """Makes one Rad-score of several classifiers."""

    model_config = ConfigDict(title="Blend")
    stage: ClassVar[int] = BLEND
    step: Literal["blend"] = "blend"
    method: Literal["average", "best"] = _option(
        "average", "Method", "Average their scores, or keep the one with the best cross-validated AUC or C-index."
    )
    by_evidence: bool = _option(
        False, "Weigh by evidence", "For a time to an event, a linear learner that cross-validates better weighs more."
    )
    folds: int = _folds(5)


class Calibrate(Schema):
    """Turns the Rad-score into a risk by a regression, fitted to scores of patients whom the score never saw."""

    model_config = ConfigDict(title="Calibrate")
    stage: ClassVar[int] = CALIBRATE
    step: Literal["calibrate"] = "calibrate"


class Merge(Schema):
    """Levels of a category that share one coefficient."""

    variable: str = Field(title="Variable")
    levels: tuple[str, ...] = Field(min_length=2, title="Levels")


class ClinicalTerms(Schema):
    """How the clinical variables enter the regression. Knots, skewness and counts come from the training patients."""

    model_config = ConfigDict(title="Clinical terms")
    stage: ClassVar[int] = TERMS
    step: Literal["terms"] = "terms"
    log_skewed: bool = _option(False, "Log of skewed", "Use the logarithm of a positive number with a long right tail.")
    ordered: bool = _option(False, "Order stages", "Code stages and grades as steps, so neighbours get similar risks.")
    reference: Literal["first", "commonest"] = _option("first", "Reference level", "What other levels are set against.")
    knots: int = _option(4, "Knots", "Of each spline, at Harrell's quantiles.", ge=3, le=7)
    splines: tuple[str, ...] = _option((), "Splines", "Numbers whose effect may curve, as restricted cubic splines.")
    interactions: tuple[tuple[str, str], ...] = _option(
        (), "Interactions", "Pairs of variables in which the effect of one may depend on the other."
    )
    merge: tuple[Merge, ...] = _option((), "Merged levels", "Levels of a category that share one coefficient.")

    @field_validator("interactions", mode="before")
    @classmethod
    def _in_pairs(cls, given: Any) -> Any:
        """A pair may be written as in R, ``age:sex`` or ``age*sex``."""
        if not isinstance(given, list | tuple):
            return given
        pairs = [re.split(r"\s*[:*×]\s*", pair.strip()) if isinstance(pair, str) else pair for pair in given]
        for written, pair in zip(given, pairs, strict=True):
            if not isinstance(pair, list | tuple) or len(pair) != 2 or not all(pair):
                raise ValueError(f'"{written}" is not two variables. Write them as in age:sex')
        return pairs


class Screen(Schema):
    """Tests each clinical variable alone, then adds those that passed one at a time, by likelihood ratio."""

    model_config = ConfigDict(title="Screen clinical variables")
    stage: ClassVar[int] = SCREEN
    step: Literal["screen"] = "screen"
    univariable_p: float = _option(0.2, "Univariable p", "A variable needs a smaller p alone.", gt=0, le=1)
    stepwise_p: float = _option(0.157, "Stepwise p", "And a smaller p beside those already in.", gt=0, le=1)


class Combine(Schema):
    """Logistic or Cox regression on the clinical variables and the cross-fitted Rad-score."""

    model_config = ConfigDict(title="Combine with clinical variables")
    stage: ClassVar[int] = COMBINE
    step: Literal["combine"] = "combine"
    penalty: LastPenalty = _option("prior", "Penalty", f"Prior shrinks as far as the evidence is weak. {_PENALTIES}")


Selector = Fixed | Prune | Mrmr | LassoSelection | RepeatedLasso | Undersample
Classifier = Lasso | Logistic | Discriminant | Svm | Trees | SignedSum | Weights
ClinicalStep = ClinicalTerms | Screen | Combine
AnyStep = Reliability | Impute | Transform | Harmonise | Selector | Classifier | Blend | Calibrate | ClinicalStep
Step = Annotated[AnyStep, Field(discriminator="step")]
STEPS: dict[str, type[AnyStep]] = {kind.model_fields["step"].default: kind for kind in get_args(AnyStep)}


def runs_for(step: AnyStep, timed: bool) -> bool:
    """Whether the step has a form for a time to an event, or else for classes."""
    return not isinstance(step, Undersample | Discriminant | Svm if timed else SignedSum)


def lighter(step: AnyStep) -> AnyStep:
    """The step with less averaging, for the many fits that only cross-fit a score or give an interval."""
    if isinstance(step, RepeatedLasso):
        return step.model_copy(update={"repeats": min(step.repeats, 3)})
    if isinstance(step, Trees):
        return step.model_copy(update={"count": min(step.count, 50)})
    if isinstance(step, LassoTuning):
        return step.model_copy(update={"folds": min(step.folds, 5)})
    if isinstance(step, Svm | Undersample):
        return step.model_copy(update={"folds": min(step.folds, 3)})
    return step
