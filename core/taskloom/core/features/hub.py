"""Loads Hugging Face models by name, from safetensors alone and with no code of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from safetensors import SafetensorError
lazy import torch
lazy import transformers

from taskloom.spec.errors import InputError


@contextmanager
def loading(name: str, kind: str, field: str) -> Iterator[None]:
    """Puts the block's failure into words. `kind` is what the model should be."""
    if find_spec("transformers") is None:
        message = f"{kind} needs the transformers package; install Taskloom's pretrained extra"
        raise InputError(message, field)
    transformers.utils.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        raise InputError(
            f"{name} could not be loaded; it must be {kind} with safetensors weights and "
            f"no code of its own ({str(error).strip().splitlines()[0]})",
            field,
        ) from None


def frozen_network(name: str, field: str) -> tuple[Any, bool]:
    """Also whether it has its pooler."""
    network, report = transformers.AutoModel.from_pretrained(
        name,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    # A weight that the file lacks is drawn at random, differently in each process.
    if absent := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise InputError(f"{name} lacks the weights {absent[0]}", field)
    return network.eval().requires_grad_(False), not report["missing_keys"]
