"""Sessions with bases of any age save all kinds of changes, and a model says what must be there afterwards."""

import random
from collections import Counter
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from memrepo_notes.files.files import MEMORY, File
from memrepo_notes.save.changes import DeleteChange, ForgetChange, MoveChange, RememberChange, ReviseChange, WriteChange
from tests.notes.drives import Drive, entries, texts


class Model:
    def __init__(self):
        self.names = count()
        self.safe = set()  # texts that nobody has removed or edited
        self.gone = set()  # texts that somebody has
        self.forgotten = set()  # texts, with which their edits go
        self.either = set()  # edits of an earlier version of a forgotten text, which stay only beside another edit

    def new(self, old=None):
        number = next(self.names)
        text = f"{old} v{number}" if old else f"e{number}a e{number}b e{number}c"
        self.safe.add(text)
        if old and any(other.startswith(f"{old} ") for other in self.forgotten):
            self.either.add(text)
        if old:
            self.remove(old)
        return text

    def remove(self, text):
        self.safe.discard(text)
        self.gone.add(text)


def some_change(rng, model, files, path):
    found = [entry for entry in entries(files) if entry.path == path]
    entry = rng.choice(found) if found else None
    kind = rng.choice(["remember", "append", *(["revise", "forget", "edit", "cut"] if entry else []), "move", "delete"])
    if kind == "revise":
        return ReviseChange(entry.id, model.new(entry.block.text))
    if kind == "forget":
        model.forgotten.add(entry.block.text)
        return ForgetChange(entry.id)
    if kind in ("append", "edit", "cut"):
        text = files[path].data.decode()
        if kind == "append":
            return WriteChange(path, f"{text}\n## S{rng.randint(0, 2)}\n- {model.new()}\n".encode())
        model.remove(entry.block.text)
        line = f"- {model.new(entry.block.text)}\n" if kind == "edit" else ""
        return WriteChange(path, text.replace(entry.block.raw, line).encode())
    if kind == "move" and path != MEMORY:
        return MoveChange(path, f"n{next(model.names)}.md")
    if kind == "delete" and path != MEMORY:
        for entry in found:
            model.remove(entry.block.text)
        return DeleteChange(path)
    return RememberChange(model.new(), rng.choice([path, f"n{next(model.names)}.md"]), rng.choice([None, "S0", "S1"]))


@given(st.integers(0, 2**32))
def test_nothing_is_lost_doubled_or_brought_back(seed):
    rng, model = random.Random(seed), Model()
    drive = Drive({path: "# T\n\n" + "".join(f"- {model.new()}\n" for _ in range(3)) for path in ("a.md", "b.md")})
    for step in range(10):
        base = rng.randint(max(0, drive.serial - 4), drive.serial)
        files = drive.revisions[base]
        paths = sorted(rng.sample(sorted(files), min(len(files), rng.randint(1, 2))), key=lambda path: path != MEMORY)
        drive.save(*(some_change(rng, model, files, path) for path in paths), base=base, by=str(step))
        found = Counter(texts({path: File(file.data) for path, file in drive.files.items()}))
        forgotten = tuple(f"{text} " for text in model.forgotten)
        expected = {text for text in model.safe - model.gone if not f"{text} ".startswith(forgotten)}
        assert expected - model.either <= found.keys() <= expected
        assert set(found.values()) <= {1}
