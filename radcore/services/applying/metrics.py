"""A validation's figures as JSON."""

from dataclasses import asdict
from typing import Any

from radcore.report.external import AS_IT_IS, ExternalValidation
from radcore.services.applying.evaluate import as_json


def validation_metrics(validation: ExternalValidation) -> dict[str, Any]:
    def figures(name: str) -> dict[str, Any]:
        first = _of_version(validation, name)
        by_horizon = {f"{at:g}": _of_version(view, name) for at, view in validation.by_horizon.items() if at}
        return first | ({"by_horizon": by_horizon} if by_horizon else {})

    revision = validation.revision
    return {
        "cohort": validation.cohort,
        "synthetic": validation.synthetic,
        "threshold": validation.threshold,
        "as_it_is": figures(AS_IT_IS) if validation.predictions else None,
        "new_version": revision and asdict(revision) | (figures(revision.name) if validation.revised else {}),
        "drift": [asdict(drift) for drift in validation.drift],
        "findings": [asdict(finding) for finding in validation.findings],
    }


def timed_metrics(validation: ExternalValidation) -> dict[str, Any]:
    """The model as it is, in the form of ``evaluate --json``, with the main predictor's figures at the top."""
    if not (validation.predictions and (timing := validation.timing)):
        return {}
    by_horizon = {
        f"{horizon:g}": as_json(dict(zip(view.predictions, view.evaluations.values(), strict=True)), view.threshold)
        for horizon, view in validation.by_horizon.items()
    }
    return {
        **_of_version(validation, AS_IT_IS),
        **next(iter(by_horizon.values())),
        "main": validation.model.main,
        "horizons": list(timing.horizons),
        "time_unit": timing.unit,
        "by_horizon": {horizon: found["models"] for horizon, found in by_horizon.items()},
        "over_time": validation.over_time and validation.over_time.model_dump(mode="json"),
    }


def _of_version(validation: ExternalValidation, name: str) -> dict[str, Any]:
    judged, binary = validation.versions[name], len(validation.model.outcome.classes) == 2
    numbers = as_json({name: judged}, validation.threshold)["models"][name] if binary else {"auc": judged.auc.value}
    if horizon := judged.predictions.horizon:
        expected = float(judged.predictions.risks.mean())
        numbers |= {"horizon": horizon, "observed": judged.event.calibration.observed, "expected": expected}
    return {"kind": judged.predictions.kind.value, "patients": judged.patients, **numbers}
