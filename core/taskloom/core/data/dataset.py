"""A data set in memory, whatever file it came from."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from taskloom.core.data.overlap import copies, merged_groups
from taskloom.spec.data import Schema
from taskloom.spec.tasks import Array


@dataclass(frozen=True)
class Dataset:
    """Rows in the user's units. A unit is a task or a class: what a split divides."""

    schema: Schema
    x: Array
    """Table: float64 `[rows, inputs]`, NaN where missing. Images: uint8 `[rows, H, W, C]`."""
    y: Array | None
    """float64 `[rows]`: a finite target, or a shared label's place. None for new classes."""
    unit: Array
    """int64 `[rows]`: each row's index in `unit_names`."""
    unit_names: list[str]
    unit_groups: list[str] | None = None
    """The group of each unit."""
    domain: Array | None = None
    """int64 `[rows]`: each row's index in `domain_names`."""
    domain_names: list[str] = field(default_factory=list)
    sides: dict[str, list[str]] = field(default_factory=dict)
    """The split that the file itself gives: unit names for `train`, `validation` and `test`."""
    groups_are_tasks: bool = False
    """Each group is one uploaded task, so that only its own classes may meet in an episode."""
    strings: list[str] = field(default_factory=list)
    """The molecules and texts. In `x`, their columns hold indices into these."""

    @cached_property
    def groups(self) -> list[str]:
        """Of each unit, where units that hold the same rows also count as one group."""
        pairs = copies(self.x, self.y, self.unit)
        return merged_groups(self.unit_groups or self.unit_names, pairs)

    @property
    def has_copies(self) -> bool:
        return len(set(self.groups)) < len(set(self.unit_groups or self.unit_names))

    def column(self, name: str) -> Array:
        names = [column.name.lower() for column in self.schema.columns]
        return self.x[:, names.index(name.lower())]

    def rows_of(self, names: Iterable[str]) -> Array:
        """The rows of the named units, sorted by unit and then by domain."""
        wanted = set(names)
        rows = np.flatnonzero(np.array([name in wanted for name in self.unit_names])[self.unit])
        domains = np.zeros_like(rows) if self.domain is None else self.domain[rows]
        return np.asarray(rows[np.lexsort((domains, self.unit[rows]))])

    def only(self, names: Iterable[str]) -> Dataset:
        """With no rows in the other units."""
        rows = np.sort(self.rows_of(names))
        if len(rows) == len(self.x):
            return self
        y, domain = (None if each is None else each[rows] for each in (self.y, self.domain))
        return replace(self, x=self.x[rows], y=y, unit=self.unit[rows], domain=domain)

    def digest(self) -> str:
        """SHA-256 of the examples and of what they belong to, whatever file they came from."""
        columns = [(column.name, column.categories) for column in self.schema.columns]
        names = self.schema.shape, columns, self.unit_names, self.unit_groups, self.domain_names
        digest = hashlib.sha256(repr(names).encode())
        digest.update("\0".join(self.strings).encode())
        for array in (self.x, self.y, self.unit, self.domain):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()
