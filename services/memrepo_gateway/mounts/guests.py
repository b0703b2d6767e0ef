"""Shares a second person's own drive with one session, and takes it back."""

from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.messages import Access
from memrepo_contracts.policy import Decide, LookUpMember, SetMember
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth.caller import Caller
from memrepo_gateway.mounts.mounted_by import MountedBy
from memrepo_gateway.mounts.mounter import LoadedMount, Mounter
from memrepo_gateway.policy.audit_writer import AuditWriter
from memrepo_gateway.session_store import stored_mounts
from memrepo_gateway.session_store.store import SessionChain, SessionStore, StoredSession, session_ended
from memrepo_gateway.session_store.stored_mounts import StoredMount
from memrepo_runtime.bus.bus import Bus


@dataclass(frozen=True)
class Guests:
    bus: Bus
    sessions: SessionStore
    mounter: Mounter
    mounted_by: MountedBy
    audit: AuditWriter

    async def mount(self, caller: Caller, chain: SessionChain, user: str, access: Access) -> LoadedMount:
        session = chain.session
        if chain.ended:
            raise session_ended()
        if user == session.user:
            raise Problem("invalid", "This is the session's own user, whose drive it has. Name someone who has joined.")
        await self.bus.ask(Decide(actor=chain.actor, drive=session.drive, action="mount"))
        # The guest is looked for in the session's organization and no other. Like any user, they need no creating.
        drive = ids.drive_of(session.org, user)
        await self.bus.ask(SetMember(actor=caller.actor, org=session.org, user=user))
        admitted = await self.mounter.admit(chain, StoredMount(name=user, kind="guest", drive=drive, access=access))

        def with_guest(old: StoredSession) -> StoredSession:
            new = stored_mounts.placed(old.mounts, old.drive, admitted.mount)
            given = old.having(admitted.loaded.keys if admitted.loaded else ())
            return given.model_copy(update={"mounts": stored_mounts.replaced(old.mounts, new), "had_guest": True})

        with_guest(session)  # raises before anything is written, if there is no room
        if all((one.drive, one.access) != (drive, access) for one in chain.mounts):
            await self.audit.record(caller, "guest.mounted", drive=drive, session=session.id, change={"access": access})
        await self.mounted_by.add(drive, session.drive)
        stored = await self.sessions.change(session.id, with_guest)
        # Checked after the mount is stored: a deletion that begins later finds it, and an earlier one is seen here.
        guest = await self.bus.ask(LookUpMember(actor=caller.actor, drive=drive))
        if guest.deleting or guest.generation != admitted.mount.generation:
            await self.mounted_by.strike(session.id, drive)
            raise Problem("unavailable", "This user is being deleted. Try again once that is done.")
        return admitted._replace(mount=next(one for one in stored.mounts if one.drive == drive))

    async def take_back(self, caller: Caller, chain: SessionChain, user: str) -> None:
        session, drive = chain.session, ids.drive_of(chain.session.org, user)

        def without(old: StoredSession) -> StoredSession:
            kept = (one.model_copy(update={"is_mounted": False}) if one.drive == drive else one for one in old.mounts)
            return old.model_copy(update={"mounts": tuple(kept)})

        if without(session) != session:
            await self.audit.record(caller, "guest.removed", drive=drive, session=session.id)
            await self.sessions.change(session.id, without)
