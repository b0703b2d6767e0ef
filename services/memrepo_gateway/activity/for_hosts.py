"""The fingerprints that a drive keeps for its hosts once it is emptied or deleted. This module does no I/O.

They are those of its lines and, after its deletion, those of its earlier erasures. All are in one list, apart from the
drive's own, so they can be removed alone and do not bind a later drive of the same name. A letter gives the kind.
"""

from collections.abc import Iterable

from memrepo_contracts.activity import NoteUse
from memrepo_notes.erasure import of_texts

_QUOTE = "q"
_OF_ERASURES = {"f": "fingerprints", "s": "sentences", "m": "marks"}


def of_quotes(fingerprints: Iterable[str]) -> set[str]:
    return {_QUOTE + one for one in fingerprints}


def after_deletion(note_use: NoteUse) -> NoteUse:
    """Return what a deleted drive's record, or one of its pages, keeps for hosts."""
    own = note_use.model_copy(update={"marks": of_texts(note_use.marks)})
    moved = [letter + one for letter, kind in _OF_ERASURES.items() for one in getattr(own, kind)]
    kept = note_use.model_dump(include={"emptied", "erased", "pages", "paged", "lost", "earlier_keys"})
    return NoteUse(**kept, for_hosts=note_use.for_hosts + moved)


def unpacked(note_use: NoteUse) -> tuple[list[str], NoteUse]:
    """Return the fingerprints of the drive's lines, and a record with those of its erasures before its deletion."""

    def of_kind(letter: str) -> list[str]:
        return [one[1:] for one in note_use.for_hosts if one[0] == letter]

    erasures = {kind: of_kind(letter) for letter, kind in _OF_ERASURES.items()}
    return of_kind(_QUOTE), NoteUse(earlier_keys=note_use.earlier_keys).model_copy(update=erasures)


def removed(note_use: NoteUse) -> NoteUse:
    """Return the record or the page without anything for hosts."""
    return note_use.model_copy(update={"for_hosts": [], "emptied": 0})
