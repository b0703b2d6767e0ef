"""Imports into a drive that has a history: earlier imports, edits, reverts and erasures."""

import pytest

from tests.drive.test_import import NOTES, bundled, codes, exported, imported
from tests.support.checkouts import run_git
from tests.support.platform import ok, remember, write, zipped
from tests.support.traces import holding, in_routes

NAME = "Zorblatt"


def rewrite(session, **files):
    session.save(*(write(f"{name}.md", content) for name, content in files.items()), base=session.tip())


def changed(card):
    return [file["path"] for file in card["files"]]


def skipped(card):
    return [one["path"] for one in card["skipped"]]


def test_what_stands_elsewhere_in_the_drive_is_imported_all_the_same(session):
    session.save(remember("Uses Go", section="Billing"), remember("Has CI", path="a"), remember("Is new", path="b"))
    session.save(write("one.sql", "one\n"), write("two.sql", "two\n"))
    card = imported(session, zipped({"MEMORY.md": "## Search\n- Uses Go\n", "b.md": "- Has CI\n", "one.sql": "two\n"}))
    assert [(entry["section"], entry["text"]) for entry in session.read()["entries"]] == [
        ("Billing", "Uses Go"),
        ("Search", "Uses Go"),
    ]
    assert (session.texts("b.md"), session.read()["content"].startswith("# Memory\n")) == (["Is new", "Has CI"], True)
    assert ([conflict["path"] for conflict in card["conflicts"]], skipped(card)) == (["one.sql"], [])


@pytest.mark.parametrize(
    "edited",
    [
        "---\nkind: a\n---\n# A\n\n- One\n  - nested\n\n## B\n\n- Two\n",
        "---\nkind: b\n---\n# A\n\nLives in Oslo.\n\n| a |\n|---|\n\n- One\n\n## B\n\n- Two\n",
        "---\nkind: a\n---\n# A\n\nLives in Bergen.\n\n| a |\n|---|\n\n- One\n  - nested\n- Two\n",
    ],
)
def test_what_was_removed_changed_or_moved_in_a_note_stays_so_when_more_is_imported(session, edited):
    note = "---\nkind: a\n---\n# A\n\nLives in Oslo.\n\n| a |\n|---|\n\n- One\n  - nested\n\n## B\n\n- Two\n"
    imported(session, zipped({"a.md": note}))
    rewrite(session, a=edited)
    card = imported(session, zipped({"a.md": f"{note}\n## C\n\n- Three\n"}))
    assert session.read("a.md")["content"] == f"{edited}\n## C\n\n- Three\n"
    assert (changed(card), skipped(card), card["conflicts"]) == (["a.md"], ["a.md"], [])


def test_a_note_with_a_repeated_heading_gains_nothing_twice(session):
    session.save(remember("Own", path="a"))
    note = "## Log\n- One\n\n## Log\n- Two\n"
    imported(session, zipped({"a.md": note}))
    assert changed(imported(session, zipped({"a.md": note, "b.txt": ""}))) == ["b.txt"]
    imported(session, zipped({"a.md": f"{note}- Three\n"}))
    assert sorted(session.texts("a.md")) == ["One", "Own", "Three", "Two"]


@pytest.mark.parametrize(
    ("own", "note"),
    [
        ("Some prose.\n", "---\n## B\n"),
        ("- Own\n```\nnever closed\n", "\n```\nnor this\n"),
    ],
)
def test_lines_that_would_read_differently_side_by_side_are_not_imported_twice(session, own, note):
    rewrite(session, MEMORY=own)
    imported(session, zipped({"MEMORY.md": note}))
    assert changed(imported(session, zipped({"MEMORY.md": note, "b.txt": ""}))) == ["b.txt"]


def test_what_has_gone_to_another_note_or_was_deleted_is_not_imported_again(session):
    session.save(write("c.txt", "ours\n"))
    files = {"a.md": "- One\n- Two\n", "b.md": "Prose.\n", "c.txt": "theirs\n"}
    copy = changed(imported(session, zipped(files)))[-1]
    rewrite(session, a="- One\n", d="- Two\n")
    session.save({"op": "delete", "path": "b.md"}, {"op": "delete", "path": copy})
    card = imported(session, zipped({**files, "e.txt": "new\n"}))
    assert (changed(card), skipped(card)) == (["e.txt"], ["a.md", "b.md", "c.txt"])


