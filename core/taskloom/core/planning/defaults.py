"""The methods and settings for each kind of data, chosen on validation tasks."""

import math
from typing import Any

from taskloom.core.features import featuriser_for
from taskloom.core.problems import PROBLEMS, problem_of
from taskloom.spec import methods
from taskloom.spec.base import overlay
from taskloom.spec.data import Schema
from taskloom.spec.experiment import Experiment

type Partial = dict[str, Any]
type Form = tuple[str, str]
"""The problem, and whether the featuriser gives a table, images or molecules."""

MOLECULES: Partial = {
    "learner": {"kind": "deep_kernel"},
    "backbone": {"kind": "mlp", "hidden": [256]},
    "train": {"steps": 3000, "batch": 8, "lr": 1e-3, "validate_every": 50, "patience": 8},
    "evaluate": {"episodes": 400},  # Each needs a random forest of its own.
}
BY_DATA: dict[Form, Partial] = {
    ("regression", "table"): {
        "learner": {"kind": "r2d2"},
        "backbone": {"kind": "mlp", "activation": "silu"},
        "train": {"steps": 6000, "batch": 64, "lr": 3e-3, "validate_every": 100, "patience": 15},
    },
    ("classification", "table"): {
        "learner": {"kind": "protonet", "metric": "cosine"},
        "backbone": {"kind": "mlp", "hidden": [64], "identity": True},
        "train": {"steps": 2000, "batch": 8, "lr": 1e-3, "validate_every": 25, "patience": 20},
    },
    ("shared_labels", "table"): {
        "learner": {"kind": "deep_kernel"},
        "backbone": {"kind": "mlp", "activation": "silu"},
        "train": {"steps": 2000, "batch": 16, "lr": 3e-3, "validate_every": 50, "patience": 10},
    },
    **{(problem, "molecules"): MOLECULES for problem in PROBLEMS},
    ("classification", "images"): {
        "learner": {"kind": "protonet", "metric": "cosine"},
        "backbone": {"kind": "conv4"},
        "train": {"steps": 3000, "batch": 2, "lr": 2e-3, "validate_every": 100, "patience": 8},
    },
}
BY_GRADIENT: dict[Form, Partial] = {
    ("regression", "table"): {
        "learner": {"inner_steps": 1},
        "train": {"steps": 20_000, "batch": 16, "validate_every": 250},
    }
}
BY_LEARNER: dict[tuple[str, str], Partial] = {
    ("auto", "regression"): {"learner": {"kind": "auto"}, "train": {"steps": 1500, "patience": 5}},
    ("auto", "classification"): {"learner": {"kind": "auto"}, "train": {"steps": 1000}},
    ("auto", "shared_labels"): {
        "learner": {"kind": "auto"},
        "train": {"steps": 1000, "patience": 5},
    },
    ("attention", "regression"): {"train": {"steps": 1000, "batch": 32}},
}
UPSAMPLING: dict[Form, Partial] = {
    ("regression", "table"): {"upsampler": "process"},
    ("classification", "table"): {"upsampler": "transform", "stray": 2.0},
    ("classification", "images"): {"upsampler": "transform", "fraction": 0.6, "every": 10},
}
PROTONET_ON_PIXELS: Partial = {
    "learner": {"pairs": True},
    "train": {"steps": 4000, "lr": 3e-3, "average": 0.99, "validate_every": 250},
}
TRANSFORM_FOR_PROTONET: Partial = {"singles": 0.4, "ramp": 100, "every": 25}
LEAST_CROP, CROP_SHARE = 32, 0.4
GENTLER = 10
"""A stored network takes steps this many times smaller, so that it keeps what it knows."""
RELABEL: Partial = {"upsampler": "relabel"}
MIXES = ("meta_mix", "mlti")
# A cosine ignores a row's length, which with few inputs is much of what sets classes apart.
INPUTS_FOR_COSINE = 16
PAPER = {"fraction": 0.5, "relative_loss": False}
UPSAMPLERS: dict[str, Partial] = {
    "pointset": PAPER | {"loss_weight": 0.05, "similarity_weight": 0.05},
    "residual": PAPER | {"loss_weight": 0.5, "similarity_weight": 0.5, "warmup": 100},
    "process": {"fraction": 0.75, "every": 50, "warmup": 96, "stray": 2.0}
    | {"loss_weight": 0.2, "similarity_weight": 0.0},
    "function": {"fraction": 0.6, "every": 50, "warmup": 1500, "stray": 2.0},
    "transform": {"warmup": 0},
    "relabel": {"fraction": 0.3, "warmup": 0, "similarity_weight": 0.0},
}


