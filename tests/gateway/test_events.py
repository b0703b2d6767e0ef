from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from memrepo_contracts.events import POSITION_HEADER, CloudEvent
from tests.support.platform import ok, refused, remember, write
from tests.support.receivers import watching

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def test_a_save_is_a_cloud_event_with_ids_and_its_trace_and_no_text(platform, session):
    session.save(remember("Before"))
    with watching(platform, org=platform.org) as stream:
        assert stream.response.headers["content-type"].startswith("text/event-stream")
        assert next(stream.lines).startswith(":")
        headers = {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}
        card = session.save(remember("Zebra note", path="zebra.md"), message="Zebra message", headers=headers)
        (event,) = stream.take(1)
    assert CloudEvent(**event).specversion == event["specversion"] == "1.0"
    assert (event["type"], event["subject"], event["time"]) == ("memory.updated", session.drive, card["at"])
    assert event["data"] == {
        "org": platform.org,
        "user": "ada",
        "drive": session.drive,
        "session": session.session,
        "revision": card["revision"],
        "actor": "session",
    }
    assert TRACE in event["traceparent"]
    assert "zebra" not in stream.text.lower()


def test_every_commit_has_one_event_in_order_and_a_retry_or_an_idle_save_has_none(platform, session):
    with watching(platform, org=platform.org) as stream, ThreadPoolExecutor(8) as pool:
        first = session.save(remember("One"), key="1")
        session.save(remember("One"), key="1"), session.save(remember("One"))
        session.save(write("large.txt", "".join(f"{n}\n" for n in range(140_000))))
        list(pool.map(lambda number: session.save(remember(f"Lesson {number}")), range(24)))
        ok(platform.call("POST", f"/drives/{session.drive}/revert", {"revision": first["revision"]}))
        assert stream.revisions(27) == [card["revision"] for card in reversed(session.history())]


def test_a_stream_resumes_after_any_event_with_nothing_missed_or_repeated(platform, session):
    with watching(platform, org=platform.org) as stream:
        start = stream.response.headers[POSITION_HEADER]
        revisions = [session.save(remember(f"Lesson {number}"))["revision"] for number in range(5)]
        assert stream.revisions(5) == revisions
    revisions.append(session.save(remember("While away"))["revision"])
    for passed, last in [(0, "0"), *enumerate([start, *stream.ids])]:
        with watching(platform, last, org=platform.org) as resumed:
            assert resumed.revisions(6 - passed) == revisions[passed:]


@pytest.mark.parametrize("last", ["soon", "1", "0-0", "1--1", "9" * 18 + "-0", "9" * 5_000 + "-0"])
def test_an_id_that_is_not_of_the_stream_is_refused(platform, last):
    refused(platform.call("GET", "/events", headers={"Last-Event-ID": last}), 422, "invalid")


def test_a_session_narrows_the_stream_to_itself_and_its_children(platform, session):
    child, other = platform.open(parent=session.session), platform.open()
    grandchild = platform.open(parent=child.session)
    with watching(platform, session=child.session) as stream:
        cards = [one.save(remember(one.session)) for one in (session, other, grandchild, child)]
        assert stream.revisions(2) == [card["revision"] for card in cards[2:]]


def test_an_org_narrows_the_stream_to_its_members_its_switches_and_its_enterprise(platform):
    enterprise, org = f"Ünited/{uuid4().hex}", platform.org
    with watching(platform, org=org) as stream:
        platform.open(org=f"other-{org}", enterprise=f"other-{org}").save(remember("Elsewhere"))
        ok(platform.call("PATCH", f"/enterprises/other-{org}", {"mode": "always_on"}))
        session = platform.open(enterprise=enterprise)
        ok(platform.switch({"personal": False}, "ada")), ok(platform.switch({"personal": False}, "ada"))
        ok(platform.switch({"enabled": False}))
        ok(platform.call("PATCH", f"/enterprises/{enterprise.replace('/', '%2F')}", {"mode": "always_off"}))
        events = stream.take(4)
    assert {event["type"] for event in events} == {"policy.changed"}
    assert len({event["id"] for event in events}) == 4
    assert [event["data"] for event in events] == [
        {"level": "org", "actor": "session", "enterprise": enterprise, "org": org},
        {"level": "user", "actor": "platform", "org": org, "user": "ada", "drive": session.drive},
        {"level": "org", "actor": "platform", "enterprise": enterprise, "org": org},
        {"level": "enterprise", "actor": "platform", "enterprise": enterprise},
    ]


def test_every_end_of_a_dream_is_an_event(platform, session):
    with watching(platform, org=platform.org) as stream:
        idle = session.dream()
        session.tell("Always use pnpm for the zebra project.")
        discarded = session.dream(review=True)
        session.review(discarded, "discard"), session.review(discarded, "discard")
        session.tell("Always use ruff.")
        held = session.dream(review=True)
        revision = session.review(held, "approve")["card"]["revision"]
        events = stream.take(6)
    whose = {"org": platform.org, "user": "ada", "drive": session.drive, "actor": "dream"}
    assert [event["data"] for event in events if event["type"] == "dream.finished"] == [
        {**whose, "dream": idle["id"], "status": "unchanged"},
        {**whose, "dream": discarded["id"], "status": "held"},
        {**whose, "dream": discarded["id"], "status": "discarded"},
        {**whose, "dream": held["id"], "status": "held"},
        {**whose, "dream": held["id"], "status": "applied", "revision": revision},
    ]
    assert [event["data"] for event in events if event["type"] == "memory.updated"] == [{**whose, "revision": revision}]
    assert "zebra" not in stream.text


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/events"),
        ("POST", "/webhooks"),
        ("GET", "/webhooks"),
        ("GET", "/webhooks/any"),
        ("DELETE", "/webhooks/any"),
        ("GET", "/webhooks/any/failures"),
        ("POST", "/webhooks/any/retry"),
    ],
)
def test_a_session_token_is_refused(platform, session, method, path):
    refused(platform.call(method, path, {"url": "http://localhost/"}, session.token), 403, "forbidden")
