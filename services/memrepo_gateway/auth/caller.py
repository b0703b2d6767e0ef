"""Who is calling, and what they may reach. This module does no I/O.

A route calls one of the `as_*` or `on_*` methods, which returns the actor to put in a bus request or raises a refusal.
What belongs to someone else is answered as if it did not exist.

The checks fail closed. A key that is limited to an organization or an enterprise, or an admin's viewer token, reaches
nothing until `Authenticator.admit` has admitted it to what the request names. A key without content is refused unless
the route passes `content=False`. So a route that forgets a limit refuses the key.
"""

import re
from typing import NamedTuple

from memrepo_contracts import ids
from memrepo_contracts.messages import Actor
from memrepo_contracts.problems import Problem, no_such_drive
from memrepo_gateway.auth.platform_keys import EVERYTHING, KeyScope, PlatformKey
from memrepo_gateway.auth.viewers import Viewer
from memrepo_gateway.session_store import SessionChain, StoredMount, no_such_session

# A request that has waited for longer than this is authenticated again, in case its session has ended meanwhile.
SLOW_SECONDS = 0.2
DRIVE_ID = re.compile(ids.DRIVE_PATTERN)


class Caller(NamedTuple):
    """An authenticated caller: a platform `key`, a `viewer`, or a session with its ancestors (`chain`)."""

    actor: Actor
    drive: str | None = None  # the user's own drive, or None for a platform key
    key: PlatformKey | None = None
    viewer: Viewer | None = None
    chain: SessionChain | None = None
    admitted: KeyScope | None = None  # what this request is about, once that is known to be inside the caller's limit

    @classmethod
    def of_viewer(cls, viewer: Viewer) -> "Caller":
        return cls(Actor(kind="viewer", home=viewer.drive), viewer.drive, viewer=viewer)

    @property
    def scope(self) -> KeyScope:
        holder = self.key or self.viewer
        return holder.scope if holder else EVERYTHING

    @property
    def is_limited(self) -> bool:
        holder = self.key or self.viewer
        return holder is not None and bool(holder.scope.org or holder.scope.enterprise)

    @property
    def mounts(self) -> list[StoredMount]:
        return self.chain.mounts if self.chain else []

    def as_platform(self, *, content: bool = True) -> Actor:
        """Require a platform key. Pass `content=False` if the answer reveals nothing of notes or transcripts."""
        if self.key is None:
            raise Problem("forbidden", f"A {self.actor.kind} token cannot do this. Use the platform key.")
        if self.is_limited and self.admitted is None:
            raise Problem("forbidden", "This key is limited to an enterprise or an organization. Use one that is not.")
        if content and not self.key.content:
            raise Problem("forbidden", "This key is limited to routes that show no content. Use one that is not.")
        return self.actor

    def as_admin(self) -> Actor:
        """Require a platform key or an admin's viewer token, which may use the switches and the audit log."""
        if self.viewer is None:
            return self.as_platform(content=False)
        if self.viewer.role == "member" or self.admitted is None:
            raise Problem("forbidden", "This viewer token is no admin's. Use one that is, or the platform key.")
        return self.actor

    def as_user(self, org: str, user: str, *, content: bool = True) -> Actor:
        """Require a platform key or this user's own viewer token. Their admin's token is refused."""
        if self.viewer is None:
            return self.as_platform(content=content)
        if ids.drive_of(org, user) != self.drive:
            raise Problem("not_found", "There is no such user for this token. Use the one that it was made for.")
        return self.actor

    def as_owner(self, drive: str) -> Actor:
        """Require a platform key or a viewer token that reaches the drive. An agent's session token is refused."""
        actor = self.on_drive(drive)
        return actor if self.viewer else self.as_platform()

    def as_watcher(self) -> KeyScope:
        """Require a platform key and return its scope. The route must show only what is inside that scope."""
        self._replace(admitted=self.scope).as_platform(content=False)
        return self.scope

    def on_drive(self, drive: str, *, content: bool = True) -> Actor:
        """Require that the caller reaches the drive, and return the actor that the caller is there."""
        if drive == self.drive:
            return self.actor
        is_admitted = not self.key or not self.is_limited or self.admitted == KeyScope(org=ids.split_drive(drive)[0])
        if not DRIVE_ID.fullmatch(drive) or not is_admitted:
            raise no_such_drive()
        if self.key:
            return self.as_platform(content=content)
        # The drive service asks the policy service whether a viewer is a member, and what a mount still allows.
        if self.viewer and ids.is_team(drive):
            return self.actor
        if self.chain and (actor := self.chain.actor_on_drive(drive)):
            return actor
        raise no_such_drive()

    def queue_for(self, drive: str | None) -> str | None:
        """Return the drive in whose queue a request for `drive` waits.

        A request for someone else's drive waits in the caller's own queue, so that it cannot delay that drive.
        """
        return drive if self.drive in (None, drive) or any(one.drive == drive for one in self.mounts) else self.drive

    def on_session(self, session: str, *, content: bool = True) -> Actor:
        """Require a platform key or this session's own token."""
        if self.actor.session not in (None, session):
            raise no_such_session()
        return self.actor if self.actor.session else self.as_platform(content=content)

    def own_drive(self) -> str:
        """Require a session token, as git and MCP do, and return the session's own drive."""
        if self.actor.kind != "session" or self.drive is None:
            raise Problem("forbidden", "This takes a session's token and no other. Open a session for one.")
        return self.drive

    def operation(self, key: str | None = None) -> str:
        """Return the operation id for an idempotency key, or a random id without a key.

        The id depends on the caller, so two sessions that both number their keys from 1 do not collide.
        """
        whose = self.actor.session or self.drive or ""
        return ids.hashed(self.actor.kind, whose, key, length=24) if key else ids.random(24)
