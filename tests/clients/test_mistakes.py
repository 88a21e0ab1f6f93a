import pytest

from taskloom.spec.comparisons import ComparisonSpec
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import PredictRequest

SINE = {"data": {"builtin": "sine"}}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"augment": {"warmup": 3}}, "augment: give `kind`, one of none, tu, atu"),
        ({"learner": "maml"}, "learner: give `kind`, one of auto, .*maml"),
        ({"learner": {"kind": "mam"}}, "learner: give `kind`, one of auto, .*maml"),
        ({"learner": {"kind": "maml", "lr": 1}}, "learner.lr: is not a known key"),
        ({"regularizers": ["cm"]}, "regularizers.0: give `kind`, one of cm"),
        ({"regularizers": [{"kind": "cm", "weight": "x"}]}, "regularizers.0.weight: "),
        ({"train": {"int": 1}}, "train.int: is not a known key"),
        ({"train": 5}, "train: must hold keys and values"),
        (
            {"data": {"builtin": "sine", "split": {"train": 1.5}}},
            "data.split.train: give a count of 1 or more, or a fraction between 0 and 1, or a list",
        ),
    ],
)
def test_a_mistake_is_named_by_a_field_of_the_spec(changes, expected):
    with pytest.raises(InputError, match=f"^{expected}"):
        Experiment.parse(SINE | changes)


def test_a_null_label_is_named_by_its_row():
    with pytest.raises(InputError, match=r"^support\.y\.1: give a finite number"):
        PredictRequest.parse({"model": "m", "support": {"x": [1, 2], "y": [1, None]}, "x": [1]})


@pytest.mark.parametrize(
    ("base", "variant", "field"),
    [({"seed": 7}, {}, "base.seed"), ({}, {"learner": None}, "variants.b")],
)
def test_a_comparison_that_cannot_work_is_refused_before_it_trains(base, variant, field):
    spec = ComparisonSpec.parse({"base": SINE | base, "variants": {"a": {}, "b": variant}})
    with pytest.raises(InputError) as refused:
        spec.experiments()
    assert refused.value.field == field
