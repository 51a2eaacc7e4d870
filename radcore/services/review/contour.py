"""How much the contour matters: the risks that another reader's contour would give, estimated by redrawing the mask."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.columns import in_series, split_series
from radcore.domain.images import Mask, Volume
from radcore.domain.progress import Progress, no_progress
from radcore.domain.threshold import threshold_text
from radcore.predict.assess import Assessment
from radcore.predict.predictor import InputValues
from radcore.predict.score import score
from radcore.predict.wording import logistic, logit, percent
from radcore.services.pools.workers import core_count
from radcore.services.review.open_case import OpenCase
from radcore.services.scoring.case import match_series

REDRAWINGS = 30
LIVE_VOXELS = 120_000  # a larger case is redrawn only when asked for
# The range reaches this many root-mean-square shifts of the log-odds to each side. It is centred on the drawn contour,
# as redrawings are rougher than readers' and move textures one way. See benchmarks/contour_range.py.
_REACH = 2.35


@dataclass(frozen=True)
class ContourRange:
    """Where the risk from another reader's contour would lie, about nine times in ten.

    ``redrawings`` counts those that could be measured. ``verdict`` says what the range means for the decision, if
    there is one, and ``matters`` whether the decision could change.
    """

    low: float
    high: float
    redrawings: int
    matters: bool = False
    verdict: str = ""

    @property
    def sentence(self) -> str:
        span = " to ".join(dict.fromkeys(map(percent, (self.low, self.high))))
        basis = f"a 90% range, estimated over {self.redrawings} redrawings"
        return f"Another reader's contour would give {span} ({basis}). {self.verdict}".rstrip()


def contour_voxels(case: OpenCase) -> int:
    """The size of the work: 0 if the risk depends on no contour that is at hand."""
    return sum(mask.count for _, mask in _contours(case).values())


def redrawn_features(case: OpenCase, progress: Progress = no_progress) -> dict[str, Floats]:
    """Redrawings x lesions, for each feature of the risk. It does not depend on what is typed, so it can be kept."""
    from radcore.features.extraction import extract_many
    from radcore.imaging.perturb import redrawings

    columns, contours = [split_series(name) for name in case.model.needed_features], _contours(case)
    features = {in_series(*column): np.full((REDRAWINGS, len(case.scored_lesions)), np.nan) for column in columns}
    for done, ((row, series), (volume, mask)) in enumerate(contours.items()):
        settings, wanted = case.model.plan.settings_for(series), [name for own, name in columns if own == series]
        assert settings
        progress(done, len(contours), "Redrawing the contour")
        results = extract_many(volume, redrawings(mask, REDRAWINGS, graded=True), settings, wanted, core_count())
        for name in wanted:
            features[in_series(series, name)][:, row] = [result.values[name] for result in results]
    return features


def _contours(case: OpenCase) -> dict[tuple[int, str], tuple[Volume, Mask]]:
    """The contours that the risk depends on and whose settings are known, by the lesion's row and the series."""
    matched = match_series(case.model, case.case.series, case.case.chosen)
    return {
        (row, series): pair
        for row, lesion in enumerate(case.scored_lesions)
        for series in case.model.needed_series
        if series in matched
        and case.model.plan.settings_for(series)
        and (pair := case.phases(lesion).get(matched[series]))
    }


def contour_range(
    assessment: Assessment, redrawn: Mapping[str, Floats], threshold: float | None
) -> ContourRange | None:
    """With two classes the decision is the side of ``threshold``, if there is one; with more, the likeliest class."""
    own, count, risk = assessment.inputs.values, len(assessment.lesions), assessment.risk
    assert risk
    values = {name: np.tile(column, REDRAWINGS) for name, column in own.values.items()}
    context = {name: np.tile(column, REDRAWINGS) for name, column in own.context.items()}
    cases = InputValues(REDRAWINGS * count, values | {name: table.ravel() for name, table in redrawn.items()}, context)
    scores = score(assessment.model, cases, patients=np.arange(cases.count) // count, fill_missing=True, interval=False)
    # A feature that the drawn contour lacks too has been filled in with the user's consent.
    lost = [np.isnan(table) & ~np.isnan(own.matrix([name]).T) for name, table in redrawn.items()]
    probabilities = scores.probabilities[::count][~np.any(lost, axis=(0, 2))]
    if not len(probabilities):
        return None
    centre = logit(risk.value)
    shifts = np.array([logit(one) for one in probabilities[:, risk.focus].tolist()]) - centre
    reach = _REACH * float(np.sqrt(np.mean(shifts**2)))
    found = ContourRange(logistic(centre - reach), logistic(centre + reach), len(shifts))
    if len(risk.probabilities) > 2:
        changed = int(np.count_nonzero(probabilities.argmax(axis=1) != risk.focus))
        verdict = f"{changed} of them would change" if changed else "None of them changes"
        return replace(found, matters=bool(changed), verdict=f"{verdict} the likeliest class.")
    if not threshold:
        return found
    matters = found.low < threshold <= found.high
    verdict = f"That {'could' if matters else 'would not'} change the decision at {threshold_text(threshold)}."
    return replace(found, matters=matters, verdict=verdict)
