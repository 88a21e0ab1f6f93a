"""Made-up assays on real molecules: two groups on either side of a benzene ring."""

import csv
from itertools import product

import numpy as np

LEFT = ["C", "CC", "CO", "CCO", "Cl", "Br", "F", "FC(F)(F)", "N#C", "CN(C)", "C1CC1", "CS"]
RIGHT = ["O", "N", "C(=O)O", "C(=O)N", "S(N)(=O)=O", "N2CCOCC2", "c2ccncc2", "NC(C)=O", "CO", "CN"]
SMILES = [f"{left}c1ccc({right})cc1" for left, right in product(LEFT, RIGHT)]


def potency(seed, shared=1.0):
    """Of each of `SMILES`: every group adds an amount, part of which all assays agree on."""
    common, own = (np.random.default_rng(each).normal(size=22) for each in (10_000, seed))
    effects = shared * common + 0.6 * own
    return 6 + np.add.outer(effects[: len(LEFT)], effects[len(LEFT) :]).ravel() / 2


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_molecules(path, assays=12, rows=50, first=0):
    """With `pIC50`, and `outcome`, which is `active` for the most potent quarter."""
    table = []
    for assay in range(first, first + assays):
        values = potency(assay)
        for at in np.random.default_rng(assay).permutation(len(SMILES))[:rows]:
            outcome = "active" if values[at] > np.quantile(values, 0.75) else "inactive"
            table.append([f"assay {assay}", SMILES[at], round(values[at], 3), outcome])
    return write_table(path, ["assay", "smiles", "pIC50", "outcome"], table)


def write_screens(path, tasks=12, rows=80, labels=(0, 1), seed=0):
    """Two inputs. The last label is rare, and lies at high `x1`, by a cut that varies."""
    rng, table = np.random.default_rng(seed), []
    for task in range(tasks):
        x, slope, cut = rng.normal(size=(rows, 2)), rng.normal(0, 0.7), rng.normal(1.4, 0.4)
        score = x[:, 0] + slope * x[:, 1] + rng.normal(0, 0.4, rows)
        places = np.digitize(score, [-0.3, cut][3 - len(labels) :])
        table += [[task, *row.round(3), labels[at]] for row, at in zip(x, places, strict=True)]
    return write_table(path, ["screen", "x1", "x2", "hit"], table)


POTENCY = {"task": "assay", "target": "pIC50", "ignore": ["outcome"]}
OUTCOME = {"task": "assay", "label": "outcome", "ignore": ["pIC50"]}
HIT = {"task": "screen", "label": "hit"}
