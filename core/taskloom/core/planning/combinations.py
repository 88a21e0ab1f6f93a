"""Refuse a combination of methods that makes no sense or would do nothing, with the reason."""

from collections.abc import Iterator
from itertools import chain

from taskloom.core.planning import defaults
from taskloom.core.problems import problem_of
from taskloom.spec import methods
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment

Conflict = tuple[str, str]
LEARNERS: dict[str, type[methods.Learner]] = methods.by_kind(methods.LearnerSpec)
BACKBONES: dict[str, type[methods.Backbone]] = methods.by_kind(methods.BackboneSpec)
UPSAMPLERS = {
    "regression": ("process", "function", "pointset"),
    "classification": ("transform", "residual"),
    "shared_labels": ("relabel",),
}
CHANGE_INPUTS = (*defaults.MIXES, "meta_maxup", "stretch")
USE_GRADIENTS = "use maml, meta_sgd or anil"
NEED_SECOND_ORDER = {
    "cm": "to first order the two fits differ by a constant",
    "meta_dropout": "its noise is learned through the inner gradient",
}


def check_combination(spec: Experiment, schema: Schema) -> None:
    for field, reason in chain(
        _with_data(spec, schema),
        _with_molecules(spec, schema),
        _with_learner(spec, schema),
        _with_pixels(spec, schema),
    ):
        raise InputError(reason, field)


def _with_data(spec: Experiment, schema: Schema) -> Iterator[Conflict]:
    if spec.learner and schema.problem not in spec.learner.problems:
        fitting = (k for k, each in LEARNERS.items() if schema.problem in each.problems)
        remedy = f"use one of {', '.join(fitting)}"
        yield "learner.kind", f"{spec.learner.kind} is not for {schema.problem}; {remedy}"
    if schema.is_image != spec.backbone.takes_images:
        kinds = (k for k, each in BACKBONES.items() if each.takes_images == schema.is_image)
        remedy = f"use {' or '.join(kinds)} for {'images' if schema.is_image else 'a table'}"
        yield "backbone.kind", f"{spec.backbone.kind} does not fit this data; {remedy}"
    if spec.learner and not spec.learner.takes_pixels and isinstance(spec.backbone, methods.Conv4):
        yield "learner.kind", f"{spec.learner.kind} is for tables and pretrained features"
    is_pointset = getattr(spec.augment, "upsampler", None) == "pointset"
    if spec.episode.order is not None and is_pointset:
        yield "augment.upsampler", "pointset cannot keep episode.order; use process"
    if isinstance(spec.backbone, methods.Conv4) and min(schema.shape[:2]) < 16:
        yield "backbone.kind", "conv4 needs images of at least 16 pixels a side"
    if isinstance(spec.augment, methods.Stretch) and problem_of(schema).categorical:
        yield "augment.kind", "stretch is for regression; use atu"
    data, allowed = str(schema.problem), UPSAMPLERS[schema.problem]
    if schema.string_places:
        data, allowed = "molecules and text, which cannot be made up", ("relabel",)
    if isinstance(spec.augment, methods.Upsampling) and spec.augment.upsampler not in allowed:
        yield "augment.upsampler", f"for {data}, use {' or '.join(allowed)}"


def _with_molecules(spec: Experiment, schema: Schema) -> Iterator[Conflict]:
    if not defaults.has_molecules(schema):
        return
    if spec.learner and not spec.learner.takes_molecules:
        yield "learner.kind", f"{spec.learner.kind} takes no molecules; use fixed_kernel"
    if spec.augment.kind in CHANGE_INPUTS:
        yield "augment.kind", f"{spec.augment.kind} changes inputs, which molecules do not allow"
    if getattr(spec.backbone, "identity", False):
        yield "backbone.identity", "it is not for molecules; leave it out"
    if spec.train.compile == "always":
        yield "train.compile", "a step on molecules changes its size, so it cannot be compiled"


def _with_pixels(spec: Experiment, schema: Schema) -> Iterator[Conflict]:
    learner, crop = spec.learner, spec.train.crop
    singles, ramp = (getattr(spec.augment, key, 0) for key in ("singles", "ramp"))
    is_pooled = getattr(spec.backbone, "readout", None) == "pooled"
    if not isinstance(spec.backbone, methods.Conv4):
        given = {"train.crop": crop, "augment.singles": singles, "augment.ramp": ramp}
        yield from ((key, "it is for conv4 alone; leave it out") for key in given if given[key])
    if is_pooled and getattr(learner, "metric", None) != "cosine":
        yield "backbone.readout", "pooled is for protonet with metric: cosine; use last"
    if learner and learner.has_inner_gradient:
        fixed = f"{learner.kind} trains a head of one size"
        if singles:
            yield "augment.singles", f"{fixed}, and these tasks have many ways; leave it out"
        if crop and crop < max(schema.shape[:2]):
            yield "train.crop", f"{fixed}; use the pictures' own {max(schema.shape[:2])} pixels"
    has_dropout = any(each.kind == "meta_dropout" for each in spec.regularizers)
    if has_dropout and (is_pooled or getattr(learner, "pairs", False)):
        yield "regularizers", "meta_dropout needs learner.pairs: false and backbone.readout: last"


def _with_learner(spec: Experiment, schema: Schema) -> Iterator[Conflict]:
    learner, kinds = spec.learner, [each.kind for each in spec.regularizers]
    problem = problem_of(schema)
    if learner and learner.reads_inputs and spec.augment.kind in defaults.MIXES:
        yield "augment.kind", f"{learner.kind} compares the inputs, which a mix passes by; use atu"
    if len(set(kinds)) < len(kinds):
        yield "regularizers", "each kind may appear once"
    if learner is None:
        if not isinstance(spec.augment, methods.Tu):
            yield "augment.kind", "without a learner, only tu has anything to fit"
        if kinds:
            yield "regularizers", "there is no learner to regularize"
    elif not learner.fits_weights:
        if kinds:
            yield "regularizers", f"{learner.kind} adapts no weights to regularize; leave them out"
        if not learner.takes_steps and spec.augment.kind not in ("none", "tu", "atu"):
            yield "augment.kind", f"{learner.kind} learns from real tasks alone; use none"
    elif not learner.has_inner_gradient:
        solved = f"{learner.kind} solves for its head"
        if spec.is_cross_validated:
            solved = "auto's network solves for its head"
        if "drop_grad" in kinds:
            yield "regularizers", f"{solved}, so drop_grad has no inner gradient; {USE_GRADIENTS}"
        if "taml" in kinds:
            yield "regularizers", f"{solved}, so taml has no unadapted model; {USE_GRADIENTS}"
        if isinstance(spec.augment, methods.MetaAug) and problem.categorical:
            yield "augment.kind", f"{solved}, so permuting labels changes nothing; {USE_GRADIENTS}"
    else:
        for kind, reason in NEED_SECOND_ORDER.items():
            if not learner.has_second_order and kind in kinds:
                remedy = "set first_order: false"
                yield "learner.first_order", f"{kind} needs second derivatives: {reason}; {remedy}"
        if learner.adapts_backbone and getattr(spec.backbone, "norm", None) == "batch":
            reason = "its statistics are fixed, and stop fitting once each task changes the filters"
            yield (
                "backbone.norm",
                f"{learner.kind} cannot use batch: {reason}; use group or transductive",
            )
        compares_tasks = "taml" in kinds and not problem.categorical
        for key, tasks in (("batch", spec.train.batch), ("chunk", spec.train.chunk)):
            if compares_tasks and tasks == 1:
                yield f"train.{key}", "taml compares the losses of several tasks; give 2 or more"
