"""With a scripted clock, and limits set low."""

import pytest

from scripts.launch import KEY
from tests.support.platform import ok, refused, remember, write
from tests.support.world import DAY, running


@pytest.fixture
def world(tmp_path):
    with running(
        tmp_path,
        max_saves_per_minute=5,
        max_drive_files=2,
        api_key=f"new-key, {KEY}",
        token_seconds=2 * DAY,
        public_url="https://memory.example/",
    ) as world:
        yield world


def test_keys_and_tokens_last_as_long_as_they_are_set_to(world):
    session = world.platform().open()
    assert session.expires_at == "2030-03-12T23:59:00Z"
    card = session.save(write("a.md", ""), remember("One"), key="k")
    assert (card["at"], card["files"][0]["added"][0]["added"]) == ("2030-03-10T23:59:00Z", "2030-03-10")
    world.now += DAY
    assert session.save(write("a.md", ""), remember("One"), key="k") == card
    world.now += 60
    refused(session.saving(write("a.md", ""), remember("One"), key="k"), 409, "exists")
    world.now += DAY
    refused(session.saving(remember("Two")), 401, "token_expired")


def test_limits_are_settings_and_a_busy_session_holds_up_no_other(world):
    platform = world.platform()
    ok(platform.call("GET", "/orgs/acme", credential="new-key"))
    session = platform.open()
    assert session.source.startswith("https://memory.example/v1/sessions/")
    refused(session.saving(write("a", ""), write("b", "")), 413, "too_large")
    for number in range(4):
        session.save(remember(f"Lesson {number}"))
    response = session.saving(remember("One too many"))
    refused(response, 429, "busy")
    assert response.headers["Retry-After"]
    platform.open().save(remember("Another session"))
