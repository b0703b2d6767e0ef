"""Formats each tool's result as text that a model can act on.

Only a read shows a revision. If a save or a search showed one, the model could send it as the `base` for a file that it
read earlier, and so remove what others saved in between.
"""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from memrepo_contracts.cards import Card, Entry, FileChange, Hit
from memrepo_contracts.drive import FileContent, FileList, Hits, ListedProject
from memrepo_contracts.problems import Problem
from memrepo_contracts.sessions import Recalled
from memrepo_gateway.mcp import tools
from memrepo_notes.text import encoding

# The size of one result. MCP hosts truncate or refuse a result that is much longer.
_MAX_CHARS = 40_000
_PREFIX_CHARS = 80
_DETAIL_CHARS = 400
_MAX_LISTED = 20
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

_GO_ON = "Do not try again. If the user asked for this, tell them that it was not done."
# Every error about a missing drive, as opposed to a file or an entry, starts with these words.
_NO_DRIVE = "There is no such drive"
_ADVICE = {
    "forbidden": _GO_ON,
    "memory_off": _GO_ON,
    "unknown_base": "memory_read shows the revision.",
}
_IF_MISSING = {
    "memory_read": "Use memory_list or memory_search.",
    "memory_revise": "Use memory_search or memory_read.",
    "memory_forget": "Use memory_search or memory_read.",
    "memory_move": "Use memory_list. If you sent this call before, the file has been moved already.",
    "memory_delete": "Use memory_list. If you sent this call before, the file has been deleted already.",
}


def files(found: FileList, projects: list[ListedProject], mounts: list[str]) -> str:
    lines = [f"{file.path} ({file.size:,} bytes)" for file in found.files]
    if found.next:
        lines.append(f'\nThere are more. Call memory_list with cursor="{found.next}", or use memory_search.')
    if projects:
        listed = (f"{_quoted([one.id])}: {one.path} ({one.entries:,} entries)" for one in projects)
        lines += ["\nProjects, by the id that memory_search takes:", *_fitting(listed)]
    if mounts:
        lines.append(f"\nShared drives, for the `drive` argument: {_quoted(mounts)}.")
    return "\n".join(["Files in memory:", *lines])


def no_such_mount(mounts: list[str]) -> str:
    others = f", or use one of {_quoted(mounts)}" if mounts else ""
    return f"{_NO_DRIVE} mounted in this session. Leave `drive` out for this user's own memory{others}."


def _quoted(names: list[str]) -> str:
    return ", ".join(json.dumps(name, ensure_ascii=False) for name in names)


def file(found: FileContent, offset: int) -> str:
    """Format a file, or the part from `offset` that fits.

    The text goes unchanged into a code fence and the entries' ids are listed after it, so a model that writes the file
    back copies no ids into it.
    """
    text = found.content
    if found.encoding == "base64":
        data = base64.b64decode(found.content)
        if (decoded := encoding.decode(data)) is None:
            return f"File {found.path} at revision {found.revision} is not text ({len(data):,} bytes) and is not shown."
        text = decoded[0]
    if "\n" not in text:
        text = text.replace("\r", "\n")  # as the entries' lines were counted
    if offset and offset >= len(text):
        raise Problem("invalid", f"'{found.path}' has only {len(text):,} characters. Use a smaller offset, or none.")
    part, ids = _part(text, offset, _id_lines(found.entries))
    end = offset + len(part)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", part))])
    closed = part if part.endswith("\n") or not part else f"{part}\n"
    paragraphs = [f"File {found.path} at revision {found.revision} (the `base` for memory_write):"]
    paragraphs.append(f"{fence}\n{closed}{fence}")
    if ids:
        paragraphs.append("\n".join(["Ids for memory_revise and memory_forget. They are not part of the file:", *ids]))
    if len(part) < len(text):
        paragraphs.append(
            f"This is only characters {offset:,} to {end:,} of {len(text):,}. "
            "Do not give memory_write a part, which would remove the rest."
        )
    if end < len(text):
        paragraphs.append(
            f'For the next part, call memory_read with the same path, offset={end} and revision="{found.revision}". '
            "Or find what you need with memory_search."
        )
    return "\n\n".join(paragraphs)


def _id_lines(entries: list[Entry]) -> dict[int, str]:
    """Return an "id: text" line for each entry, by line number. The text is shortened unless that is ambiguous."""
    prefixes = Counter(entry.text[:_PREFIX_CHARS] for entry in entries)
    texts = Counter(entry.text for entry in entries)

    def id_line(entry: Entry) -> str:
        limit = _PREFIX_CHARS if prefixes[entry.text[:_PREFIX_CHARS]] == 1 else _DETAIL_CHARS
        section = f" (under {_short(entry.section, _PREFIX_CHARS)})" if texts[entry.text] > 1 and entry.section else ""
        return f"{entry.id}: {_short(entry.text, limit)}{section}"

    return {entry.line: id_line(entry) for entry in entries}


