"""The SDK against a real gateway and worker, with plain HTTP and downloaded files as oracles."""

import pickle

import numpy as np
import polars as pl
import pytest
from torch.utils.data import DataLoader

from api_tests.processes import PATIENCE_SECONDS, wait_for
from api_tests.samples import photo
from api_tests.stack import ENDLESS, TINY, ok
from taskloom import sdk
from taskloom.core.model import Model
from taskloom.core.upsampler import Upsampler
from taskloom.sdk import Examples, Task, collection

ROWS = [[1.0, "tris", "2024-02-01"], [4.0, "acetate", "2024-03-01"], [8.0, "tris", None]]
RESPONSES = [1100.0, 1050.0, 1170.0]


@pytest.fixture(scope="module")
def client(server):
    with sdk.Client(server.url) as client:
        yield client


def same_tasks(first, second):
    return all(
        np.array_equal(a, b)
        for a, b in zip(vars(first).values(), vars(second).values(), strict=True)
    )


def test_paths_in_a_spec_are_uploaded_with_their_roles(client, assays_csv, other_assays_csv):
    data = {"path": assays_csv, "task": "assay", "target": "response", "ignore": ["day"]}
    spec = TINY | {
        "data": data,
        "evaluate": {"episodes": 20, "data": data | {"path": other_assays_csv}},
    }
    states = []
    job = client.submit(spec).wait(PATIENCE_SECONDS, lambda job: states.append(job.state))
    assert (states[-1], job.result.metric) == ("succeeded", "mse")
    assert data["path"] is assays_csv, "the caller's spec is left as it was"
    for source in (job.spec.data, job.spec.evaluate.data):
        columns = client.datasets.get(source.dataset).summary.example.columns
        assert [column.name for column in columns] == ["dose", "buffer"]

    client.models.delete(job.model)
    job.delete()
    with pytest.raises(sdk.NotFoundError):
        job.refresh()


def test_a_refused_spec_leaves_no_upload_behind(client, assays_csv):
    before = [dataset.id for dataset in client.datasets]
    data = {"path": assays_csv, "task": "assay", "target": "response"}
    with pytest.raises(sdk.InputError, match="shots"):
        client.submit({"data": data, "episode": {"shots": 400}})
    with pytest.raises(sdk.InputError, match="cannot read"):
        client.submit({"data": data, "evaluate": {"data": {"path": "absent.csv"}}})
    assert [dataset.id for dataset in client.datasets] == before


def test_a_job_can_be_waited_for_cancelled_and_resumed(client):
    job = client.submit(ENDLESS, idempotency_key="one job")
    try:
        assert client.submit(ENDLESS, idempotency_key="one job").id == job.id
        with pytest.raises(sdk.WaitTimeoutError):
            job.wait(timeout=0.1)
        with pytest.raises(sdk.ConflictError):
            job.delete()
        assert next(event for event in job.events() if event.progress).state == "running"
        with pytest.raises(sdk.JobCancelledError):
            job.cancel().wait(PATIENCE_SECONDS)
        assert job.id in [found.id for found in client.jobs.where(state="cancelled")]
        assert not job.resume().done
    finally:
        job.cancel()


def test_events_are_those_of_the_api(client, server, sine_job):
    job, expected = client.jobs.get(sine_job["id"]), server.events(sine_job["id"])
    assert [event.model_dump() for event in job.events()] == expected
    assert [event.id for event in job.events(after=expected[-2]["id"])] == [expected[-1]["id"]]


def test_lists_run_over_pages(client, server, sine_job, table_job, monkeypatch):
    monkeypatch.setattr(collection, "PAGE_SIZE", 1)
    expected = server.get("/upsamplers", limit=1000)["items"]
    assert [item.id for item in client.upsamplers] == [item["id"] for item in expected]


