"""What goes from the transcripts of the sessions that mounted a drive, and what stays."""

import json
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from memrepo_gateway.activity import fingerprint_pages
from memrepo_gateway.mounts import MountedBy
from memrepo_gateway.privacy import Deleter
from memrepo_gateway.privacy.stores import DriveHistoryData, HostFingerprints, HostTranscriptData
from memrepo_gateway.transcripts import TranscriptStore
from tests.drive.test_import import imported
from tests.support.platform import eventually, ok, remember, said, write, zipped
from tests.support.transcripts import count_fingerprints, stored_messages
from tests.support.world import held

FACT = "The boat is called Zorblatt"


@pytest.fixture
def host(platform):
    platform.team("crew", ada="write")
    session = platform.open(teams=["crew"])
    session.on("crew").save(remember(FACT))
    return session


@pytest.fixture
def bob(platform):
    session = platform.open(user="bob")
    session.save(remember(FACT))
    return session


def now(world):
    return datetime.fromtimestamp(world.now, UTC).isoformat()


def texts(platform, user="ada"):
    return [message["text"] for message in stored_messages(platform, user)]


def read_as_json(line):
    return "200 OK " + json.dumps({"content": f"# Notes\n{line}"})


def delete(platform, path):
    ok(platform.call("DELETE", f"/orgs/{platform.org}/{path}"), 204)


@pytest.fixture(params=["erased", "deleted"])
def empty(request, platform, host):
    """A function that erases all of the team's drive, or deletes the team."""
    return lambda: host.on("crew").erase(all=True) if request.param == "erased" else delete(platform, "teams/crew")


@pytest.mark.processes
def test_erasing_all_reaches_what_is_saved_read_and_quoted_until_the_drive_is_empty(world, platform, host, pool):
    def quote():
        world.now += 10
        return said("tool", f"- {FACT}\n- The code word is Quux\n2 lines", at=now(world))

    with held(HostFingerprints, "end") as second_sweep:
        with held(TranscriptStore, "mark_erased") as scrubbed:
            erasure = pool.submit(host.on("crew").erase, all=True)
            scrubbed.wait()
            host.on("crew").save(remember("The code word is Quux"))
            platform.open(teams=["crew"]).tell(late := quote())
        second_sweep.wait()
        host.tell(quote())
    erasure.result()
    host.tell(late, quote())
    assert sorted(texts(platform)) == [quote()["content"], *["2 lines"] * 3]


@pytest.mark.parametrize("then", ["sent again", "deleted"])
@pytest.mark.processes
def test_quotations_go_if_erasing_all_fails_once_the_drive_is_empty(platform, host, pool, then):
    host.tell(said("tool", f"- {FACT}\n1 file"))
    erase, failed = DriveHistoryData.erase, []

    async def lose_the_first_answer(*given):
        await erase(*given)
        if not failed:
            failed.append(True)
            raise TimeoutError

    with patch.object(DriveHistoryData, "erase", lose_the_first_answer):
        first = pool.submit(host.on("crew").erase, all=True)
        eventually(lambda: failed)
        if then == "deleted":
            delete(platform, "teams/crew")
        else:
            host.on("crew").erase(all=True)
        first.result()
    assert texts(platform) == ["1 file"]


def test_a_childs_prompt_is_not_spared_as_the_users_words(platform, host, empty):
    platform.open(parent=host.session).tell(f"The team knows:\n- {FACT}\nPaint it.")
    empty()
    assert texts(platform) == ["The team knows:\nPaint it."]


@pytest.mark.parametrize(("named", "left"), [("ada", ""), ("bob", FACT)])
def test_a_message_without_an_author_is_spared_only_where_it_counts_as_the_users(world, platform, bob, named, left):
    session = platform.open()
    session.invite("bob")
    session.tell(said("user", "Hello.", author=named), FACT)
    world.now += 1
    delete(platform, "users/bob")
    session.tell(FACT)
    assert texts(platform) == ["Hello.", left, left]


