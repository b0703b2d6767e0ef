"""Mounts drives in a session. Whether it may is the policy service's to say, here and again at each request."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from memrepo_contracts import ids
from memrepo_contracts.drive import Loaded
from memrepo_contracts.messages import Access
from memrepo_contracts.policy import Decide
from memrepo_contracts.problems import Problem
from memrepo_contracts.sessions import Mount
from memrepo_gateway.drives.projects import load_context
from memrepo_gateway.mounts.mounted_by import MountedBy
from memrepo_gateway.session_store import stored_mounts
from memrepo_gateway.session_store.store import SessionChain, StoredSession
from memrepo_gateway.session_store.stored_mounts import StoredMount
from memrepo_runtime.bus.bus import Bus


class LoadedMount(NamedTuple):
    mount: StoredMount  # as it is to be stored
    access: Access
    loaded: Loaded | None

    def shown(self, base_url: str) -> Mount:
        mount, loaded = self.mount, self.loaded
        return Mount(
            name=mount.name,
            kind=mount.kind,
            drive=mount.drive,
            access=self.access,
            revision=loaded.revision if loaded else None,
            context=loaded.context if loaded else None,
            context_truncated=bool(loaded and loaded.context_truncated),
            project=loaded.project if loaded else None,
            git_url=git_url(base_url, mount.drive),
        )


@dataclass(frozen=True)
class Mounter:
    bus: Bus
    mounted_by: MountedBy

    async def admit(self, chain: SessionChain, mount: StoredMount) -> LoadedMount:
        """A mount without a generation is of the drive as it is now. Raises the refusal."""
        permit = await self.bus.ask(Decide(actor=chain.actor_on(mount), drive=mount.drive, action="mount"))
        mount = mount.model_copy(update={"generation": permit.generation, "is_mounted": True})
        if permit.access == "none":
            return LoadedMount(mount, permit.access, None)
        loaded = await load_context(self.bus, chain.actor_on(mount), mount.drive)
        return LoadedMount(mount.model_copy(update={"serial": loaded.serial}), permit.access, loaded)

    async def each(self, chain: SessionChain, wanted: Iterable[StoredMount]) -> list[LoadedMount]:
        """Those that are not refused."""

        async def unless_refused(mount: StoredMount) -> LoadedMount | None:
            try:
                return await self.admit(chain, mount)
            except Problem as problem:
                if not problem.is_refusal:
                    raise
                return None

        found = await asyncio.gather(*map(unless_refused, wanted))
        return [one for one in found if one and chain.may_have(one.mount)]

    async def opening(self, chain: SessionChain) -> tuple[StoredSession, list[LoadedMount]]:
        """The session with the teams that it names now and may have, and with the guests that it had."""
        session = chain.session
        names = {ids.team_drive_of(session.org, team): team for team in session.teams}
        guests = [mount for mount in chain.mounts if mount.kind == "guest"]
        teams = [StoredMount(name=name, kind="team", drive=drive) for drive, name in names.items()]
        stored = tuple(one.model_copy(update={"is_mounted": one in guests}) for one in session.mounts)
        admitted = []
        for one in await self.each(chain, [*teams, *guests]):
            admitted.append(one._replace(mount=stored_mounts.placed(stored, session.drive, one.mount)))
            stored = stored_mounts.replaced(stored, admitted[-1].mount)
        await asyncio.gather(*(self.mounted_by.add(one.mount.drive, session.drive) for one in admitted))
        return session.model_copy(update={"mounts": stored}), admitted


def git_url(base_url: str, drive: str) -> str:
    return f"{base_url}/git/{drive}.git"
