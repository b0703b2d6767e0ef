"""Which paths a drive may hold: those that git accepts and that every file system can check out."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import count

from memrepo_notes.errors import Refused
from memrepo_notes.limits import Limits
from memrepo_notes.text import normalised

NAME_BYTES = 255
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# macOS skips these characters in a name, and Windows has short names and streams. git's fsck knows both.
_SKIPPED = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT = re.compile(r"\.git|git~1")
_SUBMODULES = re.compile(r"\.gitmodules|gitmod~[1-4]|(?=.{8}$)(?:g(?:i(?:7(?:e(?:ba?)?)?)?)?)?~[1-9][0-9]*")
_ATTRIBUTES = re.compile(r"\.gitattributes|gitatt~[1-4]|(?=.{8}$)gi7(?:d(?:29?)?)?~[1-9][0-9]*")
_ATTRIBUTES_LINE_BYTES = 2_047
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|$)")
_CONFLICT = re.compile(r"\.conflict-[0-9a-f]{8}")


def clean(path: str, limits: Limits) -> str:
    """Return the path in Unicode NFC, or raise `Refused` if a drive may not hold it."""
    if _CONTROL.search(path):
        raise Refused("invalid", "The path holds a control character. Leave it out.")
    path = normalised("NFC", path)
    if len(path.encode()) > limits.path_bytes:
        raise Refused("too_large", f"The path is longer than {limits.path_bytes:,} bytes. Use a shorter one.")
    if "\\" in path:
        raise Refused("invalid", f"The path '{path}' holds a backslash. Separate folders with '/'.")
    names = path.split("/")
    if any(name in ("", ".", "..") for name in names):
        raise Refused(
            "invalid", f"The path '{path}' is empty, absolute, or has a part '', '.' or '..'. Write it like 'a/b.md'."
        )
    if len(names) > limits.path_levels:
        raise Refused("too_large", f"The path '{path}' has over {limits.path_levels} levels. Use fewer folders.")
    for level, name in enumerate(names, 1):
        if len(name.encode()) > NAME_BYTES:
            raise Refused("too_large", f"A name in '{path}' is over {NAME_BYTES} bytes, too long for a checkout.")
        seen = _as_git_sees(name)
        if _GIT.fullmatch(seen) or _SUBMODULES.fullmatch(seen) or (level < len(names) and _ATTRIBUTES.fullmatch(seen)):
            raise Refused("invalid", f"The name '{name}' is git's own (.git, submodules). Choose another.")
    return path


def windows_fault(name: str) -> str | None:
    """Return why Windows cannot hold a file or a folder of this name, or None if it can."""
    if found := _NOT_ON_WINDOWS.search(name):
        return f"it has the character '{found[0]}'"
    if name.endswith((" ", ".")):
        return "it ends in a space" if name.endswith(" ") else "it ends in a dot"
    device = _DEVICE.match(name)
    return f"'{device[1]}' is the name of a device, with any extension" if device else None


def check_new(path: str, existing: Collection[str] = ()) -> None:
    """Refuse a path that adds a name which Windows cannot hold, since the drive could no longer be cloned there.

    `clean` does not do this, because a drive may have such names from before they were refused.
    """
    for level, is_folder in _levels(path):
        name = level.rpartition("/")[2]
        if (fault := windows_fault(name)) and not (
            any(other.startswith(f"{level}/") for other in existing) if is_folder else path in existing
        ):
            raise Refused("invalid", f"Windows cannot hold the name '{name}': {fault}. Choose another.")


def original_of(path: str) -> str:
    """Return the path of the file that a conflict's copy is of. Any other path is returned as it is."""
    return _CONFLICT.sub("", path)


def check_content(path: str, data: bytes) -> None:
    """Refuse content that `git fsck` would reject: a `.gitattributes` file with a very long line."""
    if _ATTRIBUTES.fullmatch(_as_git_sees(path.rpartition("/")[2])) and any(
        len(line) > _ATTRIBUTES_LINE_BYTES for line in data.split(b"\n")
    ):
        raise Refused("invalid", f"git refuses a line of over {_ATTRIBUTES_LINE_BYTES:,} bytes in '{path}'.")


def check_room(new: Collection[str], others: Iterable[str]) -> None:
    """Refuse a new path that differs from another only by case, or that makes one name both file and folder."""
    roots = {_fold(path.partition("/")[0]) for path in new}
    taken: dict[str, tuple[str, bool]] = {}
    for path in others:
        if path not in new and _fold(path.partition("/")[0]) in roots:
            for name, is_folder in _levels(path):
                taken[_fold(name)] = (name, is_folder)
    for path in sorted(new):
        for name, is_folder in _levels(path):
            other, other_is_folder = taken.setdefault(_fold(name), (name, is_folder))
            what = "folder" if other_is_folder else "file"
            if other != name:
                raise Refused(
                    "invalid", f"'{path}' differs only by case from the existing {what} '{other}'. Use that spelling."
                )
            if other_is_folder != is_folder:
                raise Refused("invalid", f"'{path}' cannot be made, since '{other}' is a {what}. Choose another name.")


class FreePaths:
    """Hands out paths that `check_room` accepts beside the existing ones."""

    def __init__(self, existing: Iterable[str]) -> None:
        self._taken = {_fold(name): (name, is_folder) for path in existing for name, is_folder in _levels(path)}

    def take(self, wanted: str) -> str:
        """Return `wanted` in the spelling of the folders that exist, with a number after each name that is taken."""
        path, names = "", wanted.split("/")
        for level, name in enumerate(names, 1):
            is_folder = level < len(names)
            stem, extension = (name, "") if is_folder else posixpath.splitext(name)
            for number in count(1):
                tried = posixpath.join(path, stem + (f"-{number}" if number > 1 else "") + extension)
                found = self._taken.get(_fold(tried))
                if found is None or (is_folder and found[1]):
                    path = self._taken.setdefault(_fold(tried), (tried, is_folder))[0]
                    break
        return path

    def take_all(self, moves: Mapping[str, str]) -> dict[str, str]:
        """Return the moves, each to a free path."""
        return {path: self.take(to) for path, to in moves.items()}


def _levels(path: str) -> Iterable[tuple[str, bool]]:
    """Yield (path, is_folder) for each folder above the file, and then for the file."""
    at = 0
    while (at := path.find("/", at + 1)) > 0:
        yield path[:at], True
    yield path, False


def _fold(name: str) -> str:
    return name.lower() if name.isascii() else normalised("NFC", name.casefold())


def _as_git_sees(name: str) -> str:
    """Return the name as git compares it with reserved names, allowing for macOS and Windows aliases."""
    return _SKIPPED.sub("", name).partition(":")[0].rstrip(". ").lower()
