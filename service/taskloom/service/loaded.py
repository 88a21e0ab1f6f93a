"""Models and up-samplers kept in memory. torch is imported when the first one is needed."""

from collections.abc import Callable
from threading import Condition
from typing import Any, cast

from cachetools import LRUCache, TTLCache, cached
lazy import torch

from taskloom.store.artifacts import MODELS, UPSAMPLERS, ArtifactTable
from taskloom.store.store import Store
lazy from taskloom.core.model import Model
lazy from taskloom.core.upsampler import Upsampler

# How long another gateway's delete may go unnoticed. Till then, a call needs no database.
TRUSTED_SECONDS = 1


class Loaded:
    """Call it off the event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        files: TTLCache[Any, tuple[str, int]] = TTLCache(1024, TRUSTED_SECONDS)
        contents = LRUCache[Any, tuple[object, int]](
            store.settings.model_cache_bytes, getsizeof=lambda entry: entry[1]
        )
        self._find = cached(files, condition=Condition())(self._find_file)
        self._load = cached(contents, condition=Condition())(self._load_file)

    def model(self, id: str) -> Model:
        file = self._find(MODELS, id)

        return self._get(Model.load, file)

    def upsampler(self, id: str) -> Upsampler:
        file = self._find(UPSAMPLERS, id)

        return self._get(Upsampler.load, file)

    def forget(self) -> None:
        """Look every id up again, since one has been deleted."""
        self._find.cache_clear()

    def _get[Artifact](self, load: Callable[[bytes], Artifact], file: tuple[str, int]) -> Artifact:
        return cast(Artifact, self._load(load, *file)[0])

    def _find_file(self, artifacts: ArtifactTable[Any], id: str) -> tuple[str, int]:
        return artifacts.file(self._store, id, field=artifacts.noun)

    def _load_file(
        self, load: Callable[[bytes], object], key: str, size: int
    ) -> tuple[object, int]:

        # Requests are the unit of parallelism: a team of threads would wait on a training job.
        torch.set_num_threads(1)
        return load(self._store.files.read(key)), size
