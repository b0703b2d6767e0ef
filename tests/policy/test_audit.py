"""The audit log. That every route which shows notes leaves an entry is held by the table in test_access.py."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from memrepo_contracts import ids
from memrepo_contracts.audit import DeleteAudit, RecordAuditEntry
from memrepo_contracts.messages import PLATFORM
from memrepo_policy.audit_log import STREAM
from tests.support.cluster import Cluster
from tests.support.keyring import KEYS, SETTING, audit_log
from tests.support.platform import Platform, eventually, ok, refused, remember
from tests.support.traces import holding, in_nats
from tests.support.world import running
from tests.system.test_events_durability import hosting


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("audit")) as cluster:
        cluster.gateway = cluster.start("session-gateway", platform_keys=SETTING)
        with hosting(cluster, "drive", "dreaming"):
            yield cluster


@pytest.fixture
def platform(cluster):
    with hosting(cluster, "policy"), Platform(cluster.gateway.wait_until_ready().url) as platform:
        yield platform


def brief(entries, *fields):
    return [tuple(entry[field] for field in fields) for entry in entries]


def send(cluster, request):
    return cluster.with_client(lambda client: client.request(request.subject, request.model_dump_json().encode(), 10))


def test_it_says_who_did_what_to_whose_drive_and_nothing_of_the_notes(cluster, platform):
    user, enterprise = f"Quux{uuid4().hex}", uuid4().hex
    session = platform.open(user=user, enterprise=enterprise)
    session.save(remember("Sees Dr Zorblatt", path="Zorblatt.md"))
    session.search("Zorblatt")
    drive = f"/drives/{session.drive}"
    for method, path, body in (
        ("GET", f"{drive}/files/Zorblatt.md", None),
        ("GET", f"{drive}/search?q=Zorblatt", None),
        ("GET", f"{drive}/export", None),
        ("POST", f"{drive}/erase", {"text": "Zorblatt", "dry_run": True}),
        ("POST", f"{drive}/erase", {"text": "Zorblatt"}),
        ("PATCH", f"/orgs/{platform.org}/users/{user}", {"personal": False}),
        ("PATCH", f"/orgs/{platform.org}", {"enabled": False}),
        ("PATCH", f"/enterprises/{enterprise}", {"mode": "always_off"}),
    ):
        assert platform.call(method, path, body, KEYS["named"]).status_code == 200
    entries = audit_log(platform)
    assert brief(entries, "kind", "via", "level", "change", "user") == [
        ("policy.changed", None, "enterprise", {"mode": "always_off"}, None),
        ("policy.changed", None, "org", {"enabled": False}, None),
        ("policy.changed", None, "user", {"personal": False}, user),
        ("drive.erased", None, None, None, user),
        ("notes.read", "erase", None, None, user),
        ("drive.exported", None, None, None, user),
        ("notes.read", "search", None, None, user),
        ("notes.read", "files", None, None, user),
        ("session.opened", None, None, None, user),
        ("policy.changed", None, "org", {"enterprise": enterprise}, None),
    ]
    assert brief(entries, "actor", "key") == [("platform", "named")] * 8 + [("platform", None)] * 2
    assert {entry["drive"] for entry in entries if entry["user"]} == {session.drive}
    stored = {subject: data for subject, data in in_nats(cluster).items() if subject.startswith("memrepo.trail.")}
    assert holding(session.drive, stored)
    assert holding("Zorblatt", stored) + holding(user, stored) + holding(KEYS["named"], stored) == []


def test_a_refusal_a_switch_left_as_it_is_and_a_retry_add_nothing(cluster, platform):
    session = platform.open()
    session.save(remember("Gone soon"))
    for _ in range(2):
        session.erase(text="Gone soon")
        ok(platform.switch({"enabled": True}))
        send(
            cluster,
            RecordAuditEntry(actor=PLATFORM, org_key=ids.org_key(platform.org), kind="user.deleted", operation="1"),
        )
    refused(platform.call("GET", f"/drives/{session.drive}/files/none.md"), 404, "not_found")
    refused(platform.call("GET", f"/drives/{session.drive}/export", credential=KEYS["blind"]), 403, "forbidden")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: ok(platform.switch({"personal": False}, "ada")), range(6)))
    # The second erasure found nothing, which is all that it told its caller.
    assert brief(audit_log(platform), "kind", "via") == [
        ("policy.changed", None),
        ("notes.read", "erase"),
        ("user.deleted", None),
        ("drive.erased", None),
        ("session.opened", None),
    ]


def test_reads_in_a_loop_are_one_write_a_minute(cluster, platform):
    session = platform.open()

    def written():
        return cluster.inspect(lambda js: js.stream_info(STREAM)).state.last_seq

    before = written()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: ok(platform.call("GET", f"/drives/{session.drive}/files")), range(40)))
    minutes = [entry["at"][:16] for entry in audit_log(platform, kind="notes.read")]
    assert 1 <= written() - before == len(minutes) == len(set(minutes))


def test_it_pages_newest_first_among_other_organizations_and_is_deleted_alone(cluster, platform):
    users, other = [f"user-{number}" for number in range(9)], f"/orgs/{platform.org}x"
    for user in users:
        ok(platform.switch({"personal": False}, user))
        ok(platform.call("PATCH", f"{other}/users/{user}", {"personal": False}))
    pages = [ok(platform.call("GET", f"/orgs/{platform.org}/audit?limit=3"))]
    ok(platform.switch({"enabled": False}))
    while cursor := pages[-1]["next"]:
        pages.append(ok(platform.call("GET", f"/orgs/{platform.org}/audit?limit=3&cursor={cursor}")))
    assert [[entry["user"] for entry in page["entries"]] for page in pages] == [
        users[:5:-1],
        users[5:2:-1],
        users[2::-1],
    ]
    for query in ("cursor=x", "kind=>"):
        refused(platform.call("GET", f"/orgs/{platform.org}/audit?{query}"), 422, "invalid")
    send(cluster, DeleteAudit(actor=PLATFORM, org_key=ids.org_key(platform.org)))
    assert (audit_log(platform), len(audit_log(platform, other))) == ([], 9)


def test_a_deleted_user_is_no_longer_named_and_a_deleted_organization_leaves_one_entry(platform):
    session = platform.open()
    ok(platform.switch({"enabled": False}))
    ok(platform.call("DELETE", f"/orgs/{platform.org}/users/ada", credential=KEYS["blind"]), 204)
    assert brief(audit_log(platform), "kind", "key", "drive", "user") == [
        ("user.deleted", "blind", session.drive, None),
        ("policy.changed", None, None, None),
        ("session.opened", None, session.drive, None),
    ]
    location = platform.call("DELETE", f"/orgs/{platform.org}", credential=KEYS["named"]).headers["Location"]
    eventually(lambda: ok(platform.call("GET", location.partition("/v1")[2]))["status"] == "done")
    assert brief(audit_log(platform), "kind", "key") == [("org.deleted", "named")]


def test_an_enterprises_change_stays_with_the_organizations_that_it_was_made_for(platform):
    old, new = uuid4().hex, uuid4().hex
    for enterprise, changed in ((old, old), (old, new), (new, new), (new, old)):
        ok(platform.switch({"enterprise": enterprise}))
        mode = "always_on" if enterprise == old else "always_off"
        ok(platform.call("PATCH", f"/enterprises/{changed}", {"mode": mode}))
    changes = [{"mode": "always_off"}, {"enterprise": new}, {"mode": "always_on"}, {"enterprise": old}]
    assert [entry["change"] for entry in audit_log(platform)] == changes


def test_entries_are_kept_as_long_as_the_setting_says(cluster, monkeypatch):
    monkeypatch.setenv("MEMREPO_AUDIT_SECONDS", "86400")
    with hosting(cluster, "policy"):
        assert cluster.inspect(lambda js: js.stream_info(STREAM)).config.max_age == 86_400


def test_while_the_audit_log_takes_nothing_no_note_is_shown_and_a_switch_keeps_its_entry_through_a_restart(cluster):
    with Platform(cluster.gateway.url) as platform, ThreadPoolExecutor() as pool:
        with hosting(cluster, "policy") as (metrics,):
            cluster.gateway.wait_until_ready()
            session = platform.open()
            cluster.configure(STREAM, max_msg_size=1)
            reads = [
                pool.submit(platform.call, "GET", f"/drives/{session.drive}/{what}") for what in ("files", "export")
            ]
            failed = {"request": "RecordAuditEntry", "outcome": "again"}
            eventually(lambda: (metrics.get_sample_value("memrepo_policy_bus_request_seconds_count", failed) or 0) > 3)
            for personal in (False, True):
                ok(platform.switch({"personal": personal}, "ada"))
            assert audit_log(platform, kind="policy.changed") == []
        assert [read for read in reads if read.done() and read.result().is_success] == []
        cluster.configure(STREAM, max_msg_size=-1)
        with hosting(cluster, "policy", "policy"):
            eventually(lambda: len(audit_log(platform, kind="policy.changed")) > 1)
            served = sum(read.result().is_success for read in reads)
            changes = [entry["change"] for entry in audit_log(platform) if entry["kind"] != "session.opened"]
    assert (list(filter(None, changes)), changes.count(None)) == ([{"personal": True}, {"personal": False}], served)


@pytest.mark.processes
def test_a_user_who_comes_back_is_not_named_for_what_was_done_before_their_deletion(tmp_path):
    with running(tmp_path, search_model="off") as world, world.platform() as platform:
        team = platform.team("core", ada="write")
        for text in ("Before", "After"):
            session = platform.open(teams=["core"])
            session.on(session.mounts[0]).save(remember(text))
            if text == "Before":
                world.now += 100
                ok(platform.call("DELETE", f"/orgs/{platform.org}/users/ada"), 204)
                world.now += 100
                platform.team("core", ada="write")
        cards = ok(platform.call("GET", f"/drives/{team}/history"))["cards"]
        assert [card["author"] for card in cards[:2]] == ["ada", None]
        ok(platform.switch({"personal": False}, "ada"))
        entries = ok(platform.call("GET", f"/orgs/{platform.org}/audit"))["entries"]
        own = [entry for entry in entries if entry["drive"] == session.drive]
        assert brief([own[0], own[-1]], "kind", "user") == [("policy.changed", "ada"), ("session.opened", None)]
