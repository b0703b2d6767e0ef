"""Recognises a zip that is a user's data export, from which only the notes are imported."""

from collections.abc import Sequence
from typing import NamedTuple

from memrepo_notes.imports.folder import ArchiveMember

_MARKER_FILES = ("export.json", "sessions.json", "switches.json")
_BUNDLE, _NOTES = "history.bundle", "notes/"
_NO_NOTES = "It is a part of a user's export, of which only the notes are imported."
_IN_BUNDLE = f"The notes are taken from {_BUNDLE}. To import this folder instead, send it alone."


class UserExport(NamedTuple):
    bundle: ArchiveMember | None
    notes: list[ArchiveMember]
    skipped: dict[str, str]


def find_user_export(members: Sequence[ArchiveMember]) -> UserExport | None:
    """Return the export's bundle and notes, or None if the members are not those of a user's export.

    An export that was unpacked and zipped again inside a folder is recognised too.
    """
    names = {member.name for member in members}
    roots = sorted((name.removesuffix(_MARKER_FILES[0]) for name in names if name.endswith(_MARKER_FILES[0])), key=len)
    root = next((root for root in roots if all(root + sign in names for sign in _MARKER_FILES)), None)
    if root is None or not all(name.startswith((root, "__MACOSX/")) or name.endswith(".DS_Store") for name in names):
        return None
    inside = {member.name.removeprefix(root): member for member in members if member.name.startswith(root)}
    bundle = inside.pop(_BUNDLE) if _BUNDLE in inside and not inside[_BUNDLE].fault else None
    notes = [member._replace(name=name) for name, member in inside.items() if name.startswith(_NOTES)]
    skipped = {name.partition("/")[0]: _NO_NOTES for name in inside if not name.startswith(_NOTES)}
    return UserExport(bundle, notes, skipped | ({"notes": _IN_BUNDLE} if bundle and notes else {}))
