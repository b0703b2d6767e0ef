"""Decides what an erasure takes out of a session's messages. This module does no I/O."""

from collections.abc import Collection, Container, Iterator, Sequence
from functools import cache, cached_property

from memrepo_contracts.erasure import ErasedSentence, Target
from memrepo_gateway.transcripts.stored_transcript import StoredTranscript, WholeMessage
from memrepo_notes.erasure import (
    EntryEvidence,
    EntryQuotes,
    ErasedText,
    Said,
    Span,
    erased_text_of,
    sentence_spans,
    with_spacing,
)
from memrepo_notes.text import RestatementIndex

# Of a longer sentence, only so much is compared with the erased lines.
_COMPARED_CHARS = 400


class MessageRedactor:
    def __init__(self, target: Target, lines: Collection[str], unnamed_is_user: Container[str] = ()) -> None:
        """`lines` are those that go from the notes. A sentence that restates one is kept from dreams.

        In the sessions in `unnamed_is_user`, a message that is stored as unnamed counts as the user's.
        """
        self._target, self._lines, self._unnamed_is_user = target, lines, unnamed_is_user
        self._in_other_projects = set(target.in_other_projects)
        self._chosen: dict[tuple[str, int], set[str]] = {}
        for sentence in target.sentences:
            self._chosen.setdefault((sentence.session, sentence.message), set()).add(sentence.text)

    @cached_property
    def _quotes(self) -> ErasedText:
        return erased_text_of(self._target)

    @cached_property
    def _restatements(self) -> RestatementIndex | None:
        return RestatementIndex(self._lines) if self._lines else None

    def evidence(self, session: str, source: str, messages: Sequence[WholeMessage]) -> EntryEvidence:
        """Return what chooses the sentences that go from a session because it taught the erased entry.

        Some are chosen for being the closest. That is done once, before anything goes, or each attempt would take more.
        """
        lineage, quotes = self._target.lineage, self._quotes
        assert lineage is not None
        assert isinstance(quotes, EntryQuotes)
        said = [
            Said(message.number, message.role, text, *message.said_between)
            for message in messages
            for text in _sentences(message.text)
        ]
        saved_at = lineage.saved_at.get(session, {})
        taught = {text: saved_at.get(text) for name in (session, source) for text in lineage.teachers.get(name, ())}
        cited = {one.message: one.also_taught for one in self._target.citations if one.session == session}
        return EntryEvidence(quotes, said, taught, cited, lineage.also_taught.get(source, ()))

    def redact(self, session: str, transcript: StoredTranscript) -> list[ErasedSentence]:
        """Edit the transcript in memory, and return what was taken out."""
        removed = []
        for message in transcript.messages():
            text, is_persons = message.text, message.role in ("user", "other")
            # What a person says in another project is a fact of that one, even in the same words.
            if is_persons and session in self._in_other_projects:
                continue
            # Of all the lines that a drive ever held, some are common words, and the user's own are no copy of them.
            is_own = message.role == "user" and (not message.parts[0][1].unnamed or session in self._unnamed_is_user)
            if is_own and self._target.all:
                continue
            spans = (
                quotes.spans(text, is_persons=is_persons)
                if isinstance(quotes := self._quotes, EntryQuotes)
                else quotes.spans(text)
            )
            if chosen := self._chosen.get((session, message.number)):
                found = [*spans, *with_spacing(text, (at for at in sentence_spans(text) if text[slice(*at)] in chosen))]
                spans = sorted(set(found))
            parts = (text[slice(*span)] for span in spans)
            gone = (one for part in parts for one in (_sentences(part) if self._target.lineage else [part.strip()]))
            removed += [
                ErasedSentence(session=session, message=message.number, role=message.role, text=one)
                for one in dict.fromkeys(gone)
            ]
            transcript.edit(message, spans, mute=[] if message.role == "tool" else self._restating(text, spans))
        return removed

    def _restating(self, text: str, gone: Sequence[Span]) -> list[Span]:
        """Return the spans of the sentences that restate an erased line once the spans in `gone` are cut out."""
        restatements, quotes = self._restatements, self._quotes
        if restatements is None:
            return []

        @cache
        def restates(sentence: str) -> bool:
            return any(
                restatements.of(part) and (not isinstance(quotes, EntryQuotes) or quotes.would_teach(part))
                for part in (sentence[at : at + _COMPARED_CHARS] for at in range(0, len(sentence), _COMPARED_CHARS))
            )

        # Spaces stand in for what goes, so that positions stay the same.
        parts, at = [], 0
        for start, stop in gone:
            parts += [text[at:start], " " * (stop - max(start, at))]
            at = max(stop, at)
        rest = "".join(parts) + text[at:]
        return [span for span in sentence_spans(rest) if restates(rest[slice(*span)])]


def _sentences(text: str) -> Iterator[str]:
    return (text[start:stop] for start, stop in sentence_spans(text))
