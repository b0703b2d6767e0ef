"""Erasing text or a path removes it from the whole history, and from every store."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from memrepo_notes.markdown.blocks import key_of
from tests.support.checkouts import Clone
from tests.support.platform import Platform, eventually, forget, git, ok, refused, remember, said, write
from tests.support.traces import holding, in_caches, in_nats, in_routes

NAME = "Zorblatt"
ENTRY = f"Sees Dr {NAME} on Mondays"


def leave_traces(platform, folder):
    """In every place that can hold a user's words."""
    session = platform.open()
    session.save(remember("Prefers tabs"), remember(ENTRY), message=f"Learn of {NAME}\n\nKept line", key="first")
    session.save(
        remember(f"{ENTRY.lower().replace(NAME.lower(), NAME)}."),
        remember(f"See [[{NAME}]]"),
        remember("Likes tea", path=f"{NAME}/a"),
    )
    wide = base64.b64encode(f"\ufeff- Wide\r\n- {NAME}\r\n".encode("utf-16-le")).decode()
    large = "".join(f"{number}\n" for number in range(130_000)) + f"{NAME}\n"
    binary = base64.b64encode(b"\0\xff" + NAME.encode()).decode()
    session.save(
        write("wide.md", wide, encoding="base64"), write("large.txt", large), write("x.bin", binary, encoding="base64")
    )
    clone = Clone(session, folder)
    clone.add(f"Pushed {NAME}").add("Pushed and kept").commit(f"Tell of {NAME}").drop(f"Pushed {NAME}").commit().push()
    session.tell(
        f"Remember that {NAME} is the vet.\nRemember that the office is in Porto.", said("tool", f"a\n{NAME}\nb")
    )
    dream = session.dream()
    session.tell(f"Remember that {NAME} has a blue car.", "Never use sudo.", "x" * 65_533 + NAME)
    return session, clone, dream, session.dream(review=True)


def take_segments(cluster, does):
    """While NATS does not, an erasure cannot get past the transcripts and the dreams."""
    cluster.configure("MEMREPO_SHELF_DRIVES", max_msg_size=-1 if does else 1)


def test_after_an_erasure_the_text_is_nowhere_and_the_rest_is_whole(cluster, tmp_path):
    gateway, _, drive, _ = [*cluster.start_all(snapshot_records=2), cluster.start("dreaming").wait_until_ready()]
    with Platform(gateway.url) as platform:
        session, clone, dream, held = leave_traces(platform, tmp_path)
        neighbour = platform.open(user="bob")
        neighbour.save(remember("Bob knows Quux"))
        history, commits = (
            session.history(),
            git(platform.clone(session.drive, tmp_path), "rev-list", "--count", "main"),
        )

        def everywhere():
            return in_nats(cluster), in_caches(tmp_path), in_routes(session, tmp_path)

        counts = session.erase(text=NAME, dry_run=True)
        assert [counts[name] for name in ("lines", "files", "commits", "messages", "dreams")] == [7, 5, 7, 4, 2]
        assert all(holding(NAME, place) for place in everywhere())
        assert session.history() == history

        # The drive service dies with the job half done, and so does the gateway that took it.
        take_segments(cluster, False)
        with ThreadPoolExecutor() as pool:
            asked = pool.submit(session.erasing, text=NAME)
            eventually(lambda: not any("transcripts" in subject for subject in holding(NAME, in_nats(cluster))))
            for process in (drive, gateway):
                process.child.kill()
            assert asked.exception()
        assert any("log" in subject or "drives" in subject for subject in holding(NAME, in_nats(cluster)))
        take_segments(cluster, True)
        cluster.start("drive", folder=drive.folder)
        cluster.start("session-gateway", port=gateway.port).wait_until_ready()
        eventually(lambda: not cluster.subjects("MEMREPO_ERASURES"))

        places = everywhere()
        assert (holding(NAME, *places), holding(key_of(ENTRY), *places)) == ([], [])
        assert session.texts() == ["Prefers tabs", "Pushed and kept", "The office is in Porto"]
        assert (session.texts("erased-1-1.md"), session.texts("wide.md")) == (["Likes tea"], ["Wide"])
        assert (session.search(NAME), neighbour.texts()) == ([], ["Bob knows Quux"])
        assert [card["at"] for card in session.history()] == [card["at"] for card in history]
        assert session.history()[-1]["summary"] == "Kept line"
        assert git(platform.clone(session.drive, tmp_path), "rev-list", "--count", "main") == commits

        # Nothing from before can bring it back.
        refused(session.saving(write("MEMORY.md", f"- {ENTRY}\n"), base=history[0]["revision"]), 409, "unknown_base")
        session.save(remember("Prefers tabs"), remember(ENTRY), message=f"Learn of {NAME}\n\nKept line", key="first")
        assert "clone the drive again" in clone.add("More").commit().push("--force", fails=True)
        refused(session.reviewing(held, "approve"), 409, "mismatch")
        assert session.tell(f"Remember that {NAME} is the vet.\nRemember that Kim is on call.") == 1
        session.dream()
        assert session.texts()[-2:] == ["Never use sudo", "Kim is on call"]
        assert session.review(dream, "undo")["status"] == "undone"
        assert "The office is in Porto" not in session.texts()
        Clone(session, tmp_path).add("Afresh").commit().push()
        assert holding(NAME, *everywhere()) == []
        assert all(NAME not in process.log.read_text() for process in cluster.processes)


