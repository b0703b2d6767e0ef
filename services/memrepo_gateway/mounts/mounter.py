"""Mounts drives in a session. The policy service decides whether that is allowed, here and again on each request."""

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
from memrepo_gateway.drives import load_context
from memrepo_gateway.mounts.mounted_by import MountedBy
from memrepo_gateway.session_store import SessionChain, StoredMount, StoredSession, stored_mounts
from memrepo_runtime.bus import Bus


class LoadedMount(NamedTuple):
    """A mount that the policy service has allowed, with its drive's context if the session may read that."""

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

    async def load(self, chain: SessionChain, mount: StoredMount, max_bytes: int | None = None) -> LoadedMount:
        """Ask whether the mount is allowed, and load its context. Raise the refusal if it is not.

        A mount without a generation is new, and takes the drive's current generation.
        """
        permit = await self.bus.ask(Decide(actor=chain.actor_on(mount), drive=mount.drive, action="mount"))
        mount = mount.model_copy(update={"generation": permit.generation, "is_mounted": True})
        if permit.access == "none":
            return LoadedMount(mount, permit.access, None)
        loaded = await load_context(self.bus, chain.actor_on(mount), mount.drive, max_bytes=max_bytes)
        return LoadedMount(mount.model_copy(update={"serial": loaded.serial}), permit.access, loaded)

    async def load_allowed(
        self, chain: SessionChain, wanted: Iterable[StoredMount], max_bytes: int | None = None
    ) -> list[LoadedMount]:
        """Load each of the wanted mounts, and return those that are not refused."""

        async def unless_refused(mount: StoredMount) -> LoadedMount | None:
            try:
                return await self.load(chain, mount, max_bytes)
            except Problem as problem:
                if not problem.is_refusal:
                    raise
                return None

        found = await asyncio.gather(*map(unless_refused, wanted))
        return [one for one in found if one and chain.may_have(one.mount)]

    async def mount_for_opening(
        self, chain: SessionChain, max_bytes: int | None
    ) -> tuple[StoredSession, list[LoadedMount]]:
        """Mount the teams that the session names and the guests that it had, where still allowed.

        Return the session, not yet stored, and those mounts.
        """
        session = chain.session
        names = {ids.team_drive_of(session.org, team): team for team in session.teams}
        guests = [mount for mount in chain.mounts if mount.kind == "guest"]
        teams = [StoredMount(name=name, kind="team", drive=drive) for drive, name in names.items()]
        stored = tuple(one.model_copy(update={"is_mounted": one in guests}) for one in session.mounts)
        allowed = []
        for one in await self.load_allowed(chain, [*teams, *guests], max_bytes):
            allowed.append(one._replace(mount=stored_mounts.with_unique_name(stored, session.drive, one.mount)))
            stored = stored_mounts.with_mount(stored, allowed[-1].mount)
        await asyncio.gather(*(self.mounted_by.add(one.mount.drive, session.drive) for one in allowed))
        return session.model_copy(update={"mounts": stored}), allowed


def git_url(base_url: str, drive: str) -> str:
    return f"{base_url}/git/{drive}.git"
