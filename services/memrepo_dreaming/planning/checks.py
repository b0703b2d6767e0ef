"""What no plan may do, whether rules or a model made it, and which plans wait for review."""

import re

from memrepo_dreaming.meaning.lifetime import is_preference
from memrepo_dreaming.planning.items import Item
from memrepo_notes import changes, paths
from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, Files, note_at
from memrepo_notes.limits import Limits
from memrepo_notes.words import words
from memrepo_runtime.credentials import Finder

_HOLD_SHARE = 0.3
_HOLD_LINES = 5

_HOLDS_PREFERENCES = frozenset(
    words(
        "preference preferences prefs feedback rules conventions corrections likes dislikes style "
        "Vorlieben Regeln préférences règles preferencias reglas preferências preferenze предпочтения 偏好 好み 선호"
    )
)
# How Claude Code marks a note that holds what the user wants.
_TYPED_AS_PREFERENCE = re.compile(r"^\s*type:\s*[\"']?(?:feedback|user|preference)", re.MULTILINE)
_STAMP = re.compile(r"\[\s*(?:source|added)\s*:|\[redacted", re.IGNORECASE)


class Unfit(Exception):
    """An action that may not be taken. It says why in words that quote nothing."""


class Declined(Unfit):
    pass


def check_prunable(item: Item, files: Files) -> None:
    if item.path == MEMORY:
        raise Unfit(f"An entry of {MEMORY} is never pruned.")
    lines = (item.text, *item.entry.block.details.splitlines())
    if item.titles & _HOLDS_PREFERENCES or holds_preferences(files, item.path) or any(map(is_preference, lines)):
        raise Unfit("An explicit preference is never pruned.")


def holds_preferences(files: Files, path: str) -> bool:
    note = note_at(files, path)
    return not _HOLDS_PREFERENCES.isdisjoint(words(path)) or bool(note and _TYPED_AS_PREFERENCE.search(note.front))


def checked_text(text: str, limits: Limits, finder: Finder) -> str:
    """As one line."""
    try:
        change = changes.clean(changes.Remember(text), limits)
    except Refused as refusal:
        raise Unfit("A new entry was empty, too long or not text.") from refusal
    assert isinstance(change, changes.Remember)
    if _STAMP.search(change.text) or finder.find(change.text):
        raise Unfit("A new entry held a credential, or a source or date of its own.")
    return change.text


def checked_place(
    path: str, section: str | None, files: Files, limits: Limits, finder: Finder
) -> tuple[str, str | None]:
    try:
        change = changes.clean(changes.Remember("-", path, section), limits)
        assert isinstance(change, changes.Remember)
        if change.path not in files:
            paths.check_room([change.path], files)
    except Refused as refusal:
        raise Unfit("A note's path or section was not one that a drive may hold.") from refusal
    if change.path in files and note_at(files, change.path) is None:
        raise Unfit("A note was in no known encoding.")
    if change.path not in files and len(files) >= limits.drive_files:
        raise Unfit("The drive has no room for another note.")
    if finder.find(f"{change.path} {change.section}") or any(name[0] == "." for name in change.path.split("/")):
        raise Unfit("A note's path or section held a credential, or was hidden.")
    return change.path, change.section


def why_hold(lost: int, judged: int, total: int) -> str | None:
    """`lost` counts the lines whose content leaves the drive, and `judged` those of them that a model chose."""
    if (lost >= _HOLD_LINES and lost >= _HOLD_SHARE * total) or (judged >= 2 and 2 * lost >= total):
        return f"It would remove {lost:,} of the drive's {total:,} entries and lines."
    return None
