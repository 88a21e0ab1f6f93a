import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskloom.core.planning import resolve
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from tests.core.samples import blobs, lines, pictures, quick_run, resolved


def sides(spec):
    split = spec.data.split
    return split.train, split.validation, split.test


@given(st.lists(st.integers(1, 4), min_size=8, max_size=30), st.integers(0, 1000))
def test_a_split_uses_every_task_once_and_keeps_groups_whole(group_sizes, seed):
    groups = [f"g{index}" for index, size in enumerate(group_sizes) for _ in range(size)]
    dataset = lines([12] * len(groups), groups)
    split = sides(resolved(dataset, seed=seed))
    assert sorted(name for side in split for name in side) == sorted(dataset.unit_names)
    group_of = dict(zip(dataset.unit_names, groups, strict=True))
    assert sum(len({group_of[name] for name in side}) for side in split) == len(group_sizes)


@pytest.mark.parametrize(
    ("split", "counts"),
    [
        ({}, [18, 6, 6]),
        ({"train": 12, "validation": 6}, [12, 6, 12]),
        ({"train": 0.5, "validation": 0.1}, [15, 3, 12]),
        ({"train": 10, "validation": 5, "test": 5}, [10, 5, 5]),
        ({"train": 10}, [10, 10, 10]),
        ({"train": 0.7, "validation": 0.15, "test": 0.15}, [22, 4, 4]),
        ({"train": 0.8, "test": 0.2}, [18, 6, 6]),
        ({"test": ["u0", "u1"]}, [22, 6, 2]),
    ],
)
def test_counts_fractions_and_names(split, counts):
    assert [len(side) for side in sides(resolved(lines(), data={"split": split}))] == counts


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sizes", [(20, 6, 4), (3, 3, 24), (12, 10, 8)])
def test_three_unequal_groups_give_a_working_split(sizes, seed):
    groups = [f"g{index}" for index, size in enumerate(sizes) for _ in range(size)]
    train, validation, test = sides(resolved(lines(groups=groups), seed=seed))
    assert len(train) == max(sizes)
    assert sorted(map(len, (validation, test))) == sorted(sizes)[:2]


@pytest.mark.parametrize("dataset", [lines(), blobs()])
def test_a_training_share_of_one_takes_every_unit_and_gives_no_score(dataset):
    run = quick_run(dataset, data={"split": {"train": 1.0}})
    assert sides(run.spec) == (dataset.unit_names, [], [])
    outcome = run.outcome()
    assert outcome.model and outcome.result.mean is None
    assert "no score" in outcome.result.verdict


def test_the_split_follows_the_seed_and_not_the_method():
    first = sides(resolved(lines()))
    assert first == sides(resolved(lines(), learner={"kind": "maml"}, augment={"kind": "none"}))
    assert first != sides(resolved(lines(), seed=1))


@pytest.mark.parametrize("dataset", [None, lines(), blobs(), pictures(), pictures(classes=4)])
@pytest.mark.parametrize("sections", [{}, {"learner": None}, {"regularizers": [{"kind": "cm"}]}])
def test_a_resolved_spec_is_complete_and_resolves_to_itself(dataset, sections):
    spec = resolved(dataset, **sections)
    assert spec.given() == spec.model_dump(mode="json")
    assert resolve(Experiment.parse(spec.given()), dataset) == spec


def test_only_data_gives_atu_with_an_upsampler_for_that_data():
    chosen = [resolved(dataset).augment for dataset in (lines(), blobs(), pictures())]
    assert [(each.kind, each.upsampler) for each in chosen] == [
        ("atu", "process"),
        ("atu", "transform"),
        ("atu", "transform"),
    ]


def test_twelve_classes_are_tested_at_fewer_ways():
    spec = resolved(pictures())
    assert (spec.episode.ways, spec.evaluate.ways) == (5, 3)


