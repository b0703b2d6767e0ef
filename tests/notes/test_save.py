import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from memrepo_notes.diff.file_reports import FileReport
from memrepo_notes.diff.unified_diff import unified
from memrepo_notes.errors import Refused
from memrepo_notes.files.entries import entries_of
from memrepo_notes.files.files import MEMORY, File
from memrepo_notes.markdown.parser import parse
from memrepo_notes.save.changes import DeleteChange, ForgetChange, MoveChange, RememberChange, ReviseChange, WriteChange
from memrepo_notes.text.sequence_diff import common_ends
from tests.notes.drives import Drive, codes, conflicts

STAMP = " [source: s://a; added: 2026-01-02]"


def test_entries_go_above_the_index_and_new_notes_into_it():
    drive = Drive()
    drive.save(
        RememberChange("One"),
        RememberChange("Two"),
        RememberChange("Three", section="Tools"),
        RememberChange("Four", "projects/billing"),
    )
    assert drive.read() == (
        f"# Memory\n\n- One{STAMP}\n- Two{STAMP}\n\n## Tools\n\n- Three{STAMP}\n\n## Index\n- [[projects/billing]]\n"
    )
    assert drive.read("projects/billing.md") == f"# Billing\n\n- Four{STAMP}\n"


def test_forgetting_what_was_remembered_gives_the_note_back():
    drive = Drive()
    drive.save(RememberChange("One"))
    drive.save(ForgetChange(drive.entry("One").id))
    assert drive.files[MEMORY].data == drive.revisions[0][MEMORY].data


def test_a_revision_keeps_other_metadata_and_nested_lines():
    drive = Drive({"a.md": "1. Old [source: s://z; owner: me]\n   - detail\n"})
    result = drive.save(ReviseChange(drive.entry("Old").id, "New"))
    assert drive.read("a.md") == "1. New [source: s://a; added: 2026-01-02; owner: me]\n   - detail\n"
    assert [(before.block.text, after.block.text) for before, after in result.files[0].revised] == [("Old", "New")]


def test_the_same_text_in_two_places_is_two_entries():
    drive = Drive({"a.md": "- Twin\n", "b.md": "- Twin\n"})
    first = drive.entry("Twin", "a.md").id
    for _ in range(2):
        drive.save(ForgetChange(first))
        assert (drive.read("a.md"), drive.read("b.md")) == ("", "- Twin\n")


def test_an_id_finds_its_entry_after_moves_even_among_duplicates_and_with_a_link_in_it():
    drive = Drive({"a.md": "- Twin\n- See [[a]]\n", "b.md": "- Twin\n"})
    twin, linked = drive.entry("Twin", "a.md").id, drive.entry("See [[a]]").id
    drive.save(MoveChange("a.md", "c.md"))
    drive.save(MoveChange("c.md", "d.md"))
    result = drive.save(ForgetChange(twin), ReviseChange(linked, "Done"))
    assert (drive.read("d.md"), drive.read("b.md")) == (f"- Done{STAMP}\n", "- Twin\n")
    assert not conflicts(result)


def test_an_old_id_without_a_base_is_merged_like_one_with_it():
    drive = Drive({"a.md": "- Old\n"})
    old = drive.entry("Old").id
    drive.save(ReviseChange(old, "First"))
    assert conflicts(drive.save(ReviseChange(old, "Second"), by="b"))
    assert drive.texts == ["First", "Second"]
    drive.save(ForgetChange(old), by="c")
    assert drive.texts == []
    assert conflicts(drive.save(ReviseChange(old, "Third")))
    assert drive.texts == []


def test_an_entry_newer_than_the_base_can_still_be_forgotten():
    drive = Drive()
    drive.save(RememberChange("One"))
    drive.save(ForgetChange(drive.entry("One").id), WriteChange("a.md", b"- Two\n"), base=0)
    assert drive.texts == ["Two"]


@pytest.mark.parametrize("removal", ["forget", "write", "delete"])
def test_a_stale_file_does_not_bring_back_what_was_removed_but_teaching_does(removal):
    drive = Drive({"a.md": "- Kept\n"})
    drive.save(WriteChange("a.md", b"- Kept\n- Regret\n"), base=0)
    removals = {
        "forget": ForgetChange(drive.entry("Regret").id),
        "write": WriteChange("a.md", b"- Kept\n"),
        "delete": DeleteChange("a.md"),
    }
    drive.save(removals[removal], base=1, by="b")
    assert conflicts(
        drive.save(WriteChange("a.md", b"- Kept\n- Regret\n- Later\n"), WriteChange("b.md", b"- Regret\n"), base=0)
    )
    assert "Regret" not in drive.texts
    assert "Later" in drive.texts
    drive.save(WriteChange("a.md", drive.files["a.md"].data + b"- Regret\n"), base=drive.serial)
    assert "Regret" in drive.texts


