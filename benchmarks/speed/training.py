"""Meta-training and up-sampling, beside their peers."""

import json
import tempfile
from dataclasses import replace

from api_tests.stack import TASKLOOM
from benchmarks.pages import verdict
from benchmarks.peers.tasks import QUERIES, SHOTS, WAYS
from benchmarks.speed.measuring import Measure
from benchmarks.speed.rows import beside, duration, peaks, times

SINE_PEERS = {
    "torchopt": "peers.maml_torch:with_torchopt",
    "higher": "peers.maml_torch:with_higher",
    "`torch.func`": "peers.maml_torch:with_func",
    "JAX, `jit`": "peers.maml_jax:with_jit",
    "JAX, 100 steps a call with `scan`": "peers.maml_jax:with_scan",
}
SINE_TARGETS = {4: {"torchopt": 15, "JAX, `jit`": 1}, 32: {"torchopt": 30}}
HEADS = {"anil": "ANIL", "r2d2": "R2-D2", "protonet": "ProtoNet"}
SVM_SOLVERS = "taskloom.core.methods.learners.crammer_singer", "benchmarks.peers.qpth_svm"
EPISODE = {"ways": WAYS, "shots": SHOTS, "queries": QUERIES}
DEFAULT_JOBS = {
    "sine, 12 tasks": {
        "spec": {"data": {"builtin": "sine", "tasks": 12}, "learner": {"kind": "r2d2"}}
    },
    "a table of classes, 200 columns": {"spec": {"learner": {"kind": "protonet"}}, "size": "table"},
    "images, 32 px": {"spec": {"learner": {"kind": "protonet"}}, "size": 32},
}


def sine(bench):
    bench, torchopt = replace(bench, cores=1), {}
    for batch, targets in SINE_TARGETS.items():
        work = f"MAML step, batch {batch}"
        compiled, uncompiled = (
            bench("speed.cases:training", spec={"preset": "sine", "train": train})
            for train in ({"batch": batch, "compile": each} for each in ("always", "never"))
        )
        for peer, case in SINE_PEERS.items():
            theirs = bench(case, batch=batch)
            yield beside(work, compiled, peer, theirs, targets.get(peer))
            torchopt.setdefault(batch, theirs)
        target = 3 if batch == 4 else None
        yield beside(f"{work}, uncompiled", uncompiled, "torchopt", torchopt[batch], target)
    steps = 2000 if bench.quick else 60_000
    with tempfile.NamedTemporaryFile("w", suffix=".json") as spec:
        json.dump({"preset": "sine", "train": {"steps": steps, "compile": "always"}}, spec)
        spec.flush()
        ours = bench.command(TASKLOOM, "run", spec.name, "--json")
    theirs = Measure(steps * torchopt[4].seconds)
    work = f"`taskloom run`, the paper's {steps:,} steps, start to finish"
    yield beside(work, ours, f"torchopt's step above, times {steps:,}", theirs, 8)


def images(bench):
    for size in (28, 32 if bench.quick else 84):
        spec = conv4({"kind": "maml", "inner_lr": 0.01}, "transductive", batch=4)
        ours = bench("speed.cases:training", spec=spec, size=size)
        theirs = bench(SINE_PEERS["torchopt"], batch=4, size=size)
        yield beside(f"MAML step, {size} px", ours, "torchopt", theirs, 2)
        for learner, name in HEADS.items():
            spec = conv4({"kind": learner}, "batch", batch=2)
            ours = bench("speed.cases:training", spec=spec, size=size)
            theirs = bench("peers.plain_loop:train", learner=learner, batch=2, size=size)
            yield beside(f"{name} step, {size} px", ours, "plain PyTorch", theirs, 2)


def svm(bench):
    ours, theirs = (bench("speed.cases:svm_head", solver=solver) for solver in SVM_SOLVERS)
    yield beside("SVM head, forward and backward", ours, "qpth", theirs, 5)


def upsampling(bench):
    for name, job in DEFAULT_JOBS.items():
        # Long enough for the up-sampler's updates to count in their true share.
        longer = replace(bench, seconds=5) if job.get("size") == 32 else bench
        atu, plain = (
            longer("speed.cases:training", **job | {"spec": job["spec"] | {"augment": augment}})
            for augment in ({"kind": "atu", "warmup": 20}, {"kind": "none"})
        )
        ratio = atu.seconds / plain.seconds
        yield {
            "Default step on": name,
            "With ATU": duration(atu.seconds),
            "Without": duration(plain.seconds),
            "Ratio": times(ratio),
            "Target": verdict("at most 1.5x", ratio <= 1.5),
            "Peak MB": peaks(atu, plain),
        }
    size, peer = 16 if bench.quick else 84, "the paper's network, literally"

    def ours(work, **upsampler):
        spec = {"episode": EPISODE, "augment": {"kind": "tu", "warmup": 0} | upsampler}
        return bench("speed.cases:upsampling", work=work, spec=spec, size=size)

    def literal(work):
        return replace(bench, seconds=0)("speed.cases:literal_upsampling", work=work, size=size)

    update = ours("update", upsampler="residual")
    row = beside(f"`residual` update, {size} px, 80 images", update, peer, literal("update"), 5)
    yield row | {"Target": f"{row['Target']}; {verdict('under 3 GB', update.peak < 3000)}"}
    work = "Default up-sampler, two such tasks"
    yield beside(work, ours("generate"), peer, literal("generate"), 100)


def conv4(learner, norm, batch):
    return {
        "episode": EPISODE,
        "learner": learner,
        "backbone": {"kind": "conv4", "filters": 32, "norm": norm},
        "augment": {"kind": "none"},
        "train": {"batch": batch},
    }
