"""Rows to predict on: from requests, and from files."""

from datetime import date

import numpy as np
import pytest

from taskloom.core.data import read_rows
from taskloom.core.data.cells import decode_inputs, encode_inputs
from taskloom.spec.data import Column, Schema
from taskloom.spec.errors import InputError

NAN = float("nan")
MIXED = Schema(
    problem="regression",
    shape=[3],
    columns=[
        Column(name="dose"),
        Column(name="solvent", kind="category", categories=["2", "oil", "water"]),
        Column(name="run day", kind="date"),
    ],
    target="y",
)
ONE = Schema(problem="regression", shape=[1], columns=[Column(name="x")])
PHOTO = Schema(problem="classification", shape=[16, 16, 3])
GREY = Schema(problem="classification", shape=[16, 16, 1])
X = [[0.5, 2, 1], [NAN, 0, 2.5]]
DECODED = [[0.5, "water", "1970-01-02"], [None, "2", "1970-01-03T12:00"]]


@pytest.mark.parametrize(
    "rows",
    [
        DECODED,
        np.array(X),
        np.array(DECODED, object),
        [("0.5", " Water", date(1970, 1, 2)), ("NA", 2, 2.5)],
        [
            {"Run_Day": "1970-01-02", "dose": 0.5, "solvent": "water", "y": 9},
            {"dose": None, "solvent": "2", "run day": "1970-01-03 12:00"},
        ],
    ],
)
def test_every_form_of_rows_encodes_alike(rows):
    np.testing.assert_equal(encode_inputs(rows, MIXED), X)


def test_decoding_gives_names_and_dates_even_for_generated_values():
    assert decode_inputs(np.array(X), MIXED) == DECODED
    assert decode_inputs(np.array([[1, 7.2, 0], [1, 0.8, 0]]), MIXED)[1] == [1, "oil", "1970-01-01"]


@pytest.mark.parametrize("rows", [[1, 2], [[1], [2]], np.array([1, 2], np.float32), [{"x": 1}, 2]])
def test_one_input_needs_no_inner_list(rows):
    x = encode_inputs(rows, ONE)
    assert (x.dtype, x.tolist()) == (np.float64, [[1], [2]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, "oil", 0], [1, "oil"]], "row 2 has 2 values; give 3"),
        (np.zeros((2, 4)), r"shape \[2, 4\]; give \[rows, 3\]"),
        ([{"dose": 1, "solvent": "oil"}], "row 1 lacks column 'run day'"),
        ([[1, "milk", 0]], "row 1, column 'solvent': 'milk' is none of '2', 'oil', 'water'"),
        (np.array([[1, 0.5, 0]]), "row 1, column 'solvent': 0.5 is not a category"),
        ([[1, "oil", 0], ["high", "oil", 0]], "row 2, column 'dose': 'high' is not a number"),
        ([[1, "oil", "soon"]], "column 'run day': 'soon' is not a date"),
        (np.array([[0, 0, 0], [-np.inf, 0, 0]]), "row 2, column 'dose': -inf is infinite"),
        ([[10**400, "oil", 0]], "infinite or too large"),
        ([[[1], "oil", 0]], "give one value, not list"),
        ([["\ud800", "oil", 0]], "is not a number"),
        ("rows", "list of rows"),
    ],
)
def test_a_bad_row_is_named(rows, message):
    with pytest.raises(InputError, match=message):
        encode_inputs(rows, MIXED)


def test_a_photo_is_prepared_as_it_was_at_upload(read, zipped, photo):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 30, 3), np.uint8)
    files = {"a/1.png": photo(pixels), "b/1.png": photo(pixels[..., 0])}
    dataset = read(zipped(files), "photos.zip", image_size=16).dataset
    np.testing.assert_equal(encode_inputs([pixels.tolist(), pixels[..., 0]], PHOTO), dataset.x)
    np.testing.assert_equal(encode_inputs(dataset.x, GREY)[1], dataset.x[1, ..., :1])


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.full((1, 16, 16, 3), 0.5), "multiply them by 255"),
        (np.full((1, 16, 16, 3), NAN), "from 0 to 255"),
        ([np.full((8, 8, 3), -1)], "image 1 has values from -1"),
        (np.zeros((1, 3, 16, 16)), r"image 1 has shape \[3, 16, 16\]"),
        (np.zeros((16, 16, 3)), "give a list of images"),
        ([[[1, 2], [3]]], "rows of one length"),
        ([[["a"]]], "pixel values"),
    ],
)
def test_bad_images_are_named(images, message):
    with pytest.raises(InputError, match=message):
        encode_inputs(images, PHOTO)


def test_a_table_is_read_by_column_name(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("Run Day;y;solvent;dose\n1970-01-02;1,5;water;0,5\n1970-01-03 12:00;;2;\n;7;;")
    np.testing.assert_equal(read_rows(path, MIXED).x, X)
    labelled = read_rows(path, MIXED, labelled=True)
    assert (labelled.x.tolist(), labelled.y.tolist(), labelled.names) == (X[:1], [1.5], ["2"])
    assert labelled.warnings == [
        "Left out 1 row (no inputs): row 4.",
        "Left out 1 row (blank y): row 3.",
    ]


def test_a_total_under_labelled_rows_is_left_out(tmp_path):
    (path := tmp_path / "new.csv").write_text("well,x,y\nA1,1,2\nA1,2,3\nTotal,3,5\n")
    assert read_rows(path, ONE, labelled=True).y.tolist() == [2, 3]


def test_photos_are_read_from_a_file_a_folder_or_a_zip(tmp_path, zipped, photo):
    files = {"cat/1.png": photo(1), "cat/bad.png": b"", "dog/1.png": photo(2)}
    (tmp_path / "photos.zip").write_bytes(zipped(files))
    for name, content in files.items():
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / name).write_bytes(content)
    for source in ("photos", "photos.zip"):
        rows = read_rows(tmp_path / source, PHOTO, labelled=True)
        assert (rows.y.tolist(), rows.names) == (["cat", "dog"], ["cat/1.png", "dog/1.png"])
        assert "cat/bad.png" in rows.warnings[0]
    np.testing.assert_equal(read_rows(tmp_path / "photos/dog/1.png", PHOTO).x, rows.x[1:])
    with pytest.raises(InputError, match="no readable photo"):
        read_rows(tmp_path / "photos/cat/bad.png", PHOTO)
