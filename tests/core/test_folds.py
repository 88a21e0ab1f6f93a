"""How `auto` deals tasks into folds, and when it cannot."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskloom.core.planning import resolve
from taskloom.core.planning.folds import folds_of
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from tests.core.samples import blobs, lines, pictures, spec_for

AUTO = {"learner": {"kind": "auto"}}
SINE = {"data": {"split": {"train": 9, "validation": 3}}}


def planned(dataset, **sections):
    return resolve(spec_for(dataset, **sections), dataset)


def held_out(folds):
    return sorted(name for fold in folds for name in fold.held_out)


@given(st.lists(st.integers(1, 4), min_size=6, max_size=30), st.integers(2, 5), st.integers(0, 99))
def test_folds_hold_every_task_out_once_and_keep_groups_whole(group_sizes, count, seed):
    groups = [f"g{index}" for index, size in enumerate(group_sizes) for _ in range(size)]
    dataset = lines([12] * len(groups), groups)
    folds = folds_of(planned(dataset, seed=seed, train={"folds": count}), dataset)
    assert len(folds) == count
    assert held_out(folds) == sorted(dataset.unit_names)
    group_of = dict(zip(dataset.unit_names, groups, strict=True))
    for fold in folds:
        sides = fold.train, fold.validation, fold.held_out
        assert sorted(name for side in sides for name in side) == sorted(dataset.unit_names)
        assert sum(len({group_of[name] for name in side}) for side in sides) == len(group_sizes)
    sizes = [len(fold.held_out) for fold in folds]
    assert max(sizes) - min(sizes) <= max(group_sizes)


def test_folds_follow_the_seed():
    first, again, other = (folds_of(planned(lines(), seed=seed), lines()) for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(("test", "count"), [(["u0", "u7"], 2), (5, 5), (0.2, 6)])
def test_a_given_test_side_is_in_no_fold(test, count):
    dataset = lines()
    spec = planned(dataset, data={"split": {"test": test}})
    tested = set(spec.data.split.test)
    assert len(tested) == count
    for fold in folds_of(spec, dataset):
        assert set(fold.known + fold.held_out) == set(dataset.unit_names) - tested


def test_the_folds_of_sine_are_its_known_curves():
    assert len(set(held_out(folds_of(planned(None, **SINE), None)))) == 12


@pytest.mark.parametrize(("dataset", "sections"), [(lines(), {}), (blobs(), {}), (None, SINE)])
def test_auto_is_the_default_for_tables_and_resolves_to_itself(dataset, sections):
    spec = planned(dataset, **sections)
    assert (spec.learner.kind, spec.train.folds, spec.augment.kind) == ("auto", 4, "atu")
    assert resolve(Experiment.parse(spec.given()), dataset) == spec


@pytest.mark.parametrize("kind", ["r2d2", "gp", "attention"])
def test_a_spec_that_names_a_learner_has_no_folds_and_keeps_a_test_side(kind):
    spec = planned(lines(), learner={"kind": kind})
    assert spec.train.folds is None
    assert len(spec.data.split.test) == 6


@pytest.mark.parametrize(
    ("dataset", "sections", "kind"),
    [
        (None, {}, "r2d2"),
        (pictures(), {}, "protonet"),
        (blobs([20] * 5), {}, "protonet"),
        (blobs([20] * 25, domains=3), {"episode": {"domain_shift": True}}, "protonet"),
    ],
    ids=["endless tasks", "photos", "five classes", "domain shift"],
)
def test_one_network_is_the_default_where_folds_cannot_serve(dataset, sections, kind):
    spec = planned(dataset, **sections)
    assert (spec.learner.kind, spec.train.folds) == (kind, None)
    with pytest.raises(InputError):
        planned(dataset, **sections | AUTO)


@pytest.mark.parametrize(
    ("dataset", "folds"),
    [
        (lines([30] * 5), 6),
        (lines(groups=["a", "b", "c"] * 10), 4),
        (blobs([20] * 9), 5),
    ],
)
def test_more_folds_than_the_data_allows_are_refused_with_a_remedy(dataset, folds):
    with pytest.raises(InputError, match="give fewer folds, or name a learner") as refused:
        planned(dataset, train={"folds": folds})
    assert refused.value.field == "train.folds"


def test_three_tasks_or_groups_make_three_folds_and_two_tasks_are_refused():
    for dataset in (lines([30] * 3), lines(groups=["a", "b", "c"] * 10)):
        assert planned(dataset).train.folds == 3
    with pytest.raises(InputError, match="at least 3 tasks are needed"):
        planned(lines([30] * 2))
