"""A document as JSON, from which any format can be made later without the patients' table."""

import base64
import json
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any, get_args

import numpy as np

from radcore.domain.predictions import PredictionKind
from radcore.figures.chart import Axis, AxisRow, AxisTable, Mark, Shading
from radcore.figures.palette import Colour, Scale
from radcore.report.document import Block, Document

STORED_REPORT = "report.json"
_FORMAT = 1
_PARTS = Document, *get_args(Block), *Mark.__subclasses__(), Axis, AxisRow, AxisTable, Shading
_CLASSES = {part.__name__: part for part in _PARTS}
_ENUMS: dict[str, Any] = {kind.__name__: kind for kind in (Colour, Scale, PredictionKind)}
_ON_SCREEN_ONLY = {"hover", "ids"}  # which may name patients


def document_to_json(document: Document) -> bytes:
    text = json.dumps({"format": _FORMAT, "document": _plain(document)}, separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="backslashreplace")


def document_from_json(content: bytes) -> Document:
    """Raises a ValueError unless ``document_to_json`` wrote it."""
    try:
        match json.loads(content, object_hook=_rebuilt):
            case {"format": number, "document": Document() as document} if number == _FORMAT:
                return document
    except (KeyError, TypeError) as error:
        raise ValueError("a part is unknown") from error
    raise ValueError("it holds no document of this format")


def _plain(value: Any) -> Any:
    kind = type(value).__name__
    match value:
        case Enum():
            return {"type": kind, "name": value.name}
        case bytes():
            return {"type": kind, "base64": base64.b64encode(value).decode()}
        case np.ndarray():
            return {"type": "array", "values": value.astype(float).tolist()}
        case np.generic():
            return value.item()
        case str() | int() | float() | None:
            return value
        case AxisRow() | AxisTable():
            return {"type": kind, **{name: _plain(part) for name, part in value._asdict().items()}}
    if is_dataclass(value):
        names = (field.name for field in fields(value) if field.name not in _ON_SCREEN_ONLY)
        return {"type": kind, **{name: _plain(getattr(value, name)) for name in names}}
    return list(map(_plain, value))


def _rebuilt(parts: dict[str, Any]) -> Any:
    match kind := parts.pop("type", None):
        case None:
            return parts
        case "bytes":
            return base64.b64decode(parts["base64"])
        case "array":
            return np.array(parts["values"], dtype=float)
    return _ENUMS[kind][parts["name"]] if kind in _ENUMS else _CLASSES[kind](**parts)
