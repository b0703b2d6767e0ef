"""Deleting users and organizations while services are killed."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

from tests.support.platform import Platform, eventually, ok, refused, remember, said
from tests.support.traces import holding, in_caches, in_nats

OWN, FOREIGN = "key-of-the-enterprise", "key-of-another-enterprise"
KEYS = json.dumps([{"key": OWN, "name": "own", "enterprise": "big"}, {"key": FOREIGN, "enterprise": "other"}])


def leave_traces(platform, name, **given):
    session = platform.open(user=f"{name}@example", external_id=name, url=f"https://agents.example/{name}", **given)
    session.save(remember(f"Sees Dr {name}", path=name), message=name, key=name)
    session.tell(f"Remember that {name} is the vet.", said("tool", name), used=[name])
    assert session.dream()["status"] == "applied"
    return session


def test_deletions_finish_after_a_crash_and_leave_neither_text_nor_id(cluster, tmp_path):
    dreaming = cluster.start("dreaming")
    gateway, *_ = cluster.start_all(snapshot_records=2, platform_keys=KEYS)
    dreaming.wait_until_ready()
    with Platform(gateway.url) as platform, ThreadPoolExecutor() as pool:
        org, names = "Initech/EU", ("Zorblatt", "Quuxley", "Initech", "member-")
        route = "/orgs/Initech%2FEU"
        user = leave_traces(platform, "Zorblatt")
        member = leave_traces(platform, "Quuxley", org=org, enterprise="big")
        list(pool.map(lambda number: ok(platform.call("GET", f"{route}/users/member-{number}")), range(3)))
        ok(platform.call("PATCH", route, {"enabled": False}))
        ok(platform.switch({"personal": False}, "Zorblatt@example"))
        neighbour = platform.open(user="bob")
        neighbour.save(remember("Likes tea"))
        assert all(holding(name, in_nats(cluster)) for name in names)

        # Neither deletion can end without it.
        dreaming.child.send_signal(signal.SIGSTOP)
        asked = pool.submit(platform.call, "DELETE", f"/orgs/{platform.org}/users/Zorblatt@example")
        begun = platform.call("DELETE", route, credential=OWN)
        assert ok(begun, 202)["status"] == "running"
        eventually(lambda: platform.call("GET", f"/sessions/{user.session}").status_code == 404)
        gateway.child.kill()
        assert asked.exception()
        dreaming.child.send_signal(signal.SIGCONT)
        cluster.start("session-gateway", port=gateway.port, platform_keys=KEYS).wait_until_ready()

        location = begun.headers["location"].partition("/v1")[2]
        eventually(lambda: ok(platform.call("GET", location, credential=OWN))["status"] == "done")
        eventually(lambda: not cluster.subjects("MEMREPO_USER_DELETIONS"))
        assert ok(platform.call("GET", location))["deleted_users"] == 4
        refused(platform.call("GET", location, credential=FOREIGN), 404, "not_found")
        places = in_nats(cluster), in_caches(tmp_path)
        assert [holding(name, *places) for name in names] == [[]] * len(names)
        for gone in (user, member):
            refused(platform.call("GET", f"/drives/{gone.drive}/files", credential=gone.token), 401, "unauthenticated")
            refused(platform.call("GET", f"/drives/{gone.drive}/files"), 404, "not_found")
            for stream in ("MEMREPO_DUE", "MEMREPO_TRANSCRIPTS", "MEMREPO_SHELF_DREAMS"):
                assert not [subject for subject in cluster.subjects(stream) if gone.drive in subject]
        assert ok(platform.call("GET", route)) == ok(platform.call("GET", "/orgs/never-seen")) | {"org": org}
        assert ok(platform.call("GET", "/enterprises/big/orgs"))["orgs"] == []
        entries = ok(platform.call("GET", f"{route}/audit"))["entries"]
        assert [(entry["kind"], entry["key"]) for entry in entries] == [("org.deleted", "own")]
        assert platform.open(org=org, user="Quuxley@example").texts() == []
        assert platform.open(org=platform.org, user="bob").texts() == ["Likes tea"]
