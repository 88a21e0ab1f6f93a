"""A row gets the same numbers at upload, at prediction and in a patch."""

import csv
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st

from taskloom.core.data import read_dataset, read_rows
from taskloom.core.data.cells import encode_inputs, encode_targets
from taskloom.core.planning import resolve
from taskloom.spec.data import Column, Roles, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Examples, Task
from tests.core.samples import quick_run, spec_for

ROWS = 8
COUNTS = st.integers(0, 3000)
DAYS = st.integers(0, 400).map(lambda days: date(2024, 1, 1) + timedelta(days))
WRITTEN = [
    (None, COUNTS.map(lambda n: f"{n / 100}") | st.sampled_from(["-999", "99999", "BLQ", ">5"])),
    (None, COUNTS.map(lambda n: f"{n / 100}".replace(".", ",")) | st.just("1,234")),
    (None, COUNTS.map(lambda n: f"{n:,}".replace(",", ".")) | st.just("0,5")),
    (None, st.builds("{} {}".format, COUNTS, st.sampled_from(["nM", "uM", "mM"]))),
    (None, st.builds("{}{}".format, COUNTS, st.sampled_from(["s", "min", " h"]))),
    (None, COUNTS.map("{}%".format)),
    (None, st.sampled_from(["1:20", "1:40", "1:80", "1:160"])),
    (None, st.sampled_from(["yes", "No", "TRUE"])),
    (None, st.sampled_from(["Water", "water.", "WATER", "Na", "-", "c1ccccc1", "C1CCCCC1", "BLQ"])),
    (None, DAYS.map("{:%d/%m/%Y}".format)),
    (None, DAYS.map("{:%m/%d/%y}".format)),
    ("duration", st.sampled_from(["0:00", "20:00", "1:20", "1:00:00", "90 min"])),
    ("log", st.sampled_from(["none", "0.1", "1", "10"])),
    ("category", st.sampled_from(["1", "2", "30", "Oak", "oak"])),
]


@st.composite
def columns(draw):
    stated, cells = draw(st.sampled_from(WRITTEN))
    blank = st.sampled_from(["", "NA"])
    return stated, draw(
        st.lists(st.one_of(cells, cells, cells, blank), min_size=ROWS, max_size=ROWS)
    )


def written(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *rows])
    return path


@settings(max_examples=80)
@given(columns(), columns(), st.integers(0, ROWS - 1))
@example((None, ["0,5"] + ["1,234"] * 7), (None, ["0.5"] * 8), 1)
def test_a_row_alone_reads_as_it_did_in_its_table(tmp_path_factory, first, second, row):
    folder, header = tmp_path_factory.mktemp("rows"), ["task", "y", "n", "a", "b"]
    rows = [["t", *[str(n)] * 2, first[1][n], second[1][n]] for n in range(ROWS)]
    types = {name: stated for name, (stated, _) in {"a": first, "b": second}.items() if stated}
    roles = Roles(task="task", target="y", features=header[2:], types=types, missing=["BLQ"])
    try:
        dataset = read_dataset(written(folder / "all.csv", header, rows), roles).dataset
    except InputError:
        reject()
    schema, expected = (
        Schema.model_validate_json(dataset.schema.model_dump_json()),
        dataset.x[[row]],
    )
    for given_rows in ([rows[row][2:]], [dict(zip(header, rows[row], strict=True))], expected):
        np.testing.assert_equal(encode_inputs(given_rows, schema), expected)
    np.testing.assert_equal(
        read_rows(written(folder / "one.csv", header, [rows[row]]), schema).x, expected
    )


def test_columns_stored_by_0_1_keep_their_reading():
    columns = [Column(name="x"), Column(name="c", kind="category", categories=["M", "Water"])]
    schema = Schema(problem="regression", shape=[2], columns=columns)
    rows = [[-999, "m"], ["none", "Na"], ["1:30", "-"], ["12%", "WATER"], ["$5", "M"]]
    expected = [[-999, 0], [np.nan, np.nan], [1.5, np.nan], [0.12, 1], [5, 0]]
    np.testing.assert_equal(encode_inputs(rows, schema), expected)
    assert encode_targets([-999], schema)[0] == [-999]


def growth(unit="h"):
    rng = np.random.default_rng(0)
    rows = (
        f"w{well},{hour} {unit},{rng.normal(37):.1f},{0.1 + hour * (well + 3) / 50:.3f}"
        for well in range(8)
        for hour in range(12)
    )
    return "task,time,temp,y\n" + "\n".join(rows) + "\nw0,1 h,-999,0.2"


def test_predictions_and_patches_read_codes_as_the_upload_did(read):
    outcome = quick_run(read(growth(), missing=["OVRFLW"]).dataset).outcome()
    x, y = [[hour, 37] for hour in range(6)], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    clean = outcome.model.predict(x, y, [[2, None]]).y
    for code in (-999, 9999, "OVRFLW"):
        coded = outcome.model.predict([*x, [7, 37]], [*y, code], [["120 min", code]])
        np.testing.assert_equal(coded.y, clean)
    with pytest.raises(InputError, match="row 7: 8000 is so far"):
        outcome.model.predict([*x, [7, 37]], [*y, 8000], x)

    def generated(temperature, target=0.1):
        side = Examples(np.array([[0, temperature], *x[1:]], float), np.array([target, *y[1:]]))
        return outcome.upsampler.upsample([Task(side, side)], 2, 0).query_y

    np.testing.assert_equal(generated(-999), generated(np.nan))
    with pytest.raises(InputError, match="leave out rows with no target"):
        generated(37, -999)


def test_a_target_of_type_log_is_modelled_on_that_scale(read):
    dataset = read(growth(), types={"y": "log"}).dataset
    assert resolve(spec_for(dataset), dataset).data.target_scale == "log"


def test_test_data_in_another_unit_is_refused(read):
    hours, minutes = read(growth()).dataset, read(growth("min")).dataset
    with pytest.raises(InputError, match="on another scale"):
        resolve(spec_for(hours, evaluate={"data": {"path": "minutes.csv"}}), hours, minutes)
