"""Who is calling, and what is theirs. What belongs to someone else is answered as if it did not exist."""

import re
import time
from dataclasses import dataclass
from uuid import uuid4

from memrepo_contracts.drive import DriveRequest
from memrepo_contracts.ids import DRIVE_PATTERN, digest
from memrepo_contracts.messages import PLATFORM, Actor, Reply, Request
from memrepo_contracts.problems import Problem, no_such_drive
from memrepo_gateway.core.gateway import Gateway
from memrepo_gateway.core.sessions import no_such_session

# After this long, who is calling is established again.
SLOW_SECONDS = 0.2
_DRIVE = re.compile(DRIVE_PATTERN)


@dataclass(frozen=True)
class Caller:
    gateway: Gateway
    actor: Actor
    drive: str | None = None  # the only one that it may reach; None for the platform

    async def ask(self, request: Request[Reply]) -> Reply:
        answer = await self._ask(request)
        if isinstance(request, DriveRequest):
            self.gateway.usage.saw(request.drive, answer)
        return answer

    async def _ask(self, request: Request[Reply]) -> Reply:
        """A request that has to wait does not outlive its session or its access."""
        if self.actor.session is None:
            return await self.gateway.bus.ask(request)
        started = time.monotonic()
        answer = await self.gateway.bus.ask(request, recheck=self._recheck)
        if not request.writes and time.monotonic() - started > SLOW_SECONDS:
            await self._recheck()
        return answer

    async def _recheck(self) -> None:
        lineage = await self.gateway.sessions.find(self.actor.session or "", fresh=False)
        if lineage is None or lineage.ended or lineage.actor.access != self.actor.access:
            # Not a refusal, since a save may have been made before the change.
            raise Problem(
                "unavailable", "The session ended or its access changed while this request waited. Send it again."
            )

    def operation(self, key: str | None = None) -> str:
        """Each session has keys of its own, so that two which both count from 1 do not swallow each other's saves."""
        return digest(self.actor.kind, self.actor.session or "", key, length=24) if key else uuid4().hex[:24]

    def own_drive(self) -> str:
        """For the ways in that are an agent's alone."""
        if self.actor.kind != "session" or self.drive is None:
            raise Problem("forbidden", "This takes a session's token, not the platform key. Open a session for one.")
        return self.drive

    def as_platform(self) -> Actor:
        if self.actor.kind != "platform":
            raise Problem("forbidden", "A session token cannot do this. Use the platform key.")
        return self.actor

    def on_drive(self, drive: str) -> Actor:
        if self.drive not in (None, drive) or not _DRIVE.fullmatch(drive):
            raise no_such_drive()
        return self.actor

    def on_session(self, session: str) -> Actor:
        if self.actor.session not in (None, session):
            raise no_such_session()
        return self.actor


async def identify(credential: str | None, gateway: Gateway) -> Caller:
    if not credential:
        raise Problem("unauthenticated", "Send 'Authorization: Bearer' with the platform key or a session token.")
    if gateway.credentials.is_platform_key(credential):
        return Caller(gateway, PLATFORM)
    lineage = await gateway.sessions.find(gateway.credentials.session_of(credential), fresh=False)
    if lineage is None or lineage.ended:
        raise Problem("unauthenticated", "This token's session has ended. Open a new session.")
    return Caller(gateway, lineage.actor, lineage.session.drive)
