"""Episodes from tasks that were held out: of one test side, or of each fold in turn."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from taskloom.core.episodes.source import Draw, Episodes
from taskloom.core.scoring.intervals import Evidence, by_cluster
from taskloom.core.tensors.predictive import Answers, Predictor
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.errors import DivergedError, InputError
from taskloom.spec.experiment import Experiment


@dataclass(frozen=True)
class Exam:
    """A draw from each of `parts`, which are in the user's units. Every unit weighs the same."""

    parts: Sequence[Episodes]
    draws: Sequence[Draw]

    @classmethod
    def draw(cls, parts: Sequence[Episodes], count: int, size: Size, random: Random) -> Exam:
        units = sum(len(part.clusters) for part in parts)
        counts = (max(1, round(count * len(part.clusters) / units)) for part in parts)
        return cls(
            parts, [part.draw(own, size, random) for part, own in zip(parts, counts, strict=True)]
        )

    @classmethod
    def of(cls, parts: Sequence[Episodes], spec: Experiment, shots: int | None = None) -> Exam:
        """The episodes that a result reports. Under one seed, every method meets the same."""
        size = min((part.scored_size(spec.evaluate) for part in parts), key=lambda each: each.ways)
        size, random = replace(size, shots=shots or size.shots), Random(spec.seed, "test episodes")
        return cls.draw(parts, spec.evaluate.episodes, size, random)

    def answered_by(self, predictors: Iterable[Predictor]) -> list[Answers]:
        """There is a predictor for each part."""
        return [draw.answered_by(each) for draw, each in zip(self.draws, predictors, strict=True)]

    def evidence(self, answers: Sequence[Answers], among: Collection[str] = ()) -> Evidence:
        """Over the clusters `among`, if any of them was scored, and else over all."""
        problem = self.parts[0].problem
        scores = np.concatenate([problem.scores(each).double().numpy() for each in answers])
        if not np.isfinite(scores).all():
            message = "predictions on test tasks are not finite; lower it"
            raise DivergedError(message, "learner.inner_lr")
        firsts = np.cumsum([0, *(len(part.clusters) for part in self.parts[:-1])])
        units = np.concatenate([d.units + at for d, at in zip(self.draws, firsts, strict=True)])
        clusters = [name for part in self.parts for name in part.clusters]
        counts = np.concatenate([problem.scorable(each).numpy() for each in answers])
        if not counts.any():
            message = "no held-out task has both labels among its queries, so there is no ranking "
            raise InputError(message + "to score; hold out other tasks, or add rows", "data.split")
        if (chosen := counts[:, None] & np.isin(clusters, list(among))[units]).any():
            counts = chosen
        held_out = by_cluster(scores.reshape(units.shape)[counts], units[counts], clusters)
        return Evidence(problem.metric, held_out, self.parts[0].clusters_meet, len(self.parts) > 1)
