"""From a table of 40 assays with 25 readings each to a forecast, with its band, for a new assay.

taskloom serve &
python examples/assays.py                  # makes up a table
python examples/assays.py mine.xlsx --task assay --target response --order hours
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from taskloom.sdk import Client

CHART_WIDTH = 40


def write_sample(path: Path) -> Path:
    """A signal that rises to a plateau, each assay with its own height and rate."""
    random = np.random.default_rng(0)
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["assay", "hours", "buffer", "response"])
        for assay in range(40):
            buffer = random.choice(["tris", "hepes"])
            plateau = random.uniform(60, 120)
            rate = random.uniform(0.1, 0.2) * (1.5 if buffer == "tris" else 1)
            for hours in range(25):
                response = random.normal(plateau * (1 - np.exp(-rate * hours)), 2)
                table.writerow([f"{assay:03}", hours, buffer, f"{response:.1f}"])
    return path


def chart(lower: np.ndarray, upper: np.ndarray, measured: np.ndarray) -> list[str]:
    """A line for each row, such as `[---o-]`: the band, and where the measurement fell."""
    values = np.stack([lower, upper, measured], 1)
    places = np.interp(values, (values.min(), values.max()), (0, CHART_WIDTH)).round().astype(int)
    lines = []
    for start, end, found in places:
        marks = ["-" if start < place < end else " " for place in range(CHART_WIDTH + 1)]
        marks[start], marks[end], marks[found] = "[", "]", "o"
        lines.append("".join(marks).rstrip())
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", nargs="?", type=Path, help="CSV, TSV, Parquet or xlsx")
    parser.add_argument("--task", default="assay", help="the column that names each assay")
    parser.add_argument("--target", default="response", help="the column to predict")
    parser.add_argument("--order", default="hours", help="the column to forecast along")
    parser.add_argument("--steps", type=int, help="most training steps of each network")
    options = parser.parse_args()
    client = Client()

    table = options.table or write_sample(Path("out/assays.csv"))
    dataset = client.upload(table, task=options.task, target=options.target)
    print(
        f"{dataset.summary.rows} rows in {dataset.summary.tasks} assays",
        *dataset.warnings,
        sep="\n",
    )

    spec = {
        "data": {"dataset": dataset.id, "split": {"test": 0.2}},
        "episode": {"order": options.order},  # Early rows in, later rows out.
        "train": {"steps": options.steps} if options.steps else {},
    }
    job = client.submit(spec).wait(timeout=3600)
    print(job.result.verdict)

    # An assay that training never saw stands in for your next one. Rows may also be a data frame,
    # or dicts such as {"hours": 12, "buffer": "tris"}.
    [assay] = job.tasks("test", count=1)
    inputs = [column.name for column in dataset.summary.example.columns]
    when = assay.query.x[:, inputs.index(job.spec.episode.order)]
    when, rows = np.unique(when, return_index=True)
    ahead = client.predict(job.model, assay.support.x, assay.support.y, assay.query.x[rows])
    measured = assay.query.y[rows]

    print(f"\nA new assay, from {len(assay.support.y)} early rows. [--] is the 90% band:")
    for row, line in enumerate(chart(ahead.lower, ahead.upper, measured)):
        print(
            f"{options.order} {when[row]:<5g} forecast {ahead.y[row]:6.4g} "
            f"({ahead.lower[row]:6.4g} to {ahead.upper[row]:6.4g})  "
            f"measured {measured[row]:6.4g}  {line}"
        )


if __name__ == "__main__":
    main()
