"""The SQLite file in a backup that holds the messages of every stream but those of the drives."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = ON; -- A deleted row may hold text that was erased during the backup.
CREATE TABLE messages (
    stream TEXT, sequence INTEGER, subject TEXT, at REAL, headers TEXT, data BLOB, key TEXT UNIQUE, owner TEXT,
    PRIMARY KEY (stream, sequence)
);
CREATE INDEX owners ON messages (owner);
CREATE INDEX subjects ON messages (subject);
CREATE TEMP TABLE late (owner, stream, sequence, subject, PRIMARY KEY (owner, stream, sequence));
"""


class BackedUpMessage(NamedTuple):
    sequence: int
    subject: str
    at: float
    headers: dict[str, str]
    data: bytes


class MessageDb:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def put(self, stream: str, message: BackedUpMessage, owner: str | None, *, is_keyed: bool) -> None:
        """Store a message. In a keyed stream it replaces the message with the same subject."""
        row = message.sequence, message.subject, message.at, json.dumps(message.headers), message.data
        key = message.subject if is_keyed else None
        self._run("INSERT OR REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (stream, *row, key, owner))

    def add(self, stream: str, message: BackedUpMessage, owner: str | None, *, keep_sequence: bool) -> None:
        """Store a message of another backup without replacing any: at its own sequence, or after the stream's last."""
        last = self._run("SELECT max(sequence) FROM messages WHERE stream = ?", (stream,)).fetchone()[0] or 0
        sequence = message.sequence if keep_sequence else last + 1
        row = stream, sequence, message.subject, message.at, json.dumps(message.headers), message.data, None, owner
        self._run("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def drop(self, stream: str, sequence: int) -> None:
        self._run("DELETE FROM messages WHERE stream = ? AND sequence = ?", (stream, sequence))

    def record_late(self, stream: str, message: BackedUpMessage, owner: str) -> None:
        """Record that a message arrived after its stream was copied. The message is not in the backup yet."""
        self._run("INSERT OR IGNORE INTO late VALUES (?, ?, ?, ?)", (owner, stream, message.sequence, message.subject))

    def late_streams(self, owner: str) -> list[str]:
        """Return the streams in which the owner has late messages."""
        return [row[0] for row in self._run("SELECT DISTINCT stream FROM late WHERE owner = ?", (owner,))]

    def take_messages_of(self, owner: str) -> list[tuple[str, int, str]]:
        """Return (stream, sequence, subject) of the owner's stored and late messages, and clear the late ones."""
        select = "SELECT stream, sequence, subject FROM {} WHERE owner = ?1"
        owned = self._run(f"{select.format('messages')} UNION {select.format('late')}", (owner,)).fetchall()
        self._run("DELETE FROM late WHERE owner = ?", (owner,))
        return owned

    def value(self, subject: str) -> bytes | None:
        """Return the stored value of a subject in a keyed stream, or None."""
        row = self._run("SELECT data FROM messages WHERE key = ?", (subject,)).fetchone()
        return row[0] if row else None

    def count_on(self, subject: str) -> int:
        return int(self._run("SELECT count(*) FROM messages WHERE subject = ?", (subject,)).fetchone()[0])

    def count(self) -> int:
        return int(self._run("SELECT count(*) FROM messages").fetchone()[0])

    def in_stream(self, stream: str) -> Iterator[BackedUpMessage]:
        return (message for _, message in self._select("stream = ?", stream))

    def matching(self, stream: str, glob: str) -> list[BackedUpMessage]:
        """Return the stream's messages whose subjects match a shell pattern."""
        return [message for _, message in self._select("stream = ? AND subject GLOB ?", stream, glob)]

    def of_owner(self, owner: str) -> list[tuple[str, BackedUpMessage]]:
        """Return a user's or a team's messages, each with the name of its stream."""
        return list(self._select("owner = ?", owner))

    def _select(self, condition: str, *values: str) -> Iterator[tuple[str, BackedUpMessage]]:
        query = f"SELECT stream, sequence, subject, at, headers, data FROM messages WHERE {condition} ORDER BY sequence"
        for stream, sequence, subject, at, headers, data in self._run(query, values):
            yield stream, BackedUpMessage(sequence, subject, at, json.loads(headers), data)


@contextmanager
def changing(file: Path) -> Iterator[MessageDb]:
    with closing(sqlite3.connect(file)) as database:
        yield MessageDb(database)
        database.commit()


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
