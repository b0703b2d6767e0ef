"""Damages the block files in which a nats-server keeps a stream, as a failing disk would."""

from pathlib import Path
from typing import NamedTuple

# In a block, a message starts with its length, sequence, time and the length of its subject. The subject follows.
_BEFORE_SUBJECT = 22
_CHECKSUM = 8


class Place(NamedTuple):
    """Where one message is in a block file."""

    file: Path
    start: int
    end: int


def places(folder: Path, stream: str, subject: str = "") -> list[Place]:
    """Return the stream's messages whose subjects start with `subject`, oldest first, even those that were purged."""
    found = []
    for file in sorted(folder.glob(f"jetstream/*/streams/{stream}/msgs/*.blk"), key=lambda file: int(file.stem)):
        data, at = file.read_bytes(), 0
        # The length's top bit says that the message has headers.
        while (length := int.from_bytes(data[at : at + 4], "little") & ~(1 << 31)) and at + length <= len(data):
            # NATS's own markers have no subject.
            if data[at + _BEFORE_SUBJECT - 2] and data.startswith(subject.encode(), at + _BEFORE_SUBJECT):
                found.append(Place(file, at, at + length))
            at += length
    return found


def flip(place: Place) -> None:
    """Flip one bit in the last byte before the message's checksum."""
    with place.file.open("r+b") as file:
        file.seek(place.end - _CHECKSUM - 1)
        (byte,) = file.read(1)
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))


def shorten(place: Place) -> None:
    """Cut the block file off in the middle of the message."""
    with place.file.open("r+b") as file:
        file.truncate((place.start + place.end) // 2)
