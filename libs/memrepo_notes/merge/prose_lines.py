"""Merges the blocks of a note that are not bullets, for step 3.

Takes: the note in the base, in ours and in theirs.
Gives: `ProseVerdicts`, or raises `ProseConflict` if both sides changed the same line in different ways.

Lines are matched across all sections, so an edit follows a line that the other side has put under a new heading:

    base        ours        theirs      merged
    Port 80.    Port 81.    ## Ports    ## Ports
                            Port 80.    Port 81.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from memrepo_notes.diff import SectionPair
from memrepo_notes.markdown import Block, Kind, Note, parse, prose
from memrepo_notes.text import merge_text, new_position

Place = tuple[int, int]  # a section and a position in it


class ProseConflict(Exception):
    """Both sides changed the same prose in different ways."""


class Side(NamedTuple):
    """One side's version of a note."""

    path: str
    note: Note
    sections: list[SectionPair]  # its sections, matched with those of the base

    def block(self, place: Place) -> Block:
        return self.note.sections[place[0]].body[place[1]]


@dataclass
class ProseVerdicts:
    """What becomes of the prose of both sides. New prose of theirs that is not listed is brought in as it is."""

    replace: dict[Place, list[Block]] = field(default_factory=dict)  # what replaces each of our blocks
    carry: dict[Place, list[Block]] = field(default_factory=dict)  # what is brought in instead of a block of theirs
    present: dict[Place, Place] = field(default_factory=dict)  # from their block to ours that already says the same


class _Change(NamedTuple):
    """What one side did to a block of the base's prose."""

    places: list[Place]  # where its replacement stands; lines that were replaced together share one list
    moved: bool = False


def decide_prose(base: Note, ours: Side, theirs: Side) -> ProseVerdicts:
    """Return the verdicts for all prose of the base that they edited, moved or removed."""
    verdicts = ProseVerdicts()
    mine = _changes(base, ours)
    pairs = {pair.old: pair for pair in ours.sections}
    done = set()
    for place, other in _changes(base, theirs).items():
        own = mine.get(place)
        if own is None:
            pair = pairs[place[0]]
            verdicts.replace[pair.new or 0, new_position(pair.hunks, place[1])] = []
        elif (id(own.places), id(other.places)) not in done:
            done.add((id(own.places), id(other.places)))
            _merge_both(verdicts, base.sections[place[0]].body[place[1]], ours, own, theirs, other)
    return verdicts


def _merge_both(verdicts: ProseVerdicts, old: Block, ours: Side, own: _Change, theirs: Side, other: _Change) -> None:
    """Decide on a block that both sides changed. Raise `ProseConflict` unless the changes fit together."""
    mine, others = [ours.block(at) for at in own.places], [theirs.block(at) for at in other.places]
    if [block.key for block in mine] == [block.key for block in others]:
        verdicts.present.update(zip(other.places, own.places, strict=True))
    elif other.moved:
        _swap(verdicts.carry, other.places[0], others[0], verdicts.replace, own.places, mine)
    elif own.moved:
        _swap(verdicts.replace, own.places[0], mine[0], verdicts.carry, other.places, others)
    elif len(mine) == len(others) == 1 and old.kind is Kind.CODE:
        verdicts.replace[own.places[0]] = [_merge_code(old, mine[0], others[0])]
        verdicts.present[other.places[0]] = own.places[0]
    else:
        raise ProseConflict


def _swap(
    target: dict[Place, list[Block]],
    to: Place,
    moved: Block,
    source: dict[Place, list[Block]],
    places: list[Place],
    new: list[Block],
) -> None:
    """Put one side's edit of a line at the place to which the other side moved that line.

    `new` is the edit, which stands at `places` and is dropped there through `source`. It replaces `moved`, which stands
    at `to`, through `target`.
    """
    taken = bool(places) and places[0] in source
    target[to] = [] if taken or not new else [new[0]._replace(gap=moved.gap), *new[1:]]
    source.update({place: [] for place in places})


def _changes(base: Note, side: Side) -> dict[Place, _Change]:
    """Return what the side did to each block of the base's prose that it edited, moved or removed."""
    hunks = []
    arrivals: dict[str, list[Place]] = {}
    for pair in side.sections:
        for hunk in pair.hunks:
            gone = [(pair.old or 0, at) for at in range(hunk.start, hunk.stop)]
            made = [(pair.new or 0, at) for at in range(hunk.new_start, hunk.new_stop)]
            gone = [(number, at) for number, at in gone if not base.sections[number].body[at].is_bullet]
            made = [place for place in made if not side.block(place).is_bullet]
            hunks.append((gone, made))
    for place in reversed([place for _, made in hunks for place in made]):
        # Lines without words, such as rules and table borders, are too alike to count as moved.
        if any(char.isalnum() for char in side.block(place).key):
            arrivals.setdefault(side.block(place).key, []).append(place)
    changes = {}
    for number, at in (place for gone, _ in hunks for place in gone):
        if duplicates := arrivals.get(base.sections[number].keys[at]):
            changes[number, at] = _Change([duplicates.pop()], moved=True)
    arrived = {change.places[0] for change in changes.values()}
    for gone, made in hunks:
        gone, made = [at for at in gone if at not in changes], [at for at in made if at not in arrived]
        changes.update({at: _Change([made[nth]] if len(gone) == len(made) else made) for nth, at in enumerate(gone)})
    return changes


def _merge_code(old: Block, ours: Block, theirs: Block) -> Block:
    """Merge two edits of one code fence line by line, or raise `ProseConflict`."""
    merged = merge_text(old.key, ours.key, theirs.key)
    # Two sound edits can add up to a fence that ends early, or never.
    if merged is None or parse(merged).sections[0].keys != (merged,):
        raise ProseConflict
    return prose(ours.gap, merged, Kind.CODE)
