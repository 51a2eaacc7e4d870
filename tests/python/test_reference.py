"""The reference page says what the code says."""

from pathlib import Path

import pytest

from radcore.reference import described, parameters_of, public_parts, reference

PARTS = dict(public_parts())


@pytest.mark.parametrize("name", PARTS)
def test_a_public_call_describes_itself_and_each_parameter(name):
    text, meanings = described(PARTS[name])
    assert text
    assert set(meanings) == {one.name for one in parameters_of(PARTS[name])}


def test_the_page_is_up_to_date():
    assert {"radcore.train", "TrainedModel.plot_roc", "RecipeClassifier.fit", "OpenStudy.features"} <= PARTS.keys()
    assert (Path(__file__).parents[2] / "docs/python-reference.md").read_text(encoding="utf-8") == reference()
