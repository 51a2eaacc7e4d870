"""A published logistic or Cox formula, as a user enters it."""

import math
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from radcore.domain.findings import Refusal
from radcore.domain.follow_up import DAYS_IN, unit_of_time
from radcore.domain.levels import level_key
from radcore.domain.names import name_key
from radcore.domain.numerals import read_numeral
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
    """A number has a ``coefficient`` and a ``range``. A category has ``levels``, each with its coefficient.

    In a Cox formula, ``hazard_ratio`` and ``hazard_ratios`` may stand for those two.
    """

    name: str = Field(
        min_length=1, title="Name", description="What it is called. A column of this name is found by itself."
    )
    label: str = Field("", title="Label")
    unit: str = Field("", title="Unit")
    coefficient: Number | None = Field(
        None, title="Coefficient", description="Log-odds, or log hazard ratio, for each unit."
    )
    hazard_ratio: Number | None = Field(None, gt=0, title="Hazard ratio", description="For each unit.")
    centre: Number | None = Field(
        None, title="Centred at", description="The value that adds nothing, as 60 in (age − 60)."
    )
    per: Number = Field(
        1.0, gt=0, title="Per", description="The units that the coefficient is for, as in per 10 years."
    )
    transform: Transform = Field("linear", title="Transform", description="The log is the natural one.")
    range: tuple[Number, Number] | None = Field(None, title="Range", description="The values that it was made for.")
    minimum: Number | None = Field(None, title="Least possible", description="A value below it is refused.")
    maximum: Number | None = Field(None, title="Greatest possible", description="A value above it is refused.")
    coded_as: str = Field("", title="Coded as", description="A column that holds it already transformed and divided.")
    levels: dict[str, Number] = Field(default_factory=dict, title="Levels", description="The reference has 0.")
    hazard_ratios: dict[str, Number] = Field(
        default_factory=dict, title="Hazard ratios", description="The reference level has 1."
    )

    @field_validator("levels", "hazard_ratios", mode="before")
    @classmethod
    def _are_named(cls, levels: Any) -> Any:
        require(not isinstance(levels, dict) or all(levels), "write each level as name = number")
        return levels

    @model_validator(mode="after")
    def _is_a_number_or_a_category(self) -> Self:
        both = (self.levels and self.hazard_ratios) or (self.coefficient is not None and self.hazard_ratio)
        require(not both, "give coefficients or hazard ratios, not both")
        require(min(self.hazard_ratios.values(), default=1) > 0, "a hazard ratio is above 0, and the reference's is 1")
        if levels := self.by_level:
            require(self.slope is None and not self.range, "a category has no coefficient or range of its own")
            require(not self.coded_as, "only a number can be coded")
            require(self.centre is None, "only a number can be centred")
            require(self.minimum is None and self.maximum is None, "only a number has a minimum or a maximum")
            require(len(set(map(level_key, levels))) == len(levels) > 1, "it needs two different levels")
            return self
        require(self.slope is not None or self.range, "give a coefficient and a range, or levels")
        require(self.slope is not None, "give its coefficient")
        require(self.range, "give both ends of the range of values that the formula was made for")
        least, greatest = self.range or (0, 0)
        require(least < greatest, "its range must go from the least value to the greatest")
        require(self.transform != "log" or least > 0, "the range of a logarithm must start above 0")
        require(self.transform != "sqrt" or least >= 0, "the range of a square root cannot start below 0")
        require(self.minimum is None or self.minimum <= least, "its range starts below its minimum")
        require(self.maximum is None or self.maximum >= greatest, "its range ends above its maximum")
        require(self.transform == "linear" or (self.minimum or 0) >= 0, "a negative number has no root or logarithm")
        has_transform = self.transform == "linear" or self.centre is None or least <= self.centre <= greatest
        require(has_transform, "centre it at a value within its range, before any root or logarithm is taken")
        return self

    @property
    def slope(self) -> float | None:
        """A number's coefficient, however it was given."""
        return math.log(self.hazard_ratio) if self.hazard_ratio else self.coefficient

    @property
    def by_level(self) -> dict[str, float]:
        """A category's coefficients, however they were given."""
        return self.levels or {level: math.log(ratio) for level, ratio in self.hazard_ratios.items()}


def _as_share(value: Any) -> Any:
    is_percentage = isinstance(value, str) and isinstance(number := _as_number(value.removesuffix("%")), float)
    return round(number / 100, 12) if is_percentage and value.endswith("%") else _as_number(value)


