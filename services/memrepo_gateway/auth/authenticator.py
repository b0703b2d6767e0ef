"""Turns a credential into a `Caller`, and admits a limited caller to what a request names."""

from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.messages import Actor
from memrepo_contracts.problems import Problem, no_such_drive
from memrepo_gateway.auth.caller import DRIVE_ID, Caller
from memrepo_gateway.auth.platform_keys import EnterpriseOf, KeyScope
from memrepo_gateway.auth.tokens import VIEWER, Tokens
from memrepo_gateway.auth.viewers import Viewers
from memrepo_gateway.session_store import SessionStore, no_such_session


@dataclass(frozen=True)
class Authenticator:
    tokens: Tokens
    viewers: Viewers
    sessions: SessionStore
    enterprise_of: EnterpriseOf

    async def identify(self, credential: str | None) -> Caller:
        """Return the caller who holds this platform key, viewer token or session token."""
        if not credential:
            raise Problem("unauthenticated", "Send 'Authorization: Bearer' with the platform key or a token.")
        if key := self.tokens.platform_key(credential):
            return Caller(Actor(kind="platform", key=key.name), key=key)
        if credential.startswith(VIEWER.prefix):
            return Caller.of_viewer(await self.viewers.find(credential))
        return await self._in_session(self.tokens.session_of(credential), fresh=False)

    async def refresh_mounts(self, caller: Caller, drive: str | None) -> Caller:
        """Return the caller, with its session read again if the cached copy has no drive of this id or name.

        Another gateway may have mounted the drive a moment ago.
        """
        if caller.chain is None or drive in (None, caller.drive):
            return caller
        if any(drive in (mount.drive, mount.name) for mount in caller.mounts):
            return caller
        return await self._in_session(caller.chain.session.id, fresh=True)

    async def admit(
        self,
        caller: Caller,
        *,
        enterprise: str | None = None,
        org: str | None = None,
        drive: str | None = None,
        session: str | None = None,
    ) -> Caller:
        """Return the caller admitted to what is named. Raise a refusal if any of it is outside the caller's limit."""
        if not caller.is_limited:
            return caller
        admitted, scope = caller.admitted, caller.scope
        if enterprise is not None:
            if scope.org:
                raise Problem("forbidden", "This credential is limited to an organization. Use its enterprise's.")
            if (admitted := KeyScope(enterprise=ids.enterprise_key(enterprise))) != scope:
                raise Problem("not_found", "There is no such enterprise for this credential. Use its own.")
        if org is not None:
            detail = "There is no such organization for this credential. A key without a limit links one."
            admitted = await self._org_inside(scope, ids.org_key(org), Problem("not_found", detail))
        if drive is not None:
            org_key = ids.split_drive(drive)[0] if DRIVE_ID.fullmatch(drive) else ""
            admitted = await self._org_inside(scope, org_key, no_such_drive())
        if session is not None and caller.key:
            found = (await self.sessions.require(session)).session
            admitted = await self._org_inside(scope, ids.org_key(found.org), no_such_session())
        return caller._replace(admitted=admitted)

    async def enterprise_to_link(self, caller: Caller, org: str, asked: str | None, *, may_move: bool) -> str | None:
        """Return the enterprise to link the organization to, or None to leave its link as it is.

        Only a key without a limit may link. Organizations share one space of ids, so an enterprise's key could
        otherwise take over any unlinked organization, and an organization's key could leave the enterprise that locks
        its switch. A limited key may name the enterprise that is already linked. None is returned for that, since
        passing it on could undo a concurrent move.
        """
        if asked is None or not caller.is_limited:
            return asked
        linked = await self.enterprise_of(ids.org_key(org))
        if linked == asked:
            return None
        if linked and not may_move:
            raise Problem("mismatch", "The organization belongs to another enterprise. Name that one, or none.")
        raise Problem(
            "forbidden", "A limited key cannot link an organization to an enterprise. Use one without a limit."
        )

    async def _org_inside(self, scope: KeyScope, org_key: str, refusal: Problem) -> KeyScope:
        if not org_key or not await scope.holds(org_key, self.enterprise_of):
            raise refusal
        return KeyScope(org=org_key)

    async def _in_session(self, session: str, *, fresh: bool) -> Caller:
        chain = await self.sessions.find(session, fresh=fresh)
        if chain is None or chain.ended:
            raise Problem("unauthenticated", "This token's session has ended. Open a new session.")
        return Caller(chain.actor, chain.session.drive, chain=chain)
