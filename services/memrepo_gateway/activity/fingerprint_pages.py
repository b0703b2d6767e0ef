"""Keeps the fingerprints of erased text for which a drive's record has no room, as after erasing a large folder.

A page has the form of the record, with only its fingerprints. It is written before they leave the record, so whoever
reads the record and then its pages misses none. The pages form a ring, which bounds what a reader holds in memory. A
page that replaces another keeps what that had against imports, but for the lines of files.

Invariant: a fingerprint is in the record or in a page, or else some `lost` there is no earlier than its erasure.
"""

from collections.abc import Callable
from dataclasses import dataclass

from memrepo_contracts.activity import NoteUse
from memrepo_notes.erasure import most_important, of_texts
from memrepo_runtime.storage import SealingJetStream, SealScope, Stream, Table

KINDS = ("fingerprints", "sentences", "marks", "for_hosts")

# This keeps a page, and a record, within what one message of NATS holds.
PAGE_SIZE = 10_000
# An erased file's line has two fingerprints, so these hold a million lines.
MAX_PAGES = 200
PAGE_PREFIX = "page."


@dataclass(frozen=True)
class FingerprintPages:
    js: SealingJetStream
    table: Table[NoteUse]
    stream: Stream

    async def write(self, drive: str, record: NoteUse) -> NoteUse:
        """Store the record's fingerprints as its next page, and return that page.

        An interrupted attempt may have written the page already. It is then kept, since a reader may rely on it.
        """

        def replace(old: NoteUse | None) -> NoteUse:
            if old and old.erased and old.pages >= record.pages:
                return old
            return NoteUse(
                fingerprints=record.fingerprints,
                sentences=record.sentences,
                marks=most_important(old.marks if old else (), PAGE_SIZE) + record.marks,
                for_hosts=record.for_hosts,
                pages=record.pages,
                erased=record.erased,
                lost=old.erased if old else 0,
            )

        return await self.table.change(_key(drive, record.pages % MAX_PAGES), replace)

    async def read(self, drive: str, record: NoteUse, *, for_import: bool) -> NoteUse:
        """Return the record with those fingerprints of its pages that screen an import, or else messages."""
        whole = record.model_copy(deep=True)
        for number in range(max(0, record.pages - MAX_PAGES), record.pages):
            page = await self.table.get(_key(drive, number % MAX_PAGES)) or NoteUse(lost=record.paged)
            whole.lost = max(whole.lost, min(page.lost, record.paged))
            if for_import:
                whole.marks += page.marks
            else:
                whole.marks += of_texts(page.marks)
                whole.fingerprints += page.fingerprints
                whole.sentences += page.sentences
                whole.for_hosts += page.for_hosts
        return whole

    async def reduce(self, drive: str, kept: Callable[[NoteUse], NoteUse]) -> None:
        """Replace each page by what is `kept` of it, and make the rest unreadable in NATS's files."""
        prefix = f"$KV.{self.stream.name.removeprefix('KV_')}."
        if subjects := await self.stream.subjects(pattern := prefix + _key(drive, "*")):
            for subject in subjects:
                await self.table.change(subject.removeprefix(prefix), lambda old: kept(old or NoteUse()))
            await self.js.rotate(SealScope.of("fingerprints", drive), (self.stream, pattern))


def count_in(note_use: NoteUse) -> int:
    return sum(len(getattr(note_use, kind)) for kind in KINDS)


def room_in(record: NoteUse) -> int:
    """Return how many more fingerprints the record takes. One from release 0.1.0 may have more than a page."""
    return max(PAGE_SIZE - count_in(record), 0)


def split(note_use: NoteUse, count: int) -> tuple[NoteUse, NoteUse]:
    """Return two copies of the record: one with its first `count` fingerprints, and one with the rest."""
    first, rest = note_use.model_copy(), note_use.model_copy()
    for kind in KINDS:
        own = getattr(note_use, kind)
        setattr(first, kind, own[:count])
        setattr(rest, kind, own[count:])
        count = max(count - len(own), 0)
    return first, rest


def without_page(record: NoteUse, page: NoteUse) -> NoteUse:
    """Return the record as it is once its next page has been written."""
    rest = record.model_copy(update={"pages": record.pages + 1, "paged": record.erased})
    for kind in KINDS:
        paged = set(getattr(page, kind))
        setattr(rest, kind, [one for one in getattr(record, kind) if one not in paged])
    return rest


def _key(drive: str, slot: int | str) -> str:
    return f"{PAGE_PREFIX}{slot}.{drive}"
