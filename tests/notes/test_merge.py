"""Each row of the manual's table of merge outcomes, with the two saves in both orders."""

import pytest

from memrepo_notes.files.files import MEMORY
from memrepo_notes.save.changes import DeleteChange, ForgetChange, MoveChange, RememberChange, ReviseChange, WriteChange
from tests.notes.drives import Drive, conflicts

NOTE = "# Tools\n\n- Prefers npm for installs\n- Deploys on Fridays\n  - never after noon\n\nSome prose.\nMore prose.\n\n## Editor\n\n- Uses vim\n"
NPM, FRIDAYS, VIM = "Prefers npm for installs", "Deploys on Fridays", "Uses vim"
BUN, PNPM = "Prefers bun for installs", "Prefers pnpm for installs"
FILES = {
    MEMORY: "# Memory\n\n- See [[a]] first\n\n## Index\n- [[a]]\n",
    "a.md": NOTE,
    "b.md": "# B\n\n- Other\n",
    "q.sql": "one\ntwo\nthree\n",
}


def write(old, new, path="a.md"):
    assert old in FILES[path]
    return WriteChange(path, FILES[path].replace(old, new).encode())


def entry(text):
    return Drive(FILES).entry(text).id


@pytest.fixture(params=["in order", "swapped"])
def both(request):
    def run(one, other):
        drive = Drive(FILES)
        sides = [("one", one), ("other", other)]
        for name, wanted in sides if request.param == "in order" else sides[::-1]:
            result = drive.save(*(wanted if isinstance(wanted, list) else [wanted]), base=0, by=name)
        assert not any(b"<<<<<<<" in file.data for file in drive.files.values())
        return drive, conflicts(result)

    return run


def in_a(drive, path="a.md"):
    return sorted(text for text in drive.texts if drive.entry(text).path == path)


def test_two_additions_are_both_kept(both):
    drive, clashes = both(write("- Uses vim\n", "- Uses vim\n- One\n"), write("- Uses vim\n", "- Uses vim\n- Two\n"))
    assert drive.read("a.md") in (NOTE + "- One\n- Two\n", NOTE + "- Two\n- One\n")
    assert not clashes


@pytest.mark.parametrize(
    "other",
    [
        RememberChange("Same", "a.md", "Editor"),
        write("vim\n", "vim\n- Same [source: s://other]\n"),
        write("vim\n", "vim\n- Same\n"),
    ],
)
def test_the_same_addition_stands_once_with_both_sources(both, other):
    drive, clashes = both(RememberChange("Same", "a.md", "Editor"), other)
    assert drive.texts.count("Same") == 1
    assert set(drive.entry("Same").stamp()[0]) == {"s://one", "s://other"}
    assert not clashes


def test_the_same_line_without_a_source_is_credited_to_both(both):
    drive, _ = both(write("vim\n", "vim\n- Same\n"), write("vim\n", "vim\n- Same\n"))
    assert drive.read("a.md") == NOTE + "- Same\n"
    assert set(drive.history.sources(drive.entry("Same").id)) == {"s://one", "s://other"}


def test_additions_stay_in_their_sections(both):
    drive, clashes = both(
        write("vim\n", "vim\n\n## Shell\n\n- Uses fish\n"), write("vim\n", "vim\n- Tabs\n\n## Shell\n\n- No aliases\n")
    )
    assert [drive.entry(text).section for text in ("Tabs", "Uses fish", "No aliases")] == ["Editor", "Shell", "Shell"]
    assert drive.read("a.md").count("## Shell") == 1
    assert not clashes


def test_an_addition_follows_a_renamed_section(both):
    drive, _ = both(write("## Editor", "## Editors"), write("vim\n", "vim\n- Tabs\n"))
    assert drive.read("a.md") == NOTE.replace("## Editor", "## Editors") + "- Tabs\n"


def test_an_edit_and_a_removal_pass_a_side_that_left_them(both):
    drive, clashes = both(
        [ReviseChange(entry(NPM), "Bun only"), ForgetChange(entry(VIM))], write("More prose.", "Other prose.")
    )
    assert in_a(drive) == ["Bun only", FRIDAYS]
    assert "Some prose.\nOther prose.\n" in drive.read("a.md")
    assert not clashes


