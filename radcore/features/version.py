"""Which engine measured a feature. This module loads none of the engine itself."""

from functools import cache
from importlib.util import find_spec

from radcore.domain.findings import Refusal
from radcore.domain.version import source_digest
from radcore.schemas.plan import MeasurementPlan

# Raise it with any change to a feature's value. Risks from models made before then carry a warning.
DEFINITIONS = 1
ENGINES = ("native", "pyradiomics")


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise Refusal("unknown-engine", engine, "There is no such engine.", f"Use {' or '.join(ENGINES)}.")


def installed_engines() -> list[str]:
    return ["native", "pyradiomics"] if find_spec("radiomics") else ["native"]


@cache
def engine_version(engine: str) -> str:
    """Changes with any edit to the code that measures, whether or not anyone raised ``DEFINITIONS``."""
    version = f"{DEFINITIONS}+{source_digest('features', 'imaging')}"
    if engine != "pyradiomics":
        return version
    from importlib.metadata import distributions

    found = (one for name in ("pyradiomics-bhklab", "pyradiomics") for one in distributions(name=name))
    return ".".join([version, *(one.version for one in found)])


def as_installed(plan: MeasurementPlan) -> MeasurementPlan:
    """The plan as it would be measured now. radcore's engine gives pyradiomics' values, so it can stand in."""
    engine = plan.engine if plan.engine == "native" or plan.engine in installed_engines() else "native"
    return plan.changed(engine=engine, engine_version=engine_version(engine))
