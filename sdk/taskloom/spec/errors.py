"""One exception hierarchy for the core, the gateway and the SDK."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import ValidationError

lazy from taskloom.spec.mistakes import explain


class TaskloomError(Exception):
    """A failure whose message names the cause and the remedy; `field` is the input at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class InputError(TaskloomError):
    """A spec, file or request that cannot be used as it is."""

    @classmethod
    def from_validation(cls, error: ValidationError) -> InputError:

        return cls(*explain(error.errors(include_input=False, include_url=False)))


class LimitError(InputError):
    """Input past a stated limit."""


class DivergedError(TaskloomError):
    """Training produced a loss that is not finite or has exploded."""


class NotFoundError(TaskloomError):
    """Nothing has that id."""


class ConflictError(TaskloomError):
    """The resource is in use, or in a state that does not allow the call."""


class BusyError(TaskloomError):
    """The server is overloaded or not ready. Try again later."""


@contextmanager
def blaming(field: str | None) -> Iterator[None]:
    """Put an `InputError` of the block down to `field`."""
    try:
        yield
    except InputError as error:
        error.field = field
        raise


def roles_needed(field: str, header: Sequence[str] = ()) -> InputError:
    """For a table whose columns have no roles yet."""
    columns = f", from the columns {', '.join(header[:50])}" if header else ""
    remedy = "give task and target for regression, label for classes, or task and label"
    return InputError(remedy + columns, field)
