"""The clinical variables that radcore knows: their spellings, units and ranges."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from radcore.domain.names import split_brackets, words
from radcore.domain.units import unit_key
from radcore.domain.variables import Variable


@dataclass(frozen=True)
class Concept:
    """``factors`` take each accepted unit to ``unit``. A value outside ``possible`` is refused, and one outside
    ``plausible`` queried. A serum marker has a ``normal`` value, which stands in for a negative result, and for
    one below a limit of at most ``upper_normal``.
    """

    key: str
    label: str
    spellings: str
    unit: str = ""
    factors: Mapping[str, float] = field(default_factory=dict)
    possible: tuple[float, float] = (-math.inf, math.inf)
    plausible: tuple[float, float] = (-math.inf, math.inf)
    normal: float | None = None
    upper_normal: float = 0.0

    @property
    def is_marker(self) -> bool:
        return self.normal is not None

    def factor(self, unit: str) -> float | None:
        return self.factors_by_key.get(unit_key(unit))

    @cached_property
    def factors_by_key(self) -> dict[str, float]:
        return {unit_key(unit): factor for unit, factor in self.factors.items()}

    def variable(self, name: str | None = None) -> Variable:
        return Variable(name or self.key, self.label, self.unit, concept=self.key, log_scale=self.is_marker)


def _units(*groups: tuple[float, str]) -> dict[str, float]:
    return {unit: factor for factor, units in groups for unit in units.split()}


_CONCEPTS = (
    Concept(
        "age",
        "Age",
        r"age(at\w+)?|alter|eta|edad|idade|leeftijd",
        "years",
        _units((1, "years year yrs yr y yo anni ans jahre"), (1 / 12, "months mo"), (1 / 365.25, "days d")),
        possible=(0, 125),
        plausible=(1, 100),
    ),
    Concept(
        "afp",
        "AFP",
        r"s?afp|(alpha|alfa|a)1?(fp|fo?etoprotein[ae]?)",
        "ng/mL",
        # One international unit of AFP is about 1.21 ng, depending on the assay.
        _units((1, "ng/mL µg/L"), (1.21, "kU/L kIU/L IU/mL U/mL"), (1000, "µg/mL mg/L"), (0.001, "ng/L pg/mL")),
        possible=(0, 1e7),
        plausible=(0, 2e5),
        normal=3.0,
        upper_normal=10.0,
    ),
    Concept(
        "bhcg",
        "β-hCG",
        r"(total)?(beta|b|ss)?(hcg|humanchorionicgonadotroph?in)(beta|b)?",
        "IU/L",
        _units((1, "IU/L U/L mIU/mL mU/mL"), (1000, "IU/mL U/mL kIU/L kU/L")),
        possible=(0, 2e7),
        plausible=(0, 1e6),
        normal=1.0,
        upper_normal=5.0,
    ),
    Concept(
        "bmi", "BMI", r"bmi|bodymassindex|imc", "kg/m²", _units((1, "kg/m²")), possible=(7, 150), plausible=(14, 60)
    ),
    Concept(
        "height",
        "Height",
        r"(body)?height|ht|altezza|taille|(korper)?gro(e)?sse",
        "cm",
        _units((1, "cm"), (100, "m"), (2.54, "in inch inches")),
        possible=(30, 260),
        plausible=(120, 215),
    ),
    Concept(
        "weight",
        "Weight",
        r"(body)?weight|peso|poids|(korper)?gewicht",
        "kg",
        _units((1, "kg"), (0.45359237, "lb lbs pounds")),
        possible=(1, 500),
        plausible=(30, 220),
    ),
    Concept(
        "enhancement",
        "Enhancement",
        r"(ct|contrast|tumou?r|lesion)?enhancement(degree|pattern)?|degreeofenhancement|ctdifference|deltahu",
        "HU",
        _units((1, "HU")),
        possible=(-1000, 2000),
        plausible=(-50, 350),
    ),
    Concept("histotype", "Histotype", r"(tumou?r)?histo(type|(patho)?log(y|ie|ic|ical)(sub)?(type)?)?|istotipo"),
    Concept("sex", "Sex", r"sex|gender|sesso|sexe|sexo|geschlecht"),
)
CONCEPTS = {concept.key: concept for concept in _CONCEPTS}

_MOST_WORDS = 8
_OTHER_UNITS = ("mm", "ft", "g", "st", "weeks", "%")
_OTHER_SCALE = re.compile(r"\b(x?uln|mom|log\d*|ln|sqrt|z ?score|ratio|(standardi|normali)[sz]ed|scaled|decades?)\b")
# Words that say when or how a value was taken, not what it is.
_QUALIFIERS = re.compile(
    r"\b(serum|plasma|level|value|patients?|baseline|initial|in|pre ?(op|operative|treatment|orchi(d)?ectomy)?"
    r"|at (diagnosis|baseline))\b"
)


@lru_cache(maxsize=2**16)
def recognise(header: str) -> tuple[Concept | None, str]:
    """The concept that a header such as ``Serum AFP (kU/L)`` or ``height_cm`` names, and the unit it gives."""
    name, bracketed = split_brackets(header)
    parts = words(name)
    if len(parts) > _MOST_WORDS or is_other_scale(bracketed):
        return None, bracketed
    for cut in range(max(1, len(parts) - 3), len(parts) + 1):
        stem = _QUALIFIERS.sub("", " ".join(parts[:cut])).replace(" ", "")
        ending = "".join(parts[cut:])
        for concept in _CONCEPTS:
            if re.fullmatch(concept.spellings, stem) and (not ending or concept.factor(ending) or _is_ratio(ending)):
                return concept, bracketed if _is_unit(concept, bracketed) else ending
    return None, bracketed


def is_other_scale(bracketed: str) -> bool:
    """``AFP (× ULN)`` and ``Age (z-score)`` are numbers of their own, which no unit converts."""
    return _OTHER_SCALE.search(" ".join(words(bracketed))) is not None


def _is_ratio(unit: str) -> bool:
    return re.fullmatch(r"[pnumk]?(g|iu|u|mol)[md]?l", unit_key(unit)) is not None


def _is_unit(concept: Concept, bracketed: str) -> bool:
    """Brackets also hold remarks, as in ``Age (at surgery)`` and ``Sex (M/F)``."""
    return bool(concept.unit) and (
        concept.factor(bracketed) is not None or "/" in bracketed or bracketed in _OTHER_UNITS
    )
