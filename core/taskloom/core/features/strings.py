"""A table with columns of molecules or text, as one of numbers."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from taskloom.core.data.cells import encode_numbers
from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import quoted
from taskloom.core.features.cache import cache_path, cached, keep
from taskloom.core.features.featuriser import Featuriser
from taskloom.core.features.molecules import Molecules
from taskloom.core.features.sentences import Sentences
from taskloom.core.tensors.counts import moved
from taskloom.spec.data import Column, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

CACHED_TOGETHER = 2048
PLANNED_TEXT_FEATURES = 1024
COLUMN_SHIFT = 97


class Strings(Featuriser):
    """A row becomes its other columns, then each string's features, and last any packed counts."""

    changes_examples = True

    def __init__(self, schema: Schema, encoder: str) -> None:
        super().__init__(schema)
        self.encoder = encoder
        if any(column.kind == "text" for column in schema.columns):
            self.text_encoder = encoder
        self._encoders: dict[int, Molecules | Sentences] = {
            at: Molecules() if schema.columns[at].kind == "molecule" else Sentences(encoder)
            for at in schema.string_places
        }
        self._others = [at for at in range(len(schema.columns)) if at not in self._encoders]

    @classmethod
    def of_description(cls, described: dict[str, Any]) -> Self:
        return cls(Schema(**described["example"]), described["encoder"])

    def described(self) -> dict[str, object]:
        return {"example": self.schema.model_dump(), "encoder": self.encoder}

    @property
    def description(self) -> str:
        columns, encoders = self.schema.columns, self._encoders.items()
        return "; ".join(f"{columns[at].name}: {each.description}" for at, each in encoders)

    def planned_output(self) -> Schema:
        unknown = [str(place) for place in range(PLANNED_TEXT_FEATURES)]
        return self._table([e.names if e.slots else unknown for e in self._encoders.values()])

    def __call__(self, x: Array, first_row: int = 1) -> Array:
        """From the cells that `encode_inputs` gives."""
        columns, parts = self.schema.columns, []
        for at in self._encoders:
            cells = enumerate(x[:, at].tolist(), first_row)
            rows = [self._features(at, cell, row) for row, cell in cells]
            parts.append(np.reshape(rows, (len(x), len(self._blanks[at]))))
        others = encode_numbers(x[:, self._others], [columns[at] for at in self._others])
        return self._joined(others, parts)

    def pieces(self, x: Array, rows: int) -> Iterator[Array]:
        return (self(x[start : start + rows], start + 1) for start in range(0, len(x), rows))

    def dataset(
        self, dataset: Dataset, cache: Path | None, device: str
    ) -> Generator[int, None, Dataset]:
        """Each distinct string is worked on once. An interrupted job finds its work cached."""
        parts: list[Array] = []
        for at, encoder in self._encoders.items():
            used, place = np.unique(dataset.x[:, at], return_inverse=True)  # NaN comes last.
            strings = [dataset.strings[int(index)] for index in used[~np.isnan(used)]]
            found = []
            for start in range(0, len(strings), CACHED_TOGETHER):
                some = strings[start : start + CACHED_TOGETHER]
                path = cache_path(cache, [encoder.description], "\0".join(some).encode())
                if (features := cached(path)) is None:
                    computed = []
                    for done, string in enumerate(some, start):
                        yield int(
                            (len(parts) + done / len(used)) * len(place) / len(self._encoders)
                        )
                        computed.append(encoder(string))
                    keep(features := np.stack(computed), path)
                found.append(features)
            parts.append(np.concatenate([*found, self._blanks[at][None]])[place])
        schema = self._table([encoder.names for encoder in self._encoders.values()])
        x = self._joined(dataset.x[:, self._others], parts)
        return replace(dataset, schema=schema, x=x, strings=[])

    @cached_property
    def _blanks(self) -> dict[int, Array]:
        """For a missing string: missing numbers, and no counts."""
        return {
            at: np.repeat(np.float32([np.nan, 0]), [len(each.names), each.slots])
            for at, each in self._encoders.items()
        }

    def _features(self, at: int, cell: str | None, row: int) -> Array:
        try:
            return self._blanks[at] if cell is None else self._encoders[at](cell)
        except ValueError as error:
            place = f"row {row}, column {quoted(self.schema.columns[at].name)}"
            raise InputError(f"{place}: {quoted(cell)} {error}") from None

    def _joined(self, others: Array, parts: Sequence[Array]) -> Array:
        plain, slots = [others], list[Array]()
        for encoder, part in zip(self._encoders.values(), parts, strict=True):
            plain.append(part[:, : part.shape[1] - encoder.slots])
            if encoder.slots:
                slots.append(moved(part[:, -encoder.slots :], COLUMN_SHIFT * len(slots)))
        # Only dates and the like need float64.
        return np.concatenate(plain + slots, 1, dtype=float if self._others else np.float32)

    def _table(self, names: Sequence[Sequence[str]]) -> Schema:
        given = self.schema.columns
        columns = [given[at] for at in self._others] + [
            Column(name=f"{given[at].name} {name}", missing=given[at].missing)
            for at, own in zip(self._encoders, names, strict=True)
            for name in own
        ]
        slots = sum(encoder.slots for encoder in self._encoders.values())
        changes = {"columns": columns, "shape": [len(columns) + slots], "slots": slots}
        return self.schema.model_copy(update=changes)
