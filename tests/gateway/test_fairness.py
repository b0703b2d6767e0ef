"""One organization's heavy requests wait and are refused, while another's go through."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import httpx

from memrepo_client import Memrepo
from scripts.launch import KEY
from tests.support.cluster import metric
from tests.support.platform import Platform, eventually, ok, refused, write

LARGE = "Nothing of note was said here. " * 3_000


def test_large_requests_past_an_organizations_queue_are_refused_and_hold_up_nobody_else(cluster):
    gateway, _, drive = cluster.start_all(request_timeout_seconds=100, lease_seconds=60)
    with Platform(gateway.url) as busy, Platform(gateway.url) as quiet, ThreadPoolExecutor(100) as pool:
        ada, bob = busy.open(), quiet.open()
        drive.child.send_signal(signal.SIGSTOP)
        # Three run, and wait for the drive. 96 wait for their turn.
        saves = [pool.submit(ada.saving, write(f"{number}.txt", LARGE)) for number in range(100)]
        first = next(as_completed(saves)).result()
        refused(first, 429, "busy")
        assert first.headers["retry-after"] == "1"
        # The platform's key names only the session, and the request still counts against its organization.
        refused(ada.telling(LARGE), 429, "busy")
        assert (ada.tell("A small one"), bob.tell(LARGE)) == (1, 1)
        assert metric(gateway, "memrepo_fair_refused_total") == 2
        drive.child.send_signal(signal.SIGCONT)
        assert sorted(save.result().status_code for save in saves) == [200] * 99 + [429]
        assert len(ada.paths()) == 100


def test_a_large_body_is_validated_as_a_small_one_is(session):
    faults = [refused(session.telling(text, used=[1]), 422, "invalid")["detail"] for text in ("Small", LARGE)]
    assert faults[0] == faults[1]


def test_transfers_past_an_organizations_queue_are_refused_and_the_client_comes_back(server, platform, session):
    head = f"POST /v1/drives/{session.drive}/import HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\n"
    with ExitStack() as stalled, Platform(server.url) as quiet:
        for _ in range(3 + 64):
            upload = stalled.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            upload.sendall(f"{head}Content-Length: 10\r\n\r\n".encode())
        waiting = 'memrepo_fair_waiting{queue="imports and exports"} 64.0'
        eventually(lambda: waiting in platform.http.get("/metrics").text)
        refused(platform.call("GET", f"/orgs/{platform.org}/users/ada/export"), 429, "busy")
        assert quiet.call("GET", f"/drives/{quiet.open().drive}/export").status_code == 200
        ok(session.get("/files"))

        statuses = []

        def seen(response):
            statuses.append(response.status_code)
            stalled.close()

        with httpx.Client(trust_env=False, event_hooks={"response": [seen]}) as http:
            assert Memrepo(server.url, KEY, http=http).drive(session.drive).export().startswith(b"# v2 git bundle")
    assert (statuses[0], statuses[-1]) == (429, 200)
