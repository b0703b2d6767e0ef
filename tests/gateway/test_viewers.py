"""Viewer tokens, beyond the table of who may call what, and the rotation of the secret that signs them."""

import json
import subprocess
from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

from standardwebhooks import Webhook

from scripts.launch import COMMAND, environment
from tests.support.keyring import audit_log
from tests.support.platform import forget, ok, refused, remember, said
from tests.support.receivers import Receiver
from tests.support.visitor import Visitor, viewer
from tests.support.world import running


def calls(platform, made):
    return lambda method, path, body=None: platform.call(method, path, body, made["token"])


def test_a_viewer_reads_while_only_its_own_switch_is_off_and_always_exports_and_erases(platform, session):
    card = session.save(remember("Likes tea"))
    call, drive, user = calls(platform, viewer(platform)), f"/drives/{session.drive}", f"/orgs/{platform.org}/users/ada"
    assert ok(call("PATCH", user, {"personal": False}))["tab_visible"]
    for route in ("files", "files/MEMORY.md", "search?q=tea", "history", "dreams"):
        ok(call("GET", f"{drive}/{route}"))
        refused(platform.call("GET", f"{drive}/{route}"), 403, "memory_off")
    refused(call("POST", f"{drive}/revert", {"revision": card["revision"]}), 403, "memory_off")
    refused(call("POST", f"{drive}/dreams"), 403, "memory_off")
    ok(platform.switch({"enabled": False}))
    assert refused(call("GET", f"{drive}/files"), 403, "memory_off")["reason"] == "org_off"
    assert [call("GET", f"{path}/export").status_code for path in (drive, user)] == [200, 200]
    assert ok(call("POST", f"{drive}/erase", {"text": "Likes tea"}))["lines"] == 1


def test_a_viewer_may_forget_where_its_person_may_write_and_saves_nothing_else(platform):
    platform.team("ops", ada="read", bob="write")
    session, team = platform.open(), platform.open(user="bob", teams=["ops"]).on("ops")
    for one in (session, team):
        one.save(remember("Likes tea"))
    call = calls(platform, viewer(platform))

    def forgetting(one, *more):
        return call("POST", f"/drives/{one.drive}/changes", {"changes": [forget(one.id_of("Likes tea")), *more]})

    refused(forgetting(team), 403, "forbidden")
    refused(forgetting(session, remember("Likes coffee")), 403, "forbidden")
    card = ok(forgetting(session))
    assert (card["actor"], session.texts()) == ("viewer", [])
    ok(call("POST", f"/drives/{session.drive}/revert", {"revision": card["revision"]}))
    assert session.texts() == ["Likes tea"]


def test_what_a_viewer_does_is_put_down_to_it_and_what_it_reads_is_no_use_of_a_note(platform, session):
    card = session.save(remember("Likes tea"))
    session.save(remember("Ships on Fridays", path="team.md"))
    made = viewer(platform)
    call, drive = calls(platform, made), f"/drives/{session.drive}"
    ok(call("GET", f"{drive}/files/team.md"))
    assert ok(call("GET", f"{drive}/search?q=Fridays"))["hits"]
    assert ok(call("POST", f"{drive}/revert", {"revision": card["revision"]}))["actor"] == "viewer"
    export = call("GET", f"/orgs/{platform.org}/users/ada/export")
    assert json.loads(ZipFile(BytesIO(export.content)).read("usage.json")) == {}
    assert [(entry["kind"], entry["actor"], entry["user"]) for entry in audit_log(platform, limit=2)] == [
        ("user.exported", "viewer", "ada"),
        ("viewer.created", "platform", "ada"),
    ]
    assert audit_log(platform, kind="viewer.created")[0]["change"] == {"role": "member"}
    for secret in (made["token"], made["url"]):
        refused(session.saving(remember(f"My memory is at {secret}.")), 422, "secret_detected")


def test_the_audit_log_names_the_admin_until_they_are_deleted(platform, session):
    org = f"/orgs/{platform.org}"
    ok(calls(platform, viewer(platform, "org_admin", user="grace"))("PATCH", org, {"enabled": False}))
    assert calls(platform, viewer(platform))("GET", f"/drives/{session.drive}/export").status_code == 200
    assert [entry["actor_user"] for entry in audit_log(platform, limit=3)] == ["ada", None, "grace"]
    with Visitor(platform) as visitor:
        assert "memory off By grace" in visitor.enter("org_admin").text
        ok(platform.call("DELETE", f"{org}/users/grace"), 204)
        platform.open(user="grace")
        assert "memory off By A deleted user" in visitor.enter("org_admin").text


