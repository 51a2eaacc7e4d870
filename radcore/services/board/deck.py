"""A meeting's cases, made ready ahead of the presenter. A deck belongs to one user's session."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from radcore.domain.board import AgendaItem, Basis, Meeting
from radcore.domain.findings import Refusal
from radcore.figures.scene import Scene
from radcore.services.access import Study
from radcore.services.review.models import offered_models, open_model
from radcore.services.review.open_case import OpenCase, open_patient

_PAUSE_SECONDS = 0.5  # the case in hand is still on its way to the screen, and must not wait for the next


@dataclass(frozen=True)
class Slide:
    """``scene`` is None for a case without images."""

    case: OpenCase
    scene: Scene | None


def basis_of(study: Study, meeting: Meeting) -> Basis:
    """The meeting's basis, with its model's threshold where the board has chosen none of its own."""
    thresholds = {offer.key: offer.threshold for offer in offered_models(study)}
    if meeting.basis is None or meeting.basis.model not in thresholds:
        raise Refusal(
            "no-such-model", "The meeting", "It has no model, or its model was deleted.", "Edit it to choose one."
        )
    return replace(meeting.basis, threshold=meeting.basis.threshold or thresholds[meeting.basis.model])


class Deck:
    def __init__(self, study: Study, basis: Basis) -> None:
        self._study, self._basis, self.model = study, basis, open_model(study, basis.model)
        self._slides: dict[tuple[str, str], tuple[int, Future[Slide]]] = {}
        self._ahead = ThreadPoolExecutor(1, "radcore-deck")

    def slide(self, patient: str, lesion: str) -> Slide:
        """As the study holds the case now. A lesion that the patient does not have gives way to the deciding one."""
        revision, (made_at, made) = self._study.revision, self._slides.pop((patient, lesion), (None, None))
        earlier = made.result() if made and not made.cancel() and not made.exception() else None
        slide = earlier if earlier and made_at == revision else self._made(patient, lesion, earlier)
        kept = Future[Slide]()
        kept.set_result(slide)
        self._slides[patient, lesion] = revision, kept
        return slide

    def prepare(self, items: Sequence[AgendaItem]) -> None:
        """Starts on these cases in the background, and lets go of all others."""
        revision, wanted = self._study.revision, [(item.patient, item.lesion) for item in items if item.patient]
        for place in self._slides.keys() - set(wanted):
            self._slides.pop(place)[1].cancel()
        stale = [place for place in wanted if place not in self._slides or self._slides[place][0] != revision]
        if stale:
            self._ahead.submit(time.sleep, _PAUSE_SECONDS)
        for place in stale:
            self._slides[place] = revision, self._ahead.submit(self._made, *place, None)

    def _made(self, patient: str, lesion: str, earlier: Slide | None) -> Slide:
        basis = self._basis
        case = open_patient(self._study, patient, self.model, basis.model, basis.series)
        case = replace(case, lesion=lesion) if lesion in case.lesions else case
        before = earlier and earlier.case.record
        if (
            earlier
            and before
            and case.record
            and (earlier.case.lesion, before.regions) == (case.lesion, case.record.regions)
        ):
            return replace(earlier, case=case)  # recording a decision must not move the view
        phases = case.phases()
        scene = Scene(phases, height=None) if phases else None
        return Slide(case, scene if scene and scene.opening else None)  # reading ``opening`` packs the images
