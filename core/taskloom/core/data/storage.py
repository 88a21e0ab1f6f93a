"""A data set as one versioned safetensors file."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from taskloom.core.data.dataset import Dataset
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

FORMAT = "taskloom-dataset"
VERSION = "1"


class _Description(BaseModel):
    example: Schema
    unit_names: list[str]
    unit_groups: list[str] | None
    domain_names: list[str]
    sides: dict[str, list[str]]
    groups_are_tasks: bool
    strings: list[str] = []


def save_dataset(dataset: Dataset, path: Path) -> None:
    description = _Description.model_validate(vars(dataset) | {"example": dataset.schema})
    arrays = {
        "x": dataset.x,
        "y": dataset.y,
        "unit": dataset.unit,
        "domain": dataset.domain,
        # A tensor, since the names of a million tasks may outgrow a safetensors header.
        "description": np.frombuffer(description.model_dump_json().encode(), np.uint8),
    }
    present = {name: array for name, array in arrays.items() if array is not None}
    save_arrays(present, path, {"format": FORMAT, "version": VERSION})


def save_arrays(arrays: dict[str, Array], path: Path, metadata: dict[str, str]) -> None:
    """A safetensors file that appears whole or not at all."""
    tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder, path.name)
        safetensors.numpy.save_file(tensors, draft, metadata)
        draft.replace(path)


def load_dataset(path: Path) -> Dataset:
    """Arrays are mapped copy-on-write: nothing is read until used, and the file never changes."""
    arrays = _map_arrays(path)
    description = dict(_Description.model_validate_json(arrays["description"].tobytes()))
    return Dataset(
        schema=description.pop("example"),
        x=arrays["x"],
        y=arrays.get("y"),
        unit=arrays["unit"],
        domain=arrays.get("domain"),
        **description,
    )


def _map_arrays(path: Path) -> dict[str, Array]:
    # safetensors' numpy loader copies every tensor, so only the layout is taken from it.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            if file.metadata() != {"format": FORMAT, "version": VERSION}:
                raise InputError(f"{path.name} is not a stored data set of version {VERSION}")
            parts = {name: file.get_slice(name) for name in file.offset_keys()}
            layout = {name: (part.get_dtype(), part.get_shape()) for name, part in parts.items()}
    except safetensors.SafetensorError as error:
        raise InputError(f"{path.name} is not a stored data set ({error})") from None
    content = np.asarray(np.memmap(path, np.uint8, "c"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    arrays = {}
    for name, (code, shape) in layout.items():
        dtype = np.dtype(f"<{code[0].lower()}{int(code[1:]) // 8}")
        arrays[name] = np.ndarray(shape, dtype, content, start)
        start += arrays[name].nbytes
    return arrays
