"""Teaches, revises, merges, moves, dreams and erases at random. Each wording has a word that no other has."""

import os
import random
import re
from dataclasses import dataclass, field
from itertools import count

import pytest

from tests.erasure.looking import everywhere, git_objects, transcript
from tests.support.platform import forget, remember, revise, write

SEEDS, STEPS = int(os.environ.get("ERASURE_SEEDS", "4")), 30
WORD = re.compile(r"zq\d+x", re.IGNORECASE)


@dataclass
class Life:
    """A user's drive, and the words of each entry that it has had."""

    platform: object
    chance: random.Random
    entries: list[set[str]] = field(default_factory=list)
    said: dict[str, object] = field(default_factory=dict)  # the session in which the user said each word
    erased: set[str] = field(default_factory=set)

    def __post_init__(self):
        self.session, self.numbers = self.platform.open(), count(100)

    def new_text(self, entry=None):
        """Entries share all their other words, and some are the beginning of others."""
        word = f"zq{next(self.numbers)}x"
        self.entries.append({word}) if entry is None else entry.add(word)
        return word, f"The {word} service uses npm{self.chance.choice(['', ' workspaces', ' on Mondays'])}"

    def live(self):
        return [one for path in self.session.paths() for one in self.session.read(path)["entries"]]

    def words_of(self, shown):
        return next(entry for entry in self.entries if WORD.search(shown["text"])[0].lower() in entry)

    def pick(self):
        while len(live := self.live()) < 2:
            self.teach()
        return self.chance.sample(live, 2)

    def teach(self):
        session, lessons = self.platform.open(), [self.new_text(), self.new_text()]
        session.save(*(remember(text, path=self.chance.choice(["MEMORY.md", "a", "b"])) for _, text in lessons))
        session.tell(" ".join(f"I think {word} is on npm." for word, _ in lessons))
        self.said |= {word: session for word, _ in lessons}

    def dream(self):
        session, lessons = self.platform.open(), [self.new_text(), self.new_text()]
        session.tell(" ".join(f"Remember that {text.lower()}." for _, text in lessons))
        self.said |= {word: session for word, _ in lessons}
        self.run_dream()

    def run_dream(self):
        if (dream := self.session.dream())["status"] == "held":
            self.session.review(dream, "approve")

    def revise(self):
        one, base = self.pick()[0], self.session.tip()
        for _ in range(self.chance.choice([1, 1, 2])):
            self.session.save(revise(one["id"], self.new_text(self.words_of(one))[1]), base=base)

    def merge(self):
        one, other = self.pick()
        if one["path"] == other["path"] and one["section"] == other["section"]:
            absorbed, kept = self.words_of(one), self.words_of(other)
            self.session.save(revise(one["id"], other["text"] + "."))
            self.run_dream()
            if kept is not absorbed:
                kept |= absorbed
                self.entries.remove(absorbed)

    def nest(self):
        one = self.pick()[0]
        lines = self.session.read(one["path"])["content"].splitlines(True)
        lines.insert(one["line"], f"  - Detail {self.new_text(self.words_of(one))[0]}\n")
        self.session.save(write(one["path"], "".join(lines)), base=self.session.tip())

    def move(self):
        one, other = self.pick()
        if one["path"] != "MEMORY.md" and self.chance.random() < 0.5:
            self.session.save({"op": "move", "path": one["path"], "to": f"moved/{next(self.numbers)}.md"})
        elif one["path"] != other["path"]:
            old, new = (self.session.read(shown["path"])["content"].splitlines(True) for shown in (one, other))
            own = slice(one["line"] - 1, one["line"] + one["details"].count("\n"))
            new[other["line"] - 1 : other["line"] - 1], old[own] = old[own], []
            changes = write(one["path"], "".join(old)), write(other["path"], "".join(new))
            self.session.save(*changes, base=self.session.tip())

    def forget(self):
        self.session.save(forget(self.pick()[0]["id"]))


@pytest.mark.processes
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_wording_of_an_erased_entry_remains_and_every_other_entry_does(world, platform, tmp_path, seed):
    life = Life(platform, random.Random(seed))
    steps = [
        life.teach,
        life.dream,
        life.revise,
        life.revise,
        life.merge,
        life.merge,
        life.nest,
        life.move,
        life.move,
        life.forget,
    ]
    for step in range(1, STEPS + 1):
        life.chance.choice(steps)()
        if step % 10:
            continue
        # The entry with the most wordings has the most to go wrong.
        life.pick()
        before = life.live()
        chosen = max(before, key=lambda one: len(life.words_of(one)))
        gone = life.words_of(chosen)
        expected = [(one["path"], one["text"], one["details"]) for one in before if life.words_of(one) is not gone]
        life.session.erase(entry=chosen["id"])
        life.entries.remove(gone)
        life.erased |= gone

        assert [(one["path"], one["text"], one["details"]) for one in life.live()] == expected
        left = everywhere(world, life.session, tmp_path).lower()
        assert [left[at - 200 : at + 60] for word in life.erased if (at := left.find(word)) >= 0] == []
        assert set(WORD.findall(git_objects(life.session, tmp_path).lower())) == set().union(*life.entries)
    said = {word for session in set(life.said.values()) for word in WORD.findall(" ".join(transcript(session)))}
    assert said == life.said.keys() - life.erased
