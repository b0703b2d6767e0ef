"""An entry stays itself among entries with the same text, and through whatever a save does around it."""

import pytest

from memrepo_notes.save.changes import DeleteChange, ForgetChange, MoveChange, RememberChange, ReviseChange, WriteChange
from tests.notes.drives import Drive, conflicts, entries


def start(files):
    drive = Drive(files)
    return drive, *(entry.id for entry in entries(drive.files))


def placed(drive):
    return [(entry.path, entry.block.text) for entry in entries(drive.files)]


@pytest.mark.parametrize("removal", [WriteChange("a.md", b""), DeleteChange("a.md")])
def test_the_id_of_a_removed_entry_does_not_reach_its_duplicate(removal):
    drive, x, _ = start({"a.md": "- T\n", "b.md": "- T\n"})
    drive.save(removal, base=0)
    drive.save(ReviseChange(x, "U"))
    assert placed(drive) == [("a.md", "U"), ("b.md", "T")]
    drive.save(ForgetChange(x))
    assert placed(drive) == [("b.md", "T")]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("which", [0, 1])
def test_duplicates_that_were_revised_apart_have_their_own_fates(together, which):
    drive, *ids = start({"a.md": "- T\n", "b.md": "- T\n"})
    changes = [ReviseChange(ids[0], "A"), ReviseChange(ids[1], "B")]
    for wanted in [changes] if together else [changes[:1], changes[1:]]:
        assert all(len(file.revised) == 1 for file in drive.save(*wanted).files)
    assert conflicts(drive.save(ForgetChange(ids[which]), base=0))
    assert drive.texts == [["B"], ["A"]][which]


def test_an_entry_that_takes_anothers_old_text_is_still_itself():
    drive, x, y = start({"a.md": "- port 1\n## B\n- port 2\n"})
    revised = drive.save(ReviseChange(y, "port 3"), ReviseChange(x, "port 2")).files[0].revised
    assert [(old.block.text, new.block.text) for old, new in revised] == [("port 1", "port 2"), ("port 2", "port 3")]
    drive.save(ForgetChange(y), base=0)
    assert drive.texts == ["port 2"]


@pytest.mark.parametrize("stale", [False, True])
@pytest.mark.parametrize(
    ("changes", "left"),
    [
        (lambda x, y, z: [ForgetChange(x), ForgetChange(y)], "- see [[b]]\n- T\n  3\n"),
        (
            lambda x, y, z: [
                ForgetChange(x),
                ForgetChange(x),
                ReviseChange(y, "U"),
                ReviseChange(y, "V"),
                ForgetChange(y),
            ],
            "- see [[b]]\n- T\n  3\n",
        ),
        (lambda x, y, z: [MoveChange("b.md", "c.md"), ForgetChange(z), ForgetChange(y)], "- T\n  1\n- T\n  3\n"),
        (lambda x, y, z: [WriteChange("a.md", b"- see [[b]] first\n"), ForgetChange(z), ForgetChange(x)], ""),
    ],
)
def test_ids_mean_what_they_meant_when_the_save_began(changes, left, stale):
    drive, z, x, y, *_ = start({"a.md": "- see [[b]]\n- T\n  1\n- T\n  2\n- T\n  3\n", "b.md": "- T\n"})
    if stale:
        drive.save(RememberChange("Other"))
    drive.save(*changes(x, y, z), base=0)
    assert drive.read("a.md") == left
    assert len([path for path, text in placed(drive) if text == "T" and path != "a.md"]) == 1


@pytest.mark.parametrize("forget_first", [True, False])
@pytest.mark.parametrize("written", [b"- k\n- the secret word, still\n", b"- k\n  - the secret word\n"])
def test_a_forget_outlives_an_edit_that_also_moves_or_nests_the_entry(written, forget_first):
    drive, x, _ = start({"a.md": "- the secret word\n- k\n"})
    for change in [ForgetChange(x), WriteChange("a.md", written)][:: 1 if forget_first else -1]:
        drive.save(change, base=0)
    assert drive.read("a.md") == "- k\n"


@pytest.mark.parametrize("text", ["T", "see [[q]]"])
def test_neither_a_duplicate_nor_a_moved_link_lets_a_stale_file_bring_an_entry_back(text):
    drive, _ = start({"b.md": "- T\n", "q.md": "x"})
    stale = WriteChange("a.md", f"- {text}\n".encode())
    drive.save(stale, base=0)
    drive.save(ForgetChange(drive.entry(text, "a.md").id))
    drive.save(MoveChange("q.md", "r.md"))
    assert conflicts(drive.save(stale, base=0))
    assert placed(drive) == [("b.md", "T")]


def test_a_remembered_link_follows_a_move_and_stands_once():
    drive = Drive({"b.md": "x"})
    drive.save(RememberChange("z"))
    drive.save(RememberChange("see [[b]]"), MoveChange("b.md", "c.md"), base=0)
    drive.save(RememberChange("and [[b]]"), base=0)
    assert drive.texts == ["z", "see [[c]]", "and [[c]]"]


def test_an_undo_does_not_double_what_is_back_already():
    drive, x = start({"a.md": "- X\n"})
    drive.save(ForgetChange(x))
    drive.save(RememberChange("X", "b.md"))
    drive.undo(1)
    assert placed(drive) == [("b.md", "X")]


def test_a_line_without_a_source_keeps_its_source_in_the_history_index():
    drive = Drive({"q.md": "x"})
    drive.save(WriteChange("a.md", b"- X\n- see [[q]]\n"), by="one")
    drive.save(WriteChange("b.md", b"- X\n"), by="two")
    drive.save(MoveChange("q.md", "r.md"), by="mover")
    drive.save(DeleteChange("b.md"))
    drive.undo(4)
    assert [drive.history.sources(entry.id) for entry in entries(drive.files)] == [
        ("s://one",),
        ("s://one",),
        ("s://two",),
    ]


def test_a_link_that_followed_a_file_newer_than_the_base_is_no_edit():
    drive = Drive({"a.md": "- see [[b]]\n"})
    drive.save(WriteChange("b.md", b"x"))
    drive.save(MoveChange("b.md", "c.md"))
    assert not conflicts(drive.save(DeleteChange("a.md"), base=0))
    assert drive.texts == []


def test_a_late_forget_from_before_a_move_outlives_an_edit_from_after_it():
    drive, x = start({"a.md": "- X\n"})
    drive.save(MoveChange("a.md", "b.md"))
    moved = drive.entry("X").id
    drive.save(WriteChange("b.md", b""), base=1)
    drive.save(ForgetChange(x), base=0)
    drive.save(ReviseChange(moved, "Y"), base=1)
    assert drive.texts == []
