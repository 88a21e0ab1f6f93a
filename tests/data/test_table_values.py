"""What cells and roles mean."""

import numpy as np
import pytest

from taskloom.core.data.cells import decode_inputs, encode_inputs
from taskloom.core.data.outliers import is_far
from taskloom.core.features.scaling import Scaling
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
        (["0:15:00", "1.02:00:00", "26:00:00", "1 day, 0:30:00"], [0.25, 26, 26, 24.5]),
        (["0:15", "1:30", "26:00", "0:00"], [0.25, 1.5, 26, 0]),
        (["0 h", "0 h 15 min", "1h30m", "90 min"], [0, 0.25, 1.5, 1.5]),
        (["0", "600s", "1200 s", "30min"], [0, 600, 1200, 1800]),
        (["5 nM", "50nM", "0.5 \N{MICRO SIGN}M", "0"], [5, 50, 500, 0]),
        (["1:20", "1:40", "1:80", "1:1,000.0"], [20, 40, 80, 1000]),
        (["1/10", "1/20", "1/40", "1/80"], [10, 20, 40, 80]),
        (["10^-3", "2.5 x 10^4", "10⁵", "1"], [0.001, 25_000, 100_000, 1]),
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
        (["3.5", "no", "2"], "row 2, column 'x': '3.5' is in another unit"),
        ([*"123456", *["ND"] * 9], "row 8, column 'x': 'ND' is not a number"),
        (["1", "2", "inf"], "row 4, column 'x': 'inf' is infinite"),
        (["5 mg", "2 mL", "1 mg"], "row 3, column 'x': '2 mL' is in another unit"),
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
        "Column 'x' has no value in row 3, kept as missing.",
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
    with pytest.raises(InputError, match="give text for notes, molecule for SMILES"):
        read(content, features=["X", "well"])
    chosen = read(content, features=["X", "well", "sampleID"], types={"well": "category"})
    assert [column.name for column in chosen.dataset.schema.columns] == ["x", "well", "sampleID"]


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
        ({"label": "c", "task": "task", "target": "y"}, "label", "not both"),
        ({"target": "task"}, "target", "another column"),
        ({"target": "c"}, "file", "as label"),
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
    assert any("row 4: '-9999' is read as a code" in warning for warning in upload.warnings)
    assert read(table(x=[-700, -999, 3, 4])).dataset.x[1, 0] == -999


@pytest.mark.parametrize("code", [-99, 999, 9999.9, -99999])
def test_codes_of_nines_are_missing_in_any_number_of_rows(read, code):
    x = [37.1, code, 36.9, code, 37.4]
    np.testing.assert_equal(read(table(x=x)).dataset.x[:, 0], [37.1, NAN, 36.9, NAN, 37.4])
    assert read(table(x=x), types={"x": "number"}).dataset.x[:, 0].tolist() == x


@pytest.mark.parametrize("far", [[5000], [-700], [4000, 5000, 4100, -800]])
def test_far_targets_are_refused_until_the_roles_settle_them(read, far):
    content = table(x=np.arange(40 + len(far)) % 7, y=[*range(40), *far])
    with pytest.raises(InputError, match=r"column 'y' has .* in rows? 42.*missing"):
        read(content)
    assert read(content, missing=far).dataset.y.tolist() == list(range(40))
    assert read(content, types={"y": "number"}).dataset.y[40:].tolist() == far


def test_a_long_tail_is_not_far():
    rng = np.random.default_rng(0)
    assert not any(is_far(rng.lognormal(0, spread, 200)).any() for spread in [1, 2, 3] * 30)


def scaled(dataset):
    scaling = Scaling.fit(dataset.schema, dataset.x)
    x = scaling.inputs(dataset.x)
    np.testing.assert_allclose(scaling.user_inputs(x), dataset.x, rtol=1e-4, atol=1e-6)
    return x[:, 0].numpy()


def test_a_far_input_does_not_squash_the_others(read):
    x = scaled(read(table(x=[*np.linspace(36, 38, 99).round(2), 3700])).dataset)
    assert np.ptp(x[:-1]) > 1
    assert x[-1] < 10


