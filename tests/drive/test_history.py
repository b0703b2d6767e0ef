"""Listing a drive's history, and reverting a commit."""

from tests.support.platform import forget, ok, refused, remember, write


def revisions(cards):
    return [card["revision"] for card in cards]


def test_the_history_has_the_cards_that_the_saves_got_newest_first_in_pages(session):
    cards = [session.save(remember("Uses npm", path="a.md"), write("q.sql", "select 1;\n"))]
    cards.append(session.save({"op": "revise", "entry": session.id_of("Uses npm", "a.md"), "text": "Other words"}))
    cards.append(session.save(forget(session.id_of("Other words", "a.md")), remember("Other thing", path="a.md")))
    cards.append(session.save({"op": "move", "path": "a.md", "to": "b.md"}))
    cards.append(session.save({"op": "delete", "path": "q.sql"}))
    first = ok(session.get("/history", limit=3))
    second = ok(session.get("/history", limit=3, cursor=first["next"]))
    assert (first["cards"] + second["cards"], second["next"]) == (cards[::-1], None)
    assert [len(cards[1]["files"][0][kind]) for kind in ("added", "removed", "revised")] == [0, 0, 1]
    assert [len(cards[2]["files"][0][kind]) for kind in ("added", "removed", "revised")] == [1, 1, 0]


def test_the_history_follows_a_path_through_moves_and_an_entry_through_revisions(session):
    made = session.save(remember("One", path="a.md"), *(remember(f"Many {n}", path=f"{n}.md") for n in range(70)))
    first_id = session.id_of("One", "a.md")
    session.save(remember("Elsewhere"))
    other = session.save(remember("Two", path="a.md"))
    moved = session.save({"op": "move", "path": "a.md", "to": "b.md"})
    revised = session.save({"op": "revise", "entry": first_id, "text": "Uno"})
    assert revisions(session.history(path="b.md")) == revisions([revised, moved, other, made])
    for entry in (first_id, session.id_of("Uno", "b.md")):
        assert revisions(session.history(entry=entry)) == revisions([revised, made])
    cursor = ok(session.get("/history", path="b.md", limit=2))["next"]
    assert revisions(session.history(path="b.md", cursor=cursor)) == revisions([other, made])
    assert session.history(path="none.md") == session.history(entry="none") == []


def test_a_revert_undoes_one_commit_and_keeps_what_came_after(platform, session):
    def revert(revision):
        return platform.call("POST", f"/drives/{session.drive}/revert", {"revision": revision})

    session.save(remember("Before"))
    regret = session.save(remember("Regret"), forget(session.id_of("Before")))["revision"]
    session.save(remember("After"))
    card = ok(revert(regret))
    assert (card["actor"], card["changed"]) == ("platform", True)
    assert sorted(session.texts()) == ["After", "Before"]
    assert not ok(revert(regret))["changed"]
    ok(revert(card["revision"]))
    assert sorted(session.texts()) == ["After", "Regret"]
    refused(revert(session.revision), 422, "invalid")
    refused(revert("a" * 40), 404, "not_found")