def test_ragged_arrays_with_named_classes_can_be_uploaded(client):
    def side(names):
        return Examples(np.random.default_rng(0).normal(size=(len(names), 3)), np.array(names))

    tasks = [Task(side(["a", "b"]), side(["a", "b", "b"])), Task(side(["c", "a"]), side(["c"]))]
    assert client.upload_tasks(tasks, "classification").summary.sizes == {"a": 3, "b": 3, "c": 2}


def test_upsampling_agrees_with_json_and_with_the_downloaded_file(
    client, server, sine_job, tmp_path
):
    served = client.upsamplers.get(sine_job["upsampler"])
    first, second = client.jobs.get(sine_job["id"]).tasks(count=2)
    patch = [first, Task(Examples(second.support.x[:2], second.support.y[:2]), second.query)]
    tasks = client.upsample(served.id, patch, count=5, seed=3, shots=7, stray=0.5)
    assert tasks.support_x.shape == (5, 7, 1)

    local = Upsampler.load(served.download(tmp_path / "new" / "upsampler.safetensors"))
    assert same_tasks(tasks, local.upsample(patch, 5, 3, shots=7, stray=0.5))
    plain = ok(server.http.post("/upsample", json={"upsampler": served.id, "seed": 3}))["tasks"]
    np.testing.assert_allclose(
        served.upsample(seed=3).query_y, [t["query"]["y"] for t in plain], 1e-6
    )
    with pytest.raises(sdk.InputError) as caught:
        served.upsample(count=10**9)
    assert caught.value.field == "count"


def test_a_patch_may_name_its_categories(client, table_job):
    named = Examples(np.array(ROWS[:2], object), np.array(RESPONSES[:2]))
    tasks = client.upsample(table_job["upsampler"], [Task(named, named)], count=3, seed=0)
    assert set(tasks.query_x[..., 1].flat) <= {0, 1, 2}
    assert 800 < np.median(tasks.query_y) < 1400


def test_rows_in_any_form_give_one_prediction(client, table_job, tmp_path):
    model = client.models.get(table_job["model"])
    expected = Model.load(model.download(tmp_path / "model")).predict(ROWS, RESPONSES, ROWS[:2])
    frame = pl.DataFrame(ROWS, ["dose", "buffer", "day"], orient="row")["day", "dose", "buffer"]
    days = np.array(["2024-02-01", "2024-03-01"], "datetime64[D]").astype(float)
    numbers = np.array([[1, 4, 8], [2, 0, 2], [*days, np.nan]]).T
    for rows in (ROWS, frame, frame.to_dicts(), numbers):
        prediction = model.predict(rows, RESPONSES, rows[:2])
        np.testing.assert_allclose(prediction.y, expected.y)
        np.testing.assert_allclose(
            prediction.upper - prediction.lower, np.subtract(expected.upper, expected.lower)
        )


def test_photos_of_mixed_sizes_are_named(client, image_job):
    support = [photo(kind, 0, size) for kind, size in ((20, 16), (21, 40), (22, 25))]
    prediction = client.predict(image_job["model"], support, ["<a>", "b", "c"], [photo(20, 1, 30)])
    assert prediction.y.tolist() == ["<a>"]
    assert prediction.probabilities.shape == (1, 3)


@pytest.mark.parametrize("fixture", ["sine_job", "image_job"])
def test_a_stream_is_the_same_served_in_workers_or_downloaded(client, fixture, request, tmp_path):
    job = client.jobs.get(request.getfixturevalue(fixture)["id"])
    served, real = client.upsamplers.get(job.upsampler), job.tasks(count=6)
    local = Upsampler.load(served.download(tmp_path / "upsampler"))
    streams = [
        sdk.TaskStream(source, real, steps=4, batch=4, fraction=0.5) for source in (served, local)
    ]
    expected = np.stack([batch.query_x for batch in streams[1]])
    assert len(np.unique(expected, axis=0)) == 4
    for stream in streams:
        # Where workers are spawned and not forked, each gets a pickled copy.
        loader = DataLoader(pickle.loads(pickle.dumps(stream)), batch_size=None, num_workers=2)
        np.testing.assert_array_equal(np.stack([batch.query_x for batch in loader]), expected)


