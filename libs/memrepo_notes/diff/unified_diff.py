"""Makes the unified diff of a file, in a form that `git apply` accepts."""

import re

import pygit2

from memrepo_notes.diff.file_reports import FileReport
from memrepo_notes.files import File
from memrepo_notes.text import common_ends, encoding

_CONTEXT = 3
_HUNK = re.compile(r"^@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@.*", re.MULTILINE)


def unified(file: FileReport, before: File | None, after: File | None) -> str:
    old_name, new_name = f"a/{file.old_path}" if before else "/dev/null", f"b/{file.path}" if after else "/dev/null"
    header = f"--- {old_name}\n+++ {new_name}\n"
    if before and after and file.status == "modified" and file.added and (hunk := _insertion(before, after)):
        return header + hunk
    old, new = (_as_utf8(side.data if side else b"") for side in (before, after))
    if old is None or new is None:
        return header + ("" if before and after and before.id == after.id else "Binary files differ\n")
    # Only the part that differs goes to the diff, which would otherwise hash every line of a long note.
    head, tail = common_ends(old, new)
    start, stop = head, len(old) - tail
    for _ in range(_CONTEXT + 1):
        start = max(old.rfind(b"\n", 0, start), 0)
        stop = old.find(b"\n", stop) + 1 or len(old)
    start += old.count(b"\n", start, head) > _CONTEXT
    hunks = _hunks(old[start:stop], new[start : len(new) - len(old) + stop], old.count(b"\n", 0, start))
    # Among repeated lines a change can slide to the end of that part, where it lacks the lines of context after it.
    if stop < len(old) and not all(line.startswith(" ") for line in hunks.rsplit("\n", _CONTEXT + 1)[1:-1]):
        hunks = _hunks(old, new, 0)
    return header + hunks


def _insertion(before: File, after: File) -> str | None:
    """Return the hunk if the only change is that whole lines were inserted into a note, and otherwise None.

    This is a shortcut for the most common save. The general code scans the whole file to validate it and to count its
    lines, which at 10,000 entries adds over a tenth to a save; here the parsed note already has both answers. A
    property test holds the two to the same result.
    """
    old, new, was, now = before.data, after.data, before.note, after.note
    if not (was and now and was.encoding == now.encoding == encoding.UTF8 and len(new) > len(old)):
        return None
    at = old.rfind(b"\n", 0, common_ends(old, new)[0]) + 1
    added = new[at : at + len(new) - len(old)]
    if not (old.endswith(b"\n") and added.endswith(b"\n") and new.endswith(old[at:])):
        return None
    start, stop = at, at
    for _ in range(_CONTEXT):
        start = old.rfind(b"\n", 0, max(start - 1, 0)) + 1
        stop = old.find(b"\n", stop) + 1 or stop
    above, came, below = (part.decode().split("\n")[:-1] for part in (old[start:at], added, old[at:stop]))
    first, kept = was.lines - old.count(b"\n", start) + 1, len(above) + len(below)
    lines = [f"{sign}{line}\n" for sign, part in zip(" + ", (above, came, below), strict=True) for line in part]
    return f"@@ -{first}{f',{kept}' if kept > 1 else ''} +{first},{kept + len(came)} @@\n{''.join(lines)}"


def _hunks(old: bytes, new: bytes, skipped: int) -> str:
    """Return libgit2's diff of two excerpts, with `skipped` added to its line numbers."""
    # The patch points into the two buffers and does not keep them alive, so it is read while they have names.
    text = pygit2.Patch.create_from(old, new, flag=pygit2.enums.DiffOption.FORCE_TEXT).data.decode()
    return _HUNK.sub(
        lambda at: f"@@ -{int(at[1]) + skipped}{at[2] or ''} +{int(at[3]) + skipped}{at[4] or ''} @@",
        text[text.find("\n@@") + 1 :] if "\n@@" in text else "",
    )


def _as_utf8(data: bytes) -> bytes | None:
    """Return the file's text as UTF-8, or None for a binary file."""
    if data.isascii() and b"\0" not in data:
        return data
    decoded = encoding.decode(data)
    return None if decoded is None else data if decoded[1] == encoding.UTF8 else decoded[0].encode()
