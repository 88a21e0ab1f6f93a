"""Plates with a column for each well, as readers and spreadsheets save them."""

import numpy as np
import polars as pl
import pytest

from taskloom.spec.errors import InputError
from tests.data.test_table_files import parquet, workbook

WIDE = {"task": None, "target": "od", "wide": True, "features": ["Time"]}
PLATE = "Time,A1,A2,B1\n0,0.1,0.2,0.3\n0.5,0.4,,0.6\n1,0.7,0.8,0.9\n"
LONG = """well,Time,od
A1,0,0.1\nA1,0.5,0.4\nA1,1,0.7\nA2,0,0.2\nA2,1,0.8\nB1,0,0.3\nB1,0.5,0.6\nB1,1,0.9"""
FRAME = pl.read_csv(PLATE.encode())
WITH_NOTES = """Software Version\t3.11

Date\t1/13/2024
Time\t10:32:11 AM
Read\tAbsorbance Endpoint
\tWavelengths:  600

Time\tT° 600\tA1\tA2\tB1\tB2
0:00:00\t37.0\t0.1\t0.2\t0.3\t
0:30:00\t37.1\t0.4\tOVRFLW\t0.6\t
1:00:00\t37.0\t0.7\t0.8\t0.9\t
0:00:00\t\t\t\t\t

Results
\t1\t2
A\t12.5\t11.0\tMax V [600]
"""
BY_ROWS = """Mode;Absorbance

Cycle Nr.;1;2;3
Time;0;0,5;1
Temp. [°C];37;37,1;37
A1;0,1;0,4;0,7
A2;0,2;;0,8
B1;0,3;0,6;0,9

End Time:;13.01.2024 12:00:00
"""
SAVED = {
    "plain.csv": (PLATE, {}),
    "german.csv": (PLATE.replace(",", ";").replace(".", ","), {}),
    "indexed.csv": ("".join(f"{n or ''},{row}\n" for n, row in enumerate(PLATE.split())), {}),
    "totals.csv": (PLATE + "Mean,0.4,0.5,0.6\n", {}),
    "typed.parquet": (parquet(FRAME), {}),
    "plain.xlsx": (workbook(plate=[["Plate 7"], [], FRAME.columns, *FRAME.rows()]), {}),
    "notes.txt": (WITH_NOTES, {"ignore": ["T° 600"], "missing": ["OVRFLW"]}),
    "rows.csv": (BY_ROWS, {"ignore": ["Temp. [°C]"]}),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_plate_reads_as_its_long_form(read, form):
    content, roles = SAVED[form]
    wide = read(content, f"table-{form}", **WIDE, **roles).dataset
    assert wide.digest() == read(LONG, task="well", target="od").dataset.digest()


@pytest.mark.parametrize("header", ["Time,a,a,b,b", "Time,a,,b,"])
def test_columns_under_one_name_are_replicates(read, header):
    dataset = read(f"{header}\n1,1,2,3,4\n2,5,6,7,8\n", **WIDE).dataset
    assert dataset.unit_names == ["a", "b"]
    assert dataset.y[dataset.unit == 1].tolist() == [3, 7, 4, 8]
    np.testing.assert_equal(dataset.x.ravel(), [1, 2] * 4)


@pytest.mark.parametrize(
    ("content", "roles", "message"),
    [
        (PLATE, {"wide": False, "task": "well"}, "or wide and features"),
        (PLATE, {"features": None}, "wide: takes features"),
        (PLATE, {"types": {"Tim": "log"}}, "types: no column is named 'Tim'"),
        (PLATE.replace("0.8", "OVRFLW"), {}, "row 4 under A2, .* list it in missing"),
        (WITH_NOTES, {}, "'T° 600' is no well"),
        (PLATE + "\nGFP\n" + PLATE, {}, "a second table"),
    ],
)
def test_a_doubtful_plate_is_refused(read, content, roles, message):
    with pytest.raises(InputError, match=message):
        read(content, **WIDE | roles)
