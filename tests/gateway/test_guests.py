"""A second person's own drive in a session."""

from datetime import UTC, datetime

import pytest

from tests.gateway.test_teams import names
from tests.gateway.test_users import exported, of_user
from tests.support.checkouts import Clone, run_git, url_of
from tests.support.keyring import audit_log
from tests.support.mcp_tools import Tools
from tests.support.platform import Platform, eventually, forget, ok, refused, remember, said
from tests.support.traces import holding, in_nats
from tests.support.transcripts import stored_messages


@pytest.fixture
def bob(platform):
    session = platform.open(user="bob")
    session.save(remember("Sees Dr Zorblatt on Mondays"))
    return session


def test_a_guests_drive_serves_the_token_that_the_session_has_until_it_is_taken_back(platform, bob, tmp_path):
    host = platform.open(external_id="run")
    child = platform.open(parent=host.session)
    guest = host.invite("bob", interface="git")
    assert (guest.name, guest.drive, guest.revision) == ("bob", bob.drive, bob.tip())
    assert "Zorblatt" in guest.context
    assert guest.git_url in guest.instructions
    Tools(host)("memory_remember", drive="bob", text="Likes tea")
    Clone(guest, tmp_path).add("Likes jam").commit().push()
    assert [card["author"] for card in bob.history()] == ["ada", "ada", None]
    assert names(platform.open(external_id="run")) == [("bob", "write")]
    for other in (child, platform.open()):
        refused(other.on({"drive": bob.drive}).get("/files"), 404, "not_found")
    refused(bob.on({"drive": host.drive}).get("/files"), 404, "not_found")
    for _ in range(2):
        host.invite("bob", "read")
    refused(guest.saving(remember("No")), 403, "forbidden")
    for _ in range(2):
        host.dismiss("bob")
    refused(guest.get("/files"), 404, "not_found")
    assert run_git(tmp_path, "ls-remote", url_of(guest)).returncode
    assert "There is no such drive" in Tools(host)("memory_list", fails=True, drive="bob")
    assert platform.open(external_id="run").mounts == []
    cards = f"/sessions/{host.session}/cards"
    assert ok(platform.call("GET", cards, credential=host.token))["cards"] == []
    assert len(ok(platform.call("GET", cards))["cards"]) == 2
    assert [(one["user"], one["session"], one["change"]) for one in audit_log(platform, kind="guest.mounted")] == [
        ("bob", host.session, {"access": access}) for access in ("read", "write")
    ]
    assert len(audit_log(platform, kind="guest.removed")) == 1


def test_a_mount_obeys_both_peoples_switches_and_the_sessions_access(platform, session, bob):
    guest = session.invite("bob")
    for user in ("bob", "ada"):
        ok(platform.switch({"personal": False}, user))
        assert eventually(lambda: guest.get("/files").json().get("reason")) == "user_off"
        refused(session.inviting("bob"), 403, "memory_off")
        ok(platform.switch({"personal": True}, user))
        assert len(guest.texts()) == 1
    assert platform.open(access="read").invite("bob").access == "read"
    assert platform.open(access="none").invite("bob").context is None
    assert refused(platform.open(origin="automation").inviting("bob"), 403, "memory_off")["reason"] == "automation"


def test_a_guest_is_someone_else_of_the_same_organization_in_a_running_session(platform, session, bob):
    elsewhere = platform.open(org=f"{platform.org} too").invite("bob")
    assert (elsewhere.drive != bob.drive, elsewhere.texts()) == (True, [])
    refused(session.inviting("ada"), 422, "invalid")
    refused(session.inviting("bob", "admin"), 422, "invalid")
    ok(platform.call("POST", f"/sessions/{session.session}/end"), 204)
    refused(session.inviting("bob"), 409, "session_ended")


def test_a_deleted_guests_mount_goes_and_does_not_come_back_with_a_namesake(platform, session, bob):
    guest = session.invite("bob")
    ok(of_user(platform, "bob", method="DELETE"), 204)
    platform.open(user="bob").save(remember("Is another Bob"))
    refused(guest.get("/files"), 404, "not_found")
    assert "bob" not in Tools(session)("memory_list")


