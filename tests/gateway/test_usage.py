"""An organization's usage: what each number counts, and that nothing is counted twice or lost."""

import random
import re
from collections import Counter
from dataclasses import dataclass

import pytest

from memrepo_contracts.ids import org_key
from memrepo_gateway.activity import Meter
from memrepo_gateway.usage import TallyStore, UsageCounter, counter
from memrepo_gateway.usage.store import CountedRound, Tally
from memrepo_runtime.bus import Bus, EventLog
from memrepo_runtime.storage import Stream, Table
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry
from tests.support.mcp_tools import Tools
from tests.support.platform import eventually, ok, refused, remember, said, write
from tests.support.world import DAY, running

FIRST, SECOND = "2030-03-10", "2030-03-11"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counter, "_PAUSE_SECONDS", 0.1)
        with running(tmp_path_factory.mktemp("usage"), search_model="off", token_seconds=2 * DAY) as world:
            yield world


def gateway(world):
    return world.services["gateway"].http.state.gateway


def size_of(*sessions):
    return sum(file["size"] for session in sessions for file in ok(session.get("/files"))["files"])


def test_each_thing_counts_once_on_its_day_and_outlives_its_user_and_organization(world):
    with world.platform() as platform, world.platform() as other:
        team = platform.team("ops", bea="write")
        ada, bea = platform.open(external_id="a"), platform.open(user="bea", teams=["ops"])
        platform.open(external_id="a")
        platform.open(parent=ada.session, task="A task is no search")
        assert not platform.open(user="robot", origin="automation").enabled
        ok(platform.switch({"personal": False}, "cy"))
        assert platform.open(user="cy", external_id="c").telling("Dropped").json()["dropped"] == 1
        other.open().save(remember("Belongs to another organization"))

        for _ in range(2):
            ada.save(remember("Sees Dr Zorblatt"), key="once")
            ada.tell(said("user", "Remember that the cat is called Tom.", id="1"), said("assistant", "Noted", id="2"))
        assert not ada.save(remember("Sees Dr Zorblatt"))["changed"]
        refused(ada.saving(write("../out.md", "")), 422, "invalid")
        bea.on("ops").save(remember("Deploys on Tuesdays"))
        ada.search("doctor"), ada.recall("doctor"), Tools(ada)("memory_search", query="doctor")
        ok(platform.call("GET", f"/drives/{team}/search", params={"q": "deploys"}))
        assert ada.review(ada.dream(review=True), "approve")["status"] == "applied"
        ada.erase(text="Zorblatt")
        first = {"active_users": 2, "sessions": 3, "saves": 2, "searches": 4, "messages": 2, "dreams": 1}
        platform.expect_usage({FIRST: first}, size_of(ada, bea.on("ops")))

        world.now += DAY
        platform.open(external_id="a")
        ok(platform.switch({"personal": True}, "cy"))
        assert platform.open(user="cy", external_id="c").enabled
        for _ in range(2):
            brief = platform.open(user="dee", external_id="used again")
            brief.tell("Hello")
            ok(platform.call("DELETE", f"/sessions/{brief.session}"), 204)
        platform.open(user="dee").save(remember("Leaves at once"))
        ok(platform.call("DELETE", f"/orgs/{platform.org}/users/dee"), 204)
        days = {FIRST: first, SECOND: {"active_users": 3, "sessions": 4, "saves": 1, "messages": 2}}
        platform.expect_usage(days, size_of(ada, bea.on("ops")))
        other.expect_usage({FIRST: {"active_users": 1, "sessions": 1, "saves": 1}})

        link = ok(platform.call("POST", "/viewers", {"org": platform.org, "user": "bea", "role": "org_admin"}), 201)
        assert ok(platform.call("GET", f"/orgs/{platform.org}/usage", credential=link["token"])) == platform.usage()
        ok(platform.call("DELETE", f"/orgs/{platform.org}"), 202)
        platform.expect_usage(days, 0)