@pytest.mark.parametrize(
    "doses", [[0.01, 0.1, 1, 10], [0, 0.01, 0.1, 1], [1, 2, 4, 8], [0.1, 0.3, 1, 3, 10, 30]]
)
def test_a_dilution_series_is_evenly_spaced_once_scaled(read, doses):
    steps = np.diff(scaled(read(table(x=doses * 3)).dataset)[: len(doses)])
    assert steps.max() < 1.2 * steps.min()
    linear = scaled(read(table(x=doses * 3), types={"x": "number"}).dataset)
    assert np.corrcoef(linear, doses * 3)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("levels", [[1, 2, 3, 4], [0, 6, 12, 18, 24, 30, 48], [-1, 1, 10, 100]])
def test_other_levels_are_no_dilution_series(read, levels):
    assert read(table(x=levels * 3)).dataset.schema.columns[0].scale == "auto"


@pytest.mark.parametrize(
    ("cells", "roles", "values"),
    [
        (["0:00", "20:00", "1:00:00"], {"types": {"X": "duration"}}, [0, 1 / 3, 1]),
        (["30m", "90m", "2h"], {"types": {"x": "duration"}}, [0.5, 1.5, 2]),
        (["1:10", "1:20", "1:50"], {"types": {"x": "log"}}, [10, 20, 50]),
        (["1:15", "1:30", "1:45"], {"types": {"x": "duration"}}, [1.25, 1.5, 1.75]),
        (["none", "0.1", "1"], {"types": {"x": "log"}}, [0, 0.1, 1]),
        (["None", "0.1", "1"], {"missing": ["none"]}, [NAN, 0.1, 1]),
        (["BLQ", "0.1", "1", "-1.0"], {"missing": ["BLQ", -1]}, [NAN, 0.1, 1, NAN]),
        (["inf", "0.1", "1"], {"missing": ["inf"]}, [NAN, 0.1, 1]),
        (["5 nM", "7", "2 nM"], {"types": {"x": "number"}}, [5, 7, 2]),
        (["1,234", "2,500", "7"], {"decimal": ","}, [1.234, 2.5, 7]),
        (["950", "1.200", "12.000"], {"decimal": ","}, [950, 1200, 12000]),
        (["01/02/1970", "01/03/1970"], {"day_first": False}, [1, 2]),
        (["<5", "5", ">5", "5"], {"types": {"x": "category"}}, [1, 0, 2, 0]),
    ],
)
def test_a_refusal_names_the_role_that_settles_it(read, cells, roles, values):
    content = table(x=cells, other=[5, 3, 8, 1][: len(cells)])
    with pytest.raises(InputError, match=rf"column 'x'.*{next(iter(roles))}"):
        read(content)
    np.testing.assert_allclose(read(content, **roles).dataset.x[:, 0], values)


def test_three_decimals_beside_100_are_decimals_where_commas_separate(read):
    assert read("task,x,y\na,100,1\na,33.333,2\n").dataset.x.ravel().tolist() == [100, 33.333]


@pytest.mark.parametrize(
    "names",
    [
        ["K", "Li", "Na"],
        ["+", "-", "?"],
        ["<50", ">50"],
        ["1A", "2B", "3C"],
        ["C1CCNCO1", "c1ccnco1"],
        ["CO", "Co"],
        ["Bound", "Free", "Total"],
    ],
)
def test_distinct_categories_stay_distinct(read, names):
    dataset = read(table(x=names)).dataset
    assert dataset.schema.columns[0].categories == names
    assert dataset.x.ravel().tolist() == list(range(len(names)))


def test_a_category_of_numbers_is_given_by_its_numbers(read):
    dataset = read(table(medium=[2, 1, 5, 1]), types={"medium": "category"}).dataset
    scaling = Scaling.fit(dataset.schema, dataset.x)
    for rows in (np.array([[1], [5]]), [[1], ["5"]]):
        assert scaling.inputs(encode_inputs(rows, dataset.schema)).tolist() == [
            [1, 0, 0],
            [0, 0, 1],
        ]
    assert decode_inputs(dataset.x, dataset.schema) == [["2"], ["1"], ["5"], ["1"]]


