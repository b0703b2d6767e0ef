"""A conflict is open for as long as two of its versions stand, wherever they go and however the drive is stored."""

import pytest

from tests.support.checkouts import Clone
from tests.support.platform import forget, move, ok, refused, remember, revert, revise, write
from tests.support.visitor import viewer

NOTE = "team.md"
OLD, TEN, ELEVEN, NOON = (f"Standup starts at {time}" for time in ("9:15", "10:00", "11:00", "noon"))


def clash(session, *texts, old=OLD, path=NOTE):
    """Reword one entry in each of these ways from one base, and return the cards."""
    base = session.save(remember(old, path=path), remember("Retro is monthly", path=path))["revision"]
    entry = session.id_of(old, path)
    return [session.save(revise(entry, text), base=base) for text in texts]


def marked(session, path=NOTE):
    """The texts of each conflict of a note. The drive's list must have the same."""
    conflicts = session.read(path)["conflicts"]
    listed = ok(session.get("/conflicts"))["conflicts"]
    assert conflicts == [one for one in listed if any(version["path"] == path for version in one["versions"])]
    return [[version["text"] for version in one["versions"]] for one in conflicts]


def settling(session, conflict, *texts, **more):
    keep = [version["id"] for version in conflict["versions"] if version["text"] in texts]
    return session.platform.call(
        "POST", f"/drives/{session.drive}/conflicts/{conflict['id']}/settle", {"keep": keep}, **more
    )


def test_the_card_and_the_note_have_both_versions(session):
    first, second = clash(session, TEN, ELEVEN)
    (conflict,) = second["conflicts"]
    assert (conflict["kind"], [version["text"] for version in conflict["versions"]]) == ("edited_twice", [TEN, ELEVEN])
    assert session.read(NOTE)["conflicts"][0]["versions"] == conflict["versions"]
    assert session.read(NOTE, revision=first["revision"])["conflicts"] == session.read()["conflicts"] == []
    session.save(forget(session.id_of(TEN, NOTE)))
    assert session.history()[1] == second


@pytest.mark.parametrize("means", ["forget", "revise", "push", "revert", "erase", "delete"])
def test_the_mark_goes_when_the_conflict_is_settled_by_any_means(session, means, tmp_path):
    card = clash(session, TEN, ELEVEN)[1]
    session.save(remember(ELEVEN, path="other-team.md"))
    assert marked(session) == [[TEN, ELEVEN]]
    entry = session.id_of(ELEVEN, NOTE)
    if means == "push":
        clone = Clone(session, tmp_path)
        lines = clone.read(NOTE).splitlines(True)
        clone.write(NOTE, "".join(line for line in lines if ELEVEN not in line)).commit().push()
    elif means == "revert":
        revert(session, card)
    elif means == "erase":
        session.erase(entry=entry)
    else:
        changes = {"forget": forget(entry), "revise": revise(entry, "Planning starts at 11:00")}
        session.save(changes.get(means, {"op": "delete", "path": NOTE}))
    assert marked(session, "other-team.md") == ok(session.get("/conflicts"))["conflicts"] == []


def test_keeping_one_forgets_the_others_and_its_revert_opens_the_conflict_again(session):
    clash(session, TEN, ELEVEN, NOON)
    assert marked(session) == [[TEN, ELEVEN, NOON]]
    (conflict,) = session.read(NOTE)["conflicts"]
    refused(settling(session, conflict), 422, "invalid")
    refused(settling(session, conflict | {"versions": [{"id": "0" * 22, "text": TEN}]}, TEN), 422, "invalid")
    card = ok(settling(session, conflict, ELEVEN, headers={"Idempotency-Key": "once"}))
    assert ok(settling(session, conflict, ELEVEN, headers={"Idempotency-Key": "once"})) == card
    # Someone else's choice, from a page that is out of date.
    refused(settling(session, conflict, TEN), 404, "not_found")
    assert (session.texts(NOTE), marked(session)) == ([ELEVEN, "Retro is monthly"], [])
    revert(session, card)
    assert marked(session) == [[TEN, ELEVEN, NOON]]
    ok(settling(session, conflict, TEN, NOON))
    assert (session.texts(NOTE), marked(session)) == ([TEN, NOON, "Retro is monthly"], [])


def test_a_stale_revision_is_in_conflict_with_the_latest_wording(session):
    base = session.save(remember(OLD, path=NOTE))["revision"]
    entry = session.id_of(OLD, NOTE)
    session.save(revise(entry, TEN))
    session.save(revise(session.id_of(TEN, NOTE), ELEVEN))
    session.save(revise(entry, NOON), base=base)
    assert marked(session) == [[ELEVEN, NOON]]


def test_a_revision_against_a_forget_leaves_nothing_to_settle(session):
    base = session.save(remember(OLD, path=NOTE))["revision"]
    session.save(forget(entry := session.id_of(OLD, NOTE)))
    (conflict,) = session.save(revise(entry, TEN), base=base)["conflicts"]
    assert (conflict["kind"], conflict["versions"], marked(session)) == ("forgotten_and_edited", [], [])


