"""Run the experiments behind docs/results.md, and write its tables. It resumes if stopped."""

import argparse
import multiprocessing

import torch

from benchmarks.pages import markdown, publish
from benchmarks.results import (
    assays,
    few_tasks,
    generated_tasks,
    mini_imagenet,
    papers,
    real_regression,
    suggestions,
)

TABLES = real_regression.TABLES | generated_tasks.TABLES | few_tasks.TABLES
TABLES |= mini_imagenet.TABLES | papers.TABLES
TABLES |= assays.TABLES | suggestions.TABLES


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.results", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)}; default: all")
    parser.add_argument("--processes", type=int, help="runs at once; default: one for each core")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}; choose from {', '.join(TABLES)}")
    # One thread a run, so that the figures do not depend on the number of cores.
    pool = multiprocessing.get_context("spawn").Pool(
        arguments.processes, torch.set_num_threads, [1]
    )
    with pool:
        for name in arguments.tables or TABLES:
            run, left = TABLES[name].work()
            for done, _ in enumerate(pool.imap_unordered(run, left), 1):
                print(f"{name}: {done} of {len(left)} runs", flush=True)
            lines = list(markdown(TABLES[name].rows()))
            print(*lines, sep="\n", flush=True)
            publish(getattr(TABLES[name], "page", "results.md"), name, lines)


if __name__ == "__main__":
    main()
