import math
from itertools import product

import pytest
import torch

from taskloom.core.episodes.splits import Splits
from taskloom.core.methods.augmenters import AUGMENTERS
from taskloom.core.methods.direct import DIRECT_LEARNERS
from taskloom.core.methods.learners import LEARNERS
from taskloom.core.methods.regularizers import REGULARIZERS
from taskloom.core.planning.candidates import candidates
from taskloom.core.planning.combinations import check_combination
from taskloom.core.run import Run
from taskloom.spec.errors import InputError
from tests.methods.small import FITTING, Small, dataset_of, spec_of

FIRST_ORDER = {"kind": "maml", "first_order": True}
UPSAMPLERS = ["process", "function", "pointset", "transform", "residual"]
EVERY_LEARNER = [*LEARNERS, FIRST_ORDER]
WITHOUT_WEIGHTS = ["attention", "deep_kernel", *DIRECT_LEARNERS]
EVERY_AUGMENTER = [
    *(kind for kind in AUGMENTERS if kind not in ("tu", "atu")),
    *(f"{kind}:{upsampler}" for kind, upsampler in product(("tu", "atu"), UPSAMPLERS)),
]
PAIRS = [
    *product(EVERY_LEARNER, EVERY_AUGMENTER, [None]),
    *product(EVERY_LEARNER, ["none"], REGULARIZERS),
    *product(["maml"], [each for each in EVERY_AUGMENTER if each != "none"], REGULARIZERS),
]
ON_IMAGES = [
    ("maml", "atu:residual", "cm"),
    ("maml", "meta_aug", "taml"),
    ("meta_sgd", "mlti", "meta_reg"),
    ("meta_sgd", "meta_mix", "meta_dropout"),
    ("anil", "atu:transform", "drop_grad"),
    ("r2d2", "meta_maxup", "meta_dropout"),
    ("svm", "atu:transform", "cm"),
    ("svm", "meta_mix", "meta_reg"),
    ("protonet", "tu:residual", "cm"),
    ("protonet", "mlti", None),
]


def reasons_to_refuse(form, learner, augment, regularizer):
    is_regression, is_solved = form == "regression", learner in ("r2d2", "svm", "protonet", "auto")
    kind, _, upsampler = augment.partition(":")
    reasons = {
        "not for regression": is_regression and learner in ("svm", "protonet", "whitened_mean"),
        "use process or function or pointset": is_regression and upsampler in UPSAMPLERS[3:],
        "use transform or residual": not is_regression and upsampler in UPSAMPLERS[:3],
        "not for classification": not is_regression and learner in ("attention", "gp"),
        "a mix passes by": learner == "deep_kernel" and augment in ("meta_mix", "mlti"),
        "for tables and pretrained": form == "images" and learner == "deep_kernel",
        "stretch is for regression": not is_regression and augment == "stretch",
        "no weights to regularize": learner in WITHOUT_WEIGHTS and regularizer,
        "real tasks alone": learner in [*DIRECT_LEARNERS] and kind not in ("none", "tu", "atu"),
        "no inner gradient": is_solved and regularizer == "drop_grad",
        "no unadapted model": is_solved and regularizer == "taml",
        "changes nothing": is_solved and augment == "meta_aug" and not is_regression,
        "second derivatives": learner == FIRST_ORDER and regularizer in ("cm", "meta_dropout"),
    }
    return "|".join(reason for reason, applies in reasons.items() if applies)


@pytest.mark.parametrize(
    ("form", "methods"),
    [*product(["regression", "table"], PAIRS), *product(["images"], ON_IMAGES)],
    ids=str,
)
def test_a_combination_trains_or_is_refused_with_the_reason(form, methods):
    if reasons := reasons_to_refuse(form, *methods):
        with pytest.raises(InputError, match=reasons):
            spec_of(form, *methods)
        return
    trainer = Small(form, *methods).trainer()
    before = trainer.layout.unflatten(trainer.state.weights)
    for _ in range(3):
        trainer.train(1)
    after = trainer.layout.unflatten(trainer.state.weights)
    assert trainer.state.loss.isfinite() and trainer.state.weights.isfinite().all()
    assert not any(after[name].equal(before[name]) for name in ("stage0.weight", "stage1.weight"))


