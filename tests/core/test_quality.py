"""Each score must catch the generator that it is there to catch, and pass real tasks."""

import pytest
import torch

from taskloom.core.episodes.splits import Splits
from taskloom.core.scoring.quality import assess, judge_for
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from tests.core.samples import blobs, curves, pictures, resolved

COUNT = 60
SPLIT = {"train": 60, "validation": 60, "test": 60}


class Bench:
    def __init__(self, dataset):
        splits = Splits(
            resolved(dataset, data={"split": SPLIT}, evaluate={"episodes": 50}), dataset
        )
        known = splits.known
        self.problem, self.judge = known.problem, judge_for(known)
        self.training, self.fresh, self.held_out = (
            side.sample(COUNT, known.shape.size, Random(0))
            for side in (known.train, known.validation, splits.episodes("test", known.coding))
        )

    def score(self, generated):
        return assess(generated, self.training, self.held_out, self.problem, self.judge)

    def with_values(self, change):
        """Real tasks whose targets, or for classes whose inputs, are changed."""
        support_x, support_y, x, y = self.fresh.tensors
        if y.shape[-1] == 1:
            return TaskBatch.of(support_x, change(support_y), x, change(y))
        return TaskBatch.of(change(support_x), support_y, change(x), y)


@pytest.fixture(scope="module", params=["sine", "table", "images"])
def bench(request):
    datasets = {
        "sine": lambda: None,
        "table": lambda: blobs([20] * 180),
        "images": lambda: pictures(180),
    }
    return Bench(datasets[request.param]())


def test_new_real_tasks_pass_every_score(bench):
    quality = bench.score(bench.fresh)
    assert min(quality.fidelity, quality.agreement, quality.novelty) > 0.8
    assert quality.coverage > 0.4
    assert 0.5 < quality.difficulty < 2


def test_novelty_catches_near_copies(bench):
    copies = TaskBatch.of(
        *bench.training.tensors[:2], bench.training.query.x + 1e-3, bench.training.query.y
    )
    assert bench.score(copies).novelty < 0.1


def test_fidelity_and_difficulty_catch_noise(bench):
    noise = Random(1)
    quality = bench.score(bench.with_values(lambda values: 3 * noise.normal(*values.shape)))
    assert quality.fidelity < 0.5
    assert quality.difficulty > 3


def test_fidelity_catches_targets_that_pile_up_at_a_bound():
    """Over several decades, zeros lie next to the small real values, so no distance finds them."""
    bench = Bench(curves(lambda x, offset, rng: 10 ** (offset + x), tasks=180))
    target = bench.problem.target
    small, zero = target.scaled(torch.tensor([100.0, -1.0]))
    piled = bench.with_values(lambda y: y.where(y > small, zero))
    assert bench.score(piled).fidelity < 0.7 < 0.8 < bench.score(bench.fresh).fidelity


def test_coverage_catches_collapse(bench):
    assert bench.score(bench.fresh[torch.zeros(COUNT, dtype=torch.long)]).coverage < 0.1


def test_agreement_catches_a_query_from_another_task(bench):
    strangers = bench.fresh.query[torch.arange(COUNT).roll(7)]
    assert bench.score(TaskBatch(bench.fresh.support, strangers)).agreement < 0.25
