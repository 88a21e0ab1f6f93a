"""`train.init`: which network of a stored model a job starts from, or why it cannot."""

from collections.abc import Iterator
from pathlib import Path

from taskloom.core.data.findings import listed, quoted
from taskloom.core.episodes.known import Start
from taskloom.core.member import Member
from taskloom.core.model import Model
from taskloom.core.planning import defaults
from taskloom.core.problems import problem_of
from taskloom.spec.base import overlay
from taskloom.spec.data import STRING_KINDS, Schema
from taskloom.spec.errors import InputError, blaming
from taskloom.spec.experiment import Experiment

FIELD = "train.init"


def initial_model(spec: Experiment, content: bytes | None = None) -> Model | None:
    """From the `content` that a server stores, or else from the file that the spec names."""
    if spec.train.init is None:
        return None
    if content is None and not (path := Path(spec.train.init).expanduser()).is_file():
        raise InputError(f"there is no file {path}; download a model that is on a server", FIELD)
    with blaming(FIELD):
        return Model.load(path if content is None else content)


def start_of(model: Model | None) -> Start | None:
    if model is None:
        return None
    member = _network_of(model)
    return Start(member.network.learner.kind, member.coding.scaling, member.weights)


def starting_from(model: Model | None, spec: Experiment, schema: Schema) -> Experiment:
    """`spec`, with the stored network wherever it names none of its own."""
    if model is None:
        return spec
    for reason in _differences(model.info.example, schema):
        raise InputError(f"this model {reason}", FIELD)
    network, given = _network_of(model).network, spec.given()
    stored = network.model_dump(mode="json", include={"learner", "backbone"})
    if encoder := model.featuriser.text_encoder:
        stored["data"] = {"encoder": encoder}
    is_auto = spec.is_cross_validated and not schema.is_image
    if is_auto and defaults.network(spec, schema)["kind"] == network.learner.kind:
        del stored["learner"]  # `auto` has one like it among its members.
    started = Experiment.parse(overlay(stored, given))
    if "learner" in stored and (
        not started.learner or started.learner.kind != network.learner.kind
    ):
        kind = network.learner.kind
        raise InputError(f"this model's network is {kind}; leave learner out, or name that", FIELD)
    if started.backbone != network.backbone:
        raise InputError(f"this model's backbone is {stored['backbone']}; leave yours out", FIELD)
    if encoder and started.data.encoder != encoder:
        raise InputError(f"this model reads text with {encoder}; leave data.encoder out", FIELD)
    return started


def _network_of(model: Model) -> Member:
    """The last, which in `auto` is the one that the spec described."""
    if not (member := model.members[-1]).network.learner.takes_steps:
        kind = member.network.learner.kind
        raise InputError(f"this model is a {kind}, which has no network to train further", FIELD)
    return member


def _differences(stored: Schema, own: Schema) -> Iterator[str]:
    if stored.problem != own.problem:
        yield f"is for {stored.problem}, but the data is for {own.problem}"
    if _inputs(stored) != _inputs(own):
        yield f"takes {listed(_inputs(stored))}, but the data has {listed(_inputs(own))}"
    for old, new in zip(stored.columns, own.columns, strict=True):
        if old.categories != new.categories:
            had = f"has {listed(old.categories)} as {quoted(old.name)}"
            yield f"{had}, but the data has {listed(new.categories)}"
        if len(units := {c.notation.unit for c in (old, new) if c.notation} - {None, ""}) > 1:
            yield f"and the data have {quoted(old.name)} in different units: {listed([*units])}"
    old_labels, labels = (c.categories if (c := s.target_column) else [] for s in (stored, own))
    # Two labels are a negative and a positive, whatever they are called.
    if old_labels != labels and not problem_of(stored).metric == problem_of(own).metric == "auroc":
        yield f"has the labels {listed(old_labels)}, but the data has {listed(labels)}"


def _inputs(schema: Schema) -> list[str]:
    """A column of molecules or text may go by any name."""
    named = [
        c.kind if c.kind in STRING_KINDS else f"{c.name.lower()} ({c.kind})" for c in schema.columns
    ]
    return named or [f"images of shape {schema.shape}"]
