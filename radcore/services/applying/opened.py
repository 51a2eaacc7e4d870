"""``radcore.open_study``: a dashboard's study, to read from Python."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from radcore.domain.columns import SYNTHETIC
from radcore.domain.findings import Refusal
from radcore.domain.names import counted, folded, listed
from radcore.report.document import Document, Facts
from radcore.report.notebook import Shown, in_brief
from radcore.services.access import Study
from radcore.services.extraction.feature_table import feature_rows
from radcore.services.models.library import list_models, stored_model, training_run
from radcore.services.scoring.from_study import study_training_list
from radcore.services.scoring.loaded import LoadedModel
from radcore.services.studies import lifecycle
from radcore.services.studies.cases import list_patients
from radcore.services.studies.cohort import study_cohort
from radcore.services.training.run_files import prediction_columns
from radcore.tables.frames import to_frame

if TYPE_CHECKING:
    import pandas as pd


def open_study(study_id: str) -> "OpenStudy":
    """Opens a study of the dashboard's workspace for reading, as the owner of its files.

    Args:
        study_id: The id that ``radcore study list`` prints, or the study's name.
    """
    held, study_id = lifecycle.list_studies(), str(study_id)  # a name such as 2024 may come as a number
    named = [one for one in held if one.id == study_id]
    named = named or [one for one in held if folded(one.name) == folded(study_id)]
    if len(named) != 1:
        message = f"{len(named)} studies have this name." if named else "No study has this id or name."
        ids = listed((f"{one.id} ({one.name})" for one in named or held), 10)
        raise Refusal(
            "no-such-study", study_id, message, f"Give one of: {ids}." if held else "Check RADCORE_WORKSPACE."
        )
    return OpenStudy(lifecycle.open_study(named[0].id))


@dataclass(frozen=True, eq=False, repr=False)
class OpenStudy(Shown):
    """A study whose tables are read afresh each time. Reading one about patients enters its audit trail."""

    _study: Study

    @property
    def name(self) -> str:
        """As the dashboard shows it."""
        return self._study.name

    @property
    def clinical(self) -> "pd.DataFrame":
        """The recorded values, with a row for each lesion of each included patient."""
        cohort = study_cohort(self._study)
        self._study.record("exported a table", detail="clinical values, to Python")
        ids = {"patient": cohort.rows.patients.tolist(), "lesion": cohort.rows.lesions.tolist()}
        columns = {name: cells for name, cells in ids.items() if name == "patient" or any(cells)}
        columns |= {**cohort.table().columns, **({SYNTHETIC: ["yes"] * len(cohort.rows)} if self._is_synthetic else {})}
        return to_frame(list(columns), zip(*columns.values(), strict=True))

    @property
    def features(self) -> "pd.DataFrame":
        """The features with the clinical values and the outcome, a row for each region. ``train`` takes it as it is."""
        frame = to_frame(*feature_rows(self._study))
        self._study.record("exported a table", detail="features, to Python")
        return frame

    @property
    def models(self) -> "pd.DataFrame":
        """The study's models, the newest first."""
        import pandas as pd

        header = ["id", "title", "origin", "created", "author", "threshold", "synthetic"]
        return pd.DataFrame([[getattr(one, name) for name in header] for one in list_models(self._study)], None, header)

    def model(self, model: int | str) -> LoadedModel:
        """One of the study's models, ready to predict and to validate. It recognises its training patients.

        Args:
            model: Its id or title in ``models``.
        """
        key = self._key(model)
        return LoadedModel(stored_model(self._study, key), training_lists=(study_training_list(self._study, key),))

    def predictions(self, model: int | str) -> "pd.DataFrame":
        """The risks by which a trained model was validated, as in ``predictions.csv``.

        Args:
            model: Its id or title in ``models``.
        """
        import pandas as pd

        if (run := training_run(self._study, self._key(model))) is None:
            raise Refusal("no-run", str(model), "It was not trained in this study.", "Use its predict instead.")
        self._study.record("exported a run's predictions", detail=run.model.card.title)
        return pd.DataFrame(prediction_columns(run))

    @property
    def _is_synthetic(self) -> bool:
        return self._study.info.synthetic

    def _key(self, model: int | str) -> int:
        held = list_models(self._study)
        if found := [one.id for one in held if model in (one.id, one.title)]:
            return found[0]
        remedy = f"Give one of: {listed((f'{one.id} ({one.title})' for one in held), 10)}." * bool(held)
        raise Refusal("no-such-model", str(model), "The study has no such model.", remedy)

    def _counts(self) -> str:
        patients, models = len(list_patients(self._study)), len(list_models(self._study))
        return f"{counted(patients, 'patient')}, {counted(models, 'model')}"

    def _in_brief(self) -> str:
        return in_brief(f"{self.name}; {self._counts()}", self._is_synthetic)

    def _summary(self) -> Document:
        variables = listed((one.label for one in self._study.info.all_variables), 20)
        models = listed((one.title for one in list_models(self._study)), 10)
        facts = [("Holds", self._counts()), ("Variables", variables), ("Models", models)]
        return Document(self.name, [Facts([pair for pair in facts if pair[1]])], synthetic=self._is_synthetic)
