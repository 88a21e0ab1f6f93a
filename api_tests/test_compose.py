import json

from api_tests.compose import new_secrets, render
from taskloom.store.settings import Settings

FIXED = {"home", "database_url", "broker_url", "device"}


def test_every_setting_is_passed_on_and_workers_get_no_key():
    given = {f"TASKLOOM_{name.upper()}": "7" for name in set(Settings.model_fields) - FIXED}
    given |= {"OMP_NUM_THREADS": "7", "HF_TOKEN": "7"}
    services = json.loads(render(new_secrets() | given).stdout)["services"]
    assert given.items() <= services["gateway"]["environment"].items()
    for worker in ("worker", "gpu-worker"):
        environment = services[worker]["environment"]
        assert environment["TASKLOOM_JOB_MEMORY_BYTES"] == environment["OMP_NUM_THREADS"] == "7"
        assert environment["HF_TOKEN"] == "7"
        assert not {"TASKLOOM_API_KEY", "TASKLOOM_SERVE_KEY"} & set(environment)
