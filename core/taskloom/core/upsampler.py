"""A fitted up-sampler that generates tasks in the user's units, with no server and no learner."""

import copy
import math
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter

from taskloom.core.data.cells import encode_inputs
from taskloom.core.episodes.coding import Coding
from taskloom.core.episodes.known import KnownTasks, TaskShape
from taskloom.core.episodes.patches import RealRows, class_patch, point_patches, to_user
from taskloom.core.features import Featuriser, stored_featuriser
from taskloom.core.methods.augmenters.upsampling import Upsampling as Augmenter
from taskloom.core.methods.generators import build_generator
from taskloom.core.methods.generators.residual import RATIO
from taskloom.core.methods.generators.steered import parents
from taskloom.core.methods.kernel_head import MOST_SUPPORT
from taskloom.core.tensors import files
from taskloom.core.tensors.batch import VALUES_AT_ONCE, TaskBatch
from taskloom.core.tensors.counts import PLACES
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.threads import FEW_VALUES, one_thread
from taskloom.core.tensors.weights import Weights
from taskloom.spec.arguments import TasksLike, as_tasks
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError, LimitError, blaming
from taskloom.spec.methods import Atu, Tu, Upsampling
from taskloom.spec.results import Quality, UpsamplerInfo
from taskloom.spec.tasks import Examples, Task, Tasks
from taskloom.spec.wire import TENSORS

HIDDEN = 64
"""About the most values that a generator works out for an example, besides its inputs."""


