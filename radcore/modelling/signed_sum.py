"""The signed sum of all features (Dawes, 1979), for a time to an event."""

import numpy as np

from radcore.domain.arrays import Floats
from radcore.modelling.sample import FittedClassifier, Sample
from radcore.schemas.fitted import LinearScorer
from radcore.schemas.steps import SignedSum
from radcore.stats.cox import fit_cox

_FOLDS = 5
_SLOPE, _SLOPE_SD = 0.3, 0.15  # the prior of the log hazard ratio for one SD of the sum


def signed_sum(step: SignedSum, sample: Sample) -> FittedClassifier:
    """The signs are fitted, so the sum's slope is learnt from patients who had no part in them."""
    assert sample.follow_up is not None
    weights = _unit_weights(sample)
    held_out = sample.x @ weights
    for split in sample.folds(_FOLDS):
        held_out[split.test] = sample.x[split.test] @ _unit_weights(sample.training(split))
    times, events = sample.follow_up.times, sample.follow_up.events
    fit = fit_cox(held_out[:, None], times, events, ridge=_SLOPE_SD**-2, offset=_SLOPE * held_out)
    slope = max(_SLOPE + fit.coefficients[0], 0.0)
    scorer = LinearScorer(intercepts=np.zeros(1), weights=slope * weights[None])
    return FittedClassifier(scorer, step, slope * held_out[:, None])


def _unit_weights(sample: Sample) -> Floats:
    """The sign of each feature's Cox score, scaled so that the sum has an SD of 1."""
    signs = np.sign(((sample.labels - sample.exposures()) @ sample.x).round(9))
    spread = (sample.x @ signs).std()
    return signs / spread if spread > 1e-9 else 0 * signs
