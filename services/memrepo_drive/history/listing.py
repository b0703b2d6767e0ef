"""Lists the history as cards, filtered by session, path or entry."""

from collections.abc import Iterator
from itertools import dropwhile, takewhile

from memrepo_contracts.cards import Card, Cards
from memrepo_contracts.drive import ListCards
from memrepo_contracts.problems import bad_cursor
from memrepo_drive.git import Commit
from memrepo_drive.history.cards import card_of, diff_of
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.files import key_in

# A page ends early once it is about this large.
_PAGE_BYTES = 4 << 20
_ENTRY_BYTES = 250


def cards(drive: OpenDrive, newest: Commit, request: ListCards, path: str | None) -> Cards:
    """Return one page of cards, newest first."""
    first = drive.repository.find(request.cursor) if request.cursor else newest
    if first is None:
        raise bad_cursor()
    # A path and an entry are followed back through moves and revisions, also through those on earlier pages.
    found = drive.repository.back_from(newest if path or request.entry else first)
    found = takewhile(lambda commit: commit.trailer.serial > request.after, found)
    if (before := request.before) is not None:
        found = dropwhile(lambda commit: commit.trailer.at >= before, found)
    if request.entry:
        found = _of_entry(drive, found, request.entry)
    if path:
        found = _of_path(drive, found, path)
    page: list[Card] = []
    size = 0
    for commit in found:
        trailer = commit.trailer
        if trailer.serial > first.trailer.serial or (
            request.session and request.session not in (trailer.session, *trailer.ancestors)
        ):
            continue
        if len(page) == request.limit or size > _PAGE_BYTES:
            return Cards(cards=page, next=commit.id)
        card = card_of(drive, commit)
        if not (card.changed or card.conflicts or card.revert):
            # This commit only records a push that had nothing new.
            continue
        page.append(card)
        size += sum(
            len(file.diff) + _ENTRY_BYTES * len([*file.added, *file.removed, *file.revised]) for file in page[-1].files
        )
    return Cards(cards=page, next=None)


def _of_path(drive: OpenDrive, commits: Iterator[Commit], path: str) -> Iterator[Commit]:
    """Yield the commits that changed a file, following it back through renames."""
    for commit in commits:
        if path in drive.repository.paths_of(commit):
            yield commit
            path = next((old for old, new in commit.trailer.moves.items() if new == path), path)


def _of_entry(drive: OpenDrive, commits: Iterator[Commit], entry: str) -> Iterator[Commit]:
    """Yield the commits that changed an entry, following it back through revisions."""
    fate = drive.history_index.since(0, of=[entry]).fate(entry)
    keys = {
        key_in(entry),
        *(key_in(successor) for successor, sure in (fate.successors if fate else {}).items() if sure),
    }
    for commit in commits:
        touched = commit.trailer.keys
        if touched is None:
            touched = [found.key for file in diff_of(drive, commit, keys=keys)[0] for found in file.entries]
        if not keys.isdisjoint(touched):
            yield commit
            keys |= {
                key_in(old)
                for old, successors in commit.trailer.revised.items()
                if not keys.isdisjoint(map(key_in, successors))
            }
