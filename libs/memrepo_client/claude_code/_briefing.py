"""What a session starts with, within what Claude Code takes from a hook. Pure."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from memrepo_contracts.sessions import Mount

# Claude Code puts longer output in a file and shows the model only its beginning.
LIMIT = 10_000

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*?)[\s#]*")
_FENCE = re.compile(r" {0,3}(```|~~~)")
_API = '"$MEMREPO_URL/v1/drives/$MEMREPO_DRIVE'
_CURL = 'curl -s -H "Authorization: Bearer $MEMREPO_TOKEN"'


def how_to(command: str | None, mounts: Sequence[Mount], *, writable: bool) -> str:
    if command:
        reading = f"In the shell, with `{command}`: `search 'words'` (it shows entries' ids), `cat PATH`, `ls`."
        saving = f"Save with `{command} remember 'text'` (`--path NOTE` for a note), `revise ID 'text'`, `forget ID`."
    else:
        reading = f'Read with `{_CURL} {_API}/search?q=WORDS"`, or /files/PATH in place of /search.'
        saving = (
            'To save, POST to /changes there: {"changes": [{"op": "remember", "text": "…"}]}, and a "path" for a note. '
            'The ops "revise" and "forget" take an id as "entry".'
        )
    own = f"{reading} {saving if writable else 'You cannot save in this session.'}\n"
    if not mounts:
        return own
    # By id, since a name may be any text and would need quoting for the shell.
    naming = "add `--drive ID` to any of these" if command else "put its id in place of $MEMREPO_DRIVE"
    listed = (f"- {_quoted(one.name)}{'' if one.access == 'write' else ', read-only'}: {one.drive}\n" for one in mounts)
    return f"{own}For a shared drive, {naming}:\n{''.join(listed)}"


def briefing(instructions: str, memory: str, mounted: Mapping[str, str]) -> str:
    """The user's own MEMORY.md has at least half of the room. Those in `mounted`, by name, share the rest evenly."""
    head = f"{instructions.rstrip()}\n\nMEMORY.md:\n\n"
    room = LIMIT - 1 - _length(head)
    shared = max(room // 2, room - _length(memory))
    parts = dict.fromkeys(mounted, "")
    # The shortest first, so that what it leaves goes to the others.
    for done, name in enumerate(sorted(mounted, key=lambda name: _length(name + mounted[name]))):
        title, share = f"\n\nMEMORY.md of {_quoted(name)}:\n\n", shared // (len(mounted) - done)
        part = title + _within(mounted[name], share - _length(title))
        if _length(part) <= share:
            parts[name], shared = part, shared - _length(part)
    tail = "".join(parts.values())
    return head + _within(memory, room - _length(tail)) + tail


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _within(memory: str, room: int) -> str:
    if _length(memory) <= room:
        return memory
    blocks = _blocks(memory)
    room -= _length(_notice(len(memory)))
    index = [at for at, (in_index, _) in enumerate(blocks) if in_index]
    rest = [at for at, (in_index, _) in enumerate(blocks) if not in_index]
    sizes = [_length(text) for _, text in blocks]
    # An index that is itself too long leaves a quarter for the top of the note.
    top = _fit(rest, sizes, room // 4) if sum(sizes[at] for at in index) > room else []
    listed = _fit(index, sizes, room - sum(sizes[at] for at in top))
    kept = "".join(blocks[at][1] for at in sorted(listed + _fit(rest, sizes, room - sum(sizes[at] for at in listed))))
    return kept + _notice(sum(text.count("\n") for _, text in blocks) - kept.count("\n"))


def _length(text: str) -> int:
    """As JavaScript counts."""
    return len(text.encode("utf-16-le", "replace")) // 2


def _blocks(memory: str) -> list[tuple[bool, str]]:
    """Each line with those indented under it, or a whole fence, and whether it is in the index."""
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
    kept, left = [], room
    for at in order:
        if sizes[at] <= left:
            kept.append(at)
            left -= sizes[at]
        elif sizes[at] * 4 <= room:
            # Only a huge block is passed over, so that it does not hide all that follows it.
            break
    return kept


def _notice(lines: int) -> str:
    return f"\n[{lines} lines were left out for length. Search memory or read MEMORY.md for them.]\n"
