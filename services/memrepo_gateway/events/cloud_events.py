"""Converts stored events into CloudEvents, with the platform's ids in place of the hashes that we store."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from memrepo_contracts.events import CloudEvent, EventData, Level, StoredEvent
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.policy import LookUpNames, Name
from memrepo_runtime.bus import Bus

# Names are cached for this long, so a deleted user's id can still be sent for this long.
_CACHE_SECONDS = 5
_ASK_SECONDS = 3

Key = tuple[Level, str]


class CloudEventBuilder:
    """Builds CloudEvents. It asks the policy service for the ids behind the hashes, and caches them briefly."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._cache: dict[Key, Name] = {}
        self._cache_expiry = 0.0

    async def build(self, stored_events: Sequence[StoredEvent]) -> list[CloudEvent]:
        """Return a CloudEvent for each stored event, with at most one request to the policy service."""
        if time.monotonic() > self._cache_expiry:
            self._cache, self._cache_expiry = {}, time.monotonic() + _CACHE_SECONDS
        keys = list(map(_key, stored_events))
        names = {key: self._cache[key] for key in keys if key in self._cache}
        if missing := list(set(keys) - names.keys()):
            names.update(zip(missing, await self._look_up(missing), strict=True))
            # A drive's user never changes, while an organization may move to another enterprise.
            self._cache.update((key, names[key]) for key in missing if names[key].user or names[key].team)
        return [_event(stored, names[key]) for stored, key in zip(stored_events, keys, strict=True)]

    async def enterprise_of(self, org_key: str) -> str | None:
        """Return the id of the enterprise that the organization is in now, or None. This is never cached."""
        return (await self._look_up([("org", org_key)]))[0].enterprise

    async def _look_up(self, keys: list[Key]) -> list[Name]:
        return (await self._bus.ask(LookUpNames(actor=PLATFORM, keys=keys), _ASK_SECONDS)).names


def _key(stored: StoredEvent) -> Key:
    if stored.drive:
        return "user", stored.drive
    return ("org", stored.org) if stored.org else ("enterprise", stored.enterprise or "")


def _event(stored: StoredEvent, name: Name) -> CloudEvent:
    return CloudEvent(
        id=stored.id,
        type=stored.type,
        subject=stored.drive,
        time=datetime.fromtimestamp(stored.at, UTC),
        traceparent=stored.trace,
        data=EventData(
            enterprise=name.enterprise,
            org=name.org,
            user=name.user,
            team=name.team,
            drive=stored.drive,
            session=stored.session,
            revision=stored.revision,
            actor=stored.actor,
            dream=stored.dream,
            status=stored.status,
            level=stored.level,
        ),
    )
