"""Runs a recipe's steps on a cohort. Everything that learns from data happens inside a ``Learner``."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.columns import size_column, split_series
from radcore.domain.dataset import Dataset
from radcore.modelling.baselines import regression_of, with_baselines
from radcore.modelling.clinical import Terms, clinical_terms, interacting, screened, size_terms, with_interactions
from radcore.modelling.cohort import TrainingCohort
from radcore.modelling.imputation import Imputer
from radcore.modelling.lesions import regress_on_units, unit_rows, with_telling_lesions
from radcore.modelling.preparation import PreparedFeatures, prepare
from radcore.modelling.regression import Solution, regress
from radcore.modelling.sample import Notes, Sample
from radcore.modelling.selection import select
from radcore.modelling.signature import RadScore, learn_rad_score
from radcore.predict.predictor import design
from radcore.schemas.fitted import Predictor, Signature
from radcore.schemas.model import CLINICAL, COMBINED, RADIOMICS, SERIES, SIZE
from radcore.schemas.recipe import Recipe
from radcore.schemas.steps import Calibrate, Combine, Fixed, Impute, LastPenalty, Screen, Svm, Weights

Seed = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class FittedPredictor:
    """A predictor with the rows and the solution of its last regression, which a bare Rad-score does not have."""

    predictor: Predictor
    regressed: tuple[Sample, Solution] | None = None


def roles_of(recipe: Recipe, dataset: Dataset) -> tuple[str, ...]:
    """The models that are compared, the main one first."""
    radiomics, clinical = bool(recipe.classifiers and dataset.feature_names), bool(dataset.variables)
    roles = [COMBINED] * (radiomics and clinical) + [RADIOMICS] * radiomics + [CLINICAL] * clinical
    if radiomics and not recipe.find(Combine):
        roles.sort(key=lambda role: role != RADIOMICS)
    series = dict.fromkeys(split_series(name)[0] for name in dataset.feature_names)
    if radiomics and recipe.compare_series and len(series) > 1:
        roles += [SERIES + name for name in series if name]
    return (*roles, SIZE) if _size_of(dataset) else tuple(roles)


def _size_of(dataset: Dataset) -> str | None:
    return size_column((*dataset.feature_names, *(v.name for v in dataset.variables if not v.levels)))


class Learner:
    """Fits the predictor of any role, doing the work that roles share once. It sees ``cohort`` and nothing else."""

    def __init__(self, recipe: Recipe, cohort: TrainingCohort, seed: Seed) -> None:
        self.notes = Notes()
        self._recipe, self._cohort, self._seed = recipe, cohort, seed
        self._penalty = recipe.last_penalty
        self._lone_penalty: LastPenalty = "prior" if self._penalty == "prior" else "firth"  # of a score or size alone

    def fit(self, role: str) -> FittedPredictor:
        if role == CLINICAL:
            return self._clinical
        if role == SIZE:
            size = size_terms(_size_of(self._cohort.dataset) or "", self._cohort)
            return self._regress(size, None, self._lone_penalty)
        if role == COMBINED:
            return self._with_score(self._terms, self._radiomics, self._penalty) or self._clinical
        found = self._radiomics if role == RADIOMICS else self._rad_score(role.removeprefix(SERIES), Notes())
        if found and not self._needs_calibration:
            return self._uncalibrated(found)
        if calibrated := self._with_score((), found, self._lone_penalty):
            return calibrated
        # A given score that runs backwards is judged as it was published: calibrating it would turn it round.
        return self._uncalibrated(found) if found and self._recipe.find(Weights) else self._regress((), None, "none")

    def one_by_one(self, with_score: bool) -> list[FittedPredictor]:
        """A plain regression on each candidate variable alone, and on the Rad-score. They are only reported."""
        alone = [self._regress(terms, None, "none") for terms in self._candidate_terms.values() if terms]
        return [*alone, self._regress((), self._radiomics, "none")] if with_score else alone

    def completed(self, cohort: TrainingCohort) -> TrainingCohort:
        """Any cohort, with its missing clinical values estimated as the training patients' are."""
        is_estimated = (self._recipe.find(Impute) or Impute()).method == "regression"
        return self._imputer.completed(cohort) if is_estimated and np.isnan(cohort.dataset.clinical).any() else cohort

    def candidates(self, role: str) -> tuple[int, int]:
        """How many clinical terms and features the role's predictor could have weighed. A given sum counts as one."""
        terms = len(self._all_terms) if role != RADIOMICS else 0
        if role == CLINICAL or self._recipe.find(Weights):
            return terms, int(role != CLINICAL)
        fixed = list(takewhile(lambda step: isinstance(step, Fixed), self._recipe.selectors))
        return terms, len(select(fixed, self._sample(Notes())).names)

    def _uncalibrated(self, found: tuple[RadScore, Signature]) -> FittedPredictor:
        cohort, scores = self._cohort, self._cohort.classes - 1
        solution = Solution(np.zeros(scores), np.eye(scores), 0.0, False)
        plain = Predictor(signature=found[1], regression=regression_of((), solution), lesions=cohort.lesions)
        if cohort.dataset.follow_up is None:
            return FittedPredictor(plain)
        sample = self._units(unit_rows(found[0].cross_fitted, cohort, found[0].cross_fitted))
        return FittedPredictor(with_baselines(plain, sample, solution, partial(regress, penalty="prior")))

    def _units(self, x: Floats) -> Sample:
        cohort, random = self._cohort, np.random.default_rng(self._seed)
        outcomes = cohort.unit_labels, cohort.patients[cohort.first_rows], cohort.classes
        return Sample(x, np.full(x.shape[1], ""), *outcomes, random, Notes(), follow_up=cohort.unit_follow_up)

    @property
    def _needs_calibration(self) -> bool:
        """Whether the Rad-score needs a regression to become log-odds.

        A margin, a given sum and a choice among lesions are not log-odds, and selection makes log-odds too extreme.
        """
        selected = any(not isinstance(step, Fixed) for step in self._recipe.selectors)
        pooled = len(self._cohort.first_rows) < len(self._cohort.units)
        asked = self._recipe.find(Calibrate) or (self._recipe.find(Combine) and self._penalty == "prior")
        return bool(selected or pooled or asked or self._recipe.find(Svm) or self._recipe.find(Weights))

    @cached_property
    def _candidate_terms(self) -> dict[str, Terms]:
        return clinical_terms(self._recipe, self._cohort, self.notes)

    @cached_property
    def _all_terms(self) -> Terms:
        return with_interactions(self._recipe, self._candidate_terms, self._cohort)

    @cached_property
    def _imputer(self) -> Imputer:
        return Imputer(self._all_terms, self._cohort, lambda: self._prepared)

    @cached_property
    def _completed(self) -> TrainingCohort:
        return self.completed(self._cohort)

    @cached_property
    def _terms(self) -> Terms:
        terms = self._candidate_terms
        if step := self._recipe.find(Screen):
            joined = {name for pair in interacting(self._recipe, self._cohort.dataset.variables) for name in pair}
            terms = screened(step, terms, self._completed, self.notes, kept=joined)
        return with_interactions(self._recipe, terms, self._cohort)

    @cached_property
    def _clinical(self) -> FittedPredictor:
        return self._regress(self._terms, None, self._penalty)

    @cached_property
    def _prepared(self) -> PreparedFeatures:
        return prepare(self._recipe, self._cohort, self._candidate_terms, self.notes)

    @cached_property
    def _radiomics(self) -> tuple[RadScore, Signature] | None:
        return self._rad_score(None, self.notes)

    def _sample(self, notes: Notes) -> Sample:
        prepared, cohort, random = self._prepared, self._cohort, np.random.default_rng(self._seed)
        outcomes = cohort.labels, cohort.patients, cohort.classes
        return Sample(prepared.x, prepared.names, *outcomes, random, notes, follow_up=cohort.dataset.follow_up)

    def _rad_score(self, series: str | None, notes: Notes) -> tuple[RadScore, Signature] | None:
        prepared, sample = self._prepared, self._sample(notes)
        candidates = np.arange(len(prepared.names))
        if series is not None:
            candidates = np.flatnonzero([split_series(name)[0] == series for name in prepared.names.tolist()])
            sample = sample.columns(candidates, ranked=False)
        score = learn_rad_score(self._recipe, with_telling_lesions(sample, self._cohort))
        return (score, score.signature(prepared, candidates)) if score else None

    def _with_score(
        self, terms: Terms, found: tuple[RadScore, Signature] | None, penalty: LastPenalty
    ) -> FittedPredictor | None:
        """The regression on ``terms`` and the Rad-score, or None if the score misleads in unseen patients."""
        if found is None:
            return None
        fitted = self._regress(terms, found, penalty)
        return fitted if fitted.predictor.regression.score_weights.trace() > 0 else None

    def _regress(self, terms: Terms, found: tuple[RadScore, Signature] | None, penalty: LastPenalty) -> FittedPredictor:
        cohort, columns = self._cohort, design(terms, self._completed.cases)

        def fit(x: Floats) -> tuple[Sample, Solution]:
            sample = self._units(x)
            return sample, regress(sample, penalty, (cohort.classes - 1) * bool(found), cohort.design_effect)

        sample, solution = regress_on_units(columns, found[0].cross_fitted if found else None, cohort, fit)
        regression = regression_of(terms, solution)
        predictor = Predictor(signature=found[1] if found else None, regression=regression, lesions=cohort.lesions)
        competing = partial(regress, penalty=penalty, design_effect=cohort.design_effect)
        return FittedPredictor(with_baselines(predictor, sample, solution, competing), (sample, solution))
