"""The terms of the clinical variables: filled, transformed, coded and screened."""

from collections.abc import Sequence

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.findings import Refusal
from radcore.domain.names import listed, name_key
from radcore.domain.variables import Variable
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.lesions import unit_rows
from radcore.modelling.regression import log_likelihood
from radcore.modelling.sample import Notes
from radcore.predict.predictor import design
from radcore.schemas.fitted import Term
from radcore.schemas.recipe import Recipe
from radcore.schemas.steps import Impute, Screen, Transform
from radcore.stats.estimates import chi_square_p

Terms = tuple[Term, ...]


def variables_named(names: Sequence[str], variables: Sequence[Variable]) -> list[str]:
    """The variables that a recipe means by ``names``."""
    known = {name_key(key): variable.name for variable in variables for key in (variable.concept or "", variable.name)}
    for name in names:
        if name_key(name) not in known:
            message = f"The recipe names it, but the clinical variables are: {listed(v.name for v in variables)}."
            raise Refusal("unknown-variable", name, message, "Add it to them, or take it out of the recipe.")
    return [known[name_key(name)] for name in names]


def clinical_terms(recipe: Recipe, cohort: TrainingCohort, notes: Notes) -> dict[str, Terms]:
    """The regression terms of each clinical variable. A variable that is constant in these rows is left out."""
    impute, transform = recipe.find(Impute) or Impute(), recipe.find(Transform) or Transform(log_markers=False)
    logged, terms = variables_named(transform.log, cohort.dataset.variables), {}
    for variable, column in zip(cohort.dataset.variables, cohort.dataset.clinical[cohort.first_rows].T, strict=True):
        values = column[np.isfinite(column)]
        if not len(values) or not np.ptp(values):
            notes.warn("constant-variable", variable.name, "It is left out: no two patients differ in it.")
            continue
        if variable.levels:
            terms[variable.name] = _level_terms(variable, values)
        else:
            log = variable.name in logged or (transform.log_markers and variable.log_scale)
            terms[variable.name] = (_number_term(variable.name, values, log, impute.method),)
        if len(values) < len(column):
            message = f"{len(column) - len(values)} of {len(column)} values are missing and take the typical value."
            notes.tell("values-filled", variable.name, message)
    return terms


def _level_terms(variable: Variable, values: Floats) -> Terms:
    counts = np.bincount(values.astype(np.intp))
    levels = np.flatnonzero(counts)[1:].tolist()
    return tuple(Term(input=variable.name, level=level, fill=float(counts.argmax())) for level in levels)


def _number_term(name: str, values: Floats, log: bool, method: str = "median") -> Term:
    fill = float(np.median(values) if method == "median" else values.mean())
    if not log or values.min() < 0:
        return Term(input=name, fill=fill)
    return Term(input=name, transform="log", floor=float(values[values > 0].min()) / 2, fill=fill)


def size_terms(name: str, cohort: TrainingCohort) -> Terms:
    values = cohort.cases.values[name]
    values = values[np.isfinite(values)]
    return (_number_term(name, values, log=True),) if values.any() else ()


def screened(step: Screen, terms: dict[str, Terms], cohort: TrainingCohort, notes: Notes) -> dict[str, Terms]:
    """The terms that pass a univariable test and then forward selection."""
    columns = {name: unit_rows(design(group, cohort.cases), cohort) for name, group in terms.items()}
    labels, chosen = cohort.unit_labels, list[str]()

    def likelihood(names: list[str]) -> float:
        x = np.column_stack([np.empty((len(labels), 0)), *map(columns.__getitem__, names)])
        return log_likelihood(x, labels, cohort.classes)

    def p_values(candidates: Sequence[str]) -> dict[str, float]:
        base = likelihood(chosen)
        return {
            name: chi_square_p(2 * (likelihood([*chosen, name]) - base), len(terms[name]) * (cohort.classes - 1))
            for name in candidates
        }

    alone = p_values(list(terms))
    passed = {name: p for name, p in alone.items() if p < step.univariable_p}
    while passed and min(passed.values()) < step.stepwise_p:
        chosen.append(min(passed, key=passed.__getitem__))
        passed = p_values([name for name in passed if name not in chosen])
    if alone:
        tests = ", ".join(f"{name} p = {p:.2g}" for name, p in alone.items())
        notes.tuning.append(f"Univariable tests: {tests}. Forward selection kept {', '.join(chosen) or 'none'}.")
    return {name: group for name, group in terms.items() if name in chosen}
