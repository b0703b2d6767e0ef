"""The messages of all stores but the drives' own, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON; -- A row that goes may hold what has been erased meanwhile.
CREATE TABLE messages (
    stream TEXT, sequence INTEGER, subject TEXT, at REAL, headers TEXT, data BLOB, key TEXT UNIQUE, owner TEXT,
    PRIMARY KEY (stream, sequence)
);
CREATE INDEX owners ON messages (owner);
CREATE TEMP TABLE later (owner, stream, sequence, subject, PRIMARY KEY (owner, stream, sequence));
"""


class Kept(NamedTuple):
    sequence: int
    subject: str
    at: float
    headers: dict[str, str]
    data: bytes


class MessageDb:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def put(self, stream: str, message: Kept, owner: str | None, *, is_keyed: bool) -> None:
        """In a keyed stream, it replaces the one with its subject."""
        row = message.sequence, message.subject, message.at, json.dumps(message.headers), message.data
        key = message.subject if is_keyed else None
        self._run("INSERT OR REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (stream, *row, key, owner))

    def drop(self, stream: str, sequence: int) -> None:
        self._run("DELETE FROM messages WHERE stream = ? AND sequence = ?", (stream, sequence))

    def note_later(self, stream: str, message: Kept, owner: str) -> None:
        """It came after its stream was copied, and is no part of the backup so far."""
        self._run("INSERT OR IGNORE INTO later VALUES (?, ?, ?, ?)", (owner, stream, message.sequence, message.subject))

    def changed_for(self, owner: str) -> list[str]:
        """The streams that have later messages of the owner's."""
        return [row[0] for row in self._run("SELECT DISTINCT stream FROM later WHERE owner = ?", (owner,))]

    def take_owned(self, owner: str) -> list[tuple[str, int, str]]:
        """Stream, sequence and subject of all that is the owner's. The later ones are then no longer noted."""
        select = "SELECT stream, sequence, subject FROM {} WHERE owner = ?1"
        owned = self._run(f"{select.format('messages')} UNION {select.format('later')}", (owner,)).fetchall()
        self._run("DELETE FROM later WHERE owner = ?", (owner,))
        return owned

    def value(self, subject: str) -> bytes | None:
        """In a keyed stream."""
        row = self._run("SELECT data FROM messages WHERE key = ?", (subject,)).fetchone()
        return row[0] if row else None

    def count(self) -> int:
        return int(self._run("SELECT count(*) FROM messages").fetchone()[0])

    def of(self, stream: str) -> Iterator[Kept]:
        query = "SELECT sequence, subject, at, headers, data FROM messages WHERE stream = ? ORDER BY sequence"
        for sequence, subject, at, headers, data in self._run(query, (stream,)):
            yield Kept(sequence, subject, at, json.loads(headers), data)


@contextmanager
def writing(file: Path) -> Iterator[MessageDb]:
    with closing(sqlite3.connect(file)) as database:
        database.executescript(_SCHEMA)
        yield MessageDb(database)
        database.commit()


@contextmanager
def reading(file: Path) -> Iterator[MessageDb]:
    with closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)) as database:
        yield MessageDb(database)
