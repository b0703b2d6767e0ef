"""Corners of imports and erasures that need no server."""

import pytest

from memrepo_notes.diff.history_index import HistoryIndex
from memrepo_notes.erasure.erased_text import without_index_lines
from memrepo_notes.files.files import MEMORY, NEW_MEMORY, File
from memrepo_notes.imports.merge_folder import FolderMerge
from memrepo_notes.imports.removed_content import RemovedContent


def imported(note, *versions):
    """Import `note` over a file that has had these versions. Return the result, and whether anything was skipped."""
    files, removed = [File(version.encode()) for version in versions], RemovedContent()
    for after, before in zip(files[::-1], files[-2::-1], strict=False):
        removed.add("a.md", before, after, stays_out=True)
    merge = FolderMerge({MEMORY: File(NEW_MEMORY), "a.md": files[-1]}, HistoryIndex(), (), lambda _: {"a.md": removed})
    return merge.merge({"a.md": File(note.encode())}, MEMORY).files["a.md"].data.decode(), bool(merge.skipped)


def test_an_import_leaves_the_last_line_end_as_the_drive_has_it():
    assert imported("- Two", "- One\n") == ("- One\n- Two\n", False)
    assert imported("```\ntheirs", "```\nours\n\n") == ("```\nours\n\n", False)


def test_a_removed_heading_stays_out_although_its_title_is_used_elsewhere():
    note, now = "## A\n### Log\n- One\n## B\n### Log\n", "## A\n### Log\n- One\n## B\n"
    assert imported(note, "### Log\n", "## A\n", now) == (now, True)
    assert imported(now, "### Log\n", "## A\n", now) == (now, False)


@pytest.mark.parametrize("sign", ["\u2028", "\f", "\x85"])
def test_only_a_line_end_ends_a_nested_line(sign):
    note = f"- One\n  - gone\n  - new{sign}words\n"
    assert imported(note, "- One\n  - gone\n", "- One\n") == (f"- One\n  - new{sign}words\n", True)


@pytest.mark.parametrize(
    ("memory", "left"),
    [
        ("\ufeff- [Health](a.md) doctors\n- [[b]]\n", "\ufeff- [[b]]\n"),
        ("- [[a]] doctors\u2028and pills\n- [[b]]\n", "- [[b]]\n"),
    ],
)
def test_the_whole_index_line_of_an_erased_file_goes(memory, left):
    assert without_index_lines(memory.encode(), {"a.md"}, "a.md".__eq__)[0].decode() == left
