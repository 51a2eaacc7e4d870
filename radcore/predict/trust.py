"""When a model's risk should not be trusted, and why."""

from collections.abc import Mapping, Sequence

import numpy as np

from radcore.domain.arrays import Floats
from radcore.domain.columns import measures_size
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.image_units import USUAL_UNITS
from radcore.domain.names import listed
from radcore.domain.units import is_percent
from radcore.domain.values import impossible_rows, impossible_value
from radcore.predict.predictor import InputValues, compress, factor_values
from radcore.predict.score import adapted, distance_from_training
from radcore.predict.wording import amount, short_number
from radcore.schemas.model import QUANTILE_STEPS, Distribution, Input, Model
from radcore.schemas.plan import MeasurementPlan

FAR_OUTSIDE, MISSING = "far-outside", "missing-value"
DEMONSTRATION = "Demonstration: this model was made from synthetic data, so its risks say nothing about real patients."

# How far past the training range is far, as a share of that range. A small cohort has seen less of each
# feature's tails, so there the share is this number over the root of the cohort's size, within bounds.
_CLINICAL_REACH, _FEATURE_REACH, _FEATURE_REACH_BOUNDS = 0.3, 3.0, (0.12, 0.5)
# One feature alone must go further: by this much for each tenfold of features that have the chance, and this many
# times as far as a training lesion goes past the others, up to the widest reach.
_PER_TENFOLD, _PAST_TRAINING_LESIONS, _WIDEST_REACH = 0.05, 1.5, 10
_WILD_SHARE = 0.005  # of training lesions, which are passed over in that
_JOINT_REACH = 2  # sound cases do pass a model's joint limit now and then, so up to twice that they are only warned of
_FEWEST_FAR, _SHARE_FAR = 3, 0.2  # of all the features that the model knows
_CHECK_FIRST = "Check the units, the scan and the mask: the model has seen nothing like this."
_CHECK_VALUES = "Check the values and their units: the model has seen nothing like this."


def check_settings(model: Model, plan: MeasurementPlan, matched: Mapping[str, str]) -> list[Finding]:
    """Refuses features that ``plan`` made with other settings than the model's. Says what could not be checked.

    ``matched`` has the plan's name for each of the model's series.
    """
    names, own = {series: matched.get(series, series) for series in model.feature_series}, model.plan
    if reason := plan.other_settings(own, names, "the model's"):
        remedy = "Such features are not comparable. Give the images, which are measured with the model's own settings."
        raise Refusal("other-settings", "Settings", reason, remedy)
    if not (own.series and plan.series):
        message = f"{'These features do' if own.series else 'The model does'} not record the extraction settings."
        remedy = "The risk holds only if both were made with the same."
        return [Finding("unknown-settings", Severity.WARNING, "Settings", message, remedy)]
    if own.definitions and plan.definitions and own.definitions != plan.definitions:
        message = (
            f"The model learnt from features by version {own.definitions} of their definitions, and these are by "
            f"version {plan.definitions}."
        )
        return [Finding("other-engine", Severity.WARNING, "Features", message, "Train or validate the model again.")]
    return []


def check_enhancement(model: Model, plan: MeasurementPlan) -> list[Finding]:
    """Refuses an enhancement that was recorded with the opposite sign, and warns of one between other phases."""
    given, own = plan.enhancement, model.plan.enhancement
    if given is None or own is None or given.keys == own.keys:
        return []
    message = f"It is {given} here, and the model learnt it as {own}."
    if given.keys == own.keys[::-1]:
        raise Refusal("other-enhancement", "Enhancement", message, "Extract it in the model's order.")
    return [Finding("other-phases", Severity.WARNING, "Enhancement", message, "Check that these are the same phases.")]


def check_modalities(model: Model, modalities: Mapping[str, str | None]) -> list[Finding]:
    findings = []
    for series, given in modalities.items():
        subject, expected = f"Series {series}" if series else "Modality", model.origin.modalities.get(series)
        if not expected:
            continue
        if not given:
            message = f"The model was made for {expected}, and this scan's modality is not declared."
            findings.append(
                Finding("unknown-modality", Severity.WARNING, subject, message, f"Check that it is {expected}.")
            )
        elif given != expected:
            message = f"This scan is {given}, and the model was made for {expected}, so it gives no risk."
            raise Refusal("other-modality", subject, message, f"Use a model made for {given}.")
    return findings


def check_unit(model: Model, series: str, unit: str, modality: str | None) -> Finding | None:
    """An error if a scan states another unit than the model's, which is HU for CT and SUV for PET unless it says."""
    usual = USUAL_UNITS.get(model.origin.modalities.get(series) or modality or "")
    expected = model.origin.units.get(series, usual)
    if not (unit and expected) or unit == expected:
        return None
    message = f"This scan's values are in {unit}, and the model was made for {expected}, so it gives no risk."
    remedy = f"Give a series in {expected}. If the scan's header is wrong, convert it to NIfTI."
    return Finding("other-unit", Severity.ERROR, f"Series {series}" if series else "Unit", message, remedy)


