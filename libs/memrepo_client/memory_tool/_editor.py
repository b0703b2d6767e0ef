"""Runs the memory tool's six commands for one conversation.

The model edits a file as it believes it to be: what it last viewed, plus its own edits since. Line numbers and
`old_str` are resolved against that text, mapped onto a real revision, and saved with that revision as the base. So an
edit lands where it was meant to, and never removes a line that the model has not seen.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memrepo_client._notes import NoteCalls
from memrepo_client._transport.codec import without_none
from memrepo_client.errors import MemrepoError
from memrepo_client.memory_tool import _text
from memrepo_client.memory_tool._text import ROOT, FileVersion, ToolCommandError, drive_path, is_under
from memrepo_contracts.cards import Card

_ARGUMENTS: dict[str, dict[str, type]] = {
    "view": {"path": str},
    "create": {"path": str, "file_text": str},
    "str_replace": {"path": str, "old_str": str, "new_str": str},
    "insert": {"path": str, "insert_line": int, "insert_text": str},
    "delete": {"path": str},
    "rename": {"old_path": str, "new_path": str},
}
_MAX_CHANGES = 1_000


@dataclass
class _OpenFile:
    """A file that the model has viewed or edited."""

    seen: str  # the text as the model believes it to be
    viewed: FileVersion
    latest: FileVersion  # after the model's last edit, with what others had saved by then


class Editor:
    """Runs commands on a drive, and tracks what the model has seen of each file."""

    def __init__(self, notes: NoteCalls) -> None:
        self._notes = notes
        self._open: dict[str, _OpenFile] = {}
        self._listed_folders: set[str] = set()
        self._listed: dict[str, str] = {}  # the revision at which the model last learned of each file

    async def run(self, command: object) -> str:
        """Run one command and return the text for the model. Raise `ToolCommandError` if the command is wrong."""
        fields = command if isinstance(command, Mapping) else {}
        name = fields.get("command")
        if not isinstance(name, str) or name not in _ARGUMENTS:
            raise ToolCommandError(f"Error: Unknown command {name}. The commands are {', '.join(_ARGUMENTS)}.")
        if name == "str_replace" and fields.get("new_str") is None:
            fields = {**fields, "new_str": ""}  # this is how the model deletes text
        for argument, kind in _ARGUMENTS[name].items():
            if type(fields.get(argument)) is not kind:
                raise ToolCommandError(
                    f"Error: {name} needs `{argument}`, as {'an integer' if kind is int else 'a string'}."
                )
        arguments = [fields[argument] for argument in _ARGUMENTS[name]]
        if name == "view":
            arguments.append(fields.get("view_range"))
        try:
            result: str = await getattr(self, f"_{name}")(*arguments)
        except MemrepoError as error:
            if error.code == "unknown_base":
                self._open, self._listed, self._listed_folders = {}, {}, set()
            raise
        return result

    async def _read(self, path: str, revision: str | None = None) -> FileVersion | None:
        try:
            return _text.version_of(await NoteCalls.read(self._notes, path, revision=revision)) if path else None
        except MemrepoError as error:
            if error.code != "not_found":
                raise
            return None

    async def _sizes(self) -> tuple[str, dict[str, int]]:
        """Return the drive's revision, and each file's size by its path."""
        found = await NoteCalls.files(self._notes)
        return found.revision, {file.path: file.size for file in found.files}

    async def _view(self, tool_path: str, view_range: Any) -> str:
        path = drive_path(tool_path)
        if view_range and not (isinstance(view_range, list) and [*map(type, view_range)] == [int, int]):
            raise ToolCommandError(
                "Error: Invalid `view_range` parameter. It should be [first, last], with -1 for the end."
            )
        if version := await self._read(path):
            page = _text.page(tool_path, version.text, view_range)
            self._open[path] = _OpenFile(version.text, version, version)
            return page
        self._open.pop(path, None)
        revision, sizes = await self._sizes()
        sizes = {file: size for file, size in sizes.items() if is_under(file, path)}
        if not sizes:
            raise ToolCommandError(f"The path {tool_path} does not exist. Please provide a valid path.")
        self._listed_folders.add(path)
        self._listed |= dict.fromkeys(sizes, revision)
        return _text.listing(path, sizes)

    async def _create(self, tool_path: str, text: str) -> str:
        path = drive_path(tool_path)
        revision, sizes = await self._sizes()
        if any(is_under(file, path) for file in sizes):
            raise ToolCommandError(f"Error: File {tool_path} already exists. View it, then use str_replace or insert.")
        changes = [without_none(op="write", path=path, content=text)]
        if path.lower().endswith(".md"):
            # Only `remember` links a new note from the index, for later sessions. The write replaces its text.
            changes.insert(0, without_none(op="remember", path=path, text="…"))
        card = await NoteCalls.save(self._notes, *changes, base=revision)
        empty = FileVersion(revision, path, "")
        self._open[path] = _OpenFile(text, empty, empty)
        linked = "\nIt is linked from the index of MEMORY.md." if len(card.files) > 1 else ""
        return f"File created successfully at: {tool_path}{linked}{await self._record_save(path, text, card)}"

    async def _opened(self, tool_path: str, *, reload: bool = False) -> _OpenFile:
        """Return the file as the model last saw it. Read it from the drive if it is not open, or with `reload`."""
        path = drive_path(tool_path)
        if not reload and path in self._open:
            return self._open[path]
        if version := await self._read(path):
            return _OpenFile(version.text, version, version)
        raise ToolCommandError(f"Error: The path {tool_path} does not exist. Please provide a valid path.")

    async def _str_replace(self, tool_path: str, old: str, new: str) -> str:
        if not old:
            raise ToolCommandError("No replacement was performed, old_str is empty. Use insert to add text.")
        file = await self._opened(tool_path)
        if old not in file.seen:
            file = await self._opened(tool_path, reload=True)
        at = _text.only_place(tool_path, file.seen, old)
        for version in (file.latest, file.viewed):
            if (place := _text.place_in(version.text, file.seen, old, at)) is not None:
                seen = file.seen[:at] + new + file.seen[at + len(old) :]
                edited = version.text[:place] + new + version.text[place + len(old) :]
                remarks = await self._write(tool_path, file, version, edited, seen)
                return (
                    "The memory file has been edited. Here is the snippet showing the change (with line numbers):\n"
                    f"{_text.snippet(seen, at, len(new))}{remarks}"
                )
        raise ToolCommandError(
            f"No replacement was performed, old_str `{old}` has been changed in {tool_path}. View it again."
        )

    async def _insert(self, tool_path: str, line: int, text: str) -> str:
        file = await self._opened(tool_path)
        count = len(_text.lines_of(file.seen))
        if not 0 <= line <= count:
            raise ToolCommandError(
                f"Error: Invalid `insert_line` parameter: {line}. "
                f"It should be within the range of lines of the file: [0, {count}]"
            )
        now = file.latest.text
        place = _text.line_in(now, file.seen, line)
        edited = _text.inserted(now, place or _text.project_front_matter(now).count("\n"), text)
        remarks = await self._write(tool_path, file, file.latest, edited, _text.inserted(file.seen, line, text))
        return f"The file {tool_path} has been edited.{remarks}"

    async def _write(self, tool_path: str, file: _OpenFile, version: FileVersion, edited: str, seen: str) -> str:
        card = await NoteCalls.write(self._notes, version.path, version.content(edited), base=version.revision)
        self._open[drive_path(tool_path)] = file
        return await self._record_save(drive_path(tool_path), seen, card)

    async def _record_save(self, path: str, seen: str, card: Card) -> str:
        """Record the file's state after a save, and return the notes about it that the model should see."""
        remarks = _remarks(card)
        file = self._open.pop(path)
        try:
            latest = await self._read(path, card.revision)
        except (MemrepoError, ToolCommandError):
            # The save was made, so this is no failure of the command.
            return f"{remarks}\nNote: View the file before you edit it again."
        if latest is None:
            return f"{remarks}\nNote: Another session has moved or deleted this file. View {ROOT} before you go on."
        if latest.text == seen or latest.content(latest.text) == seen:
            self._open[path] = _OpenFile(latest.text, latest, latest)
            return remarks
        self._open[path] = _OpenFile(seen, file.viewed, latest)
        if latest.text == _text.project_front_matter(latest.text) + seen:
            return remarks
        return f"{remarks}\nNote: The file also has changes that you have not viewed. Yours was merged with them."

    async def _delete(self, tool_path: str) -> str:
        """Delete a file or a folder, but keep whatever others have added since the model last looked."""
        path = drive_path(tool_path)
        if path in ("", "MEMORY.md"):
            raise ToolCommandError(f"Error: {tool_path} cannot be deleted. Remove what it holds instead.")
        revision, sizes = await self._sizes()
        files = [file for file in sizes if is_under(file, path)]
        if not files:
            raise ToolCommandError(f"Error: The path {tool_path} does not exist")
        is_listed = path not in sizes and any(is_under(path, folder) for folder in self._listed_folders)
        by_base: dict[str, list[dict[str, Any]]] = {}
        for name in files:
            if file := self._open.get(name):
                latest, rest = file.latest, _text.unseen_lines(file.latest.text, file.seen)
                change = without_none(op="write", content=latest.content(rest)) if rest else without_none(op="delete")
                by_base.setdefault(latest.revision, []).append(change | {"path": latest.path})
            elif name in self._listed or not is_listed:
                by_base.setdefault(self._listed.get(name, revision), []).append(without_none(op="delete", path=name))
        remarks = _remarks(*[card for base, changes in by_base.items() for card in await self._save(changes, base)])
        for name in files:
            self._open.pop(name, None)
            self._listed.pop(name, None)
        if kept := [f"{ROOT}/{file}" for file in (await self._sizes())[1] if is_under(file, path)]:
            remarks += f"\nNote: What others have added since you looked was kept, in {', '.join(kept[:20])}."
        return f"Successfully deleted {tool_path}{remarks}"

    async def _rename(self, old_tool_path: str, new_tool_path: str) -> str:
        old, new = drive_path(old_tool_path), drive_path(new_tool_path)
        revision, sizes = await self._sizes()
        moves = {file: new + file.removeprefix(old) for file in sizes if is_under(file, old)}
        if not moves:
            raise ToolCommandError(f"Error: The path {old_tool_path} does not exist")
        if any(is_under(file, new) for file in sizes):
            raise ToolCommandError(f"Error: The destination {new_tool_path} already exists")
        if is_under(new, old):
            raise ToolCommandError(
                f"Error: {old_tool_path} cannot be moved into itself. Choose a destination outside it."
            )
        cards = await self._save([without_none(op="move", path=path, to=to) for path, to in moves.items()], revision)
        for path, to in moves.items():
            # A version keeps its old path, which the server follows from its revision.
            self._open.pop(to, None)
            if path in self._open:
                self._open[to] = self._open.pop(path)
            self._listed.pop(path, None)
        self._listed |= dict.fromkeys(moves.values(), cards[-1].revision)
        return f"Successfully renamed {old_tool_path} to {new_tool_path}{_remarks(*cards)}"

    async def _save(self, changes: list[dict[str, Any]], base: str) -> list[Card]:
        return [
            await NoteCalls.save(self._notes, *changes[start : start + _MAX_CHANGES], base=base)
            for start in range(0, len(changes), _MAX_CHANGES)
        ]


def _remarks(*cards: Card) -> str:
    """Return the saves' conflicts and warnings as lines for the model."""
    remarks = [remark for card in cards for remark in (*card.conflicts, *card.warnings)]
    return "".join(f"\nNote on {ROOT}/{remark.path}: {remark.detail}" for remark in remarks[:20])
