"""Converts what format 1 stored, as it is read. Nothing else knows of that format."""

import json
import re
from typing import Any


def upgraded_model(model: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one set of settings, in ``origin``, and no record of its phases or of the lesions it had seen."""
    if not isinstance(model.get("origin"), dict):
        return model  # the schema says what is wrong
    origin = dict(model["origin"])
    plan = upgraded_plan(origin.pop("fingerprint", None), origin.pop("settings", None))
    if isinstance(model.get("inputs"), list):
        model = model | {"inputs": list(map(_read_at_limits, model["inputs"]))}
    cohorts = [{"patients": origin.get("patients", 0)}]
    for kind, count in re.findall(r"(Recalibrated on|Adapted by ComBat to) ([\d,]+)", str(model.get("changes"))):
        cohorts.append({"patients": count.replace(",", ""), "with_outcomes": kind == "Recalibrated on"})
    return model | {"format": 2, "cohorts": cohorts, "origin": origin, "plan": plan}


def _read_at_limits(entry: Any) -> Any:
    """Format 1 read ``<5`` as 5."""
    if not (isinstance(entry, dict) and isinstance(entry.get("variable"), dict)):
        return entry
    return entry | {"variable": entry["variable"] | {"limits": "at"}}


def upgraded_plan(fingerprint: str | None, settings: str | None, engine: str = "native") -> dict[str, Any]:
    try:
        series = {"fingerprint": fingerprint, "settings": json.loads(settings or "null")}
    except (ValueError, TypeError):  # a spreadsheet had mangled them, which format 1 found only on scoring an image
        series = {"fingerprint": fingerprint}
    return {"series": {"": series} if fingerprint else {}, "engine": engine, "engine_version": "1"}
