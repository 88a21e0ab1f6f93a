from itertools import product

import numpy as np
import pytest
import torch
import transformers

from taskloom.core.data import read_dataset
from taskloom.core.data.cells import encode_inputs
from taskloom.core.episodes.real_tasks import sample_tasks
from taskloom.core.model import Model
from taskloom.core.upsampler import Upsampler
from taskloom.spec import wire
from taskloom.spec.data import ENCODER, Roles
from taskloom.spec.errors import InputError
from tests.assays import write_table
from tests.core.samples import default_run

pytestmark = pytest.mark.usefixtures("one_core")
THINGS = ["pump", "freezer", "laser", "balance", "printer", "centrifuge", "microscope", "door"]
FORMS = ["The {} is broken", "{} needs repair", "Our {} stopped", "Fix the {}, please", "No {}!"]
BRIEF = {"train": {"steps": 4, "validate_every": 2}, "evaluate": {"episodes": 10}}


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    rows = [[thing, form.format(thing), len(form)] for thing, form in product(THINGS, FORMS)]
    path = tmp_path_factory.mktemp("text") / "notes.csv"
    write_table(path, ["thing", "note", "size"], rows)
    return path, read_dataset(path, Roles(label="thing", types={"note": "text"})).dataset


@pytest.fixture(scope="module")
def run(notes, one_core):
    settings = {"learner": {"kind": "protonet"}, "episode": {"ways": 2, "shots": 2}} | BRIEF
    return default_run(notes[1], cache=notes[0].parent, **settings)


def test_a_text_is_the_mean_of_its_tokens_beside_the_other_columns(run):
    featuriser, texts = run.outcome().model.featuriser, ["Hi", "A much longer note than that"]
    tokens = transformers.AutoTokenizer.from_pretrained(ENCODER)(
        texts, padding=True, return_tensors="pt"
    )
    states = transformers.AutoModel.from_pretrained(ENCODER)(**tokens).last_hidden_state.detach()
    expected = torch.nn.functional.normalize((states * tokens["attention_mask"][..., None]).sum(1))
    x = featuriser(encode_inputs([[text, 7] for text in texts], featuriser.schema))
    assert np.allclose(x[:, 1:], expected, atol=1e-5) and x[:, 0].tolist() == [7, 7]


def test_a_stored_model_sorts_notes_by_their_meaning(run):
    model = Model.load(run.outcome().model.to_bytes())
    support = [["My dog is ill", 15], ["The train is late", 15]], ["pets", "travel"]
    notes = [{"note": "Our puppy will not eat", "size": 15}, ["Railway delays today", 15]]
    assert model.predict(*support, notes).y.tolist() == ["pets", "travel"]
    assert ENCODER in model.info.featuriser


def test_generated_tasks_hold_real_notes_and_survive_safetensors(run, notes):
    upsampler = Upsampler.load(run.outcome().upsampler.to_bytes())
    tasks = upsampler.upsample(sample_tasks(run.spec, notes[1], "train", 3, 0), 4, seed=0)
    assert set(tasks.query_x[..., 0].flat) <= set(notes[1].strings)
    read, _ = wire.from_safetensors(wire.to_safetensors(tasks))
    assert np.array_equal(read.query_x, tasks.query_x)


def test_text_works_beside_numbers_in_regression(notes):
    roles = Roles(task="thing", target="size", types={"note": "text"})
    dataset = read_dataset(notes[0], roles).dataset
    settings = {"learner": {"kind": "deep_kernel"}, "train": {"steps": 60, "lr": 3e-3}}
    result = default_run(dataset, cache=notes[0].parent, **settings).outcome().result
    assert result.mean < result.baselines["support_mean"].mean / 2


def test_a_model_that_is_no_text_encoder_is_refused(notes):
    run = default_run(notes[1], data={"encoder": "facebook/dinov2-small"}, **BRIEF)
    with pytest.raises(InputError, match=r"data\.encoder: .*not a text encoder"):
        run.outcome()
