import pytest

from taskloom.core.planning import resolve
from taskloom.spec.experiment import Experiment
from taskloom.spec.presets import PRESETS
from tests.methods.small import classes

IMAGE = (16, 16, 1)
# Each set's classes, and the preset's split.
LAYOUTS = {
    "mini_imagenet": (IMAGE, 100, (64, 16, 20)),
    "mini_imagenet_s": (IMAGE, 100, (12, 16, 20)),
    "tiered_imagenet": (IMAGE, 608, (351, 97, 160)),
    "isic": (IMAGE, 8, (4, 0, 4)),
    "dermnet_s": (IMAGE, 203, (30, 15, 158)),
    "tabula_muris": ((20,), 124, (57, 30, 37)),
    "office31": (IMAGE, 31, (20, 5, 6)),
}
ROWS = [
    {},
    {"augment": {"kind": "atu"}},
    {"learner": {"kind": "meta_sgd"}, "augment": {"kind": "mlti"}},
    {"learner": {"kind": "r2d2"}, "regularizers": [{"kind": "cm"}]},
]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("row", ROWS, ids=["maml", "atu", "mlti", "cm"])
def test_a_preset_resolves_on_data_of_its_layout(preset, row):
    given, dataset = {"preset": preset} | row, None
    if preset != "sine":
        shape, count, sides = LAYOUTS[preset]
        dataset = classes(shape, count, each=18, domains=3 if preset == "office31" else 0)
        given["data"] = {"dataset": "synthetic"}
    spec = resolve(Experiment.parse(given), dataset)
    assert resolve(spec, dataset) == spec
    assert spec.learner.kind == row.get("learner", {"kind": "maml"})["kind"]
    assert spec.episode.domain_shift == (preset == "office31")
    if spec.augment.kind == "atu":
        assert spec.augment.upsampler == ("residual" if dataset else "pointset")
    if dataset:
        split = spec.data.split
        assert (len(split.train), len(split.validation), len(split.test)) == sides
    if dataset and dataset.schema.is_image and "learner" not in row:
        assert spec.backbone.norm == "transductive"
