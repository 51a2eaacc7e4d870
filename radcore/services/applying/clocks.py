"""A model's clock beside a cohort's: their units, and the horizons that both support."""

from collections.abc import Sequence
from dataclasses import replace

from radcore.domain.dataset import Dataset, Outcome
from radcore.domain.findings import ChoiceNeeded, Finding, Refusal, Severity
from radcore.domain.follow_up import DAYS_IN, FollowUp, Timing, unit_of_time
from radcore.domain.horizons import check_horizons, longest_horizon
from radcore.domain.names import listed, name_key
from radcore.schemas.model import Model

_LIKE_SPANS = 3.0  # the closest units, weeks and months, differ by more


def with_time_unit(model: Model, stated: str | None) -> Model:
    """With the unit that its own table did not name."""
    if stated is None:
        return model
    timing, unit = model.outcome.timing, unit_of_time(stated)
    if not unit:
        raise Refusal("not-a-unit", stated, "It is no unit of time.", f"Give one of {listed(DAYS_IN)}.")
    if timing is None or timing.unit not in ("", unit):
        message = f"The model counts in {timing.unit}." if timing else "The model is of classes."
        raise Refusal("unit-differs", "The model's unit of time", message, "Leave it out.")
    return model.model_copy(update={"outcome": replace(model.outcome, timing=replace(timing, unit=unit))})


def with_horizons(model: Model, judged: Dataset) -> tuple[Dataset, list[Finding]]:
    """The rows with the horizons that were asked for, or else with those of the model's that they were followed to."""
    theirs, own, follow_up = model.outcome.timing, judged.outcome.timing, judged.follow_up
    if theirs is None or own is None or follow_up is None:
        return judged, []
    longest = longest_horizon(follow_up, judged.patients)
    findings = [*_compare_units(theirs, own, longest), *_compare_causes(model.outcome, judged.outcome, follow_up)]
    if not own.horizons:
        usual = [own.time_from(theirs, horizon) for horizon in theirs.horizons]
        # Follow-up that was cut at 1,825 days reaches five years.
        usual = [longest if own.time_from(theirs, theirs.time_from(own, longest)) == one else one for one in usual]
        kept = [one for one in usual if one <= longest and follow_up.until(one).events.any()]
        findings += _passed_over(own, [one for one in usual if one not in kept])
        own = replace(own, horizons=tuple(kept or usual))
    for horizon in own.horizons:
        _require_reach(model, own, horizon)
    findings += check_horizons(own, follow_up, judged.patients)
    return replace(judged, outcome=replace(judged.outcome, timing=own)), findings


def at_first_horizon(model: Model, cohort: Timing | None) -> Model:
    """The model giving risks by the first of a cohort's horizons, if it has any."""
    timing = model.outcome.timing
    return model.at(timing.time_from(cohort, cohort.horizons[0])) if timing and cohort and cohort.horizons else model


def _compare_units(theirs: Timing, own: Timing, longest: float) -> list[Finding]:
    subject = f'The follow-up in "{own.name}"'
    if theirs.unit and own.unit:
        same = f"{theirs.span(theirs.horizons[0])} is {own.span(own.time_from(theirs, theirs.horizons[0]))}"
        message = f"It is in {own.unit}, and the model counts in {theirs.unit}: {same}."
        return [Finding("unit-converted", Severity.NOTE, subject, message)] * (theirs.unit != own.unit)
    alike = 1 / _LIKE_SPANS < (theirs.longest or max(theirs.horizons)) / (longest or 1) < _LIKE_SPANS
    if not (theirs.unit or own.unit) and name_key(theirs.name) == name_key(own.name) and alike:
        message = "Neither it nor the model names a unit. They have one name and a like span, so they are taken as one."
        remedy = "If they differ, give --time-unit and --model-time-unit."
        return [Finding("unit-assumed", Severity.WARNING, subject, message, remedy)]
    of_model = f"counts in {theirs.unit}" if theirs.unit else f'learnt from "{theirs.name}", in no known unit'
    message = f"It is in {own.unit or 'no known unit'}, and the model {of_model}. The two may differ."
    asked = ["the table's unit with --time-unit"] * (not own.unit)
    asked += ["the model's unit with --model-time-unit"] * (not theirs.unit)
    raise ChoiceNeeded("unit-needed", subject, message, f"State {' and '.join(asked)}.", list(DAYS_IN))


def _compare_causes(of_model: Outcome, of_cohort: Outcome, follow_up: FollowUp) -> list[Finding]:
    theirs, own = of_model.competing_event, of_cohort.competing_event
    if theirs and not follow_up.has_competing:
        message = f"The model's risks allow for {theirs}, and no patient who is judged has such an event."
        raise Refusal("competing-needed", "The competing event", message, "Name its value with --competing.")
    message = f"The model does not allow for {own}, but the observed risks do, so its own will run high."
    finding = Finding("competing-ignored", Severity.WARNING, "", message, "A recalibration adds it to the model.")
    return [finding] * (follow_up.has_competing and not theirs)


def _passed_over(own: Timing, horizons: Sequence[float]) -> list[Finding]:
    message = f"The follow-up here does not support the model's risks by {listed(map(own.span, horizons))}."
    return [Finding("horizon-left-out", Severity.NOTE, "", message)] * bool(horizons)


def _require_reach(model: Model, own: Timing, horizon: float) -> None:
    """The model's own refusal, told on the cohort's clock."""
    theirs = model.outcome.timing
    assert theirs is not None
    try:
        model.at(theirs.time_from(own, horizon))
    except Refusal as refusal:
        subject, unit = f"The horizon of {own.span(horizon)}", f'A horizon is in the unit of "{own.name}".'
        raise Refusal.of(replace(refusal.finding, subject=subject, remedy=f"Choose another. {unit}")) from None
