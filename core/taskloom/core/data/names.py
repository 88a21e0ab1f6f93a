"""Names of columns, tasks and classes: how they match and how they are ordered."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

INVISIBLE = r"[\x00\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"
WORD = re.compile(r"\b[^\W\d_]{3,}\b")
ELEMENT_LETTERS = set("bcfhilnoprs")


def folded(name: str) -> str:
    """`Optical Density` and `optical_density` fold to one text."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def spelling(name: str) -> str:
    """Equal for `Water`, `WATER` and `water.`. Case stays in codes: `mM`, `AaBb`, `c1ccccc1`."""
    has_ring = re.search(r"[A-Za-z\]]\d", name)

    def plain(match: re.Match[str]) -> str:
        word = unicodedata.normalize("NFKC", match[0])
        letters = set(word.lower())
        is_word = len(letters) > 2 and not (has_ring and letters <= ELEMENT_LETTERS)
        return word.lower() if is_word and (word.istitle() or word.isupper()) else word

    return WORD.sub(plain, name.replace("_", " ")).removesuffix(".")


def one_spelling(names: pl.Series, findings: Findings) -> pl.Series:
    """Each name in its commonest spelling."""
    counts = dict(names.drop_nulls().rename("name").value_counts().iter_rows())
    usual: dict[str, str] = {}
    by_use = sorted(counts, key=lambda name: (-counts[name], name))
    others = {
        name: meant for name in by_use if (meant := usual.setdefault(spelling(name), name)) != name
    }
    # In a column with `AaBb`, so may `AABBCC` and `aabbcc` differ.
    if not others or any(re.search("[a-z][A-Z]", name) for name in counts if name.isalpha()):
        return names
    pairs = listed([f"{name} = {meant}" for name, meant in others.items()])
    findings.warn(f"Column {quoted(names.name)} spells one name in several ways: {pairs}.")
    return names.replace(others)


def as_names(cells: pl.Series) -> pl.Series:
    """Cells as the text that names a task, class or category."""
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        raise InputError(f"column {quoted(cells.name)} holds {cells.dtype}, not names", "file")
    if cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    text = cells.cast(pl.String)
    if not text.str.contains(r"[^ -~]|  ").any():
        return text
    # What looks the same on a screen is the same name.
    text = text.str.normalize("NFC").str.replace_all(INVISIBLE, "")
    return text.str.replace_all(r"\s+", " ").str.strip_chars()


def in_natural_order(names: Iterable[str]) -> list[str]:
    """`task2` before `task10`; the order never depends on that of `names`."""
    return sorted(names, key=lambda name: (re.sub(r"[0-9]+", lambda n: n[0].zfill(20), name), name))


def index_names(values: pl.Series) -> tuple[list[str], Array]:
    """The distinct names in natural order, and each value's index among them (-1 for null)."""
    names = in_natural_order(values.drop_nulls().unique())
    codes = values.cast(pl.Enum(names)).to_physical().cast(pl.Int64)
    return names, codes.fill_null(-1).to_numpy(writable=True)


class Lookup:
    """Finds a name as it is written or, failing that, in another case or spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._places: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for place, name in enumerate(names):
            self._places[folded(name)].append((place, name))

    def find(self, name: str) -> list[int]:
        alike = self._places.get(folded(name), [])
        return [place for place, own in alike if own == name] or [place for place, _ in alike]
