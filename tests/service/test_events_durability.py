"""Events through crashes, restarts and several copies of each service."""

from concurrent.futures import ThreadPoolExecutor

from standardwebhooks import Webhook

from memrepo_contracts.ids import PARTITIONS
from memrepo_drive import log
from memrepo_runtime.events import STREAM
from scripts.launch import serving
from tests.service.cluster import metric
from tests.service.platform import Platform, eventually, ok, refused, remember, write
from tests.service.receivers import Receiver, watching


def test_a_save_just_before_a_sigkill_and_a_pending_retry_are_still_delivered(tmp_path):
    settings = {"MEMREPO_WEBHOOK_ALLOWED_HOSTS": "localhost,127.0.0.1"}
    with Receiver(lambda _: 500) as receiver, Receiver(lambda _: 500) as banned:
        with serving(tmp_path, settings) as server, Platform(server.url) as platform:
            webhook = ok(platform.call("POST", "/webhooks", {"url": receiver.url}), 201)
            other = ok(platform.call("POST", "/webhooks", {"url": banned.url.replace("localhost", "127.0.0.1")}), 201)
            session = platform.open()
            cards = [session.save(remember("Refused at first"))]
            eventually(lambda: ok(platform.call("GET", f"/webhooks/{webhook['id']}/failures"))["failures"])
            cards += [session.save(remember(f"Lesson {number}")) for number in range(3)]
            server.child.kill()
            server.child.wait()
        receiver.answer = banned.answer = lambda _: 200
        with (
            serving(tmp_path, {"MEMREPO_WEBHOOK_ALLOWED_HOSTS": "localhost"}) as server,
            Platform(server.url) as platform,
        ):
            with watching(platform, "0") as stream:
                assert stream.revisions(4) == [card["revision"] for card in cards]
                receiver.wait_for(*cards)
                eventually(lambda: "host_not_allowed" in platform.call("GET", f"/webhooks/{other['id']}/failures").text)
                assert server.stop() == 0
                # It was ended, not cut off when the time for draining ran out.
                assert [line for line in stream.lines if line and not line.startswith(":")] == []
            assert '"level": "error"' not in server.log.read_text()
    _, headers, body = receiver.requests[-1]
    assert Webhook(webhook["secret"]).verify(body, headers)
    assert banned.accepted == []


def test_events_wait_in_their_outboxes_and_hold_back_trimming_and_go_out_once_from_any_copy(cluster):
    def limit(**changes):
        async def update(js):
            await js.update_stream((await js.stream_info(STREAM)).config.evolve(**changes))

        cluster.inspect(update)

    async def records(js):
        info = await js.stream_info(log.stream_of(session.drive), subjects_filter=log.subject_of(session.drive))
        return sum(info.state.subjects.values())

    settings = {"snapshot_records": 2, "webhook_allowed_hosts": "localhost"}
    dreaming, other, second = (cluster.start(name, **settings) for name in ("dreaming", "session-gateway", "drive"))
    gateway, policy, first = cluster.start_all(**settings)
    for process in (dreaming, other, second):
        process.wait_until_ready()
    eventually(lambda: {metric(copy, "memrepo_drive_partitions") for copy in (first, second)} == {PARTITIONS / 2})
    with (
        Platform(gateway.url) as platform,
        Platform(other.url) as elsewhere,
        Receiver() as receiver,
        ThreadPoolExecutor(8) as pool,
    ):
        ok(platform.call("POST", "/webhooks", {"url": receiver.url}), 201)
        sessions = [platform.open(user=str(number)) for number in range(16)]
        with watching(platform) as stream:
            cards = list(pool.map(lambda number: sessions[number % 16].save(remember(f"Lesson {number}")), range(48)))
            assert sorted(stream.revisions(48)) == sorted(card["revision"] for card in cards)

        limit(max_msg_size=1)
        session = platform.open()
        late = [session.save(write("large.txt", "".join(f"{n}\n" for n in range(140_000))))]
        late += [session.save(remember(f"Lesson {number}")) for number in range(9)]
        dream = session.dream()
        ok(platform.switch({"personal": False}, "ada"))
        late += [dream["card"]] if dream["card"] else []
        assert cluster.inspect(records) > 11
        for process in (policy, dreaming, first, second):
            process.child.kill()
        limit(max_msg_size=-1)
        for name in ("policy", "dreaming", "drive"):
            cluster.start(name, **settings)

        with watching(elsewhere, stream.ids[-1]) as resumed:
            events = resumed.take(len(late) + 2)
        assert [event["data"]["revision"] for event in events if event["type"] == "memory.updated"] == [
            card["revision"] for card in late
        ]
        assert {event["type"] for event in events} == {"memory.updated", "dream.finished", "policy.changed"}
        assert {event["data"]["user"] for event in events} == {"ada"}
        eventually(lambda: len(receiver.accepted) >= len(cards + events))
        assert len({event["id"] for event in receiver.accepted}) == len(receiver.accepted)

        async def stored(js):
            last = (await js.stream_info(STREAM)).state.last_seq
            return b"".join([(await js.get_msg(STREAM, sequence)).data for sequence in range(1, last + 1)])

        assert not {platform.org, "ada"} & set(cluster.inspect(stored).decode().split('"'))
        limit(max_msgs=1)
        response = platform.call("GET", "/events", headers={"Last-Event-ID": stream.ids[0]})
        assert "no longer kept" in refused(response, 409, "unknown_base")["detail"]
