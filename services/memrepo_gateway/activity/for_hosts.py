"""The fingerprints that a drive keeps for its hosts once it is emptied or deleted. This module does no I/O.

They are those of its lines and, after its deletion, those of its earlier erasures. All are in one list, apart from the
drive's own. Each begins with a hash of the drive's generation, so that it binds no host of another drive of the same
name, and with a letter for its kind.
"""

from collections.abc import Collection, Iterable

from memrepo_contracts.activity import NoteUse
from memrepo_contracts.ids import hashed
from memrepo_notes.erasure import of_texts

_QUOTE = "q"
_OF_ERASURES = {"f": "fingerprints", "s": "sentences", "m": "marks"}
_NEEDED = {"for_hosts", "emptied", "erased", "pages", "paged", "lost", "earlier_keys"}


def of_quotes(fingerprints: Iterable[str], generation: str) -> set[str]:
    prefix = _tag(generation) + _QUOTE
    return {prefix + one for one in fingerprints}


def with_erasures(note_use: NoteUse, generation: str) -> NoteUse:
    """Return the record or the page with the fingerprints of its erasures handed over to the hosts."""
    own, tag = note_use.model_copy(update={"marks": of_texts(note_use.marks)}), _tag(generation)
    moved = [tag + letter + one for letter, kind in _OF_ERASURES.items() for one in getattr(own, kind)]
    update: dict[str, list[str]] = {kind: [] for kind in _OF_ERASURES.values()}
    return note_use.model_copy(update=update | {"for_hosts": note_use.for_hosts + moved})


def alone(note_use: NoteUse) -> NoteUse:
    """Return the record or the page with only what the hosts need."""
    return NoteUse(**note_use.model_dump(include=_NEEDED))


def only_of(note_use: NoteUse, generations: Collection[str]) -> NoteUse:
    """Return the record or the page with nothing for the hosts of other generations."""
    tags = tuple(map(_tag, generations))
    emptied = {generation: at for generation, at in note_use.emptied.items() if generation in generations}
    kept = [one for one in note_use.for_hosts if one.startswith(tags)]
    return note_use.model_copy(update={"for_hosts": kept, "emptied": emptied})


def quotes(note_use: NoteUse, generation: str) -> list[str]:
    """Return the fingerprints of the drive's lines."""
    return _after(_tag(generation) + _QUOTE, note_use)


def erasures(note_use: NoteUse, generation: str) -> NoteUse:
    """Return a record with the fingerprints of the erasures that preceded the drive's deletion."""
    kinds = {kind: _after(_tag(generation) + letter, note_use) for letter, kind in _OF_ERASURES.items()}
    return NoteUse(earlier_keys=note_use.earlier_keys).model_copy(update=kinds)


def _tag(generation: str) -> str:
    return hashed("generation", generation, length=4)


def _after(prefix: str, note_use: NoteUse) -> list[str]:
    return [one.removeprefix(prefix) for one in note_use.for_hosts if one.startswith(prefix)]
