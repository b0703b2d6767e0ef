"""Mounts a second user's own drive in one session, as a guest, and unmounts it."""

from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.messages import Access
from memrepo_contracts.policy import Decide, LookUpMember, SetMember
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import AuditWriter, Caller
from memrepo_gateway.mounts.mounted_by import MountedBy
from memrepo_gateway.mounts.mounter import LoadedMount, Mounter
from memrepo_gateway.session_store import (
    SessionChain,
    SessionStore,
    StoredMount,
    StoredSession,
    session_ended,
    stored_mounts,
)
from memrepo_runtime.bus import Bus
from memrepo_runtime.service import Clock


@dataclass(frozen=True)
class Guests:
    bus: Bus
    sessions: SessionStore
    mounter: Mounter
    mounted_by: MountedBy
    audit: AuditWriter
    clock: Clock

    async def mount(self, caller: Caller, chain: SessionChain, user: str, access: Access) -> LoadedMount:
        """Mount the user's drive in the session, and return the mount with the drive's context."""
        session = chain.session
        if chain.ended:
            raise session_ended()
        if user == session.user:
            raise Problem("invalid", "This is the session's own user, whose drive it has. Name someone who has joined.")
        await self.bus.ask(Decide(actor=chain.actor, drive=session.drive, action="mount"))
        # The guest is looked for in the session's organization and no other. Like any user, they need no creating.
        drive = ids.drive_of(session.org, user)
        await self.bus.ask(SetMember(actor=caller.actor, org=session.org, user=user))
        loaded_mount = await self.mounter.load(chain, StoredMount(name=user, kind="guest", drive=drive, access=access))
        loaded = loaded_mount.loaded
        givings = session.context_givings({drive: loaded} if loaded else {}, self.clock())

        def with_guest(old: StoredSession) -> StoredSession:
            new = stored_mounts.with_unique_name(old.mounts, old.drive, loaded_mount.mount)
            given = old.with_given(loaded.keys if loaded else (), givings)
            return given.model_copy(update={"mounts": stored_mounts.with_mount(old.mounts, new), "had_guest": True})

        with_guest(session)  # raises before anything is written, if there is no room
        if all((one.drive, one.access) != (drive, access) for one in chain.mounts):
            await self.audit.record(caller, "guest.mounted", drive=drive, session=session.id, change={"access": access})
        await self.mounted_by.add(drive, session.drive)
        stored = await self.sessions.change(session.id, with_guest)
        # Checked after the mount is stored: a deletion that begins later finds it, and an earlier one is seen here.
        guest = await self.bus.ask(LookUpMember(actor=caller.actor, drive=drive))
        if guest.deleting or guest.generation != loaded_mount.mount.generation:
            await self.mounted_by.mark_deleted(session.id, drive)
            raise Problem("unavailable", "This user is being deleted. Try again once that is done.")
        return loaded_mount._replace(mount=next(one for one in stored.mounts if one.drive == drive))

    async def unmount(self, caller: Caller, chain: SessionChain, user: str) -> None:
        """Unmount the user's drive. The mount stays in the session's record, which keeps its name reserved."""
        session, drive = chain.session, ids.drive_of(chain.session.org, user)

        def without(old: StoredSession) -> StoredSession:
            kept = (one.model_copy(update={"is_mounted": False}) if one.drive == drive else one for one in old.mounts)
            return old.model_copy(update={"mounts": tuple(kept)})

        if without(session) != session:
            await self.audit.record(caller, "guest.removed", drive=drive, session=session.id)
            await self.sessions.change(session.id, without)
