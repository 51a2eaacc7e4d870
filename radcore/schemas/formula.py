"""A published logistic formula, as a user enters it."""

from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from radcore.domain.findings import Refusal
from radcore.domain.levels import level_key
from radcore.domain.names import name_key
from radcore.domain.values import parse_number
from radcore.domain.variables import Transform
from radcore.schemas.arrays import require
from radcore.schemas.base import Schema


def _as_number(value: Any) -> Any:
    with suppress(Refusal):  # text that is left is refused with its field's name
        return parse_number(value) if isinstance(value, str) else value
    return value


Number = Annotated[float, BeforeValidator(_as_number)]


class FormulaTerm(Schema):
    """A number has a ``coefficient`` and a ``range``. A category has ``levels``, each with its coefficient."""

    name: str = Field(
        min_length=1, title="Name", description="What it is called. A column of this name is found by itself."
    )
    label: str = Field("", title="Label")
    unit: str = Field("", title="Unit")
    coefficient: Number | None = Field(None, title="Coefficient", description="Log-odds for each unit.")
    per: Number = Field(
        1.0, gt=0, title="Per", description="The units that the coefficient is for, as in per 10 years."
    )
    transform: Transform = Field("linear", title="Transform", description="The log is the natural one.")
    range: tuple[Number, Number] | None = Field(None, title="Range", description="The values that it was made for.")
    minimum: Number | None = Field(None, title="Least possible", description="A value below it is refused.")
    maximum: Number | None = Field(None, title="Greatest possible", description="A value above it is refused.")
    coded_as: str = Field("", title="Coded as", description="A column that holds it already transformed and divided.")
    levels: dict[str, Number] = Field(default_factory=dict, title="Levels", description="The reference has 0.")

    @field_validator("levels", mode="before")
    @classmethod
    def _are_named(cls, levels: Any) -> Any:
        require(not isinstance(levels, dict) or all(levels), "write each level as name = number")
        return levels

    @model_validator(mode="after")
    def _is_a_number_or_a_category(self) -> Self:
        if self.levels:
            require(self.coefficient is None and not self.range, "a category has no coefficient or range of its own")
            require(not self.coded_as, "only a number can be coded")
            require(self.minimum is None and self.maximum is None, "only a number has a minimum or a maximum")
            require(len(set(map(level_key, self.levels))) == len(self.levels) > 1, "it needs two different levels")
            return self
        require(self.coefficient is not None or self.range, "give a coefficient and a range, or levels")
        require(self.coefficient is not None, "give its coefficient")
        require(self.range, "give both ends of the range of values that the formula was made for")
        least, greatest = self.range or (0, 0)
        require(least < greatest, "its range must go from the least value to the greatest")
        require(self.transform != "log" or least > 0, "the range of a logarithm must start above 0")
        require(self.transform != "sqrt" or least >= 0, "the range of a square root cannot start below 0")
        require(self.minimum is None or self.minimum <= least, "its range starts below its minimum")
        require(self.maximum is None or self.maximum >= greatest, "its range ends above its maximum")
        require(self.transform == "linear" or (self.minimum or 0) >= 0, "a negative number has no root or logarithm")
        return self


class Formula(Schema):
    """The log-odds of ``event`` are the intercept plus the terms."""

    title: str = Field(min_length=1, title="Title")
    event: str = Field(min_length=1, title="Event", description="What the risk is of.")
    population: str = Field(min_length=1, title="Population", description="Whom it was made for.")
    credit: str = Field("", title="Source", description="Where it was published.")
    limits: tuple[str, ...] = Field((), title="Limits")
    threshold: str | float | None = Field(None, title="Threshold", description="The risk to act from: 20% or 0.2.")
    intercept: Number = Field(title="Intercept")
    terms: tuple[FormulaTerm, ...] = Field(min_length=1, max_length=200)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [name_key(name) for term in self.terms for name in (term.name, term.coded_as) if name]
        require(len(set(names)) == len(names), "two terms have one name")
        return self