def can_fill(model: Model) -> bool:
    """A published formula does not know its cohort's typical values."""
    return model.knows_cohort


def missing_values(model: Model, names: tuple[str, ...], filled: bool) -> Finding:
    variables = [entry.variable for entry in model.inputs if entry.name in names]
    if not filled:
        message = f"The model still needs: {listed(variable.label for variable in variables)}."
        return Finding(MISSING if can_fill(model) else "needed-value", Severity.ERROR, "", message)
    fills = {term.input: term.fill for term in model.predictor.regression.terms}
    texts = (f"{one.label} {amount(one, fills[one.name])}" if one.name in fills else one.label for one in variables)
    message = f"The training cohort's typical value stands in for what is not known: {listed(texts)}."
    return Finding("filled-value", Severity.WARNING, "", message, "The true risk may be quite different.")


def unusual_cases(model: Model, cases: InputValues) -> dict[int, list[Finding]]:
    """By row, what lies outside the training data. A finding coded ``FAR_OUTSIDE`` withholds the risk until the
    user consents. An impossible value is an error, which nothing lifts."""
    impossible = _impossible_values(model, cases)
    cases, found = adapted(model, cases), dict[int, list[Finding]]()
    for entry in _checked_singly(model):
        values = cases.matrix([entry.name])[:, 0]
        if entry.span is None:
            rows = np.isin(values, np.flatnonzero(np.equal(entry.shares, 0)))
        else:
            low, high = entry.span if entry.kind == "clinical" else far_limits(model, entry)
            rows = (values < low) | (values > high)
        for row in np.flatnonzero(rows).tolist():
            found.setdefault(row, []).append(_outside(model, entry, float(values[row])))
    if joint := model.joint:
        distances = distance_from_training(joint, cases)
        for row in np.flatnonzero(distances > joint.limit).tolist():
            found.setdefault(row, []).append(_distant(model, float(distances[row]), joint.limit))
    for row, finding in _unlike_in_many(model, cases).items():
        found.setdefault(row, []).append(finding)
    return found | impossible


def _impossible_values(model: Model, cases: InputValues) -> dict[int, list[Finding]]:
    """Features and stored numbers reach a model without being typed."""
    found = dict[int, list[Finding]]()
    for entry in _checked_singly(model):
        values = cases.matrix([entry.name])[:, 0]
        for row in np.flatnonzero(impossible_rows(entry.variable, values) & np.isfinite(values)).tolist():
            found.setdefault(row, []).append(impossible_value(entry.variable, f"{values[row]:g}"))
    return found


def _checked_singly(model: Model) -> list[Input]:
    """What the risk reads; and the lesion's size, on which every texture depends."""
    own, reads_images = set(model.predictor.inputs), bool(model.predictor.features)
    return [
        entry
        for entry in model.inputs
        if entry.name in own or (reads_images and entry.kind == "feature" and measures_size(entry.name))
    ]


def _distant(model: Model, distance: float, limit: float) -> Finding:
    message = (
        f"Taken together, its values lie {distance:.1f} times as far from the training cohort's centre as is usual."
    )
    if distance > _JOINT_REACH * limit:
        remedy = _CHECK_FIRST if model.needed_features else _CHECK_VALUES
        return Finding(FAR_OUTSIDE, Severity.WARNING, "This case", message, remedy)
    return Finding("unusual-case", Severity.WARNING, "This case", message, "Its risk is less sure than most.")


def _unlike_in_many(model: Model, cases: InputValues) -> dict[int, Finding]:
    """A risk may rest on two features, which can look usual in the wrong organ. The model knows others too."""
    known = _known_features(model)
    if not (known and model.predictor.features):
        return {}
    values, (low, high) = cases.matrix(list(known)), _widened(list(known.values()), _usual_reach(model))
    far, measured = ((values < low) | (values > high)).sum(axis=1), np.isfinite(values).sum(axis=1)
    message = "Of {} features that the model knows, {} are far outside the training cohort's range."
    return {
        row: Finding(FAR_OUTSIDE, Severity.WARNING, "This case", message.format(measured[row], far[row]), _CHECK_FIRST)
        for row in np.flatnonzero(far >= np.maximum(_FEWEST_FAR, _SHARE_FAR * measured)).tolist()
    }


def _known_features(model: Model) -> dict[str, Distribution]:
    return {entry.name: entry.distribution for entry in model.inputs if entry.kind == "feature" and entry.distribution}


def _usual_reach(model: Model) -> float:
    least, most = _FEATURE_REACH_BOUNDS
    return min(max(_FEATURE_REACH / (model.origin.patients or 1) ** 0.5, least), most)


