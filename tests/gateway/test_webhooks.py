import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from email.utils import formatdate

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from memrepo_contracts.problems import Problem
from memrepo_gateway.webhooks import failures
from memrepo_gateway.webhooks.allowed_hosts import AllowedHosts
from memrepo_gateway.webhooks.assignment_worker import WebhookOwners
from tests.support import world
from tests.support.platform import eventually, ok, refused, remember
from tests.support.receivers import Receiver

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@contextmanager
def hooked(platform, url, **more):
    webhook = ok(platform.call("POST", "/webhooks", {"url": url, **more}), 201)
    try:
        yield webhook
    finally:
        platform.call("DELETE", f"/webhooks/{webhook['id']}")


def failed(platform, webhook, **params):
    return ok(platform.call("GET", f"/webhooks/{webhook['id']}/failures", params=params))["failures"]


def test_the_standardwebhooks_package_verifies_a_delivery_which_continues_the_trace(platform, session):
    session.save(remember("Before"))
    with (
        Receiver() as receiver,
        hooked(platform, receiver.url) as webhook,
        hooked(platform, receiver.url, types=["memory.erased"]) as other,
    ):
        card = session.save(remember("Zebra"), headers={"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"})
        receiver.wait_for(card)
    ((path, headers, body),) = receiver.requests
    event = Webhook(webhook["secret"]).verify(body, headers)
    assert (path, headers["webhook-id"], event["data"]["user"]) == ("/hook", event["id"], "ada")
    assert TRACE in headers["traceparent"]
    assert b"Zebra" not in body
    with pytest.raises(WebhookVerificationError):
        Webhook(other["secret"]).verify(body, headers)


def test_a_webhook_is_listed_without_its_secret_and_gets_nothing_after_its_deletion(platform, session):
    with (
        Receiver() as gone,
        Receiver() as kept,
        hooked(platform, gone.url) as first,
        hooked(platform, kept.url) as second,
    ):
        shown = [{name: value for name, value in one.items() if name != "secret"} for one in (first, second)]
        assert ok(platform.call("GET", f"/webhooks/{first['id']}")) == shown[0]
        page = ok(platform.call("GET", "/webhooks", params={"limit": 1}))
        assert page["webhooks"] == shown[:1]
        assert ok(platform.call("GET", "/webhooks", params={"cursor": page["next"]})) == {
            "webhooks": shown[1:],
            "next": None,
        }
        gone.wait_for(session.save(remember("One")))
        ok(platform.call("DELETE", f"/webhooks/{first['id']}"), 204)
        kept.wait_for(session.save(remember("Two")))
        assert len(gone.requests) == 1
        for method, route in (("GET", ""), ("DELETE", ""), ("GET", "/failures"), ("POST", "/retry")):
            refused(platform.call(method, f"/webhooks/{first['id']}{route}"), 404, "not_found")
        refused(platform.call("GET", "/webhooks/*"), 404, "not_found")


@pytest.mark.parametrize(
    ("status", "asked", "wait"), [(410, "", None), (429, "3600", 3_600), (503, "date", 3_600), (429, "9" * 400, 86_400)]
)
def test_a_receiver_that_is_gone_or_asks_for_a_wait_is_sent_nothing_until_a_retry(
    platform, session, status, asked, wait
):
    with (
        Receiver(lambda _: status) as receiver,
        Receiver() as other,
        hooked(platform, receiver.url) as webhook,
        hooked(platform, other.url),
    ):
        receiver.headers["Retry-After"] = formatdate(time.time() + 3_600, usegmt=True) if asked == "date" else asked
        cards = [session.save(remember("One"))]
        (failure,) = eventually(lambda: failed(platform, webhook))
        shown = ok(platform.call("GET", f"/webhooks/{webhook['id']}"))
        assert bool(shown["disabled_at"]) == (status == 410)
        for end in (failure["next_at"], shown["throttled_until"]):
            seconds = (
                end and (datetime.fromisoformat(end) - datetime.fromisoformat(failure["tried_at"])).total_seconds()
            )
            assert seconds == pytest.approx(wait, abs=60)
        for text in ("Two", "Three"):
            cards.append(session.save(remember(text)))
            other.wait_for(*cards)
        assert len(receiver.requests) == 1
        receiver.answer = lambda _: 204
        assert ok(platform.call("POST", f"/webhooks/{webhook['id']}/retry"), 202)["disabled_at"] is None
        receiver.wait_for(*cards)


def test_deliveries_go_on_by_themselves_after_the_wait(platform, session):
    times = []
    with Receiver(lambda _: times.append(time.time()) or (429 if len(times) == 1 else 204)) as receiver:
        receiver.headers["Retry-After"] = "2"
        with hooked(platform, receiver.url):
            receiver.wait_for(session.save(remember("One")), session.save(remember("Two")))
    assert times[1] - times[0] >= 2