@pytest.mark.parametrize("edit", [lambda text: write(NPM, text), lambda text: ReviseChange(entry(NPM), text)])
@pytest.mark.parametrize("words", [(BUN, PNPM), ("Entirely new", "Something else")])
def test_two_edits_stand_side_by_side(both, edit, words):
    drive, clashes = both(edit(words[0]), edit(words[1]))
    assert in_a(drive) == sorted([*words, FRIDAYS, VIM])
    assert abs(drive.entry(words[0]).line - drive.entry(words[1]).line) == 1
    assert [clash.path for clash in clashes] == ["a.md"]


def test_the_same_edit_is_no_conflict(both):
    drive, clashes = both(ReviseChange(entry(NPM), BUN), ReviseChange(entry(NPM), BUN))
    assert in_a(drive) == [FRIDAYS, BUN, VIM]
    assert set(drive.entry(BUN).stamp()[0]) == {"s://one", "s://other"}
    assert not clashes


def test_a_rewording_and_a_nested_line_merge(both):
    drive, clashes = both(write("Fridays", "Mondays"), write("noon\n", "noon\n  - with a canary\n"))
    assert "- Deploys on Mondays\n  - never after noon\n  - with a canary\n\n" in drive.read("a.md")
    assert not clashes


@pytest.mark.parametrize("edit", [write(NPM, BUN), ReviseChange(entry(NPM), BUN)])
def test_an_edit_outlives_a_removed_line(both, edit):
    drive, clashes = both(write(f"- {NPM}\n", ""), edit)
    assert in_a(drive) == [FRIDAYS, BUN, VIM]
    assert len(clashes) == 1


@pytest.mark.parametrize("edit", [write(NPM, BUN), ReviseChange(entry(NPM), "Wholly different words")])
def test_a_forget_outlives_an_edit(both, edit):
    drive, clashes = both(ForgetChange(entry(NPM)), edit)
    assert in_a(drive) == [FRIDAYS, VIM]
    assert len(clashes) == 1


MOVE_ENTRY = [write(f"- {NPM}\n", ""), write("- Other\n", f"- Other\n- {NPM}\n", "b.md")]


@pytest.mark.parametrize("move", [MOVE_ENTRY, MoveChange("a.md", "c.md")])
def test_a_forget_outlives_a_move(both, move):
    drive, clashes = both(ForgetChange(entry(NPM)), move)
    assert NPM not in drive.texts
    assert FRIDAYS in drive.texts
    assert not clashes


@pytest.mark.parametrize(
    "new", [[ForgetChange(entry(VIM)), RememberChange("Uses emacs", "a.md", "Editor")], write(VIM, "Ships weekly")]
)
def test_a_new_entry_in_the_place_of_a_forgotten_one_is_not_forgotten_with_it(both, new):
    drive, _ = both(ForgetChange(entry(VIM)), new)
    assert VIM not in drive.texts
    assert len(in_a(drive)) == 3


@pytest.mark.parametrize("edit", [write(NPM, BUN), ReviseChange(entry(NPM), BUN)])
def test_an_edit_follows_a_moved_entry(both, edit):
    drive, clashes = both(MOVE_ENTRY, edit)
    assert (in_a(drive), in_a(drive, "b.md")) == ([FRIDAYS, VIM], ["Other", BUN])
    assert not clashes


@pytest.mark.parametrize(
    "move", [MoveChange("a.md", "x/c.md"), [WriteChange("x/c.md", NOTE.encode()), DeleteChange("a.md")]]
)
@pytest.mark.parametrize(
    "change", [RememberChange("New", "a.md"), write("vim\n", "vim\n- New\n"), ReviseChange(entry(VIM), "New")]
)
def test_a_change_follows_a_moved_file(both, move, change):
    drive, clashes = both(move, change)
    assert "a.md" not in drive.files
    assert drive.entry("New").path == "x/c.md"
    assert not clashes


def test_links_follow_a_move_also_in_what_was_written_meanwhile(both):
    drive, clashes = both(
        MoveChange("a.md", "c.md"), write("first\n", "first of all\n- And [[a#Editor|this]]\n", MEMORY)
    )
    assert drive.read() == "# Memory\n\n- See [[c]] first of all\n- And [[c#Editor|this]]\n\n## Index\n- [[c]]\n"
    assert not clashes


def test_two_moves_to_one_path_lose_nothing(both):
    drive, clashes = both(MoveChange("a.md", "c.md"), MoveChange("b.md", "c.md"))
    assert in_a(drive, "c.md") == [FRIDAYS, "Other", NPM, VIM]
    assert clashes