def test_the_default_episode_leaves_out_a_tiny_class():
    spec = resolved(blobs([20] * 19 + [3]))
    assert spec.episode.shots == 5
    assert "u19" not in [name for side in sides(spec) for name in side]


@pytest.mark.parametrize("dataset", [pictures(5, 10), blobs([11] * 5), blobs([6] * 4)])
def test_the_default_episode_fits_a_few_small_classes(dataset):
    assert quick_run(dataset).outcome().result.mean > 0.6


@pytest.mark.parametrize("dataset", [lines([30] * 3), blobs([20] * 3)])
def test_an_up_sampler_alone_keeps_nothing_back_for_a_test(dataset):
    run = quick_run(dataset, learner=None, augment={"kind": "tu", "warmup": 50})
    assert run.spec.data.split.test == []
    assert run.outcome().upsampler.info.quality


@pytest.mark.parametrize(
    ("dataset", "sections", "weight"),
    [(lines(), {}, 0.01), (pictures(), {}, 0.01), (pictures(), {"learner": {"kind": "r2d2"}}, 1)],
)
def test_cm_has_the_papers_weight_only_where_the_paper_used_it(dataset, sections, weight):
    assert (
        resolved(dataset, regularizers=[{"kind": "cm"}], **sections).regularizers[0].weight
        == weight
    )


def test_few_inputs_are_compared_by_distance():
    assert resolved(blobs()).learner.metric == "euclidean"
    assert resolved(pictures()).learner.metric == "cosine"


def test_too_many_shots_are_refused_with_settings_that_work():
    dataset = blobs([20] * 19 + [3])
    with pytest.raises(InputError, match=r"'u19' has 3.*episode.shots: 2.*data.min_rows: 6"):
        resolved(dataset, episode={"shots": 5})
    assert resolved(dataset, episode={"shots": 2}).episode.shots == 2
    assert resolved(dataset, episode={"shots": 5}, data={"min_rows": 6}).episode.shots == 5


@pytest.mark.parametrize(
    ("dataset", "sections", "field", "words"),
    [
        (lines(), {"data": {"split": {"train": 40}}}, "data.split", "has 30"),
        (lines([30] * 3), {}, "data.split", "add tasks"),
        (lines(), {"data": {"split": {"test": ["nope"]}}}, "data.split.test", "nope"),
        (
            lines(),
            {"data": {"split": {"train": ["u0", "u1"], "test": ["u1", "u2"]}}},
            "data.split.test",
            "also in train",
        ),
        (
            lines(groups=[f"g{index // 2}" for index in range(30)]),
            {"data": {"split": {"test": ["u0", "u2"]}}},
            "data.split.test",
            "whole group",
        ),
        (lines([1] * 20), {}, "data", "needs 2 rows"),
        (lines(), {"episode": {"ways": 5}}, "episode.ways", "classification"),
        (blobs(), {"episode": {"ways": 15}}, "episode.ways", "episode.ways: 10"),
        (pictures(), {"evaluate": {"ways": 5}}, "evaluate.ways", "evaluate.ways: 3"),
        (blobs(), {"episode": {"domain_shift": True}}, "episode.domain_shift", "two domains"),
        (
            blobs(domains=2),
            {"episode": {"domain_shift": True, "shots": 12}},
            "episode.domain_shift",
            "10 shots",
        ),
        (None, {"data": {"split": {"train": ["a"]}}}, "data.split.train", "count"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(dataset, sections, field, words):
    with pytest.raises(InputError, match=words) as refused:
        resolved(dataset, **sections)
    assert refused.value.field == field


def test_one_line_picks_a_row_of_a_preset():
    spec = resolve(Experiment.parse({"preset": "sine", "augment": {"kind": "atu"}}), None)
    assert (spec.learner.kind, spec.learner.inner_lr) == ("maml", 0.01)
    assert (spec.augment.upsampler, spec.train.steps) == ("pointset", 60_000)
