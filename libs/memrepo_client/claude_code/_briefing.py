"""Builds the text that a session starts with, within Claude Code's limit on a hook's output. It does no I/O."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from memrepo_contracts.sessions import Mount

# Claude Code puts longer output in a file and shows the model only its beginning.
LIMIT = 10_000
MEMORY_LABEL = "\n\nMEMORY.md:\n\n"
# For a line that says that this replaces an earlier briefing.
_SPARE = 80

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*?)[\s#]*")
_FENCE = re.compile(r" {0,3}(```|~~~)")


def usage_text(command: str, mounts: Sequence[Mount], *, writable: bool, has_project: bool) -> str:
    """Return the lines that tell Claude how to read and save with `command`."""
    reading = f"In the shell, with `{command}`: `search 'words'` (it shows entries' ids), `cat PATH`, `ls`."
    options = "`--scope user` for MEMORY.md, `--path NOTE` for a note" if has_project else "`--path NOTE` for a note"
    saving = f"Save with `{command} remember 'text'` ({options}), `revise ID 'text'`, `forget ID`."
    own = f"{reading} {saving if writable else 'You cannot save in this session.'}\n"
    if not mounts:
        return own
    # Drives are addressed by id, since a name may be any text and would need quoting for the shell.
    listed = (f"- {_quoted(one.name)}{'' if one.access == 'write' else ', read-only'}: {one.drive}\n" for one in mounts)
    return f"{own}For a shared drive, add `--drive ID` to any of these:\n{''.join(listed)}"


def briefing(instructions: str, memory: str, mounted: Mapping[str, str]) -> str:
    """Return the instructions, the user's MEMORY.md and each mounted drive's, in under `LIMIT` characters.

    The user's own gets at least half of the room. Those in `mounted`, which is keyed by name, share the rest evenly.
    """
    head = instructions.rstrip() + MEMORY_LABEL
    room = LIMIT - _SPARE - _length(head)
    shared = max(room // 2, room - _length(memory))
    parts = dict.fromkeys(mounted, "")
    # Place the shortest first, so that the room it leaves goes to the others.
    for done, name in enumerate(sorted(mounted, key=lambda name: _length(name + mounted[name]))):
        title, share = f"\n\nMEMORY.md of {_quoted(name)}:\n\n", shared // (len(mounted) - done)
        part = title + _truncated(mounted[name], share - _length(title))
        if _length(part) <= share:
            parts[name], shared = part, shared - _length(part)
    tail = "".join(parts.values())
    return head + _truncated(memory, room - _length(tail)) + tail


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _truncated(memory: str, room: int) -> str:
    """Cut a MEMORY.md down to `room` characters. Keep its index first, then whole entries from the top."""
    if _length(memory) <= room:
        return memory
    blocks = _blocks(memory)
    room -= _length(_notice(len(memory)))
    index = [at for at, (in_index, _) in enumerate(blocks) if in_index]
    rest = [at for at, (in_index, _) in enumerate(blocks) if not in_index]
    sizes = [_length(text) for _, text in blocks]
    # If the index alone is too long, reserve a quarter of the room for the top of the note.
    top = _fit(rest, sizes, room // 4) if sum(sizes[at] for at in index) > room else []
    listed = _fit(index, sizes, room - sum(sizes[at] for at in top))
    kept = "".join(blocks[at][1] for at in sorted(listed + _fit(rest, sizes, room - sum(sizes[at] for at in listed))))
    return kept + _notice(sum(text.count("\n") for _, text in blocks) - kept.count("\n"))


def _length(text: str) -> int:
    """Return the length in UTF-16 code units, which is how Claude Code measures it."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _blocks(memory: str) -> list[tuple[bool, str]]:
    """Split a note into blocks that must not be cut, and return each as (is in the index, text).

    A block is a line with the lines indented under it, or a whole code fence.
    """
    blocks: list[tuple[bool, list[str]]] = []
    index_level, fence = 0, ""
    for line in re.split(r"\r\n?|\n", memory.rstrip("\r\n")):
        is_continued = bool(blocks and (fence or line[:1] in (" ", "\t")))
        if found := _FENCE.match(line):
            fence = "" if fence == found[1] else fence or found[1]
        heading = None if fence or len(line) > 200 else _HEADING.fullmatch(line)
        if heading and len(heading[1]) <= (index_level or 6):
            index_level = len(heading[1]) if heading[2].casefold() == "index" else 0
        if is_continued:
            blocks[-1][1].append(line)
        else:
            blocks.append((bool(index_level), [line]))
    return [(in_index, "\n".join(lines) + "\n") for in_index, lines in blocks]


def _fit(order: Iterable[int], sizes: list[int], room: int) -> list[int]:
    """Return the block numbers from `order` that fit into `room`."""
    kept, left = [], room
    for at in order:
        if sizes[at] <= left:
            kept.append(at)
            left -= sizes[at]
        elif sizes[at] * 4 <= room:
            # Stop at the first block that does not fit, unless it is huge and would hide all that follows.
            break
    return kept


def _notice(lines: int) -> str:
    return f"\n[{lines} lines were left out for length. Search memory or read MEMORY.md for them.]\n"
