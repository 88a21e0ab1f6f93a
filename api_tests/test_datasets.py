import gzip
import zipfile

import pytest

from api_tests.stack import ENDLESS, TINY, ok, refused

ROLES = {"task": "assay", "target": "response"}


def test_roles_may_come_with_the_job(server, assays_csv):
    dataset = server.upload(assays_csv)
    assert dataset["summary"]["header"] == ["assay", "dose", "buffer", "day", "response"]
    assert dataset["summary"]["example"] is None
    data = {"dataset": dataset["id"]}
    problem = refused(server.http.post("/jobs", json={"data": data}), 422)
    assert problem["field"] == "data" and "assay, dose" in problem["detail"]

    reading = server.get(f"/datasets/{dataset['id']}/summary", **ROLES, ignore=["day", "buffer"])
    assert reading["summary"]["tasks"] == 20
    assert [column["name"] for column in reading["summary"]["example"]["columns"]] == ["dose"]
    job = server.train(TINY | {"data": data | ROLES | {"features": ["dose", "buffer"]}})
    assert server.get(f"/models/{job['model']}")["info"]["example"]["shape"] == [2]


def test_a_job_overrides_and_records_the_uploaded_roles(server, assays_csv):
    data = {"dataset": server.upload(assays_csv, **ROLES)["id"], "target": "dose"}
    job = server.train(TINY | {"data": data})
    assert (job["spec"]["data"]["task"], job["spec"]["data"]["target"]) == ("assay", "dose")
    assert server.get(f"/models/{job['model']}")["info"]["example"]["target"] == "dose"
    problem = refused(server.http.post("/jobs", json={"data": data | {"target": "nope"}}), 422)
    assert problem["field"] == "data.target"


def test_a_job_repeats_what_reading_its_data_left_out(server, assays_csv, tmp_path):
    (path := tmp_path / "gaps.csv").write_text(assays_csv.read_text() + "\na0,1,tris,2024-01-01,")
    job = server.train(TINY | {"data": {"dataset": server.upload(path)["id"], **ROLES}})
    assert job["warnings"] == server.upload(path, **ROLES)["warnings"] != []


def test_images_are_decoded_once_for_each_size(server, photos_zip):
    dataset = server.upload(photos_zip, image_size=16)

    def decoded():
        return sum(path.name == "examples.safetensors" for path in server.stored_files())

    before = decoded()
    for size, more in ((16, 0), (20, 1), (20, 1)):
        spec = {"data": {"dataset": dataset["id"], "image_size": size}}
        server.cancel(server.submit(spec))
        assert decoded() == before + more


def test_too_few_classes_are_found_at_submission(server, photos_zip):
    spec = {"data": {"dataset": server.upload(photos_zip)["id"]}, "episode": {"ways": 30}}
    assert refused(server.http.post("/jobs", json=spec), 422)["field"].startswith("episode")


@pytest.mark.parametrize("name", ["../../escape.csv", "<b>é.CSV", "a" * 300 + ".csv"])
def test_a_file_name_is_only_text(server, assays_csv, name):
    files = {"file": (name, assays_csv.read_bytes())}
    dataset = ok(server.http.post("/datasets", files=files, data=ROLES), 201)
    assert name.endswith(dataset["name"]) and dataset["summary"]["rows"] == 500


@pytest.mark.parametrize(
    ("name", "roles", "field"),
    [
        ("assays.exe", ROLES, "file"),
        ("assays.zip", {}, "file"),
        ("assays.csv", ROLES | {"target": "nope"}, "target"),
        ("assays.csv", ROLES | {"tagret": "response"}, "tagret"),
    ],
)
def test_a_refused_upload_names_the_field_and_stores_nothing(
    server, assays_csv, name, roles, field
):
    before = server.stored_files()
    response = server.http.post(
        "/datasets", files={"file": (name, assays_csv.read_bytes())}, data=roles
    )
    assert refused(response, 422)["field"] == field
    assert server.stored_files() <= before


def test_a_zip_whose_paths_escape_is_refused(server, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "escape.zip", "w") as archive:
        archive.writestr("../outside/1.png", b"")
    response = server.http.post("/datasets", files={"file": (path.name, path.read_bytes())})
    assert "outside" in refused(response, 422)["detail"]


