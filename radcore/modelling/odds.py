"""The odds ratios of a predictor's last regression."""

import math
from collections.abc import Iterator

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.dataset import Dataset
from radcore.domain.variables import Variable
from radcore.modelling.multinomial import fit_multinomial
from radcore.modelling.predictors import FittedPredictor
from radcore.modelling.regression import Solution, standardised
from radcore.modelling.sample import Sample, indicators
from radcore.predict.predictor import pool, to_probabilities
from radcore.schemas.fitted import Term
from radcore.schemas.run import OddsRatio
from radcore.stats.bootstrap import Patients
from radcore.stats.newton import independent_columns
from radcore.stats.odds_ratios import Coefficient, coefficient_table, wald_table, wald_tests

_LARGEST_EXPONENT = 700


def odds_ratios(fitted: FittedPredictor, dataset: Dataset) -> Iterator[OddsRatio]:
    if fitted.regressed is None:
        return
    (sample, solution), events = fitted.regressed, dataset.outcome.classes[1:]
    variables = {variable.name: variable for variable in dataset.variables}
    names = [_name(term, variables[term.input]) for term in fitted.predictor.regression.terms]
    if fitted.predictor.signature:
        names += ["Rad-score"] if len(events) == 1 else [f"Rad-score for {event}" for event in events]
    x, _, spread = standardised(sample.x)
    for event, row in zip(events, _coefficients(x, spread, sample, solution), strict=True):
        for name, scale, term in zip(names, spread, row, strict=True):
            estimate = term.log_odds
            yield OddsRatio(
                term=name,
                event=event,
                coefficient=estimate.value / scale,
                odds_ratio=_exp(estimate.value / scale),
                ci=(_exp(estimate.low / scale), _exp(estimate.high / scale)),
                p=None if math.isnan(term.p) else term.p,
            )


def _coefficients(x: Floats, spread: Floats, sample: Sample, solution: Solution) -> list[tuple[Coefficient, ...]]:
    """For each event, each standardised column's coefficient."""
    if solution.sd is not None:
        rows = zip(solution.weights * spread, solution.sd * spread * x.any(axis=0), strict=True)
        return [wald_tests(*row, Patients.named(sample.patients)) for row in rows]
    return [row[1:] for row in _with_intercepts(x, sample, solution)]


def _with_intercepts(x: Floats, sample: Sample, solution: Solution) -> list[tuple[Coefficient, ...]]:
    if sample.classes == 2:
        names = sample.patients.astype(np.str_)
        return [coefficient_table(x, sample.labels, names, ridge=solution.ridge, firth=solution.firth)]
    patients = Patients.named(sample.patients)
    coefficients, covariance, _, _ = fit_multinomial(x, sample.labels, sample.classes, solution.ridge, solution.firth)
    if not (solution.ridge or solution.firth):
        return wald_table(x, sample.labels, patients, coefficients, np.r_[True, independent_columns(x)])
    counts = np.bincount(sample.patients)
    if patients.repeated:  # the sandwich estimate, clustered by patient
        design = np.column_stack([np.ones(len(x)), x])
        residuals = (indicators(sample.labels, sample.classes) - to_probabilities(design @ coefficients.T))[:, 1:]
        scores = pool((residuals[:, :, None] * design[:, None]).reshape(len(x), -1), sample.patients) * counts[:, None]
        covariance = covariance @ scores.T @ scores @ covariance * len(counts) / (len(counts) - 1)
    errors = np.sqrt(np.diag(covariance)).reshape(coefficients.shape)
    return [wald_tests(*row, patients) for row in zip(coefficients, errors, strict=True)]


def _name(term: Term, variable: Variable) -> str:
    if term.level is not None:
        return f"{variable.label}: {variable.levels[term.level]}"
    name = f"{variable.label} ({variable.unit})" if variable.unit else variable.label
    return f"log {name}" if term.transform == "log" else name


def _exp(value: float) -> float | None:
    return math.exp(value) if value < _LARGEST_EXPONENT else None
