"""Adds up what an erasure would remove, over its stores and its parts. It keeps no more text than the answer lists."""

from collections.abc import Iterable

from memrepo_contracts.erasure import Erased, ErasedSentence, Found, FoundInDreams

_MAX_LISTED, _MAX_CHARS = 1_000, 2_000


class ErasureTally:
    def __init__(self) -> None:
        self.whole_messages = 0
        self._lines = 0
        self._note_lines: list[str] = []
        self._messages: set[tuple[str, int]] = set()
        self._sentences: dict[tuple[str, int, str, int], ErasedSentence] = {}
        self._dreams: set[str] = set()
        self._held: dict[str, None] = {}
        self._is_cut = False

    def add_lines(self, lines: list[str]) -> None:
        self._lines += len(lines)
        self._note_lines += map(self._cut, lines[: _MAX_LISTED - len(self._note_lines)])

    def add_sentences(self, sentences: Iterable[ErasedSentence]) -> None:
        for one in sentences:
            self._messages.add((one.session, one.message))
            if (key := (one.session, one.message, one.role, hash(one.text))) in self._sentences:
                continue
            if len(self._sentences) < _MAX_LISTED:
                self._sentences[key] = one.model_copy(update={"text": self._cut(one.text)})
            else:
                self._is_cut = True

    def add_dreams(self, found: FoundInDreams) -> None:
        self._dreams.update(found.dreams)
        self._held |= dict.fromkeys(found.held)

    def answer(self, found: Found, *, dry_run: bool) -> Erased:
        return Erased(
            dry_run=dry_run,
            lines=self._lines,
            files=found.files,
            commits=found.commits,
            messages=self.whole_messages + len(self._messages),
            dreams=len(self._dreams),
            note_lines=self._note_lines,
            paths=found.paths[:_MAX_LISTED],
            copied_in=found.copied_in[:_MAX_LISTED],
            sentences=sorted(self._sentences.values(), key=lambda one: (one.session, one.message)),
            discarded_dreams=list(self._held),
            truncated=self._is_cut or max(self._lines, len(found.paths), len(found.copied_in)) > _MAX_LISTED,
        )

    def _cut(self, text: str) -> str:
        self._is_cut |= len(text) > _MAX_CHARS
        return text[:_MAX_CHARS]
