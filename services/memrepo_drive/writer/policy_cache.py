"""Asks the policy service whether a request is allowed, before anything is read or committed.

An approval is cached for less than a second, and a refusal not at all. If the policy service does not answer, the
request is refused.
"""

import time
from collections.abc import Hashable
from typing import Any

from memrepo_contracts.drive import (
    Advertise,
    CompareMeanings,
    DeleteDrive,
    DriveRequest,
    EraseFromDrive,
    ExportBundle,
    FindInDrive,
)
from memrepo_contracts.policy import Action, Decide, PolicyChanged
from memrepo_contracts.problems import Problem
from memrepo_runtime.bus import Bus
from memrepo_runtime.single_flight import SingleFlight

_APPROVAL_SECONDS = 0.75
_ASK_SECONDS = 3
_SWEEP_AT = 4_096


class PolicyCache:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._until: dict[Hashable, float] = {}
        self._flights = SingleFlight[tuple[float, Problem | None]]()

    def is_approved(self, request: DriveRequest[Any]) -> bool:
        """Return whether an approval for this request is cached and still valid."""
        return time.monotonic() < self._until.get(_key(request), 0)

    async def require(self, request: DriveRequest[Any]) -> None:
        """Return if policy allows the request, and raise its `Problem` if not. Like requests share one question."""
        if self.is_approved(request):
            return
        key, now = _key(request), time.monotonic()
        asked, refusal = await self._flights.share(key, lambda: self._ask(request), not_before=now - _APPROVAL_SECONDS)
        if refusal and refusal.code != "unavailable" and asked < now:
            # That refusal is from before this request, and memory may have been turned on in between.
            _, refusal = await self._flights.share(key, lambda: self._ask(request), not_before=now)
        if refusal:
            raise Problem(refusal.code, refusal.detail, refusal.reason)

    def on_change(self, _: PolicyChanged) -> None:
        """Drop every cached approval, because a switch has changed."""
        self._until = {}

    async def _ask(self, request: DriveRequest[Any]) -> tuple[float, Problem | None]:
        """Return when the policy service was asked, and its refusal if there is one."""
        if len(self._until) > _SWEEP_AT:
            self._until = {}
        until, asked = self._until, time.monotonic()
        try:
            await self._bus.ask(Decide(actor=request.actor, drive=request.drive, action=_action(request)), _ASK_SECONDS)
        except Problem as refusal:
            return asked, refusal
        # If a switch changed meanwhile, this goes into a table that has been dropped.
        until[_key(request)] = asked + _APPROVAL_SECONDS
        return asked, None


def _action(request: DriveRequest[Any]) -> Action:
    if request.writes or (isinstance(request, Advertise) and request.to_push):
        return "write"
    if isinstance(request, FindInDrive | CompareMeanings | EraseFromDrive | DeleteDrive):
        return "erase"
    return "export" if isinstance(request, ExportBundle) else "read"


def _key(request: DriveRequest[Any]) -> Hashable:
    """Return the cache key: every part of the request that the policy rules look at."""
    actor = request.actor
    return request.drive, _action(request), actor.kind, actor.origins, actor.access, actor.home, actor.mounted