def test_the_mark_follows_moves_and_updated_links(session):
    session.save(write("room.md", "# Room\n"))
    clash(session, f"{TEN} in [[room]]", ELEVEN)
    session.save(remember(ELEVEN, path="other-team.md"))
    session.save(move(NOTE, "work/team.md"), move("room.md", "work/room.md"))
    assert (marked(session, "work/team.md"), marked(session, "other-team.md")) == (
        [[f"{TEN} in [[work/room]]", ELEVEN]],
        [],
    )


def test_the_mark_outlasts_the_erasure_of_the_wording_that_both_came_from(session):
    clash(session, TEN, ELEVEN, NOON)
    session.erase(text="9:15")
    assert marked(session) == [[TEN, ELEVEN, NOON]]
    session.erase(text="noon")
    assert marked(session) == [[TEN, ELEVEN]]


def test_a_viewer_may_forget_and_nothing_else(platform, session):
    session.save(remember("Likes tea"), write("projects/web.md", "- Uses bun\n- Uses vite\n"))
    token, entry = viewer(platform)["token"], session.id_of("Likes tea")

    def saving(*changes, **more):
        return platform.call("POST", f"/drives/{session.drive}/changes", {"changes": changes, **more}, token)

    others = [remember("Likes rum"), revise(entry, "Likes rum"), write("a.md", "a"), move("projects/web.md", "b.md")]
    for change in (*others, {"op": "delete", "path": "projects/web.md"}):
        refused(saving(change), 403, "forbidden")
        refused(saving(forget(entry), change), 403, "forbidden")
    assert (ok(saving(forget(entry)))["actor"], session.texts()) == ("viewer", [])
    ok(saving(forget(session.id_of("Uses bun", "projects/web.md")), project="web"))
    assert session.read("projects/web.md")["content"] == "- Uses vite\n"


@pytest.mark.parametrize("is_held", [False, True])
def test_a_dream_marks_what_it_left_standing_until_a_person_keeps_both(session, is_held):
    session.save(remember("Always use tabs"))
    session.tell("Never use tabs.")
    dream = session.dream(review=is_held)
    if is_held:
        assert marked(session, "MEMORY.md") == []
        session.review(dream, "approve")
    assert session.dream()["status"] == "unchanged"
    assert marked(session, "MEMORY.md") == [["Always use tabs", "Never use tabs"]]
    (conflict,) = session.read()["conflicts"]
    assert conflict["kind"] == "contradiction"
    assert not ok(settling(session, conflict, "Always use tabs", "Never use tabs"))["changed"]
    session.save(remember("Lives in a lighthouse"))
    session.erase(text="lighthouse")
    session.dream()
    assert (marked(session, "MEMORY.md"), len(session.texts())) == ([], 2)


def test_a_contradiction_between_notes_is_marked_on_both_and_an_erasure_leaves_no_mark_on_a_twin(session):
    session.save(remember("Always use tabs"), remember("Never use tabs", path="style.md"))
    session.save(remember("Never use tabs", path="python.md"))
    session.dream()
    assert marked(session, "MEMORY.md") == marked(session, "style.md") == [["Always use tabs", "Never use tabs"]]
    session.erase(entry=session.id_of("Never use tabs", "style.md"))
    assert (marked(session, "MEMORY.md"), session.texts("python.md")) == ([], ["Never use tabs"])


def test_a_dream_that_removes_a_version_settles_the_conflict(session):
    clash(session, "Prefers oat milk", "Drinks only black coffee", old="Takes sugar")
    session.tell("Forget that I prefer oat milk.")
    session.dream()
    assert (marked(session), "Prefers oat milk" in session.texts(NOTE)) == ([], False)


def test_an_export_takes_its_conflicts_along(platform, session):
    clash(session, TEN, ELEVEN, NOON)
    clash(session, "Takes milk", "Takes sugar", old="Drinks coffee", path="coffee.md")
    ok(settling(session, session.read("coffee.md")["conflicts"][0], "Takes milk", "Takes sugar"))
    bundle, other = platform.call("GET", f"/drives/{session.drive}/export").content, platform.open(user="bob")
    ok(platform.call("POST", f"/drives/{other.drive}/import", content=bundle))
    assert (marked(other), marked(other, "coffee.md")) == ([[TEN, ELEVEN, NOON]], [])


def test_the_same_clash_in_two_notes_is_two_conflicts(session):
    clash(session, TEN, ELEVEN)
    clash(session, TEN, ELEVEN, path="other-team.md")
    ok(settling(session, session.read("other-team.md")["conflicts"][0], TEN))
    assert (marked(session), marked(session, "other-team.md")) == ([[TEN, ELEVEN]], [])
