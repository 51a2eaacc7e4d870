"""Tables as people save them give what the clean table gives, or a refusal that names the cause."""

import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radcore.domain.findings import ChoiceNeeded, Refusal
from radcore.tables.dataset import build_dataset
from radcore.tables.dates import read_dates
from radcore.tables.numeric import read_matrix, read_numbers
from radcore.tables.read import read_table

HEADER = ["patient", "age", "afp", "shift", "city", "relapse"]
ROWS = [
    ["007", "31", "2.7", "-1234.5", "Zürich", "1"],
    ["7", "45", "1500.25", "0.125", "None", "0"],
    ["P3", "28", "", "-7.25", "Bari", "0"],
    ["P4", "52", "0.5", "3", "Bari", "1"],
]


def text_of(rows=ROWS, header=HEADER, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in [header, *rows])


def with_numbers(change):
    return [[*row[:2], change(row[2]), change(row[3]), *row[4:]] for row in ROWS]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def refusal(action, *arguments, **options):
    with pytest.raises(Refusal) as raised:
        action(*arguments, **options)
    return raised.value.finding


CLEAN = text_of()
AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + text_of(end="\r\n"),
    "old Mac line ends": text_of(end="\r"),
    "tabs": text_of(separator="\t"),
    "decimal commas": text_of(with_numbers(lambda cell: cell.replace(".", ",")), separator=";"),
    "quoted decimal commas": text_of(with_numbers(lambda cell: f'"{cell.replace(".", ",")}"')),
    "separator hint": "sep=|\n" + text_of(separator="|"),
    "thousands": text_of(with_numbers(lambda cell: f'"{float(cell):,}"' if cell else "n/a")),
    "accountants' negatives": text_of(with_numbers(lambda cell: f"({cell[1:]})" if "-" in cell else cell)),
    "trailing minus": text_of(with_numbers(lambda cell: f"{cell[1:]}-" if "-" in cell else cell)),
    "titles": "Testis study\nExported: 2024-02-01\n\n" + CLEAN,
    "units row": text_of([["", "years", "ng/mL", "", "", ""], *ROWS]),
    "empty rows and columns": text_of(end=",,\n,,,,,,,\n"),
    "totals": CLEAN + "Total,156,1503.45,,,2\n",
    "pasted with its fence": f"```csv\n{CLEAN}```\n",
    "row count": CLEAN + "(4 rows)\n",
    "repeated header": text_of([*ROWS[:2], HEADER, *ROWS[2:]]),
    "padding": text_of(separator=" \0, \u200b"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "other letter case": text_of(header=[title.upper() for title in HEADER]),
    "gzip": gzip.compress(CLEAN.encode()),
    "Excel": workbook(Notes=[["Ask before use"]], Data=[["Testis study"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("saved", AS_SAVED)
def test_every_way_of_saving_gives_the_same_dataset(saved):
    content = AS_SAVED[saved]
    content = content.encode() if isinstance(content, str) else content
    dataset, _ = build_dataset(content, "relapse", clinical="age,afp,city", features="*")
    assert dataset.patients.tolist() == ["007", "7", "P3", "P4"]
    assert dataset.labels.tolist() == [1, 0, 0, 1]
    assert dataset.features.T.tolist() == [[-1234.5, 0.125, -7.25, 3]]
    np.testing.assert_array_equal(dataset.clinical[:, :2].T, [[31, 45, 28, 52], [2.7, 1500.25, np.nan, 0.5]])
    assert [dataset.variables[2].levels[int(i)] for i in dataset.clinical[:, 2]] == ["Zürich", "None", "Bari", "Bari"]


@pytest.mark.parametrize(
    ("content", "code", "named"),
    [
        (b"", "empty-table", "empty"),
        (b"a,b\n", "empty-table", "no rows"),
        (CLEAN.encode("utf-16"), "unreadable-table", "UTF-8"),
        (gzip.compress(CLEAN.encode())[:-12], "unreadable-table", "cut short"),
        (workbook(Data=[HEADER, *ROWS])[:-200], "unreadable-table", "damaged"),
        ((CLEAN * 12 + "P5,40,2,7,1,Bari,0\n").encode(), "ragged-row", "Row 61"),
        (CLEAN.replace("Bari", '"Bari').encode(), "unreadable-table", "Row 4"),
        (CLEAN.replace("None", '"None').encode(), "unreadable-table", "quotation mark"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, code, named):
    finding = refusal(read_table, content, "cohort.csv")
    assert (finding.code, finding.subject) == (code, "cohort.csv")
    assert named in finding.message and finding.remedy


def test_a_decimal_comma_without_quotes_does_not_shift_a_row():
    assert refusal(build_dataset, CLEAN.replace("2.7", "2,7").encode(), "relapse").code == "ragged-row"


def test_sheets_of_different_patients_need_a_choice(tmp_path):
    path = tmp_path / "cohort.xlsx"
    path.write_bytes(workbook(Training=[HEADER, *ROWS[:2]], Test=[HEADER, *ROWS[2:]]))
    with pytest.raises(ChoiceNeeded) as raised:
        read_table(path)
    assert raised.value.options == ("Training", "Test")
    assert read_table(f"{path}#test").text("patient") == ["P3", "P4"]


def test_a_workbook_keeps_whole_ids_and_dates():
    rows = [["id", "date", "size"], [12, datetime.datetime(2024, 2, 1), 1.234], [13, datetime.date(2024, 3, 1), 2]]
    table = read_table(workbook(Data=rows))
    assert table.text("id") == ["12", "13"]
    assert read_dates(table, "date") == ["2024-02-01", "2024-03-01"]
    assert read_numbers(table, "size").tolist() == [1.234, 2]


@pytest.mark.parametrize("separator, mark", [(",", "."), (";", ",")])
def test_a_large_table_reads_as_a_small_one_does(separator, mark):
    values = np.random.default_rng(0).normal(size=(1100, 400))
    values[5, 7] = np.nan
    frame = pd.DataFrame(values, index=pd.Index([f"{n:05}" for n in range(1100)], name="id")).add_prefix("f")
    table = read_table(frame.to_csv(sep=separator, decimal=mark).encode())
    np.testing.assert_array_equal(read_matrix(table, list(frame.columns)), values)
    assert table.text("id")[7] == "00007"


@given(
    st.lists(st.dates(datetime.date(1930, 1, 1), datetime.date(2060, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%d %b %Y", "%Y-%m-%dT08:30:00"]),
)
def test_dates_are_right_or_refused_as_ambiguous(dates, spelling):
    table = read_table(pd.DataFrame({"date": [date.strftime(spelling) for date in dates]}))
    if "/" in spelling and all(d.day <= 12 for d in dates) and any(d.day != d.month for d in dates):
        assert refusal(read_dates, table, "date").code == "ambiguous-date"
    else:
        assert read_dates(table, "date") == [date.isoformat() for date in dates]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*',;\t"\n\n\r #=-.()', "a", "id", "y", "1", "0", "2,5", "total", "é"]), max_size=40))
def test_any_text_is_read_or_refused(pieces):
    try:
        dataset, _ = build_dataset("".join(pieces).encode(), "y")
    except Refusal as refused:
        assert refused.finding.message
    else:
        assert len(dataset) >= 2


@settings(max_examples=100)
@given(st.data())
def test_a_damaged_workbook_is_refused_or_reads_the_same(data):
    content = bytearray(AS_SAVED["Excel"])
    content[data.draw(st.integers(4, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        table = read_table(bytes(content))
    except Refusal as refused:
        assert refused.finding.remedy
    else:
        assert [list(row.values()) for row in table.rows()] == ROWS
