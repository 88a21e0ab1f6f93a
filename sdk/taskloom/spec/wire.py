"""Tasks as safetensors and as JSON.

In safetensors, tasks of one size are the tensors `support_x[T, N, ...]`, `support_y[T, N]`,
`query_x` and `query_y`. Tasks of unequal size are joined along their examples, and
`support_sizes[T]` and `query_sizes[T]` say where to cut. Text labels are indices into the JSON list
in the metadata key `labels`. So are molecules and text into `strings`, in the inputs whose places
the JSON list `string_inputs` gives. A message's other fields are metadata too.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
from safetensors import SafetensorError

from taskloom.spec.errors import InputError, blaming
from taskloom.spec.tasks import Array, Examples, Task, Tasks

FORMAT_VERSION = "1"
SIDES = ("support", "query")
TENSORS = ("support_x", "support_y", "query_x", "query_y")
SIZES = ("support_sizes", "query_sizes")
TEXT_KEYS = ("labels", "strings", "string_inputs")


def to_safetensors(
    tasks: Sequence[Task] | None, fields: Mapping[str, object] | None = None
) -> bytes:
    """`tasks`, if any, with each of `fields` that is not None as text."""
    metadata = {key: str(value) for key, value in (fields or {}).items() if value is not None}
    metadata["tasks_version"] = FORMAT_VERSION
    tensors = _tensors(tasks) if tasks else {}
    if tensors and not all(is_numeric(tensors[f"{side}_y"]) for side in SIDES):
        text = {side: tensors[f"{side}_y"].astype(str) for side in SIDES}
        labels = np.union1d(*text.values())
        tensors |= {f"{side}_y": np.searchsorted(labels, text[side]) for side in SIDES}
        metadata["labels"] = orjson.dumps(labels.tolist()).decode()
    if tensors and tensors["support_x"].dtype == tensors["query_x"].dtype == object:
        metadata |= _index_strings(tensors)
    for name, tensor in tensors.items():
        if not is_numeric(tensor):
            raise InputError(f"must hold numbers, not {tensor.dtype}", name)
    # safetensors writes an array's memory as it lies, so a transposed one would be scrambled.
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    return safetensors.numpy.save(contiguous, metadata)


def from_safetensors(data: bytes) -> tuple[Sequence[Task] | None, dict[str, str]]:
    """The tasks (`Tasks` if of one size; None if there are no tensors) and the other fields."""
    tensors, fields = read_tensors(data, "tasks"), read_metadata(data)
    if (version := fields.pop("tasks_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"is {version}, but only {FORMAT_VERSION} can be read", "tasks_version")
    labels, strings, places = (fields.pop(key, None) for key in TEXT_KEYS)
    if not tensors:
        return None, fields
    ragged = any(name in tensors for name in SIZES)
    _check_tensors(tensors, ragged)
    if labels is not None:
        names = _listed(labels, str, "labels")
        tensors |= {
            f"{side}_y": _look_up(tensors[f"{side}_y"], names, f"{side}_y") for side in SIDES
        }
    if strings is not None or places is not None:
        lists = _listed(strings, str, "strings"), _listed(places, int, "string_inputs")
        tensors |= {f"{side}_x": _with_strings(tensors, f"{side}_x", *lists) for side in SIDES}
    if not ragged:
        return Tasks(**tensors), fields
    supports, queries = (_cut(tensors, side) for side in SIDES)
    return list(map(Task, supports, queries, strict=False)), fields


def read_tensors(data: bytes, field: str) -> dict[str, Array]:
    try:
        return safetensors.numpy.load(data)
    except SafetensorError as error:
        raise InputError(f"is not a safetensors file ({error})", field) from None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"has a tensor that numpy cannot hold ({error})", field) from None


def read_metadata(data: bytes) -> dict[str, str]:
    """The metadata of valid safetensors bytes, which the library reads from files alone."""
    header = orjson.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return dict(header.get("__metadata__") or {})


def to_json(
    tasks: Sequence[Task] | None,
    fields: Mapping[str, object] | None = None,
    write_x: Callable[[Array], object] | None = None,
) -> bytes:
    """The object `{"tasks": [...], **fields}`. `write_x` turns each side's inputs into lists."""

    def side(examples: Examples) -> dict[str, object]:
        return {"x": write_x(examples.x) if write_x else examples.x, "y": examples.y}

    items = [{"support": side(task.support), "query": side(task.query)} for task in tasks or ()]
    return dumps({"tasks": None if tasks is None else items, **(fields or {})})


