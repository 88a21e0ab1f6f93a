"""CSV and its relatives as rows of text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import webencodings

from taskloom.core.data.layout import names_found
from taskloom.spec.errors import InputError

# On a tie the earlier one wins, since decimal commas look like separators.
SEPARATORS = "\t;|, "
SAMPLE_CHARACTERS = 2**20
SAMPLE_ROWS = 200


def read_records(
    data: bytes, encoding: str | None, wanted: Sequence[str]
) -> tuple[Iterator[list[str]], str, int]:
    """Every row, empty ones included; the separator; and the number of line breaks."""
    try:
        text: str = webencodings.decode(data, encoding or "utf-8", errors="strict")[0]
    except LookupError:
        raise InputError("is not a known encoding; try windows-1252", "encoding") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not {error.encoding} text (byte {error.object[error.start]:#x}); save "
            "the file as CSV UTF-8, or give its encoding, such as windows-1252",
            "encoding",
        ) from None
    if "\0" in text[:2]:
        raise InputError("the file is not UTF-8 text; if it is utf-16le, give that", "encoding")
    separator = max(SEPARATORS, key=lambda each: _fit(text[:SAMPLE_CHARACTERS], each, wanted))
    # StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    return _records(lines, separator), separator, text.count("\n")


def _records(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    last_whole_line = 0
    try:
        for record in reader:
            yield record
            last_whole_line = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"line {last_whole_line + 1} has a quote that is not closed at the end of its cell, "
            f"or a cell that is too long ({error}); correct that line",
            "file",
        ) from None


def _fit(sample: str, separator: str, wanted: Sequence[str]) -> tuple[int, float]:
    """How many `wanted` names it cuts out, and how many rows it cuts into equally many cells."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(reader, SAMPLE_ROWS))
    even = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    found = max((names_found(row, wanted) for row in rows), default=0)
    # Spaces are in most text, so they separate only where nothing else does.
    return found, min(even, 0.5) if separator == " " else even
