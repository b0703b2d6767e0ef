"""What became of each bullet between two revisions. Cards, tombstones and the merge all start from this."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memrepo_notes.align import kept, new_position
from memrepo_notes.blocks import Block, plain
from memrepo_notes.files import Files, Spot, changed_paths, note_at
from memrepo_notes.intent import Intent
from memrepo_notes.lazy import lazy
from memrepo_notes.pairing import FilePair, SectionPair, pair_files
from memrepo_notes.words import likeness, words

# How many lines ahead the edit of a line is looked for.
_REACH = 50


class Heir(NamedTuple):
    spot: Spot
    in_place: bool
    in_section: bool
    sure: bool = True  # false where other words stand in its place, which may be an edit or a new entry


class Step(NamedTuple):
    """A bullet that was edited, moved or removed."""

    heirs: tuple[Heir, ...]
    forgotten: bool = False


@dataclass
class Diff:
    old: Files
    new: Files
    files: list[FilePair]
    steps: dict[Spot, Step]
    added: list[Spot]

    @property
    def moves(self) -> dict[str, str]:
        return {pair.old: pair.new for pair in self.files if pair.old and pair.new and pair.old != pair.new}

    @lazy
    def by_old_path(self) -> dict[str, FilePair]:
        return {pair.old: pair for pair in self.files if pair.old}

    @lazy
    def _by_old_section(self) -> dict[tuple[str | None, int | None], SectionPair]:
        return {(pair.old, section.old): section for pair in self.files for section in pair.sections}

    def step_of(self, spot: Spot) -> Step:
        """Also for a bullet that was left alone, which is its own heir."""
        if spot in self.steps:
            return self.steps[spot]
        if pair := self.by_old_path.get(spot.path):
            section = self._by_old_section[spot.path, spot.section]
            assert pair.new is not None
            assert section.new is not None
            spot = Spot(pair.new, section.new, new_position(section.slots, spot.position))
        return Step((Heir(spot, True, True),))


class _Loose(NamedTuple):
    """A bullet that is on one side only of a slot."""

    spot: Spot
    block: Block
    where: tuple[int, int, int]  # the number of its pair of files, pair of sections and slot


def compare(old: Files, new: Files, intent: Intent, paths: Collection[str] | None = None) -> Diff:
    """`paths`, where the caller knows them, are those that differ."""
    diff = Diff(old, new, pair_files(old, new, changed_paths(old, new) if paths is None else paths, intent), {}, [])
    gone, made = _loose_bullets(diff)
    if gone:
        made = _explain(diff, gone, made, intent)
    diff.added = [bullet.spot for bullet in made]
    return diff


def _loose_bullets(diff: Diff) -> tuple[list[_Loose], list[_Loose]]:
    gone: list[_Loose] = []
    made: list[_Loose] = []
    for file, pair in enumerate(diff.files):
        before, after = note_at(diff.old, pair.old), note_at(diff.new, pair.new)
        for section, (was, now, slots, window, _) in enumerate(pair.sections):
            old = before.sections[was].body if before and was is not None else ()
            new = after.sections[now].body if after and now is not None else ()
            old_place, new_place = (pair.old or "", was or 0), (pair.new or "", now or 0)
            for number, slot in enumerate(slots):
                where = (file, section, number)
                for loose, place, body, start, stop in (
                    (gone, old_place, old, slot.start, slot.stop),
                    (made, new_place, new, slot.new_start, slot.new_stop),
                ):
                    loose += [
                        _Loose(Spot(*place, at), body[at], where) for at in range(start, stop) if body[at].is_bullet
                    ]
            for at, to in kept(slots, window[1], window[0]):
                if old[at].is_bullet and old[at].raw != new[to].raw and plain(old[at].raw) != plain(new[to].raw):
                    diff.steps[Spot(*old_place, at)] = Step((Heir(Spot(*new_place, to), True, True),))
    return gone, made


def _explain(diff: Diff, gone: list[_Loose], made: list[_Loose], intent: Intent) -> list[_Loose]:
    """Gives every bullet that is gone its step, and returns the new bullets that are nobody's heir."""
    free = {bullet.spot: bullet for bullet in made}

    def inherit(old: _Loose, new: _Loose, sure: bool = True) -> Heir:
        del free[new.spot]
        in_place = old.where == new.where and old.block.key != new.block.key
        return Heir(new.spot, in_place, old.where[:2] == new.where[:2], sure)

    # The same text in the same section, then in the same file, then anywhere.
    for depth in (2, 1, 0):
        waiting: dict[tuple[object, ...], deque[_Loose]] = {}
        for new in free.values():
            waiting.setdefault((new.block.key, *new.where[:depth]), deque()).append(new)
        for old in gone:
            if twins := waiting.get((old.block.key, *old.where[:depth])):
                diff.steps[old.spot] = Step((inherit(old, twins.popleft()),))
        gone = [old for old in gone if old.spot not in diff.steps]

    by_key: dict[str, list[_Loose]] = {}
    for new in free.values():
        by_key.setdefault(new.block.key, []).append(new)
    unknown: dict[tuple[int, int, int], tuple[list[_Loose], list[_Loose]]] = {}
    for old in gone:
        fate = intent.fate(old.block.key)
        if fate is None:
            unknown.setdefault(old.where, ([], []))[0].append(old)
            diff.steps[old.spot] = Step(())
            continue
        heirs = []
        for key, sure in fate.heirs.items():
            if twins_ := [new for new in by_key.get(key, ()) if new.spot in free]:
                heirs.append(inherit(old, min(twins_, key=lambda new: new.where[:2] != old.where[:2]), sure))
        diff.steps[old.spot] = Step(tuple(heirs), fate.forgotten and not any(heir.sure for heir in heirs))

    for new in free.values():
        if new.where in unknown and new.block.key not in intent.taught:
            unknown[new.where][1].append(new)
    for olds, news in unknown.values():
        for old, new, sure in _guess_edits(olds, news):
            diff.steps[old.spot] = Step((inherit(old, new, sure),))
    return list(free.values())


def _guess_edits(olds: list[_Loose], news: list[_Loose]) -> Iterator[tuple[_Loose, _Loose, bool]]:
    """Pairs lines of one slot, the most alike first. Lines that share too little are paired only by their order."""
    old_words = [frozenset(words(old.block.text)) for old in olds] if news else []
    new_words = [frozenset(words(new.block.text)) for new in news]
    scores = []
    for at, before in enumerate(old_words):
        near = at * len(news) // len(olds)
        for to in range(max(0, near - _REACH), min(len(news), near + _REACH)):
            score = likeness(before, new_words[to])
            if score >= 0.5 or (score >= 0.3 and before <= new_words[to]):
                scores.append((-score, abs(at - to), at, to))
    old_left, new_left = dict(enumerate(olds)), dict(enumerate(news))
    for _, _, at, to in sorted(scores):
        if at in old_left and to in new_left:
            yield old_left.pop(at), new_left.pop(to), True
    if len(old_left) == len(new_left):
        for old, new in zip(old_left.values(), new_left.values(), strict=True):
            yield old, new, False