def feature_reach(model: Model, training: InputValues) -> float | None:
    """How far past its range one feature must lie to withhold a risk, learnt by leaving each training lesion out.

    Among a thousand features with long tails, some ordinary patients have one that is wild. The training lesions show
    how wild. The few that go furthest are not counted, as they may themselves be mistakes.
    """
    known, checked = _known_features(model), sum(entry.kind == "feature" for entry in _checked_singly(model))
    if not checked:
        return None
    furthest, medians, widths = np.zeros(training.count), *_axes(list(known.values()))[1:]
    for name, median, width in zip(known, medians, widths, strict=True):
        column = np.nan_to_num(training.values[name], nan=median)
        rows = column.argpartition([0, 1, -2, -1])[[0, 1, -2, -1]]
        least, low, high, greatest = compress(column[rows], median, width)
        if high > low:
            np.maximum.at(
                furthest, rows[[0, -1]], [(low - least) / (greatest - low), (greatest - high) / (high - least)]
            )
    # All the known features show the cohort's tails, though only those that are checked can withhold a risk.
    learnt = _PAST_TRAINING_LESIONS * np.quantile(
        furthest, max(1 - _WILD_SHARE * len(known) / checked, 0.5), method="lower"
    )
    return float(np.clip(learnt, _usual_reach(model) * (1 + _PER_TENFOLD * np.log10(checked)), _WIDEST_REACH))


def far_limits(model: Model, entry: Input) -> tuple[float, float]:
    """Beyond these a number is far outside the training data."""
    if entry.kind == "feature" and entry.distribution:
        learnt = None if measures_size(entry.name) else model.feature_reach  # a size is never wild
        lows, highs = _widened([entry.distribution], learnt or _usual_reach(model))
        return float(lows[0]), float(highs[0])
    least, greatest = entry.span or (-np.inf, np.inf)
    if entry.variable.log_scale and least >= 0:
        # Markers span decades, and a result below the cohort's least is just another normal one.
        return 0.0, greatest * 10
    reach = _CLINICAL_REACH * (greatest - least)
    low, high = least - reach, greatest + reach
    if entry.distribution and least >= 0 and entry.distribution.median > 0:
        # An amount with a long tail, such as a size, goes on by a factor rather than a step.
        high = max(high, greatest * min((greatest / entry.distribution.median) ** _usual_reach(model), 10))
    if not entry.variable.concept and (entry.scale, entry.shift) == (1, 0):
        # Nothing says whether it can pass 0 or 100%, so a value that is the first to do so is checked.
        low = max(low, 0) if least >= 0 else low
        high = min(high, 100) if greatest <= 100 and is_percent(entry.variable.unit) else high
    if not entry.distribution:  # a formula has no result for the logarithm of 0
        terms = model.predictor.regression.terms
        low = max([low, *(term.floor for term in terms if term.input == entry.name and term.transform == "log")])
    return low, high


def _axes(distributions: Sequence[Distribution]) -> tuple[Floats, Floats, Floats]:
    """Features have long tails, so each has an axis that is logarithmic there: its ends, its middle and its unit."""
    least, lower, median, upper, greatest = np.array([one.quantiles[:: QUANTILE_STEPS // 4] for one in distributions]).T
    width = np.maximum(upper - lower, (greatest - least) / 20)
    width[width == 0] = 1
    return compress(np.array([least, greatest]), median, width), median, width


def _widened(distributions: Sequence[Distribution], reach: float) -> Floats:
    """A row of lower limits and one of upper limits."""
    ends, median, width = _axes(distributions)
    moved = ends + reach * np.ptp(ends, axis=0) * np.array([[-1], [1]])
    return median + width * np.sinh(moved)


def _unseen_level(model: Model, entry: Input, value: float) -> str:
    """Names the levels whose coefficient it would take."""
    terms = [term for term in model.predictor.regression.terms if term.input == entry.name]
    alike = (
        level
        for index, (level, share) in enumerate(zip(entry.variable.levels, entry.shares, strict=True))
        if share and all(np.ptp(factor_values(term, np.array([index, value]))) == 0 for term in terms)
    )
    return f'Check the value: the model can only score it as "{listed(alike)}".' if terms else "Check the value."


def _outside(model: Model, entry: Input, value: float) -> Finding:
    variable = entry.variable
    if entry.span is None:
        message = f'No training patient had "{amount(variable, value)}".'
        return Finding(FAR_OUTSIDE, Severity.WARNING, variable.label, message, _unseen_level(model, entry, value))
    low, high = far_limits(model, entry)
    span = f"the range that the model was made for, {short_number(entry.span[0])} to {amount(variable, entry.span[1])}"
    if low <= value <= high:
        return Finding("outside-range", Severity.NOTE, variable.label, f"{amount(variable, value)} is outside {span}.")
    message = f"{amount(variable, value)} is far outside {span}."
    remedy = _CHECK_FIRST if entry.kind == "feature" else "Check the value and its unit."
    return Finding(FAR_OUTSIDE, Severity.WARNING, variable.label, message, remedy)
