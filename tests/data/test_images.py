import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from taskloom.core.data import Limits, read_dataset, read_rows
from taskloom.core.data.cells import decode_inputs, encode_inputs
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError, LimitError

# Bright in one corner only, so that any turn or flip shows.
CORNER = np.full((48, 64), 40, np.uint8)
CORNER[:24, :32] = 200
EXPECTED = np.full((16, 16), 40)
EXPECTED[:8, :8] = 200
MANY = list("abcdefghijklmnop")


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return {"picture": np.rot90(CORNER), "format": "JPEG", "exif": exif}


FORMS = {
    "grey.png": {"picture": CORNER},
    "rgb.JPG": {"picture": Image.fromarray(CORNER).convert("RGB"), "format": "JPEG"},
    "cmyk.jpeg": {"picture": Image.fromarray(CORNER).convert("CMYK"), "format": "JPEG"},
    "palette.gif": {"picture": Image.fromarray(CORNER).convert("P"), "format": "GIF"},
    "alpha.webp": {"picture": Image.fromarray(CORNER).convert("RGBA"), "format": "WEBP"},
    "misnamed.jpg": {"picture": CORNER, "format": "BMP"},
    "large.jpg": {"picture": CORNER.repeat(20, 0).repeat(10, 1), "format": "JPEG"},
    "16bit.png": {"picture": CORNER.astype(np.uint16) * 257},
    "12bit.tif": {"picture": CORNER.astype(np.uint16) * 16, "format": "TIFF"},
    "float.tiff": {"picture": CORNER.astype(np.float32) / 255, "format": "TIFF"},
    "turned.jpg": turned(),
    "turned.tif": turned() | {"format": "TIFF"},
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_picture_gives_the_same_pixels(read, zipped, photo, name):
    files = {f"a/{name}": photo(**FORMS[name]), "b/1.png": photo(1)}
    x = read(zipped(files), "photos.zip", image_size=16).dataset.x
    assert (x.dtype, x.shape) == (np.uint8, (2, 16, 16, 3))
    away_from_edges = np.ix_([2, 13], [2, 13])
    np.testing.assert_allclose(x[0, ..., 1][away_from_edges], EXPECTED[away_from_edges], atol=4)


def test_grey_sets_have_one_channel_and_thin_strokes_survive(read, zipped, photo):
    stroke = np.ones((105, 105), bool)
    stroke[:, 51] = False
    clear = np.zeros((8, 8, 4), np.uint8)
    x = read(zipped({"a/1.png": photo(stroke), "b/1.png": photo(clear)}), "photos.zip").dataset.x
    assert x.shape == (2, 32, 32, 1)
    assert 100 < x[0].min() < 230
    assert (x[1] == 255).all()


def test_mess_is_left_out_and_listed(read, zipped, photo):
    files = {
        "set/cat/": b"",
        "set/cat/1.png": photo(1),
        "set/cat/2.png": photo(1),
        "set/cat/more/3.png": photo(3),
        "set\\dog\\1.png": photo(4),
        "set/dog/copy.bmp": photo(1, "BMP"),
        "set/dog/cut.png": photo(5)[:300],
        "set/fox/empty.jpg": b"",
        "set/cover.png": photo(6),
        "set/dog/notes.txt": b"hello",
        "set/.DS_Store": b"",
        "__MACOSX/set/cat/._1.png": b"junk",
    }
    upload = read(zipped(files), "photos.ZIP")
    assert upload.summary.sizes == {"cat": 3, "dog": 1}
    assert upload.summary.dropped == {
        "system file": 2,
        "not an image": 1,
        "outside the class folders": 1,
        "corrupt": 2,
        "duplicate across classes": 1,
    }
    said = " ".join(upload.warnings)
    for fact in ("dog/cut.png", "set/dog/copy.bmp = set/cat/1.png", "1 repeat", "classes: 'fox'"):
        assert fact in said


@pytest.mark.parametrize(
    ("folders", "classes", "domains", "sides"),
    [
        (["c10", "c9"], ["c9", "c10"], [], {}),
        (["./wrap/per/a", "./wrap/per/b"], ["a", "b"], [], {}),
        ([f"{top}/images/{name}" for top in "xy" for name in MANY], MANY, ["x", "y"], {}),
        (["train/a", "train/b", "test/a", "test/b"], ["a", "b"], [], {}),
        (
            ["Train/a", "Train/b", "val/c", "val/e", "test_set/d", "test_set/f"],
            list("abcdef"),
            [],
            {"train": ["a", "b"], "validation": ["c", "e"], "test": ["d", "f"]},
        ),
        (["train/a", "train/b", "val/c", "val/d"], list("abcd"), [], {"test": ["c", "d"]}),
        (["<script>", "cafe\N{COMBINING ACUTE ACCENT}"], ["<script>", "café"], [], {}),
    ],
)
def test_layouts(read, zipped, folders, classes, domains, sides):
    dataset = read(zipped([f"{folder}/1.png" for folder in folders]), "photos.zip").dataset
    assert (dataset.unit_names, dataset.domain_names, dataset.sides) == (classes, domains, sides)
    assert len(dataset.x) == len(folders)


@pytest.mark.parametrize(
    ("folders", "roles", "classes", "domains"),
    [
        (["oak/day1", "oak/day2", "elm/day1", "elm/day2"], {"class_level": 1}, ["elm", "oak"], []),
        (["oak/s1", "oak/s2", "elm"], {"class_level": 1}, ["elm", "oak"], []),
        (["a/images", "a/masks", "b/images", "b/masks"], {"ignore": ["masks"]}, ["a", "b"], []),
        (["all/web/a", "all/web/b", "all/dslr/a"], {"class_level": 3}, ["a", "b"], ["dslr", "web"]),
        (["birds/owl", "birds/jay", "fish/cod"], {"class_level": 2}, ["cod", "jay", "owl"], []),
        (
            ["x/c1", "y/c1", "y/c2", "y/c3"],
            {"class_level": 2},
            ["x/c1", "y/c1", "y/c2", "y/c3"],
            [],
        ),
    ],
)
def test_two_levels_of_folders_are_asked_about(read, zipped, folders, roles, classes, domains):
    content = zipped([f"{folder}/1.png" for folder in folders])
    with pytest.raises(InputError, match="class_level: which folders are the classes"):
        read(content, "photos.zip")
    dataset = read(content, "photos.zip", **roles).dataset
    assert (dataset.unit_names, dataset.domain_names) == (classes, domains)


@pytest.mark.parametrize("test", ["test", "test/images", "Testing/unknown"])
def test_unlabelled_test_images_are_left_out(read, zipped, test):
    paths = ["train/a/1.png", "train/b/1.png", *(f"{test}/{n}.png" for n in range(3))]
    upload = read(zipped(paths), "photos.zip")
    assert (upload.dataset.unit_names, upload.dataset.sides) == (["a", "b"], {})
    assert upload.summary.dropped == {"unlabelled": 3}


def test_names_from_windows_need_their_encoding(read, zipped):
    content = zipped(["BXr/1.png", "Elch/1.png"]).replace(b"BXr", "Bär".encode("cp850"))
    with pytest.raises(InputError, match=r"encoding: .*cp850"):
        read(content, "photos.zip")
    assert read(content, "photos.zip", encoding="cp850").dataset.unit_names == ["Bär", "Elch"]


@pytest.mark.parametrize(
    ("levels", "dtype", "expected"),
    [
        ([200, 1000, 5000], np.uint16, [6, 31, 156]),
        ([-700, -250, 600], np.float32, [40, 96, 202]),
        ([0.001, 0.002, 0.003], np.float32, [65, 131, 196]),
    ],
)
def test_deep_images_share_one_scale(read, zipped, photo, tmp_path, levels, dtype, expected):
    raw = [np.full((16, 16), level, dtype) for level in levels]
    raw[0][0, 0] = 65535  # A hot pixel.
    files = {f"c{n}/1.tif": photo(pixels, "TIFF") for n, pixels in enumerate(raw)}
    dataset = read(zipped(files), "photos.zip", image_size=16).dataset
    assert dataset.x[:, 8, 8, 0].tolist() == expected
    (tmp_path / "dim.tif").write_bytes(files["c0/1.tif"])
    np.testing.assert_equal(read_rows(tmp_path / "dim.tif", dataset.schema).x, dataset.x[:1])
    for given in (
        raw,
        np.array(raw)[..., None],
        dataset.x,
        decode_inputs(dataset.x, dataset.schema),
    ):
        np.testing.assert_equal(encode_inputs(given, dataset.schema), dataset.x)


def test_a_model_of_8_bit_images_refuses_deep_ones_unless_it_was_stored_by_0_1(
    read, zipped, photo, tmp_path
):
    schema = read(zipped(["a/1.png", "b/1.png"]), "photos.zip").dataset.schema
    (path := tmp_path / "deep.png").write_bytes(photo(np.full((8, 8), 1000, np.uint16)))
    with pytest.raises(InputError, match="learned from 8-bit images"):
        read_rows(path, schema)
    assert (read_rows(path, schema.model_copy(update={"tones": None})).x == 62).all()


def colour_png(colour):
    """16 bits a channel, which Pillow cannot write."""
    rows = (b"\0" + np.array([colour] * 4, ">u2").tobytes()) * 4
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 4, 4, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def colour_tiff(colour, compression):
    data = np.array([colour] * 16, "<u2").tobytes()
    data = zlib.compress(data) if compression == 8 else data
    tags = {256: 4, 257: 4, 258: 16, 259: compression, 262: 2, 273: 110, 277: 3, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + data


def test_12_bit_colour_keeps_its_low_bits(read, zipped):
    files = {
        "a/1.png": colour_png([100, 1000, 4000]),
        "b/1.tif": colour_tiff([200, 1000, 4000], compression=1),
        "c/1.tif": colour_tiff([300, 1000, 4000], compression=8),
    }
    x = read(zipped(files), "photos.zip").dataset.x
    assert x[:, 0, 0].tolist() == [[6, 62, 249], [12, 62, 249], [19, 62, 249]]


@pytest.mark.parametrize(("inks", "background"), [([0, 0], 255), ([255, 255], 0), ([0, 255], 128)])
def test_shapes_stand_out_from_what_is_transparent(read, zipped, photo, inks, background):
    shapes = np.zeros((2, 16, 16, 4), np.uint8)
    shapes[0, :4], shapes[1, :8] = ([ink, ink, ink, 255] for ink in inks)
    files = {f"c{n}/1.png": photo(shape) for n, shape in enumerate(shapes)}
    dataset = read(zipped(files), "photos.zip", image_size=16).dataset
    assert dataset.x[:, [0, 15], 0, 0].tolist() == [[ink, background] for ink in inks]
    np.testing.assert_equal(encode_inputs(shapes, dataset.schema), dataset.x)


def test_names_that_macos_writes_without_the_utf8_flag(read, zipped):
    content = zipped(["cafXX/1.png", "tea/1.png"]).replace(b"cafXX", "café".encode())
    assert read(content, "photos.zip").dataset.unit_names == ["café", "tea"]


def test_the_order_in_the_zip_does_not_matter(read, zipped, photo):
    files = {f"{label}/{n}.png": photo(ord(label) + 9 * n) for label in "ab" for n in range(3)}
    first, second = (read(zipped(f), "p.zip") for f in (files, dict(reversed(files.items()))))
    np.testing.assert_equal(first.dataset.x, second.dataset.x)


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["a/1.png", "../b/1.png"], "escapes"),
        (["a/1.png", "b\\..\\..\\1.png"], "escapes"),
        (["a/1.png", "/b/1.png"], "escapes"),
        (["a/1.png", "C:\\b\\1.png"], "escapes"),
        (["1.png", "2.png"], "two class folders"),
        (["a/1.png", "a/2.png"], "two class folders"),
        (["a/b/c/1.png", "d/e/f/1.png"], "or 3 for 'c', 'f'"),
        (["train_images/1.png", "test_images/1.png"], "no table of labels is read"),
        (["a/1.heic", "b/1.heic"], "only 'a/1.heic'"),
    ],
)
def test_a_zip_that_cannot_be_used_names_the_cause(read, zipped, paths, message):
    with pytest.raises(InputError, match=message):
        read(zipped(paths), "photos.zip")


def test_a_cut_off_zip_and_column_roles_are_refused(read, zipped):
    content = zipped(["a/1.png", "b/1.png"])
    with pytest.raises(InputError, match="not a whole zip"):
        read(content[:-40], "photos.zip")
    with pytest.raises(InputError, match="label: is for a table"):
        read(content, "photos.zip", label="kind")


@pytest.mark.parametrize(
    "limit", [{"pixels": 255}, {"rows": 1}, {"unpacked_bytes": 1000}, {"unpacked_bytes": 6000}]
)
def test_limits(read, zipped, limit):
    with pytest.raises(LimitError, match=next(iter(limit)).replace("_", " ")):
        read(zipped(["a/1.png", "b/1.png"]), "photos.zip", Limits(**limit))


def test_office31_matches_its_published_counts(real_data):
    upload = read_dataset(real_data("office31"), Roles(image_size=16))
    assert upload.summary.classes == 31
    assert upload.summary.domains == ["amazon", "dslr", "webcam"]
    assert np.bincount(upload.dataset.domain).tolist() == [2817, 498, 795]
