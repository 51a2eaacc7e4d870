"""Riley's minimum sample size for a run, counting every candidate parameter."""

import numpy as np

from radcore.domain.names import counted
from radcore.modelling.cohort import TrainingCohort
from radcore.schemas.run import SampleSize
from radcore.stats.sample_size import ANTICIPATED_AUC, riley, riley_for_times

_UNSTABLE = "Expect its risks to be unstable until it is validated on more."
_SELECTED = (
    "Every feature that the Rad-score could have used counts, whether or not it was kept. A penalty curbs overfitting, "
    "but in a smaller cohort which features it keeps, and how far it shrinks them, are themselves uncertain."
)


def sample_size(cohort: TrainingCohort, terms: int, features: int) -> SampleSize:
    """For the candidate clinical ``terms`` and ``features``, and the class that needs most patients."""
    patients, parameters = int(cohort.patients.max()) + 1, max(terms + features, 1)
    outcome, follow_up = cohort.dataset.outcome, cohort.unit_follow_up
    if follow_up is not None and outcome.horizon:
        rate = follow_up.events.sum() / follow_up.times.sum()
        needed = riley_for_times(parameters, rate, float(follow_up.times.mean()), outcome.horizon).patients
    else:
        shares = np.bincount(cohort.unit_labels) / len(cohort.unit_labels)
        needed = max(riley(parameters, share).patients for share in shares.tolist())
    measure = "a C-index" if outcome.timing else "an AUC"
    sentences = [
        f"By Riley's criteria, a model with {counted(parameters, 'candidate parameter')} and {measure} of "
        f"{ANTICIPATED_AUC} needs at least {needed:,} patients; this one was trained on {patients:,}."
    ]
    if patients < needed:
        sentences += [_SELECTED] * (features > 1) + [_UNSTABLE]
    return SampleSize(needed=needed, patients=patients, parameters=parameters, sentence=" ".join(sentences))
