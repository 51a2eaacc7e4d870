"""The one way from a case to a model's inputs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from radcore.domain.arrays import Floats, Texts
from radcore.domain.columns import in_series, is_radiomic, split_series
from radcore.domain.findings import Finding, Refusal, Severity, raise_first_error
from radcore.domain.names import listed, name_key
from radcore.domain.possible import coded_variable
from radcore.domain.values import ParsedValue, parse_value
from radcore.domain.variables import Variable
from radcore.predict.assess import ModelInputs
from radcore.predict.predictor import InputValues
from radcore.predict.trust import check_enhancement, check_modalities, check_settings, check_unit
from radcore.predict.wording import amount
from radcore.schemas.model import Input, Model
from radcore.services.scoring.case import NO_CONTOUR, Case, match_series
from radcore.services.scoring.recognition import recognise_patients
from radcore.tables.clinical import columns_for, read_limits, read_variable
from radcore.tables.numeric import read_numbers

UNKNOWN_PHASES = "unknown-phases"
_ABOUT_IMAGES = "unknown-settings", "other-engine", "other-phases", "unknown-modality", "missing-series", "failed-rows"


def model_inputs(model: Model, case: Case) -> ModelInputs:
    """Typed values come first, then recorded ones, then what the plan derives from the images."""
    matched, needed = match_series(model, case.series, case.chosen), set(model.predictor.inputs)
    typed, enhancement = {name: _typed(case, name) for name, _ in case.typed}, model.enhancement_variable
    values, findings, by_row = dict[str, Floats](), list(case.findings), defaultdict[int, list[Finding]](list)
    limits = dict[str, dict[int, str]]()
    for entry in model.inputs:
        texts, column, found = typed.get(entry.name, ()), None, dict[int, Finding]()
        try:
            if not texts or None in texts:
                column, found, queries = _recorded(case, entry, matched)
                findings += queries
                if entry.kind == "clinical":
                    limits[entry.name] = read_limits(case.table, entry.variable)
                if entry.variable is enhancement:
                    column = _with_enhancement(model, case, entry.variable, column, found)
        except Refusal as refusal:
            findings += [refusal.finding] if case.is_file or entry.name in needed else []
        if texts:
            column = _with_typed(entry.variable, column, texts, found, limits.setdefault(entry.name, {}))
        if column is not None:
            values[entry.name] = column
        # A value that only a companion or the interval reads cannot stop the risk.
        for row, finding in found.items() if entry.name in needed else ():
            by_row[row].append(finding)
    other_units = _other_units(model, case, matched, values)
    values = _without_features(model, values, list(other_units)) if other_units else values
    read = InputValues(len(case.patients), values, _context(model, case, typed), limits)
    findings += _check_source(model, case, matched, read)
    if not model.reads_images:
        findings = [one for one in findings if one.severity is Severity.ERROR or one.code not in _ABOUT_IMAGES]
    if other_units and len(other_units) == len(case.patients):
        findings, other_units = [*findings, other_units[0]], {}
    for row, finding in (*other_units.items(), *_lesion_findings(model, case, matched, read)):
        by_row[row].append(finding)
    read = replace(read, values=_sketched(model, case, matched) | values)
    recognition = recognise_patients(model, case, read)
    return ModelInputs(case.patients, case.lesions, read, recognition, case.synthetic, typed, tuple(findings), by_row)


def cohort_inputs(model: Model, case: Case) -> ModelInputs:
    """As ``model_inputs``, but refuses a cohort that cannot be scored at all, or that lacks a whole column."""
    inputs = model_inputs(model, case)
    raise_first_error(inputs.findings)
    if absent := [entry for entry in model.inputs_of() if entry.name not in inputs.values.values]:
        remedy = "Add them, join a table that has them, or give one value for all rows."
        if any(is_radiomic(entry.name) for entry in absent):
            remedy = "Extract the features with the model's settings, or give the image and its mask."
        message = f"It lacks columns that the model needs: {listed(entry.name for entry in absent)}."
        raise Refusal("missing-column", case.table.name, message, remedy)
    return inputs


def _typed(case: Case, name: str) -> list[str | None]:
    for_all = case.typed.get((name, None))
    return [case.typed.get((name, lesion), for_all) for lesion in case.lesions.tolist()]


def _column_name(feature: str, matched: Mapping[str, str]) -> str:
    series, name = split_series(feature)
    return in_series(matched.get(series, series), name)


def _feature(case: Case, feature: Variable, matched: Mapping[str, str]) -> Floats | None:
    column = case.table.find(_column_name(feature.name, matched)) or case.table.find(feature.name)
    return read_numbers(case.table, column, feature.limits) if column else None


def _sketched(model: Model, case: Case, matched: Mapping[str, str]) -> dict[str, Floats]:
    """The features that serve only to recognise training lesions, so one that cannot be read stops nothing."""
    values = {}
    for name in set(model.sketched_features) - {entry.name for entry in model.inputs}:
        with suppress(Refusal):
            values[name] = _feature(case, Variable(name, name), matched)
    return {name: column for name, column in values.items() if column is not None}


def _recorded(
    case: Case, entry: Input, matched: Mapping[str, str]
) -> tuple[Floats | None, dict[int, Finding], list[Finding]]:
    """The input's column if the table has one, with the findings about single rows and about the column."""
    table, variable, by_line = case.table, entry.variable, dict[int, Finding]()
    if entry.kind == "feature":
        return _feature(case, variable, matched), {}, []
    coding = None if columns_for(table, variable) else variable.coding
    if not columns_for(table, held := coded_variable(variable) if coding else variable):
        return None, {}, []
    values, queries = read_variable(table, held, by_line=None if case.is_file else by_line)
    by_row = {row: by_line[line] for row, line in enumerate(table.lines) if line in by_line}
    return coding.decoded(values) if coding else values, by_row, queries


