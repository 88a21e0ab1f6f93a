"""Upload, train on a worker, up-sample and predict: on each broker, and on real data."""

import csv
from collections import defaultdict

import numpy as np
import pytest
import redis

from api_tests.processes import free_port
from api_tests.servers import Redis
from api_tests.stack import BRIEF, QUICK, ok

REAL_TABLES = {
    "bacterial_growth": {"task": "culture", "group": "condition", "target": "optical_density"},
    "station_temperature": {"task": "station_year", "group": "station", "target": "tmax_f"},
    "school": {"task": "school", "target": "score"},
}


def tasks_in(path, roles):
    """Each task's rows as the file has them, read without the product."""
    tasks = defaultdict(list)
    with path.open() as file:
        for row in csv.DictReader(file):
            if row[roles["target"]]:
                tasks[row[roles["task"]]].append(row)
    return list(tasks.values())


def run_main_job(server, path, roles, spec=QUICK):
    dataset = server.upload(path, **roles)
    tasks = tasks_in(path, roles)
    assert dataset["summary"]["tasks"] == len(tasks)
    assert dataset["summary"]["rows"] == sum(map(len, tasks))

    job = server.train(
        spec | {"data": {"dataset": dataset["id"]}, "regularizers": [{"kind": "cm"}]}
    )
    targets = np.array([float(row[roles["target"]]) for task in tasks for row in task])
    assert job["result"]["metric"] == "mse"
    assert 1e-4 < job["result"]["mean"] / targets.var() < 3, "the error is in the user's units"

    def labelled(rows):
        return {"x": rows, "y": [float(row[roles["target"]]) for row in rows]}

    patch = [{"support": labelled(task[::4]), "query": labelled(task[1::4])} for task in tasks[:5]]
    request = {"upsampler": job["upsampler"], "tasks": patch, "count": 37, "seed": 1}
    generated = ok(server.http.post("/upsample", json=request))["tasks"]
    assert len(generated) == 37
    middle = np.median([task["query"]["y"] for task in generated])
    assert targets.min() < middle < targets.max()

    request = {"model": job["model"], "support": patch[0]["support"], "x": patch[0]["query"]["x"]}
    predicted = ok(server.http.post("/predict", json=request))
    lower, y, upper, std = (np.array(predicted[key]) for key in ("lower", "y", "upper", "std"))
    assert np.mean((y - patch[0]["query"]["y"]) ** 2) < 3 * targets.var()
    assert (lower <= y).all() and (y < upper).all()
    assert (std < upper - lower).all() and (upper - lower < 10 * std).all()
    return dataset, job, std


def test_the_default_learner_on_the_embedded_broker(server, assays_csv):
    roles, spec = {"task": "assay", "target": "response"}, BRIEF | {"evaluate": {"episodes": 200}}
    _, job, std = run_main_job(server, assays_csv, roles, spec)
    members = job["result"]["members"]
    assert job["result"]["mean"] > 0.8, "no model can beat the noise, whose variance is 1"
    assert {"gp", "attention", "r2d2"} <= set(members)
    assert sum(member["weight"] for member in members.values()) == pytest.approx(1)
    assert len(job["result"]["held_out"]) == 20, "every task is scored"
    assert len(set(std)) == len(std), "each row has a width of its own"
    assert "folds" in {(event["progress"] or {}).get("phase") for event in server.events(job["id"])}


def test_on_redis(stack, assays_csv):
    with Redis(stack.folder, free_port()) as broker:
        server = stack.serve(TASKLOOM_BROKER_URL=broker.url)
        run_main_job(server, assays_csv, {"task": "assay", "target": "response"})
        commands = redis.from_url(broker.url).info("commandstats")
    assert {"cmdstat_lpush", "cmdstat_brpop"} <= set(commands)
    assert not (stack.home / "broker.db").exists()


@pytest.mark.parametrize("name", REAL_TABLES)
def test_on_real_tables(server, real_data, name):
    dataset, *_ = run_main_job(server, real_data(name), REAL_TABLES[name])
    assert sum(dataset["summary"]["dropped"].values()) == (545 if "station" in name else 0)
