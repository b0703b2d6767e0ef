"""Works out what became of each bullet between two revisions. Cards, tombstones and the merge all start from this.

A bullet's successor is the bullet that it became. For example:

    old             new
    - Uses npm      - Uses npm 10     edited: its successor has other text
    - Likes tea                       removed: it has no successor
    - Runs zsh      - Runs zsh        unchanged
                    - Lives in Oslo   added: it is nobody's successor
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from memrepo_notes.diff import guess_edits
from memrepo_notes.diff.match_files import FilePair, SectionPair, pair_files
from memrepo_notes.diff.tombstones import Fate, KnownEdits, Tombstone
from memrepo_notes.errors import Refused
from memrepo_notes.files import Files, Spot, block_at, changed_paths, entries_at, find, key_in, note_at
from memrepo_notes.lazy import lazy
from memrepo_notes.markdown import Block, Kind, metadata, plain
from memrepo_notes.text import kept, new_position


class Successor(NamedTuple):
    """The bullet of the new revision that an old bullet became."""

    spot: Spot
    in_place: bool  # it was edited where it stood
    in_section: bool  # it stayed in its section
    sure: bool = True  # False if unrelated text took its place, which may be an edit or a new entry


class EntryOutcome(NamedTuple):
    """What became of an old bullet. It has no successors if it was removed."""

    successors: tuple[Successor, ...]
    forgotten: bool = False


@dataclass
class Diff:
    """The difference between two revisions.

    `outcomes` has every old bullet that was edited, moved or removed, by its spot in `old`. `added` has the spots in
    `new` of the bullets that are wholly new.
    """

    old: Files
    new: Files
    files: list[FilePair]
    outcomes: dict[Spot, EntryOutcome]
    added: list[Spot]
    _old_ids: dict[str, set[str]] = field(default_factory=dict)

    @property
    def moves(self) -> dict[str, str]:
        return {pair.old: pair.new for pair in self.files if pair.old and pair.new and pair.old != pair.new}

    @lazy
    def by_old_path(self) -> dict[str, FilePair]:
        return {pair.old: pair for pair in self.files if pair.old}

    @lazy
    def _by_old_section(self) -> dict[tuple[str | None, int | None], SectionPair]:
        return {(pair.old, section.old): section for pair in self.files for section in pair.sections}

    def tombstones(self) -> list[Tombstone]:
        """Return a tombstone for each entry that was removed or reworded. One that only moved gets none."""
        removed = {
            spot: outcome
            for spot, outcome in self.outcomes.items()
            if (old := block_at(self.old, spot)).kind is Kind.ENTRY
            and all(block_at(self.new, successor.spot).key != old.key for successor in outcome.successors)
        }
        spots = [successor.spot for outcome in removed.values() for successor in outcome.successors]
        successors = entries_at(self.new, [spot for spot in spots if block_at(self.new, spot).kind is Kind.ENTRY])
        return [
            Tombstone(
                entry.id,
                removed[spot].forgotten,
                {
                    successors[successor.spot].id: successor.sure
                    for successor in removed[spot].successors
                    if successor.spot in successors
                },
            )
            for spot, entry in entries_at(self.old, removed).items()
        ]

    def had(self, entry_id: str) -> bool:
        """Return whether the old revision has an entry with this id."""
        key = key_in(entry_id)
        if key not in self._old_ids:
            self._old_ids[key] = {entry.id for entry in entries_at(self.old, find(self.old, key)).values()}
        return entry_id in self._old_ids[key]

    def outcome_of(self, spot: Spot) -> EntryOutcome:
        """Return what became of the old bullet at this spot. An unchanged bullet is its own successor."""
        if spot in self.outcomes:
            return self.outcomes[spot]
        if pair := self.by_old_path.get(spot.path):
            section = self._by_old_section[spot.path, spot.section]
            assert pair.new is not None
            assert section.new is not None
            spot = Spot(pair.new, section.new, new_position(section.hunks, spot.position))
        return EntryOutcome((Successor(spot, True, True),))


class _UnmatchedBullet(NamedTuple):
    """A bullet inside a hunk, whose counterpart in the other revision has yet to be found."""

    spot: Spot
    key: str
    where: tuple[int, int, int]  # the indexes of its pair of files, its pair of sections and its hunk
    files: Files  # of its revision; holding the block itself would keep every changed note's text in memory

    @property
    def block(self) -> Block:
        return block_at(self.files, self.spot)


def _stamp(bullet: _UnmatchedBullet) -> object:
    """Return the bullet's metadata as a grouping key, or something false if it names no source.

    A line that is edited and moved at once keeps its stamp, which a new line seldom shares.
    """
    pairs = bullet.block.pairs
    return metadata.sources(pairs) and pairs


# The guesses, in order: how to group the unmatched bullets, and how to pair old with new ones in each group.
_GUESSES: tuple[
    tuple[Callable[[_UnmatchedBullet], object], Callable[[list[str], list[str]], Iterator[tuple[int, int]]]], ...
] = (
    (lambda bullet: bullet.where, guess_edits.alike),
    (lambda bullet: bullet.where[:1], guess_edits.extended),
    (_stamp, guess_edits.alike),
    (lambda bullet: bullet.where, guess_edits.by_order),
)


def compare(
    old: Files, new: Files, edits: KnownEdits, paths: Collection[str] | None = None, max_removed: int | None = None
) -> Diff:
    """Return the diff of two revisions. `edits` says what is known to have happened, and the rest is guessed.

    A caller that already knows which paths differ can pass them as `paths`. Raise `Refused` if several notes
    together lose more than `max_removed` lines, because following that many takes too much memory.
    """
    diff = Diff(old, new, pair_files(old, new, changed_paths(old, new) if paths is None else paths, edits), {}, [])
    if max_removed is not None:
        _check_removed(diff.files, max_removed)
    gone, made = _unmatched_bullets(diff)
    if gone:
        made = _find_outcomes(diff, gone, made, edits)
    diff.added = [bullet.spot for bullet in made]
    return diff


def _check_removed(pairs: list[FilePair], most: int) -> None:
    removed = [sum(hunk.stop - hunk.start for section in pair.sections for hunk in section.hunks) for pair in pairs]
    if sum(removed) > max([most, *removed]):
        detail = f"This would remove or rewrite over {most:,} lines at once. Change or delete fewer notes at a time."
        raise Refused("too_large", detail)


def _unmatched_bullets(diff: Diff) -> tuple[list[_UnmatchedBullet], list[_UnmatchedBullet]]:
    """Return the bullets that only the old revision has in a hunk, and those that only the new one has.

    Bullets that kept their text and place, but whose metadata or nested lines changed, get their outcome here.
    """
    gone: list[_UnmatchedBullet] = []
    made: list[_UnmatchedBullet] = []
    for file, pair in enumerate(diff.files):
        before, after = note_at(diff.old, pair.old), note_at(diff.new, pair.new)
        for section, (was, now, hunks, window, _) in enumerate(pair.sections):
            old = before.sections[was].body if before and was is not None else ()
            new = after.sections[now].body if after and now is not None else ()
            old_place, new_place = (pair.old or "", was or 0), (pair.new or "", now or 0)
            for number, hunk in enumerate(hunks):
                where = (file, section, number)
                for unmatched, files, place, body, start, stop in (
                    (gone, diff.old, old_place, old, hunk.start, hunk.stop),
                    (made, diff.new, new_place, new, hunk.new_start, hunk.new_stop),
                ):
                    unmatched += [
                        _UnmatchedBullet(Spot(*place, at), body[at].key, where, files)
                        for at in range(start, stop)
                        if body[at].is_bullet
                    ]
            for at, to in kept(hunks, window[1], window[0]):
                if old[at].is_bullet and old[at].raw != new[to].raw and plain(old[at].raw) != plain(new[to].raw):
                    diff.outcomes[Spot(*old_place, at)] = EntryOutcome((Successor(Spot(*new_place, to), True, True),))
    return gone, made


def _find_outcomes(
    diff: Diff, gone: list[_UnmatchedBullet], made: list[_UnmatchedBullet], edits: KnownEdits
) -> list[_UnmatchedBullet]:
    """Record an outcome for every bullet in `gone`, and return the bullets of `made` that succeed none."""
    free, keys = {bullet.spot: bullet for bullet in made}, {bullet.key for bullet in gone}

    def inherit(old: _UnmatchedBullet, new: _UnmatchedBullet, sure: bool = True) -> Successor:
        del free[new.spot]
        in_place = old.where == new.where and old.key != new.key
        return Successor(new.spot, in_place, old.where[:2] == new.where[:2], sure)

    def pair_same_text(depth: int) -> list[_UnmatchedBullet]:
        waiting: dict[tuple[object, ...], list[_UnmatchedBullet]] = {}
        for new in reversed(free.values()):
            if new.key in keys:
                waiting.setdefault((new.key, *new.where[:depth]), []).append(new)
        for old in gone:
            if old.spot not in diff.outcomes and (duplicates := waiting.get((old.key, *old.where[:depth]))):
                diff.outcomes[old.spot] = EntryOutcome((inherit(old, duplicates.pop()),))
        return [old for old in gone if old.spot not in diff.outcomes]

    # Match, in order: the same text in the same section, known edits, the same text in the file, and then anywhere.
    gone = pair_same_text(2)
    fates = _fates(diff, gone, edits)
    for old, successors in _known_successors(diff, gone, fates, free):
        diff.outcomes[old.spot] = EntryOutcome(
            tuple(inherit(old, new, sure) for new, sure in successors),
            fates[old.spot].forgotten and not any(sure for _, sure in successors),
        )
    gone = pair_same_text(1)
    gone = pair_same_text(0)

    diff.outcomes.update({old.spot: EntryOutcome((), old.spot in fates and fates[old.spot].forgotten) for old in gone})
    unknown = [
        old
        for old in gone
        if old.spot not in fates and not edits.complete and (edits.only is None or old.key in edits.only)
    ]
    for group_of, guess in _GUESSES:
        groups: dict[object, tuple[list[_UnmatchedBullet], list[_UnmatchedBullet]]] = {}
        for old in (old for old in unknown if not diff.outcomes[old.spot].successors):
            if group := group_of(old):
                groups.setdefault(group, ([], []))[0].append(old)
        for new in free.values() if groups else ():
            if (group := group_of(new)) in groups and new.key not in edits.taught:
                groups[group][1].append(new)
        for olds, news in groups.values():
            for at, to in guess([old.block.text for old in olds], [new.block.text for new in news]):
                diff.outcomes[olds[at].spot] = EntryOutcome(
                    (inherit(olds[at], news[to], guess is not guess_edits.by_order),)
                )
    return list(free.values())


def _fates(diff: Diff, gone: list[_UnmatchedBullet], edits: KnownEdits) -> dict[Spot, Fate]:
    """Return what the known edits say became of each of these bullets, where they say anything."""
    named = [old.spot for old in gone if old.key in edits.tombstones and old.block.kind is Kind.ENTRY]
    entries = entries_at(diff.old, named)
    return {spot: fate for spot, entry in entries.items() if (fate := edits.fate(entry.id, diff.had))}


def _known_successors(
    diff: Diff, gone: list[_UnmatchedBullet], fates: dict[Spot, Fate], free: dict[Spot, _UnmatchedBullet]
) -> list[tuple[_UnmatchedBullet, list[tuple[_UnmatchedBullet, bool]]]]:
    """Find, among the unclaimed new bullets in `free`, the successors that the known edits name.

    Each is looked up by its id first, and then by its text, since it may have moved. Return each old bullet with a list
    of (successor, whether that is sure).
    """
    keys = {key_in(successor) for fate in fates.values() for successor in fate.successors}
    waiting: dict[str, dict[str, _UnmatchedBullet]] = {}
    spots = [spot for spot, new in free.items() if new.key in keys and new.block.kind is Kind.ENTRY]
    for spot, entry in entries_at(diff.new, spots).items():
        waiting.setdefault(entry.key, {})[entry.id] = free[spot]
    found: dict[Spot, dict[str, tuple[_UnmatchedBullet, bool]]] = {}
    for exactly in (True, False):
        for spot, fate in fates.items():
            for successor, sure in fate.successors.items():
                duplicates = waiting.get(key_in(successor), {})
                name = successor if exactly else next(iter(duplicates), None)
                if name in duplicates and key_in(successor) not in found.get(spot, ()):
                    found.setdefault(spot, {})[key_in(successor)] = duplicates.pop(name), sure
    return [(old, list(found[old.spot].values())) for old in gone if old.spot in found]