def test_a_range_has_every_day_with_both_ends_and_a_bad_one_names_its_field(world):
    with world.platform() as platform:
        usage = platform.usage()
        assert (len(usage["days"]), usage["stored_bytes"]) == (30, 0)
        assert usage["days"][-1]["day"] in (FIRST, SECOND)
        days = platform.usage(**{"from": "2028-02-28", "to": "2028-03-01"})["days"]
        assert [day.pop("day") for day in days] == ["2028-02-28", "2028-02-29", "2028-03-01"]
        names = ("active_users", "sessions", "saves", "searches", "messages", "dreams", "input_tokens", "output_tokens")
        assert days[0] == dict.fromkeys(names, 0)
        assert [len(platform.usage(to=day)["days"]) for day in ("0001-01-02", "9999-12-31")] == [2, 30]
        for query, field in (
            (f"from={SECOND}&to={FIRST}", "from"),
            ("from=0001-01-01", "from"),
            ("from=0", "from"),
            ("from=", "from"),
            ("to=2030-02-30", "to"),
            ("to=2030-03-01T00:00:00Z", "to"),
        ):
            detail = refused(platform.call("GET", f"/orgs/{platform.org}/usage?{query}"), 422, "invalid")["detail"]
            assert re.match(rf"query\.{field}:|'{field}'", detail)


def test_a_retry_records_what_was_stored_just_before_its_gateway_failed(world, monkeypatch):
    async def cut_off(*_):
        raise TimeoutError

    with world.platform() as platform:
        with monkeypatch.context() as patch:
            patch.setattr(gateway(world).get(Meter).stream, "append", cut_off)
            refused(platform.opening(external_id="a"), 503, "unavailable")
        eventually(lambda: ok(platform.call("GET", f"/orgs/{platform.org}/users/ada/sessions"))["sessions"])
        session = platform.open(external_id="a")
        with monkeypatch.context() as patch:
            patch.setattr(gateway(world).get(Meter).stream, "append", cut_off)
            refused(session.telling(said("user", "Hello", id="1")), 503, "unavailable")
        assert session.tell(said("user", "Hello", id="1")) == 0
        platform.expect_usage({platform.usage()["days"][-1]["day"]: {"active_users": 1, "sessions": 1, "messages": 1}})


@dataclass
class FailingBucket:
    """A bucket whose writes often go unanswered, whether they were stored or not."""

    bucket: object
    chance: random.Random
    odds = 0.2
    failures = 0

    def get(self, key):
        return self.bucket.get(key)

    async def update(self, *arguments):
        fails, is_stored = self.chance.random() < self.odds, self.chance.random() < 0.5
        revision = await self.bucket.update(*arguments) if is_stored or not fails else 0
        if fails:
            self.failures += 1
            raise TimeoutError
        return revision


def test_counters_that_race_and_fail_count_repeated_events_once(world, monkeypatch):
    monkeypatch.setattr(counter, "_TAKE_OVER_SECONDS", 0)
    monkeypatch.setattr(counter, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(counter, "_MAX_MESSAGES", 3)
    bus, meter = gateway(world).get(Bus), gateway(world).get(Meter)
    log, tasks = world.run(EventLog.open(bus)), Tasks(bus.telemetry.log)
    bucket = FailingBucket(world.run(bus.stores.bucket("memrepo-again")), random.Random(1))
    writes = Stream(bus.stores.js, "KV_memrepo-again")
    store = TallyStore(Table(bucket, CountedRound), Table(bucket, Tally), writes)

    async def count_again():
        """Count both streams from their start into another bucket, with three counters at once."""
        # The outbox of the dreams delivers its last event again, too late for NATS to drop it.
        await log.stream.append("memrepo.feed.dreaming", (await log.stream.newest("memrepo.feed.dreaming")).data)
        for _ in range(3):
            tasks.start(UsageCounter(store, log.stream, meter, Telemetry("again")).run())

    async def totals_at_the_end(org):
        last = await store.checkpoints.get("checkpoint") or CountedRound()
        if (last.events, last.meter) != ((await log.stream.bounds())[1], (await meter.stream.bounds())[1]):
            return None
        bucket.odds = 0
        await store.write(last, {})
        keys = [subject.split(".", 2)[2] for subject in await writes.subjects(f"$KV.*.{org}.*")]
        return sum((Counter(tally.numbers) for tally, _ in (await store.read(keys)).values()), Counter())

    with world.platform() as platform:
        sessions = [platform.open(user=f"user {number % 3}") for number in range(9)]
        for number, session in enumerate(sessions):
            session.save(write(f"{number}.md", "- A note\n"))
            session.tell("Hello")
        sessions[0].dream()
        numbers = {"active_users": 3, "sessions": 9, "saves": 9, "messages": 9, "dreams": 1}
        platform.expect_usage({platform.usage()["days"][-1]["day"]: numbers})
        world.run(count_again())
        try:
            totals = eventually(lambda: world.run(totals_at_the_end(org_key(platform.org))))
        finally:
            world.run(tasks.close())
        assert bucket.failures
        assert totals == numbers | {"bytes": size_of(*sessions[:3])}
