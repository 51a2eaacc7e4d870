"""How much the contour matters: the risk over plausible redrawings of the mask."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.columns import in_series, split_series
from radcore.domain.images import Mask, Volume
from radcore.domain.progress import Progress, no_progress
from radcore.domain.threshold import threshold_text
from radcore.predict.assess import Assessment
from radcore.predict.predictor import InputValues
from radcore.predict.score import score
from radcore.predict.wording import percent
from radcore.services.pools.workers import core_count
from radcore.services.review.open_case import OpenCase
from radcore.services.scoring.case import match_series

REDRAWINGS = 30
LIVE_VOXELS = 120_000  # a larger case is redrawn only when asked for


@dataclass(frozen=True)
class ContourRange:
    """The risk under each redrawing that could be measured, and under how many of them the decision changes."""

    risks: tuple[float, ...]
    changed: int
    decision: str

    @property
    def span(self) -> str:
        low, high = percent(min(self.risks)), percent(max(self.risks))
        return low if low == high else f"{low} to {high}"

    @property
    def sentence(self) -> str:
        verdict = f"{self.changed} of them would change" if self.changed else "None changes"
        return f"{self.span} over {len(self.risks)} redrawings." + f" {verdict} {self.decision}." * bool(self.decision)


def contour_voxels(case: OpenCase) -> int:
    """The size of the work: 0 if the risk depends on no contour that is at hand."""
    return sum(mask.count for _, mask in _contours(case).values())


def redrawn_features(case: OpenCase, progress: Progress = no_progress) -> dict[str, Floats]:
    """Redrawings x lesions, for each feature of the risk. It does not depend on what is typed, so it can be kept."""
    from radcore.features.extraction import extract_many
    from radcore.imaging.perturb import redrawings

    columns, contours = [split_series(name) for name in case.model.needed_features], _contours(case)
    features = {in_series(*column): np.full((REDRAWINGS, len(case.scored_lesions)), np.nan) for column in columns}
    for seed, ((row, series), (volume, mask)) in enumerate(contours.items()):
        settings, wanted = case.model.plan.settings_for(series), [name for own, name in columns if own == series]
        assert settings
        progress(seed, len(contours), "Redrawing the contour")
        results = extract_many(volume, redrawings(mask, REDRAWINGS, seed), settings, wanted, core_count())
        for name in wanted:
            features[in_series(series, name)][:, row] = [result.values[name] for result in results]
    return features


def _contours(case: OpenCase) -> dict[tuple[int, str], tuple[Volume, Mask]]:
    """Those behind the risk, by the lesion's row and the model's series. Measuring one again needs its settings."""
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
    risks = probabilities[:, risk.focus]
    if len(risk.probabilities) > 2:
        changed, decision = probabilities.argmax(axis=1) != risk.focus, "the likeliest class"
    elif threshold:
        changed = (risks >= threshold) != (risk.value >= threshold)
        decision = f"the decision at {threshold_text(threshold)}"
    else:
        return ContourRange(tuple(risks.tolist()), 0, "")
    return ContourRange(tuple(risks.tolist()), int(changed.sum()), decision)
