import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from memrepo_client import Memrepo
from scripts.launch import KEY, serving
from tests.support.cluster import Cluster
from tests.support.platform import Platform

settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", "150")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Every server inherits this, so only the tests of search by meaning need the model.
os.environ["MEMREPO_SEARCH_MODEL"] = "off"
# As in a service's process. Otherwise each full collection walks every module that the tests have imported.
gc.set_threshold(20_000, 20, 20)


def pytest_collection_finish():
    gc.freeze()


def pytest_itemcollected(item):
    if "cluster" in item.fixturenames or item.path.stem in ("test_crashes", "test_events_durability"):
        item.add_marker("processes")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `memrepo serve` for the tests that do it no harm. It snapshots often, so that they all meet snapshots."""
    given = {"MEMREPO_SNAPSHOT_RECORDS": "3", "MEMREPO_DREAM_INTERVAL_SECONDS": str(10**9)}
    given["MEMREPO_WEBHOOK_ALLOWED_HOSTS"] = "localhost"
    with serving(tmp_path_factory.mktemp("serve"), given) as process:
        yield process
    assert '"level": "error"' not in process.log.read_text()


@pytest.fixture(scope="module")
def memrepo(server):
    with Memrepo(server.url, KEY) as memrepo:
        yield memrepo


@pytest.fixture
def platform(server):
    with Platform(server.url) as platform:
        yield platform


@pytest.fixture
def session(platform):
    return platform.open(url="https://agents.example/s/1")


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster
