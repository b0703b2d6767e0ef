"""Makes every change of a switch or a team known: as an event, in the audit log, and to the other services' caches.

Invariant: a change, its event and its audit record are one write. `with_outbox_items` puts the last two into the
stored value, and two outboxes deliver them from there. So every handler that changes a switch must use it.
"""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from memrepo_contracts import ids
from memrepo_contracts.audit import AuditKind, AuditRecord
from memrepo_contracts.events import StoredEvent
from memrepo_contracts.orgs import OrgSettings
from memrepo_contracts.policy import PolicyChanged
from memrepo_policy.audit_log import AuditLog
from memrepo_policy.store import BUCKET, PolicyStore, StoredSwitch
from memrepo_runtime.bus import Bus, EventLog, Outbox, OutboxRoute
from memrepo_runtime.telemetry import traceparent

_AT_ONCE = 32
# The fields of each level's stored value that are switches.
_SWITCHES = {"enterprise": ("mode",), "org": ("enabled", "enterprise"), "user": ("personal",)}

Value = TypeVar("Value", bound=StoredSwitch)


def with_outbox_items(new: Value, old: Value | None, change: PolicyChanged, now: float) -> Value:
    """Return the new value with the change's event and audit record, after any that the old value still held."""
    before = old or type(new)()
    events = (*before.unpublished, _event(change, now))
    records = (*before.unaudited, *_audit_records(change, before.model_dump(), new.model_dump(), now))
    return new.model_copy(update={"unpublished": events, "unaudited": records})


@dataclass(frozen=True)
class ChangePublisher:
    bus: Bus
    events: Outbox
    audit: Outbox

    @classmethod
    async def open(cls, bus: Bus, store: PolicyStore, audit_log: AuditLog) -> "ChangePublisher":
        route = OutboxRoute("unaudited", "audit", partial(_audit, store, audit_log), "cannot write the audit log")
        return cls(
            bus, await Outbox.for_events(bus, BUCKET), await Outbox.open(await EventLog.open(bus), BUCKET, route)
        )

    async def changed(self, change: PolicyChanged, key: str) -> None:
        """Publish a change that has just been stored under the key."""
        self.bus.telemetry.log.info("policy changed", switch=change.level, key=change.key)
        await self.announce(change, key)
        await self.events.publish(key)

    async def announce(self, change: PolicyChanged, key: str) -> None:
        """Tell the other services to drop what they have cached, and deliver the audit records under the key.

        A step of a deletion calls only this, since it has no event. No earlier record must arrive after the deletion.
        """
        await self.bus.announce(change)
        await self.audit.publish(key)


def _event(change: PolicyChanged, now: float) -> StoredEvent:
    return StoredEvent(
        id=f"evt_{uuid4().hex}",
        type="policy.changed",
        at=round(now, 3),
        trace=traceparent(),
        enterprise=change.key if change.level == "enterprise" else None,
        org=change.key if change.level == "org" else None,
        drive=change.key if change.level in ("user", "team") else None,
        actor=change.actor.kind,
        level=change.level,
    )


def _audit_records(change: PolicyChanged, old: dict[str, Any], new: dict[str, Any], now: float) -> list[AuditRecord]:
    """Return the record of what the change has set, or none if no switch differs."""
    kind: AuditKind = "team.changed" if change.level == "team" else "policy.changed"
    if change.level == "team":
        differences = {"members": new["roster"]["members"]}
    else:
        differences = {name: new[name] for name in _SWITCHES[change.level] if new[name] != old[name]}
    if change.level == "org":
        differences |= _changed_settings(old["settings"], new["settings"])
    if not differences:
        return []
    actor = change.actor
    record = AuditRecord(
        id=f"aud_{uuid4().hex[:24]}",
        at=datetime.fromtimestamp(now, UTC),
        kind=kind,
        # A session sets no switch. Its opening may link its organization, and the platform asked for that.
        actor="platform" if actor.kind == "session" else actor.kind,
        key=actor.key,
        actor_drive=actor.home if actor.kind == "viewer" else None,
        drive=change.key if change.level in ("user", "team") else None,
        level=change.level if kind == "policy.changed" else None,
        change=differences,
    )
    return [record]


def _changed_settings(old: dict[str, Any], new: dict[str, Any]) -> dict[str, str | int]:
    """Return what has changed of an organization's settings. The log is not sealed, so it gets no guidance."""
    before, after = (OrgSettings.model_validate(settings).flattened() for settings in (old, new))
    return {
        name: "cleared" if value is None else "changed" if name == "dreaming.guidance" else value
        for name, value in after.items()
        if value != before[name]
    }


async def _audit(store: PolicyStore, log: AuditLog, key: str, value: dict[str, Any], item: dict[str, Any]) -> None:
    """Add a record to its organization's audit log. An enterprise's goes to all the organizations now in it."""
    record = AuditRecord.model_validate(item)
    level, owner, *_ = key.split(".")
    orgs = [owner]
    if level == "enterprise":
        linked = [await store.orgs.get(org) for org in await store.linked(value["enterprise"])]
        orgs = [ids.org_key(org.org) for org in linked if org and org.enterprise == value["enterprise"]]
    for at in range(0, len(orgs), _AT_ONCE):
        await asyncio.gather(*(log.add(org, record) for org in orgs[at : at + _AT_ONCE]))