def from_json(items: object, read_x: Callable[[Any], Array] | None = None) -> list[Task]:
    """The parsed value of `tasks`. `read_x` reads inputs that may be more than plain numbers."""
    if not isinstance(items, list):
        raise InputError("must be a list of tasks", "tasks")
    tasks = []
    for index, item in enumerate(items):
        field = f"tasks.{index}"
        sides = keyed(item, SIDES, field)
        tasks.append(Task(*(_examples(sides[s], read_x, f"{field}.{s}") for s in SIDES)))
    return tasks


def dumps(value: object) -> bytes:
    """JSON of a value that may hold arrays."""
    return orjson.dumps(value, plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def plain(value: Any) -> object:
    """For what a JSON encoder cannot write: an array as lists, and a path or the like as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def is_numeric(array: Array) -> bool:
    return array.dtype.kind in "fiub"


def _tensors(tasks: Sequence[Task]) -> dict[str, Array]:
    if isinstance(tasks, Tasks):
        return {name: np.asarray(getattr(tasks, name)) for name in TENSORS}
    tensors = {}
    for side in SIDES:
        parts: list[Examples] = [getattr(task, side) for task in tasks]
        for index, part in enumerate(parts):
            check_paired(part, f"tasks.{index}.{side}")
        try:
            tensors[f"{side}_x"] = np.concatenate([part.x for part in parts])
        except ValueError:
            raise InputError("every example must have the same shape", f"{side}_x") from None
        tensors[f"{side}_y"] = np.concatenate([part.y for part in parts])
        tensors[f"{side}_sizes"] = np.array([len(part.x) for part in parts])
    if any(np.ptp(tensors[name]) for name in SIZES):
        return tensors
    return {n: tensors[n].reshape(len(tasks), -1, *tensors[n].shape[1:]) for n in TENSORS}


def _check_tensors(tensors: dict[str, Array], ragged: bool) -> None:
    keyed(tensors, TENSORS + SIZES if ragged else TENSORS, "tasks")
    for name, tensor in tensors.items():
        if not tensor.size or not is_numeric(tensor):
            raise InputError("must hold at least one real number", name)
    axes = ["examples"] if ragged else ["tasks", "examples"]
    for side in SIDES:
        x, y = tensors[f"{side}_x"], tensors[f"{side}_y"]
        if x.ndim <= len(axes):
            wanted = ", ".join([*axes, "inputs"])
            raise InputError(f"has shape {list(x.shape)}; give [{wanted}]", f"{side}_x")
        if y.shape != x.shape[: len(axes)]:
            wanted = f"{list(x.shape[: len(axes)])}, one value for each example"
            raise InputError(f"has shape {list(y.shape)}; give {wanted}", f"{side}_y")
    first, second = SIZES if ragged else ("support_y", "query_y")
    if tensors[first].shape[:1] != tensors[second].shape[:1]:
        raise InputError(f"must hold as many tasks as {first}", second)


def _index_strings(tensors: dict[str, Array]) -> dict[str, str]:
    """Makes both `x` numbers, and gives the metadata that undoes it."""
    index: dict[str, int] = {}
    places: set[int] = set()
    for name in (f"{side}_x" for side in SIDES):
        x = tensors[name].copy()
        is_text = np.frompyfunc(isinstance, 2, 1)(x, np.array(str)).astype(bool)
        x[is_text] = [index.setdefault(text, len(index)) for text in x[is_text]]
        places |= set(np.nonzero(is_text)[-1].tolist())
        with blaming(name):
            tensors[name] = _numbers(x)
    return {"strings": dumps(list(index)).decode(), "string_inputs": dumps(sorted(places)).decode()}


def _with_strings(tensors: dict[str, Array], name: str, strings: list[str], at: list[int]) -> Array:
    x = tensors[name].astype(np.float64)
    if not all(0 <= place < x.shape[-1] for place in at):
        raise InputError(f"must be places among the {x.shape[-1]} inputs", "string_inputs")
    cells, is_text = x.astype(object), np.isin(np.arange(x.shape[-1]), at) & ~np.isnan(x)
    if is_text.any():
        indices = x[is_text].clip(-1, len(strings))
        indices = np.where(indices % 1, -1, indices).astype(np.int64)
        cells[is_text] = _look_up(indices, strings, name, "strings")
    cells[np.isnan(x)] = None
    return cells


def _listed[Item](text: str | None, kind: type[Item], field: str) -> list[Item]:
    try:
        items = orjson.loads(text or "")
    except orjson.JSONDecodeError:
        items = None
    if not isinstance(items, list) or not all(isinstance(item, kind) for item in items):
        raise InputError(f"must be a JSON list of {'strings' if kind is str else 'places'}", field)
    return items


def _look_up(indices: Array, names: list[str], field: str, noun: str = "labels") -> Array:
    if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= len(names):
        raise InputError(f"must hold whole numbers that index the {len(names)} {noun}", field)
    looked_up: Array = np.array(names, dtype=object)[indices]
    return looked_up


def _cut(tensors: dict[str, Array], side: str) -> list[Examples]:
    x, y, sizes = (tensors[f"{side}_{part}"] for part in ("x", "y", "sizes"))
    whole = sizes.ndim == 1 and sizes.dtype.kind in "iu"
    if not whole or sizes.min() < 1 or sum(sizes.tolist()) != len(x):
        raise InputError(f"must be positive whole numbers that add up to {len(x)}", f"{side}_sizes")
    cuts = np.cumsum(sizes)[:-1]
    return list(map(Examples, np.split(x, cuts), np.split(y, cuts), strict=False))


def keyed(value: object, keys: Sequence[str], field: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or set(value) != set(keys):
        raise InputError(f"must have exactly the keys {', '.join(keys)}", field)
    return value


def _examples(value: object, read_x: Callable[[Any], Array] | None, field: str) -> Examples:
    given = keyed(value, ("x", "y"), field)
    with blaming(f"{field}.x"):
        x = (read_x or _numbers)(given["x"])
    examples = Examples(x, _targets(given["y"], f"{field}.y"))
    check_paired(examples, field)
    return examples


def _numbers(rows: Any) -> Array:
    try:
        return np.array(rows, dtype=np.float64)
    except OverflowError, TypeError, ValueError:
        raise InputError("must be rows of numbers, all of one length") from None


def _targets(values: object, field: str) -> Array:
    if isinstance(values, list):
        kinds = set(map(type, values))
        if kinds == {str}:
            # A fixed-width text array would give every label the room of the longest.
            return np.array(values, dtype=object)
        if kinds <= {int, float, bool} and is_numeric(numbers := np.array(values)):
            return numbers
    raise InputError("must be a list of numbers or a list of class names", field)


def check_paired(examples: Examples, field: str) -> None:
    try:
        x_shape, y_shape = np.shape(examples.x), np.shape(examples.y)
    except ValueError:
        raise InputError("must be rows of numbers, all of one length", f"{field}.x") from None
    if len(x_shape) < 2 or 0 in x_shape:
        raise InputError("must be one or more rows, such as [[0.5], [1.5]]", f"{field}.x")
    if y_shape != x_shape[:1]:
        raise InputError(f"must have one value for each of the {x_shape[0]} rows", f"{field}.y")
