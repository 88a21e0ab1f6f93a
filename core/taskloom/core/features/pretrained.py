"""Frozen features of a Hugging Face image model, computed once and cached on disk."""

import inspect
import threading
from collections.abc import Generator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image
lazy import torch
lazy import transformers
lazy from torch import Tensor

from taskloom.core.data import Dataset
from taskloom.core.data.images import with_channels
from taskloom.core.features.cache import cache_path, cached, keep
from taskloom.core.features.featuriser import Featuriser
from taskloom.core.features.hub import frozen_network, loading
from taskloom.spec.data import Column, Schema
from taskloom.spec.methods import Pretrained
from taskloom.spec.tasks import Array

CACHED_TOGETHER = 256
MOST_FEATURES = 1024
# One at a time is about as fast on a CPU, and gives the same bits whatever else is in the batch.
BATCH = {"cpu": 1, "cuda": 64}
_loading = threading.Lock()


class PretrainedImages(Featuriser):
    changes_examples = True

    def __init__(self, schema: Schema, spec: Pretrained) -> None:
        super().__init__(schema)
        self.spec = spec

    @classmethod
    def of_description(cls, described: dict[str, Any]) -> Self:
        return cls(Schema(**described["example"]), Pretrained.parse(described["backbone"]))

    def described(self) -> dict[str, object]:
        return {"example": self.schema.model_dump(), "backbone": self.spec.model_dump(mode="json")}

    def planned_output(self) -> Schema:
        return self._table(MOST_FEATURES)

    def __call__(self, x: Array, device: str = "cpu") -> Array:
        """uint8 `[N, H, W, C]` to float32 `[N, features]`."""
        with _loading:
            encoder = _load(self.spec.model, device)
        step = _batch_size(device)
        batches = (_pixels(x[at : at + step], self.spec.size) for at in range(0, len(x), step))
        return torch.cat([encoder(batch.to(device)).cpu() for batch in batches]).numpy()

    def dataset(
        self, dataset: Dataset, cache: Path | None, device: str
    ) -> Generator[int, None, Dataset]:
        """Each class is cached by itself, so an interrupted job, or a data set with some of the
        same classes, computes only what is new."""
        order = np.argsort(dataset.unit, kind="stable")
        parts, done = [], 0
        for of_class in np.split(order, np.cumsum(np.bincount(dataset.unit))[:-1]):
            for start in range(0, len(of_class), CACHED_TOGETHER):
                images = dataset.x[of_class[start : start + CACHED_TOGETHER]]
                recipe = self.spec.model, self.spec.size, images.shape
                if (
                    features := cached(path := cache_path(cache, recipe, images.tobytes()))
                ) is None:
                    computed = []
                    for first in range(0, len(images), step := _batch_size(device)):
                        yield done + first
                        computed.append(self(images[first : first + step], device))
                    keep(features := np.concatenate(computed), path)
                parts.append(features)
                done += len(images)
        x = np.empty((done, parts[0].shape[1]))
        x[order] = np.concatenate(parts)
        return replace(dataset, schema=self._table(x.shape[1]), x=x)

    def _table(self, features: int) -> Schema:
        columns = [Column(name=f"feature{place + 1}") for place in range(features)]
        return Schema(problem=self.schema.problem, shape=[features], columns=columns)


def _pixels(images: Array, size: int) -> Tensor:
    """`[N, 3, size, size]` from 0 to 1, resized by Pillow as the models' own processors do."""
    pictures = (Image.fromarray(with_channels(image, 3)) for image in images)
    resized = (picture.resize((size, size), Image.Resampling.BICUBIC) for picture in pictures)
    pixels = np.stack([np.asarray(picture) for picture in resized])
    return torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255


def _batch_size(device: str) -> int:
    return BATCH.get(torch.device(device).type, 1)


class _Encoder:
    def __init__(
        self, network: Any, mean: Tensor, std: Tensor, options: dict[str, bool], has_pooler: bool
    ) -> None:
        self.network, self.mean, self.std = network, mean, std
        self.options, self.has_pooler = options, has_pooler

    def __call__(self, pixels: Tensor) -> Tensor:
        output = self.network((pixels - self.mean) / self.std, **self.options)
        features: Tensor | None = output.get("pooler_output") if self.has_pooler else None
        if features is None:
            states = output["last_hidden_state"]
            features = states[:, 0] if states.ndim == 3 else states.mean((2, 3))
        return features.flatten(1)


@lru_cache(maxsize=4)
def _load(name: str, device: str) -> _Encoder:
    with loading(name, "an image model", "backbone.model"):
        network, has_pooler = frozen_network(name, "backbone.model")
        settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
    network = getattr(network, "vision_model", network).to(device)
    mean, std = (
        torch.tensor(settings.get(key) or default, device=device).view(-1, 1, 1)
        for key, default in (("image_mean", 0.0), ("image_std", 1.0))
    )
    resizable = "interpolate_pos_encoding" in inspect.signature(network.forward).parameters
    options = {"interpolate_pos_encoding": True} if resizable else {}
    return _Encoder(network, mean, std, options, has_pooler)
