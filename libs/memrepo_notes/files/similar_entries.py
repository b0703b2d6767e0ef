"""Finds an entry that a new one may be meant to replace, in time that does not grow with the drive."""

from collections import Counter
from itertools import chain

from memrepo_notes.files.files import MEMORY, Files, note_at
from memrepo_notes.markdown import KEY_LENGTH, Block, Kind
from memrepo_notes.text import likeness, words

_ALIKE = 0.6
# Only the latest entries with each word are indexed, since a word that is in more of them says little.
_PER_WORD = 12
_CANDIDATES = 3
# A drive with more entries has its largest notes left out of the index. Entries that are saved later are always added.
_MAX_AT_LOAD = 20_000


class SimilarityIndex:
    """An index of entries by word, used only to warn a writer of a similar entry.

    Similar entries can contradict each other ("always" and "never" differ by one word), so it never decides anything.
    """

    def __init__(self, files: Files) -> None:
        # Entries are indexed by path + key as one string, because a string caches its hash and a tuple does not.
        self._texts: dict[str, str] = {}
        self._by_word: dict[str, list[str]] = {}
        # Every note is parsed here, even if it is not indexed: a save on the event loop relies on that being done.
        notes = [path for path in files if note_at(files, path)]
        for path in sorted(notes, key=lambda path: (path != MEMORY, len(files[path].data))):
            if len(self._texts) < _MAX_AT_LOAD:
                self.add_file(files, path)

    def add_file(self, files: Files, path: str) -> None:
        note = note_at(files, path)
        for section in note.sections if note else ():
            for block in section.body:
                if block.kind is Kind.ENTRY:
                    self.add(path, block)

    def add(self, path: str, block: Block) -> None:
        name = path + block.key
        self._texts[name] = block.text
        for word in set(words(block.text)):
            holders = self._by_word.setdefault(word, [])
            holders.append(name)
            del holders[:-_PER_WORD]

    def discard(self, path: str, key: str) -> None:
        self._texts.pop(path + key, None)

    def like(self, text: str) -> list[tuple[str, str]]:
        """Return (path, key) for entries like this text, the most similar first.

        The index may be out of date, so the caller must check that each entry is still there.
        """
        own = frozenset(words(text))
        holders = chain.from_iterable(filter(None, map(self._by_word.get, sorted(own))))
        shared = Counter(filter(self._texts.__contains__, holders))
        scored = [
            (likeness(own, frozenset(words(self._texts[name]))), name) for name, _ in shared.most_common()[:_CANDIDATES]
        ]
        alike = [name for score, name in sorted(scored, reverse=True) if score >= _ALIKE]
        return [(name[:-KEY_LENGTH], name[-KEY_LENGTH:]) for name in alike]
