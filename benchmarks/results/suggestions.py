"""Ten rounds of `suggest` on held-out tasks, beside chance and a process that knows no other."""

import json
import warnings

import numpy as np
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from benchmarks.pages import verdict
from benchmarks.results.assays import Measured, dataset_of, trained
from benchmarks.results.study import DATA
from taskloom.core.features.scaling import Scaling
from taskloom.core.model import Model
from taskloom.core.planning import resolve
from taskloom.spec.experiment import Experiment

SETS = ("svm_tuning", "buchwald_yield", "arylation_yield")
FIRST, ROUNDS, STARTS = 2, 10, 3
RANDOM_TRIES = 200


def by_lone_process(x, rows, y, left):
    """Expected improvement, with the kernel's settings fitted to the task's own rows."""
    kernel = ConstantKernel() * Matern(x.shape[1] ** 0.5, (0.3, 30), nu=2.5)
    process = GaussianProcessRegressor(kernel + WhiteKernel(0.01, (1e-4, 1)), normalize_y=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mean, std = process.fit(x[rows], y).predict(x[left], return_std=True)
    z = (mean - y.max()) / std
    return np.argmax(std * (z * norm.cdf(z) + norm.pdf(z)))


def regret(y, rows):
    """How far the best so far is from the task's best, over its range, averaged over the rounds."""
    return (y.max() - np.maximum.accumulate(y[rows])[FIRST:]).mean() / np.ptp(y)


def searched(choose, x, y, first):
    rows = list(first)
    for _ in range(ROUNDS):
        left = np.setdiff1d(np.arange(len(y)), rows)
        rows.append(left[choose(x, rows, y[rows], left)])
    return regret(y, rows)


def regrets(model, x, scaled, y, rng):
    def by_model(x, rows, y, left):
        return model.suggest(x[rows], y, x[left]).rows[0]

    first, rest = np.split(rng.permutation(len(y)), [FIRST])
    chance = [regret(y, [*first, *rng.permutation(rest)[:ROUNDS]]) for _ in range(RANDOM_TRIES)]
    lone = searched(by_lone_process, scaled, y, first)
    return searched(by_model, x, y, first), np.mean(chance), lone


def rows():
    index = json.loads((DATA / "regression" / "index.json").read_text())
    for name in SETS:
        data = {"path": f"regression/{name}.csv", **index[name]["roles"]}
        spec, dataset = {"data": data | {"split": {"test": 0.3}}}, dataset_of(data)
        model, rng = Model.load(trained(spec)[1]), np.random.default_rng(0)
        scaled = Scaling.fit(dataset.schema, dataset.x).inputs(dataset.x).numpy()
        tested = resolve(Experiment.parse(spec), dataset).data.split.test
        tasks = [own for task in tested if np.ptp(dataset.y[own := dataset.rows_of([task])])]
        found = [
            regrets(model, dataset.x[own], scaled[own], dataset.y[own], rng)
            for own in tasks * STARTS
        ]
        own, chance, lone = np.mean(found, 0)
        yield {
            "Data": f"`{name}`",
            "Test tasks": str(len(tasks)),
            "`suggest`": f"{own:.3f}",
            "Random": f"{chance:.3f}",
            "A lone process": f"{lone:.3f}",
            "Target": verdict("Half of random, and ahead", own <= chance / 2 and own < lone),
        }


TABLES = {"suggestions": Measured(rows)}
