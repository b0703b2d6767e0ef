"""A revert keeps what others taught, says what it left, and has one state, whatever the order."""

import random
import re
from itertools import permutations

import pytest

from tests.support.platform import forget, move, ok, remember, revert, revise, write


def outcome(card):
    stayed = card["revert"]["stayed"]
    return card["revert"]["undone"], [
        (one["code"], one["entry"]["text"] if one["entry"] else one["path"]) for one in stayed
    ]


def sources(session, path="MEMORY.md"):
    return {entry["text"]: entry["sources"] for entry in session.read(path)["entries"]}


def test_a_forget_that_was_repeated_is_still_undone_by_reverting_its_one_commit(platform, session):
    session.save(remember("Likes tea"))
    entry = session.id_of("Likes tea")
    first, again = session.save(forget(entry)), platform.open().save(forget(entry))
    assert (again["changed"], again["revision"]) == (False, first["revision"])
    assert (outcome(revert(session, first)), session.texts()) == (("all", []), ["Likes tea"])


def test_what_two_people_taught_stays_until_both_are_reverted(platform):
    platform.team("web", ada="write", bob="write")
    ada, bob = (platform.open(user=user, teams=["web"]).on("web") for user in ("ada", "bob"))
    first = ada.save(remember("Deploys on Tuesdays", path="ops", section="Releases", description="How we ship"))
    ada.save(remember("Other", path="more"))
    second, index = bob.save(remember("Deploys on Tuesdays", path="ops", section="Releases")), ada.read()["content"]
    note = ada.read("ops.md")["content"]

    card = revert(ada, first)

    assert outcome(card) == ("part", [("taught_again", "Deploys on Tuesdays")])
    assert (card["warnings"], card["conflicts"]) == (card["revert"]["stayed"], [])
    assert ada.read("ops.md")["content"] == note.replace(f"source: {ada.source}; ", "")
    assert ada.read()["content"] == index
    assert outcome(revert(ada, second)) == ("all", [])
    assert (ada.paths(), "ops" in ada.read()["content"]) == (["MEMORY.md", "more.md"], False)
    revert(ada, card)
    assert sources(ada, "ops.md") == {"Deploys on Tuesdays": [ada.source]}


@pytest.mark.parametrize("how", ["remember", "stale write"])
def test_a_line_that_names_no_source_stays_with_its_second_teacher(platform, session, how):
    other = platform.open()
    base = session.save(write("a.md", "- One\n- Three\n"))["revision"]
    first = session.save(write("a.md", "- One\n- Two\n- Three\n"), base=base)
    again = remember("Two", path="a.md") if how == "remember" else write("a.md", "- One\n- Two\n- Three\n")
    other.save(again, base=None if how == "remember" else base)
    revert(session, first)
    assert list(sources(session, "a.md").items())[1] == ("Two", [other.source])


def test_the_same_words_in_another_note_or_section_are_another_entry(platform, session):
    first = session.save(remember("Prefers email", path="people", section="Ann"))
    other = platform.open()
    other.save(remember("Prefers email", path="people", section="Ben"), remember("Prefers email"))
    assert outcome(revert(session, first)) == ("all", [])
    assert [entry["section"] for entry in session.read("people.md")["entries"]] == ["Ben"]
    assert sources(session) == {"Prefers email": [other.source]}


def test_a_revision_is_reverted_though_another_note_has_been_taught_its_words(session):
    session.save(remember("At 9", path="a"))
    revised = session.save(revise(session.id_of("At 9", "a.md"), "At 10"))
    session.save(remember("At 10", path="b"))
    assert (outcome(revert(session, revised)), session.texts("a.md")) == (("all", []), ["At 9"])


def test_the_second_teaching_gives_the_date_and_a_large_save_is_reverted_around_it(platform, session):
    lines = "".join(f"- Fact {number} [source: s://import; added: 2020-01-01]\n" for number in range(300))
    large, other = session.save(write("a.md", f"# A\n\n{lines}")), platform.open()
    again = other.save(remember("Fact 150", path="a"))
    assert outcome(revert(session, large)) == ("part", [("taught_again", "Fact 150")])
    assert session.read("a.md")["content"] == f"# A\n\n- Fact 150 [source: {other.source}; added: {again['at'][:10]}]\n"