def has_molecules(schema: Schema) -> bool:
    return any(column.kind == "molecule" for column in schema.columns)


def network(spec: Experiment, schema: Schema) -> Partial:
    """The learner for this data where there is only one. `auto` has it as a member."""
    rows = featuriser_for(schema, spec.backbone).planned_output()
    learner: Partial = BY_DATA[_form(rows)]["learner"]
    if learner["kind"] == "deep_kernel" and (spec.regularizers or spec.augment.kind in MIXES):
        return {"kind": "r2d2"}  # It has weights to regularize, and reads features alone.
    is_narrow = "metric" in learner and math.prod(rows.shape) < INPUTS_FOR_COSINE
    return learner | {"metric": "euclidean"} if is_narrow else learner


def for_methods(spec: Experiment, schema: Schema) -> Partial:
    """What to lay under the keys that the user gave."""
    rows = featuriser_for(schema, spec.backbone).planned_output()
    form = _form(rows)
    usual = RELABEL if schema.string_places else UPSAMPLING.get(form, RELABEL)
    augment = _augment(spec, form, usual)
    chosen = BY_DATA[form] | {"learner": network(spec, schema), "augment": augment}
    if spec.learner:
        chosen = overlay(chosen, BY_LEARNER.get((spec.learner.kind, form[0]), {}))
    if spec.learner and spec.learner.has_inner_gradient:
        learner = {"kind": spec.learner.kind, "inner_steps": 5, "inner_lr": 0.05}
        chosen = overlay(overlay(chosen, {"learner": learner}), BY_GRADIENT.get(form, {}))
    if spec.train.init:
        chosen = overlay(chosen, {"train": {"lr": chosen["train"]["lr"] / GENTLER}})
    if rows.is_image and spec.learner and spec.learner.adapts_backbone:
        chosen = overlay(chosen, {"backbone": {"norm": "group"}})
    return overlay(chosen, _on_pixels(spec, chosen, max(rows.shape))) if rows.is_image else chosen


def for_regularizers(spec: Experiment, schema: Schema) -> list[Partial]:
    """The paper's CM weight would swamp a scaled squared error, or the gap between class means."""
    kind = spec.learner and spec.learner.kind
    is_light = not problem_of(schema).categorical or kind in ("protonet", "auto")
    lighter = {"cm": {"weight": 0.01}} if is_light else {}
    return [lighter.get(each.kind, {}) | each.given() for each in spec.regularizers]


def _on_pixels(spec: Experiment, chosen: Partial, side: int) -> Partial:
    """Presets and stored specs state a whole conv4, and keep to what they say."""
    stated = spec.backbone.model_fields_set
    has_dropout = any(each.kind == "meta_dropout" for each in spec.regularizers)
    if (
        {"filters", "norm"} <= stated
        or has_dropout
        or not isinstance(spec.learner, methods.ProtoNet)
    ):
        return {}
    crop = min(side, max(LEAST_CROP, int(CROP_SHARE * side) // 8 * 8))
    backbone: Partial = {} if "filters" in stated else {"filters": 16, "widen": True}
    if (chosen["learner"] | spec.learner.given())["metric"] == "cosine":
        backbone["readout"] = "pooled"
    own = overlay(PROTONET_ON_PIXELS, {"backbone": backbone, "train": {"crop": crop}})
    is_transform = chosen["augment"].get("upsampler") == "transform"
    return own | {"augment": TRANSFORM_FOR_PROTONET} if is_transform else own


def _form(rows: Schema) -> Form:
    return rows.problem, "images" if rows.is_image else "molecules" if rows.slots else "table"


def _augment(spec: Experiment, form: Form, usual: Partial) -> Partial:
    given = spec.given().get("augment", {})
    kind = given.get("kind", "atu" if spec.learner and spec.learner.takes_steps else "tu")
    if kind == "meta_mix" and PROBLEMS[form[0]].categorical:
        return {"kind": kind, "concentration": 2.0}
    upsampler = given.get("upsampler", usual["upsampler"])
    settings = UPSAMPLERS[upsampler] | {"kind": kind, "upsampler": upsampler}
    if upsampler == usual["upsampler"]:
        settings |= usual
    known = {"tu": methods.Tu.model_fields, "atu": methods.Atu.model_fields}.get(kind, ["kind"])
    return {key: value for key, value in settings.items() if key in known}
