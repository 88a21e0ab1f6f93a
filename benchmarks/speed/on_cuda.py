"""On a GPU: steps beside the PyTorch peers, and whole jobs beside the same machine's CPU."""

from dataclasses import replace

from benchmarks.speed.rows import duration, times
from benchmarks.speed.training import HEADS, SINE_PEERS, SVM_SOLVERS, conv4
from taskloom.spec.base import overlay

TORCH_PEERS = {peer: case for peer, case in SINE_PEERS.items() if "maml_torch" in case}
JOBS = {
    "30 tasks of 30 rows, 4 columns": ({}, "curves"),
    "The same, `r2d2` alone": ({"learner": {"kind": "r2d2"}}, "curves"),
    "30 classes of 20 rows, 200 columns": ({}, "table"),
    "30 classes of 20 images, 32 px": ({}, 32),
}
QUICK = {"augment": {"kind": "none"}, "train": {"steps": 10}, "evaluate": {"episodes": 10}}


def steps(bench):
    def on_cuda(case, **arguments):
        return bench(case, **arguments, device="cuda").seconds

    def both_ways(spec, size=None):
        specs = (overlay(spec, {"train": {"compile": each}}) for each in ("never", "always"))
        return [on_cuda("speed.cases:training", spec=each, size=size) for each in specs]

    for batch in (4, 32):
        ours = both_ways({"preset": "sine", "train": {"batch": batch}})
        for peer, case in TORCH_PEERS.items():
            yield _row(f"MAML step, sine, batch {batch}", peer, on_cuda(case, batch=batch), *ours)
    for size in (28, 84):
        ours = both_ways(conv4({"kind": "maml", "inner_lr": 0.01}, "transductive", batch=4), size)
        theirs = on_cuda(TORCH_PEERS["torchopt"], batch=4, size=size)
        yield _row(f"MAML step, {size} px", "torchopt", theirs, *ours)
        for learner, name in HEADS.items():
            ours = both_ways(conv4({"kind": learner}, "batch", batch=2), size)
            theirs = on_cuda("peers.plain_loop:train", learner=learner, batch=2, size=size)
            yield _row(f"{name} step, {size} px", "plain PyTorch", theirs, *ours)
    ours, theirs = (on_cuda("speed.cases:svm_head", solver=solver) for solver in SVM_SOLVERS)
    yield _row("SVM head, forward and backward", "qpth", theirs, ours)


def jobs(bench):
    once = replace(bench, seconds=0)
    for name, (spec, size) in JOBS.items():
        spec = overlay(spec, QUICK) if bench.quick else spec
        cpu, cuda = (
            once("speed.cases:job", spec=spec, size=size, device=device).seconds
            for device in ("cpu", "cuda")
        )
        yield {
            "Default job on": name,
            "`cpu`": duration(cpu),
            "`cuda`": duration(cuda),
            "Speed-up": times(cpu / cuda),
        }


def _row(work, peer, theirs, uncompiled, compiled=None):
    return {
        "Work": work,
        "Uncompiled": duration(uncompiled),
        "Compiled": duration(compiled) if compiled else "-",
        "Peer": peer,
        "Its time": duration(theirs),
        "Speed-up, uncompiled": times(theirs / uncompiled),
        "Speed-up, compiled": times(theirs / compiled) if compiled else "-",
    }
