"""An erasure whose lines do not fit in one part. The parts are made small, so that a few lines fill several."""

import pytest

from memrepo_drive.erasure import erased_lines
from tests.erasure.looking import everywhere, stored, transcript
from tests.support.platform import ok, remember, write, zipped

CREATURES = ["quokkas", "narwhals", "axolotls", "okapis", "tapirs", "gharials", "dugongs"]
FACTS = [f"Secretly breeds {creature}" for creature in CREATURES]
NOTE = "".join(f"- {fact}\n" for fact in FACTS)


@pytest.fixture
def session(session):
    session.save(write("zoo/animals.md", NOTE), remember("Likes tea"), base=session.revision)
    session.save(remember("Likes coffee"), message=f"Add coffee\n\nUnlike: {FACTS[3]}")
    session.save(write("zoo/animals.md", f"- {FACTS[0]}\n" * 2 + NOTE), base=session.history()[0]["revision"])
    session.tell(f"Hello.\n{FACTS[0]}\n{FACTS[-1]}", f"{FACTS[4]}\nBye.", "Remember that I indent with tabs.")
    session.dream()
    return session


@pytest.mark.parametrize("target", [{"path": "zoo"}, {"text": "Secretly"}], ids=["path", "text"])
def test_every_part_is_erased_everywhere_and_nothing_is_counted_twice(world, session, target, monkeypatch, tmp_path):
    in_one_part = session.erase(**target, dry_run=True)
    assert (in_one_part["note_lines"], in_one_part["messages"], in_one_part["dreams"]) == (FACTS, 2, 1)
    monkeypatch.setattr(erased_lines, "PART_LINES", 2)
    assert session.erase(**target) == in_one_part | {"dry_run": False}
    assert transcript(session) == ["Hello.\n", "Bye.", "Remember that I indent with tabs."]
    left = everywhere(world, session, tmp_path)
    assert ("Add coffee" in left, [one for one in CREATURES if one in left]) == (True, [])
    assert stored(world, session, "erasures") == ""


def test_no_part_of_an_erased_file_comes_back_with_an_import(session, monkeypatch):
    monkeypatch.setattr(erased_lines, "PART_LINES", 2)
    session.erase(path="zoo")
    files = {f"{creature}.md": f"- {fact}\n" for creature, fact in zip(CREATURES, FACTS, strict=True)}
    archive = zipped({"MEMORY.md": "- Likes cocoa\n", **files})
    ok(session.platform.call("POST", f"/drives/{session.drive}/import", content=archive))
    assert [file["path"] for file in ok(session.get("/files"))["files"] if file["path"] in files] == []
    assert "Likes cocoa" in session.texts()
