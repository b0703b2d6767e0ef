"""An erasure's lines go in parts, which are made small here. The drive keeps only those that its commits quote."""

import pytest

from memrepo_drive.erasure import erased_lines
from memrepo_gateway.privacy.erase_job import Erase, Eraser
from tests.erasure.looking import everywhere, git_objects, stored, transcript
from tests.support.platform import git, ok, remember, write, zipped

CREATURES = ["quokkas", "narwhals", "axolotls", "okapis", "tapirs", "gharials", "dugongs"]
FACTS = [f"Secretly breeds {creature}" for creature in CREATURES]
NOTE = "".join(f"- {fact}\n" for fact in FACTS)


@pytest.fixture
def zoo(session):
    session.save(write("zoo/animals.md", NOTE), remember("Likes tea"), base=session.revision)
    session.save(remember("Likes coffee"), message=f"Add coffee\n\nUnlike: {FACTS[3]}")
    session.save(write("zoo/animals.md", f"- {FACTS[0]}\n" * 2 + NOTE), base=session.history()[0]["revision"])
    session.tell(f"Hello.\n{FACTS[0]}\n{FACTS[-1]}", f"{FACTS[4]}\nBye.", "Remember that I indent with tabs.")
    session.dream()


@pytest.mark.usefixtures("zoo")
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


@pytest.mark.usefixtures("zoo")
def test_no_part_of_an_erased_file_comes_back_with_an_import(session, monkeypatch):
    monkeypatch.setattr(erased_lines, "PART_LINES", 2)
    session.erase(path="zoo")
    files = {f"{creature}.md": f"- {fact}\n" for creature, fact in zip(CREATURES, FACTS, strict=True)}
    archive = zipped({"MEMORY.md": "- Likes cocoa\n", **files})
    ok(session.platform.call("POST", f"/drives/{session.drive}/import", content=archive))
    assert [file["path"] for file in ok(session.get("/files"))["files"] if file["path"] in files] == []
    assert "Likes cocoa" in session.texts()


def test_a_quotation_goes_though_another_erasure_has_taken_its_line_from_the_file(session, monkeypatch, tmp_path):
    session.save(write("health.md", "- Has diabetes\n  - Sees Dr Okapi\n"), base=session.tip())
    session.save(remember("Likes cocoa"), message="Add cocoa\n\nSees Dr Okapi")
    erase = Eraser.erase

    async def after_another(eraser, actor, drive, order):
        other, _ = await eraser.find(actor, drive, Erase(text="diabetes"))
        await erase(eraser, actor, drive, other)
        other.close()
        await erase(eraser, actor, drive, order)

    monkeypatch.setattr(Eraser, "erase", after_another)
    session.erase(path="health.md")
    assert "Dr Okapi" not in git_objects(session, tmp_path)


def test_a_quotation_goes_from_a_message_in_another_encoding_than_its_authors_name(platform, tmp_path):
    session, line = platform.open(), "The okapi’s “secret” costs 5€"
    (tmp_path / "MEMORY.md").write_text("- Likes tea\n")
    (tmp_path / "zoo.md").write_text(f"- {line}\n")
    (tmp_path / "message").write_bytes(f"Add\n\n{line}\n".encode("cp1252"))
    git(tmp_path, "init", "-b", "main")
    git(tmp_path, "add", "MEMORY.md", "zoo.md")
    git(tmp_path, "-c", "i18n.commitEncoding=cp1252", "commit", "--author", "Łódź <a@a.example>", "-F", "message")
    git(tmp_path, "bundle", "create", "bundle", "HEAD", "main")
    ok(platform.call("POST", f"/drives/{session.drive}/import", content=(tmp_path / "bundle").read_bytes()))
    assert git_objects(session, tmp_path).count("okapi") >= 2
    session.erase(path="zoo.md")
    assert "okapi" not in git_objects(session, tmp_path)
