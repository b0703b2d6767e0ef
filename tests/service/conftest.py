import pytest

from memrepo_client import Memrepo
from scripts.launch import KEY, serving
from tests.support.cluster import Cluster
from tests.support.platform import Platform


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `memrepo serve` for the tests that do it no harm. It snapshots often, so that they all meet snapshots."""
    settings = {"MEMREPO_SNAPSHOT_RECORDS": "3", "MEMREPO_DREAM_INTERVAL_SECONDS": str(10**9)}
    settings["MEMREPO_WEBHOOK_ALLOWED_HOSTS"] = "localhost"
    with serving(tmp_path_factory.mktemp("serve"), settings) as process:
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
