"""A table gives the same data set however it was saved, or an error that names the cause."""

import gzip
import io
import lzma
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from taskloom.core.data import Limits, read_dataset
from taskloom.core.data.cells import encode_inputs
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError, LimitError

CLEAN = """task,dose,day,y
Müller 10,0.5,2024-01-13,1250.5
Müller 10,1.5,2024-02-01,-2
Müller 9,0.25,2024-03-02,3
Müller 9,2,2024-12-31,4.75
"""
GERMAN = """task;dose;day;y
Müller 10;0,5;13.01.2024;1.250,5
Müller 10;1,5;01.02.2024;-2
Müller 9;0,25;02.03.2024;3
Müller 9;2;31.12.2024;4,75
"""
HEADER, *ROWS = CLEAN.splitlines()
DAYS = [date(2024, 1, 13), date(2024, 2, 1), date(2024, 3, 2), date(2024, 12, 31)]
FRAME = pl.read_csv(CLEAN.encode(), try_parse_dates=True)


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "clean.csv": CLEAN,
    "german.csv": GERMAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "pipes.txt": CLEAN.replace(",", "|"),
    "spaces.CSV": CLEAN.replace(",", " , "),
    "quoted.csv": "\n".join('"' + row.replace(",", '", "') + '"' for row in [HEADER, *ROWS]),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed.csv": CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}", 1),
    "nbsp.csv": CLEAN.replace(" ", "\N{NO-BREAK SPACE}", 1),
    "title.csv": "Assay report\nExported,2024\n\n" + CLEAN,
    "sep.csv": "sep=;\n" + GERMAN,
    "gaps.csv": CLEAN.replace("\n", "\n\n") + ",,,\n  \n",
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "capitals.csv": CLEAN.replace(HEADER, "TASK,dose,day, Y "),
    "joined.csv": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "totals.csv": CLEAN + "Mean,1.06,,314\nTotal,4.25,,1256.25\n",
    "note.csv": CLEAN + "\nSource: the lab\n",
    "footer.csv": CLEAN + "\nEnd time:,noon\nRead by,A,B,C,D,E\nLamp,on\n",
    "prose.csv": CLEAN + "* read twice, by two people, on a Monday, see notes, page three\n",
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.tsv.xz": lzma.compress(CLEAN.replace(",", "\t").encode()),
    "blanks.txt": "\n".join('"' + row.replace(",", '" "') + '"' for row in [HEADER, *ROWS]),
    "typed.parquet": parquet(FRAME),
    "exotic.parquet": parquet(FRAME.cast({"task": pl.Categorical, "y": pl.Decimal(9, 2)})),
    "plain.xlsx": workbook(data=[FRAME.columns, *FRAME.rows()]),
    "sheets.xlsx": workbook(
        notes=[["Read me"]] * 9, data=[["Report"], [], FRAME.columns, *FRAME.rows()]
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_resaved_table_reads_as_the_clean_one(read, form):
    dataset = read(SAVED[form], f"table-{form}").dataset
    assert dataset.unit_names == ["Müller 9", "Müller 10"]
    assert dataset.unit.tolist() == [1, 1, 0, 0]
    assert dataset.y.tolist() == [1250.5, -2, 3, 4.75]
    assert dataset.x[:, 0].tolist() == [0.5, 1.5, 0.25, 2]
    assert dataset.x[:, 1].tolist() == [(day - date(1970, 1, 1)).days for day in DAYS]
    assert [(c.name, c.kind) for c in dataset.schema.columns] == [
        ("dose", "number"),
        ("day", "date"),
    ]


@pytest.mark.parametrize("form", SAVED)
def test_the_header_is_found_before_roles_are_given(read, form):
    upload = read(SAVED[form], form)
    assert upload.dataset is None
    assert [name.lower() for name in upload.summary.header] == ["task", "dose", "day", "y"]


@pytest.mark.parametrize("top", ["Exported,2024\nt,x,y\n", ",x,y\n", "x,y\n"])
def test_a_header_with_a_cell_too_few_is_told_from_a_title(read, top):
    assert read(top + "a,0.5,1\nb,1.5,2\nc,2.5,3\n", "t.csv").summary.header[1:] == ["x", "y"]


def test_everything_left_out_is_listed(read):
    upload = read("Report\n" + CLEAN + "\n,1,2024-01-01,1\nA,1,2024-01-01,\nA,,,1\nTotal,9,,9\n")
    assert upload.summary.rows == 4
    assert upload.summary.dropped == {
        "above the header": 1,
        "empty": 1,
        "blank task": 1,
        "blank target": 1,
        "no inputs": 1,
        "totals under the table": 1,
    }
    assert "Left out 1 row (blank target): row 9." in upload.warnings


def test_other_sheets_are_named(read):
    assert "left out 'notes'" in read(SAVED["sheets.xlsx"], "table.xlsx").warnings[0]


def test_another_encoding_is_asked_for_and_then_used(read):
    with pytest.raises(InputError, match=r"line 2 is not utf-8.*windows-1252"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="cp1252").dataset.unit_names[0] == "Müller 9"


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "table.csv", "empty"),
        (HEADER, "table.csv", "no rows"),
        (CLEAN + "A,1,5,2024-01-01,2\n", "table.csv", "row 6 has 5 cells"),
        (CLEAN + "A,2024-01-01,2\n", "table.csv", "row 6 has 3 cells"),
        (CLEAN.replace("Müller 9", '"Müller 9', 1), "table.csv", "line 4 has a quote"),
        (CLEAN.replace("day", "dose"), "table.csv", "more than one column is named 'dose'"),
        (CLEAN.replace("day", " dose "), "table.csv", "more than one column is named 'dose'"),
        (CLEAN.replace("day", "^day$"), "table.csv", "rename column"),
        (CLEAN.replace(",", " "), "table.csv", "row 2 has 5 cells"),
        (gzip.compress(CLEAN.encode())[:-20], "table.csv.gz", "cannot be unpacked"),
        ("task,x,y\na,1,0,5\nb,2,1,5\n", "table.csv", "row 2 has 4 cells"),
        (CLEAN.replace("task", "assay"), "table.csv", "the header has 'assay', 'dose'"),
        (CLEAN.replace("ü", "u").encode("utf-16-le"), "table.csv", "utf-16le"),
        (CLEAN, "table.xlsx", "not a readable workbook"),
        (CLEAN, "table.parquet", "not readable as Parquet"),
        (CLEAN, "table.pkl", "'.pkl' cannot be read"),
    ],
)
def test_an_unreadable_table_names_the_cause(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_workbook_keeps_small_numbers_and_leading_zeros(read):
    rows = [["task", "x", "y"], ["007", 1.23456789e-12, 1], [7, 0.123456789012, 2]]
    dataset = read(workbook(data=rows), "table.xlsx").dataset
    assert dataset.unit_names == ["007", "7"]
    assert dataset.x.ravel().tolist() == [1.23456789e-12, 0.123456789012]


def test_parquet_types(read):
    frame = pl.DataFrame(
        {
            "task": [1.0, 2.0],
            "flag": [True, False],
            "wait": [timedelta(minutes=90), None],
            "at": [datetime(1970, 1, 2, 12), datetime(1970, 1, 1)],
            "*": [float("nan"), 1],
            "text": ["3", "4"],
            "y": [Decimal("1.5"), Decimal("2")],
        }
    )
    dataset = read(parquet(frame), "table.parquet").dataset
    assert dataset.unit_names == ["1", "2"]
    np.testing.assert_equal(dataset.x, [[1, 1.5, 1.5, np.nan, 3], [0, np.nan, 0, 1, 4]])


def test_lists_and_bits_are_an_input_for_each_part(read):
    frame = pl.DataFrame({"task": ["a", "b"], "e": [[0.5, 2.0], [1.5, 3.0]], "y": [1, 2]})
    dataset = read(
        parquet(frame.with_columns(bits=pl.Series(["00000011", "10000001"]))), "table.pq"
    ).dataset
    assert dataset.x.tolist() == [
        [0.5, 2, 0, 0, 0, 0, 0, 0, 1, 1],
        [1.5, 3, 1, 0, 0, 0, 0, 0, 0, 1],
    ]
    row = {"e": [0.5, 2], "bits": "00000011"}
    assert encode_inputs([row], dataset.schema).tolist() == dataset.x[:1].tolist()
    with pytest.raises(InputError, match=r"'e\[2\]' too many"):
        encode_inputs([row | {"e": [0.5, 2, 3]}], dataset.schema)
    with pytest.raises(InputError, match="column 'e' holds lists or bits of unequal length"):
        read(parquet(frame.with_columns(e=pl.Series([[1], [1, 2]]))), "table.parquet")


def test_a_zipped_table_and_r_s_row_names(read, zipped):
    from_r = "\n".join([HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))])
    content = zipped({"export/data.csv": from_r, "README.txt": "Notes", "__MACOSX/._data.csv": ""})
    assert read(content, "table.zip").dataset.digest() == read(CLEAN).dataset.digest()
    with pytest.raises(InputError, match="give one table"):
        read(zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "table.zip")


def test_a_compressed_table_is_limited_by_its_unpacked_size(read):
    with pytest.raises(LimitError, match="unpacked bytes"):
        read(SAVED["packed.csv.gz"], "table.csv.gz", Limits(unpacked_bytes=100))


def test_a_repeated_name_matters_only_in_a_column_that_is_used(read):
    content = "task,time,x,time,y\na,0,5,1,2\nb,0,6,1,3\n"
    for roles in ({"features": ["x"]}, {"ignore": ["time"]}):
        assert read(content, **roles).dataset.x.tolist() == [[5], [6]]


def test_sheets_with_the_same_columns_need_the_role(read):
    book = workbook(
        raw=[["task", "x", "y"], ["a", 1, 2]], Blanked=[["task", "x", "y"], ["a", 1, 3]]
    )
    for sheet, message in ((None, "'raw', 'Blanked' all have"), ("third", "has only 'raw'")):
        with pytest.raises(InputError, match=message) as refusal:
            read(book, "table.xlsx", sheet=sheet)
        assert refusal.value.field == "sheet"
    assert read(book, "table.xlsx", sheet="blanked").dataset.y.tolist() == [3]


@pytest.mark.parametrize("shown", ["h:mm:ss", "[h]:mm:ss", "mm:ss"])
@pytest.mark.parametrize("date_1904", [False, True])
def test_a_workbook_s_times_are_hours(read, shown, date_1904):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["task", "y", "time"])
        for row, hours in enumerate([0, 6, 30, 48], 1):
            sheet.write_row(row, 0, ["a", row])
            sheet.write(row, 2, hours / 24, book.add_format({"num_format": shown}))
    dataset = read(buffer.getvalue(), "table.xlsx").dataset
    assert dataset.x.ravel().tolist() == [0, 6, 30, 48]
    assert encode_inputs(["6:00:00", timedelta(days=2), 3], dataset.schema).tolist() == [
        [6],
        [48],
        [3],
    ]


