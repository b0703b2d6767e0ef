"""The fingerprints that a drive keeps for its hosts once it is emptied or deleted. This module does no I/O.

They are those of its lines and, after its deletion, those of its earlier erasures. All are in one list, apart from the
drive's own, so they can be removed alone and do not bind a later drive of the same name. A letter gives the kind.
"""

from collections.abc import Iterable

from memrepo_contracts.activity import NoteUse
from memrepo_notes.erasure import of_texts

_QUOTE = "q"
_OF_ERASURES = {"f": "fingerprints", "s": "sentences", "m": "marks"}
_NEEDED = {"for_hosts", "emptied", "erased", "pages", "paged", "lost", "earlier_keys"}


def of_quotes(fingerprints: Iterable[str]) -> set[str]:
    return {_QUOTE + one for one in fingerprints}


def with_erasures(note_use: NoteUse) -> NoteUse:
    """Return the record or the page with the fingerprints of its erasures handed over to the hosts."""
    own = note_use.model_copy(update={"marks": of_texts(note_use.marks)})
    moved = [letter + one for letter, kind in _OF_ERASURES.items() for one in getattr(own, kind)]
    update: dict[str, list[str]] = {kind: [] for kind in _OF_ERASURES.values()}
    return note_use.model_copy(update=update | {"for_hosts": note_use.for_hosts + moved})


def alone(note_use: NoteUse) -> NoteUse:
    """Return the record or the page with only what the hosts need."""
    return NoteUse(**note_use.model_dump(include=_NEEDED))


def quotes(note_use: NoteUse) -> list[str]:
    """Return the fingerprints of the drive's lines."""
    return _of_kind(note_use, _QUOTE)


def erasures(note_use: NoteUse) -> NoteUse:
    """Return a record with the fingerprints of the erasures that preceded the drive's deletion."""
    kinds = {kind: _of_kind(note_use, letter) for letter, kind in _OF_ERASURES.items()}
    return NoteUse(earlier_keys=note_use.earlier_keys).model_copy(update=kinds)


def removed(note_use: NoteUse) -> NoteUse:
    """Return the record or the page without anything for hosts."""
    return note_use.model_copy(update={"for_hosts": [], "emptied": 0})


def _of_kind(note_use: NoteUse, letter: str) -> list[str]:
    return [one[1:] for one in note_use.for_hosts if one[0] == letter]
