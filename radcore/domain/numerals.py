"""Numbers as they are typed: decimal commas, grouped thousands, detection limits, units and flags."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

FORMULA_ERRORS = frozenset(
    {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!", "#NV", "#N/D", "#WERT!"}
)
MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "nd", "n.d."}
    | {"missing", "unknown", "not available", "not done", "not known", "not recorded"}
    | {"unk", "n.a", "k.a.", "pending", "not assessed", "not measured", "not tested"}
    | {error.lower() for error in FORMULA_ERRORS}
)

FLAG_LETTERS = ("HH", "H", "LL", "L")
_FLAG_MARKS = "[*!↑↓⬆⬇▲▼]"
_FLAG_LETTERS = "|".join(FLAG_LETTERS)

NUMERAL = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])?\s*(?P<sign>[-+]?)"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?P<exponent>[eE][-+]?\d+)?"
    r"\s*(?P<unit>per cent|(?:[^\W\d_]|[%°])[^\s<>=]*?(?: ?/ ?\S+?)?)?"
    rf"(?P<flag>(?:\s*{_FLAG_MARKS}|\s*[(\[](?:{_FLAG_LETTERS}|{_FLAG_MARKS}+)[)\]]|\s+(?:{_FLAG_LETTERS})){{0,3}})"
)
GROUP_SEPARATOR = re.compile(r"[ '’]")
MINUS_SIGN = re.compile("[−–]")
ACCOUNTANTS_NEGATIVE = re.compile(r"\((\d[\d., ]*)\)|(\d[\d., ]*)-")
GROUPED = {
    ".": re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?"),
    ",": re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?"),
}
_MEASURED = re.compile(r"-?\d+[.,]\d{5,}([eE][-+]?\d+)?")
RAISED_DIGIT = re.compile(r"\d[⁰¹²³⁴-⁹]")  # a power or a footnote, which normalising would make a digit
_OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Numeral:
    """``readings`` holds the value under each decimal mark that fits: ``1.200`` is 1.2 or 1200.

    ``flag`` is a laboratory's mark on a high or low result.
    """

    readings: dict[str, float]
    unit: str
    bound: str  # the sign before a limit, as in ``<0.5``
    flag: str

    @property
    def is_limit(self) -> bool:
        return bool(self.bound)

    @property
    def is_below(self) -> bool:
        return self.bound.startswith(("<", "≤"))

    @property
    def unit_may_be_flag(self) -> bool:
        """Only the variable can tell whether ``2.4 L`` is litres or low."""
        return self.unit in FLAG_LETTERS

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1

    @property
    def decimal_mark(self) -> str | None:
        """The mark that this spelling proves, as ``2,7`` does."""
        return next(iter(self.readings)) if len(self.readings) == 1 else None


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def is_limit(text: str) -> bool:
    """Whether a text is a number after a sign such as ``<``."""
    numeral = None if text[:1].isalnum() else read_numeral(text)
    return bool(numeral and numeral.is_limit)


def is_measured(text: str) -> bool:
    """Whether a number has more decimals than a person would type."""
    return _MEASURED.fullmatch(text) is not None


def read_numeral(text: str) -> Numeral | None:
    if RAISED_DIGIT.search(text):
        return None
    text = MINUS_SIGN.sub("-", unicodedata.normalize("NFKC", text)).strip()
    if negative := ACCOUNTANTS_NEGATIVE.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    match = NUMERAL.fullmatch(text)
    if match is None:
        return None
    digits = GROUP_SEPARATOR.sub("", match["digits"])
    exponent = match["exponent"] or ""
    readings = {
        mark: float(match["sign"] + digits.replace(other, "").replace(mark, ".") + exponent)
        for mark, other in _OTHER_MARK.items()
        if GROUPED[mark].fullmatch(digits) and not (exponent and other in digits)
    }
    if not readings or not all(map(math.isfinite, readings.values())):
        return None
    return Numeral(readings, match["unit"] or "", match["bound"] or "", match["flag"].strip())


def proven_marks(texts: Iterable[str]) -> set[str]:
    numerals = (read_numeral(text) for text in texts if "." in text or "," in text)
    return {numeral.decimal_mark for numeral in numerals if numeral and numeral.decimal_mark}


def number_text(value: float) -> str:
    """The shortest text that reads back as ``value``. A missing value is empty, and 7.0 is ``7``."""
    return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")


def unambiguous_text(value: float) -> str:
    """As ``number_text``, but 1.234 is ``1.2340``, which nobody takes for thousands."""
    text = number_text(value)
    numeral = read_numeral(text)
    return f"{text}0" if numeral and numeral.is_ambiguous else text


def limit_text(bound: str, limit: float) -> str:
    """A result such as ``<5``, without the last digits that a change of unit leaves."""
    return bound + unambiguous_text(float(f"{limit:.12g}"))
