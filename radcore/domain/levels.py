"""The levels of a category: which spellings mean the same, and in what order levels stand."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from radcore.domain.names import folded, words
from radcore.domain.numerals import is_missing, number_text
from radcore.domain.stages import degree_rank, is_not_assessed, stage_rank
from radcore.domain.variables import Variable

NO, YES, NEGATIVE = "0", "1", "negative"


def _synonyms(groups: dict[str, str]) -> dict[str, str]:
    return {spelling: key for key, spellings in groups.items() for spelling in spellings.split()}


_SYNONYMS = _synonyms(
    {
        NO: "no n false nein non falsch faux falso",
        YES: "yes y true ja si oui wahr vrai vero verdadero",
        NEGATIVE: "neg - – −",
        "positive": "pos +",
    }
)
_SYNONYMS_BY_CONCEPT = {
    "sex": _synonyms({"female": "f w woman women weiblich femmina", "male": "m man men mannlich maschio"}),
    "histotype": _synonyms({"nonseminoma": "nsgct nonseminomatous", "seminoma": "sgct pureseminoma"}),
}
# Levels that have an order of their own. The first of a category is its reference.
_RANKS = (
    *("none", "never", "absent", "negative", "normal", "benign", "seminoma", "low", "mild", "weak"),
    *("medium", "moderate", "intermediate", "high", "marked", "strong", "severe", "positive"),
)
_DECIMAL = re.compile(r"[-+]?\d+([.,]\d+)?")
_BOUNDS = str.maketrans(dict.fromkeys("≤≦⩽", "<=") | dict.fromkeys("≥≧⩾", ">="))
_RANGE_DASH = re.compile(r"(?<=\d)[‐–—~](?=\d)")
_BOUND_ORDER = {"<": -2, "<=": -1, "": 0, ">=": 1, ">": 2}
_LEADING_NUMBER = re.compile(rf"([<>]=?|)({_DECIMAL.pattern})")
_BAND = re.compile(rf"([<>]=?)?{_DECIMAL.pattern}(-<?{_DECIMAL.pattern}|\+)?(%|[a-z]{{2,6}})?")
_BANDS_IN_WORDS = (
    (re.compile(r"^(?:upto|atmost|nomorethan)(?=\d)"), "<="),
    (re.compile(r"^(?:under|below|(?:less|fewer|younger|smaller)than)(?=\d)"), "<"),
    (re.compile(r"^atleast(?=\d)"), ">="),
    (re.compile(r"^(?:over|above|(?:more|greater|older|larger)than)(?=\d)"), ">"),
    (re.compile(r"^(\d.*)(?:or|and)(?:less|fewer|under|below|younger|smaller)$"), r"<=\1"),
    (re.compile(r"^(\d.*)(?:or|and)(?:more|over|above|older|larger|greater)$"), r">=\1"),
    (re.compile(r"(?:^(?:from|between))?(\d[\d.,]*)[a-z%]*?(?:to|or|and)(?=<?\d)"), r"\1-"),
    (re.compile(r"^none$"), "0"),
)
_MOST_STAGES = 30
_BARE_CODE = re.compile(r"\d+|[a-e]")
_GRADED = frozenset({"stage", "staging", "grade", "grading", "score", "isup", "gleason", "ecog", "asa", "pugh", "bclc"})
# A hyphen joins words inside a level, but tells HER2- from HER2+ at its end.
_FILLER = re.compile(r"[\s_]+|(?<=[^\W\d])[-‐–](?=\w)|\.$")


def level_key(text: str, concept: str | None = None) -> str:
    """Equal for spellings of one level: ``Non-seminoma`` and ``nonseminoma``; ``Yes``, ``TRUE`` and ``1.0``."""
    key = _FILLER.sub("", folded(text))
    if not key.isalnum():
        key = _RANGE_DASH.sub("-", key.translate(_BOUNDS)).replace("=>", ">=").replace("=<", "<=")
    if _DECIMAL.fullmatch(key):
        return number_text(float(key.replace(",", ".")))
    return _SYNONYMS_BY_CONCEPT.get(concept or "", {}).get(key) or _SYNONYMS.get(key, key)


def levels_of(cells: Iterable[str], concept: str | None = None) -> tuple[str, ...]:
    """Each level once, in its commonest spelling, in an order that does not depend on the order of the rows."""
    spellings: dict[str, str] = {}
    counts = Counter(cells)
    has_plus = any(set(text) == {"+"} for text in counts)  # beside + and ++, a dash is a result and not a gap
    for text, _ in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        key = level_key(text, concept)
        if not is_missing(text) or (has_plus and key == NEGATIVE):
            spellings.setdefault(key, key if _DECIMAL.fullmatch(text) else unicodedata.normalize("NFC", text))
    ranked = _in_natural_order(list(spellings))
    return tuple(spellings[key] for key in (*ranked, *sorted(spellings.keys() - set(ranked), key=_position)))


def ordered_levels(variable: Variable) -> list[int]:
    """The indices of a stage's, grade's or band's levels, from the lowest up. Any other category has none.

    Bare numbers and letters may be mere codes, so they count only where the variable's name says that they are grades.
    """
    keys = [level_key(level, variable.concept) for level in variable.levels]
    ranked, known = _in_natural_order(keys), [key for key in keys if not is_not_assessed(key)]
    if all(_BARE_CODE.fullmatch(key) for key in known):
        is_graded = variable.concept == "enhancement" or _GRADED.intersection(words(variable.name))
        ranked = sorted(known, key=_position) if is_graded else []
    return [keys.index(key) for key in ranked] if len(ranked) > 2 else []


def _in_natural_order(keys: Sequence[str]) -> list[str]:
    """The levels that were assessed, if all are of one ordered kind."""
    if len(keys) > _MOST_STAGES:
        return []
    known = [key for key in keys if not is_not_assessed(key)]
    bands = {key: _in_symbols(key) for key in known}
    if all(map(_BAND.fullmatch, bands.values())) and any(set(band) & set("<>-+") for band in bands.values()):
        return sorted(known, key=lambda key: _position(bands[key]))
    for rank in (stage_rank, degree_rank):
        ranks: dict[Any, str] = {rank(key): key for key in known}
        if None not in ranks and len(ranks) == len(known):
            return [ranks[place] for place in sorted(ranks)]
    return []


def _in_symbols(key: str) -> str:
    """A band such as "up to 20 mm", "1 to 3" or "none", as "<=20mm", "1-3" or "0"."""
    for spelling, symbols in _BANDS_IN_WORDS:
        key = spelling.sub(symbols, key)
    return key


def _position(key: str) -> tuple[int, float, int, list[str]]:
    if number := _LEADING_NUMBER.match(key):
        return 0, float(number[2].replace(",", ".")), _BOUND_ORDER[number[1]], [key]
    rank = _RANKS.index(key) if key in _RANKS else len(_RANKS)
    return 1, rank, 0, [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", key)]


def plain_event(levels: Sequence[str]) -> str | None:
    """Of two levels, the one that spells yes."""
    return next((level for level in levels if level_key(level) == YES), None) if len(levels) == 2 else None