class Baseline(Schema):
    """A Cox formula's ``survival`` or ``cumulative_hazard`` by time, at the ``mean_linear_predictor``."""

    unit: Literal["days", "weeks", "months", "years"] = Field(title="Time unit")
    survival: dict[str, Annotated[float, BeforeValidator(_as_share)]] = Field(
        default_factory=dict,
        max_length=12,
        title="Baseline survival",
        description="The share still free of the event, at each time that the paper gives.",
        examples=["time = survival, as in 5 = 0.80"],
    )
    cumulative_hazard: dict[str, Number] = Field(
        default_factory=dict,
        max_length=12,
        title="Or the cumulative hazard",
        examples=["time = hazard, as in 5 = 0.22"],
    )
    mean_linear_predictor: Number | None = Field(
        None,
        title="Mean linear predictor",
        description="What the paper subtracts from the sum of the terms. Type 0 if it subtracts nothing.",
    )
    horizon: Number | None = Field(
        None,
        title="Main horizon",
        description="The time whose risk comes first and has the threshold. Default: the last.",
    )

    @field_validator("unit", mode="before")
    @classmethod
    def _in_any_spelling(cls, unit: Any) -> Any:
        return unit_of_time(unit) or unit if isinstance(unit, str) else unit

    @field_validator("survival", "cumulative_hazard", mode="before")
    @classmethod
    def _has_times(cls, values: Any) -> Any:
        if isinstance(values, dict):
            require(all(values), "write each line as time = number")
            # TOML reads the bare key 0.5 as a table within a table.
            require(dict not in map(type, values.values()), 'put a time that has decimals in quotes, as in "0.5" = 0.9')
        return values

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        require(self.survival or self.cumulative_hazard, "give the survival at one time or more, as in 5 = 0.80")
        require(not (self.survival and self.cumulative_hazard), "give the survival or the cumulative hazard, not both")
        hazards = self.hazards
        require(len(hazards) == len(self.survival or self.cumulative_hazard), "a time is given twice")
        require(min(hazards.values()) > 0, "a cumulative hazard is above 0")
        for (early, first), (late, second) in pairwise(hazards.items()):
            change = "the survival rises" if self.survival else "the cumulative hazard falls"
            hint = " If these are risks, give 1 less each" if self.survival else ""
            require(first <= second, f"{change} from {early:g} to {late:g} {self.unit}, which cannot be.{hint}")
        require(self.horizon is None or self.horizon in hazards, "the main horizon must be one of its times")
        return self

    @property
    def hazards(self) -> dict[float, float]:
        """The cumulative hazard by time, in order. Survivals that are all above 1 are percentages."""
        whole = 100 if min(self.survival.values(), default=0) > 1 else 1
        for value in self.survival.values():
            require(0 < value < whole, f"a survival lies between 0 and 1, as 0.95 or 95% does, and {value:g} does not")
        given = self.cumulative_hazard or {time: -math.log(value / whole) for time, value in self.survival.items()}
        return dict(sorted((self._time(time), hazard) for time, hazard in given.items()))

    def _time(self, text: str) -> float:
        """A time in ``unit``, though it may state another."""
        numeral = read_numeral(text)
        stated = numeral.unit if numeral else ""
        unit = unit_of_time(stated) if stated else self.unit
        time = _as_number(text.strip().removesuffix(stated))
        require(unit and isinstance(time, float) and time > 0, f'"{text}" is not a time, such as 5 or 6 months')
        return round(time * DAYS_IN[unit] / DAYS_IN[self.unit], 9)


class Formula(Schema):
    """The log-odds of ``event`` are the intercept plus the terms. A Cox formula has a ``baseline`` instead."""

    title: str = Field(min_length=1, title="Title")
    event: str = Field(min_length=1, title="Event", description="What the risk is of.")
    population: str = Field(min_length=1, title="Population", description="Whom it was made for.")
    credit: str = Field("", title="Source", description="Where it was published.")
    limits: tuple[str, ...] = Field((), title="Limits")
    threshold: str | float | None = Field(None, title="Threshold", description="The risk to act from: 20% or 0.2.")
    intercept: Number | None = Field(None, title="Intercept")
    baseline: Baseline | None = Field(None, title="Baseline")
    terms: tuple[FormulaTerm, ...] = Field(min_length=1, max_length=200)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [name_key(name) for term in self.terms for name in (term.name, term.coded_as) if name]
        require(len(set(names)) == len(names), "two terms have one name")
        return self

    @model_validator(mode="after")
    def _is_logistic_or_cox(self) -> Self:
        if (baseline := self.baseline) is None:
            require(not self.has_hazard_ratios, "hazard ratios need a baseline survival")
            require(self.intercept is not None, "the intercept is missing")
            return self
        require(self.intercept is None, "a Cox formula has no intercept: give its baseline a mean linear predictor")
        centres = [term.centre for term in self.terms if term.range]
        require(
            baseline.mean_linear_predictor is not None or (centres and None not in centres),
            "say whose baseline this is: give the mean linear predictor that the paper subtracts (0 if it subtracts "
            "nothing), or centre every number at its reference value",
        )
        is_named = baseline.horizon or len(baseline.hazards) == 1
        require(is_named or not self.threshold, "a threshold is for one time, so give the main horizon")
        for term in self.terms:
            is_ratios = 1 in term.levels.values() and min(term.levels.values()) > 0
            require(not is_ratios, f"the reference level of {term.name} has 1, so enter these as hazard ratios")
        return self

    @property
    def has_hazard_ratios(self) -> bool:
        return any(term.hazard_ratio or term.hazard_ratios for term in self.terms)
