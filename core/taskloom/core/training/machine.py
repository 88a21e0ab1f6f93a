"""The device, threads and memory that a run uses."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from taskloom.core.tensors.threads import one_thread
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from taskloom.spec.methods import Conv4

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
KEPT_BYTES = 2**31 - 1


def choose_device(asked: str) -> torch.device:
    has_cuda = torch.cuda.is_available()
    if asked.startswith("cuda") and not has_cuda:
        raise InputError("this machine has no CUDA device; use auto or cpu", "train.device")
    return torch.device(("cuda" if has_cuda else "cpu") if asked == "auto" else asked)


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "taskloom"


@contextmanager
def tuned_for(spec: Experiment) -> Iterator[None]:
    _keep_freed_memory()
    with one_thread(not isinstance(spec.backbone, Conv4)):
        yield


def _keep_freed_memory() -> None:
    """By default glibc returns each large tensor to the kernel, and faults it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
