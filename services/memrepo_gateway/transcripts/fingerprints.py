"""Recognizes erased text in messages that arrive later, without keeping the text.

A session that was open during an erasure may send its transcript afterwards. What is kept is a fingerprint: a hash of
the text's first words. Its key is not stored in NATS, so someone who can read NATS cannot test guesses against it.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b, sha256

from memrepo_notes.text import words

_MAX_WORDS = 6


class Fingerprints:
    def __init__(self, secrets: Sequence[str]) -> None:
        """Make fingerprints with the first secret, and recognize those made with any of them."""
        self._keys = [sha256(b"memrepo erasures\0" + secret.encode()).digest() for secret in secrets]

    def of(self, drive: str, texts: Iterable[str]) -> set[str]:
        """Return the fingerprints of the texts. Each begins with the number of words that it covers."""
        return {_fingerprint(self._keys[0], drive, own) for text in texts if (own := words(text)[:_MAX_WORDS])}

    def import_keys(self, drive: str) -> list[bytes]:
        """Return the keys of the fingerprints with which the drive service screens an import."""
        return [blake2b(drive.encode(), key=key, person=b"marks", digest_size=16).digest() for key in self._keys]

    def without(self, drive: str, known: set[str], text: str) -> str:
        """Return the text without the lines that match one of the `known` fingerprints."""
        lengths = {int(fingerprint[0]) for fingerprint in known}

        def holds(line: str) -> bool:
            own = words(line)
            runs = (own[at : at + length] for length in lengths for at in range(len(own) - length + 1))
            return any(_fingerprint(key, drive, run) in known for run in runs for key in self._keys)

        return "".join(line for line in text.splitlines(True) if not holds(line)) if known else text


def _fingerprint(key: bytes, drive: str, run: Sequence[str]) -> str:
    data = " ".join([drive, *run]).encode(errors="replace")
    return f"{len(run)}{blake2b(data, key=key, digest_size=6).hexdigest()}"
