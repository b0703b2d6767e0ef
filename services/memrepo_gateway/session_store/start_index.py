"""Orders each user's sessions by their start, so that a page of them is read without reading the rest.

An entry is an empty message whose subject holds a session's id and its start. The server lists subjects from memory,
in one request. The sessions' records are the truth: `SessionStore` adds what is missing here and removes what is stale.
"""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memrepo_contracts import ids
from memrepo_gateway.session_store.records import StoredSession
from memrepo_runtime.storage import Stream

_EPOCH = datetime.fromtimestamp(0, UTC)


class SessionStart(NamedTuple):
    microseconds: int  # since 1970
    session: str

    @classmethod
    def of(cls, session: StoredSession) -> "SessionStart":
        return cls((session.started_at - _EPOCH) // timedelta(microseconds=1), session.id)


class StartIndex:
    def __init__(self, stream: Stream, prefix: str) -> None:
        self._stream = stream
        self._prefix = prefix

    async def add(self, start: SessionStart) -> None:
        await self._stream.append(f"{self._subject(start.session)}.{start.microseconds}", b"")

    async def remove(self, session_id: str) -> None:
        await self._stream.purge(f"{self._subject(session_id)}.*")

    async def remove_all(self, member: str) -> None:
        await self._stream.purge(f"{self._prefix}.{member}.>")

    async def of(self, member: str) -> list[SessionStart]:
        entries = (subject.rsplit(".", 2) for subject in await self._stream.subjects(f"{self._prefix}.{member}.>"))
        return [SessionStart(int(microseconds), member + rest) for _, rest, microseconds in entries]

    def _subject(self, session_id: str) -> str:
        return f"{self._prefix}.{session_id[: ids.MEMBER_LENGTH]}.{session_id[ids.MEMBER_LENGTH :]}"