def test_an_entry_that_was_forgotten_in_one_project_comes_back_though_another_has_it(platform):
    web, api = (platform.open(project=name) for name in ("web", "api"))
    path = web.save(remember("Uses npm"))["files"][-1]["path"]
    forgotten = web.save(forget(web.id_of("Uses npm", path)))
    api.save(remember("Uses npm"))
    assert (outcome(revert(web, forgotten)), web.texts(path)) == (("all", []), ["Uses npm"])


def test_a_revert_after_a_later_edit_says_what_stayed_and_brings_no_old_wording_back(session):
    first = session.save(remember("Standup at 9:00"), remember("Likes tea"))
    second = session.save(revise(session.id_of("Standup at 9:00"), "Standup at 9:30"))
    session.save(revise(session.id_of("Standup at 9:30"), "Standup at 10:00"))

    card = revert(session, second)
    assert (card["changed"], outcome(card)) == (False, ("nothing", [("revised_since", "Standup at 10:00")]))
    assert "nothing" in card["summary"]
    assert outcome(revert(session, first)) == ("part", [("revised_since", "Standup at 10:00")])
    assert session.texts() == ["Standup at 10:00"]


def test_a_revert_of_one_of_two_rival_revisions_leaves_the_other_alone(platform, session):
    base = session.save(remember("Standup at 9:00"))["revision"]
    entry = session.id_of("Standup at 9:00")
    first = session.save(revise(entry, "Standup at 9:30"))
    second = platform.open().save(revise(entry, "Standup at 10:00"), base=base)
    revert(session, first)
    assert session.texts() == ["Standup at 10:00"]
    revert(session, second)
    assert session.texts() == ["Standup at 9:00"]


@pytest.mark.parametrize("order", list(permutations(range(2))))
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.md", "- Standup at {}\n"),
        ("a.md", "- Standup\n  - at {}\n"),
        ("a.md", "We meet at {}.\n"),
        ("a.sql", "-- {}\n"),
    ],
)
def test_two_edits_of_any_kind_of_line_are_reverted_in_either_order(session, path, text, order):
    cards = [session.save(write(path, text.format(time)), base=session.tip()) for time in ("8:00", "9:00", "10:00")]
    card = revert(session, cards[1 + order[0]])
    assert session.read(path)["content"] == text.format("9:00" if order[0] else "10:00")
    assert (card["revert"]["undone"], len(card["warnings"])) == (("all", 0) if order[0] else ("nothing", 1))
    revert(session, cards[1 + order[1]])
    assert (session.read(path)["content"], session.paths()) == (text.format("8:00"), ["MEMORY.md", path])


def test_what_was_added_under_an_entry_keeps_it_until_that_is_reverted_too(session):
    first = session.save(remember("Deploys daily", path="a"))
    detail = session.save(write("a.md", session.read("a.md")["content"] + "  - by hand\n"), base=first["revision"])
    assert outcome(revert(session, first)) == ("nothing", [("edited_since", "Deploys daily")])
    revert(session, detail)
    assert session.paths() == ["MEMORY.md"]


def test_a_revert_names_what_it_does_not_bring_back(session):
    taught = session.save(remember("Old"), write("a.md", "Prose\n"))
    edited = session.save(revise(session.id_of("Old"), "New"), write("a.md", "Other\n"), base=taught["revision"])
    removed = session.save(forget(session.id_of("New")), {"op": "delete", "path": "a.md"})
    assert outcome(revert(session, edited)) == ("nothing", [("removed_since", "Old"), ("removed_since", "a.md")])
    revert(session, taught)
    assert ("reverted_too", "New") in outcome(revert(session, removed))[1]
    assert session.texts() == []


def test_a_commit_is_reverted_once_and_its_card_says_so_until_that_is_taken_back(session):
    saved = session.save(remember("Regret"))
    undone = revert(session, saved)
    assert session.history()[1]["reverted"] == undone["revert"]
    assert (undone["revert"]["of"], undone["revert"]["restores"]) == (saved["revision"], False)

    again = revert(session, saved)
    assert (again["changed"], again["revert"], again["warnings"][0]["code"]) == (False, None, "already_reverted")
    redone = revert(session, undone)
    assert (redone["revert"]["restores"], session.texts()) == (True, ["Regret"])
    assert [bool(card["reverted"]) for card in session.history()] == [False, True, False]


def test_an_exported_drive_is_imported_with_what_is_reverted(platform, session):
    first = session.save(remember("At 9"))
    session.save(revise(session.id_of("At 9"), "At 10"))
    revert(session, first)
    bundle, copy = platform.call("GET", f"/drives/{session.drive}/export").content, platform.open(user="bob")
    headers = {"Content-Type": "application/octet-stream"}
    ok(platform.call("POST", f"/drives/{copy.drive}/import", content=bundle, headers=headers))
    cards = copy.history()
    assert (outcome(cards[0]), bool(cards[2]["reverted"])) == (("nothing", [("revised_since", "At 10")]), True)
    revert(copy, cards[1])
    assert copy.texts() == []