def _with_enhancement(
    model: Model, case: Case, variable: Variable, column: Floats | None, found: dict[int, Finding]
) -> Floats | None:
    """Measured wherever the record has none."""
    order = case.plan.enhancement
    if order is None or not case.means:
        return column
    order.check_alike("modality", case.modalities)
    column = np.full(len(case.patients), np.nan) if column is None else column.copy()
    for row, place in enumerate(case.places):
        if np.isnan(column[row]) and row not in found and (value := order.of(case.means.get(place, {}))) is not None:
            message = f"Measured as {amount(variable, value)}, {order.in_words}."
            column[row], found[row] = value, Finding("measured-enhancement", Severity.NOTE, variable.label, message)
    return column


def _with_typed(
    variable: Variable,
    column: Floats | None,
    texts: Sequence[str | None],
    found: dict[int, Finding],
    limits: dict[int, str],
) -> Floats:
    column = np.full(len(texts), np.nan) if column is None else column.copy()
    read = {text: _parsed(variable, text) for text in set(texts) if text is not None}
    for row, text in enumerate(texts):
        if text is not None:
            found.pop(row, None)
            column[row], finding, limits[row] = read[text].value, read[text].query, read[text].limit
            found |= {row: finding} if finding else {}
    return column


def _parsed(variable: Variable, text: str) -> ParsedValue:
    try:
        return parse_value(variable, text)
    except Refusal as refusal:
        return ParsedValue(np.nan, refusal.finding)


def _context(model: Model, case: Case, typed: Mapping[str, Sequence[str | None]]) -> dict[str, Texts]:
    combat = model.predictor.harmonisation
    if not (combat and combat.context in typed):
        return dict(case.context)
    recorded = case.context.get(combat.context, np.full(len(case.patients), ""))
    batches = [held if text is None else text for held, text in zip(recorded, typed[combat.context], strict=True)]
    return {**case.context, combat.context: np.array(batches, np.str_)}


def _other_units(model: Model, case: Case, matched: Mapping[str, str], values: Collection[str]) -> dict[int, Finding]:
    """By row, the error of a scan that the model would read and that is not in its unit."""
    read = {name: series for series, name in matched.items() if series in model.feature_series}
    if not (case.means or any(entry.kind == "feature" and entry.name in values for entry in model.inputs)):
        return {}
    order, variable = case.plan.enhancement, model.enhancement_variable
    if order and variable and case.means and (variable.name, None) not in case.typed:
        read = {name: name for name in case.series if name_key(name) in order.keys} | read
    errors = {
        (name, unit): check_unit(model, read[name], unit, case.modalities.get(name))
        for name, unit in {(key.series, unit) for key, unit in case.units.items() if key.series in read}
    }
    if not any(errors.values()):
        return {}
    by_place = {key.place: error for key, unit in case.units.items() if (error := errors.get((key.series, unit)))}
    return {row: by_place[place] for row, place in enumerate(case.places) if place in by_place}


