"""Why a model gives the risk that it does: each input's Shapley value, in log-odds or log hazard ratios."""

from dataclasses import dataclass, replace

import numpy as np

from radcore.domain.arrays import Floats
from radcore.predict.predictor import InputValues, apply_scorers, design, factor_columns, prepared_features
from radcore.predict.risks import risks_from
from radcore.predict.score import adapted
from radcore.predict.shapley import scorer_shapley
from radcore.predict.wording import amount, logistic, short_number
from radcore.schemas.fitted import Predictor, Regression, Term
from radcore.schemas.model import Input, Model


@dataclass(frozen=True, eq=False)
class Contributions:
    """``values`` is rows x inputs x classes. A row's sum over inputs, plus ``base``, is its log-odds of each class.

    Each class stands against the mean of the others, so with two classes the last is the event's usual log-odds.
    """

    inputs: tuple[Input, ...]
    values: Floats
    base: Floats


@dataclass(frozen=True)
class Contribution:
    """One input's Shapley value. ``compared_with`` is the cohort's median or share, or a formula's reference value.

    ``percentiles`` rank each lesion's value in the training cohort, where that is known.
    """

    name: str
    label: str
    value: str
    log_odds: float
    percentiles: tuple[float, ...]
    compared_with: str


@dataclass(frozen=True)
class Reference:
    """The point that reasons are measured from, in words: a ``name``, a table's headings, and a full ``statement``."""

    name: str
    table_title: str
    column_title: str
    statement: str


TYPICAL_PATIENT = Reference(
    "Typical", "Against the training cohort", "Median", "Measured from the training cohort's typical patient."
)


@dataclass(frozen=True)
class Explanation:
    """``base`` is the log-odds of one class at the ``reference``. The ``contributions``, the largest first, lead from
    there to this case's. For a Cox model they are log hazard ratios. ``base_risk`` is the reference's own risk."""

    base: float = 0.0
    contributions: tuple[Contribution, ...] = ()
    reference: Reference = TYPICAL_PATIENT
    base_risk: float = 0.0


def explain(model: Model, cases: InputValues, label: int) -> Explanation:
    """Why the lesions behind one risk have their log-odds of the class ``label``."""
    explained = shapley(model, cases)
    contributions = (
        _contribution(model, entry, cases, float(effect))
        for entry, effect in zip(explained.inputs, explained.values[..., label].mean(axis=0), strict=True)
    )
    largest_first = tuple(sorted(contributions, key=lambda one: -abs(one.log_odds)))
    base, reference = float(explained.base[label]), _reference(model)
    if (timing := model.outcome.timing) is None:
        return Explanation(base, largest_first, reference, logistic(base))
    predictor, case = model.predictor, _reference_case(model, model.inputs_of())
    linear = [np.array([base])]
    if predictor.competing:
        linear.append(_base(predictor, predictor.competing.regression, case, np.zeros((1, len(predictor.features)))))
        rival = "These move the event's own hazard; the risk also allows for the competing event."
        reference = replace(reference, statement=f"{reference.statement} {rival}")
    return Explanation(base, largest_first, reference, risks_from(predictor, linear, timing.horizons[:1]).item())


def shapley(
    model: Model, cases: InputValues, background: InputValues | None = None, role: str | None = None
) -> Contributions:
    """Against the rows of ``background``, or without one against the typical patient or a formula's reference.

    The time for a kernel SVM or a forest grows with rows x background rows.
    """
    predictor, inputs = model.predictors[role or model.main], model.inputs_of(role)
    regression, column = predictor.regression, {entry.name: index for index, entry in enumerate(inputs)}
    cases = adapted(model, cases)
    reference = adapted(model, background) if background else _reference_case(model, inputs)

    values = np.zeros((cases.count, len(inputs), len(regression.intercepts)))
    for term, weights in zip(regression.terms, regression.weights.T, strict=True):
        for factor, share in zip(term.factors, _term_shapley(term, cases, reference), strict=True):
            values[:, column[factor.input]] += share[:, None] * weights

    others = np.zeros((1, len(predictor.features)))
    if signature := predictor.signature:
        rows = prepared_features(signature.preparation, cases)
        others = prepared_features(signature.preparation, reference) if background else others
        scores = np.mean([scorer_shapley(scorer, rows, others) for scorer in signature.scorers], axis=0)
        values[:, [column[name] for name in predictor.features]] += scores @ regression.score_weights.T
    base = _base(predictor, regression, reference, others)
    return Contributions(inputs, _against_the_rest(values), _against_the_rest(base))


