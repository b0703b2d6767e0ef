"""Makes stored events into CloudEvents, with the platform's ids in place of our digests."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from memrepo_contracts.events import CloudEvent, EventData, Level, StoredEvent
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.policy import LookUpNames, Name
from memrepo_runtime.bus.bus import Bus

# For this long after its deletion, a user's id may still go out.
_KEPT_SECONDS = 5
_ASK_SECONDS = 3

Key = tuple[Level, str]


class Namer:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._known: dict[Key, Name] = {}
        self._until = 0.0

    async def events(self, happenings: Sequence[StoredEvent]) -> list[CloudEvent]:
        if time.monotonic() > self._until:
            self._known, self._until = {}, time.monotonic() + _KEPT_SECONDS
        keys = list(map(_key, happenings))
        names = {key: self._known[key] for key in keys if key in self._known}
        if missing := list(set(keys) - names.keys()):
            names.update(zip(missing, await self._ask(missing), strict=True))
            # A drive's user never changes, while an organization may move to another enterprise.
            self._known.update((key, names[key]) for key in missing if names[key].user or names[key].team)
        return [_event(happening, names[key]) for happening, key in zip(happenings, keys, strict=True)]

    async def enterprise_of(self, org_key: str) -> str | None:
        return (await self._ask([("org", org_key)]))[0].enterprise

    async def _ask(self, keys: list[Key]) -> list[Name]:
        return (await self._bus.ask(LookUpNames(actor=PLATFORM, keys=keys), _ASK_SECONDS)).names


def _key(happening: StoredEvent) -> Key:
    if happening.drive:
        return "user", happening.drive
    return ("org", happening.org) if happening.org else ("enterprise", happening.enterprise or "")


def _event(happening: StoredEvent, name: Name) -> CloudEvent:
    return CloudEvent(
        id=happening.id,
        type=happening.type,
        subject=happening.drive,
        time=datetime.fromtimestamp(happening.at, UTC),
        traceparent=happening.trace,
        data=EventData(
            enterprise=name.enterprise,
            org=name.org,
            user=name.user,
            team=name.team,
            drive=happening.drive,
            session=happening.session,
            revision=happening.revision,
            actor=happening.actor,
            dream=happening.dream,
            status=happening.status,
            level=happening.level,
        ),
    )
