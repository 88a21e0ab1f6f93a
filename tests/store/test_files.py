import io
import os

import pytest
from fastapi import UploadFile

from api_tests.servers import Seaweed
from taskloom.service.routes.datasets import UploadForm, _accept
from taskloom.store import datasets
from taskloom.store.errors import RefusedAccessError, SetupError
from taskloom.store.settings import Settings
from taskloom.store.store import Store


@pytest.mark.parametrize("url", ["gs://bucket/files", "file:///data/files", "s3:/bucket"])
def test_other_schemes_are_refused(monkeypatch, url):
    monkeypatch.setenv("TASKLOOM_STORAGE_URL", url)
    with pytest.raises(SetupError, match="TASKLOOM_STORAGE_URL: give a folder's path"):
        Settings.load()


def test_a_folder_may_be_under_the_users_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    store = Store.open(Settings(home=tmp_path / "home", storage_url="~/files"))
    key = store.files.put("a", b"a")
    assert (tmp_path / "files" / key).read_bytes() == b"a"
    store.db.engine.dispose()


def test_a_403_from_s3_is_named_and_is_no_outage(monkeypatch, tmp_path):
    with Seaweed(tmp_path) as server:
        for name, value in (server.env_for_clients | {"AWS_SECRET_ACCESS_KEY": "wrong"}).items():
            monkeypatch.setenv(name, value)
        store = Store.open(Settings(home=tmp_path / "home"))
        for attempt in (lambda: store.files.put("a", b"a"), lambda: store.files.read("a")):
            with pytest.raises(RefusedAccessError, match="AWS_SECRET_ACCESS_KEY"):
                attempt()
    store.db.engine.dispose()


def test_scratch_is_cleared_of_all_but_what_is_in_use(tmp_path):
    store = Store.open(Settings(home=tmp_path))
    (left := tmp_path / "scratch" / "of a killed process").mkdir()
    with store.files.scratch() as used:
        for folder in (left, used):
            (folder / "upload.csv").write_text("1")
            os.utime(folder, (0, 0))
        store.files.clear_scratch()
        assert (used / "upload.csv").exists() and not left.exists()
    store.db.engine.dispose()


def test_an_upload_that_cannot_be_recorded_leaves_no_file(monkeypatch, tmp_path):
    def fail(*_):
        raise OSError

    store = Store.open(Settings(home=tmp_path))
    monkeypatch.setattr(datasets, "_insert_reading", fail)
    rows = b"task,x,y\n" + b"a,1,2\na,2,1\nb,1,3\nb,2,5\n"
    form = UploadForm(file=UploadFile(io.BytesIO(rows), filename="a.csv"), task="task", target="y")
    with pytest.raises(OSError):
        _accept(store, form)
    assert not [*(tmp_path / "files").iterdir(), *(tmp_path / "scratch").iterdir()]
    store.db.engine.dispose()
