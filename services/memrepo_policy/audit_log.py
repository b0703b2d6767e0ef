"""The audit log: one stream, in which each organization has subjects of its own.

A stored record names users only by the hash of their id. The ids are looked up when a page is read, so a deleted user's
id appears nowhere.
"""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts import ids
from memrepo_contracts.audit import AuditEntry, AuditPage, AuditRecord, DeleteAudit, ListAudit, RecordAuditEntry
from memrepo_contracts.messages import Done
from memrepo_contracts.problems import bad_cursor
from memrepo_policy.store import PolicyStore, StoredMember, member_key
from memrepo_runtime.bus import AskAgain
from memrepo_runtime.service import Clock
from memrepo_runtime.storage import Fenced, Stored, Stores, Stream

STREAM = "MEMREPO_AUDIT"

_PREFIX = "memrepo.trail"


class _StoredRecord(BaseModel, validate_by_name=True, serialize_by_alias=True):
    format: Literal[1]
    record: AuditRecord = Field(alias="deed")


class AuditLog:
    def __init__(self, stream: Stream, store: PolicyStore, clock: Clock) -> None:
        self._stream = stream
        self._store = store
        self._clock = clock

    @classmethod
    async def open(cls, stores: Stores, store: PolicyStore, seconds: int, clock: Clock) -> "AuditLog":
        return cls(await stores.stream(STREAM, f"{_PREFIX}.>", seconds=seconds), store, clock)

    async def handle(self, request: RecordAuditEntry | ListAudit | DeleteAudit) -> BaseModel:
        match request:
            case ListAudit():
                return await self._page(request)
            case RecordAuditEntry():
                await self._record(request)
            case DeleteAudit():
                await self.delete(request.org_key)
        return Done()

    async def add(self, org_key: str, record: AuditRecord) -> None:
        """Store a record once, however often this is called. It gets a subject of its own, which must be empty."""
        subject = f"{_PREFIX}.{org_key}.{record.kind}.{record.id}"
        with suppress(Fenced):
            await self._stream.append(subject, _encode(record), after=0)
            return
        # In a cluster, the append that came first may not be stored yet, and may never be.
        if await self._stream.newest(subject) is None:
            raise TimeoutError

    async def switch_changes(self) -> AsyncGenerator[tuple[str, AuditRecord], None]:
        """Yield every record of a switch's change, with the key of the organization whose log it is in."""
        async for stored in self._stream.after(0, f"{_PREFIX}.*.policy.changed.*"):
            yield stored.subject.split(".")[2], _StoredRecord.model_validate_json(stored.data).record

    async def delete(self, org_key: str) -> None:
        await self._stream.purge(f"{_PREFIX}.{org_key}.>")

    async def _record(self, request: RecordAuditEntry) -> None:
        """Store one record for an operation. Without an operation id, equal records are stored once a minute."""
        now = datetime.fromtimestamp(self._clock(), UTC)
        what = request.model_dump(include={"kind", "key", "drive", "via"}) | {"actor": request.actor.kind}
        when = request.operation or f"{now:%F %R}"
        record = AuditRecord(
            id=f"aud_{ids.hashed(request.org_key, when, *map(str, what.values()), length=24)}", at=now, **what
        )
        home = request.actor.home if request.actor.kind == "viewer" else None
        record = record.model_copy(update={"actor_drive": home, "session": request.session, "change": request.change})
        if request.operation:
            await self.add(request.org_key, record)
            return
        # NATS knows a message's id for two minutes, and answers a repeat without writing. These are many, so they
        # share a subject: the server keeps every subject in memory.
        subject = f"{_PREFIX}.{request.org_key}.{record.kind}.any"
        try:
            await self._stream.append(subject, _encode(record), headers={"Nats-Msg-Id": record.id})
        except Fenced as error:
            raise AskAgain from error

    async def _page(self, request: ListAudit) -> AuditPage:
        if request.cursor and not re.fullmatch("[0-9]{1,18}", request.cursor):
            raise bad_cursor()
        first, last = await self._stream.bounds()
        below = min(int(request.cursor or last + 1), last + 1)
        pattern = f"{_PREFIX}.{request.org_key}.{f'{request.kind}.*' if request.kind else '>'}"
        found: list[Stored] = []
        async with aclosing(self._newest_first(pattern, first, below)) as messages:
            async for message in messages:
                found.append(message)
                if len(found) > request.limit:
                    break
        records = [_StoredRecord.model_validate_json(message.data).record for message in found[: request.limit]]
        drives = list({drive for record in records for drive in (record.drive, record.actor_drive) if drive})
        stored = await asyncio.gather(*(self._store.members.get(member_key(drive)) for drive in drives))
        members = dict(zip(drives, stored, strict=True))

        def owner(drive: str | None, at: datetime) -> StoredMember:
            """Return whose drive it was at that time. A user who was deleted since then stays unnamed, even if back."""
            member = members.get(drive or "")
            return member if member and at.timestamp() > member.deleted_at else StoredMember()

        def entry(record: AuditRecord) -> AuditEntry:
            whose, acting = owner(record.drive, record.at), owner(record.actor_drive, record.at)
            return AuditEntry(**dict(record), user=whose.user, team=whose.team, actor_user=acting.user)

        return AuditPage(
            entries=list(map(entry, records)),
            next=str(found[-2].sequence) if len(found) > request.limit else None,
        )

    async def _newest_first(self, pattern: str, start: int, below: int) -> AsyncGenerator[Stored, None]:
        """Yield the matching messages with sequences from `start` to below `below`, newest first.

        NATS only searches forwards. Halving the range takes about two reads for each message, however sparse they are.
        """
        todo: list[Stored | tuple[int, int]] = [(start, below)]
        while todo:
            top = todo.pop()
            if isinstance(top, Stored):
                yield top
                continue
            start, below = top
            oldest = await self._stream.next(start - 1, pattern) if start < below else None
            if oldest and oldest.sequence < below:
                middle = (oldest.sequence + 1 + below) // 2
                todo += [oldest, (oldest.sequence + 1, middle), (middle, below)]


def _encode(record: AuditRecord) -> bytes:
    return _StoredRecord(format=1, record=record).model_dump_json(exclude_none=True).encode()
