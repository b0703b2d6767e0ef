"""An entry in the agent's own words takes the user's sentence with it, by the real search model."""

import pytest

from memrepo_drive.settings import SEARCH_MODEL
from tests.erasure.paraphrases import CONVERSATIONS, play, score, with_unrelated_entries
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


def harmed(world, *, dated):
    """Return in how many of the conversations the erasure of an unrelated entry takes a sentence of the user's."""
    with world.platform() as platform:
        count = sum(bool(play(world, platform, one, dated=dated)[1]) for one in with_unrelated_entries(CONVERSATIONS))
    print(f"{count} of {len(CONVERSATIONS)}")
    return count


@pytest.mark.parametrize(("dated", "most"), [(True, 0.3), (False, 0.15)])
def test_an_unrelated_entry_seldom_takes_a_sentence(world, dated, most):
    assert harmed(world, dated=dated) <= most * len(CONVERSATIONS)


def test_without_the_search_model_it_does_so_more_often(world, tmp_path):
    with running(tmp_path) as without:
        assert harmed(without, dated=True) > harmed(world, dated=True)
