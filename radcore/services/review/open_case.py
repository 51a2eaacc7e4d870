"""One patient's case, open under a model, with what the user has typed over it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radcore.domain.contours import Contour, Contours, how_made
from radcore.domain.findings import Finding, Refusal, Severity
from radcore.domain.images import Mask, Volume
from radcore.domain.predictions import Predictions
from radcore.domain.regions import Place, RoiKey
from radcore.domain.values import format_value
from radcore.features.version import as_installed
from radcore.predict.assess import Assessment, Consent, Risk, ValidationRisk, assess
from radcore.predict.lesions import deciding_under
from radcore.predict.score import adapted
from radcore.predict.wording import amount
from radcore.schemas.model import Model
from radcore.services.access import Study
from radcore.services.models.library import validated_risks
from radcore.services.review.models import model_identity
from radcore.services.scoring.case import Case, Entries, Measured, Phases, measure, plan_for
from radcore.services.scoring.from_study import is_worth_saying, study_case
from radcore.services.scoring.inputs import model_inputs
from radcore.services.studies.cases import PatientRecord, load_voxels, open_case
from radcore.tables.clinical import columns_for, header_of
from radcore.tables.table import Table
from radcore.workspace.info import StudyInfo
from radcore.workspace.runs import set_name

EXCLUDED = "excluded"

# The study's other columns may have been filled in after surgery, and so give the outcome away.
_ALWAYS_SHOWN = ("age", "sex")


@dataclass(frozen=True, eq=False)
class OpenCase:
    """``case`` has all the patient's lesions, and ``lesion`` is the one shown.

    A patient of a study has a ``record``, read with the study's ``info``. ``validated`` holds their rows of the model's
    validation, at each horizon that it was validated for. A case that holds edits which nobody has accepted has the
    ``accepted`` one beside it.
    """

    model: Model
    identity: tuple[str, int]
    case: Case
    lesion: str
    record: PatientRecord | None = None
    info: StudyInfo | None = None
    validated: tuple[Predictions, ...] = ()
    accepted: "OpenCase | None" = None

    @property
    def patient(self) -> str:
        return self.record.patient.id if self.record else ""

    @property
    def lesions(self) -> list[str]:
        return self.case.lesions.tolist()

    @property
    def scored_lesions(self) -> list[str]:
        """The lesions that the risk depends on."""
        return self.lesions if self.model.outcome.per_patient else [self.lesion]

    def at_deciding_lesion(self) -> "OpenCase":
        """Turned to the lesion that gives the patient's risk as recorded, where one does."""
        if not self.scored_lesions[1:]:
            return self
        values = adapted(self.model, model_inputs(self.model, self.case).values)
        deciding = deciding_under(self.model.predictor, values, np.zeros(values.count, np.intp))
        return replace(self, lesion=self.lesions[deciding.argmax()])

    def phases(self, lesion: str | None = None) -> Phases:
        return self.case.images.get((self.patient, self.lesion if lesion is None else lesion), {})

    def scans(self) -> dict[str, Volume]:
        """The shown lesion's, with a contour or without."""
        contoured = {series: volume for series, (volume, _) in self.phases().items()}
        return {**self.case.bare.get((self.patient, self.lesion), {}), **contoured}

    def contours(self) -> Contours:
        """The shown lesion's accepted ones."""
        own, made = self.accepted or self, self.case.made
        keys = {series: RoiKey(self.patient, self.lesion, series) for series in own.phases()}
        return {one: Contour(own.phases()[one][1], made[key].origin) for one, key in keys.items() if key in made}

    def require_accepted(self) -> None:
        if self.accepted:
            raise Refusal(
                "not-accepted", "The contour", "Its changes are not accepted.", "Accept or discard them first."
            )

    def with_typed(self, typed: Entries) -> "OpenCase":
        accepted = self.accepted and self.accepted.with_typed(typed)
        return replace(self, case=replace(self.case, typed=typed), accepted=accepted)

    def place(self, name: str) -> tuple[str, str | None]:
        """Where a value typed now belongs: to the lesion shown if lesions have their own, or else to all."""
        stored = stored_variables(self.model, self.info).get(name) if self.info else None
        is_own = len(set(self._recorded.get(name, {}).values())) > 1 or (self.info and stored in self.info.per_lesion)
        return name, self.lesion if is_own else None

    def recorded(self, name: str, lesion: str | None = None) -> str:
        """The record's or the images' value of an input, as a form shows it."""
        return self._recorded.get(name, {}).get(self.lesion if lesion is None else lesion, "")

    @property
    def changes(self) -> Entries:
        """What was typed and differs from the record."""
        return {place: text for place, text in self.case.typed.items() if text.strip() != self.recorded(*place)}

    def assess(self, consent: Consent, horizon: float | None = None) -> Assessment:
        case = replace(self.case, typed=self.changes).take([self.lesions.index(one) for one in self.scored_lesions])
        found = assess(self.model.at(horizon), model_inputs(self.model, case), consent)
        validated = self._validated(found.model.outcome.horizon)
        found = replace(found, identity=self.identity, background=self._background, validated=validated)
        return found if self.accepted else replace(found, masks=self._masks, contouring=self._contouring)

    @cached_property
    def _recorded(self) -> dict[str, dict[str, str]]:
        read = model_inputs(self.model, replace(self.case, typed={})).values
        texts = {name: column.tolist() for name, column in read.context.items()}
        for variable in (entry.variable for entry in self.model.inputs if entry.kind == "clinical"):
            digits = 4 if variable == self.model.enhancement_variable else 7  # a measured mean has endless digits
            values = read.matrix([variable.name])[:, 0].tolist()
            texts[variable.name] = [
                read.limit(variable.name, row) or format_value(variable, float(f"{value:.{digits}g}"))
                for row, value in enumerate(values)
            ]
        return {name: dict(zip(self.lesions, own, strict=True)) for name, own in texts.items()}

    @property
    def _background(self) -> tuple[tuple[str, str], ...]:
        if not (self.info and self.record):
            return ()
        wanted = set(_ALWAYS_SHOWN) - {entry.variable.concept for entry in self.model.inputs}
        outcome, values = self.info.outcome and self.info.outcome.name, self.record.clinical_of(self.lesion)
        shown = (one for one in self.info.all_variables if one.concept in wanted and one.name != outcome)
        return tuple((one.label, amount(one, values.number(one), values.limit(one))) for one in shown)

    @property
    def _masks(self) -> tuple[str, ...]:
        """Lesions go by their number, as their names may hold the patient's id."""
        named = []
        for lesion in self.scored_lesions if self.record and self.model.feature_series else ():
            title = f"lesion {self.lesions.index(lesion) + 1}" if self.lesions[1:] else ""
            for series, region in self.record.regions_of(lesion).items() if self.record else ():
                if region.version:
                    named.append(", ".join(filter(None, (title, series, str(region.version)))))
        return tuple(named)

    @property
    def _contouring(self) -> str:
        made = [(key.series, one) for key, one in self.case.made.items() if key.lesion in self.scored_lesions]
        return how_made(made) if self.model.reads_images else ""

    def _validated(self, horizon: float | None) -> ValidationRisk | None:
        if (found := next((one for one in self.validated if one.horizon == horizon), None)) is None:
            return None
        rows = zip(found.lesions.tolist(), found.probabilities.tolist(), strict=True)
        own = (row for lesion, row in rows if self.model.outcome.per_patient or lesion == self.lesion)
        return next((ValidationRisk(found.kind, Risk(tuple(row))) for row in own), None)


