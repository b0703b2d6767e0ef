"""An entry in the agent's own words takes the user's sentence with it, by the real search model."""

import pytest

from memrepo_drive.settings import SEARCH_MODEL
from tests.erasure.paraphrases import CONVERSATIONS, score
from tests.support.platform import eventually
from tests.support.world import running

pytestmark = pytest.mark.processes


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("world"), search_model=SEARCH_MODEL) as world:
        registry = world.services["drive"].telemetry.registry
        eventually(lambda: registry.get_sample_value("memrepo_drive_search_model_loaded"), 600)
        yield world


@pytest.mark.parametrize(("dated", "found"), [(True, 0.85), (False, 0.65)])
def test_most_paraphrased_evidence_is_found_and_little_else_is_taken(world, platform, dated, found):
    counts = score(world, platform, CONVERSATIONS[1::2], dated=dated)
    print(counts)
    assert counts["found"] >= found * counts["taught"]
    assert counts["wrong"] <= 2
