"""Who is calling, and what is theirs. What belongs to someone else is answered as if it did not exist."""

import re
from dataclasses import dataclass

from memrepo_contracts.ids import DRIVE_PATTERN
from memrepo_contracts.messages import PLATFORM, Actor
from memrepo_contracts.problems import Problem
from memrepo_gateway.core.credentials import Credentials
from memrepo_gateway.core.sessions import Sessions, no_such_session

_DRIVE = re.compile(DRIVE_PATTERN)


@dataclass(frozen=True)
class Caller:
    actor: Actor
    drive: str | None = None  # the only one that it may reach; None for the platform

    def as_platform(self) -> Actor:
        if self.actor.kind != "platform":
            raise Problem("forbidden", "A session token cannot do this. Use the platform key.")
        return self.actor

    def on_drive(self, drive: str) -> Actor:
        if self.drive not in (None, drive) or not _DRIVE.fullmatch(drive):
            raise Problem("not_found", "There is no such drive. A session's answer names the user's drive.")
        return self.actor

    def on_session(self, session: str) -> Actor:
        if self.actor.session not in (None, session):
            raise no_such_session()
        return self.actor


async def identify(credential: str | None, credentials: Credentials, sessions: Sessions) -> Caller:
    if not credential:
        raise Problem("unauthenticated", "Send 'Authorization: Bearer' with the platform key or a session token.")
    if credentials.is_platform_key(credential):
        return Caller(PLATFORM)
    lineage = await sessions.find(credentials.session_of(credential), fresh=False)
    if lineage is None or lineage.ended:
        raise Problem("unauthenticated", "This token's session has ended. Open a new session.")
    return Caller(lineage.actor, lineage.session.drive)
