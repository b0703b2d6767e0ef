"""Keeps fingerprints of an emptied or deleted drive's lines for as long as a session that had mounted it exists.

Such a session may send a quotation of the drive at any later time, and only its words can show that it is one.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from memrepo_contracts.activity import NoteUse
from memrepo_contracts.problems import Problem
from memrepo_gateway.activity import NoteUseRecorder, for_hosts
from memrepo_gateway.mounts import MountedBy
from memrepo_gateway.transcripts import salt_of
from memrepo_notes.erasure import quote_fingerprints
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.spans import FOREVER
from memrepo_runtime.storage import DAMAGE, Locks
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry import Telemetry

# Should a job be lost, its hosts' new messages are screened for no longer than this.
_EMPTYING_SECONDS = 7 * 86_400
_SWEEP_SECONDS = 3_600
_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class HostFingerprints:
    recorder: NoteUseRecorder
    mounted_by: MountedBy
    locks: Locks
    clock: Clock
    telemetry: Telemetry

    async def begin(self, drive: str, generation: str) -> None:
        """Begin to screen the hosts' messages."""
        async with self.locks.hold(_lock_of(drive)):
            await self.recorder.set_emptied(drive, generation, self.clock() + _EMPTYING_SECONDS)

    async def stored(self, drive: str) -> set[str]:
        """Return the fingerprints that the drive has for its hosts. This reads all of its pages."""
        record = await self.recorder.pages.read(drive, await self.recorder.written(drive), for_import=False)
        return set(record.for_hosts)

    async def add(self, drive: str, generation: str, quotes: Iterable[str], stored: set[str]) -> None:
        """Store the quotes' fingerprints, but for those that are `stored`, since copies would fill the pages."""
        new = for_hosts.of_quotes(await asyncio.to_thread(quote_fingerprints, salt_of(drive), quotes), generation)
        await self.recorder.erased(drive, NoteUse(for_hosts=sorted(new - stored)), uuid4().hex, 0, is_all=False)

    async def add_erasures(self, drive: str, generation: str) -> None:
        """Keep the fingerprints of the drive's erasures for its hosts, if it has any, since it is being deleted."""
        if await self.mounted_by.has_session(drive, generation, by=FOREVER):
            await self.begin(drive, generation)
            await self.recorder.reduce(drive, lambda old: for_hosts.with_erasures(old, generation))

    async def end(self, drive: str) -> None:
        """Record that no session can read the drive's old lines any more. Without hosts, their fingerprints go."""
        if (await self.recorder.written(drive)).emptied:
            await self._remove_unneeded(drive, has_ended=True)

    async def sweep(self, org_key: str = "") -> None:
        """Remove the fingerprints that are no longer needed, in one organization or in all."""
        for drive in await self.recorder.emptied_drives():
            # Neither a damaged record nor a service that is down may end the sweeps.
            with suppress(Problem, *DAMAGE):
                if drive.startswith(org_key):
                    await self._remove_unneeded(drive, has_ended=False)

    async def run(self) -> None:
        """Sweep about once an hour, until cancelled."""
        swept = 0.0
        while True:
            if abs((now := self.clock()) - swept) >= _SWEEP_SECONDS:
                swept = now
                try:
                    await self.sweep()
                except OUTAGE as error:
                    self.telemetry.log.warning("cannot remove fingerprints", error=type(error).__name__)
            raise_if_cancelled()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _remove_unneeded(self, drive: str, *, has_ended: bool) -> None:
        """Remove the fingerprints of each generation that no session is left of, unless it is still being emptied."""
        async with self.locks.hold(_lock_of(drive)):
            emptied, now, needed = (await self.recorder.written(drive)).emptied, self.clock(), []
            for generation, at in emptied.items():
                if has_ended and at > now:
                    await self.recorder.set_emptied(drive, generation, at := now)
                if at > now or await self.mounted_by.has_session(drive, generation, by=at):
                    needed.append(generation)
            if not needed:
                await self.mounted_by.forget_deleted(drive)
            if not needed or len(needed) < len(emptied):
                await self.recorder.keep_for_hosts(drive, needed)
            if not needed and await self.mounted_by.generation_of(drive) is None:
                await self.recorder.delete(drive)


def _lock_of(drive: str) -> str:
    return f"hosts.{drive}"
