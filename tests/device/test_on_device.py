"""Short whole runs on CUDA, beside the same runs on the CPU. Without a GPU, both are on the CPU."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import torch
lazy import transformers

from taskloom.core.model import Model
from taskloom.core.run import Outcome, Run
from taskloom.core.upsampler import Upsampler
from taskloom.spec import methods
from taskloom.spec.base import overlay
from taskloom.spec.tasks import Examples, Task
from tests.core.samples import blobs, lines, pictures, spec_for

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SHORT = {
    "train": {"steps": 8, "validate_every": 4, "batch": 4, "compile": "never"},
    "evaluate": {"episodes": 30},
}
LINES, BLOBS, PICTURES = lines([12] * 12), blobs([8] * 15), pictures(each=6)
POINTS = {"episode": {"shots": 4, "queries": 4}}
FORECAST = {"episode": POINTS["episode"] | {"order": "x0"}}
CLASSES = {"episode": {"ways": 3, "shots": 1, "queries": 3}}
LOG, LINEAR = ({"data": {"target_scale": scale}} for scale in ("log", "linear"))
FOLDS = {"train": {"folds": 2}}


def using(learner, augment, *regularizers):
    """`atu:residual` names an up-sampler too."""
    kind, _, upsampler = augment.partition(":")
    upsampling = {"upsampler": upsampler, "warmup": 3, "every": 2} if upsampler else {}
    return {
        "learner": {"kind": learner},
        "augment": {"kind": kind} | upsampling,
        "regularizers": [{"kind": each} for each in regularizers],
    }


def conv4(norm):
    return CLASSES | {"backbone": {"kind": "conv4", "filters": 8, "norm": norm}}


CASES = {
    "auto on values": (LINES, using("auto", "atu:function") | POINTS | FOLDS | LINEAR),
    "gp": (LINES, using("gp", "none") | FORECAST | LOG),
    "attention": (LINES, using("attention", "atu:function") | FORECAST | LOG),
    "r2d2": (LINES, using("r2d2", "atu:pointset", "cm") | POINTS),
    "maml": (LINES, using("maml", "meta_aug", "taml") | POINTS),
    "stretch": (LINES, using("r2d2", "stretch") | POINTS),
    "deep_kernel": (LINES, using("deep_kernel", "none") | POINTS),
    "fixed_kernel": (BLOBS, using("fixed_kernel", "none") | CLASSES),
    "auto on classes": (BLOBS, using("auto", "atu:transform") | CLASSES | FOLDS),
    "whitened_mean": (BLOBS, using("whitened_mean", "tu:transform") | CLASSES),
    "svm": (BLOBS, using("svm", "atu:residual", "cm") | CLASSES),
    "meta_sgd": (BLOBS, using("meta_sgd", "mlti", "meta_reg") | CLASSES),
    "anil": (BLOBS, using("anil", "meta_mix", "drop_grad", "meta_dropout") | CLASSES),
    "batch norm": (PICTURES, using("protonet", "atu:transform") | conv4("batch")),
    "pooled": (PICTURES, using("protonet", "atu:transform") | CLASSES),
    "group norm": (PICTURES, using("maml", "tu:residual") | conv4("group")),
    "transductive": (PICTURES, using("r2d2", "meta_maxup") | conv4("transductive")),
}
CASES["pooled"][1]["augment"]["ramp"] = 1
CASES["group norm"][1]["learner"]["inner_steps"] = 1


@dataclass(frozen=True)
class Finished:
    run: Run
    outcome: Outcome
    halfway: bytes
    """A checkpoint."""


def start(case, device, **train):
    dataset, sections = CASES[case]
    spec = spec_for(dataset, **overlay(overlay(SHORT, sections), {"train": train}))
    return Run(spec, dataset, device=device)


@cache
def finished(case, device, compile):
    run = start(case, device, compile=compile)
    halfway = run.checkpoint()
    for progress in run.train():
        if (progress.phase, progress.step) == ("training", 4):
            halfway = run.checkpoint()
    return Finished(run, run.outcome(), halfway)


@pytest.fixture(autouse=True)
def one_thread():
    """With more, `auto` would start helper processes, which takes longer than these runs."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def assert_same_scores(result, expected):
    """Rounding differs between devices, and can change the class of a few close examples."""
    tolerance = {"abs": 0.02} if expected.metric == "accuracy" else {"rel": 0.02}
    scores, others = (
        {name: score.mean for name, score in each.baselines.items()} | {"model": each.mean}
        for each in (result, expected)
    )
    assert scores == pytest.approx(others, **tolerance)


