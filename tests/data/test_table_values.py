"""What cells and roles mean."""

import numpy as np
import pytest

from taskloom.spec.errors import InputError

NAN = float("nan")


def table(**columns):
    """Semicolon-separated, with two tasks and a target unless they are given."""
    count = len(next(iter(columns.values())))
    columns = {"task": ["ab"[row % 2] for row in range(count)], "y": range(count)} | columns
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "\n".join(";".join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e-3", "+2", "\N{MINUS SIGN}4", "(5)"], [0.001, 2, -4, -5]),
        (["1,234.5", "12,345,678", "1 000", "1'000"], [1234.5, 12345678, 1000, 1000]),
        (["1.234,5", "0,25", "2.000", "1e-3"], [1234.5, 0.25, 2000, 0.001]),
        ([">10", "<= 0.5", "3", "≥7"], [10, 0.5, 3, 7]),
        (["50%", "12.5 %", "0", "100%"], [0.5, 0.125, 0, 1]),
        (["$5", "-$2.50", "$1,200.00", "0"], [5, -2.5, 1200, 0]),
        (["TRUE", "false", "Yes", "no"], [1, 0, 1, 0]),
        (["0:15:00", "1:30", "26:00:00", "0:00"], [0.25, 1.5, 26, 0]),
        (["NA", "n/a", "#DIV/0!", "1"], [NAN, NAN, NAN, 1]),
        (["", "NaN", "-", "1"], [NAN, NAN, NAN, 1]),
        (["1970-01-02", "1970/01/03 12:00", "4 Jan 1970", "Jan 5, 1970"], [1, 2.5, 3, 4]),
        (["1/13/70", "2/1/70", "NA", "1/1/70 6:00 PM"], [12, 31, NAN, 0.75]),
        (["1970-01-02T06:00:00+06:00", "1970-01-02T00:00:00Z", "", "1970-01-02"], [1, 1, NAN, 1]),
    ],
)
def test_cells_as_people_write_them(read, cells, values):
    x = read(table(x=cells, other=[5, 3, 8, 1])).dataset.x
    np.testing.assert_equal(x[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "about 2", "3"], "row 3, column 'x': 'about 2' is not a number"),
        (["3.5", "no", "2"], "row 3, column 'x': 'no' is not a number"),
        ([*"123456", *["ND"] * 9], "row 8, column 'x': 'ND' is not a number"),
        (["1", "2", "inf"], "row 4, column 'x': 'inf' is infinite"),
        (["5 mg", "2 g", "1 mg"], "row 2, column 'x': '5 mg' is not a number"),
        (["1,234", "2,500", "7"], "row 2, column 'x': '1,234' may hold a decimal mark"),
        (["950", "1.200", "12.000"], "row 3, column 'x': '1.200' may hold a decimal mark"),
        (["1.5", "2.5", "3,5"], "row 4, column 'x': '3,5' has another decimal mark"),
        (["5%", "6%", "7"], "row 4, column 'x': '7' is in another unit"),
        (["01/02/2024", "03/04/2024", "05/05/2024"], "row 2, .* its day or its month first"),
        (["2024-01-01", "2024-02-30", "2024-03-01"], "row 3, .* is not a date"),
    ],
)
def test_a_doubtful_cell_is_named_by_row_and_column(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(table(x=cells))


def test_other_columns_settle_the_decimal_mark(read):
    assert read(table(x=["1.234", "2.000"], z=["0,5", "1"])).dataset.x[:, 0].tolist() == [
        1234,
        2000,
    ]
    assert read(table(x=["1,234", "2,000"], z=["0.5", "1"])).dataset.x[:, 0].tolist() == [
        1234,
        2000,
    ]
    assert read(table(x=["1.234", "2.000"], z=["5", "1"])).dataset.x[:, 0].tolist() == [1.234, 2]


def test_bounds_and_missing_cells_are_reported(read):
    upload = read(table(x=[1, "", 3, 4], z=[7] * 4, y=[1, 2, ">10", 4]))
    assert upload.dataset.y.tolist() == [1, 2, 10, 4]
    assert [column.missing for column in upload.dataset.schema.columns] == [1, 0]
    assert upload.warnings == [
        "Column 'y', row 4: '>10' and its like are read as the bound itself.",
        "Column 'x' has 1 missing cell, kept as missing: row 3.",
        "Kept, but with one value throughout: column 'z'.",
    ]


def test_categories(read):
    upload = read(
        table(
            solvent=["water", "Water.", "oil", "", "water", "None"],
            answer=["yes", "no", "yes", "maybe", "no", "no"],
            genes=["AABB", "aabb", "AaBb", "AABB", "aabb", "aabb"],
        )
    )
    solvent, answer, genes = upload.dataset.schema.columns
    assert answer.categories == ["maybe", "no", "yes"]
    assert solvent.categories == ["None", "oil", "water"]
    assert genes.categories == ["AABB", "AaBb", "aabb"]
    np.testing.assert_equal(upload.dataset.x[:, 0], [2, 2, 1, NAN, 2, 0])
    assert "'Water. = water'" in upload.warnings[0]


def test_ids_stay_distinct_and_their_order_ignores_the_rows(read):
    ids = ["7", "10", "007", "NA", "7.0"]
    forwards, backwards = (read(table(task=order, x=[1.5] * 5)) for order in (ids, ids[::-1]))
    assert forwards.dataset.unit_names == ["007", "7", "7.0", "10", "NA"]
    assert backwards.dataset.unit_names == forwards.dataset.unit_names
    assert "look alike" in forwards.warnings[0]


def test_columns_that_identify_rows_are_left_out_unless_chosen(read):
    count = 24
    content = table(
        **{"": range(count)},
        sampleID=np.arange(count)[::-1] + 100,
        well=[f"w{row}" for row in range(count)],
        task=[row // 8 for row in range(count)],
        alias=["abc"[row // 8] for row in range(count)],
        blank=[""] * count,
        x=[row % 5 for row in range(count)],
    )
    upload = read(content)
    assert [column.name for column in upload.dataset.schema.columns] == ["x"]
    assert sum(warning.startswith("Left out column") for warning in upload.warnings) == 5
    chosen = read(content, features=["X", "well", "sampleID"]).dataset.schema.columns
    assert [column.name for column in chosen] == ["x", "well", "sampleID"]


def test_groups(read):
    content = table(task=list("aabbcc"), lab=["", "L", "L", "L", "", ""], x=[1, 2] * 3)
    upload = read(content, group="lab")
    assert upload.dataset.unit_groups == ["L", "L", "c (no group)"]
    assert (upload.summary.tasks, upload.summary.groups) == (3, 2)
    with pytest.raises(InputError, match="varies within 'a': it is 'K' in row 2 but 'L' in row 3"):
        read(table(task=list("aabb"), lab=list("KLLL"), x=[1, 2] * 2), group="lab")


def test_a_classification_table_with_domains(read):
    upload = read("kind,site,x\ncat,B,1\ndog,A,2\ncat,A,3\n", label="Kind", domain="site")
    dataset = upload.dataset
    assert (dataset.y, dataset.unit.tolist(), dataset.domain.tolist()) == (
        None,
        [0, 1, 0],
        [1, 0, 0],
    )
    assert (upload.summary.sizes, upload.summary.domains) == ({"cat": 2, "dog": 1}, ["A", "B"])


@pytest.mark.parametrize(
    ("roles", "field", "message"),
    [
        ({"target": None}, "target", "is missing"),
        ({"label": "c", "task": "task"}, "label", "not both"),
        ({"target": "task"}, "target", "another column"),
        ({"target": "c"}, "file", "give this column as label"),
        ({"features": ["x", "y"]}, "features", "'y' is the target"),
        ({"ignore": ["x", "c", "merged"]}, "features", "no input column"),
        ({"ignore": ["z"]}, "ignore", "no column is named 'z'"),
        ({"domain": "c"}, "domain", "for classification"),
        ({"task": "merged"}, "task", "no merged cells"),
    ],
)
def test_roles_that_cannot_work(read, roles, field, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(table(x=[1, 2, 3, 4], c=list("ppqq"), merged=["m", "", "n", ""]), **roles)
    assert refusal.value.field == field


def test_a_code_for_missing_is_no_measurement(read):
    upload = read(table(x=[1, -999, 3, 4], y=[5, 6, -9999, 8]))
    np.testing.assert_equal(upload.dataset.x[:, 0], [1, NAN, 4])
    assert upload.dataset.y.tolist() == [5, 6, 8]
    assert any("row 4: -9999 is read as a code" in warning for warning in upload.warnings)
    assert read(table(x=[-700, -999, 3, 4])).dataset.x[1, 0] == -999


def test_a_far_target_is_named_and_kept(read):
    upload = read(table(x=np.arange(60) / 7, y=[*range(59), 5000]))
    assert upload.dataset.y[-1] == 5000
    assert any("row 61: 5000 lies far outside" in warning for warning in upload.warnings)