def test_a_path_is_erased_under_its_former_names_with_its_link_and_its_quotes(platform, session, tmp_path):
    session.save(remember(ENTRY, path="a"), remember("Keeps this", path="data"))
    session.save({"op": "move", "path": "a.md", "to": "health/b.md"})
    session.save(remember("Another note of that name", path="a"))
    session.tell(said("tool", f"- {ENTRY}\nOther output"), f"Remember that I see Dr {NAME} every Monday.")
    counts = session.erase(path="health/b.md")
    assert (counts["files"], counts["commits"], counts["messages"]) == (3, 3, 1)
    assert (session.paths(), session.texts("a.md")) == (["MEMORY.md", "a.md", "data.md"], ["Another note of that name"])
    assert session.dream()["status"] == "unchanged"
    places = in_routes(session, tmp_path)
    assert (holding(NAME, places), holding("health", places)) == ([], [])
    assert session.read()["content"].endswith("## Index\n- [[data]]\n- [[a]]\n")


def test_a_note_is_not_mistaken_for_a_folder_of_its_name(session):
    session.save(remember("Kept", path="people"), remember(ENTRY, path="people/kim"))
    session.erase(path="people")
    tip = session.tip()
    assert "'people.md'" in refused(session.erasing(path="people"), 404, "not_found")["detail"]
    assert (session.paths(), session.tip()) == (["MEMORY.md", "people.md"], tip)
    assert session.read()["content"].endswith("## Index\n- [[people]]\n")


@pytest.mark.parametrize("how", ["shallow", "orphan", "rebased"])
def test_no_form_of_an_old_checkout_is_taken(session, tmp_path, how):
    session.save(remember("Kept"))
    session.save(remember(ENTRY, path="a"))
    clone = Clone(session, tmp_path, *(["--depth=1"] if how == "shallow" else []))
    old = session.tip()
    session.erase(text=NAME)
    if how == "orphan":
        clone.git("checkout", "--orphan", "copy")
    elif how == "rebased":
        clone.git("fetch")
        clone.git("reset", "--hard", "origin/main")
        clone.git("cherry-pick", "--strategy-option=theirs", old)
    assert "clone the drive again" in clone.commit().push("origin", "HEAD:main", fails=True)


def test_erasing_what_is_not_there_changes_no_revision(session):
    session.save(remember("Kept"))
    history = session.history()
    for body in ({"text": NAME}, {"path": "none.md"}):
        assert not any(session.erase(**body).values())
    assert (session.history(), session.tell("Hello")) == (history, 1)


def test_a_forgotten_entry_is_erased_while_memory_is_off_and_can_be_taught_again(platform, session, tmp_path):
    session.save(remember("Cafe\u0301 [visit: weekly]"), remember("Kept"))
    session.save(forget(session.id_of("Cafe\u0301 [visit: weekly]")))
    ok(platform.switch({"personal": False}, "ada"))
    assert session.erase(text="Café [visit: weekly]")["lines"] == 1
    ok(platform.switch({"personal": True}, "ada"))
    assert (holding("weekly", in_routes(session, tmp_path)), len(session.history())) == ([], 1)
    session.save(remember("Café weekly"))
    assert session.texts() == ["Kept", "Café weekly"]


def test_saves_that_run_beside_an_erasure_are_all_kept(session):
    session.save(remember(ENTRY))
    with ThreadPoolExecutor(4) as pool:
        saves = pool.map(lambda number: session.save(remember(f"Lesson {number}")), range(60))
        session.erase(text=NAME)
        list(saves)
    assert sorted(session.texts()) == sorted(f"Lesson {number}" for number in range(60))


@pytest.mark.parametrize(
    "body", [{}, {"text": "a", "path": "a"}, {"text": " "}, {"text": "a\nb"}, {"path": "MEMORY.md"}, {"path": "../a"}]
)
def test_an_erasure_must_name_one_thing(session, body):
    refused(session.erasing(**body), 422, "invalid")


def test_a_session_cannot_erase(platform, session):
    refused(platform.call("POST", f"/drives/{session.drive}/erase", {"text": "a"}, session.token), 403, "forbidden")


def test_names_that_a_file_had_only_inside_a_push_are_erased_and_an_earlier_file_of_its_name_is_not(session, tmp_path):
    session.save(write("a.md", "- Unrelated and old\n"))
    session.save({"op": "delete", "path": "a.md"})
    clone = (
        Clone(session, tmp_path)
        .write("a.md", f"# {NAME} results\n\n- {ENTRY}\n- 4711 0815\n")
        .commit(f"{NAME} results\n\n4711 0815")
    )
    for old, new in (("a.md", "m.md"), ("m.md", "b.md")):
        clone.git("mv", old, new)
        clone.commit()
    clone.push()
    session.erase(path="b.md")
    places = in_routes(session, tmp_path)
    assert [bool(holding(text, places)) for text in (NAME, "4711 0815", "Unrelated and old")] == [False, False, True]


def test_an_erasure_leaves_the_notes_and_keys_around_it_as_they_were(session):
    note = f"- a\n<!-- note\n{NAME} -->\n- b\n```{NAME}\n- no\n```\n- c\n"
    session.save(write("erased-1-1.md", "- Mine\n"), key="k")
    session.save(write("a.md", note), write(f"{NAME}.md", "- Renamed\n"))
    session.erase(text=NAME)
    assert [session.texts(path) for path in session.paths()[1:]] == [["a", "b", "c"], ["Mine"], ["Renamed"]]
    refused(session.saving(remember("Other"), key="k"), 409, "mismatch")


def test_a_path_is_erased_in_whichever_unicode_form_it_was_pushed(session, tmp_path):
    clone = Clone(session, tmp_path).write("cafe\u0301.md", f"- {ENTRY}\n").commit("Add cafe\u0301.md")
    clone.git("mv", "cafe\u0301.md", "Zoe\u0308.md")
    clone.commit().push()
    assert session.erase(path="Zo\xeb.md")["files"] == 2
    places = in_routes(session, tmp_path)
    assert (holding(NAME, places), holding("cafe\u0301", places)) == ([], [])