def test_a_memory_without_a_heading_goes_under_the_title_and_its_links_into_the_index(session):
    session.save(remember("Own"))
    files = {"MEMORY.md": "- [Style](s.md) - commits\n  short\n- Likes tea\n- [Role](r.md)\n", "s.md": "", "r.md": ""}
    imported(session, zipped(files))
    content = session.read()["content"]
    assert content.startswith("# Memory\n\n- Own")
    assert content.endswith("\n- Likes tea\n\n## Index\n- [Style](s.md) - commits\n  short\n- [Role](r.md)\n")
    assert changed(imported(session, zipped({**files, "t.txt": ""}))) == ["t.txt"]


def test_a_link_that_goes_into_the_index_keeps_its_own_nested_lines(session):
    session.save(remember("Own"))
    imported(session, zipped({"MEMORY.md": "- [R](r.md)\n  above\n\n## Index\n- [R](r.md)\n  below\n", "r.md": ""}))
    assert all(f"  {line}\n" in session.read()["content"] for line in ("above", "below"))


def test_reverting_a_bundles_import_into_a_new_drive_takes_all_of_it_back(platform, session, tmp_path):
    bundle = bundled(tmp_path, NOTES, {"people/kim.md": "# Kim\n"}, NOTES)
    card = imported(session, bundle)
    ok(platform.call("POST", f"/drives/{session.drive}/revert", {"revision": card["revision"]}))
    assert (session.paths(), session.read()["content"]) == (["MEMORY.md"], "# Memory\n\n## Index\n")
    imported(session, bundle)
    assert {path: session.read(path)["content"] for path in session.paths()} == NOTES


def test_erased_text_comes_back_neither_at_the_tip_nor_in_a_history(session, tmp_path):
    session.save(remember(f"Sees Dr {NAME}"), remember("认识张伟先生"))
    for text in (NAME[:-1], "张伟"):
        session.erase(text=text)
    files = {"a.md": f"- Dr {NAME}'s car\n- 张伟来了\n- Knows zorblatt\n".encode("utf-16"), f"{NAME}.md": "- A\n"}
    card = imported(session, zipped({**files, "x.bin": b"\0" + NAME.encode()}))
    assert (skipped(card), session.texts("a.md")) == ([f"{NAME}.md", "a.md", "x.bin"], ["Knows zorblatt"])
    for name, versions in (("held", [{"b.md": f"- {NAME}\n"}]), ("clean", [])):
        (tmp_path / name).mkdir()
        card = imported(session, bundled(tmp_path / name, *versions, {"b.md": f"- Is {name}\n"}))
        assert ("history_dropped" in codes(card)) == bool(versions)
    places = in_routes(session, tmp_path)
    assert (holding(NAME, places), holding("张伟", places), session.texts("b.md")) == ([], [], ["Is held", "Is clean"])


def test_an_erased_file_is_known_by_its_name_and_a_line_or_by_its_content(platform, session, tmp_path):
    note = f"---\ntype: user\n---\n- Sees Dr {NAME}\n- Takes pills\n"
    files = {"MEMORY.md": "## Index\n- [[health/a]] doctors\n", "health/a.md": note, "health/scan.bin": b"\0Quux"}
    imported(session, zipped(files))
    other = platform.open(user="bob")
    imported(other, zipped(files))
    session.erase(path="health")
    again = {
        **files,
        "health/a.md": note + "- More lines\n- Than before\n- And yet more\n",
        "renamed.md": f"{note}- New\n",
        "renamed.bin": b"\0Quux",
        "work/a.md": "- Has only the name\n",
        "work/b.md": "---\ntype: user\n---\n- Has a line\n- In common\n",
    }
    imported(session, zipped(again))
    assert "history_dropped" in codes(imported(session, exported(other)))
    assert session.paths() == ["MEMORY.md", "work/a.md", "work/b.md"]
    places = in_routes(session, tmp_path)
    assert [holding(text, places) for text in (NAME, "Quux", "doctors")] == [[], [], []]


def test_a_history_is_measured_by_its_changes(session, tmp_path):
    filler, stream = "".join(f"line {number:0>200}\n" for number in range(4_000)), []
    for number in range(90):
        filler += f"{number}\n"
        stream += ["commit refs/heads/main", f"committer a <a@acme.example> {number} +0000", "data 1\nm"]
        stream += ["M 100644 inline a.txt", f"data {len(filler)}", filler]
    run_git(tmp_path, "init", "--initial-branch=main")
    run_git(tmp_path, "fast-import", stdin="\n".join(stream))
    run_git(tmp_path, "bundle", "create", "bundle", "main")
    assert codes(imported(session, (tmp_path / "bundle").read_bytes())) == []
    assert ok(session.get("/history", limit=1))["cards"][0]["files"][0]["diff"].endswith("+89\n")
