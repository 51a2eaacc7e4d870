"""Everything that decides a region's features, as one value."""

import hashlib
import json
from collections import Counter
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from radcore.domain.findings import Refusal
from radcore.schemas.base import Schema, parse, worded
from radcore.schemas.filters import Filter, Pointwise
from radcore.schemas.measurement import Measurement
from radcore.schemas.processing import Normalisation, Resampling, Resegmentation, SmallestRegion

# These change no feature's value on a given region.
_NOT_IN_FINGERPRINT = {"name", "description", "label", "correct_mask", "checkpoints", "smallest_region", "shape_in_2d"}


class Settings(Schema):
    """The steps run in the order of the fields.

    A field's default may never change, and a new field's default must keep the old behaviour: stored settings and
    fingerprints leave defaults out.
    """

    name: str = Field("", title="Name", description="Shown on the card of each model made with these settings.")
    description: str = ""
    label: int | None = Field(None, ge=1, title="Mask label", description="The lesion's value in a mask of several.")
    correct_mask: bool = Field(
        False, title="Correct the mask", description="Resample a mask on another grid than its image's, as pyradiomics."
    )
    orientation: Literal["canonical", "stored"] = Field(
        "canonical",
        title="Orientation",
        description="Turned to axial, the way that a file was stored changes no feature.",
        json_schema_extra=worded({"canonical": "Turned to axial", "stored": "As stored"}),
    )
    bias_correction: bool = Field(
        False, title="Bias correction", description="For MRI: evens out the coil's shading across the image (N4)."
    )
    normalisation: Normalisation | None = Field(
        None, title="Normalisation", description="For MRI: puts every scan's signal on one scale. HU and SUV need none."
    )
    resampling: Resampling | None = Field(
        None, title="Resampling", description="Gives every scan the same voxel size, so that textures are comparable."
    )
    crop_padding: int | None = Field(
        None, ge=0, title="Crop padding", description="Filters see only this many voxels around the lesion."
    )
    resegmentation: Resegmentation | None = Field(
        None, title="Intensity range", description="Leaves out voxels such as air, fat or calcium (re-segmentation)."
    )
    smallest_region: SmallestRegion = Field(SmallestRegion(), title="Smallest lesion")
    images: tuple[Filter, ...] = Field(
        (Pointwise(kind="original"),),
        min_length=1,
        title="Images",
        description="Intensity and texture are measured on each of these. Each filter adds as many features again, "
        "and a model then needs more patients.",
    )
    measurement: Measurement
    shape_in_2d: tuple[str, ...] = Field(
        (), title="Shape in 2D", description="The shape2D features for 2D images only, as pyradiomics has them."
    )
    ring_mm: float | None = Field(
        None,
        gt=0,
        le=50,
        title="Ring around the lesion (mm)",
        description="Also measures the tissue this far around the contour. Empty measures none.",
    )
    checkpoints: bool = Field(
        False, title="Checkpoints", description="Adds the IBSI's diagnostics of each step, which need the whole image."
    )

    @model_validator(mode="after")
    def _names_each_image_once(self) -> Self:
        name, count = Counter(name for image in self.images for name in image.names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} images would be named '{name}'; give them each a suffix")
        return self

    @cached_property
    def fingerprint(self) -> str:
        """Equal for settings that give the same columns and values, however they were named or written."""
        meaning = self.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_IN_FINGERPRINT)
        # The letter keeps a spreadsheet from reading a fingerprint such as 123e45 as a number.
        return "s" + hashlib.sha256(_in_one_order(meaning).encode()).hexdigest()[:15]

    def __hash__(self) -> int:
        return hash(self.fingerprint)  # settings key several caches, and this is worked out once

    @property
    def rescales(self) -> bool:
        """Whether intensities lose their unit."""
        return bool(self.normalisation or self.bias_correction)

    def changed(self, **fields: Any) -> Self:
        """These settings with other values for ``fields``, checked like any others."""
        return parse(type(self), self.model_dump(exclude_defaults=True) | fields, "settings")

    def to_json(self) -> str:
        """One line. The description is left out, because every row of a feature table carries this."""
        return self.model_dump_json(exclude_defaults=True, exclude={"description"})

    def to_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.model_dump(mode="json", exclude_defaults=True, exclude_none=True))

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return parse(cls, json.loads(text), "settings")
        except json.JSONDecodeError as error:
            remedy = "Extract the features again."
            raise Refusal("invalid-content", "settings", f"They are not valid JSON ({error}).", remedy) from None


def _in_one_order(value: Any) -> str:
    """The order of images, families and features moves columns but changes none. That of numbers matters."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_in_one_order(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        items = [_in_one_order(item) for item in value]
        return "[" + ",".join(items if all(isinstance(item, int | float) for item in value) else sorted(items)) + "]"
    return json.dumps(value)