def test_a_label_in_two_spellings_is_one_class_unless_stated(read):
    content = "kind,x\nOak,1\noak.,2\nOak,3\nElm,4\n"
    assert read(content, label="kind").summary.sizes == {"Elm": 1, "Oak": 3}
    assert read(content, label="kind", types={"kind": "category"}).summary.classes == 3


NOISE = np.random.default_rng(0).normal(size=(2, 48)).round(2)
CLASSES = np.arange(48) // 12


@pytest.mark.parametrize(
    ("leak", "answer"),
    [
        ((10 ** (3 - NOISE[1])).round(1), {"y": NOISE[1]}),
        ((NOISE[1] * 1.8 + 32).round(1), {"y": NOISE[1]}),
        (CLASSES * 7 % 4, {"kind": CLASSES}),
        (np.arange(1001, 1049), {"kind": CLASSES}),
        (np.arange(48) * 3, {"kind": np.arange(48) // 6 % 4}),
        (np.arange("2024-01-01", "2024-02-18", dtype="datetime64[D]"), {"kind": CLASSES}),
    ],
)
def test_an_input_that_gives_the_answer_away_needs_features(read, leak, answer):
    content = table(x=NOISE[0], leak=leak, **answer)
    roles = {"label": "kind", "ignore": ["task", "y"]} if "kind" in answer else {}
    with pytest.raises(InputError, match="column 'leak' gives the answer away"):
        read(content, **roles)
    assert read(content, **roles, features=["x", "leak"]).dataset.x.shape == (48, 2)


def test_no_input_is_dropped_for_its_name_alone(read):
    shuffled = np.random.default_rng(0).permutation(500)[:48]
    inputs = {"day": range(48), "NO": shuffled, "retention index": shuffled[::-1] + 800}
    content = table(**inputs, y=np.arange(48) / 10 + NOISE[0], **{"": [*range(24)] * 2})
    assert [column.name for column in read(content).dataset.schema.columns] == list(inputs)


def test_a_catalogue_number_beside_notes_is_no_model(read):
    content = table(
        note=["x" * n for n in range(1, 25)], regno=np.arange(24) * 7919 % 997 + 400_000
    )
    with pytest.raises(InputError, match=r"but 'regno', like an id.*text for notes"):
        read(content)


def test_replicates_are_kept_together(read):
    content = table(
        task=np.arange(48) // 4, strain=100 + np.arange(48) // 8, x=NOISE[0], y=NOISE[1]
    )
    guessed = read(content)
    assert guessed.summary.groups == read(content, group="strain").summary.groups == 6
    assert guessed.dataset.groups[:3] == ["strain 100", "strain 100", "strain 101"]
    assert any("'strain'" in warning and "replicates" in warning for warning in guessed.warnings)
    assert read(content, features=["strain", "x"]).dataset.unit_groups is None


def test_mixed_target_units_are_refused(read):
    content = table(x=[1, 2, 3, 4], y=[500, 80, 0.5, 0.1], u=["nM", "nM", "uM", "uM"])
    with pytest.raises(InputError, match="column 'u' mixes the units 'nM', 'uM'"):
        read(content)
    assert read(content, task=["task", "u"]).summary.tasks == 4
    content = table(x=[1, 2, 3], y=["500 nM", "80 nM", "0.5 uM"])
    with pytest.raises(InputError, match=r"'0.5 uM' is in another unit.*types"):
        read(content)
    assert read(content, types={"y": "log"}).dataset.y.tolist() == [500, 80, 500]


def test_several_columns_name_a_task(read):
    content = table(line=["a", "a / b", "a"], drug=["b / c", "c", "d"], x=[1, 2, 3])
    dataset = read(content, task=["line", "drug"], ignore=["task"]).dataset
    assert dataset.unit_names == ["a / b // c", "a / d", "a // b / c"]
    assert dataset.x.shape == (3, 1)
