"""The checks behind the pages."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from radcore.domain.geometry import Geometry
from radcore.domain.images import Acquisition
from radcore.domain.regions import RoiKey
from radcore.schemas.settings_files import builtin_settings, read_settings
from radcore.services.access import LOCAL_USER
from radcore.services.quality.sites import protocol_findings, site_differences
from radcore.services.quality.survey import survey_study
from radcore.services.studies.cohort import study_cohort
from radcore.services.studies.lifecycle import create_study
from radcore.stats.confounding import confounded_sites, outcomes_by_site
from tests.support.imports import add_regions, import_clinical
from tests.support.planted import cohort
from tests.support.studies import clinical_table, patient_id, small_scan


def test_confounding_counts_patients_and_equals_scipy():
    rows = cohort(counts=(60, 60), lesions=3)
    number = np.unique(rows.patients, return_inverse=True)[1]
    centres = np.where((rows.labels == 1) & (number % 4 > 0), "North", np.where(number % 8 == 0, "North", "South"))
    rows = replace(rows, context={"centre": centres, "scanner": np.where(number % 2, "A", "B")})
    centre, scanner = outcomes_by_site(rows)
    patients = pd.DataFrame({"id": rows.patients, "centre": centres, "label": rows.labels}).drop_duplicates("id")
    assert centre.p == pytest.approx(chi2_contingency(pd.crosstab(patients.centre, patients.label)).pvalue)
    assert centre.is_confounded and not scanner.is_confounded
    assert [one.finding.message.split(":")[0] for one in confounded_sites(rows, True)] == [
        "The centre is confounded with the outcome"
    ]


def test_scanners_that_differ_in_slice_spacing_and_outcome_are_reported():
    study = create_study("Two scanners", LOCAL_USER)
    for number in range(16):
        volume, mask = small_scan(number)
        geometry = Geometry(volume.geometry.shape, (1.0 + 2 * (number % 2), 1.0, 1.0))
        volume = replace(volume, geometry=geometry, acquisition=Acquisition("CT", scanner="AB"[number % 2], kvp=120))
        add_regions(study, [(RoiKey(patient_id(number)), volume, replace(mask, geometry=geometry))])
    import_clinical(study, clinical_table(16))
    rows, glances = study_cohort(study).rows, survey_study(study).glances
    found = {one.name: one for one in site_differences(rows, glances, "scanner").differences}
    assert found["Slice spacing (mm)"].cells == ["1", "3"] and found["Slice spacing (mm)"].p < 0.001
    assert found["Tube voltage (kV)"].cells == ["120", "120"] and np.isnan(found["Tube voltage (kV)"].p)
    assert [one.subject for one in protocol_findings(rows, glances)] == ["Slice spacing (mm)"]
    assert "The scanner is confounded" in confounded_sites(rows, True)[0].finding.message


@pytest.mark.parametrize("name", builtin_settings())
def test_settings_survive_the_editor(name):
    settings = builtin_settings()[name]
    assert read_settings(settings.to_toml().encode(), "settings.toml") == settings
