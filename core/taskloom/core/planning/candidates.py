"""The learners that `auto` cross-validates, each as a resolved spec of its own."""

from dataclasses import dataclass

from taskloom.core.planning import defaults
from taskloom.spec.base import overlay
from taskloom.spec.data import Schema
from taskloom.spec.experiment import Experiment
from taskloom.spec.methods import Upsampling

OTHERS = {
    "regression": {"gp": "none", "attention": "stretch"},
    "classification": {"whitened_mean": "none"},
    "shared_labels": {"fixed_kernel": "none"},
}
"""The candidates beside the network, each with its augmenter."""
FOR_MOLECULES = {"fixed_kernel": "none"}
"""Untrained, since training on a few unrelated assays is worse than none."""
FOLD_WARMUP_SHARE = 0.25
"""A fold's up-sampler only feeds its network. The one that is stored gets the whole warm-up."""


@dataclass(frozen=True)
class Candidate:
    spec: Experiment
    stops_early: bool
    """If so, it gives up some of a fold's known tasks for validation."""
    twin_of: str | None = None
    """The candidate that this one is, but for the generated tasks. Only one of the two is kept."""


def network_spec(spec: Experiment, schema: Schema) -> Experiment:
    """The member that the spec's `backbone`, `augment`, `regularizers` and `train` describe."""
    return Experiment.parse(spec.given() | {"learner": defaults.network(spec, schema)})


def candidates(spec: Experiment, schema: Schema) -> dict[str, Candidate]:
    """By kind. The first is fitted at once, and so is the quickest to try a setting on."""
    network, found = network_spec(spec, schema).given(), {}
    if isinstance(spec.augment, Upsampling):
        network["augment"]["warmup"] = round(FOLD_WARMUP_SHARE * spec.augment.warmup)
    others = FOR_MOLECULES if defaults.has_molecules(schema) else OTHERS[schema.problem]
    for kind, augment in others.items():
        plain = {"learner": {"kind": kind}, "augment": {"kind": augment}, "regularizers": []}
        own = overlay(network | plain, defaults.BY_LEARNER.get((kind, schema.problem), {}))
        own["train"] |= {"steps": min(own["train"]["steps"], spec.train.steps), "compile": "never"}
        if spec.train.init:  # These start afresh.
            own["train"]["lr"] = (
                defaults.GENTLER * defaults.for_methods(spec, schema)["train"]["lr"]
            )
        found[kind] = Candidate(Experiment.parse(own), stops_early=False)
    kind = network["learner"]["kind"]
    if spec.augment.kind != "none":
        twin = Experiment.parse(network | {"augment": {"kind": "none"}})
        found[f"{kind}_on_real_tasks"] = Candidate(twin, stops_early=True, twin_of=kind)
    return found | {kind: Candidate(Experiment.parse(network), stops_early=True)}
