"""Settings by name, from the user's TOML, or from a pyradiomics parameter file."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from io import FileIO
from pathlib import Path
from typing import Any

from radcore.domain.findings import Refusal
from radcore.domain.resources import MODELS_FOLDER
from radcore.schemas.base import parse
from radcore.schemas.settings import Settings
from radcore.schemas.voxel_setting import VoxelSetting

SettingsSource = Settings | str | Path | Mapping[str, Any] | None
SettingsBySeries = SettingsSource | Mapping[str, SettingsSource]

DEFAULT = "default"
_FOLDER = MODELS_FOLDER / "settings"


def load_settings(source: SettingsSource = None) -> Settings:
    """The settings with this name, or in this file or dict; the default ones for ``None``."""
    if isinstance(source, Settings):
        return source
    if source is None:
        return _builtin(DEFAULT)
    if isinstance(source, Mapping):
        return _parsed(dict(source), "settings", is_own="measurement" in source)
    if not isinstance(source, str | os.PathLike):
        remedy = """Give a name, a file or a dict. pyradiomics' keys go in a section, as in {"setting": {...}}."""
        raise Refusal("unknown-settings", repr(source), "These are not settings.", remedy)
    if isinstance(source, str) and source.lower() in _builtin_names():
        return _builtin(source.lower())
    try:
        with FileIO(source) as file:
            content = file.readall()
    except OSError as error:
        message = f"These are not built-in settings, and no such file can be read ({error.strerror})."
        remedy = f"Name a .toml, .yaml or .json file, or one of: {', '.join(_builtin_names())}."
        raise Refusal("unknown-settings", str(source), message, remedy) from None
    return _of_file(content, source)


@lru_cache(maxsize=16)
def _of_file(content: bytes, path: str | Path) -> Settings:
    """A loop over lesions names the same file each time, and parsing it costs as much as a small lesion."""
    return read_settings(content, Path(path).name)


def load_voxel_setting(source: SettingsSource = None) -> VoxelSetting:
    """The ``voxelSetting`` of a source that ``load_settings`` accepts. Only pyradiomics' parameters have one."""
    if isinstance(source, str | os.PathLike) and str(source).lower() not in _builtin_names():
        source = _decoded(Path(source).read_bytes(), Path(source))
    section = source.get("voxelSetting") if isinstance(source, Mapping) else None
    return parse(VoxelSetting, section or {}, "voxelSetting")


def load_by_series(sources: SettingsBySeries) -> dict[str, Settings]:
    """One source serves every series. In a mapping by series, the key "" serves those that it does not name."""
    by_series = sources if isinstance(sources, Mapping) and not _are_settings(sources) else {"": sources}
    return {series: load_settings(source) for series, source in by_series.items()}


def read_settings(content: bytes, file_name: str) -> Settings:
    """The settings in a file's ``content``: radcore's (TOML or JSON) or pyradiomics' (YAML or JSON)."""
    path = Path(file_name)
    data = _decoded(content, path)
    return _parsed(data, file_name, is_own=path.suffix.lower() == ".toml" or "measurement" in data)


def _parsed(data: dict[str, Any], name: str, is_own: bool) -> Settings:
    if is_own:
        return parse(Settings, {"name": Path(name).stem} | data, name, from_file=True)
    from radcore.schemas.pyradiomics_file import from_parameters

    return from_parameters(data, name)


def _are_settings(data: Mapping[str, Any]) -> bool:
    """Whether it has radcore's one required section, or any of pyradiomics'."""
    return bool(data.keys() & {"measurement", "setting", "imageType", "featureClass", "voxelSetting"})


def builtin_settings() -> dict[str, Settings]:
    """The settings that ship with radcore by name, the default first."""
    return {name: _builtin(name) for name in _builtin_names()}


@cache
def _builtin_names() -> tuple[str, ...]:
    return (DEFAULT, *sorted({path.stem for path in _FOLDER.glob("*.toml")} - {DEFAULT}))


@cache
def _builtin(name: str) -> Settings:
    return read_settings((_FOLDER / f"{name}.toml").read_bytes(), f"{name}.toml")


def _decoded(content: bytes, path: Path) -> dict[str, Any]:
    decoders: dict[str, Callable[[str], Any]] = {
        ".toml": tomllib.loads,
        ".json": json.loads,
        ".yaml": _yaml,
        ".yml": _yaml,
    }
    if (decode := decoders.get(path.suffix.lower())) is None:
        remedy = "Use radcore's .toml, or pyradiomics' .yaml or .json."
        raise Refusal("unknown-settings", path.name, "This is not a kind of settings file that radcore reads.", remedy)
    try:
        data = decode(content.decode("utf-8-sig"))
    except ValueError as error:
        raise Refusal("invalid-content", path.name, f"It cannot be read: {error}.", "Correct it.") from None
    if not isinstance(data, dict):
        raise Refusal("invalid-content", path.name, "It holds no settings.", "Check that it is the right file.")
    return data


def _yaml(text: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
