"""Events through crashes, restarts and several copies of each service."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module

from anyio.from_thread import start_blocking_portal
from standardwebhooks import Webhook

from memrepo_contracts.ids import PARTITIONS
from memrepo_drive.log import log
from memrepo_runtime.bus.event_log import STREAM
from scripts.launch import serving
from tests.support.platform import Platform, eventually, ok, refused, remember, write
from tests.support.receivers import Receiver, watching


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


@contextmanager
def hosting(cluster, *names):
    """These services in this process, which is quicker to start. They publish nothing more as they stop."""
    given = {"nats_url": cluster.url, "snapshot_records": 2, "lease_seconds": 2}
    with start_blocking_portal() as portal, ExitStack() as stack:
        services = []
        for name in names:
            model = getattr(import_module(f"memrepo_{name}.settings"), f"{name.title()}Settings")
            settings = model(**{field: value for field, value in given.items() if field in model.model_fields})
            services.append(import_module(f"memrepo_{name}.app").create(settings))
            stack.enter_context(portal.wrap_async_context_manager(services[-1].running()))
        yield [service.telemetry.registry for service in services]


def records_of(cluster, drive):
    async def count(js):
        info = await js.stream_info(log.stream_of(drive), subjects_filter=log.subject_of(drive))
        return sum(info.state.subjects.values())

    return cluster.inspect(count)


async def stored(js):
    last = (await js.stream_info(STREAM)).state.last_seq
    return b"".join([(await js.get_msg(STREAM, sequence)).data for sequence in range(1, last + 1)]).decode()


def test_events_wait_in_their_outboxes_and_hold_back_trimming_and_go_out_once_from_any_copy(cluster):
    gateways = [cluster.start("session-gateway", webhook_allowed_hosts="localhost") for _ in range(2)]
    with Platform(gateways[0].url) as platform, Platform(gateways[1].url) as elsewhere, Receiver() as receiver:
        with hosting(cluster, "policy", "dreaming", "drive", "drive") as (_, _, *drives), ThreadPoolExecutor(8) as pool:
            eventually(lambda: {one.get_sample_value("memrepo_drive_partitions") for one in drives} == {PARTITIONS / 2})
            for gateway in gateways:
                gateway.wait_until_ready()
            ok(platform.call("POST", "/webhooks", {"url": receiver.url}), 201)
            sessions = [platform.open(user=f"user-{number}") for number in range(12)]
            with watching(platform) as stream:
                cards = list(pool.map(lambda at: sessions[at % 12].save(remember(f"Lesson {at}")), range(24)))
                assert sorted(stream.revisions(24)) == sorted(card["revision"] for card in cards)
            receiver.wait_for(*cards)

            # From here on the stream of events refuses everything.
            cluster.configure(STREAM, max_msg_size=1)
            session = platform.open()
            late = [session.save(write("large.txt", "".join(f"{n}\n" for n in range(140_000))))]
            late += [session.save(remember(f"Lesson {number}", path="a.md")) for number in range(9)]
            assert session.dream(review=True)["status"] in ("unchanged", "held")
            ok(platform.switch({"personal": False}, "ada"))
        assert records_of(cluster, session.drive) > len(late) + 1

        cluster.configure(STREAM, max_msg_size=-1)
        with hosting(cluster, "policy", "dreaming", "drive"), watching(elsewhere, stream.ids[-1]) as resumed:
            events = resumed.take(len(late) + 2)
            eventually(lambda: len(receiver.accepted) >= len(cards + events))
        updates = [event["data"]["revision"] for event in events if event["type"] == "memory.updated"]
        assert updates == [card["revision"] for card in late]
        assert {event["type"] for event in events} == {"memory.updated", "dream.finished", "policy.changed"}
        assert {event["data"]["user"] for event in events} == {"ada"}
        assert len({event["id"] for event in receiver.accepted}) == len(receiver.accepted)
        assert not {platform.org, "ada"} & set(cluster.inspect(stored).split('"'))

        cluster.configure(STREAM, max_msgs=1)
        response = platform.call("GET", "/events", headers={"Last-Event-ID": stream.ids[0]})
        assert "no longer kept" in refused(response, 409, "unknown_base")["detail"]
