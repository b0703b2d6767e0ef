import os

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", "300")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Every server inherits this, so only the tests of search by meaning need the model.
os.environ["MEMREPO_SEARCH_MODEL"] = "off"


def pytest_itemcollected(item):
    if "cluster" in item.fixturenames or item.path.stem in ("test_crashes", "test_events_durability"):
        item.add_marker("processes")