@pytest.mark.parametrize("add", [RememberChange("New", "a.md", "Editor"), write("vim\n", "vim\n- New\n")])
def test_a_deleted_file_stays_with_only_the_new_entries(both, add):
    drive, _ = both(DeleteChange("a.md"), add)
    assert in_a(drive) == ["New"]
    assert "prose" not in drive.read("a.md")
    assert "## Index\n- [[a]]\n" in drive.read()


def test_a_deleted_file_stays_deleted_if_the_other_side_only_removed(both):
    drive, clashes = both(DeleteChange("a.md"), ForgetChange(entry(VIM)))
    assert "a.md" not in drive.files
    assert not clashes


def test_prose_and_other_files_merge_by_line(both):
    drive, clashes = both(
        [write("Some prose.", "First."), write("one", "1", "q.sql")],
        [write("More prose.", "Second."), write("three", "3", "q.sql")],
    )
    assert drive.read("a.md") == NOTE.replace("Some prose.\nMore prose.", "First.\nSecond.")
    assert drive.read("q.sql") == "1\ntwo\n3\n"
    assert not clashes


@pytest.mark.parametrize(("path", "line"), [("a.md", "Some prose."), ("q.sql", "two")])
def test_where_the_line_merge_fails_the_later_version_is_a_sibling(path, line):
    drive = Drive(FILES)
    drive.save(write(line, "earlier", path), base=0)
    for _ in range(2):
        result = drive.save(write(line, "later", path), base=0)
    (sibling,) = drive.files.keys() - FILES.keys()
    assert drive.read(path) == FILES[path].replace(line, "earlier")
    assert "later" in drive.read(sibling)
    assert sibling in conflicts(result)[0].detail
    assert drive.texts.count(NPM) == 1


def test_entries_merge_even_where_the_prose_does_not(both):
    other = WriteChange(
        "a.md", NOTE.replace("Some", "Little").replace("- Uses vim", "- Tabs\n\n## New\n\n- Fish").encode()
    )
    drive, clashes = both(write("Some", "Much"), other)
    assert in_a(drive) == [FRIDAYS, "Fish", NPM, "Tabs"]
    assert len(clashes) == 1


def test_binary_files_are_both_kept(both):
    drive, clashes = both(WriteChange("p.png", b"\x89\0\0\1"), WriteChange("p.png", b"\x89\0\0\2"))
    assert {file.data for path, file in drive.files.items() if path.endswith(".png")} == {b"\x89\0\0\1", b"\x89\0\0\2"}
    assert len(clashes) == 1


def test_lines_of_a_fence_and_of_front_matter_merge():
    text = "---\na: 1\nb: 2\nc: 3\n---\n```\nx\ny\nz\n```\n"
    drive = Drive({"f.md": text})
    drive.save(WriteChange("f.md", text.replace("1", "4").replace("x", "X").encode()), base=0)
    drive.save(WriteChange("f.md", text.replace("3", "5").replace("z", "Z").encode()), base=0)
    assert drive.read("f.md") == "---\na: 4\nb: 2\nc: 5\n---\n```\nX\ny\nZ\n```\n"


def test_a_change_of_line_ends_edits_no_entry(both):
    drive, clashes = both(
        write("\n", "\r\n"), WriteChange("a.md", NOTE.replace(NPM, BUN).replace("- Uses vim", "- Tabs").encode())
    )
    assert drive.read("a.md") == NOTE.replace(NPM, BUN).replace("- Uses vim", "- Tabs").replace("\n", "\r\n")
    assert not clashes


def test_untouched_lines_keep_their_bytes():
    text = "\ufeff# T  \r\n\n*   odd   spacing \r\n- b\n \t\n\nprose\t\r\n"
    drive = Drive({"f.md": text})
    drive.save(WriteChange("f.md", text.replace("- b\n", "- b\n- c\n").encode()), base=0)
    drive.save(WriteChange("f.md", text.replace("- b\n", "- b\n- d\n").encode()), base=0)
    assert drive.read("f.md") == text.replace("- b\n", "- b\n- c\n- d\n")