@pytest.mark.parametrize("form", ["clean.csv", "typed.parquet", "plain.xlsx"])
@pytest.mark.parametrize("limit", [{"rows": 3}, {"columns": 3}, {"cells": 15}, {"upload_bytes": 9}])
def test_limits(read, form, limit):
    with pytest.raises(LimitError, match=f"limit of {next(iter(limit.values()))} "):
        read(SAVED[form], f"table-{form}", Limits(**limit))
    assert read(SAVED[form], f"table-{form}", Limits(rows=4, columns=4, cells=16)).summary.rows == 4


def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(read):
    far = workbook(data={0: FRAME.columns, 1_000_000: [None] * 16_000 + [1]})
    with pytest.raises(LimitError, match="cells"):
        read(far, "table.xlsx")


@given(
    st.lists(st.floats(-1e12, 1e12), min_size=4, max_size=4),
    st.sampled_from([(",", False), (";", True), ("\t", True), (",", True)]),
)
def test_any_numbers_survive_any_dialect(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("dialect") / "table.csv"
    frame = pl.DataFrame({"kind": ["a,1", "a,1", 'b;"2', 'b;"2'], "x": values, "z": [0.5] * 4})
    frame.write_csv(path, separator=dialect[0], decimal_comma=dialect[1])
    dataset = read_dataset(path, Roles(label="kind")).dataset
    assert dataset.x[:, 0].tolist() == values
    assert dataset.unit_names == ["a,1", 'b;"2']


@pytest.mark.parametrize(
    ("name", "roles", "rows", "units", "inputs"),
    [
        ("school", {"task": "school", "target": "score"}, 15_362, 139, 27),
        ("plant_leaves", {"label": "species"}, 1_599, 100, 192),
        (
            "station_temperature",
            {"task": "station_year", "target": "tmax_f", "group": "station"},
            18_759 - 545,
            52,
            1,
        ),
    ],
)
def test_real_tables_match_their_published_counts(real_data, name, roles, rows, units, inputs):
    dataset = read_dataset(real_data(name), Roles(**roles)).dataset
    assert dataset.x.shape == (rows, inputs)
    assert len(dataset.unit_names) == units
