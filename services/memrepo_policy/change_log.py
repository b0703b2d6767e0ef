"""Puts every change of a switch into the audit trail, whichever handler makes it.

A change and its entry are one write: the stored value holds the entry in `unaudited` until the trail has it. What a
crash leaves there, `keep` finds by following the bucket's stream.
"""

import asyncio
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, TypeVar
from uuid import uuid4

from nats.js.kv import KeyValue
from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.audit import AuditKind, AuditRecord
from memrepo_contracts.events import Level
from memrepo_contracts.messages import PLATFORM, Actor, Request
from memrepo_policy.audit_log import AuditLog
from memrepo_policy.store import BUCKET, PolicyStore, StoredEnterprise, StoredMember, StoredOrg
from memrepo_runtime.bus.event_log import EventLog
from memrepo_runtime.bus.rpc_server import Handler
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.stores import Table
from memrepo_runtime.storage.stream import Stream
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry.telemetry import Telemetry

_MARK = "audit"
_SWEEP_SECONDS = 5
_AT_ONCE = 32
# Each level's switches, as they stand until they are first set.
_UNSET: dict[Level, dict[str, object]] = {
    "enterprise": {"mode": "default_on"},
    "org": {"enabled": True, "enterprise": None},
    "user": {"personal": True},
}

_actor: ContextVar[Actor] = ContextVar("actor", default=PLATFORM)

Model = TypeVar("Model", bound=BaseModel)


class _ChangedValue(BaseModel, extra="allow"):
    unaudited: list[AuditRecord] = []


class Witness:
    def __init__(
        self, bucket: KeyValue, store: PolicyStore, trail: AuditLog, events: EventLog, telemetry: Telemetry
    ) -> None:
        """From here on, the store's switches are written through it."""
        self._values = Table(bucket, _ChangedValue)
        self._store = store
        self._trail = trail
        self._events = events
        self._writes = Stream(events.bus.stores.js, f"KV_{BUCKET}")
        self._log = telemetry.log
        store.enterprises = _Witnessed(bucket, StoredEnterprise, "enterprise", self)
        store.orgs = _Witnessed(bucket, StoredOrg, "org", self)
        store.members = _Witnessed(bucket, StoredMember, "user", self)

    def watching(self, handler: Handler) -> Handler:
        async def handle(request: Request[Any]) -> BaseModel | bytes:
            # No two requests are handled in one task at once.
            _actor.set(request.actor)
            return await handler(request)

        return handle

    async def swap(self, level: Level, key: str, value: BaseModel, revision: int) -> bool:
        old, found = await self._values.read(key) if revision else (None, 0)
        if found != revision:
            return False
        old, new = old or _ChangedValue(), value.model_dump()
        deeds = [*old.unaudited, *_deeds(level, key, old.model_dump(), new)]
        if not await self._values.swap(key, _ChangedValue(**new, unaudited=deeds), revision):
            return False
        if deeds:
            # The change has been made, so its caller must not hear of a failure here. `keep` tries again.
            with suppress(*OUTAGE):
                await self._enter(key)
        return True

    async def keep(self) -> None:
        while True:
            try:
                await self._sweep()
            except OUTAGE as error:
                self._log.warning("cannot write the audit trail", error=type(error).__name__)
            raise_if_cancelled()
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _sweep(self) -> None:
        mark, prefix = await self._events.checkpoints.get(_MARK), f"$KV.{BUCKET}."
        start = through = mark.through[0] if mark else 0
        async for stored in self._writes.after(start, f"{prefix}>"):
            if stored.data and _ChangedValue.model_validate_json(stored.data).unaudited:
                await self._enter(stored.subject.removeprefix(prefix))
            through = stored.sequence
        if through > start:
            await self._events.save_checkpoint(_MARK, [through])

    async def _enter(self, key: str) -> None:
        while True:
            value, revision = await self._values.read(key)
            if value is None or not value.unaudited:
                return
            orgs = await self._orgs(key, value)
            for deed in value.unaudited:
                for at in range(0, len(orgs), _AT_ONCE):
                    await asyncio.gather(*(self._trail.add(org, deed) for org in orgs[at : at + _AT_ONCE]))
            if await self._values.swap(key, value.model_copy(update={"unaudited": []}), revision):
                return

    async def _orgs(self, key: str, value: _ChangedValue) -> list[str]:
        """An enterprise's change goes to those that are in it now, and stays in their trails if they move."""
        level, owner, *_ = key.split(".")
        if level != "enterprise":
            return [owner]
        enterprise = value.model_dump()["enterprise"]
        linked = [await self._store.orgs.get(org) for org in await self._store.linked(enterprise)]
        return [ids.org_key(org.org) for org in linked if org and org.enterprise == enterprise]


class _Witnessed(Table[Model]):
    def __init__(self, bucket: KeyValue, model: type[Model], level: Level, witness: Witness) -> None:
        super().__init__(bucket, model)
        self._level: Level = level
        self._witness = witness

    async def swap(self, key: str, value: Model, revision: int) -> bool:
        return await self._witness.swap(self._level, key, value, revision)


def _deeds(level: Level, key: str, old: dict[str, Any], new: dict[str, Any]) -> list[AuditRecord]:
    change = {name: new[name] for name, unset in _UNSET[level].items() if new[name] not in (None, old.get(name, unset))}
    kind: AuditKind = "policy.changed"
    if (roster := new.get("roster")) and roster != old.get("roster"):
        kind, change = "team.changed", {"members": roster["members"]}
    # An organization or a user that is deleted loses its id, and nobody has set its switch.
    if not change or (level != "enterprise" and not new["org"]):
        return []
    actor = _actor.get()
    deed = AuditRecord(
        id=f"aud_{uuid4().hex[:24]}",
        at=datetime.now(UTC),
        kind=kind,
        # A session sets no switch: its opening, which the platform asks for, may link its organization.
        actor="platform" if actor.kind == "session" else actor.kind,
        key=actor.key,
        actor_drive=actor.home if actor.kind == "viewer" else None,
        drive="".join(key.split(".")[1:]) if level == "user" else None,
        level=level if kind == "policy.changed" else None,
        change=change,
    )
    return [deed]
