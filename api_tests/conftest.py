import pytest

from api_tests.samples import write_assays, write_photos
from api_tests.stack import BRIEF, SINE, Stack
from tests.conftest import real_data  # noqa: F401


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`taskloom serve` on the embedded default, shared by all tests. Leave no job running."""
    with Stack(tmp_path_factory.mktemp("server")) as stack:
        yield stack.serve()


@pytest.fixture
def stack(tmp_path):
    """An installation of this test's own, with nothing started yet."""
    with Stack(tmp_path) as own:
        yield own


@pytest.fixture(scope="session")
def assays_csv(tmp_path_factory):
    return write_assays(tmp_path_factory.mktemp("samples") / "assays.csv")


@pytest.fixture(scope="session")
def other_assays_csv(tmp_path_factory):
    """Few and short, and with no row of `assays_csv`."""
    return write_assays(tmp_path_factory.mktemp("samples") / "other.csv", 8, 14, seed=1)


@pytest.fixture(scope="session")
def photos_zip(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("samples") / "photos.zip")


@pytest.fixture(scope="session")
def sine_job(server):
    """A finished job with a model and an up-sampler, as JSON. So are the next two."""
    return server.train(SINE)


@pytest.fixture(scope="session")
def table_job(server, assays_csv):
    """Of the default learner."""
    dataset = server.upload(assays_csv, task="assay", target="response")
    return server.train(BRIEF | {"data": {"dataset": dataset["id"]}})


@pytest.fixture(scope="session")
def image_job(server, photos_zip):
    data = {"dataset": server.upload(photos_zip, image_size=16)["id"]}
    small = {
        "episode": {"ways": 2, "shots": 2, "queries": 2},
        "backbone": {"kind": "conv4", "filters": 8},
        "train": BRIEF["train"] | {"steps": 20, "batch": 2},
    }
    return server.train(BRIEF | small | {"data": data})