@pytest.mark.parametrize("also", [[], [WriteChange("z.md", b"")]])
def test_remember_teaches_again_whatever_its_base(also):
    drive = Drive({"a.md": "- Lesson\n"})
    drive.save(ForgetChange(drive.entry("Lesson").id), by="b")
    drive.save(RememberChange("Lesson", "a.md"), *also, base=0)
    assert drive.texts == ["Lesson"]


def test_a_session_that_missed_a_move_adds_to_the_moved_note_and_the_mover_starts_anew():
    drive = Drive({"a.md": "- Old\n"})
    drive.save(MoveChange("a.md", "b.md"), by="mover", loaded=0)
    drive.save(RememberChange("Late", "a.md"), by="other", loaded=0)
    assert drive.entry("Late").path == "b.md"
    drive.save(RememberChange("Fresh", "a.md"), by="mover", loaded=0)
    assert drive.entry("Fresh").path == "a.md"


def test_every_form_of_link_follows_a_move_and_code_does_not():
    text = "- [[n/a]] [[n/a|label]] [[n/a#h]] [[ n/a ]] [[n/a.md]] [t](n/a.md#h) [[n/ab]]\n- `[[n/a]]`\n\n```\n[[n/a]]\n```\n"
    drive = Drive({MEMORY: text, "n/a.md": "[up](../MEMORY.md) [peer](ab.md)\n", "n/ab.md": "[peer](a.md)\n"})
    result = drive.save(MoveChange("n/a.md", "new place.md"))
    assert drive.read() == (
        "- [[new place]] [[new place|label]] [[new place#h]] [[ new place ]] [[new place.md]] [t](new%20place.md#h) "
        "[[n/ab]]\n- `[[n/a]]`\n\n```\n[[n/a]]\n```\n"
    )
    assert drive.read("new place.md") == "[up](MEMORY.md) [peer](n/ab.md)\n"
    assert drive.read("n/ab.md") == "[peer](../new%20place.md)\n"
    assert "broken_link" not in codes(result)


@pytest.mark.parametrize("path", ["c# tips.md", "a|b [1].md", "v1.2.md", "index.md", "笔记.md", "a`b.md"])
def test_a_note_of_any_name_is_linked_and_unlinked(path):
    drive = Drive()
    assert codes(drive.save(RememberChange("One", path))) == []
    assert drive.texts == ["One"]
    assert drive.read() != "# Memory\n\n## Index\n"
    drive.save(DeleteChange(path))
    assert drive.read() == "# Memory\n\n## Index\n"


def test_warnings_name_broken_links_and_similar_entries():
    drive = Drive({"a.md": "- Uses npm for installs\n", "b.md": "- See [[a]]\n"})
    assert codes(drive.save(RememberChange("Uses bun for installs"))) == ["similar_entry"]
    assert codes(drive.save(RememberChange("Ports are in [[ports]]"))) == ["broken_link"]
    assert codes(drive.save(RememberChange("Unrelated, with `[[code]]`"))) == []
    assert [remark.path for remark in drive.save(DeleteChange("a.md")).remarks] == ["b.md"]


def test_an_undo_is_merged_with_what_came_after():
    drive = Drive({"a.md": "- Old\n- Doomed\n"})
    drive.save(
        ReviseChange(drive.entry("Old").id, "New"),
        ForgetChange(drive.entry("Doomed").id),
        RememberChange("Extra", "n.md"),
        MoveChange("a.md", "b.md"),
    )
    drive.save(RememberChange("Later", "b.md"), RememberChange("Also", "n.md"))
    drive.undo(1)
    assert set(drive.read("a.md").splitlines()) == {"- Old", "- Doomed", f"- Later{STAMP}"}
    assert sorted(drive.texts) == ["Also", "Doomed", "Later", "Old"]
    assert "[[n]]" in drive.read()
    assert drive.undo(1).paths == set()


def test_an_undo_does_not_bring_back_what_was_removed_later():
    drive = Drive({"a.md": "- Old\n"})
    drive.save(ReviseChange(drive.entry("Old").id, "New"))
    drive.save(WriteChange("a.md", b""), base=1)
    drive.undo(1)
    assert drive.texts == []


