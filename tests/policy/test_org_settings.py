"""An organization's settings, the list of organizations, and what the settings do outside dreams."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from memrepo_contracts import ids
from tests.support import keyring
from tests.support.disks import Disks
from tests.support.keyring import KEYS, audit_log
from tests.support.mcp_tools import MODERN, Tools
from tests.support.platform import eventually, forget, git, ok, refused, remember, write, zipped
from tests.support.visitor import Visitor, viewer
from tests.support.world import running

DEFAULTS = {"mode": "apply", "guidance": None, "model": None, "monthly_tokens": None}
GUIDANCE = 'Keep decisions.\nNever keep "Zorblatt" {matters}.'
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def settings_of(platform):
    org = ok(platform.call("GET", f"/orgs/{platform.org}"))
    return org["dreaming"] | {"max_drive_bytes": org["max_drive_bytes"]}


def test_a_patch_changes_only_what_it_names_even_under_a_lock_and_is_audited_without_the_guidance(platform):
    assert settings_of(platform) == DEFAULTS | {"max_drive_bytes": None}
    ok(platform.switch({"enterprise": platform.org}))
    ok(platform.call("PATCH", f"/enterprises/{platform.org}", {"mode": "always_on"}))
    wanted = {"mode": "review", "guidance": GUIDANCE, "monthly_tokens": 0}
    patches = [{"dreaming": {name: value}} for name, value in wanted.items()] + [{"max_drive_bytes": 5_000}]
    with ThreadPoolExecutor(4) as pool:
        list(map(ok, pool.map(platform.switch, patches)))
    assert settings_of(platform) == DEFAULTS | wanted | {"max_drive_bytes": 5_000}

    refused(platform.switch({"enabled": False, "dreaming": {"mode": "off"}}), 409, "policy_locked")
    assert ok(platform.switch({"dreaming": {"guidance": None}}))["dreaming"] == DEFAULTS | wanted | {"guidance": None}
    ok(platform.switch({"dreaming": None}))
    assert settings_of(platform) == DEFAULTS | {"max_drive_bytes": 5_000}

    changes = [entry["change"] for entry in audit_log(platform, kind="policy.changed")]
    assert changes[:2] == [
        {"dreaming.mode": "apply", "dreaming.monthly_tokens": "cleared"},
        {"dreaming.guidance": "cleared"},
    ]
    assert {"dreaming.guidance": "changed"} in changes
    assert {"max_drive_bytes": 5_000} in changes


def test_a_bad_value_is_named_and_an_admin_sets_only_the_mode_and_the_guidance(platform):
    for field, values in {
        "mode": ["sometimes", True],
        "guidance": ["x" * 2_001, f"Use {TOKEN}", "a\0b", 7],
        "model": ["unknown", ""],
        "monthly_tokens": [-1, 1.5, "7", True, 2**63],
        "colour": ["red"],
    }.items():
        for value in values:
            answer = platform.switch({"enabled": False, "dreaming": {"mode": "off", field: value}})
            assert (answer.status_code, f"dreaming.{field}" in answer.text, TOKEN in answer.text) == (422, True, False)
    assert "max_drive_bytes" in refused(platform.switch({"max_drive_bytes": 0}), 422, "invalid")["detail"]

    def as_admin(body):
        return platform.call("PATCH", f"/orgs/{platform.org}", body, admin)

    admin = viewer(platform, "org_admin")["token"]
    for more in ({"model": None}, {"monthly_tokens": 5}):
        refused(as_admin({"dreaming": {"mode": "off", **more}}), 403, "forbidden")
    for body in ({"dreaming": None}, {"max_drive_bytes": None}):
        refused(as_admin(body), 403, "forbidden")
    assert settings_of(platform) == DEFAULTS | {"max_drive_bytes": None}
    assert platform.open().enabled
    allowed = {"mode": "review", "guidance": "é" * 2_000}
    assert ok(as_admin({"dreaming": allowed}))["dreaming"] == DEFAULTS | allowed


def test_guidance_reaches_each_agent_that_may_save_as_quoted_text(platform):
    def told(session):
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "any", "version": "1"}}
        answers = [Tools(session).post("initialize", hello), Tools(session, MODERN).post("server/discover")]
        texts = [session.instructions, ok(session.changing(project="web"))["instructions"]]
        return [json.dumps(GUIDANCE) in text for text in texts + [ok(one)["result"]["instructions"] for one in answers]]

    ok(platform.switch({"dreaming": {"guidance": GUIDANCE}}))
    assert told(platform.open(interface="rest")) == [True] * 4
    assert told(platform.open(access="read")) == [False] * 4
    assert told(platform.open(org=f"{platform.org}-other")) == [False] * 4


def test_a_drive_stays_within_its_organizations_size_and_one_that_is_over_it_can_shrink(platform, tmp_path):
    team = platform.team("crew", ada="write")
    session = platform.open(teams=["crew"])
    session.save(
        remember("Likes tea"), remember("Likes jam"), write("big.txt", "x" * 3_000), write("old.txt", "y" * 99)
    )
    deletion = session.save({"op": "delete", "path": "old.txt"}, base=session.tip())["revision"]
    ok(platform.switch({"max_drive_bytes": 2_000}))
    eventually(lambda: session.saving(remember("Likes rain")).status_code == 413)

    for answer in (
        session.saving(remember("Likes snow")),
        session.on("crew").saving(write("big.txt", "x" * 3_000)),
        platform.call("POST", f"/drives/{team}/import", content=zipped({"a.txt": "x" * 3_000})),
        platform.call("POST", f"/drives/{session.drive}/revert", {"revision": deletion}),
    ):
        assert "2,000 bytes, its organization's max_drive_bytes" in refused(answer, 413, "too_large")["detail"]
    git(tmp_path, "clone", "-q", session.git_url.replace("://", f"://x:{session.token}@"), "clone")
    (tmp_path / "clone/more.txt").write_text("more")
    git(tmp_path / "clone", "add", ".")
    git(tmp_path / "clone", "-c", "user.name=a", "-c", "user.email=a@b.example", "commit", "-qm", "More")
    with pytest.raises(Exception, match="non-zero") as failure:
        git(tmp_path / "clone", "push")
    assert "max_drive_bytes" in failure.value.stderr

    session.save(forget(session.id_of("Likes jam")))
    session.tell("Remember that the office is in Porto.", "Forget that I like tea.")
    dream = session.dream()
    assert [action["kind"] for action in dream["actions"]] == ["prune"]
    assert [one["reason"] for one in dream["left_out"]] == ["The note or the drive is full."]
    assert platform.open(project="web").enabled
    session.erase(text="Likes jam")
    platform.clone(session.drive, tmp_path)
    session.save({"op": "delete", "path": "big.txt"}, base=session.tip())
    session.save(remember("Likes snow"))


def test_a_full_drives_dream_leaves_out_the_tidying_that_needs_room(platform):
    session = platform.open()
    session.save(remember("Likes tea"), write("orphan.md", "- A note that nothing links to\n"))
    session.save(write("MEMORY.md", "- Likes tea\n"), base=session.tip())
    ok(platform.switch({"max_drive_bytes": 10}))
    dream = session.dream()
    assert (dream["status"], dream["left_out"][0]["reason"]) == ("unchanged", "The note or the drive is full.")


def test_an_admin_sets_the_mode_and_the_guidance_on_the_page_and_a_refusal_keeps_the_text(platform):
    with Visitor(platform) as admin:
        page = admin.enter("org_admin", page="admin")
        page = admin.submit(page, "admin/dreams", mode="off", guidance="</textarea>\r\n" + "x" * 1_988)
        assert settings_of(platform)["guidance"] == "</textarea>\n" + "x" * 1_988
        assert "Set the dreams’ mode to off. Changed the guidance" in page.text
        again = admin.submit(page, "admin/dreams", mode="review", guidance=f"Use {TOKEN} here")
        assert (again.status, again.all("textarea")[0]["text"].strip()) == (422, f"Use {TOKEN} here")
        assert settings_of(platform)["mode"] == "off"
        dreams = admin.follow(page, "Dreams")
        assert ("Dreams are off" in dreams.text, "Dream now" in dreams.text) == (True, False)
        assert dreams.all("q")[0]["text"].startswith("</textarea>")
        admin.submit(page, "admin/dreams", mode="apply", guidance="")
        assert settings_of(platform) == DEFAULTS | {"max_drive_bytes": None}
    with Visitor(platform) as member:
        action, fields = page.form("admin/dreams")
        member.enter()
        assert member.post(action, data=fields | {"mode": "off"}).status_code == 403


@pytest.mark.processes
def test_organizations_are_listed_within_a_keys_limit_and_a_deleted_one_takes_its_guidance_along(tmp_path):
    def listed(credential=KEYS["blind"]):
        names, cursor = [], {}
        while cursor is not None:
            page = ok(platform.call("GET", "/orgs", credential=credential, params={"limit": 2, **cursor}))
            names += [org["org"] for org in page["orgs"]]
            cursor = page["next"] and {"cursor": page["next"]}
        return names

    with running(tmp_path, platform_keys=keyring.SETTING) as world, world.platform() as platform:
        keyring.link(platform)
        platform.org = "talks"
        platform.open()
        ok(platform.switch({"dreaming": {"guidance": GUIDANCE}}))
        ok(platform.call("PUT", "/orgs/has-a-team/teams/crew", {"members": {}}))
        ok(platform.call("PATCH", "/orgs/named", {"enabled": True}))
        ok(platform.call("GET", "/orgs/only-read"))
        ok(platform.call("GET", "/orgs/only-read/users/ada"))
        refused(platform.call("PATCH", "/orgs/refused", {"dreaming": {"model": "none"}}), 422, "invalid")
        assert listed() == [keyring.ORG, "sister", "rival", "talks", "has-a-team", "named"]
        assert (listed(KEYS["enterprise"]), listed(KEYS["rival"])) == ([keyring.ORG, "sister"], ["rival"])
        refused(platform.call("GET", "/orgs", params={"cursor": "x"}), 422, "invalid")

        disks = Disks(tmp_path / "nats")
        (places,) = disks.giving_back(["Zorblatt"]).values()
        assert list(places) == [f"$KV.memrepo-policy.org.{ids.org_key('talks')}"]
        ok(platform.call("DELETE", "/orgs/talks"), 202)
        eventually(lambda: ok(platform.call("GET", f"/deletions/{ids.org_key('talks')}"))["status"] == "done")
        assert (disks.giving_back(["Zorblatt"]), "talks" in listed()) == ({}, False)
        assert "Zorblatt" not in platform.open().instructions
        assert listed()[-1] == "talks"
