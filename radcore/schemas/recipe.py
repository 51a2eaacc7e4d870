"""A recipe: the steps that learn a model, and how that model is validated."""

import tomllib
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from radcore.domain.findings import Refusal
from radcore.domain.resources import MODELS_FOLDER
from radcore.schemas.arrays import require
from radcore.schemas.base import Schema, SchemaT, parse
from radcore.schemas.fitted import LesionRuleName
from radcore.schemas.steps import (
    CLASSIFY,
    SELECT,
    AnyStep,
    Blend,
    Calibrate,
    Classifier,
    ClinicalTerms,
    Combine,
    LastPenalty,
    Selector,
    Step,
)

DEFAULT_RECIPE = "standard"
Scheme = Literal["cross-validation", "split", "temporal", "centre", "optimism"]
StepT = TypeVar("StepT", bound=AnyStep)


class Validation(Schema):
    """How a recipe is judged. No scheme ever splits a patient."""

    scheme: Scheme = Field(
        "cross-validation",
        title="Scheme",
        description="Repeated nested cross-validation, a random or later test set, test centres, or optimism.",
    )
    folds: int = Field(5, ge=2, le=50, title="Folds", description="Fewer if a class is too small.")
    repeats: int = Field(5, ge=1, le=100, title="Repeats", description="Of the cross-validation, on new folds.")
    test_from: str = Field("", title="Test from", description="The test set's first date. Empty means by share.")
    test_share: float = Field(0.3, gt=0, lt=1, title="Test share", description="Of the patients, such as 0.3.")
    test_centres: tuple[str, ...] = Field((), title="Test centres", description="None means each in turn.")
    refits: int = Field(
        100, ge=0, le=2000, title="Bootstrap refits", description="For stability ranges, and for optimism."
    )
    permutations: int = Field(0, ge=0, le=100_000, title="Permutations", description="Runs on shuffled outcomes.")
    statistic: Literal["auc", "balanced accuracy"] = Field(
        "auc", title="Permutation statistic", description="What the permutation test compares."
    )
    audit: bool = Field(False, title="Leakage audit", description="Also run the protocol as written, for contrast.")


class Grouping(Schema):
    """Makes two classes from an outcome that has more. Rows in neither list are left out."""

    event_name: str = Field(title="Event", description="What the risk is of.")
    event: tuple[str, ...] = Field(min_length=1, title="Event values", description="* stands for any text.")
    other_name: str = Field(title="Other class", description="What the event is told apart from.")
    other: tuple[str, ...] = Field(min_length=1, title="Other values", description="* alone is all the rest.")
    among: str = Field("", title="Both together", description="Said beside each risk if other rows are left out.")

    def condition(self, kept: str) -> str:
        """What a model must say of itself when it learnt from the classes ``kept`` alone."""
        return f"It holds for {self.among or kept} only."


class Protocol(Schema):
    """The evaluation as a paper describes it, leaks and all. Only the leakage audit runs it."""

    description: str = "Features are chosen on all rows; only the classifier is then cross-validated, by row."
    leaky: bool = Field(True, description="Selection sees all rows, and folds ignore patients. Else it is sound.")
    training_share: float = Field(1.0, gt=0, le=1, description="The share of rows, drawn at random, that it uses.")
    folds: int = Field(5, ge=2, le=50)


