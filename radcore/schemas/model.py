"""The model file. It holds no patient's id or row, unless ``holds_patient_rows`` says so."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from radcore.domain.columns import is_radiomic, split_series
from radcore.domain.dataset import Outcome
from radcore.domain.findings import Refusal
from radcore.domain.names import listed, name_key
from radcore.domain.predictions import PredictionKind
from radcore.domain.threshold import check_threshold_applies
from radcore.domain.variables import Variable, enhancement_among
from radcore.schemas.arrays import ArraySchema, IndexVector, Matrix, Vector, require
from radcore.schemas.base import Schema
from radcore.schemas.fitted import Predictor, Steps
from radcore.schemas.plan import Enhancement, MeasurementPlan
from radcore.schemas.settings import Settings

MODEL_FORMAT = 2
QUANTILE_STEPS = 20

# The roles of a model's predictors. That of one series alone is SERIES followed by the series' name.
COMBINED, CLINICAL, RADIOMICS, SIZE, SERIES = "combined", "clinical", "radiomics", "size", "series:"
CLASSIFIER = "classifier"  # a user's own, which is validated and never saved


def role_title(role: str) -> str:
    if role.startswith(SERIES):
        return f"Radiomics, {role.removeprefix(SERIES)}"
    return "Size only" if role == SIZE else role.capitalize()


class Card(Schema):
    """What a reader must know before using a risk. All of it is plain text."""

    title: str
    event: str
    population: str
    condition: str = ""  # a sentence, where it learnt from some of the outcome's classes only
    method: str = ""
    limits: tuple[str, ...] = ()
    credit: str = ""

    @property
    def made_for(self) -> str:
        """The population and any condition, to follow "Made for" or "in"."""
        return f"{self.population}. {self.condition}".rstrip(". ")


class Distribution(ArraySchema):
    """A number in the training cohort. ``quantiles`` run from the least to the greatest in steps of 5%."""

    quantiles: Vector
    mean: float
    sd: float = Field(ge=0)

    @model_validator(mode="after")
    def _has_each_quantile(self) -> Self:
        require(len(self.quantiles) == QUANTILE_STEPS + 1, f"it needs {QUANTILE_STEPS + 1} quantiles")
        return self

    @property
    def median(self) -> float:
        return float(self.quantiles[QUANTILE_STEPS // 2])


class Input(Schema):
    """A value that the model reads. A category's value is the index of its level.

    A trained model knows a number's ``distribution`` and a category's ``shares``; a published formula knows neither.
    ``span`` is the range that the model was made for. Adapting to a centre maps a value to value x scale + shift.
    """

    variable: Variable
    kind: Literal["clinical", "feature"]
    span: tuple[float, float] | None = None
    distribution: Distribution | None = None
    shares: tuple[float, ...] = ()
    scale: float = 1.0
    shift: float = 0.0

    @model_validator(mode="after")
    def _is_a_number_or_a_category(self) -> Self:
        levels = self.variable.levels
        require(levels or (self.span and self.span[0] <= self.span[1]), "a number needs its least and greatest value")
        require(len(self.shares) in (0, len(levels)), "it needs a share for each level")
        return self

    @property
    def name(self) -> str:
        return self.variable.name


class JointDistribution(ArraySchema):
    """The main axes of the training cohort, to measure how far a case lies from it. Past ``limit`` is far outside."""

    inputs: tuple[str, ...] = Field(min_length=1)
    pivot: Vector
    width: Vector
    centre: Vector
    axes: Matrix  # axes x inputs
    variances: Vector
    other_variance: float = Field(gt=0)
    limit: float = Field(gt=0)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        count = len(self.inputs)
        require(len(self.pivot) == len(self.width) == len(self.centre) == count, "it needs a number for each input")
        require(self.axes.shape == (len(self.variances), count), "its axes do not fit its inputs")
        require((self.variances > 0).all() and (self.width > 0).all(), "a spread is not above 0")
        return self


class Curves(ArraySchema):
    """One class against the rest, read at each of ``thresholds``, so that no patient's risk shows."""

    event: str
    thresholds: Vector
    sensitivity: Vector
    specificity: Vector
    net_benefit: Vector
    treat_all: Vector
    predicted: Vector  # with ``observed``, the smooth calibration curve; empty where all risks are equal
    observed: Vector

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        lengths = map(len, (self.thresholds, self.sensitivity, self.specificity, self.net_benefit, self.treat_all))
        require(len(set(lengths)) == 1 and len(self.predicted) == len(self.observed), "its curves differ in length")
        return self


