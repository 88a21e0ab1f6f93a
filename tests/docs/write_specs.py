"""Writes the reference part of docs/specs.md from the spec's models."""

import json
import re
from pathlib import Path

from benchmarks.pages import markdown, publish
from taskloom.core.planning import resolve
from taskloom.spec import methods
from taskloom.spec.comparisons import ComparisonSpec
from taskloom.spec.data import Data, Split
from taskloom.spec.experiment import Episode, Evaluate, Experiment, Train
from tests.core.samples import lines, pictures, spec_for
from tests.methods.small import classes

PAGE = Path(__file__).parents[2] / "docs" / "specs.md"
SECTIONS = {
    "data": Data,
    "data.split": Split,
    "episode": Episode,
    "learner": methods.LearnerSpec,
    "backbone": methods.BackboneSpec,
    "augment": methods.AugmentSpec,
    "regularizers": methods.RegularizerSpec,
    "train": Train,
    "evaluate": Evaluate,
}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
TYPES = {
    "string": "text",
    "integer": "whole number",
    "boolean": "true or false",
    "object": "section",
}


def defaults():
    """What a spec with only `data` resolves to, for each kind of data."""
    kinds = {"Regression": lines(), "Classes, table": classes((20,)), "Classes, images": pictures()}
    specs = {
        kind: resolve(spec_for(dataset), dataset).model_dump(mode="json")
        for kind, dataset in kinds.items()
    }
    for section in ("learner", "backbone", "augment", "train"):
        keys = dict.fromkeys(key for spec in specs.values() for key in spec[section])
        for key in sorted(keys, key=lambda key: key != "kind"):
            values = {kind: _shown(spec[section].get(key, "")) for kind, spec in specs.items()}
            if key != "chunk":
                yield {"Key": f"`{section}.{key}`", **values}


def reference():
    yield from ("### Top level", *_table(Experiment))
    for name, section in SECTIONS.items():
        yield from ("", f"### `{name}`")
        if isinstance(section, type):
            yield from ("", section.__doc__, *_table(section))
            continue
        described = {}
        for kind, model in methods.by_kind(section).items():
            yield from ("", f"#### `kind: {kind}`", "", model.__doc__)
            yield from _method_keys(model, kind, described)
    yield from ("", "### A comparison", *_table(ComparisonSpec))


def _method_keys(model, kind, described):
    """Keys that come from a shared base are described under the first method that has them."""
    (base,) = model.__bases__
    first = described.setdefault(base, kind)
    if base.model_fields and first != kind:
        yield from ("", f"It has the {_names(base.model_fields)} of `{first}`.")
    yield from _table(model, {"kind", *(base.model_fields if first != kind else ())})


def _names(keys):
    *rest, last = (f"`{key}`" for key in keys)
    return f"{', '.join(rest)} and {last}" if rest else last


def _table(model, left_out=()):
    schemas = model.model_json_schema()["properties"]
    return markdown(
        {
            "Key": f"`{key}`",
            "Takes": _takes(schemas[key]),
            "Default": _default(field),
            "Meaning": " ".join((field.description or "").split()),
        }
        for key, field in model.model_fields.items()
        if key not in left_out
    )


def _default(field):
    if field.is_required():
        return "Required"
    value = field.get_default(call_default_factory=True)
    is_explained = re.search("Default:|The default", field.description or "")
    return "" if value is None or is_explained or hasattr(value, "model_dump") else _shown(value)


def _shown(value):
    return "" if value == "" else f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _takes(schema):
    if "anyOf" in schema:
        return "; or ".join(_takes(each) for each in schema["anyOf"])
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{choice}`" for choice in choices)
    kind = schema.get("type", "object")
    if kind == "array":
        return "two numbers" if "prefixItems" in schema else f"list: {_takes(schema['items'])}"
    bounds = [f"{sign} {schema[key]:,.19g}" for key, sign in BOUNDS.items() if key in schema]
    return f"{TYPES.get(kind, kind)} {', '.join(bounds)}".strip()


PARTS = {"defaults": lambda: markdown(defaults()), "reference": reference}

if __name__ == "__main__":
    for part, write in PARTS.items():
        publish(PAGE.name, part, write())
