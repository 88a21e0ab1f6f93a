"""The rules of claiming and fencing, on SQLite and on PostgreSQL."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text, update

from api_tests.processes import free_port
from api_tests.servers import Postgres
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import JobError
from taskloom.spec.results import Progress, Result
from taskloom.store import jobs, leases, tables, workers
from taskloom.store.database import Database
from taskloom.store.errors import SetupError
from taskloom.store.settings import Settings
from taskloom.store.store import Store
from taskloom.worker.worker import Worker


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres"), free_port(), "loom", "secret") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    url = None
    if request.param == "postgresql":
        server, suffix = request.getfixturevalue("postgres"), secrets.token_hex(4)
        with server.connect("postgres") as connection:
            connection.execute(f"CREATE DATABASE loom{suffix}")
        url = server.url + suffix
    return Settings(home=tmp_path, database_url=url, max_crashes=3, lease_seconds=600)


@pytest.fixture
def store(settings):
    store = Store.open(settings)
    yield store
    store.db.engine.dispose()


def submit(store, device="auto"):
    spec = Experiment.parse({"data": {"builtin": "sine"}, "train": {"device": device}})
    return jobs.submit(store, jobs.Plan(spec, None, None, []), jobs.Submission(None, {}))


def claim(store, queues=("auto",)):
    return leases.claim(store, "worker", queues)


def expire(store):
    with store.db.write() as connection:
        connection.execute(update(tables.jobs).values(lease_until=0))
    return leases.reclaim_expired(store)


def stored(store):
    return {path.read_bytes() for path in store.settings.folder("files").glob("*/*")}


def test_migrations_may_race_and_give_the_declared_tables(settings):
    with ThreadPoolExecutor(4) as pool:
        store, *_ = pool.map(Store.open, [settings] * 4)
    with store.db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_database_from_a_newer_version_is_refused(store):
    with store.db.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = 'later'"))
    with pytest.raises(SetupError, match="newer"):
        Store.open(store.settings)


def test_racing_workers_claim_each_job_once(store):
    ids = [submit(store) for _ in range(20)]
    with ThreadPoolExecutor(4) as pool:
        claimed = [lease.job for lease in pool.map(claim, [store] * 30) if lease]
    assert sorted(claimed) == ids


def test_a_worker_takes_the_oldest_job_of_its_own_queues(store):
    on_gpu, first, second = submit(store, "cuda"), submit(store, "cpu"), submit(store)
    assert [claim(store, ["auto", "cpu"]).job for _ in range(2)] == [first, second]
    assert claim(store, ["auto", "cpu"]) is None
    assert claim(store, ["auto", "cuda"]).job == on_gpu


def test_a_lost_lease_can_write_nothing(store):
    id, stale = submit(store), claim(store)
    stale.save_checkpoint(kept := store.files.put("checkpoint", b"kept"))
    assert leases.reclaim_expired(store) == [] and expire(store) == [id]
    current = claim(store)
    before = jobs.get(store, id), jobs.events_after(store, id, 0)

    stale.save_checkpoint(late := store.files.put("checkpoint", b"late"))
    store.files.abandon([kept, late])
    assert not stale.renew([Progress(phase="training")])
    assert not stale.succeed(Result(verdict="stale"), [])
    assert not stale.fail(JobError(kind="internal", message="stale"))
    assert not stale.hand_over() and not stale.crash("stale")
    assert (jobs.get(store, id), jobs.events_after(store, id, 0)) == before
    assert current.checkpoint == kept and stored(store) == {b"kept"}
    assert current.succeed(Result(verdict="done"), [])


def test_only_the_latest_checkpoint_is_kept_and_none_after_success(store):
    submit(store)
    lease = claim(store)
    for content in (b"first", b"second"):
        lease.save_checkpoint(store.files.put("checkpoint", content))
        store.files.collect()
        assert stored(store) == {content}
    lease.succeed(Result(verdict="done"), [])
    store.files.collect()
    assert stored(store) == set()


def test_crashes_are_capped_and_a_hand_over_is_no_crash(store):
    id = submit(store)
    for _ in range(5):
        claim(store).hand_over()
    for state in ("queued", "queued", "failed"):
        claim(store).crash("it broke")
        assert jobs.get(store, id).state == state
    assert "it broke" in jobs.get(store, id).error.message
    jobs.resume(store, tables.jobs.c.id == id)
    claim(store).crash("once more")
    assert jobs.get(store, id).state == "queued"


def test_a_file_whose_writer_died_is_collected_in_time(store):
    store.files.put("orphan", b"orphan")
    store.files.collect()
    assert stored(store) == {b"orphan"}
    with store.db.write() as connection:
        connection.execute(update(tables.garbage).values(due_at=0))
    store.files.collect()
    assert stored(store) == set()


def test_a_cpu_worker_leaves_jobs_to_an_idle_gpu_worker(store):
    on_cpu = Worker(store, "cpu")
    assert "auto" in on_cpu.open_queues()
    workers.heartbeat(store, "worker_gpu", "cuda", ["auto", "cuda"])
    assert on_cpu.open_queues() == ["cpu"]
    submit(store)
    assert leases.claim(store, "worker_gpu", ["auto"])
    assert "auto" in on_cpu.open_queues()


def test_the_options_of_a_database_url_are_kept(postgres, tmp_path):
    url = f"{postgres.url}?options=-c%20work_mem%3D7MB"
    db = Database(Settings(home=tmp_path, database_url=url, lease_seconds=9))
    with db.write() as connection:
        assert connection.scalar(text("SHOW work_mem")) == "7MB"
        assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "9s"
    db.engine.dispose()
