"""Knows erased text in messages that come later, without keeping it.

A session that was open during an erasure may send its transcript afterwards. What is kept is a digest of the text's
first words, made with a key that is not in NATS, so that it cannot be guessed from there.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b, sha256

from memrepo_notes.text.words import words

_MAX_WORDS = 6


class Fingerprints:
    def __init__(self, secrets: Sequence[str]) -> None:
        """The first makes digests. Those that the others made are still known."""
        self._keys = [sha256(b"memrepo erasures\0" + secret.encode()).digest() for secret in secrets]

    def of(self, drive: str, texts: Iterable[str]) -> set[str]:
        return {_digest(self._keys[0], drive, own) for text in texts if (own := words(text)[:_MAX_WORDS])}

    def import_keys(self, drive: str) -> list[bytes]:
        """For the digests by which the drive service screens an import."""
        return [blake2b(drive.encode(), key=key, person=b"marks", digest_size=16).digest() for key in self._keys]

    def without(self, drive: str, known: set[str], text: str) -> str:
        """The text less the lines that hold one of them."""
        lengths = {int(digest[0]) for digest in known}

        def holds(line: str) -> bool:
            own = words(line)
            runs = (own[at : at + length] for length in lengths for at in range(len(own) - length + 1))
            return any(_digest(key, drive, run) in known for run in runs for key in self._keys)

        return "".join(line for line in text.splitlines(True) if not holds(line)) if known else text


def _digest(key: bytes, drive: str, run: Sequence[str]) -> str:
    data = " ".join([drive, *run]).encode(errors="replace")
    return f"{len(run)}{blake2b(data, key=key, digest_size=6).hexdigest()}"
