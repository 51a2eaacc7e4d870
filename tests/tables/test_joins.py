"""Several tables joined by patient, each of which answers for its own cells."""

import pytest
import typer

from radcore.cli.arguments import Command
from radcore.cli.main import commands
from radcore.tables.dataset import build_dataset
from radcore.tables.read import read_table
from tests.support.command import radcore
from tests.tables.test_reading import refusal, workbook

FEATURES = "patient,lesion,size\nA,1,1.25\nA,2,2.5\nB,1,3.75\nC,1,4.5\n"
OUTCOMES = "patient,relapse\nC,1\nB,0\nA,1\n"


def joined(*others, clinical=""):
    tables = [read_table(text.encode(), f"other{number}.csv") for number, text in enumerate(others, 1)]
    return build_dataset(
        read_table(FEATURES.encode(), "features.csv"), "relapse", join=tables, clinical=clinical, features="*"
    )


@pytest.mark.parametrize(
    ("other", "place"),
    [
        ("patient,bmi\nC,20\nB,22\nA,2450\n", 'other2.csv, column "bmi", row 4'),
        ("patient,height,weight\nC,180,80\nB,40,400\n", 'other2.csv, column "weight / height²", row 3'),
        ("patient,bmi,relapse\nB,22,0\nC,20,0\n", 'other1.csv, column "relapse", row 2'),
    ],
)
def test_a_bad_cell_is_placed_in_its_own_file(other, place):
    found = refusal(joined, OUTCOMES, other, clinical="bmi")
    assert found.subject == place and "See also" not in found.message


def test_a_cell_that_fills_a_gap_is_placed_in_the_file_that_filled_it():
    first, second = "patient,relapse,bmi\nA,1,20\nB,0,\nC,1,22\n", "patient,bmi\nC,22\nA,20\nB,2450\n"
    assert refusal(joined, first, second, clinical="bmi").subject == 'other2.csv, column "bmi", row 4'
    assert refusal(joined, first.replace("22", "2450"), "patient,bmi\nB,25\n", clinical="bmi").subject == (
        'other1.csv, column "bmi", row 4'
    )


def test_a_bad_cell_is_placed_on_its_own_sheet():
    outcomes, body = [line.split(",") for line in OUTCOMES.split()], [["patient", "bmi"], ["A", 2450], ["B", 20]]
    book = read_table(workbook(Outcomes=outcomes, Body=body), "book.xlsx")
    found = refusal(build_dataset, FEATURES.encode(), "relapse", join=book, clinical="bmi")
    assert found.subject == 'book.xlsx#Body, column "bmi", row 2'


def test_each_file_has_its_own_decimal_mark():
    dataset, _ = joined(OUTCOMES, "patient;dose;bmi\nA;1,125;20,5\nB;2,375;22,5\nC;3,625;24,5\n", clinical="dose,bmi")
    assert dataset.clinical[:, 0].tolist() == [1.125, 1.125, 2.375, 3.625]
    assert dataset.features[:, 0].tolist() == [1.25, 2.5, 3.75, 4.5]


def test_options_given_twice_are_used_twice_or_refused(tmp_path):
    for name, text in (("a", OUTCOMES), ("b", "patient,age\nA,40\nB,50\nC,60\n"), ("c", "patient,bmi\nA,20\nB,21\n")):
        (tmp_path / f"{name}.csv").write_text(text)
    command = ["summarize", "a.csv", "--by", "relapse", "--join", "b.csv", "--join", "c.csv"]
    shown = radcore(*command, "--variables", "age", "--variables", "bmi", cwd=tmp_path).stdout
    assert "Age" in shown and "BMI" in shown
    assert "--by: It is given twice" in radcore(*command, "--by=age", cwd=tmp_path, succeeds=False).stderr


def test_every_command_checks_for_repeats_and_takes_several_joins():
    def leaves(command):
        inner = getattr(command, "commands", None)
        return [leaf for one in inner.values() for leaf in leaves(one)] if inner else [command]

    found = leaves(typer.main.get_command(commands))
    assert all(isinstance(command, Command) for command in found)
    assert {option.multiple for command in found for option in command.params if option.name == "join"} == {True}
