"""Who has memory: the switches, and what each refusal says."""

from itertools import product

import pytest

from tests.support.platform import eventually, ok, refused, remember

# The reason for a person's session, by mode, organization switch and personal switch.
REASONS = {
    ("default_on", True, True): None,
    ("default_on", True, False): "user_off",
    ("default_on", False, True): "org_off",
    ("default_on", False, False): "org_off",
    ("always_on", True, True): None,
    ("always_on", True, False): "user_off",
    ("always_on", False, True): None,
    ("always_on", False, False): "user_off",
    ("always_off", True, True): "enterprise_off",
    ("always_off", True, False): "enterprise_off",
    ("always_off", False, True): "enterprise_off",
    ("always_off", False, False): "enterprise_off",
}


def set_mode(platform, mode):
    assert ok(platform.call("PATCH", f"/enterprises/{platform.org}", {"mode": mode}))["mode"] == mode


@pytest.mark.parametrize(("switches", "origin"), list(product(REASONS, ["user", "automation"])))
def test_all_24_combinations(platform, switches, origin):
    mode, org, personal = switches
    ok(platform.switch({"enterprise": platform.org, "enabled": org}))
    ok(platform.switch({"personal": personal}, "ada"))
    set_mode(platform, mode)
    reason = REASONS[switches]

    session = platform.open(origin=origin)
    expected = "automation" if origin == "automation" else reason
    assert (session.enabled, session.reason) == (expected is None, expected)
    assert [value is None for value in (session.token, session.drive, session.context)] == [expected is not None] * 3

    user = ok(platform.call("GET", f"/orgs/{platform.org}/users/ada"))
    visible = reason in (None, "user_off")
    assert user == {
        "drive": user["drive"],
        "personal": personal,
        "enabled": not reason,
        "reason": reason,
        "tab_visible": visible,
    }
    answer = ok(platform.call("GET", f"/orgs/{platform.org}"))
    assert (answer["enabled"], answer["locked"]) == (visible, mode != "default_on")
    saved = platform.call("POST", f"/drives/{user['drive']}/changes", {"changes": [remember("One")]})
    assert (saved.status_code, saved.json().get("reason")) == (403 if reason else 200, reason)


def test_off_is_off_on_every_path_of_a_running_session_and_the_notes_are_kept(platform, session, tmp_path):
    revision = session.save(remember("Kept"))["revision"]
    ok(platform.switch({"personal": False}, "ada"))
    eventually(lambda: session.get("/files").status_code == 403)
    for response in (
        *(session.get(path, q="kept") for path in ("/files", "/files/MEMORY.md", "/search", "/history")),
        session.saving(remember("No")),
        platform.call("GET", f"/sessions/{session.session}/cards"),
        platform.call("GET", f"/drives/{session.drive}/files"),
        platform.call("POST", f"/drives/{session.drive}/revert", {"revision": revision}),
    ):
        assert refused(response, 403, "memory_off")["reason"] == "user_off"
    assert "Kept" in (platform.clone(session.drive, tmp_path) / "MEMORY.md").read_text()
    assert platform.open(user="bob").enabled
    ok(platform.switch({"personal": True}, "ada"))
    assert session.texts() == ["Kept"]


def test_a_resumed_session_gets_a_fresh_decision(platform):
    ok(platform.switch({"enabled": False}))
    assert platform.open(external_id="run").reason == "org_off"
    ok(platform.switch({"enabled": True}))
    platform.open(external_id="run").save(remember("One"))


def test_the_children_of_an_automation_are_automations(platform):
    parent = platform.open(origin="automation")
    child = platform.open(parent=parent.session, external_id="c")
    for session in (child, platform.open(parent=child.session), platform.open(external_id="c")):
        assert (session.reason, session.token) == ("automation", None)
        assert ok(platform.call("GET", f"/sessions/{session.session}/cards"))["cards"] == []


def test_a_locked_switch_is_refused_and_remembered(platform):
    ok(platform.switch({"enterprise": platform.org, "enabled": False}))
    set_mode(platform, "always_on")
    refused(platform.switch({"enabled": True}), 409, "policy_locked")
    refused(
        platform.call("PATCH", f"/orgs/{platform.org}x", {"enterprise": platform.org, "enabled": True}),
        409,
        "policy_locked",
    )
    assert ok(platform.call("GET", f"/orgs/{platform.org}x"))["enterprise"] is None
    set_mode(platform, "default_on")
    assert platform.open().reason == "org_off"


def test_a_session_links_an_organization_on_first_sight_only(platform):
    set_mode(platform, "always_off")
    assert platform.open(enterprise=platform.org).reason == "enterprise_off"
    refused(platform.opening(enterprise="another"), 409, "mismatch")
    assert platform.open().reason == "enterprise_off"


def test_an_enterprise_lists_the_organizations_that_it_has_now(platform):
    def page(**params):
        return ok(platform.call("GET", f"/enterprises/{platform.org}/orgs", params=params))

    assert page() == {"orgs": [], "next": None}
    names = [f"{platform.org}-{number}" for number in range(4)]
    for name, enterprise in (*((name, platform.org) for name in names), (names[0], "another")):
        ok(platform.call("PATCH", f"/orgs/{name}", {"enterprise": enterprise}))
    first = page(limit=2)
    second = page(limit=2, cursor=first["next"])
    assert (sorted(org["org"] for org in first["orgs"] + second["orgs"]), second["next"]) == (names[1:], None)


def test_a_switch_takes_nothing_but_its_own_values(platform):
    refused(platform.switch({"personal": "no"}, "ada"), 422, "invalid")
    refused(platform.switch({"enterprise": None}), 422, "invalid")
    refused(platform.switch({"enable": False}), 422, "invalid")
    refused(platform.call("PATCH", "/enterprises/e", {"mode": "off"}), 422, "invalid")
    assert platform.open().enabled