class Upsampler:
    def __init__(
        self,
        spec: Upsampling,
        featuriser: Featuriser,
        coding: Coding,
        size: Size,
        fitted: Weights,
        weights: Weights,
        quality: Quality | None,
        name: str | None = None,
    ) -> None:
        self._featuriser, self._coding, self._problem = featuriser, coding, coding.problem
        self._generator = generator = build_generator(spec, TaskShape.of(coding, size))
        generator.fitted, self._weights = (
            {name: value.to("cpu", copy=True) for name, value in each.items()}
            for each in (fitted, weights)
        )
        gives_features = featuriser.changes_examples and not generator.keeps_inputs
        self.info = UpsamplerInfo(
            name=name,
            kind=spec.upsampler,
            example=coding.scaling.schema if gives_features else featuriser.schema,
            photos=featuriser.schema if gives_features else None,
            ways=self._problem.ways(size),
            shots=size.shots,
            queries=size.queries,
            fixed_size=generator.fixed_size,
            needs_patch=generator.needs_patch,
            holds_examples=generator.holds_examples,
            description=generator.description,
            quality=quality,
        )

    @classmethod
    def of(cls, trained: Augmenter, known: KnownTasks, quality: Quality | None) -> Upsampler:
        tasks = known.featuriser, known.coding, known.shape.size
        weights = trained.generator.fitted, trained.optimizer.weights
        return cls(trained.spec, *tasks, *weights, quality, known.spec.name)

    @classmethod
    def load(cls, source: bytes | Path | str) -> Upsampler:
        with files.unpack("upsampler", source) as (sections, described):
            schema = Schema(**described["example"])
            return cls(
                TypeAdapter(Tu | Atu).validate_python(described["augment"]),
                stored_featuriser(described["photos"], schema),
                Coding.restored(schema, sections["scaling"]),
                Size(**described["size"]),
                sections.get("fitted", {}),
                sections["weights"],
                described["quality"] and Quality(**described["quality"]),
                described.get("name"),
            )

    def to_bytes(self) -> bytes:
        generator, info = self._generator, self.info
        sections = {
            "weights": self._weights,
            "fitted": generator.fitted,
            "scaling": self._coding.state(),
        }
        described = info.model_dump(include={"name", "description", "quality"}) | {
            "example": self._coding.scaling.schema.model_dump(),
            "augment": generator.spec.model_dump(mode="json"),
            "size": asdict(generator.shape.size),
            "photos": self._featuriser.described(),
        }
        return files.pack("upsampler", sections, described)

    @torch.inference_mode()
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
        """Exactly `count` tasks, the same for the same arguments and `seed`.

        `stray` is how far they go from the patch: 0 stays with it, and 2 is the farthest.
        """
        for field, value in (("count", count), ("shots", shots), ("queries", queries)):
            if value is not None and value < 1:
                raise InputError("give 1 or more", field)
        if not 0 <= stray <= 2:
            raise InputError("give a value from 0 to 2", "stray")
        if seed is not None and seed < 0:
            raise InputError("give 0 or more", "seed")
        random = Random(secrets.randbits(63) if seed is None else seed)
        real = None if patch is None else as_tasks(patch, "tasks")
        features = None if real is None else self.as_generated(real)
        patches, size = self._patches(features, shots, queries, random)
        has_strings = self.info.example.string_places
        rows = self._real_rows(real, features) if real and features and has_strings else None
        with one_thread(count * size.examples * math.prod(self._coding.scaling.shape) < FEW_VALUES):
            pieces = [
                self._generate(*piece, size, stray, random, rows)
                for each, share in zip(patches, _shares(patches, count, random), strict=True)
                if share
                for piece in self._pieces(each, share, size, random)
            ]
        tasks = pieces[0]
        if len(pieces) > 1:
            order = random.permutations(count).numpy()
            arrays = ([getattr(piece, name) for piece in pieces] for name in TENSORS)
            tasks = Tasks(*(np.concatenate(parts)[order] for parts in arrays))
        return tasks

    def as_generated(self, patch: Sequence[Task]) -> Sequence[Task]:
        """Real tasks in the form that the generator works on, which is after the featuriser."""
        if not (featuriser := self._featuriser).changes_examples:
            return patch

        def features(side: Examples) -> Examples:
            if not len(side.x):
                return side
            with blaming("tasks"):
                return Examples(featuriser(encode_inputs(side.x, featuriser.schema)), side.y)

        return [Task(features(task.support), features(task.query)) for task in patch]

    def on_features(self) -> Upsampler:
        """The same up-sampler, for patches that `as_generated` has already turned into features."""
        changed = copy.copy(self)
        changed._featuriser = Featuriser(self.info.example)
        return changed

    def _real_rows(self, patch: Sequence[Task], features: Sequence[Task]) -> RealRows:
        cells, x = (
            [side.x for task in tasks for side in (task.support, task.query) if len(side.x)]
            for tasks in (patch, features)
        )
        cells = [encode_inputs(each, self.info.example) for each in cells]
        return RealRows(np.concatenate(cells), self._coding.scaling.inputs(np.concatenate(x)))

    def _pieces(
        self, patch: TaskBatch | None, count: int, size: Size, random: Random
    ) -> Iterator[tuple[TaskBatch | None, int]]:
        """Parts of `count` that fit memory, each with the part of the patch that it comes from."""
        if self._generator.keeps_inputs and size.examples > MOST_SUPPORT:
            raise LimitError(f"ask for tasks of at most {MOST_SUPPORT:,} rows", "queries")
        examples = max(size.examples, 0 if patch is None else self._problem.size_of(patch).examples)
        values = examples * (math.prod(self._coding.scaling.shape) + HIDDEN)
        if self._generator.keeps_inputs:  # It compares every pair of rows.
            values += size.examples * (4 * size.examples + PLACES)
        # `residual` makes `RATIO` tasks at a time, however few are asked for.
        most = max(1, VALUES_AT_ONCE // values // RATIO) * RATIO
        if patch is None or len(patch) <= most:
            yield from ((patch, min(most, count - start)) for start in range(0, count, most))
        else:
            for chosen in parents(patch, count, random).split(most):
                yield patch[chosen], len(chosen)

    def _generate(
        self,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
        rows: RealRows | None,
    ) -> Tasks:
        batch = self._generator.generate(self._weights, patch, count, size, stray, random)
        if not (batch.support.y.sum() + batch.query.y.sum() + batch.query.x.sum()).isfinite():
            raise InputError("its values are too far from the training data", "tasks")
        coding, patch_y = self._coding, None
        if patch is not None and not self._problem.new_classes:
            # A patch keeps its own values, even those that training never saw.
            real = patch.pooled()
            if rows is None:
                coding = replace(coding, scaling=coding.scaling.admitting(real.x.flatten(0, 1)))
            patch_y = real.y
        tasks = to_user(batch, coding, rows)
        sides = (self._problem.bounded(y, patch_y) for y in (tasks.support_y, tasks.query_y))
        return replace(tasks, support_y=next(sides), query_y=next(sides))

    def _patches(
        self, patch: Sequence[Task] | None, shots: int | None, queries: int | None, random: Random
    ) -> tuple[Sequence[TaskBatch | None], Size]:
        """The patch as batches of one size each, and the size to generate."""
        info, trained = self.info, self._generator.shape.size
        size = Size(1, shots or info.shots, queries or info.queries)
        if patch is None:
            if info.needs_patch:
                raise InputError(
                    f"a {info.kind} up-sampler needs a patch of one task or more", "tasks"
                )
            return [None], size
        if self._problem.new_classes:
            batch = class_patch(patch, self._coding, shots, queries, random)
            return [batch], batch.size
        batches = point_patches(patch, self._coding)
        if self._generator.keeps_inputs:
            return batches, _within([*map(self._problem.size_of, batches)], size, shots, queries)
        if info.fixed_size:
            asked = "shots" if size.shots != info.shots else "queries"
            for field, each in [(asked, size), *(("tasks", batch.size) for batch in batches)]:
                if each != trained:
                    raise InputError(
                        f"this {info.kind} up-sampler takes and gives only tasks of {info.shots} "
                        f"shots and {info.queries} queries, not {each.shots} and {each.queries}",
                        field,
                    )
        return batches, size


def _within(given: Sequence[Size], usual: Size, shots: int | None, queries: int | None) -> Size:
    """For a generator that makes up no inputs: what was not asked for shrinks to the patch."""
    smallest = min(given, key=lambda size: size.examples)
    shots = shots or max(1, min(usual.shots, smallest.examples - (queries or smallest.queries)))
    size = Size(1, shots, queries or max(1, min(usual.queries, smallest.examples - shots)))
    if size.examples > smallest.examples:
        reason = f"the smallest task has {smallest.examples} rows, and each generated row is a "
        raise InputError(reason + "real one; send more, or ask for fewer", "tasks")
    return size


def _shares(patches: Sequence[TaskBatch | None], count: int, random: Random) -> list[int]:
    """`count`, divided in proportion to the patches' lengths."""
    if len(patches) == 1:
        return [count]
    lengths = np.array([len(patch or ()) for patch in patches])
    return [int(share) for share in random.numpy.multinomial(count, lengths / lengths.sum())]