def test_an_event_that_is_refused_is_recorded_and_tried_again_and_blocks_no_later_one(platform, session):
    with (
        Receiver(lambda event: 307 if event["data"]["actor"] == "platform" else 200) as receiver,
        hooked(platform, receiver.url) as webhook,
    ):
        bad = ok(platform.call("POST", f"/drives/{session.drive}/changes", {"changes": [remember("Refused")]}))
        receiver.wait_for(session.save(remember("Later")))
        (failure,) = eventually(lambda: [one for one in failed(platform, webhook) if one["attempts"] > 1])
        assert (failure["event"], failure["error"], failure["status"]) == (
            json.loads(receiver.requests[0][2])["id"],
            "status",
            307,
        )
        assert failure["next_at"] > failure["tried_at"]
        assert "Zebra" not in str(failure)
        receiver.answer = lambda _: 200
        ok(platform.call("POST", f"/webhooks/{webhook['id']}/retry"), 202)
        receiver.wait_for(bad)
        eventually(lambda: not failed(platform, webhook))
    assert {path for path, *_ in receiver.requests} == {"/hook"}


def test_dead_receivers_delay_no_other_and_one_that_is_down_gets_few_requests_until_it_is_back(platform, session):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        Receiver(lambda _: 503) as down,
        Receiver() as live,
        hooked(platform, f"http://localhost:{silent.getsockname()[1]}") as unanswered,
        hooked(platform, down.url) as webhook,
        hooked(platform, live.url),
        ThreadPoolExecutor(4) as pool,
    ):
        cards = list(pool.map(lambda number: session.save(remember(f"Lesson {number}")), range(100)))
        live.wait_for(*cards)
        assert live.revisions() == [card["revision"] for card in reversed(session.history(limit=100))]
        # The silent one's first request has not even timed out.
        assert failed(platform, unanswered) == []
        eventually(lambda: ok(platform.call("GET", f"/webhooks/{webhook['id']}"))["paused"])
        assert 32 <= len({headers["webhook-id"] for _, headers, _ in down.requests}) < 70
        assert len(failed(platform, webhook, limit=5)) == 5
        down.answer = lambda _: 200
        down.wait_for(*cards)


def test_an_event_that_was_given_up_stays_on_record_until_it_is_sent_again(tmp_path, monkeypatch):
    monkeypatch.setattr(failures, "PAUSES", (0.01, 0.01))
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        Receiver(lambda _: 500) as receiver,
        world.running(tmp_path, webhook_allowed_hosts="localhost", webhook_timeout_seconds=0.2) as running,
        running.platform() as platform,
        hooked(platform, receiver.url) as webhook,
        hooked(platform, f"http://localhost:{silent.getsockname()[1]}") as unanswered,
    ):
        card = platform.open().save(remember("One"))
        (failure,) = eventually(lambda: [one for one in failed(platform, webhook) if one["next_at"] is None])
        assert failure["attempts"] == 3
        assert eventually(lambda: failed(platform, unanswered))[0]["error"] == "timeout"
        receiver.answer = lambda _: 200
        ok(platform.call("POST", f"/webhooks/{webhook['id']}/retry"), 202)
        receiver.wait_for(card)


def test_a_host_that_is_not_allowed_is_refused_with_the_setting_named(platform):
    with Receiver() as receiver:
        response = platform.call("POST", "/webhooks", {"url": receiver.url.replace("localhost", "127.0.0.1")})
        assert "MEMREPO_WEBHOOK_ALLOWED_HOSTS" in refused(response, 422, "invalid")["detail"]
        for types in ([], ["memory.changed"]):
            refused(platform.call("POST", "/webhooks", {"url": receiver.url, "types": types}), 422, "invalid")
    assert ok(platform.call("GET", "/webhooks"))["webhooks"] == []


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost@127.0.0.1/",
        "http://ada:secret@localhost/",
        "http://localhost\\@127.0.0.1/",
        "http://127.0.0.1#@localhost/",
        "http://127.0.0.1/localhost",
        "http://sub.localhost/",
        "http://localhost:70000/",
        "http://localhost:port/",
        "http://localhost/a\r\nb",
        "http://xn--/",
        "http://[/",
        "ftp://localhost/",
        "localhost",
        "",
    ],
)
def test_a_url_that_is_not_plainly_on_an_allowed_host_is_refused(url):
    with pytest.raises(Problem):
        AllowedHosts("localhost").check(url)


def test_the_list_takes_names_in_any_case_and_nothing_else_and_is_empty_by_default():
    assert AllowedHosts(" LocalHost , ::1,").check("HTTP://localHOST:81/a?b").port == 81
    assert AllowedHosts("[::1]").check("https://[::1]/").host == "::1"
    with pytest.raises(Problem):
        AllowedHosts("").check("http://localhost/")
    for hosts in ("*", "localhost:80", "http://localhost"):
        with pytest.raises(ValueError, match="host names"):
            AllowedHosts(hosts)


def test_a_webhook_stays_with_its_gateway_until_that_falls_silent():
    owners = WebhookOwners().renewed("a", ["one"], 0).renewed("b", ["one", "two"], 1).renewed("a", ["one"], 2)
    assert owners.of == {"one": "a", "two": "b"}
    assert owners.renewed("b", ["one", "two"], 60).of == {"one": "b", "two": "b"}
    assert owners.without("a").renewed("b", ["one"], 3).of == {"one": "b"}