def task_of(dataset):
    """Of one unit's values, or of three classes."""
    is_regression = dataset.y is not None
    rows = np.flatnonzero(dataset.unit < 3)[: 8 if is_regression else None]
    y = dataset.y if is_regression else dataset.unit
    return Task(*(Examples(dataset.x[side], y[side]) for side in (rows[::2], rows[1::2])))


def assert_served_alike(model, dataset):
    """Loading puts a model on the CPU."""
    task = task_of(dataset)
    trained, loaded = (
        each.predict(task.support.x, task.support.y, task.query.x)
        for each in (model, Model.load(model.to_bytes()))
    )
    if dataset.y is None:
        np.testing.assert_allclose(loaded.probabilities, trained.probabilities, atol=0.02)
    else:
        np.testing.assert_allclose(loaded.y, trained.y, atol=1e-3 * dataset.y.std())
        np.testing.assert_allclose(loaded.std, trained.std, rtol=1e-2)


def test_the_cases_use_every_method():
    given = [sections for _, sections in CASES.values()]
    for section, used in (
        (methods.LearnerSpec, [each["learner"] for each in given]),
        (methods.AugmentSpec, [each["augment"] for each in given]),
        (methods.RegularizerSpec, [one for each in given for one in each["regularizers"]]),
    ):
        assert {each["kind"] for each in used} == set(methods.by_kind(section))


@pytest.mark.parametrize("case", CASES)
def test_scores_agree_with_the_cpu(case):
    result, expected = (finished(case, each, "never").outcome.result for each in (DEVICE, "cpu"))
    assert result.device == DEVICE
    assert_same_scores(result, expected)


@pytest.mark.parametrize("case", CASES)
def test_what_it_stores_answers_on_a_cpu(case):
    dataset, outcome = CASES[case][0], finished(case, DEVICE, "never").outcome
    assert_served_alike(outcome.model, dataset)
    if upsampler := outcome.upsampler:
        trained, loaded = (
            each.upsample([task_of(dataset)], 3, seed=0)
            for each in (upsampler, Upsampler.load(upsampler.to_bytes()))
        )
        assert len(loaded) == 3 and np.isfinite(loaded.query_x).all()
        np.testing.assert_equal(vars(loaded), vars(trained))


@pytest.mark.parametrize("case", ["attention", "auto on classes", "meta_sgd", "pooled"])
def test_a_checkpoint_resumes_on_either_device(case):
    """Any worker may take over a job."""
    for first, second in {(DEVICE, DEVICE), (DEVICE, "cpu"), ("cpu", DEVICE)}:
        whole, resumed = finished(case, first, "never"), start(case, second)
        resumed.restore(whole.halfway)
        assert 0 not in [each.step for each in resumed.train() if each.phase == "training"]
        assert_same_scores(resumed.outcome().result, whole.outcome.result)


@pytest.mark.parametrize(
    "case", ["attention", "r2d2", "maml", "auto on classes", "batch norm", "pooled", "group norm"]
)
def test_a_cuda_graph_trains_as_the_plain_step_does(case):
    # A CPU compiles by other code, which is slow and has its test in `tests/speed`.
    compile = "always" if DEVICE == "cuda" else "never"
    compiled, plain = (finished(case, DEVICE, each) for each in (compile, "never"))
    assert compiled.run.spec.train.compile == compile
    losses = ([at.loss for at in each.outcome.result.curve[1:]] for each in (compiled, plain))
    np.testing.assert_allclose(*losses, rtol=1e-2)
    assert_same_scores(compiled.outcome.result, plain.outcome.result)


def test_a_pretrained_backbone_agrees_with_the_cpu(tmp_path):
    """A tiny one with random weights, so that nothing is downloaded."""
    config = transformers.ViTConfig(
        hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2
    )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        transformers.ViTModel(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text("{}")
    backbone = {"kind": "pretrained", "model": str(tmp_path), "size": 32}
    spec = spec_for(PICTURES, **SHORT | using("protonet", "none") | CLASSES, backbone=backbone)
    outcomes = {
        each: Run(spec, PICTURES, device=each, cache=tmp_path / each).outcome()
        for each in {DEVICE, "cpu"}
    }
    assert_same_scores(outcomes[DEVICE].result, outcomes["cpu"].result)
    assert_served_alike(outcomes[DEVICE].model, PICTURES)
