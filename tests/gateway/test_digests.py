"""The schedule, and the transcripts as they are stored."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from memrepo_contracts.activity import DIGESTS, MAX_DIGEST_SESSIONS
from memrepo_gateway.activity.periods import Periods
from memrepo_gateway.transcripts import store as transcripts
from memrepo_runtime.storage.stream import Stream
from tests.dreaming.test_dreams import EXPIRED
from tests.support.cluster import metric
from tests.support.platform import Platform, Session, eventually, ok, remember, said, write
from tests.support.world import DAY, running


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("world"), dream_interval_seconds=DAY, token_seconds=100 * DAY) as world:
        yield world


def next_dream(world, session):
    listed = session.dreams()
    world.now = datetime.fromisoformat(listed["next_at"]).timestamp()
    return session.dreamed(eventually(lambda: (now := session.dreams()["dreams"]) != listed["dreams"] and now)[0])


def stored(cluster, stream, pattern=">"):
    async def read(js):
        return [message async for message in Stream(js, stream).after(0, pattern)]

    return cluster.inspect(read)


def test_periods_end_once_a_day_and_are_spread_over_it():
    periods, now = Periods(DAY), 1_900_000_000.5
    ends = [periods.end(f"drive-{number}", now) for number in range(2_400)]
    assert all(now < end <= now + DAY and end % periods.slot == 0 for end in ends)
    by_hour = [sum(end // 3_600 % 24 == hour for end in ends) for hour in range(24)]
    assert 60 < min(by_hour) <= max(by_hour) < 140
    assert [periods.end("drive-0", at) for at in (ends[0] - 1, ends[0], ends[0] + 1)] == [ends[0], *[ends[0] + DAY] * 2]


def test_an_active_drive_has_one_dream_when_its_period_ends_and_an_idle_one_none(world):
    platform = world.platform()
    session = platform.open()
    session.tell("Remember that the office is in Porto.")
    assert (session.dreams()["dreams"], session.dreams()["waiting_for"]) == ([], None)
    dream = next_dream(world, session)
    assert (dream["status"], dream["trigger"], session.texts()) == ("applied", "digest", ["The office is in Porto"])

    platform.open(origin="automation").tell("Remember that Kim is on call.")
    witness = platform.open(user="bob")
    assert witness.dreams()["next_at"]
    world.now += 3 * DAY
    eventually(lambda: witness.dreams()["dreams"])
    assert [session.dreams()[name] for name in ("dreams", "next_at", "waiting_for")] == [[dream], None, "activity"]


def test_a_digest_lists_the_sessions_of_its_period_until_their_user_is_deleted(world):
    def digests():
        async def read(js):
            return [json.loads(one.data) async for one in Stream(js, DIGESTS[0]).after(0, f"*.*.{saver.drive}")]

        return world.inspect(read)

    platform = world.platform()
    saver, talker, idle, deleted = (platform.open() for _ in range(4))
    ok(platform.call("DELETE", f"/sessions/{deleted.session}"), 204)
    next_dream(world, saver)
    assert [one["sessions"] for one in digests()] == [[saver.session, talker.session, idle.session]]
    talker.tell("hello")
    saver.save(remember("Likes tea"))
    next_dream(world, saver)
    assert [one["sessions"] for one in digests()] == [[talker.session, saver.session]]
    for _ in range(MAX_DIGEST_SESSIONS + 1):
        platform.open()
    next_dream(world, saver)
    assert len(digests()[0]["sessions"]) == MAX_DIGEST_SESSIONS
    platform.open()
    ok(platform.call("DELETE", f"/orgs/{platform.org}/users/ada"), 204)
    assert digests() == []


def test_a_marker_that_lists_no_sessions_still_brings_a_dream(world):
    session = world.platform().open()
    end = int(datetime.fromisoformat(session.dreams()["next_at"]).timestamp())
    world.inspect(lambda js: js.publish(f"memrepo.due.{end}.{session.drive}", b'{"format":1}'))
    assert next_dream(world, session)["trigger"] == "digest"


def test_no_dream_runs_while_memory_is_off(world):
    platform = world.platform()
    session, witness = platform.open(), platform.open(user="bob")
    session.tell("Remember that the office is in Porto.")
    ok(platform.switch({"personal": False}, "ada"))
    for count in (1, 2):
        witness.save(remember(f"Day {count}"))
        witness.dreams()
        world.now += DAY
        eventually(lambda count=count: len(witness.dreams()["dreams"]) == count)
    ok(platform.switch({"personal": True}, "ada"))
    assert (session.dreams()["dreams"], session.texts()) == ([], [])


def test_later_lessons_do_not_wait_behind_a_held_removal_and_a_discarded_one_is_not_done_later(world):
    session = world.platform().open()
    session.save(write("plans.md", EXPIRED))
    held = next_dream(world, session)
    assert held["status"] == "held"
    session.tell("Remember that the office is in Porto.")
    assert (next_dream(world, session)["status"], session.texts()) == ("applied", ["The office is in Porto"])
    session.review(held, "discard")
    session.tell("hello")
    assert (next_dream(world, session)["status"], len(session.texts("plans.md"))) == ("unchanged", 12)


def test_three_gateways_publish_one_digest_and_count_a_message_once(cluster):
    settings = {"dream_interval_seconds": 3, "max_transcript_bytes": 2 << 20}
    gateways = [cluster.start("session-gateway", **settings) for _ in range(2)]
    gateways.append(cluster.start_all(**settings)[0])
    with Platform(gateways[0].wait_until_ready().url) as one, Platform(gateways[1].wait_until_ready().url) as other:
        sessions = [one.open(user=f"user-{number}") for number in range(20)]
        eventually(lambda: len(stored(cluster, DIGESTS[0])) == 20 and not stored(cluster, "MEMREPO_DUE"))
        assert stored(cluster, DIGESTS[0])[-1].sequence == 20
        assert sum(metric(gateway, "memrepo_session_gateway_digests_total") for gateway in gateways) == 20

        session = sessions[0]
        ways = [session, Session(other, session.answer)]
        secret = "ghp_" + "a1B2" * 9
        messages = [said("user", f"Message {number} has the token {secret}.", id=f"m{number}") for number in range(30)]
        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(lambda at: ways[at % 2].tell(*messages[: at + 1]), range(30))) == 30

        # Over its limit, a transcript loses its oldest tool output, and only then its oldest words.
        for number in range(4):
            ways[number % 2].tell(said("tool", f"{number}é" * 300_000, id=f"t{number}"))
        kept = b"".join(message.data for message in stored(cluster, transcripts.STREAM)).decode()
        assert len(kept.encode()) <= 2 << 20
        assert ("0é" in kept, "3é" in kept, secret in kept) == (False, True, False)
        assert kept.count("has the token [redacted") == 30
        assert session.tell(said("tool", "again", id="t0")) == 0
        session.tell("x" * (3 << 20), "The end")
        records = stored(cluster, transcripts.STREAM)
        assert sum(len(message.data) for message in records) <= 2 << 20
        assert json.loads(records[-1].data)["pieces"][-1] == {"number": 35, "role": "user", "text": "The end"}

        # Digests wait for a dreaming service, and each becomes one dream however many copies there are.
        for process in [cluster.start("dreaming"), cluster.start("dreaming")]:
            process.wait_until_ready()
        ok(other.call("DELETE", f"/sessions/{session.session}"), 204)
        assert stored(cluster, transcripts.STREAM) == []
        for later in sessions[1:]:
            eventually(lambda later=later: [dream["status"] for dream in later.dreams()["dreams"]] == ["unchanged"])
