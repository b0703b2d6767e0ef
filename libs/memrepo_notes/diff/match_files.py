"""Matches the files of two revisions, following renames, and then the sections of each pair of notes."""

from collections import Counter, deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

from memrepo_notes.diff.tombstones import KnownEdits
from memrepo_notes.files import MEMORY, Files, note_at
from memrepo_notes.markdown import Kind, Note, Section
from memrepo_notes.text import Hunk, common_ends, hunks, kept

# A line that is in more of the new files than this says little about where a file went.
_MAX_HOLDERS = 8


class SectionPair(NamedTuple):
    """A section's number in the old and in the new note, with its changes. None means that it is absent there."""

    old: int | None
    new: int | None
    hunks: list[Hunk]  # where the keys of the blocks differ
    window: tuple[int, int]  # the range of old positions outside which every block is byte for byte the same
    reordered: bool = False


class FilePair(NamedTuple):
    """A file's path in the old and in the new revision. None means that it is absent there."""

    old: str | None
    new: str | None
    sections: list[SectionPair]


def pair_files(old: Files, new: Files, paths: Collection[str], edits: KnownEdits) -> list[FilePair]:
    """Return a pair for each file that was added, changed, moved or deleted. `paths` must include all of them."""
    moves = find_moves(old, new, paths, edits)
    arrived = set(moves.values())
    pairs: list[tuple[str | None, str | None]] = list(moves.items())
    for path in sorted(paths):
        before = path if path in old and path not in moves else None
        after = path if path in new and path not in arrived else None
        if before or after:
            pairs.append((before, after))
    return [FilePair(was, now, pair_sections(note_at(old, was), note_at(new, now))) for was, now in pairs]


def find_moves(old: Files, new: Files, paths: Collection[str], edits: KnownEdits) -> dict[str, str]:
    """Return {old path: new path} for the files that moved.

    Known moves are taken as given. Unless the edits are complete, a deleted file also counts as moved to a new file
    that has at least half of its content.
    """
    moves = {was: now for was, now in edits.moves.items() if was != now and was in old and now in new}
    moves = {was: now for now, was in {now: was for was, now in moves.items()}.items()}
    if edits.complete:
        return moves
    gone = sorted(path for path in paths if path not in new and path not in moves and path != MEMORY)
    made = sorted(set(paths) - old.keys() - set(moves.values())) if gone else []
    # By hash, and only for what was deleted, so that this stays small when a write brings a whole drive.
    holders: dict[int, tuple[str, ...]] = {hash(piece): () for was in gone if made for piece in _content(old, was)}
    sizes = {}
    for path in made:
        sizes[path] = len(content := _content(new, path))
        for piece in holders.keys() & map(hash, content):
            holders[piece] = (*holders[piece], path)[:_MAX_HOLDERS]
    for was in gone if made else ():
        content = _content(old, was)
        shared = Counter(path for piece in content for path in holders[hash(piece)] if path in sizes)
        for now, count in shared.most_common(1):
            if count * 2 >= len(content) and count * 3 >= sizes[now]:
                moves[was] = now
                del sizes[now]
    return moves


def _content(files: Files, path: str) -> set[object]:
    """Return what identifies a file after a move: the keys of its entries, or else its lines."""
    note = note_at(files, path)
    keys: set[object] = {block.key for _, _, block in note.numbered() if block.kind is Kind.ENTRY} if note else set()
    return keys or {line.strip() for line in files[path].data.split(b"\n") if line.strip()}


def pair_sections(old: Note | None, new: Note | None) -> list[SectionPair]:
    """Match the sections of two versions of a note: by their headings, and renamed ones by their content.

    The pairs come in the new note's order, followed by the sections that were removed.
    """
    before, after = old.sections if old else (), new.sections if new else ()
    if [section.key for section in before] == [section.key for section in after]:
        return [_pair(before, at, after, at, False) for at in range(len(after))]
    names = outline(before), outline(after)
    differences = hunks(*names)
    origin = {now: was for was, now in kept(differences, len(before))}
    reordered = set()
    for old_names, new_names in (names, ([(s.key,) for s in before], [(s.key,) for s in after])):
        taken = set(origin.values())
        left: dict[tuple[str, ...], deque[tuple[int, Hunk]]] = {}
        for hunk in differences:
            for was in (was for was in range(hunk.start, hunk.stop) if was not in taken):
                left.setdefault(old_names[was], deque()).append((was, hunk))
        for hunk in differences:
            for now in range(hunk.new_start, hunk.new_stop):
                if now not in origin and left.get(new_names[now]):
                    origin[now], came_from = left[new_names[now]].popleft()
                    if came_from != hunk:
                        reordered.add(now)
    taken = set(origin.values())
    for hunk in differences:
        gone = [was for was in range(hunk.start, hunk.stop) if was not in taken]
        made = [now for now in range(hunk.new_start, hunk.new_stop) if now not in origin]
        origin.update(_renamed(before, gone, after, made))
    taken = set(origin.values())
    return [
        *(_pair(before, origin.get(now), after, now, now in reordered) for now in range(len(after))),
        *(_pair(before, was, after, None, False) for was in range(len(before)) if was not in taken),
    ]


def outline(sections: tuple[Section, ...]) -> list[tuple[str, ...]]:
    """Return each section's path of heading keys, such as ("#tools", "#editor"). The note's title is no parent."""
    names = []
    above: list[tuple[int, str]] = []
    for section in sections:
        level = section.heading.level if section.heading else 0
        above = [parent for parent in above if 1 < parent[0] < level] + [(level, section.key)]
        names.append(tuple(key for _, key in above))
    return names


def _renamed(
    before: tuple[Section, ...], gone: list[int], after: tuple[Section, ...], made: list[int]
) -> Iterable[tuple[int, int]]:
    """Yield (new number, old number) for the sections whose heading changed but whose blocks show them to match."""
    if len(gone) == len(made) == 1 and not before[gone[0]].body:
        yield made[0], gone[0]
        return
    holder = {key: was for was in gone for key in before[was].keys}
    free = set(gone)
    for now in made:
        shared = Counter(holder[key] for key in after[now].keys if holder.get(key) in free)
        for was, _ in shared.most_common(1):
            free.remove(was)
            yield now, was


def _pair(
    before: tuple[Section, ...], was: int | None, after: tuple[Section, ...], now: int | None, reordered: bool
) -> SectionPair:
    old, old_keys = ((), ()) if was is None else (before[was].body, before[was].keys)
    new, new_keys = ((), ()) if now is None else (after[now].body, after[now].keys)
    if old is new:
        return SectionPair(was, now, [], (0, 0), reordered)
    head, tail = common_ends(old, new)
    differences = hunks(old_keys[head : len(old) - tail], new_keys[head : len(new) - tail], head)
    return SectionPair(was, now, differences, (head, len(old) - tail), reordered)
