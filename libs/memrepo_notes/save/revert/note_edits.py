"""Replaces, removes and puts back bullets of one note, which is written once however many there are."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

from memrepo_notes.files import File, NoteEntry
from memrepo_notes.markdown import Block, Note, Section, edit

# How many bullets away a neighbour is looked for.
_NEAR = 50

Place = tuple[int, int]


class NoteEdits:
    def __init__(self, note: Note | None, former: File) -> None:
        """Without a `note`, one is made with the front matter and the title of `former`."""
        self._note = note or _emptied(former.note)
        self._replaced: dict[tuple[str | None, str], Block | None] = {}
        self._inserted: list[tuple[Block, str | None, File, int]] = []

    def replace(self, entry: NoteEntry, block: Block | None) -> None:
        old = entry.block
        self._replaced[entry.section, entry.key] = block and _like(old, block)._replace(gap=old.gap)

    def insert(self, block: Block, section: str | None, file: File, line: int) -> None:
        """Put a bullet back into a section, beside a neighbour that it had at this line of `file`."""
        self._inserted.append((block, section, file, line))

    def result(self) -> Note | None:
        note = self._note
        if note is None:
            return None
        numbers: dict[str | None, int] = {}
        for title in dict.fromkeys(title for _, title, _, _ in self._inserted):
            if title and all(section.title != title for section in note.sections):
                note = edit.with_section(note, title)[0]
        for number, section in enumerate(note.sections):
            numbers.setdefault(section.title, number)
        places = {
            (section.title, block.key): (number, at)
            for number, section in enumerate(note.sections)
            for at, block in enumerate(section.body)
            if block.is_bullet
        }
        rows = {places[name]: [block.with_eol(note.eol)] if block else [] for name, block in self._replaced.items()}
        above: dict[Place, list[Block]] = {}
        below: dict[Place, list[Block]] = {}
        last: dict[int, list[Block]] = {}
        bullets_of = cache(_bullets)
        for block, title, file, line in self._inserted:
            bullets = bullets_of(file)
            at = bisect_left(bullets, line, key=lambda bullet: bullet[0])
            for beside, near in ((below, bullets[max(at - _NEAR, 0) : at][::-1]), (above, bullets[at + 1 :][:_NEAR])):
                names = ((title, other.key) for _, section, other in near if section is bullets[at][1])
                if place := next(filter(None, map(places.get, names)), None):
                    beside.setdefault(place, []).append(block._replace(gap="").with_eol(note.eol))
                    break
            else:
                is_titled = title and title in numbers
                number = numbers[title] if is_titled else edit.section_for(note, title)[1]
                last.setdefault(number, []).append(block)
        for place in {*above, *below}:
            old = note.sections[place[0]].body[place[1]]
            blocks = [*above.get(place, ()), *rows.get(place, [old]), *below.get(place, ())]
            rows[place] = [block._replace(gap="" if at else old.gap) for at, block in enumerate(blocks)]
        note = edit.rewrite(note, rows)
        return edit.extend(note, last) if last else note


def _bullets(file: File) -> list[tuple[int, Section, Block]]:
    return [row for row in file.note.numbered() if row[2].is_bullet] if file.note else []


def _like(old: Block, new: Block) -> Block:
    return new.with_head(old.marker + new.head[len(new.marker) :])


def _emptied(note: Note | None) -> Note | None:
    if note is None:
        return None
    titles = [section.heading for section in note.sections[1:2] if section.heading and section.heading.level == 1]
    return edit.compose(replace(note, tail="", ends_bare=False), titles)