class Performance(Schema):
    """``curves`` has the event of two classes, or each class of more. They and the AUC are by any ``horizon``."""

    kind: PredictionKind
    scheme: str
    auc: float = Field(ge=0, le=1)
    auc_ci: tuple[float, float]
    curves: tuple[Curves, ...]
    horizon: float | None = None
    c_index: float | None = Field(None, ge=0, le=1)
    c_index_ci: tuple[float, float] | None = None


class Origin(Schema):
    """Where the numbers came from."""

    data: Literal["real", "synthetic", "published"]
    patients: int = 0
    class_counts: tuple[int, ...] = ()
    recipe: str = ""
    seed: int | None = None
    radcore: str
    modalities: dict[str, str] = Field(default_factory=dict)  # by series; the only series is ""
    units: dict[str, str] = Field(default_factory=dict)  # of the images, for each series that stated one


class Sketch(ArraySchema):
    """A one-way digest of ``bits`` bits for each lesion, from ``features`` that were written with ``decimals``.

    ``steps`` lead from one digest to the next in rising order, so nothing is left of the order of the rows.
    """

    features: tuple[str, ...] = Field(min_length=1, max_length=10)
    decimals: tuple[Annotated[int, Field(ge=0, le=6)], ...]
    salt: int = Field(ge=0, lt=2**32)
    bits: int = Field(ge=1, le=62)
    steps: IndexVector

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        require(len(self.decimals) == len(self.features), "it needs the decimals of each feature")
        return self


class SeenCohort(Schema):
    """A cohort that a model learnt from. It has no sketches where its values could be guessed from them."""

    patients: int = Field(0, ge=0)  # 0 where not known, as for a published formula
    with_outcomes: bool = True
    class_counts: tuple[int, ...] = ()  # of a recalibration; the training cohort's are in the origin
    sketches: tuple[Sketch, ...] = Field((), max_length=10)


class SelfCheck(ArraySchema):
    """Made-up cases (rows, in the order of the inputs) and what they first gave, with risks by any ``horizons``."""

    cases: Matrix
    horizons: tuple[float, ...] = ()
    results: Vector


