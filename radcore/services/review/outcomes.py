"""What happened to a study's patients, in words."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from radcore.domain.dataset import Outcome
from radcore.domain.findings import Refusal
from radcore.domain.follow_up import COMPETING, EVENT
from radcore.domain.regions import Place
from radcore.domain.target import Target
from radcore.predict.wording import amount
from radcore.schemas.model import Model
from radcore.services.access import Study
from radcore.services.models.library import training_run
from radcore.services.studies.cases import open_case
from radcore.services.studies.cohort import for_target, read_cohort
from radcore.tables.outcomes import NO_OUTCOME


def outcomes_of(study: Study, model: Model, key: int | str, places: Sequence[Place]) -> list[str]:
    """Of each patient and lesion: the study's outcome, or the follow-up that a Cox model of the study learnt from."""
    run = training_run(study, key) if model.outcome.timing and isinstance(key, int) else None
    if (target := (run and run.target) or study.info.target) is None:
        return ["The study has no outcome"] * len(places)
    followed = _followed(study, replace(target, where=()), model.outcome, places) if target.time else {}
    return [followed.get(place) or _as_recorded(study, target, *place) for place in places]


def follow_up_text(outcome: Outcome, time: float, status: int, horizon: float | None) -> str:
    """A patient who was last seen before the ``horizon`` may yet have had the event by then, and it says so."""
    timing, event = outcome.timing, outcome.event
    assert timing
    when = timing.span(round(time, 1))
    if status in (EVENT, COMPETING):
        ended = f"{event} at {when}" if status == EVENT else f"competing event ({outcome.competing_event}) at {when}"
        return ended[0].upper() + ended[1:]
    unknown = f"; not known by {timing.span(horizon)}" if horizon and time < horizon else ""
    return f"Free of {event} when last seen, at {when}{unknown}"


def _followed(study: Study, target: Target, modelled: Outcome, places: Sequence[Place]) -> dict[Place, str]:
    """Nothing where the study's values no longer give a time to an event."""
    info = study.info
    with suppress(Refusal), study.reading() as db:
        rows = for_target(info, read_cohort(db, info.plan), target).rows
        follow_up, timing = rows.follow_up, rows.outcome.timing
        assert follow_up is not None and timing
        horizon = modelled.horizon if modelled.timing and modelled.timing.unit == timing.unit else None
        return {
            place: follow_up_text(rows.outcome, float(follow_up.times[row]), int(follow_up.status[row]), horizon)
            for row, place in enumerate(zip(rows.patients.tolist(), rows.lesions.tolist(), strict=True))
            if place in places and rows.labels[row] != NO_OUTCOME
        }
    return {}


def _as_recorded(study: Study, target: Target, patient: str, lesion: str) -> str:
    info, own, columns = study.info, open_case(study, patient).clinical_of(lesion), target.columns
    parts = [f"{one.label}: {amount(one, own.number(one))}" for one in info.variables_in(columns)]
    parts += [f"{name}: {own.values.get(name, 'not known')}" for name in info.texts if name in columns]
    return " · ".join(parts)
