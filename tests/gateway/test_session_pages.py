"""A user's list of sessions is read a page at a time."""

import json
from datetime import UTC, datetime
from random import Random

import nats

from memrepo_runtime.storage import Stream
from tests.support.platform import eventually, ok
from tests.support.world import running

STREAM = "KV_memrepo-sessions"


def test_a_page_reads_only_its_own_sessions_and_those_stored_without_the_index_are_found(tmp_path):
    with running(tmp_path) as world, world.platform() as platform:

        def page(**params):
            return ok(platform.call("GET", f"/orgs/{platform.org}/users/ada/sessions", params={"limit": 5, **params}))

        def listed(cursor=""):
            found = page(cursor=cursor) if cursor else page()
            return [one["session"] for one in found["sessions"]] + (listed(found["next"]) if found["next"] else [])

        async def scheduled(js):
            marker = await Stream(js, "MEMREPO_DUE").newest("memrepo.due.>")
            return json.loads(marker.data)["sessions"] if marker else []

        async def watch():
            client = await nats.connect(world.nats_url)
            reads = await client.subscribe(f"$JS.API.STREAM.MSG.GET.{STREAM}")
            await client.flush()
            return client, reads

        days = Random(1).sample(range(60), 60)
        starts = {day: datetime.fromtimestamp(day * 86_400, UTC).isoformat() for day in days}
        opened = {day: platform.open(external_id=str(day), started_at=at).session for day, at in starts.items()}
        for day in (58, 3):
            ok(platform.call("DELETE", f"/sessions/{opened.pop(day)}"), 204)
        opened[60] = platform.open(external_id="3").session
        expected = [opened[day] for day in sorted(opened, reverse=True)]

        # The dream schedule reads each new session in the background, which must not be counted as the page's.
        eventually(lambda: set(expected) <= set(world.inspect(scheduled)))
        client, reads = world.run(watch())
        assert [one["session"] for one in page()["sessions"]] == expected[:5]
        world.run(client.flush())
        assert 5 <= reads.pending_msgs < 15
        world.run(client.close())
        assert listed() == expected
        world.inspect(lambda js: js.purge_stream(STREAM, subject="$KV.memrepo-sessions.started.>"))
        assert listed() == expected
