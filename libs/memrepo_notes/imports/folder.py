"""Turns the members of an archive into files that a drive can hold.

It drops junk files and wrapping folders, checks paths and sizes, and converts notes to UTF-8. Every member that is left
out is reported with a reason.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, File, is_markdown, links, paths
from memrepo_notes.limits import Limits
from memrepo_notes.projects import projects
from memrepo_notes.save import check_lines
from memrepo_notes.text import encoding

# An archive may have more members than a drive has files: folders, junk and the objects in `.git` count too.
_MEMBERS_PER_FILE = 10
# A note in UTF-32 is up to this many times as large as it will be in UTF-8.
_WIDEST = 4
_JUNK = frozenset({"__macosx", ".ds_store", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", ".trashes"})
_IS_JUNK = "It is a system file, made by an archiver or a file manager."
_IS_GIT = "It is git's internal folder. To keep the history, import a bundle: `git bundle create memory.bundle HEAD`."


class ArchiveMember(NamedTuple):
    """A file in an archive. Nothing is unpacked until `read` is called."""

    name: str
    size: int
    read: Callable[[], bytes]
    is_executable: bool = False
    fault: str | None = None  # why it cannot be stored
    day: str | None = None  # when it was last changed, as YYYY-MM-DD
    chunks: Callable[[], Iterable[bytes]] | None = None  # for a member of a zip, which may be too large to `read`


@dataclass
class ImportedFolder:
    """The files of an import by path, with what was skipped or converted on the way."""

    files: dict[str, File] = field(default_factory=dict)
    executables: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)  # the reasons, by path
    converted: dict[str, str] = field(default_factory=dict)  # the former encodings, by path
    is_moved: bool = False  # its paths are no longer those of the archive


def check_count(members: int, limits: Limits) -> None:
    """Refuse an archive with too many members, before any of them is read."""
    if members > _MEMBERS_PER_FILE * limits.drive_files:
        raise _too_many(limits)


def unpack(
    members: Sequence[ArchiveMember], limits: Limits, max_bytes: int, *, is_zip: bool, verbatim: bool
) -> ImportedFolder:
    """Read the members into a folder, or raise `Refused` if the import is empty, ambiguous or too large.

    `verbatim` is for one of our own exports, in which nothing is junk or converted, and names from before a rule stay.
    """
    folder, kept = ImportedFolder(), []
    for member in members:
        names = [name for at, name in enumerate(member.name.split("/")) if name != "." and (name or not at)]
        if junk := None if verbatim else junk_in(names):
            folder.skipped.setdefault(*junk)
        elif not names or not names[0] or ".." in names or (is_zip and names[0][1:] == ":"):
            folder.skipped[member.name] = "Its path is absolute, or leads out of the folder."
        else:
            kept.append((names, member))
    depth = _wrapping([names for names, _ in kept], is_zip=is_zip)
    folder.is_moved = depth > 0
    named = _named([("/".join(names[depth:]), member) for names, member in kept], folder.skipped, limits, verbatim)
    if not named:
        raise _nothing_in(folder.skipped)
    if len(named) > limits.drive_files:
        raise _too_many(limits)
    if sum(member.size for _, member in named) > max_bytes:
        raise Refused("too_large", f"The import is over {max_bytes:,} bytes unpacked. Import less at a time.")
    for path, member in named:
        data = member.read()
        if not verbatim and is_markdown(path) and (text := encoding.decode(data)) and text[1] != encoding.UTF8:
            data, folder.converted[path] = text[0].removeprefix(encoding.BOM).encode(), text[1]
        if len(data) > limits.file_bytes:
            raise _too_large(path, limits)
        if folder.files.setdefault(path, File(data)).data != data:
            raise Refused("invalid", f"The import has two different files named '{path}'. Rename one.")
        if member.is_executable and not (is_zip and not data.startswith(b"#!")):
            # A zip from a memory stick or a Windows share marks every file so.
            folder.executables.add(path)
    paths.check_room(folder.files.keys(), ())
    check_lines({}, folder.files, folder.files, limits)
    if MEMORY in folder.files and folder.files[MEMORY].note is None:
        raise Refused("invalid", f"{MEMORY} is in no known text encoding. Save it as UTF-8.")
    return folder


def under(prefix: str, folder: ImportedFolder, limits: Limits) -> ImportedFolder:
    """Return the folder moved below `prefix`, with its links updated to lead to the same files."""
    moves = {path: paths.clean(f"{prefix}/{path}", limits) for path in folder.files}
    files = folder.files | links.follow(folder.files, moves)
    return ImportedFolder(
        {moves[path]: file for path, file in files.items()},
        {moves[path] for path in folder.executables if path in moves},
        folder.skipped,
        {moves[path]: was for path, was in folder.converted.items() if path in moves},
        is_moved=True,
    )


def _named(
    members: list[tuple[str, ArchiveMember]], skipped: dict[str, str], limits: Limits, verbatim: bool
) -> list[tuple[str, ArchiveMember]]:
    """Return the members that can be stored, each with its clean path. Add the others to `skipped`."""
    named = []
    has_memory = any(name == MEMORY for name, _ in members)
    for name, member in members:
        try:
            path = MEMORY if name.lower() == MEMORY.lower() and not has_memory else paths.clean(name, limits)
            if not verbatim:
                paths.check_new(path)
        except Refused as refusal:
            if refusal.code != "invalid":
                raise
            skipped[name] = refusal.detail
            continue
        if member.fault:
            skipped[path] = member.fault
        elif member.size > limits.file_bytes * (_WIDEST if is_markdown(path) else 1):
            raise _too_large(path, limits)
        else:
            named.append((path, member))
    return named


def junk_in(names: list[str]) -> tuple[str, str] | None:
    """Return the path to report and the reason if this file is junk, or else None. All of `.git` is reported as one."""
    for level, name in enumerate(names, 1):
        if name.lower() == ".git":
            return "/".join(names[:level]), _IS_GIT
        if name.lower() in _JUNK or name.startswith("._"):
            return "/".join(names), _IS_JUNK
    return None


def _wrapping(members: list[list[str]], *, is_zip: bool) -> int:
    """Return how many leading folders to strip from every path.

    If a MEMORY.md is inside the folders that all members share, all of those go. Otherwise only a zip's top one does.
    """
    depth = 0
    while members and all(len(names) > depth + 1 and names[depth] == members[0][depth] for names in members):
        depth += 1
    if any(len(names) == depth + 1 and names[depth].lower() == MEMORY.lower() for names in members):
        return depth
    # `projects/` is never stripped, or a project's notes would be given to every project.
    return min(depth, int(is_zip)) if depth and f"{members[0][0].lower()}/" != projects.FOLDER else 0


def _too_large(path: str, limits: Limits) -> Refused:
    return Refused("too_large", f"'{path}' is over {limits.file_bytes:,} bytes. Split it, or leave it out.")


def _nothing_in(skipped: dict[str, str]) -> Refused:
    """Return the error for an import with no usable file. It names a junk file only if nothing else was skipped."""
    path, reason = min(skipped.items(), key=lambda one: one[1] == _IS_JUNK, default=("", ""))
    why = f"Of '{path[:200]}': {reason}" if skipped else "Send a zip or a bundle of the folder with the notes."
    return Refused("invalid", f"The import has no file that a drive can hold. {why}")


def _too_many(limits: Limits) -> Refused:
    return Refused("too_large", f"The import has over {limits.drive_files:,} files. Leave some out.")