class RandomHistory:
    """Makes random saves and reverts. Of each fact, the last save that is not reverted decides."""

    def __init__(self, platform, seed):
        self.platform, self.random = platform, random.Random(seed)
        self.sessions = [platform.open() for _ in range(3)]
        self.session = self.sessions[0]
        self.cards = []  # each with the number of its original save, and whether it takes that out
        self.saves = []  # the fact, what was done, the wording and the source
        self.reverted = set()
        self.last = {fact: (f"{fact} is 0", "a.md") for fact in ("Tea", "Port", "Standup")}

    def entries(self):
        notes = (path for path in self.session.paths() if path != "MEMORY.md")
        return [entry for path in notes for entry in self.session.read(path)["entries"]]

    def expected(self):
        facts = {}
        for number, (fact, kind, text, source) in enumerate(self.saves):
            if number in self.reverted or kind == "move":
                continue
            was, teachers = facts.pop(fact, (None, []))
            if kind != "forget":
                facts[fact] = text, sorted({source, *(teachers if was == text else ())})
        return sorted(facts.values())

    def save(self, entries):
        fact, session = self.random.choice(list(self.last)), self.random.choice(self.sessions)
        entry = next((one for one in entries if one["text"].startswith(fact)), None)
        kind = self.random.choice(["teach", "teach", "revise", "revise", "forget", "move"]) if entry else "teach"
        text, path = (entry["text"], entry["path"]) if entry else self.last[fact]
        text = f"{fact} is {len(self.saves) + 1}" if kind == "revise" else text
        changes = {
            "teach": lambda: remember(text, path=path),
            "revise": lambda: revise(entry["id"], text),
            "forget": lambda: forget(entry["id"]),
            "move": lambda: {"op": "move", "path": path, "to": f"n{len(self.saves)}.md"},
        }
        if (card := session.save(changes[kind]()))["changed"]:
            self.cards.append((card, len(self.saves), False))
            self.saves.append((fact, kind, text, session.source))

    def revert(self):
        card, number, takes_out = self.random.choice(self.cards)
        answer = revert(self.session, card)
        assert bool(answer["revert"]) == (takes_out == (number in self.reverted))
        if answer["revert"]:
            self.cards.append((answer, number, not takes_out))
            self.reverted ^= {number}

    def run(self, steps):
        entries = []
        for _ in range(steps):
            self.revert() if self.cards and self.random.random() < 0.5 else self.save(entries)
            entries = self.entries()
            self.last |= {entry["text"].split()[0]: (entry["text"], entry["path"]) for entry in entries}
            assert sorted((entry["text"], sorted(entry["sources"])) for entry in entries) == self.expected()
        states = {card["revision"]: bool(card["reverted"]) for card in self.session.history()}
        assert states == {card["revision"]: out != (number in self.reverted) for card, number, out in self.cards}


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.processes) for seed in (2, 3, 11, 85))])
def test_the_notes_are_always_what_the_saves_that_are_not_reverted_have_taught(platform, seed):
    RandomHistory(platform, seed).run(40)


@pytest.mark.parametrize("second", ["shares the link", "is the platform"])
def test_a_second_teacher_counts_though_the_line_gets_no_further_source(platform, second):
    platform.team("web", ada="write", bob="write")
    ada, bob = (platform.open(user=user, teams=["web"], url="s://thread").on("web") for user in ("ada", "bob"))
    first = ada.save(remember("Ships daily", path="a"), remember("Ships daily", path="b"), remember("Own", path="a"))
    ada.save(move("a.md", "c.md"))
    ada.save(remember("Own", path="c"))
    if second == "shares the link":
        bob.save(remember("Ships daily", path="c"))
    else:
        ok(platform.call("POST", f"/drives/{ada.drive}/changes", {"changes": [remember("Ships daily", path="c")]}))

    assert outcome(revert(ada, first)) == ("part", [("taught_again", "Ships daily")])
    assert sources(ada, "c.md") == {"Ships daily": ["s://thread"] if second == "shares the link" else []}
    assert ada.paths() == ["MEMORY.md", "c.md"]


