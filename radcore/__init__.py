"""Clinical decision support from radiomics. For research and demonstration; not a certified device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from radcore.domain.startup import check_runtime
from radcore.domain.version import __version__

if TYPE_CHECKING:
    from radcore.domain.findings import Refusal
    from radcore.modelling.estimator import RecipeClassifier
    from radcore.services.applying.evaluate import evaluate
    from radcore.services.applying.in_table import validate
    from radcore.services.applying.opened import open_study
    from radcore.services.contouring.from_strokes import contour
    from radcore.services.extraction.feature_maps import maps
    from radcore.services.extraction.in_frame import extract_cohort
    from radcore.services.extraction.region import extract
    from radcore.services.scoring.loaded import load_model
    from radcore.services.summary.table_one import summarize
    from radcore.services.training.in_table import train

__all__ = [
    "RecipeClassifier",
    "Refusal",
    "__version__",
    "contour",
    "evaluate",
    "extract",
    "extract_cohort",
    "load_model",
    "maps",
    "open_study",
    "summarize",
    "train",
    "validate",
]

# Imported on first use, so that a command loads only the libraries it needs.
_HOMES = {
    "RecipeClassifier": "modelling.estimator",
    "Refusal": "domain.findings",
    "contour": "services.contouring.from_strokes",
    "evaluate": "services.applying.evaluate",
    "extract": "services.extraction.region",
    "extract_cohort": "services.extraction.in_frame",
    "load_model": "services.scoring.loaded",
    "maps": "services.extraction.feature_maps",
    "open_study": "services.applying.opened",
    "summarize": "services.summary.table_one",
    "train": "services.training.in_table",
    "validate": "services.applying.in_table",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radcore' has no attribute {name!r}")
    if name != "Refusal":
        check_runtime()
    return getattr(import_module(f"radcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
