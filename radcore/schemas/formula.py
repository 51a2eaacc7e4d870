"""A published logistic formula, as a user enters it."""

from typing import Self

from pydantic import Field, model_validator

from radcore.domain.levels import level_key
from radcore.domain.names import name_key
from radcore.domain.variables import Transform
from radcore.schemas.arrays import require
from radcore.schemas.base import Schema


class FormulaTerm(Schema):
    """A number has a ``coefficient`` and a ``range``. A category has ``levels``, each with its coefficient."""

    name: str = Field(min_length=1, title="Name", description="The column that holds it, or what --set calls it.")
    label: str = Field("", title="Label")
    unit: str = Field("", title="Unit")
    coefficient: float | None = Field(None, title="Coefficient", description="Log-odds for each unit.")
    per: float = Field(1.0, gt=0, title="Per", description="The units that the coefficient is for, as in per 10 years.")
    transform: Transform = Field("linear", title="Transform", description="The log is the natural one.")
    range: tuple[float, float] | None = Field(None, title="Range", description="The values that it was made for.")
    minimum: float | None = Field(None, title="Least possible", description="A value below it is refused.")
    maximum: float | None = Field(None, title="Greatest possible", description="A value above it is refused.")
    coded_as: str = Field("", title="Coded as", description="A column that holds it already transformed and divided.")
    levels: dict[str, float] = Field(default_factory=dict, title="Levels", description="The reference has 0.")

    @model_validator(mode="after")
    def _is_a_number_or_a_category(self) -> Self:
        if self.levels:
            require(self.coefficient is None and not self.range, "a category has no coefficient or range of its own")
            require(not self.coded_as, "only a number can be coded")
            require(self.minimum is None and self.maximum is None, "only a number has a minimum or a maximum")
            require(len(set(map(level_key, self.levels))) == len(self.levels) > 1, "it needs two different levels")
            return self
        require(self.coefficient is not None and self.range, "give a coefficient and a range, or levels")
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
    intercept: float = Field(title="Intercept")
    terms: tuple[FormulaTerm, ...] = Field(min_length=1, max_length=200)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [name_key(name) for term in self.terms for name in (term.name, term.coded_as) if name]
        require(len(set(names)) == len(names), "two terms have one name")
        return self
