"""Small tensors lose more to handing work between threads than they gain.

On a busy machine they lose far more, since every operation waits for the slowest thread.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

FEW_VALUES = 100_000


@contextmanager
def one_thread(is_wanted: bool) -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1 if is_wanted else threads)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
