"""The whole training step, gradients and optimiser included, as one native call."""

import hashlib
import logging
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.training.step import State, Step

log = logging.getLogger(__name__)

Flat = Callable[[list[Tensor]], Sequence[Tensor]]
STATE = len(State._fields)


def compiled(step: Step, state: State, example: TaskBatch, cache: Path) -> Step | None:
    """Batches of another shape take the plain step. None if this machine cannot compile."""

    def flat(tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return tuple(step(State(*tensors[:STATE]), TaskBatch.of(*tensors[STATE:])))

    # Copies, because tracing would take one tensor given twice for a single input.
    inputs = [tensor.clone() for tensor in _inputs(state, example)]
    try:
        run = _captured(flat, inputs) if state.weights.is_cuda else _built(flat, inputs, cache)
    except RuntimeError as error:
        log.warning("the step runs uncompiled: %s", error)
        return None
    shape = example.query.y.shape

    def either(state: State, batch: TaskBatch) -> State:
        fits = batch.query.y.shape == shape
        return State(*run(_inputs(state, batch))) if fits else step(state, batch)

    return either


def _inputs(state: State, batch: TaskBatch) -> list[Tensor]:
    """Compiled code reads memory without looking at strides."""
    return [*state, *(tensor.contiguous() for tensor in batch.tensors)]


def _built(flat: Flat, inputs: list[Tensor], cache: Path) -> Flat:
    graph = make_fx(lambda *tensors: flat(list(tensors)))(*inputs)
    package = cache / "steps" / f"{_fingerprint(graph, inputs)}.pt2"
    if not package.exists():
        package.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=package.parent) as folder, warnings.catch_warnings():
            # Torch warns about its own code, where users can change nothing.
            warnings.simplefilter("ignore", FutureWarning)
            logging.getLogger("torch._inductor.ir").setLevel(logging.ERROR)
            draft = Path(folder, package.name)
            program = torch.export.export(graph, tuple(inputs))
            torch._inductor.aoti_compile_and_package(program, package_path=str(draft))
            draft.replace(package)
    # `aoti_load_package` would import the whole compiler, and parse a signature on every call.
    loader = torch._C._aoti.AOTIModelPackageLoader(str(package), "model", True, 1, -1)
    return loader.run


def _fingerprint(graph: GraphModule, inputs: list[Tensor]) -> str:
    """Everything that the machine code depends on."""
    parts = (
        graph.code,
        [constant.tolist() for constant in graph.buffers()],
        [(tensor.shape, tensor.dtype) for tensor in inputs],
        torch.__version__,
        sorted(torch.cpu.get_capabilities().items()),
        torch.get_num_threads(),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _captured(flat: Flat, inputs: list[Tensor]) -> Flat:
    """A CUDA graph: it replays the step's kernels on fixed buffers, with one launch."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # Libraries set themselves up on first use, which capture forbids.
            flat(inputs)
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph):
        outputs = flat(inputs)

    def replay(tensors: list[Tensor]) -> list[Tensor]:
        torch._foreach_copy_(inputs, tensors)
        graph.replay()
        return [output.clone() for output in outputs]

    return replay