@pytest.mark.parametrize(
    ("change", "code", "named"),
    [
        *((WriteChange(path, b""), "invalid", f"'{path}'") for path in ("", "/a.md", "a//b", "a/", "../a", "a/./b")),
        (WriteChange("a\\b", b""), "invalid", "backslash"),
        *((WriteChange(path, b""), "invalid", "control character") for path in ("a\n.md", "a\x7f")),
        *(
            (WriteChange(path, b""), "invalid", "git's own")
            for path in (
                *(".git/config", "x/.GIT", ".git .", "GIT~1/x", ".g\u200cit/x", ".git::$DATA"),
                *(".gitmodules", "gi7eba~1", ".gitattributes/x"),
            )
        ),
        (WriteChange(".gitattributes", b"x" * 3000), "invalid", "line"),
        (WriteChange("tools/b.md", b""), "invalid", "folder 'Tools'"),
        (WriteChange("memory.md", b""), "invalid", "file 'MEMORY.md'"),
        (WriteChange("Tools", b""), "invalid", "folder"),
        (WriteChange("Tools/a.md/b", b""), "invalid", "file"),
        (WriteChange("Tools/a.md", b""), "exists", "base"),
        (WriteChange("a/" * 16 + "b", b""), "too_large", "levels"),
        (WriteChange("é" * 128, b""), "too_large", "255"),
        (WriteChange("big", b"x" * (2**20 + 1)), "too_large", "1,048,576"),
        (RememberChange("x" * 2001), "too_large", "2,000"),
        (RememberChange(" \n "), "invalid", "empty"),
        (RememberChange("a\0b"), "invalid", "U+0000"),
        (RememberChange("a", "q.sql"), "invalid", "Markdown"),
        (ForgetChange("nothing"), "not_found", "nothing"),
        (MoveChange(MEMORY, "b.md"), "invalid", MEMORY),
        (MoveChange("Tools/a.md", MEMORY), "invalid", MEMORY),
        (DeleteChange(MEMORY), "invalid", MEMORY),
        (DeleteChange("none.md"), "not_found", "none.md"),
    ],
)
def test_a_bad_change_is_refused_by_name(change, code, named):
    with pytest.raises(Refused) as refusal:
        Drive({"Tools/a.md": ""}).save(change)
    assert refusal.value.code == code
    assert named in refusal.value.detail


def test_a_full_drive_refuses_to_grow_and_can_still_shrink():
    drive = Drive({"a.md": "- One\n- Two\n- Three\n"}, drive_bytes=20, drive_files=1)
    for change in (RememberChange("More"), WriteChange("b.md", b"")):
        with pytest.raises(Refused, match="The drive would"):
            drive.save(change)
    drive.save(ForgetChange(drive.entry("One").id))
    assert drive.texts == ["Two", "Three"]


TEXTS = st.lists(
    st.sampled_from(["a\n", "b\n", "\n", "é\r\n", "ab\n", "@@ -1 +1 @@\n", "z", "long " * 200 + "\n"]), max_size=25
).map("".join)


@given(TEXTS, TEXTS, TEXTS, TEXTS)
@example(head="", old="z", new="a\nzza\na\na\na\n", tail="za\na\na\na\na\n")
def test_git_applies_a_unified_diff(tmp_path_factory, head, old, new, tail):
    before, after = (f"{head}{middle}{tail}".encode() for middle in (old, new))
    patch = unified(FileReport("f", "modified", "f"), File(before), File(after))
    assert before == after or applied(patch, before, tmp_path_factory.mktemp("patch")) == after


LINES = st.lists(
    st.sampled_from(["- a\n", "- é\r\n", "- New one\n", "\n", "## b\n", "---\n", "```\n", "z\n"]), max_size=8
).map("".join)


@given(st.sampled_from(["", "\ufeff", "---\na: b\n---\n"]), LINES, LINES, LINES, st.sampled_from(["", "z"]))
def test_git_applies_the_diff_of_lines_that_came_into_a_note(tmp_path_factory, start, head, more, tail, end):
    before, after = (File(f"{start}{head}{middle}{tail}{end}".encode()) for middle in ("", f"- New\n{more}"))
    patch = unified(FileReport("f", "modified", "f", list(entries_of("f", parse("- New\n")))), before, after)
    assert applied(patch, before.data, tmp_path_factory.mktemp("patch")) == after.data


@given(st.sampled_from(["", "\ufeff", "---\na: b\n---\n"]), LINES, st.integers(1, 3), LINES, st.sampled_from(["", "z"]))
def test_the_shortcut_for_inserted_lines_gives_the_diff_of_the_general_code(start, head, count, tail, end):
    added = "".join(f"- Added {number}\n" for number in range(count))
    before, after = (File(f"{start}{head}{middle}{tail}{end}".encode()) for middle in ("", added))
    # Only a report with added entries takes the shortcut.
    with_entries = FileReport("f", "modified", "f", list(entries_of("f", parse(added))))
    assert unified(with_entries, before, after) == unified(FileReport("f", "modified", "f"), before, after)


def applied(patch, before, folder):
    (folder / "f").write_bytes(before)
    command = ["git", "apply", "--verbose", "--whitespace=nowarn", "-"]
    said = subprocess.run(command, input=patch.encode(), cwd=folder, check=True, capture_output=True).stderr
    assert b"offset" not in said
    return (folder / "f").read_bytes()


@given(st.lists(st.sampled_from(b"ab")).map(bytes), st.lists(st.sampled_from(b"ab")).map(bytes))
def test_the_common_ends_are_the_longest_that_do_not_overlap(old, new):
    shortest = min(len(old), len(new))
    head = max(n for n in range(shortest + 1) if old[:n] == new[:n])
    tail = max(n for n in range(shortest - head + 1) if new.endswith(old[len(old) - n :]))
    assert common_ends(old, new) == common_ends(list(old), list(new)) == (head, tail)
