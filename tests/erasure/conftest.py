from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.platform import Platform
from tests.support.world import running


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("world"), snapshot_records=8, search_model="off") as world:
        world.now -= 40_000
        yield world


@pytest.fixture
def platform(world):
    def tick(_):
        world.now += 0.1

    with world.platform() as platform:
        platform.http.event_hooks["request"].append(tick)
        yield platform


@pytest.fixture
def over_http(server):
    """A platform whose sessions git can reach."""
    with Platform(server.url) as platform:
        yield platform


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as pool:
        yield pool