class Model(Schema):
    """``predictors[main]`` gives the risk, its ``refits`` on bootstrapped patients the interval, and the rest compare.

    ``changes`` says what made each version after the first. ``threshold`` is the risk from which to act, and is None
    until someone chooses it. ``cohorts`` are the training cohort and those that later versions were fitted to.
    """

    format: Literal[2] = 2
    card: Card
    outcome: Outcome
    origin: Origin
    plan: MeasurementPlan = Field(default_factory=MeasurementPlan)
    changes: tuple[str, ...] = ()
    cohorts: tuple[SeenCohort, ...] = Field(default_factory=lambda: (SeenCohort(),), min_length=1, max_length=100)
    threshold: float | None = Field(None, gt=0, lt=1)
    threshold_source: str = ""  # who chose it, as a phrase
    main: str
    inputs: tuple[Input, ...] = Field(max_length=100_000)
    predictors: dict[str, Predictor] = Field(max_length=100)
    performance: dict[str, Performance] = Field(default_factory=dict)
    rad_scores: tuple[Distribution, ...] = ()  # of the main predictor, in the training cohort
    incidence: Steps | None = None  # the training cohort's own risk over time
    joint: JointDistribution | None = None
    feature_reach: float | None = Field(None, gt=0, le=10)  # a feature is far outside by this share of its range
    self_check: SelfCheck | None = None
    refits: tuple[Predictor, ...] = Field((), max_length=2000)

    def __repr_args__(self) -> list[tuple[str, object]]:
        return [("title", self.card.title), ("event", self.card.event), ("synthetic", self.synthetic)]

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        require(self.main in self.predictors, f"it has no predictor '{self.main}'")
        classes, known = self.outcome.classes, {entry.name for entry in self.inputs}
        require(len(set(classes)) == len(classes) >= 2, "it needs two or more different classes")
        require(self.threshold is None or len(classes) == 2, "only a model of two classes has a threshold")
        require(len(known) == len(self.inputs), "two inputs have one name")
        if timing := self.outcome.timing:
            require(len(classes) == 2 and min(timing.horizons, default=0) > 0, "a time needs an event and a horizon")
        for predictor in (*self.predictors.values(), *self.refits):
            require(len(predictor.regression.intercepts) == len(classes) - 1, "a predictor has other classes")
            require(bool(predictor.baseline) == bool(self.outcome.timing), "a time to an event needs a baseline hazard")
            require(known.issuperset(predictor.inputs), "a predictor reads a value that is not among the inputs")
        require(not self.joint or known.issuperset(self.joint.inputs), "the joint distribution has unknown inputs")
        require(not self.self_check or self.self_check.cases.shape[1] == len(known), "self-checks lack inputs")
        return self

    @property
    def predictor(self) -> Predictor:
        return self.predictors[self.main]

    @property
    def version(self) -> int:
        return len(self.changes) + 1

    @property
    def synthetic(self) -> bool:
        return self.origin.data == "synthetic"

    @property
    def knows_cohort(self) -> bool:
        """Whether it holds its training cohort's distributions, which a published formula does not."""
        return all(entry.distribution or entry.shares for entry in self.inputs)

    @property
    def holds_patient_rows(self) -> bool:
        return any(predictor.holds_patient_rows for predictor in (*self.predictors.values(), *self.refits))

    def inputs_of(self, role: str | None = None) -> tuple[Input, ...]:
        """What one predictor needs, the main one by default. The other inputs serve companions and the interval."""
        needed = set(self.predictors[role or self.main].inputs)
        return tuple(entry for entry in self.inputs if entry.name in needed)

    @property
    def needed_variables(self) -> list[Variable]:
        """The clinical variables that the risk reads."""
        return [entry.variable for entry in self.inputs_of() if entry.kind == "clinical"]

    @property
    def needed_features(self) -> list[str]:
        """The features that the risk reads, in its Rad-score or as terms of their own."""
        return [entry.name for entry in self.inputs_of() if entry.kind == "feature"]

    @property
    def reads_images(self) -> bool:
        """Whether the risk depends on something measured on a scan."""
        measured = self.needed_features or enhancement_among(self.needed_variables)
        return bool(measured) or any(is_radiomic(variable.name) for variable in self.needed_variables)

    @property
    def sketched_features(self) -> list[str]:
        """The features by which it recognises the lesions that it has seen. No risk needs them."""
        return sorted({name for cohort in self.cohorts for sketch in cohort.sketches for name in sketch.features})

    @property
    def needed_series(self) -> list[str]:
        """The series whose features the risk reads. A model of one series calls it ""."""
        return sorted({split_series(name)[0] for name in self.needed_features})

    @property
    def feature_series(self) -> list[str]:
        """Also those that only the interval and the companions read."""
        return sorted({split_series(entry.name)[0] for entry in self.inputs if entry.kind == "feature"})

    @property
    def known_series(self) -> list[str]:
        """Also those that only enhancement is measured on."""
        order, own = self.plan.enhancement if self.enhancement_variable else None, self.feature_series
        return own + [name for name in (order.operands if order else ()) if name_key(name) not in map(name_key, own)]

    @property
    def risk_of(self) -> str:
        """The words that follow "Risk of", with any horizon."""
        return self.card.event + self.outcome.by_when

    def at(self, horizon: float | None) -> Self:
        """The model giving risks by ``horizon``. Its threshold holds for its own horizon alone."""
        if horizon is None or horizon == self.outcome.horizon:
            return self
        if (timing := self.outcome.timing) is None:
            message = f"The model gives the risk of {self.card.event}, with no time to it."
            raise Refusal("no-horizon", "Horizon", message, "Leave the horizon out.")
        if not (horizon in timing.horizons or 0 < horizon <= timing.longest):
            reach = f"up to {timing.span(timing.longest)}, as far as its patients were followed"
            known = reach if timing.longest else f"by {listed(map(timing.span, sorted(timing.horizons)))} only"
            subject = f"The horizon of {timing.span(horizon)}"
            raise Refusal("horizon-unsupported", subject, f"The model gives risks {known}.", "Choose another horizon.")
        timing = replace(timing, horizons=tuple(dict.fromkeys([float(horizon), *timing.horizons])))
        return self.with_threshold(None, "").model_copy(update={"outcome": replace(self.outcome, timing=timing)})

    def with_threshold(self, threshold: float | None, source: str) -> Self:
        """With the risk from which to act, or with none. Its risks stay as they are."""
        check_threshold_applies(threshold, self.outcome)
        return self.model_copy(update={"threshold": threshold, "threshold_source": source if threshold else ""})

    def with_stated(self, settings: Mapping[str, Settings], enhancement: Enhancement | None = None) -> Self:
        """With what its table did not record of how its inputs were measured."""
        return self.model_copy(update={"plan": self.plan.completed(settings, enhancement)})

    @property
    def enhancement_variable(self) -> Variable | None:
        """The variable that two phases can give."""
        return enhancement_among(entry.variable for entry in self.inputs)
