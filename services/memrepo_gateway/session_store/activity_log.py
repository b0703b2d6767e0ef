"""What a session's record keeps of what the session was given and refused. This module does no I/O.

It holds no query, text or path: only what the drive needs to find the entries again. Revisions are named by their
serials, which an erasure keeps.
"""

from collections.abc import Collection, Container, Iterable
from typing import NamedTuple

from pydantic import BaseModel

from memrepo_contracts.activity import NOTE_KEY_CHARS, note_key
from memrepo_contracts.drive import How, Loaded
from memrepo_contracts.problems import Code
from memrepo_notes.files import key_in

# The record is read about once a second while its session is in use, so it has to stay small.
_MAX_GIVINGS, _MAX_PLACES_CHARS, _MAX_PLACES_AT_ONCE, _MAX_REFUSALS = 200, 32_000, 500, 100


class Giving(NamedTuple):
    """One occasion on which a session was given entries of one drive."""

    how: How
    drive: str
    serial: int
    at: float
    places: str = ""  # separated by spaces: a note's key and an entry's id, or the key alone for a whole note
    # A context has no places. It is built again from these.
    project: int = 0  # an index into `StoredSession.projects`
    budget: int = 0
    cut_in: int | None = None  # the drive's epoch, if the context did not fit its budget

    @classmethod
    def of_context(cls, drive: str, loaded: Loaded, project: int, at: float) -> "Giving":
        cut_in = loaded.epoch if loaded.context_truncated else None
        return cls("context", drive, loaded.serial, round(at, 3), "", project, loaded.budget, cut_in)

    @classmethod
    def of_entries(cls, how: How, drive: str, serial: int, at: float, entries: Iterable[tuple[str, str]]) -> "Giving":
        """`entries` has the path and the id of each, with an empty id for a whole note."""
        return cls(how, drive, serial, round(at, 3), " ".join(note_key(path) + entry for path, entry in entries))


class ActivityLog(BaseModel, frozen=True):
    givings: tuple[Giving, ...] = ()
    refusals: tuple[tuple[Code, float], ...] = ()
    is_cut: bool = False

    def adding(self, givings: Iterable[Giving], refusals: Iterable[tuple[Code, float]] = ()) -> "ActivityLog":
        """Return the log with what is new of these. A full log loses its oldest items, but for the first giving."""
        kept, refused, is_cut = list(self.givings), (*self.refusals, *refusals), self.is_cut
        for giving in givings:
            if giving.how == "context":
                kept += [] if any(old._replace(at=giving.at) == giving for old in kept) else [giving]
            elif places := _new_places(giving, kept):
                kept.append(giving._replace(places=" ".join(places[:_MAX_PLACES_AT_ONCE])))
                is_cut |= len(places) > _MAX_PLACES_AT_ONCE
        while len(kept) > _MAX_GIVINGS or sum(len(one.places) for one in kept) > _MAX_PLACES_CHARS:
            del kept[1]
            is_cut = True
        return ActivityLog.model_construct(
            givings=tuple(kept), refusals=refused[-_MAX_REFUSALS:], is_cut=is_cut or len(refused) > _MAX_REFUSALS
        )

    def without_drive(self, drive: str) -> "ActivityLog":
        """Return the log without a drive whose history is gone, and whose serials start again."""
        return self.model_copy(update={"givings": tuple(one for one in self.givings if one.drive != drive)})

    def without(self, drive: str, keys: Container[str], twins: Container[str], paths: Collection[str]) -> "ActivityLog":
        """Return the log without the hashes of erased entries and paths. `twins` have an erased key, and stay."""
        notes = set(map(note_key, paths))

        def left_of(place: str) -> str:
            note, entry = place[:NOTE_KEY_CHARS], place[NOTE_KEY_CHARS:]
            if (key_in(entry) in keys and entry not in twins) or (note in notes and not entry):
                return ""
            # A note whose name was erased may keep its entries under another.
            return "-" * NOTE_KEY_CHARS + entry if note in notes else place

        givings = (
            one._replace(places=" ".join(filter(None, map(left_of, one.places.split())))) if one.drive == drive else one
            for one in self.givings
        )
        return self.model_copy(update={"givings": tuple(one for one in givings if one.places or one.how == "context")})


def _new_places(giving: Giving, earlier: Iterable[Giving]) -> list[str]:
    """Return the places that the session was not given in the same way before. A whole note may have changed since."""
    seen = {
        place
        for old in earlier
        if (old.how, old.drive) == (giving.how, giving.drive)
        for place in old.places.split()
        if old.serial == giving.serial or len(place) > NOTE_KEY_CHARS
    }
    return [place for place in giving.places.split() if place not in seen]
