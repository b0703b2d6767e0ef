"""Repairs damaged drives and switches one by one, while the services run, and says what each has lost.

A whole replica is tried first. A repair that loses something is made only if the operator accepts that. A backup from
before an erasure is not used, and a switch whose position is lost comes back off.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from nats.aio.client import Client
from pydantic import BaseModel

from memrepo_cli.backup import bad_blocks, layout, message_db
from memrepo_cli.backup.bad_blocks import StoredAt
from memrepo_cli.host import damage_scan
from memrepo_contracts.activity import NoteUse
from memrepo_contracts.events import Batch, StoredEvent
from memrepo_contracts.ids import split_drive
from memrepo_dreaming.journal import Journal
from memrepo_drive.backup import BackupReader, DriveBackup, Unreadable, for_each_drive
from memrepo_drive.log import FILLER, stream_of, subject_of
from memrepo_drive.repair import DriveRepair
from memrepo_gateway.activity import PAGE_PREFIX
from memrepo_policy.store import StoredEnterprise, StoredMember, StoredOrg, StoredSwitch
from memrepo_runtime.bus import event_log
from memrepo_runtime.storage import (
    DAMAGE,
    ERASED,
    ERASED_SUBJECT,
    KEY_SUBJECT,
    KEYS,
    DamageGuard,
    DamageReports,
    DataDamaged,
    ErasureMark,
    Fenced,
    Head,
    Heads,
    RetryingJetStream,
    SealingJetStream,
    SealScope,
    Stores,
    Stream,
)
from memrepo_runtime.telemetry import logger

_OFF: dict[str, tuple[type[StoredSwitch], dict[str, object]]] = {
    "enterprise": (StoredEnterprise, {"mode": "always_off"}),
    "org": (StoredOrg, {"enabled": False}),
    "member": (StoredMember, {"personal": False}),
}
_ATTEMPTS = 20
_EVENTS_AT_ONCE = 64


class RepairOutcome(NamedTuple):
    state: Literal["repaired", "would lose", "failed"]
    lines: list[str]


class _Replacement(NamedTuple):
    """What takes the place of a bucket's lost value. Its key may be what was lost, so its scope gets a new one."""

    value: BaseModel
    scope: SealScope | None
    lines: list[str]


class BackupSource(NamedTuple):
    path: Path
    manifest: layout.Manifest


async def repair(
    client: Client, replicas: int, subjects: list[str], backup: BackupSource | None, accept_loss: bool
) -> AsyncIterator[tuple[str, RepairOutcome]]:
    """Repair these drives and switches, or with none given all that are damaged, and yield each with its outcome."""
    js = SealingJetStream(client)
    # No service of this release may have run here yet.
    await Stores(js, replicas).keyring()
    await Stores(js, replicas).heads()
    async with BackupReader.open(client) as reader:
        if not subjects:
            scans = (
                await damage_scan.switches(client),
                await damage_scan.side_records(client),
                await damage_scan.drives(reader),
            )
            subjects = sorted(set(await DamageReports(js).all()).union(*(scan.damaged for scan in scans)))
        repairer = _Repairer(reader, js, backup, accept_loss)
        for subject in subjects:
            moved = await repairer.rescue_neighbours(subject)
            state, lines = await repairer.repair(subject)
            yield subject, RepairOutcome(state, lines + moved)


