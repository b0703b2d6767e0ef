"""Finds damaged drives and switches, for the doctor, a backup and a repair. Each is known by its subject in NATS."""

import asyncio
import random
import re
from collections.abc import AsyncIterator
from typing import NamedTuple

from nats.aio.client import Client

from memrepo_contracts.ids import DRIVE_PATTERN
from memrepo_drive.backup import BackupReader, Unreadable, for_each_drive
from memrepo_drive.log import subject_of
from memrepo_policy.store import BUCKET
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.storage import DAMAGE, HEAD_PREFIX, HEADS, Heads, SealingJetStream, Stream, all_subjects

SWITCHES, SWITCH_PREFIX = f"KV_{BUCKET}", f"$KV.{BUCKET}."

_LEVELS = ("enterprise", "org", "member")
_SWITCH_NAME = re.compile(rf"({'|'.join(_LEVELS)})(\.\w+)+", re.ASCII)
_SWITCHES_AT_ONCE = 32
# A deletion seals a value with a new key, perhaps between two reads.
_RETRY_SECONDS = 0.5


class Scanned(NamedTuple):
    damaged: list[str]
    read: int
    total: int


def name_of(subject: str) -> str:
    """Return what an operator calls a subject: a switch's key, or a drive's id."""
    return subject.removeprefix(SWITCH_PREFIX) if subject.startswith(SWITCH_PREFIX) else subject.rpartition(".")[2]


def subject_named(name: str) -> str:
    if _SWITCH_NAME.fullmatch(name):
        return SWITCH_PREFIX + name
    if re.fullmatch(DRIVE_PATTERN, name):
        return subject_of(name)
    raise CannotStart(f"'{name}' is not a drive's id or a switch's key. Give it as `memrepo doctor` prints it.")


async def drives(reader: BackupReader, most: int | None = None) -> Scanned:
    """Read every drive, or `most` random ones, with their whole histories."""
    known, damaged = [drive async for drive in reader.drives()], []
    chosen = _sample(known, most)

    async def each() -> AsyncIterator[str]:
        for drive in chosen:
            yield drive

    async def check(drive: str) -> None:
        try:
            await reader.read(drive)
        except Unreadable:
            damaged.append(subject_of(drive))

    await for_each_drive(each(), check)
    return Scanned(sorted(damaged), len(chosen), len(known))


async def switches(client: Client, most: int | None = None) -> Scanned:
    """Read every switch, or `most` random ones. That includes a switch of which only the head is left."""
    known: set[str] = set()
    for pattern in (f"{SWITCH_PREFIX}{level}.>" for level in _LEVELS):
        known |= await all_subjects(client, SWITCHES, pattern)
        known |= {head.removeprefix(HEAD_PREFIX) for head in await all_subjects(client, HEADS, HEAD_PREFIX + pattern)}
    js, chosen, damaged = SealingJetStream(client), _sample(list(known), most), []
    heads, stream, waiting = Heads(js), Stream(js, SWITCHES), iter(chosen)

    async def is_whole(subject: str) -> bool:
        try:
            await heads.newest(stream, subject)
        except DAMAGE:
            return False
        return True

    async def check() -> None:
        for subject in waiting:
            if not await is_whole(subject):
                await asyncio.sleep(_RETRY_SECONDS)
                if not await is_whole(subject):
                    damaged.append(subject)

    await asyncio.gather(*(check() for _ in range(_SWITCHES_AT_ONCE)))
    return Scanned(sorted(damaged), len(chosen), len(known))


def _sample(names: list[str], most: int | None) -> list[str]:
    return names if most is None or len(names) <= most else random.sample(names, most)
