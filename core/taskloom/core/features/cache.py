"""Features on disk, under a digest of all that decides them."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from taskloom.core.data.storage import save_arrays
from taskloom.spec.tasks import Array

VERSION = 1


def cache_path(cache: Path | None, recipe: Sequence[object], content: bytes) -> Path | None:
    digest = hashlib.sha256(repr((VERSION, *recipe)).encode() + content).hexdigest()
    return cache and cache / "features" / f"{digest}.safetensors"


def cached(path: Path | None) -> Array | None:
    try:
        stored = safetensors.numpy.load_file(path) if path else {}
    except FileNotFoundError, SafetensorError:
        return None
    if "filled" not in stored:
        return stored.get("features")
    features = np.zeros(stored["shape"], np.float32)
    features.flat[np.flatnonzero(np.unpackbits(stored["filled"]))] = stored["values"]
    return features


def keep(features: Array, path: Path | None) -> None:
    """Without the zeros, where they are many."""
    if path is None:
        return
    arrays, filled = {"features": features}, features != 0
    if filled.mean() < 0.9:
        shape = np.array(features.shape)
        arrays = {"values": features[filled], "filled": np.packbits(filled), "shape": shape}
    path.parent.mkdir(parents=True, exist_ok=True)
    save_arrays(arrays, path, {"version": str(VERSION)})