@dataclass(frozen=True)
class _Repairer:
    reader: BackupReader
    js: SealingJetStream
    backup: BackupSource | None
    accept_loss: bool
    _rescued: set[str] = field(default_factory=set)  # the streams that have left their bad blocks

    async def rescue_neighbours(self, subject: str) -> list[str]:
        """Store again what may share a file with an unreadable message of this subject, and say what was done."""
        lines, js = [], RetryingJetStream(self.reader.client)
        for place in _places_of(subject):
            if place.stream in self._rescued or not await bad_blocks.has_unreadable(js, place.stream, place.pattern):
                continue
            self._rescued.add(place.stream)
            await bad_blocks.start_new_block(js, place)
            if (await js.stream_info(place.stream)).config.num_replicas != 1:
                continue
            if place.stream == KEYS:
                lines.append("Other keys are in the damaged file. Back up now, and restore into an empty NATS.")
                continue
            await (self._store_values_again if place.stream.startswith("KV_") else self._store_drives_again)(place)
            lines.append(f"The rest of {place.stream} was stored again, away from the damaged file.")
        return lines

    async def _store_drives_again(self, place: StoredAt) -> None:
        async def neighbours() -> AsyncIterator[str]:
            in_blobs = place.stream == self.reader.log.blobs.stream.name
            async for drive in self.reader.drives():
                if await self.reader.log.blobs.names(drive) if in_blobs else stream_of(drive) == place.stream:
                    yield drive

        async def store_again(drive: str) -> None:
            repair = DriveRepair(self.reader, self.js, drive)
            for _ in range(_ATTEMPTS):
                with suppress(Fenced):
                    fence = await repair.fence()
                    # A drive that is damaged gets a repair of its own.
                    with suppress(Unreadable):
                        await repair.store(await self.reader.read(drive), fence)
                    return

        await for_each_drive(neighbours(), store_again)

    async def _store_values_again(self, place: StoredAt) -> None:
        """Append each value of a bucket again, in the order that some lists rely on, and drop the old."""
        sealed, stream = (Stream(js, place.stream) for js in (RetryingJetStream(self.reader.client), self.js))
        every = place.filler.removesuffix(FILLER) + ">"
        _, end = await stream.bounds()
        async for old in sealed.after(0, every):
            if old.sequence > end:
                break
            # A value that has been rolled back must stay behind its head.
            with suppress(Fenced, *DAMAGE):
                if (value := await Heads(self.js).newest(stream, old.subject)) and value.data:
                    await stream.append(value.subject, value.data, value.sequence)
        # A bucket cannot replace a value that it cannot read, so the old files must go. A head keeps the loss known.
        heads = Heads(self.js)
        for subject in (await damage_scan.values(self.reader.client, [every])).damaged:
            if not await heads.of(subject):
                await heads.record(subject, Head(sequence=1))
        await self.js.purge_stream(stream.name, seq=end + 1)

    async def repair(self, subject: str) -> RepairOutcome:
        """Repair the drive, switch or side record that is stored on this subject."""
        repair = self._value if subject.startswith("$KV.") else self._drive
        for _ in range(_ATTEMPTS):
            with suppress(Fenced):
                outcome = await repair(subject)
                break
        else:
            return RepairOutcome("failed", ["It kept changing, and was left as it is. Run the repair again."])
        reports = DamageReports(self.js)
        if (report := (await reports.all()).get(subject)) and report.server:
            outcome.lines.append(f"The replica on {report.server} was damaged. Replace that server's data too.")
        if outcome.state == "repaired":
            await reports.remove(subject)
        return outcome

    @property
    def _guard(self) -> DamageGuard:
        return DamageGuard(self.js, logger("repair"))

    async def _drive(self, subject: str) -> RepairOutcome:
        drive = damage_scan.name_of(subject)
        repair = DriveRepair(self.reader, self.js, drive)

        async def read_whole() -> tuple[int, DriveBackup]:
            return await repair.fence(), await self.reader.read_once(drive)

        with suppress(DataDamaged):
            fence, copy = await self._guard.read(subject, drive, read_whole)
            if not fence:
                return RepairOutcome("failed", ["There is no such drive."])
            await repair.store(copy, fence)
            return RepairOutcome("repaired", ["Stored again from a whole replica. Nothing was lost."])
        fence, erased_at = await repair.fence(), await self._erased_at(SealScope.of("notes", drive))
        files, lines = self._backup_of(drive, erased_at)
        copy, source = await repair.salvage(files, least_epoch=1 if erased_at else 0)
        head = await self.reader.log.heads.of(subject_of(drive))
        if source == "nothing":
            lines.append("Nothing of it can be read, so it starts again empty.")
        else:
            lines.append(f"From {source}, it is at revision {copy.tip}, saved at {_time(copy.saved_at)}.")
        lost = [event async for event in self._saves_after(drive, copy)]
        is_whole = not lost and head is not None and head.revision == copy.tip and fence <= head.sequence
        if is_whole:
            lines.append("Nothing was lost.")
        else:
            lines.append(f"Any later save is lost, even one that forgot something. Events tell of {len(lost):,}.")
            lines += (f"  {_time(it.at)}  {it.revision}  {it.actor} {it.session or ''}" for it in reversed(lost))
        if is_done := is_whole or self.accept_loss:
            await repair.store(copy, fence)
            await event_log.measure_drives_again(self.js)
        return RepairOutcome("repaired" if is_done else "would lose", lines)

    def _backup_of(self, drive: str, erased_at: float) -> tuple[tuple[bytes, bytes] | None, list[str]]:
        """Return the drive's bundle and ledger if the backup may be used, or else a line that says why not."""
        if not self.backup:
            return None, []
        bundle, ledger = (self.backup.path / name(drive) for name in (layout.bundle_of, layout.ledger_of))
        if not bundle.exists():
            return None, ["The backup does not have this drive."]
        if erased_at >= self.backup.manifest.started_at.timestamp():
            return None, [f"The backup is not used, because it has what was erased at {_time(erased_at)}."]
        return (bundle.read_bytes(), ledger.read_bytes()), []

    async def _saves_after(self, drive: str, copy: DriveBackup) -> AsyncIterator[StoredEvent]:
        """Yield the events of the drive's commits that are newer than the copy, newest first."""
        stream = Stream(self.js, event_log.STREAM)
        first, last = await stream.bounds()
        for end in range(last, first - 1, -_EVENTS_AT_ONCE):
            for stored in await asyncio.gather(*map(stream.at, range(end, max(end - _EVENTS_AT_ONCE, first - 1), -1))):
                for event in reversed(Batch.model_validate_json(stored.data).events if stored else ()):
                    if event.drive == drive and event.type == "memory.updated":
                        if event.revision == copy.tip or event.at < copy.saved_at:
                            return
                        yield event

    async def _value(self, subject: str) -> RepairOutcome:
        heads, stream = Heads(self.js), Stream(self.js, damage_scan.bucket_of(subject))
        with suppress(DataDamaged):
            if not (stored := await self._guard.read(subject, subject, partial(heads.newest, stream, subject))):
                return RepairOutcome("failed", ["There is no such switch or record."])
            await heads.record(subject, Head(sequence=await stream.append(subject, stored.data, stored.sequence)))
            return RepairOutcome("repaired", ["Stored again from a whole replica. Nothing was lost."])
        is_switch = subject.startswith(damage_scan.SWITCH_PREFIX)
        value, scope, lines = await self._switched_off(subject) if is_switch else await self._started_afresh(subject)
        if self.accept_loss:
            if scope:
                await self.js.keys.add(scope)
            await heads.record(subject, Head(sequence=await stream.append(subject, value.model_dump_json().encode())))
        return RepairOutcome("repaired" if self.accept_loss else "would lose", lines)

    async def _switched_off(self, subject: str) -> _Replacement:
        level, *_, owner = damage_scan.name_of(subject).split(".")
        (model, off), scope = _OFF[level], SealScope("org" if level == "org" else "member", owner)
        earlier = None
        if self.backup and await self._erased_at(scope) < self.backup.manifest.started_at.timestamp():
            with message_db.reading(self.backup.path / layout.MESSAGES) as messages:
                earlier = messages.value(subject)
        value = model.model_validate_json(earlier or b"{}").model_copy(update=off | model().outbox_items)
        rest = "as in the backup" if earlier else "lost too, and must be sent again"
        lines = ["Its position is lost, so it comes back off.", f"Any enterprise link or team roster is {rest}."]
        return _Replacement(value, None if level == "enterprise" else scope, lines)

    async def _started_afresh(self, subject: str) -> _Replacement:
        kind, *page, drive = damage_scan.name_of(subject).split(".")
        if kind == "dreams":
            line = "Its list of dreams is lost. The next reads the transcripts again, and may redo what was discarded."
            return _Replacement(Journal(), SealScope.of("dreams", drive), [line])
        now, since = time.time(), "that erasure" if page else "now"
        lines = [
            f"What was erased is no longer known, so no message from before {since} will be stored.",
            "An import can bring that text back.",
        ]
        value = NoteUse(erased=now, lost=now, earlier_keys=[])
        if page:
            return _Replacement(value, SealScope.of("fingerprints", drive), lines)
        # The record's pages may be whole.
        pattern = f"{subject.removesuffix(drive)}{PAGE_PREFIX}*.{drive}"
        value.pages, value.paged = len(await Stream(self.js, damage_scan.bucket_of(subject)).subjects(pattern)), now
        return _Replacement(value, SealScope.of("usage", drive), lines)

    async def _erased_at(self, scope: SealScope) -> float:
        stored = await Stream(self.js, ERASED).newest(f"{ERASED_SUBJECT}.{scope.owner}.{scope.kind}")
        return ErasureMark.model_validate_json(stored.data).at if stored else 0


def _places_of(subject: str) -> list[StoredAt]:
    """Return where the drive, switch or side record on this subject has messages."""
    name, blobs = damage_scan.name_of(subject), "memrepo.shelf.drives"
    if subject.startswith("$KV."):
        owner, bucket = name.rpartition(".")[2], damage_scan.bucket_of(subject)
        owner = owner if bucket == damage_scan.SWITCHES else split_drive(owner)[1]
        places = [StoredAt(bucket, subject, f"$KV.{bucket.removeprefix('KV_')}.{FILLER}")]
    else:
        owner = split_drive(name)[1]
        places = [
            StoredAt(stream_of(name), subject, subject.removesuffix(name) + FILLER),
            StoredAt("MEMREPO_SHELF_DRIVES", f"{blobs}.{name}.*", f"{blobs}.{FILLER}.{FILLER}"),
        ]
    return [*places, StoredAt(KEYS, f"{KEY_SUBJECT}.{owner}.>", f"{KEY_SUBJECT}.{FILLER}")]


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%F %T} UTC"