@pytest.mark.parametrize("form", ["regression", "table"])
@pytest.mark.parametrize("learner", ["auto", *DIRECT_LEARNERS])
def test_a_learner_with_no_loop_of_its_own_takes_a_method_or_refuses_it(form, learner):
    for methods in [*product(EVERY_AUGMENTER, [None]), *product(["none"], REGULARIZERS)]:
        if reasons := reasons_to_refuse(form, learner, *methods):
            with pytest.raises(InputError, match=reasons):
                spec_of(form, learner, *methods)
        elif learner == "auto":
            spec = spec_of(form, learner, *methods)
            schema = Splits(spec, dataset_of(form)).schema
            for each in candidates(spec, schema).values():
                check_combination(each.spec, schema)
        else:
            assert spec_of(form, learner, *methods).learner.kind == learner


@pytest.mark.parametrize("augment", ["none", "tu", "atu"])
@pytest.mark.parametrize(("form", "learner"), [("regression", "gp"), ("table", "whitened_mean")])
def test_a_learner_that_takes_no_steps_runs_beside_an_up_sampler(form, learner, augment):
    if augment != "none":
        augment += ":function" if form == "regression" else ":transform"
    outcome = Run(spec_of(form, learner, augment), dataset_of(form)).outcome()
    assert math.isfinite(outcome.result.mean)
    assert (outcome.upsampler is None) == (augment == "none")


WITH_A_BACKBONE = [
    *product(EVERY_LEARNER, ["none"], [None]),
    *product(["anil"], [each for each in EVERY_AUGMENTER if each != "none"], [None]),
    *product(["anil"], ["none"], REGULARIZERS),
]


@pytest.mark.parametrize(
    ("form", "backbone"),
    [
        *(("images", {"norm": norm}) for norm in ("batch", "group", "transductive")),
        *((form, {"identity": True, "activation": "relu"}) for form in ("regression", "table")),
    ],
    ids=str,
)
@pytest.mark.parametrize("methods", WITH_A_BACKBONE, ids=str)
def test_each_backbone_runs_to_a_score_with_each_method_or_is_refused(form, backbone, methods):
    changes = {"backbone": backbone, "train": {"steps": 2}}
    adapts_filters = methods[0] in ("maml", "meta_sgd", FIRST_ORDER)
    if reasons := reasons_to_refuse(form, *methods) or (
        "cannot use batch" * (adapts_filters and backbone == {"norm": "batch"})
    ):
        with pytest.raises(InputError, match=reasons):
            spec_of(form, *methods, **changes)
        return
    result = Run(spec_of(form, *methods, **changes), dataset_of(form)).outcome().result
    assert result.steps == 2 and math.isfinite(result.mean)


@pytest.mark.parametrize(("form", "kind"), [("images", "mlp"), ("table", "conv4")])
def test_a_backbone_for_other_data_is_refused(form, kind):
    with pytest.raises(InputError, match="does not fit this data"):
        spec_of(form, backbone={"kind": kind})


@pytest.mark.parametrize("learner", [*FITTING, FIRST_ORDER], ids=str)
def test_every_learner_gets_better_at_its_training_tasks(learner):
    small = Small("table", learner, train={"lr": 0.02, "batch": 4})
    trainer, tasks = small.trainer(), small.tasks(50)

    def loss():
        return small.learner.loss(trainer.layout.unflatten(trainer.state.weights), tasks)

    before = loss()
    trainer.train(100)
    assert loss() < 0.7 * before


def test_attention_gets_better_at_its_training_tasks():
    """By the squared error, since its own loss weighs each row by the variance that it gave."""
    small = Small("regression", "attention", train={"lr": 0.01, "batch": 8})
    trainer, tasks = small.trainer(), small.tasks(50)

    def error():
        weights = trainer.layout.unflatten(trainer.state.weights)
        predicted = small.learner.solve(weights, small.learner.encode(weights, tasks))
        return (predicted.outputs - tasks.query.y).square().mean()

    before = error()
    trainer.train(300)
    assert error() < 0.7 * before


def test_taml_refuses_a_batch_with_no_other_task_to_compare():
    with pytest.raises(InputError, match=r"train\.batch: taml compares"):
        spec_of("regression", "maml", "none", "taml", train={"batch": 1})


