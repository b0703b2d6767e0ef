"""Takes a backup while the services run. It writes nothing to NATS.

The other stores are copied first and the drives after them, so each drive has everything that its dreams and sessions
refer to. If a drive had an erasure in between, its owner's messages are copied again, and then the drive.
"""

import asyncio
import itertools
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from nats.aio.client import Client

from memrepo_cli.backup import bad_blocks, layout, message_db
from memrepo_cli.backup.copy_streams import StreamCopier
from memrepo_cli.backup.layout import BackedUpStore, BackupDraft, IndexLine, Manifest, ReportProgress
from memrepo_cli.host import damage_scan, roll_call, streams
from memrepo_contracts.ids import split_drive
from memrepo_drive.backup import RELAYED, BackupReader, Unreadable, for_each_drive
from memrepo_policy import store as policy
from memrepo_runtime.bus import event_log
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.storage import RetryingJetStream, SealingJetStream, subject_counts, with_retries
from memrepo_runtime.telemetry import VERSION


async def take(
    client: Client, draft: BackupDraft, token_secret: str | None, progress: ReportProgress
) -> tuple[Path, Manifest]:
    """Fill the draft with a backup of the whole cluster, finish it, and return its path and manifest."""
    js, started = SealingJetStream(client), datetime.now(UTC)
    infos = {name: info for name, info in (await streams.infos(client)).items() if not streams.is_transient(name)}
    if await with_retries(lambda: roll_call.is_restoring(js)):
        raise CannotStart("A restore into this NATS is not finished. Finish it before you take a backup.")
    if not any(map(streams.holds_drives, infos)):
        raise CannotStart(
            "This NATS holds no memrepo data. Check MEMREPO_NATS_URL, and the account of its credentials."
        )
    if damaged := (await damage_scan.switches(client)).damaged + (await damage_scan.side_records(client)).damaged:
        raise CannotStart(
            f"No backup was made, since a restore would reset {len(damaged):,} damaged switches or records, such as "
            f"{damage_scan.name_of(damaged[0])}. Run `memrepo repair`."
        )
    copied = {name: info.config for name, info in infos.items() if not streams.holds_drives(name)}
    total, done = sum(infos[name].state.messages for name in copied), itertools.count(1)
    async with BackupReader.open(client) as reader:
        with message_db.writing(draft.path / layout.MESSAGES) as messages:
            copier = StreamCopier(js, copied, messages)
            await copier.copy(lambda: progress("Copying messages", min(next(done), total), total))
            for batch in deque((one for one in messages.in_stream(event_log.STREAM) if one.subject == RELAYED), 1):
                reader.note_published(batch.data)
            damaged_stores = [name for name in copied if await _has_unreadable(client, name, messages)]
            drives = _DriveCopier(reader, copier, messages, draft)
            await drives.copy(progress)
            count = messages.count()
    if token_secret:
        draft.write(layout.TOKEN_SECRET, f"{token_secret}\n".encode())
    draft.add(layout.MESSAGES)
    draft.add(layout.INDEX)
    ends = {name: info.state.last_seq for name, info in (await streams.infos(client)).items()} | copier.ends
    manifest = Manifest(
        format=1,
        version=VERSION,
        started_at=started,
        finished_at=datetime.now(UTC),
        drives=drives.count,
        unreadable=drives.unreadable,
        damaged_stores=damaged_stores,
        messages=count,
        stores={name: BackedUpStore(config=info.config.as_dict(), end=ends[name]) for name, info in infos.items()},
    )
    return draft.finish(manifest), manifest


async def _has_unreadable(client: Client, stream: str, copied: message_db.MessageDb) -> bool:
    """Return whether the copy lacks a message that NATS counts but cannot read. Others that it lacks are newer."""
    async for subject, count in subject_counts(client, stream, ">"):
        if copied.count_on(subject) < count and await bad_blocks.has_unreadable(
            RetryingJetStream(client), stream, subject
        ):
            return True
    return False


@dataclass
class _DriveCopier:
    """Writes each drive's bundle and ledger into the draft, and lists the drives that cannot be read."""

    reader: BackupReader
    copier: StreamCopier
    messages: message_db.MessageDb
    draft: BackupDraft
    count: int = 0
    unreadable: list[str] = field(default_factory=list)

    async def copy(self, progress: ReportProgress) -> None:
        (self.draft.path / layout.INDEX).touch()
        total = await self.reader.count()

        async def one(drive: str) -> None:
            try:
                await self._copy(drive)
                self.count += 1
            except Unreadable:
                self.unreadable.append(drive)
            progress("Copying drives", min(self.count + len(self.unreadable), total), total)

        await for_each_drive(self.reader.drives(), one)

    async def _copy(self, drive: str) -> None:
        owner, epoch = split_drive(drive)[1], 0
        if self.messages.late_streams(owner):
            await self.copier.recopy_owner(owner)
        while (copy := await self.reader.read(drive)).has_moved and copy.epoch != epoch:
            epoch = copy.epoch
            await self.copier.recopy_owner(owner)
        await asyncio.to_thread(self.draft.write, layout.bundle_of(drive), copy.bundle)
        await asyncio.to_thread(self.draft.write, layout.ledger_of(drive), copy.ledger)
        value = self.messages.value(f"$KV.{policy.BUCKET}.{policy.member_key(drive)}")
        member = policy.StoredMember.model_validate_json(value or b"{}")
        names = {"org": member.org, "user": member.user, "team": member.team}
        line = IndexLine(drive=drive, **names, revision=copy.tip, bundle=layout.bundle_of(drive))
        self.draft.append(layout.INDEX, line.model_dump_json())