def _part(text: str, offset: int, id_lines: dict[int, str]) -> tuple[str, list[str]]:
    """Return as many whole lines from `offset` as fit, and their id lines. A single overlong line is cut."""
    end, room, ids = offset, _MAX_CHARS, []
    for number, line in enumerate(_LINE.finditer(text, offset), text.count("\n", 0, offset) + 1):
        id_line = id_lines.get(number, "")
        room -= len(line[0]) + len(id_line)
        if room < 0 and end > offset:
            break
        end = min(line.end(), offset + _MAX_CHARS)
        ids += [id_line] if id_line else []
    return text[offset:end], ids


def hits(found: Hits, limit: int) -> str:
    shown = list(_fitting(map(_hit, found.hits)))
    paragraphs = ["\n".join(["Best first. An entry begins with its id:", *shown])] if shown else []
    if not shown:
        paragraphs.append("Nothing in memory matches. Try other words, or see the notes with memory_list.")
    elif len(shown) < len(found.hits):
        paragraphs.append("There is no room for the other matches. Search with more exact words.")
    elif len(shown) == limit:
        paragraphs.append("There may be more. Search with more exact words or a higher limit.")
    if found.indexing:
        paragraphs.append("Some notes are found only by their words for now, not yet by their meaning.")
    return "\n\n".join(paragraphs)


def recalled(found: Recalled) -> str:
    if not found.entries:
        return "Memory has nothing on this that you have not been given already."
    ids = [f"{entry.id}: {_short(entry.text, _PREFIX_CHARS // 2)}" for entry in found.entries]
    return "\n".join([found.context.lstrip("\n"), "Ids for memory_revise and memory_forget:", *ids])


def _hit(hit: Hit) -> str:
    place = hit.path + (f", under {_short(hit.section, _PREFIX_CHARS)}" if hit.section else "")
    place += f", added {_short(hit.added, _PREFIX_CHARS)}" if hit.added else ""
    line = f"{hit.id or 'Not an entry'}: {_short(hit.text, _MAX_CHARS // 10)} (in {place})"
    return "\n".join([line, *(f"  {nested}" for nested in _short(hit.details, _DETAIL_CHARS).splitlines() if nested)])


def _fitting(lines: Iterable[str]) -> Iterator[str]:
    room = _MAX_CHARS
    for line in lines:
        if (room := room - len(line)) < 0:
            return
        yield line


def card(saved: Card, arguments: tools.SavingArguments) -> str:
    """Describe what a save changed, with its conflicts and warnings."""
    lines = [f"Updated memory: {saved.summary}" if saved.changed else "Nothing changed."]
    if not saved.changed and not saved.conflicts:
        lines[0] += " Memory was like that already."
    lines += _first([line for file in saved.files for line in _changes(file)], "changes")
    conflicts = [
        f"Conflict in {conflict.path}: {conflict.detail}"
        + "".join(f" See {_entry(one)}" for one in conflict.versions[-3:] or filter(None, [conflict.entry]))
        for conflict in saved.conflicts
    ]
    lines += _first(conflicts, "conflicts")
    if conflicts:
        lines.append("Check the result with memory_read, and revise or forget whatever is wrong.")
    lines += _first([f"Warning: {_short(warning.detail, 2 * _DETAIL_CHARS)}" for warning in saved.warnings], "warnings")
    if isinstance(arguments, tools.WriteArguments):
        lines.append("Call memory_read before you write this file again.")
    return "\n".join(lines)


def _changes(file: FileChange) -> Iterator[str]:
    if file.status == "renamed":
        yield f"Moved {file.old_path} to {file.path}"
    elif file.status != "modified":
        yield f"{'Created' if file.status == 'added' else 'Deleted'} {file.path}"
    yield from (f"Added to {file.path}, {_entry(entry)}" for entry in file.added)
    yield from (f"Revised in {file.path}, now {_entry(revised.after)}" for revised in file.revised)
    yield from (f"Removed from {file.path}: {_short(entry.text, _DETAIL_CHARS)}" for entry in file.removed)


def _entry(entry: Entry) -> str:
    return f"entry {entry.id}: {_short(entry.text, _DETAIL_CHARS)}"


def _first(lines: list[str], what: str) -> list[str]:
    more = len(lines) - _MAX_LISTED
    return lines if more <= 0 else [*lines[:_MAX_LISTED], f"There are more {what}. memory_read shows the result."]


def _short(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"


def refusal(problem: Problem, tool: tools.Tool) -> str:
    """Describe an error, whether anything may have been saved, and what the model should do next."""
    parts = [f"Error ({problem.code}): {problem.detail}"]
    if problem.code == "not_found" and not problem.detail.startswith(_NO_DRIVE):
        parts.append(_IF_MISSING.get(tool.name, ""))
    if issubclass(tool.arguments, tools.SavingArguments):
        is_sure = problem.is_refusal or problem.code == "busy"
        parts.append("Nothing changed." if is_sure else "It may have been saved or not; the same call again is safe.")
    return " ".join(filter(None, [*parts, _ADVICE.get(problem.code)]))