def test_a_key_opens_the_server(stack):
    server = stack.serve("--no-worker", TASKLOOM_API_KEY="a-key-that-is-long-enough")
    assert wait_for(sdk.Client(server.url).ready, "the gateway")
    with pytest.raises(sdk.AuthError):
        list(sdk.Client(server.url).jobs)
    assert list(sdk.Client(server.url, "a-key-that-is-long-enough").jobs) == []


def test_only_jobs_are_filtered_and_only_by_state(client, sine_job):
    assert {job.state for job in client.jobs.where(state="succeeded")} == {"succeeded"}
    with pytest.raises(TypeError, match="status"):
        client.jobs.where(status="failed")
    assert not hasattr(client.models, "where")


def test_a_file_takes_and_gives_what_its_handle_does(client, table_job, tmp_path):
    served = client.upsamplers.get(table_job["upsampler"])
    local = Upsampler.load(served.download(tmp_path / "upsampler"))
    side = {"x": ROWS[:2], "y": RESPONSES[:2]}
    frame = pl.DataFrame(ROWS, ["dose", "buffer", "day"], orient="row")["day", "dose", "buffer"]
    framed = Examples(frame[:2], RESPONSES[:2])
    expected = served.upsample([{"support": side, "query": side}], seed=1)
    for upsampler in (served, local):
        assert len(upsampler.upsample(count=3)) == 3
        for patch in ({"support": side, "query": side}, Task(framed, framed)):
            assert same_tasks(upsampler.upsample(patch, seed=1), expected)
        for rows, cause in ((ROWS[1:], "'day' holds null"), ([ROWS[0], [1.0]], "row 2 has 1")):
            with pytest.raises(sdk.InputError, match=cause):
                upsampler.upsample(Task(framed, Examples(rows, RESPONSES[:2])))

    served = client.models.get(table_job["model"])
    local = Model.load(served.download(tmp_path / "model"))
    numbers = expected.query_x[0]
    for call in ((frame, RESPONSES, frame), ([], [], ROWS), (numbers[:0], [], numbers)):
        here, there = local.predict(*call), served.predict(*call)
        assert type(here) is type(there)
        np.testing.assert_allclose(here.y, there.y)


def test_tasks_in_another_form_are_taken_or_refused_by_name(client, sine_job):
    side, ragged = {"x": [[1.0], [2.0]], "y": [1, 2]}, {"x": [[1.0], [2.0, 3.0]], "y": [1, 2]}
    task, served = {"support": side, "query": side}, client.upsamplers.get(sine_job["upsampler"])
    assert client.upload_tasks([task] * 3, "regression").summary.tasks == 3
    assert sdk.TaskStream(served, task, steps=1)[0].query_x.shape == (16, 2, 1)
    for field, call in {
        "tasks": lambda: served.upsample(5),
        "tasks.0": lambda: served.upsample([{"support": side}]),
        "tasks.0.query.x": lambda: client.upload_tasks(task | {"query": ragged}, "regression"),
        "real.0.query.x": lambda: sdk.TaskStream(served, task | {"query": ragged}, steps=1),
        "upsampler": lambda: sdk.TaskStream(served.id, steps=1),
    }.items():
        with pytest.raises(sdk.InputError) as caught:
            call()
        assert caught.value.field == field


def test_one_variants_image_size_does_not_bind_another(client, photos_zip):
    base = {"data": {"path": photos_zip}, "backbone": {"kind": "pretrained"}}
    base |= {"episode": {"ways": 2}, "train": {"device": "cuda"}}
    variants = {"frozen": {}, "conv4": {"backbone": {"kind": "conv4"}}}
    comparison = client.compare({"base": base, "variants": variants, "seeds": [0]}).cancel()
    sizes = [client.jobs.get(id).spec.data.image_size for [id] in comparison.jobs.values()]
    assert sizes == [112, None]
