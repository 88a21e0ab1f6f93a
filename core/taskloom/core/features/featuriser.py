"""A frozen stage from a user's examples to the rows that a learner's scaling starts from."""

from collections.abc import Generator, Iterator
from pathlib import Path

from taskloom.core.data.dataset import Dataset
from taskloom.spec.data import Schema
from taskloom.spec.tasks import Array


class Featuriser:
    """Leaves examples as they are. It learns from no task, so training and serving share it."""

    changes_examples = False
    text_encoder: str | None = None
    """The model that it fetches to read text, if there is any."""

    @property
    def description(self) -> str | None:
        """In words, where the backbone does not say."""
        return None

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def planned_output(self) -> Schema:
        """The form of its output, as far as planning can tell without running it."""
        return self.schema

    def __call__(self, x: Array) -> Array:
        """From the form that `encode_inputs` gives."""
        return x

    def pieces(self, x: Array, rows: int) -> Iterator[Array]:
        """The same, so many `rows` at a time."""
        return (self(x[start : start + rows]) for start in range(0, len(x), rows))

    def dataset(
        self, dataset: Dataset, cache: Path | None, device: str
    ) -> Generator[int, None, Dataset]:
        """Every row featurised. It yields how many are done, so that a job can report and stop."""
        yield from ()
        return dataset

    def described(self) -> dict[str, object] | None:
        """What a stored file needs to make it again."""
        return None
