"""Two sides make random changes to a drive whose entries are all told apart by a name."""

import random
from collections import Counter
from dataclasses import dataclass, field

from hypothesis import given
from hypothesis import strategies as st

from memrepo_notes.files.files import MEMORY, File
from memrepo_notes.merge.three_way import merge
from tests.notes.drives import texts, tree
from tests.notes.test_parse import NOTES


def name(word):
    return f"{word}a {word}b {word}c"


def base_of(rng):
    names = (name(f"e{n}") for n in range(100))
    files = {}
    for path in (MEMORY, "a.md", "d/b.md"):
        lines = [f"# {path}", ""]
        for section in range(rng.randint(1, 3)):
            lines += [f"## S{section}", ""] if section else []
            lines += [f"- {next(names)}" for _ in range(rng.randint(0, 4))]
            lines += ["", f"Prose of {path} {section}.", ""] if rng.random() < 0.5 else [""]
        files[path] = lines
    return files


@dataclass
class Side:
    files: dict
    removed: set = field(default_factory=set)
    edited: set = field(default_factory=set)
    written: set = field(default_factory=set)


def change(rng, base, who, moves):
    side = Side({path: list(lines) for path, lines in base.items()})
    old = {line for lines in base.values() for line in lines}
    for step in range(rng.randint(0, 6)):
        path = rng.choice(sorted(side.files))
        lines = side.files[path]
        bullets = [at for at, line in enumerate(lines) if line.startswith("- ") and line in old]
        at = rng.choice(bullets) if bullets else None
        action = rng.choice(["add", "add", "same", "remove", "edit", "section", "prose", "delete", *moves])
        if action in ("add", "same", "section"):
            text = name("same") if action == "same" else name(f"{who}{step}")
            if text not in side.written:
                new = ["", f"## N{rng.randint(0, 1)}", f"- {text}"] if action == "section" else [f"- {text}"]
                where = rng.randint(1, len(lines))
                lines[where:where] = new
                side.written.add(text)
        elif action == "remove" and bullets:
            side.removed.add(lines.pop(at)[2:])
        elif action == "edit" and bullets:
            side.edited.add(lines[at][2:])
            lines[at] += f" {who}"
            side.written.add(lines[at][2:])
        elif action == "move" and bullets:
            line, target = lines.pop(at), side.files[rng.choice(sorted(side.files))]
            target.insert(rng.randint(1, len(target)), line)
        elif action == "prose":
            side.files[path] = [line.replace("Prose", f"Prose by {who}") for line in lines]
        elif action == "rename" and path != MEMORY:
            side.files[rng.choice([f"{who}{step}.md", f"r{step}.md"])] = side.files.pop(path)
        elif action == "delete" and path != MEMORY and all(line in old for line in lines):
            side.removed |= {line[2:] for line in side.files.pop(path) if line.startswith("- ")}
    return side


def as_tree(files, eol="\n"):
    return tree({path: eol.join(lines) + eol for path, lines in files.items()})


@given(st.integers(0, 2**32))
def test_a_merge_loses_nothing_brings_nothing_back_and_has_no_order(seed):
    rng = random.Random(seed)
    base = base_of(rng)
    one, other = (change(rng, base, who, ["move", "rename"]) for who in "xy")
    trees = as_tree(base), as_tree(one.files), as_tree(other.files, rng.choice(["\n", "\r\n"]))
    gone = one.removed | one.edited | other.removed | other.edited
    expected = (set(texts(trees[0])) - gone) | one.written | other.written
    for ours, theirs in (trees[1:], trees[:0:-1]):
        merged = merge(trees[0], ours, theirs).files
        found = Counter(texts({path: File(file.data) for path, file in merged.items()}))
        assert set(found) == expected
        assert all(count == 1 for text, count in found.items() if text != name("same"))
        prose = b"".join(file.data for file in merged.values())
        for side in (one, other):
            for line in (line for lines in side.files.values() for line in lines if line.startswith("Prose by")):
                assert line.encode() in prose


@given(NOTES, NOTES, NOTES)
def test_any_three_notes_merge_and_keep_what_either_side_added(base, one, other):
    trees = [tree({"a.md": text}) for text in (base, one, other)]
    old, mine, theirs = (
        {block.text for _, _, block in files["a.md"].note.numbered() if block.is_bullet} for files in trees
    )
    merged = merge(*trees).files["a.md"]
    found = {block.text for _, _, block in File(merged.data).note.numbered() if block.is_bullet}
    assert (mine | theirs) - old <= found


@given(NOTES, NOTES)
def test_a_side_that_changed_nothing_leaves_the_other_as_it_is(base, changed):
    old, new = tree({"a.md": base}), tree({"a.md": changed})
    assert merge(old, old, new).files["a.md"].data == merge(old, new, old).files["a.md"].data == changed.encode()
