"""Gathers all that is held on a user into a zip. One transcript, or one page of dreams, is in memory at a time."""

import asyncio
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO

from memrepo_contracts import ids
from memrepo_contracts.activity import note_key
from memrepo_contracts.dreams import ExportDreams
from memrepo_contracts.drive import ExportBundle
from memrepo_contracts.messages import Actor
from memrepo_contracts.policy import LookUpMember
from memrepo_contracts.teams import ListTeams
from memrepo_gateway.dreams.note_usage import UsageRecorder
from memrepo_gateway.privacy.export_archive import ExportArchive
from memrepo_gateway.sessions import views
from memrepo_gateway.sessions.views import SessionLister
from memrepo_gateway.transcripts.store import TranscriptStore, whole
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.service import Clock

_DREAMS_AT_ONCE = 20


@dataclass(frozen=True)
class Exporter:
    bus: Bus
    session_lister: SessionLister
    transcripts: TranscriptStore
    usage: UsageRecorder
    clock: Clock

    async def export(self, actor: Actor, org: str, user: str, into: IO[bytes]) -> None:
        drive, now = ids.drive_of(org, user), datetime.fromtimestamp(self.clock(), UTC)
        member = await self.bus.ask(LookUpMember(actor=actor, drive=drive))
        with ExportArchive(into, now) as archive:

            async def add(name: str, value: object) -> None:
                await asyncio.to_thread(archive.add_json, name, value)

            revision = None
            if member.has_drive:
                bundle = await self.bus.ask(ExportBundle(actor=actor, drive=drive))
                revision, paths = await asyncio.to_thread(archive.add_drive, bundle)
                used = (await self.usage.read(drive)).notes
                await add("usage.json", await asyncio.to_thread(_last_used, paths, used))
                asked = ExportDreams(actor=actor, drive=drive, limit=_DREAMS_AT_ONCE, cursor=None)
                while True:
                    page = await self.bus.ask(asked)
                    for dream in page.dreams:
                        await add(f"dreams/{dream.id}.json", dream)
                    if page.next is None:
                        break
                    asked.cursor = page.next
            chains = await self.session_lister.chains(drive)
            await add("sessions.json", await asyncio.to_thread(lambda: list(map(views.summary, chains))))
            for session in (chain.session for chain in chains):
                if records := await self.transcripts.records(session):
                    await add(f"transcripts/{session.id}.json", await asyncio.to_thread(whole, records))
            teams = await self.bus.ask(ListTeams(actor=actor, org=org, member=drive, limit=sys.maxsize, cursor=None))
            if teams.teams:
                await add("teams.json", teams.teams)
            await add("switches.json", member.switches)
            await add(
                "export.json",
                {"format": 1, "exported_at": now, "org": org, "user": user, "drive": drive, "revision": revision},
            )


def _last_used(paths: list[str], used: dict[str, float]) -> dict[str, datetime]:
    return {path: datetime.fromtimestamp(at, UTC) for path in paths if (at := used.get(note_key(path)))}