@pytest.mark.parametrize("how", ["text", "deleted"])
def test_a_child_is_reached_after_its_parent_is_deleted_and_a_session_without_the_guest_is_not(platform, bob, how):
    parent = platform.open()
    parent.invite("bob")
    platform.open(parent=parent.session).tell(said("assistant", f"{FACT}\nDone"))
    platform.open(parent=platform.open().session).tell(said("assistant", FACT))
    ok(platform.call("DELETE", f"/sessions/{parent.session}"), 204)
    if how == "text":
        bob.erase(text="Zorblatt")
    else:
        delete(platform, "users/bob")
    assert sorted(texts(platform)) == ["Done", FACT]


@pytest.mark.parametrize("is_whole", [True, False])
def test_messages_without_times_lose_their_quotations_and_nothing_else(platform, host, empty, is_whole):
    chat = [("user", f"{FACT}?"), ("tool", f"- {FACT}\n1 file"), ("assistant", "It has a name."), ("tool", FACT)]
    chat = [said(role, text, id=number) for number, (role, text) in enumerate(chat)]
    empty()
    for count in range(1, 5):
        host.tell(*chat[0 if is_whole else count - 1 : count])
    assert texts(platform) == [f"{FACT}?", "1 file", "It has a name.", ""]


def test_a_late_message_loses_the_same_lines_as_a_stored_one(platform, host, empty, monkeypatch):
    monkeypatch.setattr(fingerprint_pages, "PAGE_SIZE", 2)
    held_lines = ["Python", "} else {", "Grüße an Müller 🙂", "Her locker is 4821", "会议在周三下午举行", 'Say "aye"']
    held_lines += ["10.4.0.7 is\u2028the vault", "https://git.example/acme/web/pull/12", "10:30:00", r"a\n\n\n"]
    host.on("crew").save(write("a.md", "\n".join(held_lines)), base=host.on("crew").tip())
    quotes = [one for line in held_lines[:-1] for one in (f"它说:1:{line},2", f"\x1b[31m{line}", read_as_json(line))]
    others = [
        "Run python now.",
        "Anything else?",
        "Her locker is 1234",
        "会议取消了",
        "See you at 20:00:00",
        "This is a test",
        "https://git.example/acme/web/issues/12",
    ]
    host.tell(message := said("tool", "\n".join(quotes + others)))
    empty()
    host.tell(message)
    assert texts(platform) == ["\n".join(others)] * 2


@pytest.mark.parametrize("by", ["text", "entry", "path"])
def test_what_was_erased_from_a_team_stays_out_after_its_deletion(platform, host, by, monkeypatch):
    monkeypatch.setattr(fingerprint_pages, "PAGE_SIZE", 1)
    crew, line = host.on("crew"), "Quillon owes the marina money"
    crew.save(write("debts.md", f"- {line}\n"), base=crew.tip())
    crew.erase(**{by: {"text": "Quillon", "entry": crew.id_of(line, "debts.md"), "path": "debts.md"}[by]})
    delete(platform, "teams/crew")
    host.tell(said("tool", f"- {line}\n1 file"), said("tool", read_as_json(line)), f"{line}\nPay up.")
    assert texts(platform) == ["1 file", "", "Pay up."]


@pytest.mark.processes
def test_a_drives_first_host_is_reached_if_it_comes_while_all_is_being_erased(platform, bob, pool):
    quote = said("tool", f"- {FACT}\n1 file")
    with held(DriveHistoryData, "erase") as rewriting:
        erasure = pool.submit(bob.erase, all=True)
        rewriting.wait()
        session = platform.open()
        assert session.invite("bob").texts() == [FACT]
        session.tell(quote)
    erasure.result()
    session.tell(quote)
    assert texts(platform) == ["1 file"] * 2


@pytest.mark.parametrize("owner", ["teams/crew", "users/bob"])
def test_a_later_drive_of_the_same_name_neither_reads_nor_erases_the_old_hosts_transcripts(platform, host, owner):
    host.invite("bob")
    host.tell(said("user", "My salary is 140k.", author="ada"))
    delete(platform, owner)
    platform.team("crew", ada="write")
    later = platform.open(teams=["crew"])
    drive = later.on("crew") if owner == "teams/crew" else later.invite("bob")
    drive.save(remember("Asks about salary"))
    assert drive.erase(text="salary")["sentences"] == []
    drive.save(remember("Likes tea"))
    delete(platform, owner)
    host.tell(said("assistant", "That is a good salary.\nLikes tea"))
    assert texts(platform) == ["My salary is 140k.", "That is a good salary.\nLikes tea"]