def test_a_repeat_goes_with_the_save_that_it_was_part_of(platform):
    one, other = (platform.open(url="s://thread") for _ in range(2))
    first, second = one.save(remember("Ships daily")), other.save(remember("Ships daily"), remember("Likes tea"))
    revert(one, first)
    assert one.texts() == ["Ships daily", "Likes tea"]
    revert(one, second)
    assert one.texts() == []


def test_a_revert_leaves_a_file_whose_old_place_is_taken_until_that_is_free(session):
    session.save(remember("One", path="a"))
    moved, taken = session.save(move("a.md", "b.md")), session.save(remember("Two", path="a"))
    assert outcome(revert(session, moved)) == ("nothing", [("moved_since", "b.md")])
    revert(session, taken)
    assert (session.paths(), session.texts("a.md")) == (["MEMORY.md", "a.md"], ["One"])


@pytest.mark.parametrize("kind", ["move", "prose", "description"])
@pytest.mark.parametrize("turns", ["01010110", "10011001"])
def test_the_last_save_in_effect_decides_a_files_place_prose_and_description(session, kind, turns):
    changes = {
        "move": lambda number: move(f"n{number - 1}.md", f"n{number}.md"),
        "prose": lambda number: write("n0.md", f"We meet at n{number}.\n"),
        "description": lambda number: remember(f"Fact {number}", path="n0", description=f"About n{number}"),
    }
    session.save(write("n0.md", "We meet at n0.\n", description="About n0"))
    cards, in_effect = [session.save(changes[kind](number), base=session.tip()) for number in (1, 2)], {0, 1, 2}
    for at in map(int, turns):
        cards[at] = revert(session, cards[at])
        in_effect ^= {at + 1}
        place, prose, description = (max(in_effect) if kind == one else 0 for one in changes)
        assert session.read(f"n{place}.md")["content"].startswith(f"We meet at n{prose}.\n")
        assert session.read()["content"].endswith(f"## Index\n- [[n{place}]]: About n{description}\n")
        if at == 0 and in_effect == {0, 2}:
            assert cards[at]["revert"]["undone"] != "all"


def test_an_erasure_leaves_no_old_revision_in_a_reverts_message(session):
    revert(session, session.save(remember("Sits by Zorblatt"), remember("Likes tea")))
    session.erase(text="Zorblatt")
    undo, saved = session.history()
    assert undo["summary"] == f"Undid {saved['revision'][:12]}"


@pytest.mark.parametrize(
    ("moves", "later", "expected", "stayed"),
    [
        ("bc ab", "", {"a": "A", "b": "B"}, []),
        ("bc ab", "bd", {"d": "A", "b": "B"}, ["d.md"]),
        ("bc ab", "cd", {"a": "A", "d": "B"}, ["d.md"]),
        ("bc ab", "xa", {"a": "X", "b": "A", "c": "B"}, ["b.md", "c.md"]),
        ("bc ab", "bd xb", {"d": "A", "b": "X", "c": "B"}, ["c.md", "d.md"]),
        ("ac ba cb", "", {"a": "A", "b": "B"}, []),
        ("ac ba cb", "bd", {"d": "A", "b": "B"}, ["d.md"]),
        ("b- ab", "", {"a": "A", "b": "B"}, []),
        ("b- ab", "bd", {"d": "A", "b": "B"}, ["d.md"]),
        ("b- ab", "xa", {"a": "X", "b": "A", "b-2": "B"}, ["b.md"]),
        ("bc ab", "c- bd", {"d": "A"}, ["d.md"]),
    ],
)
def test_reverting_moves_that_follow_each_other_keeps_later_moves_and_merges_no_files(
    session, moves, later, expected, stayed
):
    def save(pairs):
        paths = ((f"{old}.md", f"{new}.md") for old, new in pairs.split())
        return session.save(*({"op": "delete", "path": old} if new == "-.md" else move(old, new) for old, new in paths))

    session.save(*(remember(f"Fact {name.upper()}", path=name) for name in "abx"))
    card = save(moves)
    for pair in later.split():
        save(pair)

    left = outcome(revert(session, card))[1]

    notes = {path: session.texts(path) for path in session.paths() if path != "MEMORY.md"}
    untouched = {} if "x" in later else {"x": "X"}
    assert notes == {f"{name}.md": [f"Fact {fact}"] for name, fact in (expected | untouched).items()}
    assert sorted(left) == [("moved_since", path) for path in stayed]
    index = session.read()["content"]
    assert sorted(re.findall(r"\[\[([\w-]+)\]\]", index)) == sorted(expected | untouched)