def open_patient(study: Study, patient: str, model: Model, key: int | str, chosen: Mapping[str, str]) -> OpenCase:
    """``key`` is the model's in the study. ``chosen`` has the study's series that the user takes for the model's."""
    # The record comes first, so that a change made meanwhile is a conflict when something is saved over it.
    record, info = open_case(study, patient), study.info
    case = study_case(study, model, key, chosen, patient)
    held = {RoiKey(*at, series): one for at in case.places for series, one in record.scans_of(at[1]).items()}
    images, bare = dict[Place, dict[str, tuple[Volume, Mask]]](), dict[Place, dict[str, Volume]]()
    for at, region in held.items():
        volume, mask = load_voxels(study, region)
        if region.is_bare:
            bare.setdefault(at.place, {})[at.series] = volume
        else:
            images.setdefault(at.place, {})[at.series] = volume, mask
    made = {at: region.version for at, region in held.items() if region.version}
    found = {at: list(filter(is_worth_saying, region.findings)) for at, region in held.items()}
    reason = f"Excluded from the study's analyses: {record.patient.exclusion}"
    notes = [Finding(EXCLUDED, Severity.NOTE, "This patient", reason)] if record.patient.exclusion else []
    case = replace(case, images=images, bare=bare, made=made, image_findings=found, findings=(*case.findings, *notes))
    held_out = validated_risks(study, key, patient) if isinstance(key, int) else {}
    validated = tuple(one for name, one in held_out.items() if name == set_name(model.main, one.outcome))
    opened = OpenCase(model, model_identity(study, key, model), case, str(case.lesions[0]), record, info, validated)
    return opened.at_deciding_lesion()


def open_new(study: Study | None, case: Case, model: Model, key: int | str, known: Measured | None = None) -> OpenCase:
    """A case that no study holds, measured for the model."""
    measured = measure(case, as_installed(plan_for(model, case.series, case.chosen)), known)
    return OpenCase(model, model_identity(study, key, model), measured, str(case.lesions[0])).at_deciding_lesion()


def stored_variables(model: Model, info: StudyInfo) -> dict[str, str]:
    """For each of the model's variables that one of the study's holds as it is, the name of that one."""
    names = {header_of(variable): variable.name for variable in info.all_variables}
    table, found = Table("The study", {name: list[str]() for name in names}, ()), {}
    for variable in (entry.variable for entry in model.inputs if entry.kind == "clinical"):
        with suppress(Refusal):  # the assessment says that it is ambiguous
            if len(columns := columns_for(table, variable)) == 1:
                found[variable.name] = names[columns[0]]
    return found
