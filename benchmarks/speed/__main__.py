"""Time Taskloom beside its peers, and write the tables into docs/performance.md."""

import argparse
import pkgutil
import platform
import re
from importlib.metadata import version
from pathlib import Path

lazy import torch

from benchmarks.pages import markdown, publish
from benchmarks.speed.measuring import Bench

PAGE = "performance.md"
MODULES = {
    "sine": "training",
    "images": "training",
    "svm": "training",
    "upsampling": "training",
    "service": "serving",
    "growth": "growth",
    "scale": "scale",
}
ON_CUDA = {"cuda-steps": "steps", "cuda-jobs": "jobs"}
"""These run only when they are named, since they need a GPU."""
PARTS = {part: f"{module}:{part}" for part, module in MODULES.items()}
PARTS |= {part: f"on_cuda:{function}" for part, function in ON_CUDA.items()}
LIBRARIES = ("torch", "torchopt", "higher", "jax", "qpth")


def machine(bench, on_cuda):
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    used = (library for library in LIBRARIES if not (on_cuda and library == "jax"))
    libraries = ", ".join(f"{library} {version(library)}" for library in used)
    gpu = f"one {torch.cuda.get_device_name()}" if on_cuda else "no GPU"
    return [
        f"Measured on {name[1] if name else platform.machine()}, {bench.cores} cores, {gpu}, "
        f"with Python {platform.python_version()}, {libraries}."
    ]


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: the CPU's")
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    if ON_CUDA.keys() & arguments.parts and not torch.cuda.is_available():
        parser.error("torch finds no CUDA device on this machine")
    bench = Bench(arguments.quick)
    for part in arguments.parts or MODULES:
        described = machine(bench, part in ON_CUDA)
        print(f"\n{part}:", *described)
        rows = pkgutil.resolve_name(f"benchmarks.speed.{PARTS[part]}")(bench)
        lines = []
        for line in markdown(rows):
            print(line, flush=True)
            lines.append(line)
        if not bench.quick:
            publish(PAGE, part, lines)
            publish(PAGE, "cuda-machine" if part in ON_CUDA else "machine", described)


if __name__ == "__main__":
    main()
