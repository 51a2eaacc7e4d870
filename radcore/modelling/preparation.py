"""The steps before selection, none of which sees the outcome: reliability, filling, compression, ComBat, scaling."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radcore.domain.arrays import Floats, Indices
from radcore.domain.dataset import Dataset
from radcore.domain.findings import Refusal
from radcore.domain.names import counted, listed, name_key
from radcore.modelling.clinical import Terms, variables_named
from radcore.modelling.cohort import TrainingCohort, group_indices
from radcore.modelling.combat import LEAST_BATCH, combat
from radcore.modelling.regression import standardised
from radcore.modelling.sample import Notes
from radcore.predict.predictor import compress, design, harmonise
from radcore.schemas.fitted import Compression, Harmonisation, Preparation
from radcore.schemas.recipe import Recipe
from radcore.schemas.steps import Harmonise, Impute, Reliability, Transform
from radcore.stats.icc import IccForm, icc

_LEAST_REPEATED = 5
_QUARTILES_PER_SD = 1.349


@dataclass(frozen=True, eq=False)
class PreparedFeatures:
    """The training rows' standardised features ``x``, and the numbers that made them."""

    x: Floats
    names: NDArray[np.str_]
    fill: Floats
    compression: Compression | None
    harmonisation: Harmonisation | None
    centre: Floats
    spread: Floats

    def preparation(self, columns: Indices) -> Preparation:
        """What a model needs to repeat this for some of the features."""
        tails, batches = self.compression, self.harmonisation
        if tails:
            tails = Compression(pivot=tails.pivot[columns], width=tails.width[columns])
        if batches:
            kept = {"scale": batches.scale[:, columns], "shift": batches.shift[:, columns]}
            batches = batches.model_copy(update=kept | {"effects": batches.effects[columns]})
        return Preparation(
            features=tuple(self.names[columns].tolist()),
            fill=self.fill[columns],
            compression=tails,
            harmonisation=batches,
            centre=self.centre[columns],
            spread=self.spread[columns],
        )


def prepare(recipe: Recipe, cohort: TrainingCohort, terms: dict[str, Terms], notes: Notes) -> PreparedFeatures:
    dataset, impute = cohort.dataset, recipe.find(Impute) or Impute()
    names = np.array(dataset.feature_names, dtype=np.str_)
    ordered = np.sort(dataset.features, axis=0)  # missing values sort last
    present, every = np.isfinite(ordered).sum(axis=0), np.arange(len(names))
    complete = len(dataset) - present <= impute.max_missing * len(dataset)
    if not complete.all():
        message = f"Features missing in over {impute.max_missing:.0%} of rows are left out: {listed(names[~complete])}."
        notes.tell("features-missing", "Missing values", message)
    usable = complete & (ordered[0] < ordered[present - 1, every])
    if reliability := recipe.find(Reliability):
        usable &= _reliable(reliability, dataset, notes)
    kept = np.flatnonzero(usable)[names[usable].argsort()]  # so that the order of a table's columns changes nothing
    median = (ordered[(present - 1) // 2, every] + ordered[present // 2, every]) / 2
    values = dataset.features[:, kept]
    fill = np.nanmean(values, axis=0) if impute.method == "mean" else median[kept]
    values = np.where(np.isfinite(values), values, fill)
    tails = batches = None
    if (transform := recipe.find(Transform)) and transform.compress:
        tails = compression_of(values)
        values = compress(values, tails.pivot, tails.width)
    if (step := recipe.find(Harmonise)) and (batches := _harmonisation(step, values, cohort, terms, notes)):
        values = harmonise(batches, values, cohort.cases)
    x, centre, spread = standardised(values)
    return PreparedFeatures(x, names[kept], fill, tails, batches, centre, spread)


def compression_of(values: Floats) -> Compression:
    """The pivot and width by which each feature's tails are compressed.

    They are the median and the spread of the middle half, or of all values where that half is constant.
    """
    last = len(values) - 1
    low, pivot, high = np.sort(values, axis=0)[[last // 4, last // 2, last - last // 4]]
    width = np.where(high > low, (high - low) / _QUARTILES_PER_SD, standardised(values)[2])
    return Compression(pivot=pivot, width=width)


def _reliable(step: Reliability, dataset: Dataset, notes: Notes) -> NDArray[np.bool_]:
    repeats = [again for again in dataset.repeats.values() if np.isfinite(again).any(axis=1).sum() >= _LEAST_REPEATED]
    if not repeats:
        message = f"It is skipped: no reader has repeat masks of {_LEAST_REPEATED} or more training lesions."
        notes.tell("no-repeat-masks", "Reliability filter", message)
        return np.ones(len(dataset.feature_names), dtype=bool)
    if step.same_readers:
        agreement = np.min([icc(np.stack([dataset.features, again], axis=1)) for again in repeats], axis=0)
    else:
        agreement = icc(np.stack([dataset.features, *repeats], axis=1), IccForm.ONE_WAY)
    reliable = agreement > step.threshold
    notes.tuning.append(f"{reliable.sum()} of {counted(len(reliable), 'feature')} had an ICC above {step.threshold:g}.")
    return reliable


def _harmonisation(
    step: Harmonise, values: Floats, cohort: TrainingCohort, terms: dict[str, Terms], notes: Notes
) -> Harmonisation | None:
    of_row = cohort.dataset.context.get(step.by, np.full(len(values), ""))
    batches = np.unique(of_row[of_row != ""])
    large = np.array([len(set(cohort.patients[of_row == name])) >= LEAST_BATCH for name in batches], dtype=bool)
    if large.sum() < 2 or not values.size:
        message = f"It is skipped: it needs a {step.by} column with two values of {LEAST_BATCH} or more patients."
        notes.warn("no-batches", "Harmonise", message)
        return None
    if not large.all():
        message = f"Too few patients come from {listed(batches[~large])}, so their features stay as they are."
        notes.warn("small-batch", "Harmonise", message)
    keys = [name_key(name) for name in batches[large].tolist()]
    if step.reference and name_key(step.reference) not in keys:
        message = f"The reference must be a {step.by} with enough training patients in every fold: {listed(keys)}."
        raise Refusal("unknown-reference", step.reference, message, "Name a larger one, or none.")
    names = variables_named(step.preserve, cohort.dataset.variables)
    preserved, rows = tuple(term for name in names for term in terms.get(name, ())), np.isin(of_row, batches[large])
    reference = keys.index(name_key(step.reference)) if step.reference else None
    found = combat(values[rows], group_indices(of_row[rows]), design(preserved, cohort.cases)[rows], reference)
    scale, shift = np.ones((len(batches), values.shape[1])), np.zeros((len(batches), values.shape[1]))
    scale[large], shift[large] = found.scale, found.shift
    return Harmonisation(
        context=step.by,
        batches=tuple(batches.tolist()),
        scale=scale,
        shift=shift,
        preserved=preserved,
        effects=found.effects,
    )
