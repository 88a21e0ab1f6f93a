"""Self-describing, versioned safetensors files: models, up-samplers and checkpoints."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from taskloom.core.tensors.randomness import CPU
from taskloom.spec.errors import InputError

VERSIONS = {"model": 2, "upsampler": 2, "checkpoint": 2}
Sections = dict[str, dict[str, Tensor]]


def pack(kind: str, sections: Sections, description: Mapping[str, Any]) -> bytes:
    """Tensors are stored as `<section>/<name>`, and the description as JSON metadata."""
    tensors = {
        f"{section}/{name}": tensor.detach().cpu().contiguous().clone()
        for section, named in sections.items()
        for name, tensor in named.items()
    }
    # One metadata key, since several are written in no fixed order.
    header = {**description, "format": kind, "version": VERSIONS[kind]}
    return safetensors.torch.save(tensors, {"taskloom": json.dumps(header)})


@contextmanager
def unpack(
    kind: str, source: bytes | Path | str, device: torch.device = CPU
) -> Iterator[tuple[Sections, dict[str, Any]]]:
    """The sections and description of a file. A part that the block misses is an `InputError`."""
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    try:
        sections: Sections = {}
        for key, tensor in safetensors.torch.load(content).items():
            section, _, name = key.partition("/")
            sections.setdefault(section, {})[name] = tensor.to(device, copy=True)
        # safetensors reads metadata from a path only.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        description = json.loads(header["__metadata__"]["taskloom"])
        if description["format"] != kind:
            raise InputError(f"this file holds a Taskloom {description['format']}, not a {kind}")
        if description["version"] > VERSIONS[kind]:
            raise InputError(f"this {kind} was written by a newer Taskloom; upgrade to open it")
        yield sections, description
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"this is not a whole Taskloom {kind} file ({error})") from error
