"""A change of a switch or a team is stored together with its event, and then made known."""

import time
from dataclasses import dataclass
from typing import TypeVar
from uuid import uuid4

from memrepo_contracts.events import StoredEvent
from memrepo_contracts.policy import PolicyChanged
from memrepo_policy.store import StoredSwitch
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.bus.outbox import Outbox
from memrepo_runtime.telemetry.telemetry import Telemetry, traceparent

Value = TypeVar("Value", bound=StoredSwitch)


def with_event(new: Value, old: Value | None, change: PolicyChanged) -> Value:
    happening = StoredEvent(
        id=f"evt_{uuid4().hex}",
        type="policy.changed",
        at=round(time.time(), 3),
        trace=traceparent(),
        enterprise=change.key if change.level == "enterprise" else None,
        org=change.key if change.level == "org" else None,
        drive=change.key if change.level in ("user", "team") else None,
        actor=change.actor.kind,
        level=change.level,
    )
    return new.model_copy(update={"untold": (*(old.untold if old else ()), happening)})


@dataclass(frozen=True)
class Herald:
    bus: Bus
    outbox: Outbox
    telemetry: Telemetry

    async def changed(self, change: PolicyChanged, stored_as: str) -> None:
        self.telemetry.log.info("policy changed", switch=change.level, key=change.key)
        await self.bus.announce(change)
        await self.outbox.publish(stored_as)
