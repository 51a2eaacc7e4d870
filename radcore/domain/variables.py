"""Clinical variables."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Transform = Literal["linear", "log", "sqrt"]
LimitRule = Literal["beyond", "at"]


@dataclass(frozen=True)
class Coding:
    """A paper's own column for a number, which holds its ``transform`` divided by ``per``."""

    name: str
    transform: Transform = "linear"
    per: float = 1.0

    def decoded(self, coded: Any) -> Any:
        """A number or an array, in the variable's unit. A negative root stays negative, and so out of range."""
        value = coded * self.per
        if self.transform == "linear":
            return value
        return np.exp(value) if self.transform == "log" else value * abs(value)

    def encoded(self, value: float) -> float:
        """What the column holds for ``value``, or the least that it can hold if the transform has no result."""
        if self.transform == "log":
            return math.log(value) / self.per if value > 0 else -math.inf
        return (math.sqrt(max(value, 0)) if self.transform == "sqrt" else value) / self.per


@dataclass(frozen=True)
class Variable:
    """A clinical variable: a number in ``unit``, or a category if it has ``levels`` (the first is the reference).

    ``concept`` names what radcore knows it to be (``age``, ``afp``), which gives it units and plausible ranges.
    A number below ``minimum`` or above ``maximum`` is impossible. ``limits`` says whether a result such as ``<5`` is
    read beyond its limit or at it.
    """

    name: str
    label: str
    unit: str = ""
    levels: tuple[str, ...] = ()
    concept: str | None = None
    log_scale: bool = False
    coding: Coding | None = None
    minimum: float | None = None
    maximum: float | None = None
    limits: LimitRule = "beyond"


def enhancement_among(variables: Iterable[Variable]) -> Variable | None:
    """The one that holds enhancement as a number, as opposed to a grade."""
    return next((one for one in variables if one.concept == "enhancement" and not one.levels), None)
