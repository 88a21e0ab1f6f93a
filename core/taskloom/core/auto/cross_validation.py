"""Fit every candidate on every fold, and then make the model that is served."""

from collections.abc import Generator, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from taskloom.core.auto.out_of_fold import OutOfFold
from taskloom.core.episodes.splits import Splits
from taskloom.core.member import Member
from taskloom.core.model import Model
from taskloom.core.planning.candidates import Candidate, candidates
from taskloom.core.planning.folds import Fold, folds_of
from taskloom.core.scoring.baselines import fit_baselines
from taskloom.core.scoring.score import Trial, result_of
from taskloom.core.tensors.files import Sections
from taskloom.core.tensors.predictive import Predictor
from taskloom.core.training.crew import Crew, Order
from taskloom.core.training.pace import Pace
from taskloom.spec.data import TargetScale
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import MemberScore, Progress, Result

MOST_SHARED_VALUES = 2_000_000
"""A larger table is fitted in one process, since each helper would hold copies of it."""
LOG_MARGIN = 0.8
"""The log scale must cut the error to this share, since its rare misses are far larger."""


class CrossValidation:
    """Inside `with crew`, iterate over `start()` and later over `finish()`."""

    def __init__(self, splits: Splits, cores: int, cache: Path) -> None:
        if splits.dataset is not None and splits.dataset.x.size > MOST_SHARED_VALUES:
            cores = 1
        self.splits, self.spec, self.crew = splits, splits.spec, Crew(cores, cache)
        self.folds = folds_of(self.spec, splits.dataset)
        self.held_out = [splits.among(fold.held_out, None) for fold in self.folds]
        first = self.folds[0]
        self.everything = Fold(first.known, first.held_out, held_out=[])

    def start(self) -> Generator[Progress, None, Experiment]:
        """Settle the target's scale, which the returned spec has, and set the helpers to work."""
        if self.spec.data.target_scale == "auto":
            self.spec = yield from self._on_better_scale()
        for kind, candidate in reversed(self._candidates(self.spec).items()):
            self.crew.order(self._orders(kind, candidate, self.folds))
            if not _takes_steps(candidate):
                self.crew.order(self._orders(kind, candidate, [self.everything], "whole"))
        return self.spec

    def finish(self, network: Member) -> Generator[Progress, None, tuple[Model, Result]]:
        """`network` is one more member, fitted on the spec's own training side."""
        baselines, pace = [], Pace(*self.crew.counts)
        for fold in [self.everything] if self.spec.has_test else self.folds:
            self.crew.collect()
            yield self._progress(pace)
            baselines.append(self._baselines(fold))
        yield from self._wait(pace)
        yield Progress(phase="evaluating")
        found = self._out_of_fold(self._candidates(self.spec))
        shares = found.shares()
        model = self._model(self._served(found, network), found, None)
        if self.spec.has_test:
            trials = [Trial(model, baselines[0], self.splits.test)]
        else:
            trials = [
                Trial(self._model([[own[at]] for own in found.members.values()], found, at), *rest)
                for at, rest in enumerate(zip(baselines, self.held_out, strict=True))
            ]
        result = result_of(trials, self.spec)
        result.members = {
            kind: MemberScore(**dict(found.evidence(kind).score()), weight=share)
            for kind, share in zip(found.members, shares, strict=True)
        }
        result.upsampling_gain = found.upsampling_gain()
        result.validation = found.blend_evidence(self.splits.validation_clusters).mean
        return model, result

    def save(self) -> tuple[Sections, dict[str, Any]]:
        crew = self.crew
        under_way = {
            name: torch.tensor(np.frombuffer(own, np.uint8)) for name, own in crew.saved.items()
        }
        sections = {"under_way": under_way}
        for name, member in crew.members.items():
            sections |= member.sections(f"{name}.")
        return sections, {
            "members": {name: each.described() for name, each in crew.members.items()}
        }

    def restore(self, sections: Sections, saved: dict[str, Any]) -> None:
        for name, content in sections.get("under_way", {}).items():
            self.crew.saved[name] = content.cpu().numpy().tobytes()
        for name, described in saved.get("members", {}).items():
            self.crew.members[name] = Member.restored(sections, f"{name}.", described)

    def _on_better_scale(self) -> Generator[Progress, None, Experiment]:
        """Judged by the first candidate alone, since trying all would double the work."""
        specs = [_on_scale(self.spec, scale) for scale in ("auto", "log")]
        judges = [dict([next(iter(self._candidates(spec).items()))]) for spec in specs]
        for judge in judges:
            for kind, candidate in judge.items():
                self.crew.order(self._orders(kind, candidate, self.folds))
        yield from self._wait(Pace(*self.crew.counts))
        linear, log = (self._out_of_fold(judge).evidence(*judge).mean for judge in judges)
        return specs[log <= LOG_MARGIN * linear]

    def _candidates(self, spec: Experiment) -> dict[str, Candidate]:
        return candidates(spec, self.splits.featuriser.schema)

    def _orders(
        self, kind: str, candidate: Candidate, folds: list[Fold], name: str | None = None
    ) -> dict[str, Order]:
        orders: dict[str, Order] = {}
        for number, fold in enumerate(folds):
            sides = (fold.train, fold.validation) if candidate.stops_early else (fold.known, [])
            # A seed for each fit, so that the networks which are averaged start apart.
            spec = candidate.spec.model_copy(update={"seed": candidate.spec.seed + number + 1})
            orders[_name(kind, candidate, name or number)] = partial(
                self.splits.known_among, spec, *sides
            )
        return orders

    def _wait(self, pace: Pace) -> Iterator[Progress]:
        for _ in self.crew.finish():
            if pace.is_due():
                yield self._progress(pace)

    def _progress(self, pace: Pace) -> Progress:
        return pace.progress("folds", self.crew.counts[0])

    def _baselines(self, fold: Fold) -> Mapping[str, Predictor]:
        known = self.splits.known_among(self.spec, fold.train, fold.validation)
        return fit_baselines(known, self.splits.among(fold.known, known.coding))

    def _out_of_fold(self, chosen: Mapping[str, Candidate]) -> OutOfFold:
        members = {
            kind: [self.crew.members[_name(kind, each, at)] for at in range(len(self.folds))]
            for kind, each in chosen.items()
        }
        twins = next(((each.twin_of, kind) for kind, each in chosen.items() if each.twin_of), ())
        return OutOfFold(members, self.held_out, self.spec, twins)

    def _served(self, found: OutOfFold, network: Member) -> list[list[Member]]:
        """For each candidate, one fit on everything, or else the networks of all the folds."""
        fits = [
            list(found.members[kind])
            if _takes_steps(candidate)
            else [self.crew.members[_name(kind, candidate, "whole")]]
            for kind, candidate in self._candidates(self.spec).items()
        ]
        fits[-1].append(network)
        return fits

    def _model(self, fits: list[list[Member]], found: OutOfFold, without: int | None) -> Model:
        """A candidate's share is divided between its fits."""
        shares = found.shares(without)
        kept = [(own, share) for own, share in zip(fits, shares, strict=True) if share]
        members = [member for own, _ in kept for member in own]
        divided = [share / len(own) for own, share in kept for _ in own]
        calibration = found.calibration(shares, without)
        return Model(self.splits.featuriser, members, divided, calibration, self.spec.name)


def _takes_steps(candidate: Candidate) -> bool:
    return candidate.spec.network().learner.takes_steps


def _name(kind: str, candidate: Candidate, fold: int | str) -> str:
    return f"{kind} {candidate.spec.data.target_scale} {fold}"


def _on_scale(spec: Experiment, scale: TargetScale) -> Experiment:
    return spec.model_copy(update={"data": spec.data.model_copy(update={"target_scale": scale})})
