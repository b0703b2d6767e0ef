"""Makes the fingerprints of erased text, and recognizes that text in messages that arrive later.

A session that was open during an erasure may send its transcript afterwards. What is kept is a fingerprint: a hash of
the text's first words, or for a number one that many numbers share. Fingerprints are salted with the drive's id and
need no secret, so they outlive any rotation. Release 0.1.0 keyed them with the token secret; for those, the drive's
record holds the keys that were derived from it, in `earlier_keys`.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import accumulate, pairwise

from memrepo_contracts.activity import NoteUse
from memrepo_gateway.transcripts.entry_fingerprints import ErasedSentences
from memrepo_notes.erasure import (
    NUMBER,
    ErasedFingerprints,
    ErasedNumbers,
    digits_of_number,
    number_fingerprint,
    of_texts,
    unescaped,
)
from memrepo_notes.text import cut, words

_MAX_WORDS = 6


def message_fingerprints(drive: str, texts: Iterable[str]) -> set[str]:
    """Return the fingerprints by which `ErasedInMessages` recognizes the texts."""
    key, runs = salt_of(drive), filter(None, (words(text)[:_MAX_WORDS] for text in texts))
    return {
        number_fingerprint(key, joined) if digits_of_number(joined := " ".join(run)) else _fingerprint(key, drive, run)
        for run in runs
    }


def salt_of(drive: str) -> bytes:
    """Return the key with which a drive's fingerprints are made. It is no secret."""
    return blake2b(drive.encode(), person=b"erasures", digest_size=16).digest()


def import_keys(drive: str, note_use: NoteUse) -> list[bytes]:
    """Return the keys with which the drive service screens an import for `note_use.marks`, the current one first."""
    earlier = (blake2b(drive.encode(), key=key, person=b"marks", digest_size=16) for key in _earlier_keys(note_use))
    return [salt_of(drive), *(key.digest() for key in earlier)]


class ErasedInMessages:
    """Removes from one session's messages what was erased from one drive."""

    def __init__(self, drive: str, note_use: NoteUse, session: str, source: str, min_inside: int = 0) -> None:
        """An erased text of fewer than `min_inside` characters is found only in whole words."""
        self._sentences = ErasedSentences(salt_of(drive), note_use.sentences, session, source)
        # These find an erased text inside a longer word too, as its erasure did.
        marks = of_texts(note_use.marks, min_inside)
        self._texts = ErasedFingerprints(import_keys(drive, note_use), marks) if marks else None
        self._drive = drive
        self._keys = [salt_of(drive), *_earlier_keys(note_use)]
        fingerprints = note_use.fingerprints
        self._numbers = ErasedNumbers(self._keys[0], fingerprints)
        self._known = {fingerprint for fingerprint in fingerprints if fingerprint[0] != NUMBER}
        self._lengths = {int(fingerprint[0]) for fingerprint in self._known}
        self._number_lengths = {one.count(" ") + 1 for one in fingerprints if one[0] == NUMBER}

    def without(self, text: str) -> str:
        """Return the text without the lines and sentences that match a fingerprint."""
        lines = text.splitlines(True) if self._known or self._numbers else []
        spans = pairwise(accumulate(map(len, lines), initial=0))
        held = (at for at in spans if any(self._holds(words(one)) for one in _readings(text[slice(*at)])))
        inside = self._texts.spans(text) if self._texts else []
        return cut(text, sorted([*self._sentences.spans(text), *held, *inside]))

    def _holds(self, line: list[str]) -> bool:
        return any(self._numbers.matches(" ".join(run)) for run in _runs(line, self._number_lengths)) or any(
            _fingerprint(key, self._drive, run) in self._known
            for run in _runs(line, self._lengths)
            for key in self._keys
        )


def _earlier_keys(note_use: NoteUse) -> list[bytes]:
    return list(map(bytes.fromhex, note_use.earlier_keys or ()))


def _readings(line: str) -> set[str]:
    """Return the line as it is, and without its escapes, each of which would be taken for a part of a word."""
    return {line, unescaped(line)}


def _runs(line: list[str], lengths: set[int]) -> Iterable[list[str]]:
    return (line[at : at + length] for length in lengths for at in range(len(line) - length + 1))


def _fingerprint(key: bytes, drive: str, run: Sequence[str]) -> str:
    """Return the number of words, followed by their hash."""
    data = " ".join([drive, *run]).encode(errors="replace")
    return f"{len(run)}{blake2b(data, key=key, digest_size=6).hexdigest()}"
