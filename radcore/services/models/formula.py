"""Makes a model of a published logistic formula."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from radcore.domain.concepts import recognise
from radcore.domain.dataset import Outcome
from radcore.domain.threshold import read_threshold, threshold_text
from radcore.domain.variables import Coding, Variable
from radcore.domain.version import __version__
from radcore.predict.model_file import model_to_json, with_self_check
from radcore.predict.scope import with_possible_ranges
from radcore.schemas.base import parse
from radcore.schemas.fitted import Predictor, Regression, Term
from radcore.schemas.formula import Formula, FormulaTerm
from radcore.schemas.model import CLINICAL, Card, Input, Model, Origin
from radcore.schemas.recipe import parse_toml
from radcore.tables.outputs import refuse_overwriting, replacing

_METHOD = "A published logistic formula, entered as it stands. Its risks have no interval."
_LOG_FLOOR = 1e-3  # of the least value in its range, so that a 0 still has a logarithm


def formula_model(source: Formula | Mapping[str, Any] | bytes, subject: str = "The formula") -> Model:
    """From a form's values, or from the contents of a TOML file."""
    formula = parse_toml(Formula, source, subject) if isinstance(source, bytes) else parse(Formula, source, subject)
    weighted = [pair for entry in formula.terms for pair in _weighted_terms(entry)]
    references = sum(next(iter(entry.levels.values()), 0) for entry in formula.terms)
    regression = Regression(
        terms=tuple(term for term, _ in weighted),
        intercepts=np.array([formula.intercept + references]),
        weights=np.array([[weight for _, weight in weighted]]),
        score_weights=np.empty((1, 0)),
    )
    model = Model(
        card=Card(method=_METHOD, **formula.model_dump(exclude={"intercept", "terms", "threshold"})),
        outcome=Outcome(formula.event, ("no", "yes")),
        origin=Origin(data="published", radcore=__version__),
        main=CLINICAL,
        inputs=tuple(Input(variable=_variable(entry), kind="clinical", span=entry.range) for entry in formula.terms),
        predictors={CLINICAL: Predictor(regression=regression)},
    )
    model = model.with_threshold(read_threshold(formula.threshold), "given with the formula")
    return with_self_check(with_possible_ranges(model))


def formula_of(model: Model) -> Formula | None:
    """A published model as its formula. One that was trained, or whose inputs were rescaled, has none."""
    if model.origin.data != "published" or any((entry.scale, entry.shift) != (1, 0) for entry in model.inputs):
        return None
    regression = model.predictor.regression
    weighted = list(zip(regression.terms, regression.weights[0].tolist(), strict=True))
    return Formula(
        **model.card.model_dump(include=set(Formula.model_fields)),
        threshold=model.threshold and threshold_text(model.threshold),
        intercept=regression.intercepts[0],
        terms=tuple(
            _formula_term(one, [pair for pair in weighted if pair[0].input == one.name]) for one in model.inputs
        ),
    )


def _formula_term(entry: Input, weighted: list[tuple[Term, float]]) -> FormulaTerm:
    variable, (term, weight) = entry.variable, weighted[0]
    if variable.levels:
        by_level = {term.level: weight for term, weight in weighted}
        levels = {level: by_level.get(index, 0.0) for index, level in enumerate(variable.levels)}
        return FormulaTerm(name=variable.name, label=variable.label, levels=levels)
    per = variable.coding.per if variable.coding else term.per
    return FormulaTerm(
        name=variable.name,
        label=variable.label,
        unit=variable.unit,
        coefficient=weight * (per / term.per),
        per=per,
        transform=term.transform,
        range=entry.span,
        minimum=variable.minimum,
        maximum=variable.maximum,
        coded_as=variable.coding.name if variable.coding else "",
    )


def write_formula_model(file: Path, output: Path) -> None:
    refuse_overwriting(output, file)
    with replacing(output) as target:
        target.write(model_to_json(formula_model(file.read_bytes(), file.name)).encode())


def _weighted_terms(entry: FormulaTerm) -> list[tuple[Term, float]]:
    if entry.range is None:
        reference, *others = entry.levels.values()
        return [(Term(input=entry.name, level=level), weight - reference) for level, weight in enumerate(others, 1)]
    floor = entry.range[0] * _LOG_FLOOR if entry.transform == "log" else 0
    term = Term(input=entry.name, transform=entry.transform, floor=floor, per=entry.per, fill=sum(entry.range) / 2)
    return [(term, entry.coefficient or 0.0)]


def _variable(entry: FormulaTerm) -> Variable:
    """A known concept converts other units to its own, so it applies only where the formula states that unit."""
    coding = Coding(entry.coded_as, entry.transform, entry.per) if entry.coded_as else None
    plain = Variable(entry.name, entry.label or entry.name, entry.unit, tuple(entry.levels), coding=coding)
    plain = replace(plain, minimum=entry.minimum, maximum=entry.maximum)
    concept, _ = recognise(entry.name)
    if concept and (concept.factor(entry.unit) == 1 if concept.unit else entry.levels):
        return replace(plain, label=entry.label or concept.label, concept=concept.key)
    return plain
