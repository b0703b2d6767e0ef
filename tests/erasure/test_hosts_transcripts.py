"""What goes from the transcripts of the sessions that mounted a drive, and what stays."""

from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from memrepo_gateway.privacy.stores import DriveHistoryData
from memrepo_gateway.session_store import SessionCounters
from tests.support.platform import eventually, ok, remember, said
from tests.support.transcripts import stored_messages, stored_texts
from tests.support.world import held

FACT = "The boat is called Zorblatt"


@pytest.fixture
def host(platform):
    platform.team("crew", ada="write")
    session = platform.open(teams=["crew"])
    session.on("crew").save(remember(FACT))
    return session


@pytest.fixture
def bob(platform):
    session = platform.open(user="bob")
    session.save(remember(FACT))
    return session


def now(world):
    return datetime.fromtimestamp(world.now, UTC).isoformat()


def texts(platform):
    return [message["text"] for message in stored_messages(platform)]


def delete(platform, path):
    ok(platform.call("DELETE", f"/orgs/{platform.org}/{path}"), 204)


def test_erasing_all_reaches_what_is_saved_read_and_quoted_until_the_drive_is_empty(world, platform, host, pool):
    with held(SessionCounters, "flush_everywhere") as second_sweep:
        with held(DriveHistoryData, "erase") as rewriting:
            erasure = pool.submit(host.on("crew").erase, all=True)
            rewriting.wait()
            world.now += 10
            host.on("crew").save(remember("The code word is Quux"))
            quote = said("tool", f"- {FACT}\n- The code word is Quux", at=now(world))
            host.tell(quote, said("user", "Thanks.", at=now(world)))
        second_sweep.wait()
        world.now += 1
        host.tell(quote)
    erasure.result()
    world.now += 10
    host.tell(quote, said("tool", "No files", at=now(world)))
    assert texts(platform) == ["", "Thanks.", "", "", "No files"]


@pytest.mark.parametrize("then", ["sent again", "deleted"])
def test_quotations_go_if_erasing_all_fails_once_the_drive_is_empty(platform, host, pool, then):
    host.tell(said("tool", f"- {FACT}\n1 file"))
    erase, failed = DriveHistoryData.erase, []

    async def lose_the_first_answer(*given):
        await erase(*given)
        if not failed:
            failed.append(True)
            raise TimeoutError

    with patch.object(DriveHistoryData, "erase", lose_the_first_answer):
        first = pool.submit(host.on("crew").erase, all=True)
        eventually(lambda: failed)
        if then == "deleted":
            delete(platform, "teams/crew")
        else:
            host.on("crew").erase(all=True)
        first.result()
    assert texts(platform) == ["1 file"]


def test_replies_are_stored_again_an_hour_after_an_erasure_of_all_got_stuck(world, platform, host, pool):
    with held(DriveHistoryData, "erase") as rewriting:
        erasure = pool.submit(host.on("crew").erase, all=True)
        rewriting.wait()
        for seconds in (3_599, 2):
            world.now += seconds
            host.tell(said("assistant", "Done.", at=now(world)))
    erasure.result()
    assert texts(platform) == ["", "Done."]


def test_what_was_dropped_while_memory_was_off_stays_out_of_a_session_whose_mount_was_emptied(world, platform, host):
    chat = [said("user", "Hi.", id="0"), said("user", "I plan to quit.", id="1"), said("assistant", "Noted.", id="2")]
    ok(platform.switch({"enabled": False}))
    assert host.tell(*chat[1:]) == 0
    ok(platform.switch({"enabled": True}))
    world.now += 10
    later = platform.open(teams=["crew"])
    world.now += 10
    later.on("crew").erase(all=True)
    world.now += 10
    later.tell(chat[0])
    later.tell(*chat)
    assert texts(platform) == ["Hi."]


@pytest.mark.parametrize("how", ["erased", "deleted"])
def test_a_childs_prompt_is_not_spared_as_the_users_words(platform, host, how):
    platform.open(parent=host.session).tell(f"The team knows:\n- {FACT}\nPaint it.")
    if how == "erased":
        host.on("crew").erase(all=True)
    else:
        delete(platform, "teams/crew")
    assert texts(platform) == ["The team knows:\nPaint it."]


@pytest.mark.parametrize(("named", "left"), [("ada", ""), ("bob", FACT)])
def test_a_message_without_an_author_is_spared_only_where_it_counts_as_the_users(world, platform, bob, named, left):
    session = platform.open()
    session.invite("bob")
    session.tell(said("user", "Hello.", author=named), FACT)
    world.now += 1
    delete(platform, "users/bob")
    session.tell(FACT)
    assert texts(platform) == ["Hello.", left, left]


@pytest.mark.parametrize("how", ["text", "deleted"])
def test_a_child_is_reached_after_its_parent_is_deleted_and_a_session_without_the_guest_is_not(platform, bob, how):
    parent = platform.open()
    parent.invite("bob")
    platform.open(parent=parent.session).tell(said("assistant", f"{FACT}\nDone"))
    platform.open(parent=platform.open().session).tell(said("assistant", FACT))
    ok(platform.call("DELETE", f"/sessions/{parent.session}"), 204)
    if how == "text":
        bob.erase(text="Zorblatt")
    else:
        delete(platform, "users/bob")
    assert sorted(texts(platform)) == ["Done", FACT]


@pytest.mark.parametrize("how", ["erased", "deleted"])
def test_a_transcript_that_is_sent_whole_without_times_loses_only_its_first_new_reply(world, platform, host, how):
    chat = []
    for turn in range(4):
        world.now += 60
        chat += [said("user", f"Question {turn}", id=f"q{turn}"), said("assistant", f"Answer {turn}", id=f"a{turn}")]
        host.tell(*chat)
        world.now += 60
        if turn == 0 and how == "erased":
            host.on("crew").erase(all=True)
        elif turn == 0:
            delete(platform, "teams/crew")
    assert stored_texts(platform, "assistant") == ["Answer 0", "", "Answer 2", "Answer 3"]
    assert len(stored_texts(platform, "user")) == 4