def _base(predictor: Predictor, regression: Regression, reference: InputValues, prepared: Floats) -> Floats:
    """The mean linear predictor of the ``reference`` rows, whose features are ``prepared``."""
    base = regression.intercepts + regression.weights @ design(regression.terms, reference).mean(axis=0)
    if predictor.signature is None:
        return base
    return base + regression.score_weights @ apply_scorers(predictor.signature.scorers, prepared).mean(axis=0)


def _term_shapley(term: Term, cases: InputValues, reference: InputValues) -> list[Floats]:
    """Each factor's part of the term. In a product, that is its mean gain over the two orders of joining."""
    own, others = factor_columns(term.factors, cases), factor_columns(term.factors, reference)
    gain = own.prod(axis=1) - others.prod(axis=1).mean()
    if not term.times:
        return [gain]
    first_alone, second_alone = (own * others.mean(axis=0)[::-1]).T
    return [(gain + first_alone - second_alone) / 2, (gain + second_alone - first_alone) / 2]


def percentile(entry: Input, value: float) -> float | None:
    """The share of the training cohort that lies below a number, with ties counting half."""
    if entry.distribution is None or np.isnan(value):
        return None
    quantiles, value = entry.distribution.quantiles, value * entry.scale + entry.shift
    shares = np.linspace(0, 1, len(quantiles))
    tied = quantiles == value
    return float(shares[tied].mean() if tied.any() else np.interp(value, quantiles, shares))


def _reference(model: Model) -> Reference:
    if model.knows_cohort:
        return TYPICAL_PATIENT
    values = "; ".join(f"{entry.variable.label}: {_reference_text(model, entry)}" for entry in model.inputs_of())
    statement = f"Measured from a reference point ({values})."
    return Reference("Reference", "Against the reference point", "Reference", statement)


def _reference_case(model: Model, inputs: tuple[Input, ...]) -> InputValues:
    clinical = (entry for entry in inputs if entry.kind == "clinical")
    return InputValues(1, {entry.name: np.array([_reference_value(model, entry)]) for entry in clinical})


def _reference_value(model: Model, entry: Input) -> float:
    """The cohort's median or commonest level. A formula knows neither, so there it is the first level, or the value
    in its range that adds least to the intercept: no change, the smallest size."""
    if entry.span is None:
        return float(np.argmax(entry.shares or [1]))
    if entry.distribution:
        return entry.distribution.median
    is_logged = any(term.input == entry.name and term.transform == "log" for term in model.predictor.regression.terms)
    return float(np.clip(1 if is_logged else 0, *entry.span))


def _reference_text(model: Model, entry: Input) -> str:
    return amount(entry.variable, (_reference_value(model, entry) - entry.shift) / entry.scale)


def _against_the_rest(odds: Floats) -> Floats:
    logits = np.concatenate([np.zeros((*odds.shape[:-1], 1)), odds], axis=-1)
    return logits - (logits.sum(axis=-1, keepdims=True) - logits) / odds.shape[-1]


def _contribution(model: Model, entry: Input, cases: InputValues, log_odds: float) -> Contribution:
    variable, values = entry.variable, cases.matrix([entry.name])[:, 0]
    distinct = list(dict.fromkeys(amount(variable, x, cases.limit(entry.name, row)) for row, x in enumerate(values)))
    places = (percentile(entry, float(value)) for value in np.unique(values))
    compared_with = "" if entry.shares else _reference_text(model, entry)
    if entry.shares and len(distinct) == 1 and not np.isnan(values[0]):
        compared_with = f"{entry.shares[int(values[0])]:.0%} have this"
    percentiles = tuple(place for place in places if place is not None)
    is_range = entry.span and len(distinct) > 1 and not np.isnan(values).any()
    text = f"{short_number(values.min())} to {amount(variable, values.max())}" if is_range else "; ".join(distinct)
    return Contribution(entry.name, variable.label, text, log_odds, percentiles, compared_with)
