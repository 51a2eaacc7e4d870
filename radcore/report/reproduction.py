"""What someone needs to repeat a run: its versions, seeds, recipe and every extraction parameter."""

from collections.abc import Iterator, Mapping
from typing import Any

from radcore.domain.version import __version__
from radcore.report.document import Block, Facts, Paragraph, TextTable
from radcore.report.results import Results
from radcore.schemas.filters import Wavelet
from radcore.schemas.settings import Settings
from radcore.stats import bootstrap

_READ_BY_SCHEME = {
    "cross-validation": {"folds", "repeats"},
    "split": {"test_share"},
    "temporal": {"test_from", "test_share"},
    "centre": {"test_centres"},
    "optimism": set(),
}


def reproduction_blocks(results: Results) -> list[Block]:
    run, origin = results.run, results.model.origin
    versions = {"radcore": origin.radcore, **run.libraries}
    facts = [
        ("Trained with", ", ".join(f"{name} {version}" for name, version in versions.items())),
        ("Seed of the run", str(run.seed)),
        ("Seed of the bootstrap bands", str(bootstrap.SEED)),
        ("This report was made with", f"radcore {__version__}"),
    ]
    blocks: list[Block] = [
        Facts(facts),
        Paragraph(f"Save the recipe below as recipe.toml, and train with --recipe recipe.toml --seed {run.seed}."),
        Paragraph(_recipe_as_run(results), "code"),
    ]
    for series, settings in run.model.plan.settings.items() if results.uses_radiomics else ():
        title = f"Extraction parameters{f' of {series}' * bool(series)}"
        caption = "Every parameter, with the defaults, under its name in a settings file."
        rows = [["engine", run.model.plan.engine], *_parameters(settings)]
        blocks += [
            TextTable(title, ["Part", "Parameters"], rows, caption=caption, stamp=results.data_stamp, widths=(1, 3)),
            Paragraph("The same settings in one line, without the defaults:"),
            Paragraph(settings.to_json(), "code"),
        ]
    return blocks


def _recipe_as_run(results: Results) -> str:
    """Without its prose, which is about a paper, and without what this run never read."""
    import tomli_w

    run = results.run
    scheme = "cross-validation" if results.noted("scheme-replaced") else run.recipe.validation.scheme
    read = {"refits", *_READ_BY_SCHEME[scheme]}
    read |= {"permutations", "statistic"} if run.permutation else set()
    read |= {"audit"} if run.audit else set()
    unread = {"description", "choices", "validation"} | (set() if run.audit else {"protocol"})
    recipe = run.recipe.model_dump(exclude_none=True, exclude=unread)
    recipe["validation"] = {"scheme": scheme, **run.recipe.validation.model_dump(include=read)}
    return tomli_w.dumps(recipe).replace("\n\n", "\n").strip()


def _parameters(settings: Settings) -> Iterator[list[str]]:
    for name, value in settings.model_dump(mode="json", exclude={"name", "description"}).items():
        if name == "images":
            for image, own in zip(settings.images, value, strict=True):
                own |= {"bands": image.sub_bands} if isinstance(image, Wavelet) else {}
                given = {key: one for key, one in own.items() if one or key not in ("measurement", "suffix")}
                yield ["images", _written(given)]
        else:
            yield [name, _written(value)]


def _written(value: Any, inner: bool = False) -> str:
    match value:
        case Mapping():
            text = "; ".join(f"{key} = {_written(one, inner=True)}" for key, one in value.items())
            return f"({text})" if inner else text
        case list() | tuple():
            return ", ".join(map(_written, value)) or "none"
        case None | bool():
            return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)
