"""The case of one lesion's image files."""

from collections.abc import Mapping
from dataclasses import replace

from radcore.domain.findings import Refusal
from radcore.domain.images import Volume, modality_named
from radcore.features.version import as_installed
from radcore.imaging.load import RegionFiles, load_lesion
from radcore.predict.trust import check_enhancement
from radcore.schemas.model import Model
from radcore.services.scoring.case import Case, measure, plan_for, with_images


def files_case(
    model: Model, case: Case, files: Mapping[str, RegionFiles], modalities: Mapping[str, str | None]
) -> Case:
    """``case``, which is of one lesion, measured on these files by series."""
    from radcore.features.plan import margin_needed

    if len(case.patients) != 1:
        message = f"It has {len(case.patients)} rows, and the images are of one lesion."
        raise Refusal("too-many-rows", case.table.name, message, "Give that patient's row alone, or type the values.")
    plan = as_installed(plan_for(model, list(files), {}))
    margins = [margin_needed(one) for one in plan.settings.values()]
    labelled = {
        name: replace(own, label=settings.label) if own.label is None and (settings := plan.settings_for(name)) else own
        for name, own in files.items()
    }
    margin = None if None in margins else max(filter(None, margins), default=0)
    loaded = load_lesion(labelled, margin, any(one.correct_mask for one in plan.settings.values()))
    phases = {name: (declared(volume, modalities.get(name)), mask) for name, (volume, mask, _) in loaded.items()}
    findings = [finding for *_, found in loaded.values() for finding in found]
    # The table's enhancement comes before the images', and its plan is about to give way to the model's.
    if (variable := model.enhancement_variable) and (variable.name, None) not in case.typed:
        findings += check_enhancement(model, case.plan)
    return measure(with_images(case, {case.places[0]: phases}, findings), plan)


def declared(volume: Volume, modality: str | None) -> Volume:
    """The scan with the modality that the user gives it, which may not contradict its own header."""
    if modality is None:
        return volume
    key, own = modality_named(modality), volume.acquisition.modality
    if key is None:
        raise Refusal("unknown-modality", modality, "There is no such modality.", "Give CT, MR or PT.")
    if own and own != key:
        raise Refusal("other-modality", "Modality", f"The scan's header says {own}, not {key}.", "Check the scan.")
    return replace(volume, acquisition=replace(volume.acquisition, modality=key))
