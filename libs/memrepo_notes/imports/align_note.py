"""Reshapes an imported note to match the drive's note at the same path, so that merging them doubles no line.

The two notes have no common base, so the merge can match their sections only by heading:

    the drive's    imported       imported, after `laid_out`
    # Memory       - Likes tea    # Memory
    - Uses vim     - [[tools]]    - Likes tea
                                  ## Index
                                  - [[tools]]
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from memrepo_notes.diff import outline
from memrepo_notes.files import MEMORY, links
from memrepo_notes.imports.removed_content import Part, lines_under
from memrepo_notes.markdown import HEADING, Block, Kind, Note, blocks, edit, metadata, plain


def laid_out(path: str, note: Note, ours: Note, is_known: Callable[[Part], bool]) -> Note:
    """Move what stands above the imported note's first heading under the title of `ours`.

    In MEMORY.md, links among those lines go into the index instead. Lines for which `is_known` is true stay in place.
    """
    top, *rest = note.sections
    title = ours.sections[edit.top_section(ours)].heading
    stay, under, listed = list[Block](), list[Block](), list[Block]()
    for block in top.body:
        is_link = path == MEMORY and block.is_bullet and _is_link(block)
        (stay if is_known(("", block.key, "")) else listed if is_link else under if title else stay).append(block)
    lacks_title = title and rest and rest[0].heading and rest[0].heading.level > 1
    if not (under or listed or lacks_title):
        return note
    content = [block for section in rest for block in (section.heading, *section.body) if block]
    if title and (under or lacks_title):
        under = [block._replace(gap=block.gap or ("" if at else note.eol)) for at, block in enumerate(under)]
        has_it = bool(content) and content[0].key == title.key
        content[: int(has_it)] = [title.with_eol(note.eol), *under]
    note = edit.compose(note, [*stay, *content])
    return indexed(note, listed) if listed else note


def _is_link(block: Block) -> bool:
    """Return whether the bullet starts with a link to a file."""
    is_listed = blocks.bullet("", block.raw, in_index=True).kind is Kind.LINK
    return is_listed and next(links.targets(MEMORY, block, ()), None) is not None


def indexed(note: Note, bullets: list[Block]) -> Note:
    """Return the note with these bullets appended to its index, which is added if it is missing."""
    note, number = edit.with_section(note, "Index")
    first, *rest = bullets
    note = edit.append(note, number, first.head[len(first.marker) :])
    if first.details:
        at = max(at for at, key in enumerate(note.sections[number].keys) if key == first.key)
        note = edit.put(note, number, at, note.sections[number].body[at].with_details(first.details))
    return edit.extend(note, {number: rest})


def new_content(ours: Note, note: Note) -> Note | None:
    """Return the note ready to be merged into `ours`, or None if `ours` already has all of it.

    A merge matches each heading only once, so under a repeated heading only the new blocks are kept.
    """
    held: dict[tuple[str, ...], dict[str, set[object]]] = {}
    for name, section in zip(outline(ours.sections), ours.sections, strict=True):
        own = held.setdefault(name, {})
        for block in section.body:
            own.setdefault(block.key, set()).update(_extras(block))
    if note.tail.strip() and plain(note.tail).strip() in plain(ours.tail):
        note = replace(note, tail="")
    is_new = plain(note.front) not in ("", plain(ours.front)) or bool(note.tail.strip())
    repeats: dict[tuple[int, int], Sequence[Block]] = {}
    seen = set()
    for number, (name, section) in enumerate(zip(outline(note.sections), note.sections, strict=True)):
        own = held.get(name, {})
        known = [at for at, block in enumerate(section.body) if block.key in own and _extras(block) <= own[block.key]]
        is_new |= name not in held or len(known) < len(section.body)
        if name in seen and name in held:
            repeats |= {(number, at): [] for at in (HEADING, *known)}
        seen.add(name)
    return (edit.rewrite(note, repeats) if repeats else note) if is_new else None


def _extras(block: Block) -> set[object]:
    """Return a bullet's metadata and nested lines: what it could add to another bullet with the same text."""
    if not block.is_bullet:
        return set()
    return {*(pair for pair in block.pairs if pair[0] != metadata.ADDED), *lines_under(block)}
