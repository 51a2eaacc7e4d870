"""The threshold: the risk from which to act. It is a clinical choice, so radcore never supplies one."""

from radcore.domain.dataset import Outcome
from radcore.domain.findings import Refusal
from radcore.domain.numerals import read_numeral

_SUBJECT = "The threshold"
_REMEDY = "Write a risk between 0 and 1, as 0.2, or with its sign, as 20%."


def read_threshold(typed: str | float | None) -> float | None:
    """Reads ``20%`` or ``0.2`` as 0.2, and nothing as None. A bare 1 or 20 is refused, as its unit would be a guess."""
    if typed is None or not (text := str(typed).strip()):
        return None
    numeral = read_numeral(text)
    if not numeral or numeral.is_limit or numeral.flag or numeral.unit not in ("", "%", "per cent"):
        raise Refusal("bad-threshold", _SUBJECT, f"“{text}” is not a risk.", _REMEDY)
    # Rounded, so that 7% is the very number that 0.07 is.
    risks = {round(value / 100, 12) if numeral.unit else value for value in numeral.readings.values()}
    if len(possible := [risk for risk in risks if 0 < risk < 1]) != 1:
        message = f"“{text}” does not lie between 0 and {'100%' if numeral.unit else '1'}."
        raise Refusal("bad-threshold", _SUBJECT, message, _REMEDY)
    return possible[0]


def threshold_text(threshold: float) -> str:
    """A threshold as a percentage with the digits that it was given, such as 7.5%."""
    return f"{100 * threshold:.6g}%"


def check_threshold_applies(threshold: float | None, outcome: Outcome) -> None:
    if threshold is not None and len(outcome.classes) > 2:
        message = f"{outcome.name} has {len(outcome.classes)} classes, and a threshold parts two."
        raise Refusal("bad-threshold", _SUBJECT, message, "Leave it out, or name one class as the event.")
