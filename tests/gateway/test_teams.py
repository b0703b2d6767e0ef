"""Teams' drives: who reaches them, what a session sees of them, and what is left after a deletion."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.test_users import exported, of_user, paged
from tests.support.checkouts import Clone, run_git, url_of
from tests.support.keyring import audit_log
from tests.support.mcp_tools import Tools
from tests.support.platform import eventually, forget, git, ok, refused, remember, said, write
from tests.support.receivers import watching
from tests.support.visitor import viewer


def names(session):
    return [(mount["name"], mount["access"]) for mount in session.mounts]


@pytest.fixture
def drive(platform):
    return platform.team("support", ada="write", bob="read")


def test_members_share_a_drive_with_its_own_context_and_others_open_without_it(platform, drive):
    ada = platform.open(teams=["support", "no such team", "support"], url="https://agents.example/s/1", interface="mcp")
    card = ada.on("support").save(remember("Refunds need a ticket"), remember("Escalate after a day", path="rules"))
    assert card["files"][0]["added"][0]["sources"] == ["https://agents.example/s/1"]
    assert (ada.paths(), ada.texts()) == (["MEMORY.md"], [])
    assert '- "support" is a team\'s memory' in ada.instructions
    assert "ask before you save it" in ada.instructions
    bob, eve = (platform.open(user=user, teams=["support"]) for user in ("bob", "eve"))
    (mount,) = bob.mounts
    assert (mount["drive"], mount["access"], mount["revision"]) == (drive, "read", card["revision"])
    assert "Refunds" in mount["context"]
    assert "Refunds" not in bob.context
    assert "It is read-only." in bob.instructions
    assert "Escalate" in Tools(bob)("memory_read", drive="support", path="[[rules]]")
    assert "not_found" in Tools(bob)("memory_read", fails=True, path="[[rules]]")
    assert '"support"' in Tools(bob)("memory_list")
    assert "forbidden" in Tools(bob)("memory_remember", fails=True, drive="support", text="No")
    assert (eve.mounts, eve.instructions) == ([], platform.open(user="eve").instructions)
    for name in ("support", drive):
        assert "There is no such drive" in Tools(eve)("memory_read", fails=True, drive=name)
    assert [user["user"] for user in paged(platform, "/users", "users")] == ["ada", "bob", "eve"]


def test_a_put_replaces_the_members_of_a_team_of_any_size_and_a_repeat_changes_nothing(platform):
    many = {f"{number}-{'ü' * 200}": "read" for number in range(2_500)} | {"ada": "write"}
    refused(platform.teaming("a/b c", method="GET"), 404, "not_found")
    for members in ({"bob": "write"}, many, many):
        answer = ok(platform.teaming("a/b c", members))
    assert answer == ok(platform.teaming("a/b c", method="GET"))
    assert answer["members"] == many
    assert [names(platform.open(user=user, teams=["a/b c"])) for user in ("ada", "bob")] == [[("a/b c", "write")], []]
    assert [(one["team"], one["change"]) for one in audit_log(platform, kind="team.changed")] == [
        ("a/b c", {"members": 2_501}),
        ("a/b c", {"members": 1}),
    ]
    for members in ({"ada": "admin"}, {"": "read"}, {"..": "read"}, ["ada"]):
        refused(platform.teaming("a/b c", members), 422, "invalid")
    refused(platform.teaming("a/b c", dict.fromkeys(map(str, range(50_001)), "read")), 413, "too_large")
    assert ok(platform.teaming("a/b c", {}))["members"] == {}


def test_puts_that_race_leave_one_of_their_lists_whole(platform):
    lists = [{f"{side}{number}": "read" for number in range(450)} for side in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda members: ok(platform.teaming("racing", members)), lists))
    assert ok(platform.teaming("racing", method="GET"))["members"] in lists


def test_no_two_drives_share_an_id_or_a_name(platform):
    teams = ["ada", "bob", "personal", "team:personal"]
    for team in teams:
        platform.team(team, ada="write")
    session = platform.open(teams=teams)
    mounts = [*session.mounts, ok(session.inviting("bob"))]
    assert [mount["name"] for mount in mounts] == ["ada", "bob", "team:personal", "team:team:personal", "guest:bob"]
    for name in ["personal", *(mount["name"] for mount in mounts)]:
        Tools(session)("memory_remember", drive=name, text=f"For {name}")
    assert session.texts() == ["For personal"]
    assert [session.on(mount).texts() for mount in mounts] == [[f"For {mount['name']}"] for mount in mounts]
    assert sorted(team["team"] for team in paged(platform, "/teams", "teams")) == teams


def test_a_lowered_or_removed_member_is_refused_on_every_way_in_while_another_is_served(platform, tmp_path):
    platform.team("support", ada="write", bob="write")
    ada, bob = (platform.open(user=user, teams=["support"]).on("support") for user in ("ada", "bob"))
    clone = Clone(bob, tmp_path)
    clone.add("By git").commit().push()
    platform.team("support", ada="write", bob="read")
    eventually(lambda: bob.saving(remember("By git")).status_code == 403)
    # The drive now keeps a yes for Ada, which must not serve Bob.
    ada.save(remember("By Ada"))
    refused(bob.saving(remember("No")), 403, "forbidden")
    assert "access to the team is 'read'" in clone.add("No").commit().push(fails=True)
    platform.team("support", ada="write")
    eventually(lambda: bob.get("/files").status_code == 404)
    assert ada.texts() == ["By git", "By Ada"]
    refused(bob.get("/files"), 404, "not_found")
    assert run_git(tmp_path, "ls-remote", url_of(bob)).returncode
    assert "not_found" in Tools(bob)("memory_search", fails=True, drive="support", query="Ada")
    assert ok(platform.call("GET", f"/sessions/{bob.session}/mounts", credential=bob.token)) == {"mounts": []}
    assert ok(platform.call("GET", f"/sessions/{bob.session}/cards", credential=bob.token))["cards"] == []


def test_a_resume_keeps_the_teams_and_a_child_has_no_more_than_its_parent(platform, drive):
    platform.team("sales", ada="write")
    parent = platform.open(external_id="run", teams=["support", "later"])
    child = platform.open(parent=parent.session)
    assert names(child) == [("support", "write")]
    assert names(platform.open(parent=parent.session, teams=["sales", "support"], access="read")) == [
        ("support", "read")
    ]
    platform.team("later", ada="read")
    assert names(platform.open(external_id="run")) == [("support", "write"), ("later", "read")]
    ok(platform.call("PATCH", f"/sessions/{parent.session}", {"access": "read"}))
    refused(child.on("support").saving(remember("No")), 403, "forbidden")
    closed = platform.open(external_id="run", access="none")
    assert [(one["access"], one["context"]) for one in closed.mounts] == [("none", None)] * 2
    assert names(platform.open(external_id="run", access="write", teams=["sales"])) == [("sales", "write")]
    for session in (parent, child):
        refused(session.on("support").get("/files"), 404, "not_found")


def test_nothing_is_mounted_where_memory_is_off(platform, drive):
    running = platform.open(teams=["support"]).on("support")
    running.save(remember("Refunds need a ticket"))
    assert platform.open(origin="automation", teams=["support"]).mounts == []
    token = viewer(platform)["token"]
    ok(platform.switch({"personal": False}, "ada"))
    assert platform.open(teams=["support"]).mounts == []
    assert eventually(lambda: running.get("/files").json().get("reason")) == "user_off"
    assert names(platform.open(user="bob", teams=["support"])) == [("support", "read")]
    ok(platform.call("GET", f"/drives/{drive}/files", credential=token))
    refused(platform.call("POST", f"/drives/{drive}/dreams", credential=token), 403, "memory_off")
    ok(platform.switch({"enabled": False}))
    assert platform.open(user="bob", teams=["support"]).mounts == []
    assert eventually(lambda: platform.call("GET", f"/drives/{drive}/files").json().get("reason")) == "org_off"


def test_a_sessions_cards_are_one_list_over_its_drives_and_a_key_counts_in_each(platform, drive):
    session = platform.open(teams=["support"])
    team, child = session.on("support"), platform.open(parent=session.session).on("support")
    for number in range(3):
        session.save(remember(f"Mine {number}"))
    other = platform.open(teams=["support"]).on("support")
    saved = [one.save(remember(f"Fact {at}"), key="1") for at, one in enumerate([team, session, other, child])]
    assert all(card["changed"] for card in saved)
    for limit in (1, 2, 100):
        cards, params = [], {"limit": limit}
        while params.get("cursor", "") is not None:
            page = ok(platform.call("GET", f"/sessions/{session.session}/cards", None, session.token, params=params))
            cards, params["cursor"] = cards + page["cards"], page["next"]
        assert [(card["drive"] == drive, card["files"][0]["added"][0]["text"]) for card in cards] == [
            (True, "Fact 3"),
            (False, "Fact 1"),
            (True, "Fact 0"),
            *((False, f"Mine {number}") for number in (2, 1, 0)),
        ]


def test_a_push_is_judged_by_what_its_session_loaded_of_that_drive(platform, drive, tmp_path):
    first = platform.open(teams=["support"])
    for number in range(5):
        first.save(remember(f"Mine {number}"))
    first.on("support").save(remember("Old rule"))
    team = platform.open(teams=["support"]).on("support")
    clone = Clone(team, tmp_path)
    copied = clone.read()
    first.on("support").save(forget(team.id_of("Old rule")))
    clone.pull().write("MEMORY.md", copied).add("New rule").commit().push()
    assert team.texts() == ["New rule"]


def test_history_names_who_taught_until_they_are_deleted_and_the_notes_stay(platform, tmp_path):
    user = "grace@acme.example"
    drive = platform.team("support", **{user: "write", "bob": "write", "never seen": "read"})
    grace, bob = (platform.open(user=one, teams=["support"]).on("support") for one in (user, "bob"))
    assert grace.save(remember("Refunds need a ticket"))["author"] == user
    Clone(bob, tmp_path).add("Escalate after a day").commit().push()
    undo, token = {"revision": bob.tip()}, viewer(platform, user=user)["token"]
    assert ok(platform.call("POST", f"/drives/{drive}/revert", undo, token))["author"] == user
    assert [card["author"] for card in bob.history()] == [user, "bob", user]
    assert "grace" not in git(platform.clone(drive, tmp_path), "log", "--format=raw", "--patch")
    assert json.loads(exported(platform, user)["teams.json"]) == [
        {"team": "support", "drive": drive, "access": "write"}
    ]
    for leaver in (user, "never seen"):
        ok(of_user(platform, leaver, method="DELETE"), 204)
    assert ok(platform.teaming("support", method="GET"))["members"] == {"bob": "write"}
    assert platform.open(user=user, teams=["support"]).mounts == []
    assert [card["author"] for card in bob.history()] == [None, "bob", None]
    assert bob.texts() == ["Refunds need a ticket"]


def test_a_team_that_is_deleted_and_made_again_is_empty_and_not_for_old_tokens(platform, drive):
    old = platform.open(teams=["support"], external_id="run").on("support")
    old.save(remember("Refunds need a ticket"))
    for _ in range(2):
        ok(platform.teaming("support", method="DELETE"), 204)
    refused(platform.teaming("support", method="GET"), 404, "not_found")
    refused(platform.call("GET", f"/drives/{drive}/export"), 404, "not_found")
    assert len(audit_log(platform, kind="team.deleted")) == 1
    platform.team("support", ada="write")
    new = platform.open(teams=["support"]).on("support")
    assert (new.texts(), new.history()) == ([], [])
    refused(old.get("/files"), 404, "not_found")
    platform.open(external_id="run")
    assert old.texts() == []


def test_an_organizations_deletion_takes_its_teams(platform, drive):
    platform.open(teams=["support"]).on("support").save(remember("Refunds need a ticket"))
    location = platform.call("DELETE", f"/orgs/{platform.org}").headers["location"].partition("/v1")[2]
    eventually(lambda: ok(platform.call("GET", location))["status"] == "done")
    assert ok(platform.call("GET", location))["deleted_users"] == 1
    assert paged(platform, "/teams", "teams") == []
    platform.team("support", ada="write")
    assert platform.open(teams=["support"]).on("support").texts() == []


def test_a_teams_dream_tidies_and_reads_no_transcript_and_events_name_the_team(platform):
    with watching(platform, org=platform.org) as stream:
        drive = platform.team("support", ada="write")
        session = platform.open(teams=["support"])
        team = session.on("support")
        team.save(write("a.md", "- Refunds need a ticket\n- Refunds need a ticket\n"))
        events = stream.take(2)
    assert [(one["type"], one["data"]["team"], one["subject"], "user" in one["data"]) for one in events] == [
        ("policy.changed", "support", drive, False),
        ("memory.updated", "support", drive, False),
    ]
    session.tell("Remember that the office is in Porto.")
    dream = team.dream()
    assert (dream["sessions"], team.texts(), team.texts("a.md")) == ([], [], ["Refunds need a ticket"])
    assert session.dream()["sessions"] == [session.session]
    assert len(session.texts()) == 1
    assert "Porto" not in team.read()["content"]


def test_an_erasure_reaches_the_transcripts_of_the_sessions_that_mounted_the_drive(platform, drive):
    session = platform.open(teams=["support"])
    team = session.on("support")
    refused(team.saving(remember("The key is AKIA" + "IOSFODNN7QWERTYU")), 422, "secret_detected")
    team.save(remember("Zorblatt owes us money"), remember("Refunds need a ticket"))
    session.tell(said("tool", "Zorblatt owes us money\nRefunds need a ticket"))
    assert team.erase(text="Zorblatt")["messages"] == 1
    session.tell(said("assistant", "So Zorblatt is in debt."))
    assert not [name for name, data in exported(platform, "ada").items() if b"Zorblatt" in data]
    assert [(card["author"], len(card["files"][0]["added"])) for card in team.history()] == [("ada", 1)]


@pytest.mark.processes
def test_fifty_sessions_of_ten_members_write_to_one_drive_at_once_and_nothing_is_lost(platform, tmp_path):
    drive = platform.team("swarm", **{f"member {number}": "write" for number in range(10)})
    sessions = [platform.open(user=f"member {number % 10}", teams=["swarm"]).on("swarm") for number in range(50)]
    # All clones are made first, so that nearly every push is stale.
    clones = {number: Clone(sessions[number], tmp_path) for number in range(50) if number % 4 < 2}

    def work(number):
        for finding in (f"Finding {number}.{round_}" for round_ in range(3)):
            if number in clones:
                clones[number].add(finding).commit().push()
                clones[number].pull()
            else:
                Tools(sessions[number])("memory_remember", drive="swarm", text=finding)

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(work, range(50)))
    taught = {f"Finding {number}.{round_}": f"member {number % 10}" for number in range(50) for round_ in range(3)}
    assert sorted(sessions[0].texts()) == sorted(taught)
    cards = sessions[0].history(limit=1_000)
    assert {entry["text"]: card["author"] for card in cards for entry in card["files"][0]["added"]} == taught
    assert (platform.clone(drive, tmp_path) / "MEMORY.md").read_text().count("- Finding ") == len(taught)
