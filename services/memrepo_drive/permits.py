"""Asks the policy service before anything is read or committed.

A yes is kept for less than a second and a no not at all. Without an answer, the answer is no.
"""

import asyncio
import time
from typing import Any

from memrepo_contracts.drive import DriveRequest, ExportBundle, Learning
from memrepo_contracts.policy import Action, Decide, PolicyChanged
from memrepo_runtime.bus import Bus

_YES_SECONDS = 0.8
_ASK_SECONDS = 3
_SWEEP_AT = 4_096


class Permits:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._until: dict[object, float] = {}
        self._asking: dict[object, asyncio.Event] = {}

    async def require(self, request: DriveRequest[Any]) -> None:
        actor = request.actor
        action: Action = (
            "write" if isinstance(request, Learning) else "export" if isinstance(request, ExportBundle) else "read"
        )
        # All of the actor that the rules look at.
        key = (request.drive, action, actor.kind, actor.origins, actor.access)
        if time.monotonic() < self._until.get(key, 0):
            return
        if asking := self._asking.get(key):
            await asking.wait()
            if time.monotonic() < self._until.get(key, 0):
                return
        done = self._asking[key] = asyncio.Event()
        until, asked = self._until, time.monotonic()
        try:
            await self._bus.ask(Decide(actor=actor, drive=request.drive, action=action), _ASK_SECONDS)
            # If a switch changed meanwhile, this goes into a table that has been dropped.
            until[key] = asked + _YES_SECONDS
        finally:
            if self._asking.get(key) is done:
                del self._asking[key]
            done.set()
        if len(self._until) > _SWEEP_AT:
            self._until = {}

    def on_change(self, _: PolicyChanged) -> None:
        self._until = {}