def meta_gradient(form, **methods):
    """Adam's running mean of the first layer's gradient, at weights that all but stand still."""
    chosen = {"learner": "maml", "augment": "none", "regularizer": None} | methods
    trainer = Small(form, *chosen.values(), train={"lr": 1e-12, "batch": 4}).trainer()
    for _ in range(3):
        trainer.train(1)
    return trainer.layout.unflatten(trainer.state.mean)["stage0.weight"]


def differ(first, second):
    return (first - second).norm() > 1e-4 * first.norm()


@pytest.mark.parametrize("form", ["regression", "table"])
@pytest.mark.parametrize(
    ("section", "kinds"),
    [
        # Meta-SGD starts as MAML; `test_learners` follows its rates.
        ("learner", [each for each in EVERY_LEARNER if each != "meta_sgd"]),
        ("augment", EVERY_AUGMENTER),
        ("regularizer", [None, *REGULARIZERS]),
    ],
    ids=["learner", "augment", "regularizer"],
)
def test_each_method_gives_its_own_meta_gradient(form, section, kinds):
    usual = {"learner": "maml", "augment": "none", "regularizer": None}
    seen = []
    for kind in kinds:
        if not reasons_to_refuse(form, **usual | {section: kind}):
            gradient = meta_gradient(form, **{section: kind})
            assert [other for other, its in seen if not differ(gradient, its)] == [], kind
            seen.append((kind, gradient))
    assert torch.equal(meta_gradient(form, **{section: seen[0][0]}), seen[0][1])


def upsampling(upsampler):
    return {"kind": "atu", "upsampler": upsampler, "warmup": 2, "every": 1}


@pytest.mark.parametrize(
    ("form", "section", "method", "change"),
    [
        ("table", "learner", {"kind": "maml"}, {"inner_steps": 2}),
        ("table", "learner", {"kind": "meta_sgd"}, {"inner_lr": 0.3}),
        ("table", "learner", {"kind": "anil"}, {"first_order": True}),
        ("table", "learner", {"kind": "r2d2"}, {"ridge": 0.1}),
        ("table", "learner", {"kind": "svm"}, {"cost": 1.0}),
        ("table", "learner", {"kind": "protonet"}, {"metric": "cosine"}),
        ("table", "learner", {"kind": "protonet", "metric": "euclidean"}, {"calibrate": False}),
        ("regression", "augment", {"kind": "meta_aug"}, {"shift": 2.0}),
        ("regression", "augment", {"kind": "stretch"}, {"strength": 2.0}),
        ("regression", "augment", {"kind": "stretch"}, {"fraction": 0.2}),
        ("table", "augment", {"kind": "meta_mix"}, {"concentration": 5.0}),
        ("table", "augment", {"kind": "meta_maxup"}, {"candidates": 2}),
        ("table", "augment", {"kind": "mlti"}, {"concentration": 0.5}),
        ("images", "augment", {"kind": "mlti", "cutmix": 0.0}, {"cutmix": 1.0}),
        ("table", "augment", upsampling("residual"), {"fraction": 1.0}),
        ("table", "augment", upsampling("residual"), {"stray": 0.5}),
        ("regression", "augment", upsampling("pointset"), {"consistency_weight": 10.0}),
        ("regression", "augment", upsampling("pointset"), {"similarity": "inner"}),
        ("regression", "augment", upsampling("function"), {"loss_weight": 50.0}),
        ("regression", "augment", upsampling("function"), {"similarity_weight": 50.0}),
        ("regression", "augment", upsampling("pointset"), {"relative_loss": True}),
        ("table", "regularizer", {"kind": "cm"}, {"weight": 5.0}),
        ("table", "regularizer", {"kind": "taml"}, {"weight": 1.0}),
        ("table", "regularizer", {"kind": "meta_reg"}, {"weight": 0.01}),
        ("table", "regularizer", {"kind": "drop_grad"}, {"rate": 0.5}),
    ],
    ids=str,
)
def test_each_option_changes_the_meta_gradient(form, section, method, change):
    usual, changed = (meta_gradient(form, **{section: each}) for each in (method, method | change))
    assert differ(usual, changed)
