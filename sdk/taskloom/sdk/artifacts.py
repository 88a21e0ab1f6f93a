"""Handles on stored models and up-samplers, called as their downloaded files are."""

from contextlib import closing
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from numpy.typing import ArrayLike

from taskloom.sdk import inference
from taskloom.sdk.collection import Handle
from taskloom.spec.arguments import Predictions, Rows, TasksLike
from taskloom.spec.resources import ModelResource, UpsamplerResource
from taskloom.spec.results import Goal, Suggestion
from taskloom.spec.tasks import Tasks


class Stored(Handle):
    def download(self, path: str | PathLike[str]) -> Path:
        """Save its safetensors file. `path` is replaced only once all of it has arrived."""
        target = Path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        response = self._connection.send("GET", f"{self._path}/file", stream=True)
        with closing(response), TemporaryDirectory(dir=target.parent) as folder:
            partial = Path(folder, "download")
            try:
                with partial.open("wb") as file:
                    file.writelines(response.iter_bytes())
            except httpx2.RequestError as error:
                raise self._connection.unreachable(error) from None
            partial.replace(target)
        return target


class Model(Stored, ModelResource):
    route = "/models"

    def predict(
        self, support_x: Rows, support_y: ArrayLike, x: Rows, level: float = 0.9
    ) -> Predictions:
        return inference.predict(self._connection, self.id, support_x, support_y, x, level)

    def suggest(
        self,
        support_x: Rows,
        support_y: ArrayLike,
        x: Rows,
        count: int = 1,
        goal: Goal = "maximize",
    ) -> Suggestion:
        return inference.suggest(self._connection, self.id, support_x, support_y, x, count, goal)


class Upsampler(Stored, UpsamplerResource):
    route = "/upsamplers"

    def upsample(
        self,
        patch: TasksLike | None = None,
        count: int = 16,
        seed: int | None = None,
        *,
        shots: int | None = None,
        queries: int | None = None,
        stray: float = 1.0,
    ) -> Tasks:
        fields = {"count": count, "seed": seed, "shots": shots, "queries": queries, "stray": stray}
        return inference.upsample(self._connection, self.id, patch, fields)
