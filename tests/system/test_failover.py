"""What callers see while copies and NATS servers come and go: delays, and no errors."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest

from memrepo_contracts.ids import PARTITIONS
from memrepo_drive.partitions.ownership import BUCKET
from memrepo_runtime.storage.retrying_jetstream import RetryingJetStream
from memrepo_runtime.storage.stores import Stores
from memrepo_runtime.storage.stream import Fenced
from scripts.launch import KEY
from tests.support.cluster import SERVICES, Cluster, metric
from tests.support.platform import Platform, eventually, ok, refused, remember

pytestmark = [pytest.mark.processes, pytest.mark.timeout(600)]


@contextmanager
def callers(work, number=6):
    """Each repeats `work`, which fails on an error. Gives a function that waits for a whole new round of each."""
    stop, rounds = threading.Event(), [0] * number

    def repeat(caller):
        while not stop.wait(0.05):
            work(caller, rounds[caller])
            rounds[caller] += 1

    def go_on():
        before = list(rounds)
        while not all(now > then + 1 for now, then in zip(rounds, before, strict=True)):
            time.sleep(0.05)
            for failed in [one for one in working if one.done()]:
                failed.result()

    with ThreadPoolExecutor(number) as pool:
        working = [pool.submit(repeat, caller) for caller in range(number)]
        try:
            go_on()
            yield go_on
            go_on()
        finally:
            stop.set()
    for one in working:
        one.result()


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "is paused"])
def test_when_a_drive_copy_is_lost_its_drives_save_before_the_gateways_ten_seconds_are_up(cluster, blow):
    # An empty setting has its default.
    lost = cluster.start("drive", lease_seconds="")
    gateway, *_ = cluster.start_all(lease_seconds="")
    lost.wait_until_ready()
    eventually(lambda: metric(lost, "memrepo_drive_partitions") == PARTITIONS / 2)
    with Platform(gateway.url) as platform, ThreadPoolExecutor(12) as pool:
        sessions = [platform.open(user=str(number)) for number in range(12)]
        lost.child.send_signal(blow)
        assert all(card["changed"] for card in pool.map(lambda session: session.save(remember("Tea")), sessions))


def test_rolling_restarts_that_rotate_the_key_and_the_token_secret_fail_no_request(cluster):
    copies = [(name, cluster.start(name)) for name in SERVICES for _ in range(2)]
    gateways = [copy.wait_until_ready(120) for _, copy in copies][:2]
    balanced, keys, turns = list(gateways), [KEY], count()
    with Platform(gateways[0].url) as platform:
        first = platform.open()
        tokens = [first.token]

        def call(method, path, body, credential, status=200):
            url = f"{balanced[next(turns) % len(balanced)].url}/v1{path}"
            headers = {"Authorization": f"Bearer {credential}"}
            return ok(platform.http.request(method, url, json=body, headers=headers), status)

        def work(caller, number):
            opening = {"org": platform.org, "user": f"user-{caller}", "origin": "user"}
            session = call("POST", "/sessions", opening, keys[0], 201)
            drive = f"/drives/{session['drive']}"
            call("POST", f"{drive}/changes", {"changes": [remember(f"Lesson {number}")]}, session["token"])
            assert len(call("GET", f"{drive}/files/MEMORY.md", None, session["token"])["entries"]) == number + 1
            call("GET", f"{drive}/dreams", None, keys[0])
            call("GET", f"/drives/{first.drive}/files", None, tokens[0])

        def roll(names, **settings):
            for at, (name, old) in enumerate(copies):
                if name in names:
                    if old in gateways:
                        # As a load balancer does: new requests go elsewhere, and those under way are left to it.
                        balanced[at] = balanced[1 - at]
                    assert old.stop() == 0
                    copies[at] = name, cluster.start(name, port=old.port, **settings).wait_until_ready(120)
                    if old in gateways:
                        balanced[at] = gateways[at] = copies[at][1]

        with callers(work, 4) as go_on:
            roll(SERVICES, api_key=f"{KEY},new-key", previous_token_secrets="new secret")
            keys[0] = "new-key"
            go_on()
            roll(SERVICES[:1], api_key="new-key", token_secret="new secret", previous_token_secrets="a secret")
        refused(platform.opening(), 401, "unauthenticated")


def test_the_loss_of_the_leading_nats_server_is_only_a_delay(tmp_path):
    with Cluster(tmp_path, 3) as cluster:
        started = [cluster.start(name, lease_seconds="") for name in SERVICES[:3]]
        gateway, *_ = [process.wait_until_ready(120) for process in started]
        with Platform(gateway.url) as platform:

            def work(caller, number):
                session = platform.open(user=str(caller))
                session.save(remember(f"Lesson {number}"))
                assert len(session.texts()) == number + 1
                assert session.tell("Hello") == 1

            with callers(work):
                leader = cluster.inspect(lambda js: js.stream_info(f"KV_{BUCKET}")).cluster.leader
                cluster.nodes[int(leader[1:])].kill()


def test_an_append_that_is_sent_again_after_silence_is_stored_once(cluster):
    async def append_through_a_pause(client):
        stream = await Stores(RetryingJetStream(client, timeout=0.2), 1).stream("MEMREPO_TRIAL", "trial")
        cluster.nats.send_signal(signal.SIGSTOP)
        appends = asyncio.gather(*(stream.append("trial", data, 0) for data in (b"1", b"2")), return_exceptions=True)
        await asyncio.sleep(1)
        cluster.nats.send_signal(signal.SIGCONT)
        return await appends, await stream.bounds()

    (won, lost), bounds = cluster.with_client(append_through_a_pause)
    assert (won, type(lost), bounds) == (1, Fenced, (1, 1))
