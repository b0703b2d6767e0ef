"""Merge step 1: decides, across all files, what becomes of each bullet that the later side touched.

Takes: the diff from the base to ours, and the diff from the base to theirs.
Gives: `EntryVerdicts`, which say what replaces our bullets and what is brought in of theirs. No file is changed yet.

    base         ours         theirs        verdict
    - Uses npm   - Uses npm   - Uses pnpm   theirs replaces ours
    - Uses npm   - Uses bun   - Uses pnpm   both stay, side by side, with a conflict
    - Uses npm   (removed)    - Uses pnpm   the edit stays, with a conflict
    - Uses npm   (forgotten)  - Uses pnpm   it is gone, with a conflict
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from memrepo_notes.diff import Diff, EntryOutcome, Successor
from memrepo_notes.files import Spot, block_at, is_markdown, links
from memrepo_notes.markdown import Block, Kind, metadata
from memrepo_notes.merge import nested_lines
from memrepo_notes.remarks import Leftover, Remark, conflict, leftover
from memrepo_notes.text import merge_text

_BOTH_EDITED = "An entry was edited in two ways at once. Both versions are kept, side by side."
_REMOVED_AND_EDITED = "An entry was removed by one writer and edited by another. The edit is kept."
_FORGOTTEN_AND_EDITED = "An entry was forgotten by one writer and edited by another. It is gone, with the edit."
_BLOCKED = "An entry was left out, since it was removed after the base of this save. To teach it again, remember it."


@dataclass(frozen=True)
class MergeRules:
    """What the steps of one merge need to know beyond the files, and the tests on bullets that depend on it."""

    is_blocked: Callable[[str, str], bool]  # given a key and a path: whether we removed that entry since the base
    our_sources: Callable[[str], tuple[str, ...]]  # given a key: the sources of an entry whose line names none
    their_source: str | None
    relinked: set[str]  # new keys of entries whose links were updated after a move
    is_undo: bool  # in an undo, what we removed stays removed, our edits win, and nothing is restored twice

    def edited(self, old: Block, new: Block) -> bool:
        """Return whether the bullet's text or its nested lines changed."""
        return self.reworded(old, new) or old.details != new.details

    def reworded(self, old: Block, new: Block) -> bool:
        """Return whether the text changed. New metadata, a new marker or an updated link does not count."""
        only_relinked = new.key in self.relinked and links.without_links(old.text) == links.without_links(new.text)
        return old.key != new.key and not only_relinked

    def fold(self, ours: Block, theirs: Block, old_details: str = "") -> Block:
        """Combine two bullets that say the same into one, with the sources, metadata and nested lines of both."""
        known, more = metadata.sources(ours.pairs), metadata.sources(theirs.pairs)
        if known or more:
            more = more or ((self.their_source,) if self.their_source else ())
            ours = ours.with_sources((() if known else self.our_sources(ours.key)) + more)
        ours = ours.with_other_pairs(metadata.merge((), ours.pairs, theirs.pairs)[0])
        details = nested_lines.joined(ours.details, theirs.details, old_details)
        return ours if details == ours.details else ours.with_details(details)


@dataclass
class EntryVerdicts:
    """What becomes of the bullets of both sides. An empty list of blocks drops a bullet."""

    replace: dict[Spot, list[Block]] = field(default_factory=dict)  # by spot in ours: what replaces that bullet
    carry: dict[Spot, list[Block]] = field(default_factory=dict)  # by spot in theirs: what is brought in for it
    anchors: dict[Spot, int] = field(default_factory=dict)  # by spot in theirs: base position of an in-place edit
    conflicts: list[Remark] = field(default_factory=list)
    is_undo: bool = False

    def report(self, spot: Spot, block: Block, detail: str) -> None:
        """Record a conflict about this block, unless it is only a link of the index. An undo gives way instead."""
        if block.kind is Kind.ENTRY and self.is_undo:
            code: Leftover = "removed_since" if detail in (_BLOCKED, _FORGOTTEN_AND_EDITED) else "edited_since"
            self.conflicts.append(leftover(code, spot.path, block.key))
        elif block.kind is Kind.ENTRY:
            self.conflicts.append(conflict(spot.path, detail, block.key))
        elif self.is_undo and detail == _BOTH_EDITED:
            self.conflicts.append(leftover("edited_since", spot.path))