def merged(base, one, other, path="f.md"):
    """Return the merged text and whether there was a conflict, for both orders of the two saves."""
    results = []
    for sides in ((one, other), (other, one)):
        drive = Drive({path: base})
        for side in sides:
            result = drive.save(WriteChange(path, side.encode()), base=0)
        results.append((drive.read(path), bool(conflicts(result))))
    return results


@pytest.mark.parametrize(
    ("base", "one", "other", "result"),
    [
        ("- k [a: 1; b: 1]\n", "- k [a: 2; b: 1]\n", "- k [a: 1]\n", "- k [a: 2]\n"),
        ("- k x [a: 1]\n", "- k x y [a: 1]\n", "- k x [a: 2]\n", "- k x y [a: 2]\n"),
        ("- u\n\nP secret\n", "- u\n", "- u\n\n## B\n\nP secret\n", "- u\n\n## B\n"),
        (
            "- u\n\nP one\nP two\n",
            "- u\n\nP one\nP 2\n",
            "- u\n\n## B\n\nP one\nP two\n",
            "- u\n\n## B\n\nP one\nP 2\n",
        ),
    ],
)
def test_metadata_and_prose_merge_wherever_they_stand(base, one, other, result):
    assert merged(base, one, other) == [(result, False)] * 2


def test_a_note_with_mixed_line_ends_gets_both_sides_lines_and_keeps_its_own_bytes():
    for text, clashed in merged("a\r\n\n- b\n", "a\r\n\n- b\n- c\n", "x\r\ny\r\nz\r\na\r\n\n- b\n"):
        assert (text.splitlines(), clashed) == (["x", "y", "z", "a", "", "- b", "- c"], False)
        assert "a\r\n\n- b\n- c" in text


def test_two_values_for_one_key_are_both_kept():
    for text, clashed in merged("- k [owner: a]\n", "- k [owner: b]\n", "- k [owner: c]\n"):
        assert (clashed, "owner: a" in text, "owner: b" in text, "owner: c" in text) == (True, False, True, True)


def test_a_subheading_belongs_to_the_heading_above_it():
    a, b, c, d = (f"## {name}\n### Notes\n- {name}\n" for name in "abcd")
    for text, _ in merged(a + b, a + b + c, a + b + d):
        assert text.replace("\n\n", "\n") in (a + b + c + d, a + b + d + c)
    for text, _ in merged(a + b, b + a, a + b + "- more\n"):
        assert text == b + "- more\n" + a


def test_nested_fences_stay_whole():
    one, other = (f"  ```\n  {word}\n  ```\n" for word in "ab")
    assert {text for text, _ in merged("- k\n", f"- k\n{one}", f"- k\n{other}")} == {
        f"- k\n{one}{other}",
        f"- k\n{other}{one}",
    }


def test_other_files_keep_mixed_line_ends():
    assert merged("a\nb\r\nc\n", "A\nb\r\nc\n", "a\nb\r\nC\n", "f.csv") == [("A\nb\r\nC\n", False)] * 2


def test_a_note_that_becomes_another_kind_of_file_loses_nothing(both):
    drive, _ = both(RememberChange("New", "a.md"), MoveChange("a.md", "a.txt"))
    assert drive.read("a.txt").count("\n- ") >= 3
    assert any(b"- New" in file.data for file in drive.files.values())


def test_a_sibling_has_a_name_that_can_be_deleted():
    drive = Drive()
    for content in (b"one", b"two"):
        drive.save(WriteChange("x" * 250 + ".txt", content), base=0)
    drive.save(*(DeleteChange(path) for path in drive.files if path != MEMORY))
    assert list(drive.files) == [MEMORY]


@pytest.mark.parametrize(
    ("one", "other", "titles"),
    [("Some prose.\n", "---\n- An entry\n", [None]), ("Some prose.\n", "Title\n=====\n", [None, "Title"])],
)
def test_lines_that_meet_in_a_merge_neither_make_a_heading_nor_lose_one(both, one, other, titles):
    drive, _ = both(WriteChange("new.md", one.encode()), WriteChange("new.md", other.encode()))
    assert [section.title for section in drive.files["new.md"].note.sections] == titles


def test_a_fence_that_was_never_closed_is_not_closed_by_the_other_sides(both):
    drive, found = both(WriteChange("new.md", b"```\none\n"), WriteChange("new.md", b"\n```\n- two\n"))
    assert (drive.read("new.md").count("```"), len(found), len(drive.files)) == (1, 1, len(FILES) + 2)
