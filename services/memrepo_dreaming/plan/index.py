"""Keeps the links true: each leads to a file, and each note can be reached from MEMORY.md."""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress

from memrepo_dreaming.plan.checks import InvalidAction
from memrepo_dreaming.plan.items import is_preference
from memrepo_dreaming.plan.plan import Plan, Rationale, mark_of
from memrepo_dreaming.rules import Reason
from memrepo_notes.files import MEMORY, Files, is_markdown, links, note_at
from memrepo_notes.markdown import HEADING, Block, Kind, plain
from memrepo_notes.projects import is_archived
from memrepo_notes.save import Ref, Step, block_hashes

MORE = "more-index.md"  # takes the links that the index has no room for
INDEX = "Index"


def lines_of(files: Files, path: str) -> Iterator[tuple[Ref, Block]]:
    """Yield every block of a note but its headings."""
    note = note_at(files, path)
    for (number, position), mark in block_hashes(note).items() if note else ():
        if note and position != HEADING:
            yield Ref(path, mark), note.sections[number].body[position]


def index_of(files: Files, path: str) -> Iterator[tuple[Ref, Block, set[str]]]:
    """Yield the lines of a note's index, each with the paths that it links to."""
    note = note_at(files, path)
    for ref, block in lines_of(files, path) if note and any(section.in_index for section in note.sections) else ():
        if block.kind is Kind.LINK:
            yield ref, block, set(links.targets(path, block, files))


def index_lines_for(plan: Plan, path: str) -> list[tuple[Ref, Block]]:
    """Return the lines of the drive's index that link to this note and to no other."""
    return plan.derived(_index_by_target).get(path, [])


def _index_by_target(files: Files) -> dict[str, list[tuple[Ref, Block]]]:
    lines: dict[str, list[tuple[Ref, Block]]] = {}
    for ref, block, targets in (*index_of(files, MEMORY), *index_of(files, MORE)):
        if len(targets) == 1:
            lines.setdefault(targets.pop(), []).append((ref, block))
    return lines


def reachable(files: Files, starts: Iterable[str], *, by_index: bool = True) -> set[str]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        new = set(_targets(files, waiting.pop(), by_index=by_index)) - found
        found |= new
        waiting += new
    return found


def repair_links(plan: Plan) -> None:
    """Point a link that leads nowhere at the one file of that name, which was moved by hand."""
    files = plan.files
    by_name: dict[str, list[str]] = {}
    for path in files:
        by_name.setdefault(_name(path), []).append(path)
    missing = {target for path in files for target in _targets(files, path) if target not in files}
    moves = {
        target: found[0]
        for target in missing
        if len(found := by_name.get(_name(target), [])) == 1 and _is_same_file(target, found[0])
    }
    for path, changed in sorted(links.follow(files, moves).items()) if moves else ():
        items = {item.ref: item for item in plan.items(path)}
        for (ref, old), (_, new) in zip(lines_of(files, path), lines_of({path: changed}, path), strict=True):
            if old.is_bullet and old.raw != new.raw:
                before = [items[ref]] if ref in items else []
                why = Rationale(Reason("The link led nowhere, and one file has that name.", "link_repaired"))
                step = Step(keep=ref, lines=plain(new.raw))
                with suppress(InvalidAction):
                    plan.take("index", why, step, [mark_of("relink", old.key)], before, [(path, new.text)], lost=0)


def drop_dead_links(plan: Plan) -> None:
    """Remove index lines that lead nowhere or are doubled, unless a line's description may be a rule."""
    for path in sorted(path for path in plan.files if not is_archived(path)):
        seen: set[tuple[str, str]] = set()
        for ref, block, targets in index_of(plan.files, path):
            if len(targets) != 1 or block.details or is_preference(links.without_links(block.text).strip(" :-–—")):
                continue
            target = targets.pop()
            is_bare = block.text == links.link_to(target)
            with suppress(InvalidAction):
                if target not in plan.files and is_markdown(target):
                    sentence = f"The index linked to '{target}', which does not exist: {block.text}"
                    why = Rationale(Reason(sentence, "dead_link", path=target, text=block.text))
                    step = Step(remove=(ref,), missing=target)
                    plan.take("index", why, step, [mark_of("unlink", target)], lost=int(not is_bare))
                elif (target, block.key) in seen:
                    why = Rationale(Reason(f"The index linked to '{target}' twice.", "linked_twice", path=target))
                    plan.take("index", why, Step(remove=(ref,)), [mark_of("unlink", target)])
            seen.add((target, block.key))


def link_orphans(plan: Plan) -> None:
    files = plan.files
    if note_at(files, MEMORY) is None:
        return
    room = index_room(plan)
    for path in sorted(files.keys() - reachable(files, [MEMORY]), key=lambda path: (path != MORE, path)):
        if is_markdown(path) and not is_archived(path) and not any(name.startswith(".") for name in path.split("/")):
            room -= len(links.link_to(path).encode()) + 3
            with suppress(InvalidAction):
                to, section = (None, None) if room >= 0 or path == MORE else plan.place(MORE, INDEX)
                step = Step(link=path, to=to, section=section)
                why = Rationale(Reason(f"Nothing linked to '{path}'.", "unlinked", path=path))
                plan.take("index", why, step, [mark_of("link", path)])


def index_room(plan: Plan) -> int:
    """Return how many more bytes the index may take. It may have half of what a session loads."""
    used = sum(len(block.raw.encode()) for _, block, _ in index_of(plan.files, MEMORY))
    return plan.inputs.limits.context_bytes // 2 - used


def _targets(files: Files, path: str, *, by_index: bool = True) -> Iterator[str]:
    note = note_at(files, path)
    for section in note.sections if note and links.may_hold(note.text) else ():
        for block in filter(None, (section.heading, *section.body)):
            if by_index or block.kind is not Kind.LINK:
                yield from links.targets(path, block, files)


def _name(path: str) -> str:
    return posixpath.basename(path).casefold()


def _is_same_file(missing: str, found: str) -> bool:
    """Whether one path ends with the other. `clients/acme/notes` is not `clients/initech/notes`."""
    one, other = sorted((f"/{missing.casefold()}", f"/{found.casefold()}"), key=len)
    return other.endswith(one)