def _without_features(model: Model, values: Mapping[str, Floats], rows: Sequence[int]) -> dict[str, Floats]:
    """So that nothing else, such as an adaptation to a centre, learns from these rows."""
    features = {
        entry.name: values[entry.name].copy()
        for entry in model.inputs
        if entry.kind == "feature" and entry.name in values
    }
    for column in features.values():
        column[rows] = np.nan
    return {**values, **features}


def _lesion_findings(
    model: Model, case: Case, matched: Mapping[str, str], values: InputValues
) -> Iterator[tuple[int, Finding]]:
    """A failure explains a missing feature. One on a series that the risk can do without is a warning."""
    if not (model.reads_images and (case.lesion_findings or case.undefined)):
        return
    needed = [_column_name(name, matched) for name in model.needed_features]
    lacking = np.isnan(values.matrix(model.needed_features)).sum(axis=1) > 0
    for row, place in enumerate(case.places):
        for finding in case.lesion_findings.get(place, ()):
            is_harmless = finding.severity is Severity.ERROR and not lacking[row]
            yield row, replace(finding, severity=Severity.WARNING) if is_harmless else finding
        if reasons := case.undefined.get(place):
            for name in filter(reasons.__contains__, needed):
                yield row, Finding("undefined-feature", Severity.WARNING, name, reasons[name])


def _check_source(model: Model, case: Case, matched: Mapping[str, str], values: InputValues) -> list[Finding]:
    """Whether the case has the series that the model needs, and was scanned and measured as its cohort was."""
    has_features = any(entry.kind == "feature" and entry.name in values.values for entry in model.inputs)
    findings, variable = list[Finding](), model.enhancement_variable
    try:
        _require_series(model, case, matched, values)
        if has_features or case.means:
            findings += check_modalities(model, {series: case.modalities.get(name) for series, name in matched.items()})
        _require_features(model, case, values)
        if has_features or (model.needed_features and case.plan.series):
            findings += check_settings(model, case.plan, matched)
        if variable and (variable.name, None) not in case.typed and not case.means:
            findings += check_enhancement(model, case.plan)
    except Refusal as refusal:
        return [refusal.finding]
    could_measure = variable and variable.name in model.predictor.inputs and case.means and case.series[1:]
    if variable and could_measure and not model.plan.enhancement and np.isnan(values.matrix([variable.name])).any():
        message = "The model does not record which phase is subtracted from which, so it is not measured."
        findings.append(Finding(UNKNOWN_PHASES, Severity.NOTE, variable.label, message, "Say which, or give it."))
    return findings


def _require_series(model: Model, case: Case, matched: Mapping[str, str], values: InputValues) -> None:
    bare = {place for place, found in case.lesion_findings.items() if any(one.code == NO_CONTOUR for one in found)}
    if not case.series and bare and bare >= set(case.places):
        return  # each lesion says so itself
    given = {split_series(name)[0] for name in model.needed_features if name in values.values}
    if absent := [case.chosen.get(one, one) for one in model.needed_series if one not in matched and one not in given]:
        message = f"The model needs {f'the series {listed(absent)}' if any(absent) else 'one image with its mask'}."
        held = f"There is: {listed(case.series)}." if any(case.series) else "Give that, or a table of its features."
        raise Refusal("missing-series", "Images", message, held)


def _require_features(model: Model, case: Case, values: InputValues) -> None:
    """Refuses images that cannot give the model's features, however well they are measured."""
    unmade = [name for name in model.needed_features if name not in values.values]
    if not (unmade and case.means):
        return
    if not model.plan.settings:
        message = "It was trained on a table that does not say how its features were made, so it cannot score images."
        remedy = "Score a table of features, or attach the settings that made them."
        raise Refusal("unknown-settings", model.card.title, message, remedy)
    failures = (one for found in case.lesion_findings.values() for one in found if one.severity is Severity.ERROR)
    if case.images and not any(failures):
        kind = "settings do not make" if all(map(is_radiomic, unmade)) else "table held values that no image gives:"
        raise Refusal("unmade-features", model.card.title, f"Its {kind} {listed(unmade)}.", "Score a table instead.")
