"""Up-sampling from few tasks, for one network on its defaults but for the stated budget."""

import numpy as np

from benchmarks.pages import verdict
from benchmarks.results.study import Study, Table, data, gain, shown, shown_gain

IMAGE_STEPS = 2000
# Stated whole, so that it gets no crops, pairs or pooled features, and only the augmenter varies.
PLAIN_CONV4 = {"kind": "conv4", "filters": 32, "norm": "batch"}
COUNTS = (6, 12, 25, 50)
DEFAULT = {"none": {"augment": {"kind": "none"}}, "atu": {}}
PARTS = DEFAULT | {"tu": {"augment": {"kind": "tu"}}, "cm": {"regularizers": [{"kind": "cm"}]}}
RIVALS = DEFAULT | {"mlti": {"augment": {"kind": "mlti", "cutmix": 0.5}}}
RESIDUAL = {"residual": {"augment": {"kind": "atu", "upsampler": "residual"}}}
# Training and validation tasks or classes, where they are not 12 and 20.
SPLITS = {
    "sine": (12, 12),
    "mouse_cortex_cells": (12, 9),
    "office31": (12, 13),
    "isic": (4, []),
}
TABLES_OF_CLASSES = ("plant_leaves", "mouse_cortex_cells")
IMAGES = ("omniglot", "cifar100", "caltech101", "isic", "office31")
# The least gain, in points of accuracy.
GAINS = {"omniglot": 14, "isic": 5}
GAINS |= dict.fromkeys(("cifar100", "caltech101"), 4.3)


def study(name, variants=DEFAULT, title=None, count=None, **sections):
    train, validation = SPLITS.get(name, (12, 20))
    base = {"data": data(name, count or train, validation)}
    base["learner"] = {"kind": "r2d2" if name == "sine" else "protonet"}
    if name != "sine":
        base["episode"] = {"ways": 2 if name == "isic" else 5, "shots": 1}
    if name in IMAGES and "backbone" not in sections:
        base |= {"backbone": PLAIN_CONV4, "train": {"steps": IMAGE_STEPS}}
    return Study(title or name, base | sections, variants)


def improvement(compared, variant):
    return gain(compared, variant).mean


def scores(study):
    compared = study.compared()
    return {
        "No augmentation": shown(compared.metric, compared.variants["none"].mean),
        "Default (ATU)": shown(compared.metric, compared.variants["atu"].mean),
        "Change": shown_gain(compared, "atu"),
    }


def best_baseline(compared):
    return max(compared.baselines.values())


def target_rows(study):
    compared = study.compared()
    improved = improvement(compared, "atu")
    lead = compared.variants["atu"].mean - best_baseline(compared)
    targets = []
    if least := GAINS.get(study.title):
        targets.append(verdict(f"+{least}", improved >= least))
    else:
        targets.append(verdict("at most 1 worse", improved >= -1))
    if study.title in TABLES_OF_CLASSES:
        targets.append(verdict("beat every baseline", lead > 0))
    yield {
        "Data": study.title,
        **scores(study),
        "Best baseline": shown(compared.metric, best_baseline(compared)),
        "Target": "; ".join(targets),
    }


def rival_rows(study):
    compared = study.compared()
    gains = {name: improvement(compared, name) for name in compared.differences}
    own, rival = gains.pop("atu"), max(gains.values())
    has_residual = "residual" in gains
    yield {
        "Data": study.title,
        "Default (ATU)": shown_gain(compared, "atu"),
        "MLTI": shown_gain(compared, "mlti"),
        "ATU with `residual`": shown_gain(compared, "residual") if has_residual else "not run",
        "Target": verdict("twice either gain", own >= 2 * rival)
        if has_residual
        else verdict("ahead of MLTI", own > rival),
    }


def part_rows(study):
    steps = {"TU, over none": ("tu", "none"), "ATU, over TU": ("atu", "tu")}
    steps["ATU and CM, over ATU"] = ("cm", "atu")
    changes = {title: shown_gain(study.compared(old), new) for title, (new, old) in steps.items()}
    yield {"Data": study.title, **changes}


def count_rows(study):
    yield {
        "Data": study.title,
        "Tasks": f"{study.base['data']['split']['train']:,}",
        **scores(study),
    }


def quality_rows(study):
    reports = [result.quality.model_dump() for result in study.results()["atu"]]
    means = {key.title(): f"{np.mean([each[key] for each in reports]):.2f}" for key in reports[0]}
    yield {"Data": study.title, **means}


def pretrained_rows(study):
    compared = study.compared()
    own, nearest = compared.variants["atu"].mean, compared.baselines["nearest_mean"]
    yield {
        "Data": study.title,
        **scores(study),
        "Nearest mean": shown("accuracy", nearest),
        "Target": f"{verdict('70', own >= 0.7)}; {verdict('not below it', own >= nearest)}",
    }


def studies(names, variants=DEFAULT):
    return [study(name, variants) for name in names]


TABLES = {
    "classes": Table(studies(TABLES_OF_CLASSES + IMAGES), target_rows),
    "rivals": Table(
        [study("omniglot", RIVALS | RESIDUAL), *studies(("cifar100", "caltech101"), RIVALS)],
        rival_rows,
    ),
    "parts": Table(studies(("mouse_cortex_cells", "omniglot", "caltech101"), PARTS), part_rows),
    "counts": Table([study("omniglot", count=count) for count in COUNTS], count_rows),
    "sine_counts": Table([study("sine", count=count) for count in (6, 12, 50)], count_rows),
    "quality": Table(studies(TABLES_OF_CLASSES + IMAGES), quality_rows),
    "pretrained": Table([study("cifar100", backbone={"kind": "pretrained"})], pretrained_rows),
}