def test_deleting_is_refused_while_in_use_and_then_frees_the_storage(server, assays_csv):
    before = server.stored_files()
    dataset = server.upload(assays_csv, **ROLES)["id"]
    done = server.train(TINY | {"data": {"dataset": dataset, "ignore": ["day"]}})
    job = server.submit(ENDLESS | {"data": {"dataset": dataset}})
    assert job in refused(server.http.delete(f"/datasets/{dataset}"), 409)["detail"]
    refused(server.http.delete(f"/jobs/{job}"), 409)
    server.cancel(job)

    server.delete(f"/datasets/{dataset}")
    assert "deleted" in refused(server.http.post(f"/jobs/{job}/resume"), 409)["detail"]
    server.delete(f"/jobs/{job}")
    server.delete(f"/jobs/{done['id']}")
    assert server.get(f"/models/{done['model']}")["job"] is None, "a model outlives its job"
    request = {
        "model": done["model"],
        "support": {"x": [[1, "tris"]], "y": [1]},
        "x": [[2, "tris"]],
    }
    ok(server.http.post("/predict", json=request))
    server.delete(f"/models/{done['model']}")
    assert refused(server.http.post("/predict", json=request), 404)["field"] == "model"
    assert server.stored_files() <= before


def test_test_tasks_come_from_evaluate_data(server, assays_csv, tmp_path):
    header, *rows = assays_csv.read_text().splitlines()
    negated = [",-".join(row.rsplit(",", 1)) for row in rows]
    (other := tmp_path / "other.csv").write_text("\n".join([header, *negated]))
    data, test = ({"dataset": server.upload(file, **ROLES)["id"]} for file in (assays_csv, other))
    job = server.train(TINY | {"data": data, "evaluate": {"episodes": 20, "data": test}})
    for side, sign in (("validation", 1), ("test", -1)):
        [task] = server.get(f"/jobs/{job['id']}/tasks", side=side, count=1)["tasks"]
        assert sign * task["query"]["y"][0] > 0
    assert server.http.get(f"/jobs/{job['id']}/plots/fit").content.startswith(b"\x89PNG")


def test_a_missing_file_is_named_with_its_remedy(server, assays_csv):
    before = server.stored_files()
    data = {"dataset": server.upload(assays_csv, **ROLES)["id"]}
    done, stopped = server.train(TINY | {"data": data}), server.submit(ENDLESS | {"data": data})
    server.cancel(stopped)
    for file in server.stored_files() - before:
        file.unlink(missing_ok=True)
    for path in (f"/models/{done['model']}/file", f"/jobs/{done['id']}/tasks"):
        assert "TASKLOOM_STORAGE_URL" in refused(server.http.get(path), 500)["detail"]
    ok(server.http.post(f"/jobs/{stopped}/resume"))
    error = server.ended(stopped, "failed")["error"]
    assert error["kind"] == "disk" and "restore" in error["message"]


def test_a_job_clears_a_role_and_its_resolved_spec_reads_the_same(
    server, assays_csv, other_assays_csv
):
    upload, other = (
        {"dataset": server.upload(path, **ROLES, features=["dose"])["id"]}
        for path in (assays_csv, other_assays_csv)
    )
    data = upload | {"features": None}
    first = server.cancel(server.submit(ENDLESS | {"data": data}))["spec"]
    second = server.cancel(server.submit(ENDLESS | {"data": upload, "evaluate": {"data": other}}))
    assert (first["data"]["features"], second["spec"]["data"]["features"]) == (None, ["dose"])
    for spec in (first, second["spec"]):
        assert server.cancel(server.submit(spec))["spec"] == spec


def test_a_file_sent_as_text_is_told_how_to_send_it(server):
    problem = refused(server.http.post("/datasets", files={"file": (None, "a.csv")}), 422)
    assert problem["field"] == "file" and "file=@" in problem["detail"]


def test_stated_roles_travel_in_forms_queries_and_specs(server, tmp_path):
    rows = (f"L{n % 3},d{n % 4},{n % 5 + 1},{n % 7 or 'BLQ'}" for n in range(240))
    path = tmp_path / "screen.v2.tsv.gz"
    path.write_bytes(gzip.compress("\n".join(["line,drug,medium,y", *rows]).encode()))
    roles = {"task": ["line", "drug"], "target": "y", "missing": ["BLQ"]}
    dataset = server.upload(path, **roles, types='{"medium": "category"}')
    assert dataset["roles"]["types"] == {"medium": "category"}
    assert dataset["summary"]["tasks"] == 12

    route = f"/datasets/{dataset['id']}/summary"
    summary = server.get(route, task="line", ignore="drug", types='{"medium": "log"}')["summary"]
    assert (summary["tasks"], summary["example"]["columns"][0]["scale"]) == (3, "log")
    assert refused(server.http.get(route, params={"types": "log"}), 422)["field"] == "types"

    job = server.train(TINY | {"data": {"dataset": dataset["id"]}})
    assert job["spec"]["data"]["task"] == ["line", "drug"]
    support = {"x": [[1], [5], [2]], "y": [3, 4, "BLQ"]}
    request = {"model": job["model"], "support": support, "x": [[5], ["5"], [1]]}
    y = ok(server.http.post("/predict", json=request))["y"]
    assert y[0] == pytest.approx(y[1]) != y[2]
