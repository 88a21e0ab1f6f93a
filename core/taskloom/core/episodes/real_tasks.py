"""Real tasks from one side of a job's split, in the user's units."""

from dataclasses import replace

from taskloom.core.data.cells import as_cells
from taskloom.core.data.dataset import Dataset
from taskloom.core.episodes.patches import to_user
from taskloom.core.episodes.splits import Splits
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import Side
from taskloom.spec.tasks import Tasks


def needs_test_dataset(spec: Experiment) -> bool:
    """Whether the test tasks are in a data set of their own."""
    return spec.evaluate.data is not None and spec.evaluate.data.builtin is None


def sample_tasks(
    spec: Experiment,
    dataset: Dataset | None,
    side: Side,
    count: int,
    seed: int,
    test_dataset: Dataset | None = None,
) -> Tasks:
    """Tasks of the resolved `spec`'s episode. In a table of numbers, gaps come back filled in."""
    if side == "test" and test_dataset is None and needs_test_dataset(spec):
        raise InputError("the test tasks are those of evaluate.data; give that data set", "side")
    if side == "test" and not spec.has_test:
        if not spec.is_cross_validated:
            raise InputError("this job kept no tasks back for a test; use validation", "side")
        side = "validation"  # Which its up-sampler, at least, did not learn from.
    splits, size = Splits(spec, dataset, test_dataset), Size.of(spec.episode)
    coding = None if splits.schema.string_places else splits.coding
    episodes = splits.episodes(side, coding)
    size = replace(size, ways=min(size.ways, episodes.most_ways))
    batch = episodes.sample(count, size, Random(seed, side))
    if coding:
        return to_user(batch, coding)
    source = test_dataset if side == "test" and test_dataset else dataset
    assert source
    support_x, x = (
        as_cells(each.x.numpy(), source.schema.columns, source.strings)
        for each in (batch.support, batch.query)
    )
    problem = splits.problem
    support_y, y = (problem.user_targets(each.y).numpy() for each in (batch.support, batch.query))
    return Tasks(support_x, problem.named(support_y), x, problem.named(y))
