"""Job workers on a real nats-server."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from nats.js import api

from memrepo_cli.host import nats_program
from memrepo_cli.host.nats_server import NatsServer
from memrepo_contracts.messages import PLATFORM, Message
from memrepo_runtime.bus import jobs
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.bus.jobs import JobWorker, RetryLater, pause_after_failure
from memrepo_runtime.fairness import FairQueue
from memrepo_runtime.settings import RuntimeSettings
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry.telemetry import Telemetry

STREAM = "MEMREPO_CHORES"


class Chore(Message):
    channel = "memrepo.chores"

    name: str
    org_key: str = ""


@pytest.fixture
async def bus(tmp_path):
    server = NatsServer(nats_program.require(), tmp_path)
    async with server.running():
        bus = Bus(RuntimeSettings(nats_url=server.url), Telemetry("worker"))
        async with bus.running():
            await bus.stores.stream(STREAM, Chore.channel, queue=True)
            yield bus


@asynccontextmanager
async def working(bus, handle, slots=1, ack_wait=5):
    async def handler(chore: Chore) -> None:
        await handle(chore.name)

    tasks = Tasks(bus.telemetry.log)
    tasks.start(JobWorker(bus, STREAM, Chore, handler, FairQueue("chores", slots), ack_wait).run())
    try:
        yield
    finally:
        await tasks.close()


async def queue(bus, *names, org=""):
    for name in names:
        chore = Chore(actor=PLATFORM, name=name, org_key=org)
        await bus.stores.js.publish(Chore.channel, chore.model_dump_json().encode())


async def until(check):
    async with asyncio.timeout(20):
        while not check():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def attempts(bus, outcome):
    return bus.telemetry.registry.get_sample_value("memrepo_worker_jobs_total", {"kind": "Chore", "outcome": outcome})


async def test_jobs_that_run_or_wait_for_a_slot_stay_with_their_worker(bus):
    started, release = [], asyncio.Event()

    async def handle(name):
        started.append(name)
        await release.wait()

    await queue(bus, *"abcde")
    async with working(bus, handle, slots=3, ack_wait=1):
        await until(lambda: len(started) == 2)
        await asyncio.sleep(2.5)
        info = await bus.stores.js.consumer_info(STREAM, "worker")
        assert (started, info.num_ack_pending, info.num_redelivered) == (["a", "b"], 5, 0)
        release.set()
        await until(lambda: attempts(bus, "done") == 5)
    assert started == list("abcde")


async def test_a_job_passes_another_organizations_backlog_of_which_nothing_is_lost(bus, monkeypatch):
    # If being put back counted as failing, the first real failure would then give a job up.
    monkeypatch.setattr(jobs, "pause_after_failure", lambda failures: 0.01 if failures == 1 else None)
    done, failed, release = [], set(), asyncio.Event()

    async def handle(name):
        if name != "quiet":
            await release.wait()
            if name not in failed:
                failed.add(name)
                raise TimeoutError
        done.append(name)

    backlog = [f"busy {number:02}" for number in range(20)]
    await queue(bus, *backlog, org="busy")
    await queue(bus, "quiet", org="quiet")
    async with working(bus, handle, slots=3):
        await until(lambda: done == ["quiet"])
        release.set()
        await until(lambda: len(done) == 21)
    assert (sorted(done), attempts(bus, "given_up")) == ([*backlog, "quiet"], 0)


async def test_a_job_that_fails_or_must_wait_comes_back_after_a_pause(bus):
    errors, times = [RetryLater, TimeoutError], []

    async def handle(_):
        times.append(asyncio.get_running_loop().time())
        if errors:
            raise errors.pop(0)

    await queue(bus, "a")
    async with working(bus, handle):
        await until(lambda: attempts(bus, "done") == 1)
    assert (attempts(bus, "failed"), times[1] - times[0] > 0.4, times[2] - times[1] > 1.9) == (1, True, True)


async def test_a_message_that_cannot_be_read_is_kept_and_holds_up_no_other(bus):
    await bus.stores.js.publish(Chore.channel, b'{"from": "a later release"}')
    await queue(bus, "a")
    async with working(bus, lambda _: asyncio.sleep(0)):
        await until(lambda: attempts(bus, "done") == 1)
        assert attempts(bus, "failed") == 1
        assert await bus.stores.js.get_msg(STREAM, 1)


def test_a_job_is_given_up_after_about_a_day():
    pauses = [pause_after_failure(deliveries) for deliveries in range(1, 301)]
    assert (pauses[:3], pauses[-1], round(sum(pauses[:-1]) / 3_600)) == ([2, 4, 8], None, 24)


async def test_a_worker_that_stops_hands_its_jobs_back_at_once(bus):
    started = asyncio.Event()

    async def hang(_):
        started.set()
        await asyncio.Event().wait()

    await queue(bus, "a", "b")
    async with working(bus, hang, ack_wait=60):
        await started.wait()
        await asyncio.sleep(0.5)
    done = []

    async def handle(name):
        done.append(name)

    async with working(bus, handle):
        await until(lambda: sorted(done) == ["a", "b"])


async def test_the_consumer_is_configured_as_earlier_releases_made_it(bus):
    js = bus.stores.js
    await bus.stores.stream("MEMREPO_EARLIER", "memrepo.earlier", queue=True)
    config = api.ConsumerConfig(ack_wait=5, max_ack_pending=-1, ack_policy=api.AckPolicy.EXPLICIT)
    await js.pull_subscribe("", "worker", "MEMREPO_EARLIER", config)
    await queue(bus, "a")
    async with working(bus, lambda _: asyncio.sleep(0)):
        await until(lambda: attempts(bus, "done") == 1)
    ours, earlier = [(await js.consumer_info(stream, "worker")).config for stream in (STREAM, "MEMREPO_EARLIER")]
    assert ours == earlier


async def test_a_connection_that_closes_for_good_breaks_the_service_and_does_not_hang_it(bus):
    await queue(bus, "a")
    async with working(bus, lambda _: asyncio.sleep(0)):
        await until(lambda: attempts(bus, "done") == 1)
        await bus.broker.connection.close()
        assert "closed the connection" in await bus.broken()
        await asyncio.sleep(0.2)
