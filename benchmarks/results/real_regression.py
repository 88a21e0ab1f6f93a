"""The default job on real regression sets, as an outside scorer sees it, beside its peers."""

import json
import subprocess
import sys

import numpy as np
from scipy.stats import gmean

from benchmarks.pages import verdict
from benchmarks.results.study import DATA, RUNS

SCORER = DATA.parent / "tools" / "score_regression.py"
SETS = DATA / "regression"
SPLITS = (0, 1)
PEERS = {
    "mixed_model": "Mixed model",
    "gpboost": "GPBoost",
    "boosting_then_gp": "Boosting, then GP",
    "trial_gp": "Two-level GP",
}


def scored(folder, *options):
    """By set and split. The scorer keeps each finished run in the folder, so it resumes."""
    out = RUNS / folder
    command = [sys.executable, SCORER, *options, "--out", out, "--splits", *map(str, SPLITS)]
    subprocess.run(command, check=True)
    return {path.name.rsplit(".", 2)[0]: json.loads(path.read_text()) for path in out.iterdir()}


def by_set(own, reference):
    """Each method's squared error over that of version 0.1.0."""
    errors = {
        case: {"Taskloom": own[case]["random"]["mse"]}
        | {title: reference[case][peer] for peer, title in PEERS.items()}
        for case in sorted(own)
    }
    sets = {}
    for case in errors:
        sets.setdefault(case.split(".")[0], []).append(case)
    return {
        name: {
            title: gmean(
                [errors[c][title] / reference[c]["released"]["random"]["mse"] for c in cases]
            )
            for title in errors[cases[0]]
        }
        for name, cases in (sets | {"**All**": list(errors)}).items()
    }


def figures(own, ordered, reference):
    """A row for each figure that has a target."""
    old = {case: each["released"] for case, each in reference.items()}

    def ratio(runs, part, key):
        return gmean([run[part][key] / old[case][part][key] for case, run in runs.items()])

    def covered(runs, part):
        return np.mean([run[part]["coverage"] for run in runs.values() if part in run])

    def kept_promises(runs):
        ends = np.array([(*run["promised"], run["random"]["mse"]) for run in runs.values()]).T
        return np.mean((ends[0] <= ends[2]) & (ends[2] <= ends[1]))

    worst = max(each["Taskloom"] for each in by_set(own, reference).values())
    yield from (
        _ratio("Squared error", ratio(own, "random", "mse"), 0.68),
        _ratio("The same, on the worst set", worst, 1.1),
        _ratio("Interval score", ratio(own, "random", "interval_score"), 0.8),
        _ratio("Squared error of forecasts, with `order`", ratio(ordered, "forecast", "mse"), 0.5),
    )
    random, forecast = covered(old, "random"), covered(old, "forecast")
    yield from (
        _share("90% intervals hold", covered(own, "random"), random, 0.86, 0.94),
        _share("The same, on forecasts", covered(own, "forecast"), forecast, 0.75),
        _share("The same, with `order`", covered(ordered, "forecast"), None, 0.83),
        _share("The result's 95% interval holds", kept_promises(own), kept_promises(old), 0.85),
    )


def _ratio(title, value, most):
    target = verdict(f"at most {most}", value <= most)
    return {"Figure": title, "Version 0.1.0": "1", "Now": f"{value:.3f}", "Target": target}


def _share(title, value, before, least, most=None):
    wanted = f"{least:.0%} to {most:.0%}" if most else f"at least {least:.0%}"
    return {
        "Figure": title,
        "Version 0.1.0": f"{before:.0%}" if before else "",
        "Now": f"{value:.0%}",
        "Target": verdict(wanted, least <= value <= (most or 1)),
    }


class RealRegression:
    def work(self):
        return None, []

    def rows(self):
        reference = json.loads((SETS / "reference.json").read_text())
        own, ordered = scored("default"), scored("ordered", "--ordered")
        yield from figures(own, ordered, reference)
        for name, ratios in by_set(own, reference).items():
            yield {"Data": name} | {title: f"{value:.2f}" for title, value in ratios.items()}


TABLES = {"default": RealRegression()}