def test_a_guests_erasure_reaches_inside_a_late_hosts_words_only_from_three_letters(platform, session, bob):
    session.invite("bob")
    bob.erase(text="Al")
    bob.erase(text="Müller")
    bob.erase(text="Eva", ignore_case=True)
    session.tell("Müllers Haus\nEVAS Boot\nAlways run the tests.", said("tool", "Sees Al's dog\nIs Also here\n3 files"))
    assert [message["text"] for message in stored_messages(platform)] == ["Always run the tests.", "3 files"]


def test_a_guests_erasure_takes_from_the_hosts_transcript_only_what_their_drive_held(platform, session, bob):
    session.invite("bob")
    session.tell(said("tool", "Sees Dr Zorblatt on Mondays"), "Ada plans to quit")
    assert [bob.erase(text=text)["messages"] for text in ("Zorblatt", "plans to quit")] == [0, 0]
    transcript = exported(platform, "ada")[f"transcripts/{session.session}.json"]
    assert (b"Zorblatt" in transcript, b"plans to quit" in transcript) == (False, True)


@pytest.mark.parametrize("how", ["erased", "deleted"])
@pytest.mark.parametrize("kind", ["guest", "team"])
def test_when_all_of_a_mounted_drive_goes_so_do_the_hosts_quotations_of_it(platform, bob, kind, how):
    platform.team("crew", ada="write")
    host = platform.open(teams=["crew"])
    host.invite("bob")
    drive, path = (bob, "users/bob") if kind == "guest" else (host.on("crew"), "teams/crew")
    drive.save(remember("Takes insulin daily"), remember("Uses npm"))
    drive.save(forget(drive.id_of("Takes insulin daily")))
    host.tell(said("tool", "- Takes insulin daily\n3 files"), said("assistant", "Uses npm.\nDone."))
    host.tell(said("user", "Uses npm, I do.", author="ada"))

    if how == "erased":
        drive.erase(all=True)
    else:
        ok(platform.call("DELETE", f"/orgs/{platform.org}/{path}"), 204)
    host.tell(said("tool", "- Takes insulin daily"), said("user", "My team uses npm.", author="ada"))
    host.tell(said("tool", "Is later", at=datetime.now(UTC).isoformat()))
    texts = [message["text"] for message in stored_messages(platform)]
    assert texts == ["3 files", "Done.", "Uses npm, I do.", "", "My team uses npm.", "Is later"]


@pytest.mark.parametrize(
    ("authors", "learned"),
    [(("ada", "bob", None), ["Porto"]), ((None, None, None), []), ((None, "bob", "bob"), ["Porto"])],
    ids=["both are named", "nobody is named", "only the guest is named"],
)
def test_a_dream_learns_only_what_is_known_to_be_its_own_users_words(platform, session, bob, authors, learned):
    session.tell("Remember that the printer is in Faro.")
    session.invite("bob")
    session.dismiss("bob")
    facts = ["the office is in Porto", "my cat lives in Braga", "my sister works in Evora"]
    for fact, author in zip(facts, authors, strict=True):
        session.tell(said("user", f"Remember that {fact}.", author=author))
    session.dream()
    assert sorted(text.rstrip(".").split()[-1] for text in session.texts()) == ["Faro", *learned]
    assert (bob.dream()["sessions"], len(bob.texts())) == ([], 1)


@pytest.mark.processes
def test_what_one_gateway_takes_back_another_refuses_and_a_deleted_guest_is_named_nowhere(cluster):
    cluster.start("dreaming")
    first, _, _ = cluster.start_all()
    second = cluster.start("session-gateway").wait_until_ready()
    with Platform(first.url) as one, Platform(second.url) as other:
        other.org = one.org
        one.team("support", ada="write")
        session = one.open(teams=["support"])
        team = session.on("support")
        team.platform = other
        assert team.texts() == []
        guest = session.invite("bob")
        # The second gateway has just seen the session without its guest.
        guest.platform = other
        assert guest.texts() == []
        session.dismiss("bob")
        one.team("support")
        for mount in (guest, team):
            eventually(lambda mount=mount: mount.get("/files").status_code == 404)
        user = "grace@acme.example"
        one.team("support", **{user: "write"})
        one.open(user=user, teams=["support"]).on("support").save(remember("Refunds need a ticket"))
        session.invite(user).save(remember("Likes tea"))
        session.tell(said("user", "Hello", author=user))
        assert holding(user, in_nats(cluster))
        ok(of_user(one, user, method="DELETE"), 204)
        assert holding(user, in_nats(cluster)) == []
