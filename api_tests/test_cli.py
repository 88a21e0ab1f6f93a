"""Each command, called in this process to spare the import of torch, against a real server."""

import csv
import io
import json
from importlib.metadata import version

import numpy as np
import pytest
import yaml
from PIL import Image

from api_tests.samples import photo
from api_tests.stack import BRIEF, ENDLESS, TINY, ok
from taskloom.cli import main


@pytest.fixture
def taskloom(server, capsys, monkeypatch, tmp_path):
    """Runs a command line. Gives its stdout or, if it `fails`, its error."""
    monkeypatch.setenv("TASKLOOM_URL", server.url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        with pytest.raises(SystemExit) as ended:
            main([*line.split(), *map(str, more)])
        assert bool(ended.value.code) == fails, ended.value.code
        printed = capsys.readouterr().out
        return ended.value.code if fails else printed

    return run


@pytest.fixture
def spec_file(tmp_path):
    def write(spec):
        (path := tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
        return path

    return write


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_run_gives_the_servers_result_and_files_that_work(
    taskloom, spec_file, assays_csv, table_job, tmp_path
):
    data = {"path": str(assays_csv), "task": "assay", "target": "response"}
    result = json.loads(taskloom("run --json --out out", spec_file(BRIEF | {"data": data})))
    assert result["mean"] == pytest.approx(table_job["result"]["mean"], rel=1e-3)
    assert json.loads((tmp_path / "out/result.json").read_text()) == result
    for name in ("learning", "tasks", "map", "fit"):
        assert Image.open(tmp_path / "out" / f"{name}.png").width > 300
    assert len(json.loads(taskloom("upsample out/upsampler.safetensors --count 3"))["tasks"]) == 3
    rows = rows_of(taskloom("predict out/model.safetensors", assays_csv, assays_csv))
    assert len(rows) == 500 and min(float(row["std"]) for row in rows) > 0
    shown = taskloom("jobs show", table_job["id"])
    assert all(f"\n{kind} " in shown for kind in table_job["result"]["members"])


def test_a_written_spec_runs_again_from_another_folder(
    taskloom, spec_file, assays_csv, tmp_path, monkeypatch
):
    (tmp_path / "near.csv").write_bytes(assays_csv.read_bytes())
    spec_file(TINY | {"data": {"path": "near.csv", "task": "assay", "target": "response"}})
    result = json.loads(taskloom("run --json --out out spec.yaml"))
    monkeypatch.chdir(tmp_path / "out")
    assert json.loads(taskloom("run spec.json --json")) == result


def test_the_version_is_shown(taskloom):
    assert taskloom("--version") == f"taskloom {version('taskloom')}\n"


def test_submit_shows_the_result_beside_its_baselines(taskloom, server, spec_file):
    printed = taskloom("submit", spec_file(TINY | {"name": "plate 7"}))
    job = server.get(f"/jobs/{printed.split()[1]}")
    for expected in (job["model"], job["result"]["verdict"], "\nsupport mean ", "\nridge "):
        assert expected in printed
    assert job["id"] in taskloom("jobs list")
    assert "plate 7" in taskloom("jobs list") and "plate 7" in taskloom("models list")
    assert json.loads(taskloom("jobs show --json", job["id"])) == job
    assert json.loads(taskloom("jobs events", job["id"]).splitlines()[-1])["state"] == "succeeded"


def test_jobs_are_cancelled_resumed_and_deleted(taskloom, server, spec_file):
    id = json.loads(taskloom("submit --no-wait --json", spec_file(ENDLESS)))["id"]
    try:
        assert "is still" in taskloom("jobs wait --timeout 0", id, fails=True)
        assert "cancel it first" in taskloom("jobs delete", id, fails=True)
        assert taskloom("jobs cancel", id) == f"{id} cancelled\n"
        assert "cancelled" not in taskloom("jobs resume", id)
    finally:
        server.cancel(id)
    taskloom("jobs delete", id)
    assert server.http.get(f"/jobs/{id}").status_code == 404


def test_a_comparison_is_the_same_here_and_on_the_server(taskloom, spec_file, tmp_path):
    variants = {"[plain]": {}, "maml": {"learner": {"kind": "maml"}}}
    file = spec_file({"base": TINY, "variants": variants, "seeds": [0]})
    served = json.loads(taskloom("compare --json", file))
    printed = taskloom("compare --local --out out", file)
    assert "difference from [plain]" in printed
    here = json.loads((tmp_path / "out/comparison.json").read_text())
    assert here["differences"]["maml"]["mean"] == pytest.approx(
        served["differences"]["maml"]["mean"], rel=1e-3
    )
    assert Image.open(tmp_path / "out/differences.png").width > 300
    assert (tmp_path / "out/2-maml/seed-0/model.safetensors").exists()
    assert "[plain], maml" in taskloom("comparisons list")


def test_data_sets_are_uploaded_shown_and_deleted(taskloom, assays_csv, tmp_path):
    (file := tmp_path / "[red]a.csv").write_text(assays_csv.read_text() + "\na0,1,tris,2024-01-01,")
    printed = taskloom("datasets upload --task assay --target response --ignore day", file)
    assert "[red]a.csv" in printed
    assert "left out: blank target" in printed
    id = printed.split()[1]
    assert json.loads(taskloom("datasets list --json --limit 1"))[0]["roles"]["ignore"] == ["day"]
    taskloom("datasets delete", id)
    assert id in taskloom("datasets show", id, fails=True)


def test_every_kind_of_resource_lists_and_shows(taskloom, sine_job):
    for kind in ("models", "upsamplers", "workers"):
        id = taskloom(kind, "list").splitlines()[1].split()[0]
        assert id in taskloom(kind, "show", id)


def test_upsample_writes_the_same_tasks_in_each_format(taskloom, server, table_job, tmp_path):
    id = table_job["upsampler"]
    expected = ok(server.http.post("/upsample", json={"upsampler": id, "count": 2, "seed": 5}))
    for suffix in ("json", "csv", "safetensors"):
        taskloom(f"upsample {id} --count 2 --seed 5 --out tasks.{suffix}")
    first = expected["tasks"][0]["support"]
    written = json.loads((tmp_path / "tasks.json").read_text())["tasks"][0]["support"]
    row = rows_of((tmp_path / "tasks.csv").read_text())[0]
    assert [row["buffer"], row["day"]] == written["x"][0][1:] == first["x"][0][1:]
    assert [float(row["response"]), written["y"][0]] == pytest.approx([first["y"][0]] * 2)

    file = taskloom("upsamplers download", id).strip()
    served = json.loads(taskloom(f"upsample {id} --patch tasks.json"))["tasks"]
    local = json.loads(taskloom(f"upsample {file} --patch tasks.safetensors"))["tasks"]
    np.testing.assert_allclose(
        *([t["query"]["y"] for t in tasks] for tasks in (served, local)), 1e-4
    )


def test_predict_reads_columns_by_name(taskloom, server, table_job, tmp_path):
    (tmp_path / "known.csv").write_text("Response;buffer;dose;day\n1000,5;tris;1;\n1100;tris;9;\n")
    (tmp_path / "new.csv").write_text("day,dose,buffer\n2024-05-01,5,citrate\n")
    support = {"x": [[1, "tris", None], [9, "tris", None]], "y": [1000.5, 1100]}
    request = {"model": table_job["model"], "support": support, "x": [[5, "citrate", "2024-05-01"]]}
    expected = ok(server.http.post("/predict", json=request))
    [row] = rows_of(taskloom("predict", table_job["model"], "known.csv", "new.csv"))
    found = [float(row[name]) for name in ("response", "lower", "upper")]
    assert found == pytest.approx([expected[name][0] for name in ("y", "lower", "upper")])


def test_predict_names_a_photo_from_folders(taskloom, image_job, tmp_path):
    for kind, name in enumerate(["=cmd()", "cats", "dogs"], start=20):
        (folder := tmp_path / "known" / name).mkdir(parents=True)
        Image.fromarray(photo(kind, 0, size=40)).save(folder / "1.png")
    Image.fromarray(photo(20, 1)).save(tmp_path / "new.png")
    file = taskloom("models download", image_job["model"]).strip()
    for model in (image_job["model"], file):
        [row] = rows_of(taskloom("predict", model, "known", "new.png"))
        assert list(row.values())[:2] == ["new.png", "'=cmd()"]
        assert float(row["p(=cmd())"]) > 1 / 3


@pytest.mark.parametrize(
    ("line", "spec", "cause"),
    [
        ("run absent.yaml", None, "cannot read absent.yaml"),
        ("run", {"data": {"builtin": "sine"}, "trian": {}}, "trian"),
        ("run", {"data": {"path": "absent.csv"}}, "data.path: there is no file"),
        ("run", {"data": {"dataset": "data_1"}}, "taskloom submit"),
        ("run", TINY | {"learner": {"kind": "maml"}, "train": {"lr": 1e6, "steps": 200}}, "lr"),
        ("submit", {"data": {"path": "absent.csv"}}, "cannot read absent.csv"),
        ("compare", {"base": TINY, "variants": {"a": {}, "b": {"seed": 1}}}, "seed"),
        ("upsample absent.safetensors", None, "absent.safetensors"),
        ("upsample", {"not": "an up-sampler"}, "Taskloom upsampler file"),
        ("upsample upsampler_0", None, "upsampler_0"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(taskloom, spec_file, line, spec, cause):
    error = taskloom(line, *([spec_file(spec)] if spec else []), fails=True)
    assert error.startswith("error: ")
    assert cause in error
    assert "\n" not in error


def test_run_leaves_nothing_of_an_earlier_run(taskloom, spec_file, tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("upsampler.safetensors", "tasks.png", "map.png", "notes.txt"):
        (out / name).touch()
    taskloom("run --out out", spec_file(TINY))
    left = {file.stem for file in out.iterdir()}
    assert left == {"model", "result", "spec", "learning", "fit", "notes"}


def test_a_jobs_tasks_are_saved_as_a_patch(taskloom, server, table_job, tmp_path):
    for file in ("real.json", "real.safetensors"):
        taskloom("jobs tasks --side test --count 2 --out", file, table_job["id"])
        taskloom("upsample --out new.safetensors --patch", file, table_job["upsampler"])
    expected = server.get(f"/jobs/{table_job['id']}/tasks", side="test", count=2)
    assert json.loads((tmp_path / "real.json").read_text()) == expected
    headers = {"Content-Type": "application/x-safetensors"}
    for file in ("real.safetensors", "new.safetensors"):
        ok(server.http.post("/upsample", content=(tmp_path / file).read_bytes(), headers=headers))


def test_upload_states_how_to_read_a_plate(taskloom, tmp_path):
    (tmp_path / "plate.csv").write_text("dose,a,b\nnone,1,2\n1,OVRFLW,4\n10,5,-1\n")
    line = "datasets upload plate.csv --json --wide --features dose --target od --missing OVRFLW"
    summary = json.loads(taskloom(line, "--missing", -1, "--types", "dose=log"))["summary"]
    assert summary["sizes"] == {"a": 2, "b": 2}
    assert summary["example"]["columns"][0]["scale"] == "log"
    assert "COLUMN=TYPE" in taskloom(line, "--types", "log", fails=True)
