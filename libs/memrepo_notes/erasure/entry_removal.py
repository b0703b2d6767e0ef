"""Takes an erased entry out of one version of a file, with its own lines and its copies, and changes no other entry."""

import re
from collections.abc import Collection, Container, Iterator

from memrepo_notes.erasure.entry_copies import EntryCopies
from memrepo_notes.erasure.entry_quotes import EntryQuotes
from memrepo_notes.erasure.lineage import Place, places_in
from memrepo_notes.erasure.owned_lines import end_of_bullet
from memrepo_notes.files import MEMORY, File, is_markdown, links
from memrepo_notes.markdown import STARTS_WITH_LINK, Block, Kind, Note, edit, parse
from memrepo_notes.text import content, encoding, normalised

# What no Unicode form or escape changes: printable ASCII but for a bracket and a backslash.
_PLAIN_RUN = re.compile(r"[ -Z\]-~]+")


class EntryRemover:
    def __init__(
        self,
        wordings: Collection[str],
        keys: Collection[str],
        paths: Collection[str],
        quotes: EntryQuotes,
        copies: EntryCopies,
    ) -> None:
        """`quotes` finds the entry in the descriptions of the index. `paths` are the notes in which it has stood."""
        self._paths = paths
        self._keys = keys
        self._quotes = quotes
        self._copies = copies
        # Every spelling of a wording holds its longest plain run, so most versions of most notes need no parsing.
        runs = (_PLAIN_RUN.findall(normalised("NFC", wording)) for wording in wordings)
        anchors = {r"\s+".join(map(re.escape, max(own, key=len, default="").split())) for own in runs}
        self._anchor = re.compile("|".join(anchors))
        self._last: dict[str, File] = {}
        self.index_keys: set[str] = set()  # of the lines of the index that lost their description

    def without(self, path: str, data: bytes, spared: Container[Place]) -> tuple[bytes, list[str]]:
        """Return the file without the entry, and the lines that went. An entry at a `spared` place is another one."""
        decoded = encoding.decode(data) if is_markdown(path) else None
        if decoded is None or not (path == MEMORY or self._anchor.search(decoded[0])):
            return data, []
        file = self._last[path] = File(data, like=self._last.get(path))
        note = file.note
        assert note is not None
        replacements: dict[tuple[int, int], list[Block]] = {}
        lines: list[str] = []
        for place, (_, number, position) in places_in(path, note, self._keys):
            body = note.sections[number].body
            for at in range(position, end_of_bullet(body, position)) if place not in spared else ():
                replacements[number, at] = []
                lines += body[at].raw.splitlines()
        if path == MEMORY:
            lines += self._cut_descriptions(note, replacements)
        # One block at a time, last first: rewriting the note would parse all of it again, for each of its versions.
        for (number, at), blocks in sorted(replacements.items(), reverse=True):
            note = edit.put(note, number, at, blocks[0]) if blocks else edit.remove(note, number, at)
        return (File(note).data, lines) if replacements else (data, [])

    def without_copies(self, path: str, data: bytes) -> bytes:
        """Return a file that has lost the entry itself without the copies of its words that are part of no entry."""
        if (decoded := encoding.decode(data)) is None:
            return self._copies.blanked(data)
        text, charset = decoded
        if not any(self._copies.spans(text)):
            return data
        parts = _parts(text) if is_markdown(path) else [(text, True)]
        left = "".join(self._copies.without(part) if is_free else part for part, is_free in parts)
        return data if left == text else encoding.encode(left, charset)

    def _cut_descriptions(self, note: Note, replacements: dict[tuple[int, int], list[Block]]) -> list[str]:
        """Leave only the link of each line of the index that quotes the entry, and return those descriptions."""
        descriptions = []
        for number, section in enumerate(note.sections):
            for at, block in enumerate(section.body) if section.in_index else ():
                link = STARTS_WITH_LINK.match(block.text) if block.kind is Kind.LINK else None
                if link and self._gives_away(block, description := block.text[link.end() :]):
                    replacements[number, at] = [block.with_head(block.marker + link[0])]
                    self.index_keys.add(block.key)
                    descriptions.append(description.lstrip(" :-–—"))
        return descriptions

    def _gives_away(self, line: Block, description: str) -> bool:
        """Return whether a description quotes the entry, or describes its note by a word that only the entry had."""
        path = next(links.targets(MEMORY, line, self._paths), "")
        own = self._quotes.own(term for wording in self._quotes.wordings for term in wording.terms) - content(path)
        return (path in self._paths and not own.isdisjoint(content(description))) or self._quotes.found_in(description)


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    """Yield a note's text in parts, each with whether it is free: no bullet's, and neither front matter nor heading."""
    note, at = parse(text), 0

    def take(length: int) -> str:
        nonlocal at
        at += length
        return text[at - length : at]

    yield take(len(note.bom + note.front)), False
    for section in note.sections:
        yield take(len(section.opening)), False
        owned_until = 0
        for position, block in enumerate(section.body):
            owned_until = end_of_bullet(section.body, position) if block.is_bullet else owned_until
            yield take(len(block.gap) + len(block.raw)), position >= owned_until
    yield text[at:], False