def test_the_command_line_prints_a_link(server, platform):
    command = [*COMMAND, "policy", "viewer", "--url", server.url, "--org", platform.org, "--user", "ada"]
    url = subprocess.check_output([*command, "--role", "org_admin"], env=environment({}), text=True)
    with Visitor(platform) as visitor:
        assert "Decide who has memory" in visitor.open(url.strip()).text


def test_a_token_ends_with_its_user_or_organization_and_no_namesake_brings_it_back(platform):
    own, admin = calls(platform, viewer(platform)), calls(platform, viewer(platform, "org_admin", user="bob"))
    org = f"/orgs/{platform.org}"
    ok(own("DELETE", f"{org}/users/ada"), 204)
    refused(own("GET", f"/drives/{platform.open().drive}/files"), 401, "unauthenticated")
    ok(admin("GET", org))
    ok(platform.call("DELETE", org), 202)
    refused(admin("PATCH", org, {"enabled": False}), 401, "unauthenticated")


def test_an_admin_links_no_organization_and_follows_none_into_another_enterprise(platform):
    org, first, second = f"/orgs/{platform.org}", uuid4().hex, uuid4().hex
    early = calls(platform, viewer(platform, "enterprise_admin"))
    ok(platform.switch({"enterprise": first}))
    admin = calls(platform, viewer(platform, "enterprise_admin"))
    refused(early("GET", f"/enterprises/{first}"), 403, "forbidden")
    refused(admin("PATCH", org, {"enterprise": first}), 403, "forbidden")
    ok(admin("PATCH", f"/enterprises/{first}", {"mode": "always_off"}))
    refused(admin("PATCH", org, {"enabled": True}), 409, "policy_locked")
    ok(platform.switch({"enterprise": second}))
    for path in (org, f"/enterprises/{first}", f"/enterprises/{second}"):
        refused(admin("GET", path), 403, "forbidden")


def test_a_restart_with_a_new_secret_keeps_tokens_spent_links_webhooks_and_erasures_for_their_time(tmp_path):
    hosts = {"webhook_allowed_hosts": "localhost", "allowed_origins": "https://*.app.example"}
    with Receiver() as receiver:
        with running(tmp_path, token_secret="old", **hosts) as world, world.platform() as platform:
            session, made, org = platform.open(), viewer(platform), platform.org
            assert "SameSite=None; Partitioned" in platform.http.get(made["url"]).headers["set-cookie"]
            unused = viewer(platform)["url"]
            session.save(remember("Sees Dr Zorblatt on Mondays"))
            world.now += 60
            session.erase(text="Zorblatt")
            secret = ok(platform.call("POST", "/webhooks", {"url": receiver.url}), 201)["secret"]
        rotated = running(tmp_path, token_secret="new", previous_token_secrets="older, old", **hosts)
        with rotated as world, world.platform() as platform:
            session.platform, platform.org, call = platform, org, calls(platform, made)
            world.now += 3_599
            page = Visitor(platform, world).open(made["url"])
            assert "has been used" in page.text
            assert page.response.headers["content-security-policy"].endswith("ancestors https://*.app.example")
            for origin, status in (("https://eu.app.example", 200), ("https://eu.app.example.other", 400)):
                asked = {"Origin": origin, "Access-Control-Request-Method": "PATCH"}
                assert platform.http.options(f"/v1/orgs/{org}", headers=asked).status_code == status
            receiver.wait_for(session.save(remember("Likes tea")))
            session.tell(said("user", "I see Dr Zorblatt\nI like tea"))
            export = ZipFile(BytesIO(call("GET", f"/orgs/{org}/users/ada/export").content))
            transcript = export.read(f"transcripts/{session.session}.json")
            assert (b"like tea" in transcript, b"Zorblatt" in transcript) == (True, False)
            world.now += 1
            refused(call("GET", f"/drives/{session.drive}/files"), 401, "token_expired")
            assert "This link has expired" in Visitor(platform, world).open(unused).text
    headers, body = receiver.requests[-1][-2:]
    assert Webhook(secret).verify(body, dict(headers))["type"] == "memory.updated"