@pytest.mark.processes
def test_a_session_that_opens_while_its_team_is_deleted_is_no_host_of_the_next(platform, host, pool):
    ok(platform.call("DELETE", f"/sessions/{host.session}"), 204)
    with held(MountedBy, "add") as listing:
        opening = pool.submit(platform.open, teams=["crew"])
        listing.wait()
        delete(platform, "teams/crew")
    opening.result().tell("My salary is 140k.")
    platform.team("crew", eve="write")
    answer = platform.open(user="eve", teams=["crew"]).on("crew").erase(text="salary")
    assert (answer["sentences"], texts(platform)) == ([], ["My salary is 140k."])


@pytest.mark.processes
def test_inviting_a_guest_again_during_their_deletion_spares_no_quotation(platform, bob, pool):
    session, quote = platform.open(), said("tool", f"- {FACT}\n1 file")
    session.invite("bob")
    session.tell(quote)
    with held(HostTranscriptData, "delete") as scrubbing:
        with held(MountedBy, "add") as listing:
            invitation = pool.submit(
                platform.call, "PUT", f"/sessions/{session.session}/guests/bob", {"access": "write"}
            )
            listing.wait()
            deletion = pool.submit(delete, platform, "users/bob")
            scrubbing.wait()
        assert invitation.result().status_code == 503
    deletion.result()
    session.tell(quote)
    assert texts(platform) == ["1 file"] * 2


@pytest.mark.processes
def test_a_user_who_is_deleted_while_erasing_all_leaves_no_fingerprints(world, platform, bob, pool):
    with held(DriveHistoryData, "erase") as rewriting:
        erasure = pool.submit(bob.erasing, all=True)
        rewriting.wait()
        delete(platform, "users/bob")
        assert count_fingerprints(world, bob.drive) == 0
    erasure.result()
    assert count_fingerprints(world, bob.drive) == 0


def test_the_fingerprints_bind_neither_a_later_drive_of_that_name_nor_its_hosts(platform, bob):
    platform.open().invite("bob")
    later = platform.open()
    bob.erase(text="Quillon")
    delete(platform, "users/bob")
    bob = platform.open(user="bob", started_at="2020-01-01T00:00:00Z")
    imported(bob, zipped({"old.md": f"- {FACT}\n- Quillon is the cat\n"}))
    later.invite("bob")
    for session in (bob, later):
        session.tell(said("assistant", f"{FACT}\nQuillon"))
    assert (len(bob.texts("old.md")), texts(platform)) == (2, [f"{FACT}\nQuillon"])
    assert texts(platform, "bob") == texts(platform)


def test_the_fingerprints_go_with_the_last_session_that_could_read_the_drive(world, platform, host, empty, monkeypatch):
    monkeypatch.setattr(fingerprint_pages, "PAGE_SIZE", 1)
    drive, other = host.on("crew").drive, platform.open(teams=["crew"])
    host.on("crew").save(remember("The code word is Quux"))
    empty()
    platform.open(teams=["crew"])
    ok(platform.call("DELETE", f"/sessions/{host.session}"), 204)
    world.run(world.services["gateway"].http.state.gateway.get(Deleter).host_fingerprints.sweep())
    assert count_fingerprints(world, drive) == 2
    ok(platform.call("DELETE", f"/sessions/{other.session}"), 204)
    world.now += 3_600
    eventually(lambda: count_fingerprints(world, drive) == 0)


def test_no_fingerprints_are_kept_without_hosts_or_after_the_organizations_deletion(world, platform, host, bob):
    drive = host.on("crew").drive
    bob.erase(all=True)
    delete(platform, "teams/crew")
    assert [count_fingerprints(world, one) for one in (bob.drive, drive)] == [0, 1]
    location = platform.call("DELETE", f"/orgs/{platform.org}").headers["location"].partition("/v1")[2]
    eventually(lambda: ok(platform.call("GET", location))["status"] == "done")
    assert count_fingerprints(world, drive) == 0
