import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from taskloom.core.data import Dataset
from taskloom.core.features import featuriser_for
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError
from taskloom.spec.methods import Pretrained

SPEC = Pretrained(kind="pretrained", size=56)
SMALL = np.random.default_rng(0).integers(0, 256, (4, 4, 4, 3), np.uint8)
IMAGES = np.stack([Image.fromarray(image).resize((32, 32)) for image in SMALL])
DATASET = Dataset(
    Schema(problem="classification", shape=[32, 32, 3]),
    IMAGES,
    None,
    np.array([1, 0, 1, 0]),
    ["a", "b"],
)


def embed(images, spec):
    return featuriser_for(DATASET.schema, spec)(images)


def test_features_match_the_models_own_pipeline():
    processor = transformers.BitImageProcessorPil.from_pretrained(
        SPEC.model, size={"shortest_edge": 56}, do_center_crop=False
    )
    network = transformers.AutoModel.from_pretrained(SPEC.model)
    expected = network(**processor(list(IMAGES), return_tensors="pt")).pooler_output
    features = torch.from_numpy(embed(IMAGES, SPEC))
    torch.testing.assert_close(features, expected, atol=1e-3, rtol=0)


def test_features_ignore_the_batch_and_grey_is_rgb():
    np.testing.assert_equal(embed(IMAGES[2:3], SPEC), embed(IMAGES, SPEC)[2:3])
    grey = IMAGES[:1, ..., :1]
    np.testing.assert_allclose(embed(grey, SPEC), embed(grey.repeat(3, -1), SPEC), atol=1e-3)


def test_only_what_is_new_is_computed(tmp_path):
    def work(dataset, spec=SPEC):
        return featuriser_for(dataset.schema, spec).dataset(dataset, tmp_path, "cpu")

    def computed(*arguments):
        return len(list(work(*arguments)))

    assert computed(DATASET) == 4
    with pytest.raises(StopIteration) as at_once:
        next(work(DATASET))
    table = at_once.value.value
    np.testing.assert_equal(table.x, embed(IMAGES, SPEC))
    assert table.schema.shape == [384]

    next(tmp_path.rglob("*.safetensors")).write_bytes(b"damaged")
    assert computed(DATASET) == 2
    assert computed(replace(DATASET, x=IMAGES[[0, 1, 2, 2]])) == 2
    assert computed(DATASET, Pretrained(kind="pretrained", size=28)) == 4


def test_pickled_weights_are_refused(tmp_path):
    config = transformers.Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    config.save_pretrained(tmp_path)
    transformers.BitImageProcessorPil().save_pretrained(tmp_path)
    torch.save(transformers.Dinov2Model(config).state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors weights"):
        embed(IMAGES, Pretrained(kind="pretrained", model=str(tmp_path)))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="pretrained extra"):
        embed(IMAGES, Pretrained(kind="pretrained", model="not/loaded-yet"))