class Recipe(Schema):
    name: str = Field("custom", title="Name")
    title: str = Field("", title="Title")
    description: str = Field("", title="Description")
    choices: tuple[str, ...] = Field((), title="Choices", description="What was chosen where a paper is silent.")
    limits: tuple[str, ...] = Field((), title="Limits", description="Sentences for the card of each model made.")
    needs: Literal["classes", "times"] | None = Field(
        None, title="Outcome", description="The one kind of outcome that it is for. Empty means either."
    )
    compare_series: bool = Field(False, title="Compare series", description="Also fit each series or phase alone.")
    lesions: LesionRuleName | None = Field(
        None, title="Lesions", description="Which of a patient's lesions give their risk, where the outcome is theirs."
    )
    grouping: Grouping | None = None
    steps: tuple[Step, ...] = Field(min_length=1, max_length=30)
    validation: Validation = Field(default_factory=Validation)
    protocol: Protocol = Field(default_factory=Protocol)

    @model_validator(mode="after")
    def _steps_make_a_model(self) -> Self:
        for first, second in pairwise(self.steps):
            require(first.stage <= second.stage, f"the step '{second.step}' must come before '{first.step}'")
            require(first.stage != second.stage or first.stage in (SELECT, CLASSIFY), f"'{first.step}' is there twice")
        require(self.classifiers or self.find(Combine), "it needs a classifier, such as 'lasso', or 'combine'")
        require(self.classifiers or not self.selectors, "selected features need a classifier, such as 'logistic'")
        require(len(self.classifiers) < 2 or self.find(Blend), "several classifiers need a 'blend' step")
        return self

    def find(self, kind: type[StepT]) -> StepT | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    @property
    def selectors(self) -> list[Selector]:
        return [step for step in self.steps if isinstance(step, Selector)]

    @property
    def classifiers(self) -> list[Classifier]:
        return [step for step in self.steps if isinstance(step, Classifier)]

    @property
    def last_penalty(self) -> LastPenalty:
        """The penalty of the regression that gives the risk. A ``calibrate`` step alone is Firth's."""
        if combine := self.find(Combine):
            return combine.penalty
        return "firth" if self.find(Calibrate) else "prior"

    def validated_by(self, **changes: object) -> Self:
        """With these fields of its validation changed. None changes nothing."""
        given = {key: value for key, value in changes.items() if value is not None}
        for key, scheme in (("test_from", "temporal"), ("test_centres", "centre")):
            if given.get(key):
                given.setdefault("scheme", scheme)
        if "test_share" in given and self.validation.scheme != "temporal":
            given.setdefault("scheme", "split")
        validation = parse(Validation, self.validation.model_dump() | given, "Validation")
        return self.model_copy(update={"validation": validation})

    def with_terms(
        self,
        splines: str | Sequence[str] | None = None,
        interactions: str | Sequence[str | Sequence[str]] | None = None,
        knots: int | None = None,
    ) -> Self:
        """With more splines and interactions. Text may list several with commas, and a pair is ``age:sex``."""

        def items(given: str | Sequence[Any] | None) -> list[Any]:
            entries = [given] if isinstance(given, str) else given or ()
            parts = (entry.split(",") if isinstance(entry, str) else [entry] for entry in entries)
            return [part.strip() if isinstance(part, str) else part for group in parts for part in group if part]

        if not (splines or interactions or knots is not None):
            return self
        step = self.find(ClinicalTerms) or ClinicalTerms()
        changes = {
            "splines": [*step.splines, *items(splines)],
            "interactions": [*step.interactions, *items(interactions)],
            "knots": step.knots if knots is None else knots,
        }
        step = parse(ClinicalTerms, step.model_dump() | changes, "The recipe")
        if knots is not None and not step.splines:
            raise Refusal("knots-alone", "Knots", "No variable has a spline.", "Name the numbers that may curve.")
        steps = sorted([step, *(one for one in self.steps if one.stage != step.stage)], key=lambda one: one.stage)
        added = " and ".join(name for name in ("splines", "interactions") if getattr(step, name))
        return self.model_copy(
            update={"steps": tuple(steps), "description": f"{self.description} It adds {added}.".strip()}
        )

    def to_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.model_dump(exclude_none=True))


def builtin_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted((MODELS_FOLDER / "recipes").glob("*.toml"))}


def load_recipe(source: str | Path | Recipe | None = None) -> Recipe:
    """A shipped recipe by name, or a TOML file."""
    if isinstance(source, Recipe):
        return source
    path = builtin_recipes().get(str(source or DEFAULT_RECIPE).lower(), Path(source or ""))
    if not path.is_file():
        remedy = f"Name a TOML file, or one of: {', '.join(builtin_recipes())}."
        raise Refusal("unknown-recipe", str(source), "There is no such recipe.", remedy)
    return parse_toml(Recipe, path.read_bytes(), path.name)


def parse_toml(schema: type[SchemaT], content: bytes, subject: str) -> SchemaT:
    try:
        data = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Refusal("invalid-toml", subject, f"It is not TOML: {error}.", "Correct it and try again.") from None
    return parse(schema, data, subject, from_file=True)
