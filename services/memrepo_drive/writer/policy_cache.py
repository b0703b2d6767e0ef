"""Asks the policy service whether a request is allowed, before anything is read or committed.

An approval is cached for less than a second, and a refusal not at all. If the policy service does not answer, the
request is refused.
"""

import time
from collections.abc import Hashable
from typing import Any, NamedTuple

from memrepo_contracts.drive import (
    Advertise,
    CompareMeanings,
    DeleteDrive,
    DriveRequest,
    EraseFromDrive,
    ExportBundle,
    FindInDrive,
    FindReverted,
)
from memrepo_contracts.policy import Action, Decide, PolicyChanged
from memrepo_contracts.problems import Problem
from memrepo_runtime.bus import Bus
from memrepo_runtime.single_flight import SingleFlight

_APPROVAL_SECONDS = 0.75
_ASK_SECONDS = 3
_SWEEP_AT = 4_096


class Approval(NamedTuple):
    until: float
    max_drive_bytes: int | None  # the organization's


class PolicyCache:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._approvals: dict[Hashable, Approval] = {}
        self._flights = SingleFlight[tuple[float, Approval | Problem]]()

    def cached(self, request: DriveRequest[Any]) -> Approval | None:
        """Return the approval for this request, if one is cached and still valid."""
        approval = self._approvals.get(_key(request))
        return approval if approval and time.monotonic() < approval.until else None

    async def require(self, request: DriveRequest[Any]) -> Approval:
        """Return policy's approval of the request, or raise its `Problem`. Like requests share one question."""
        if approval := self.cached(request):
            return approval
        key, now = _key(request), time.monotonic()
        asked, answer = await self._flights.share(key, lambda: self._ask(request), not_before=now - _APPROVAL_SECONDS)
        if isinstance(answer, Problem) and answer.code != "unavailable" and asked < now:
            # That refusal is from before this request, and memory may have been turned on in between.
            _, answer = await self._flights.share(key, lambda: self._ask(request), not_before=now)
        if isinstance(answer, Problem):
            raise Problem(answer.code, answer.detail, answer.reason)
        return answer

    def on_change(self, _: PolicyChanged) -> None:
        """Drop every cached approval, because a switch or a setting has changed."""
        self._approvals = {}

    async def _ask(self, request: DriveRequest[Any]) -> tuple[float, Approval | Problem]:
        """Return when the policy service was asked, and its answer."""
        if len(self._approvals) > _SWEEP_AT:
            self._approvals = {}
        approvals, asked = self._approvals, time.monotonic()
        question = Decide(actor=request.actor, drive=request.drive, action=_action(request))
        try:
            permit = await self._bus.ask(question, _ASK_SECONDS)
        except Problem as refusal:
            return asked, refusal
        # If a switch changed meanwhile, this goes into a table that has been dropped.
        approval = approvals[_key(request)] = Approval(asked + _APPROVAL_SECONDS, permit.max_drive_bytes)
        return asked, approval


def _action(request: DriveRequest[Any]) -> Action:
    if request.writes or (isinstance(request, Advertise) and request.to_push):
        return "write"
    if isinstance(request, FindInDrive | CompareMeanings | EraseFromDrive | DeleteDrive):
        return "erase"
    return "export" if isinstance(request, ExportBundle | FindReverted) else "read"


def _key(request: DriveRequest[Any]) -> Hashable:
    """Return the cache key: every part of the request that the policy rules look at."""
    actor = request.actor
    return request.drive, _action(request), actor.kind, actor.origins, actor.access, actor.home, actor.mounted