def decide_entries(our: Diff, their: Diff, rules: MergeRules) -> EntryVerdicts:
    """Return the verdicts for every bullet that they added, edited, moved or removed."""
    verdicts = EntryVerdicts(is_undo=rules.is_undo)

    def admit(spot: Spot, old_key: str | None = None) -> bool:
        block = block_at(their.new, spot)
        blocked = block.key != old_key and rules.is_blocked(block.key, spot.path)
        verdicts.carry[spot] = [] if blocked else [block]
        if blocked:
            verdicts.report(spot, block, _BLOCKED)
        return not blocked

    back = {block_at(our.new, spot).key for spot in our.added} if rules.is_undo else set()
    only_theirs = {pair.new for pair in their.files if pair.old is None and pair.new not in our.new}
    for spot in their.added:
        if admit(spot) and (block := block_at(their.new, spot)).key in back and block.kind is Kind.ENTRY:
            verdicts.carry[spot] = []
        elif verdicts.carry[spot] and spot.path in only_theirs:
            # Such a note is taken as it is, so its blocks, which may be those of a whole drive, need not be held.
            del verdicts.carry[spot]
    # A note that either side has made into another kind of file is merged by line.
    no_longer_notes = {old for side in (our, their) for old, new in side.moves.items() if not is_markdown(new)}
    for spot, outcome in their.outcomes.items():
        if spot.path in no_longer_notes:
            continue
        old = block_at(their.old, spot)
        verdicts.anchors.update(
            {successor.spot: spot.position for successor in outcome.successors if successor.in_place}
        )
        theirs = outcome._replace(
            successors=tuple(successor for successor in outcome.successors if admit(successor.spot, old.key))
        )
        ours = our.outcome_of(spot)
        if not theirs.successors:
            _merge_with_removal(verdicts, verdicts.replace, old, our, ours, rules, theirs.forgotten)
        elif not ours.successors:
            _merge_with_removal(verdicts, verdicts.carry, old, their, theirs, rules, ours.forgotten or rules.is_undo)
        else:
            _merge_both(verdicts, old, our, ours, their, theirs.successors[0], rules)
    return verdicts


def _merge_with_removal(
    verdicts: EntryVerdicts,
    replacements: dict[Spot, list[Block]],
    old: Block,
    side: Diff,
    outcome: EntryOutcome,
    rules: MergeRules,
    forgotten: bool,
) -> None:
    """Decide on a bullet that one side removed, given its `outcome` on the other `side`.

    The bullet goes unless that side edited it. If it was forgotten, a sure edit goes too. Drops are recorded in
    `replacements`.
    """
    for successor in outcome.successors:
        block = block_at(side.new, successor.spot)
        edited = rules.edited(old, block)
        gone = not edited or (forgotten and successor.sure)
        if gone:
            replacements[successor.spot] = []
        if edited:
            verdicts.report(successor.spot, block, _FORGOTTEN_AND_EDITED if gone else _REMOVED_AND_EDITED)


def _merge_both(
    verdicts: EntryVerdicts,
    old: Block,
    our: Diff,
    outcome: EntryOutcome,
    their: Diff,
    successor: Successor,
    rules: MergeRules,
) -> None:
    """Decide on a bullet that both sides still have: combine the two versions, and choose whose place it takes.

    Their place wins if they moved it, unless they only moved it within a section that we took it out of.
    """
    theirs = block_at(their.new, successor.spot)
    partner = next(
        (ours for ours in outcome.successors if block_at(our.new, ours.spot).key == theirs.key), outcome.successors[-1]
    )
    ours = block_at(our.new, partner.spot)
    result, clash = _combine(old, ours, theirs, rules, sure=successor.sure and partner.sure)
    if successor.in_place or (successor.in_section and not partner.in_section):
        del verdicts.carry[successor.spot]
        spot, gap, replacements = partner.spot, ours.gap, verdicts.replace
    else:
        verdicts.replace[partner.spot] = []
        spot, gap, replacements = successor.spot, theirs.gap, verdicts.carry
    replacements[spot] = [result[0]._replace(gap=gap), *(block._replace(gap="") for block in result[1:])]
    if clash:
        verdicts.report(spot, result[-1], _BOTH_EDITED)


def _combine(old: Block, ours: Block, theirs: Block, rules: MergeRules, *, sure: bool) -> tuple[list[Block], bool]:
    """Merge two versions of a bullet. Return one bullet, or both if they cannot be merged, and whether they conflict.

    The first line and the nested lines are merged separately, so that one side may reword and the other add a detail.
    """
    if ours.raw == old.raw:
        return [theirs], False
    reworded_apart = ours.key != theirs.key and rules.reworded(old, ours) and rules.reworded(old, theirs)
    if reworded_apart or (
        not sure and ours.key != theirs.key and rules.edited(old, ours) and rules.edited(old, theirs)
    ):
        return [ours] if rules.is_undo else [ours, theirs], True
    details = merge_text(old.details, ours.details, theirs.details)
    both = rules.fold(ours, theirs, old.details)
    if ours.key != theirs.key:
        line = theirs if ours.key == old.key or rules.reworded(old, theirs) else ours
    elif old.head in (ours.head, theirs.head):
        line = theirs if ours.head == old.head else ours
    else:
        line = both
    # Lines that both sides only added are no conflict.
    clash = details is None and not (ours.details.startswith(old.details) and theirs.details.startswith(old.details))
    pairs, pairs_clash = metadata.merge(old.pairs, ours.pairs, theirs.pairs)
    if rules.is_undo and clash:
        details = ours.details
    if rules.is_undo and pairs_clash:
        pairs = tuple(pair for pair in ours.pairs if pair[0] not in metadata.STAMP)
    return [
        line.with_other_pairs(pairs).with_details(both.details if details is None else details)
    ], clash or pairs_clash
