"""Finds damaged drives and switches, for the doctor, a backup and a repair. Each is known by its subject in NATS.

A drive's side records are its journal of dreams, and the fingerprints that keep erased text out of its transcripts.
"""

import asyncio
import random
import re
from collections.abc import AsyncIterator
from typing import NamedTuple

from nats.aio.client import Client

from memrepo_contracts.ids import DRIVE_PATTERN
from memrepo_dreaming import journal
from memrepo_drive.backup import BackupReader, Unreadable, for_each_drive
from memrepo_drive.log import subject_of
from memrepo_gateway.activity import PAGE_PREFIX, note_use
from memrepo_policy.store import BUCKET
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.storage import DAMAGE, HEAD_PREFIX, HEADS, Heads, SealingJetStream, Stream, all_subjects

SWITCHES, SWITCH_PREFIX = f"KV_{BUCKET}", f"$KV.{BUCKET}."
# The prefix of each side record's name, and of its subject. The drive's id follows, for a page after its number.
SIDE_RECORDS = {"dreams": f"$KV.{journal.BUCKET}.", "fingerprints": f"$KV.{note_use.BUCKET}."}

_LEVELS = ("enterprise", "org", "member")
_SWITCH_NAME = re.compile(rf"({'|'.join(_LEVELS)})(\.\w+)+", re.ASCII)
_PAGE = re.compile(rf"fingerprints\.{re.escape(PAGE_PREFIX)}[0-9]+")
_VALUES_AT_ONCE = 32
# A deletion seals a value with a new key, perhaps between two reads.
_RETRY_SECONDS = 0.5


class Scanned(NamedTuple):
    damaged: list[str]
    read: int
    total: int


def name_of(subject: str) -> str:
    """Return what an operator calls a subject: a switch's key, a side record's kind and drive, or a drive's id."""
    for kind, prefix in SIDE_RECORDS.items():
        if subject.startswith(prefix):
            return f"{kind}.{subject.removeprefix(prefix)}"
    return subject.removeprefix(SWITCH_PREFIX) if subject.startswith(SWITCH_PREFIX) else subject.rpartition(".")[2]


def subject_named(name: str) -> str:
    if _SWITCH_NAME.fullmatch(name):
        return SWITCH_PREFIX + name
    kind, _, drive = name.rpartition(".")
    if re.fullmatch(DRIVE_PATTERN, drive) and (kind in ("", *SIDE_RECORDS) or _PAGE.fullmatch(kind)):
        kind, _, key = name.partition(".")
        return SIDE_RECORDS[kind] + key if kind in SIDE_RECORDS else subject_of(drive)
    raise CannotStart(f"'{name}' is not a drive's id or a switch's key. Give it as `memrepo doctor` prints it.")


def bucket_of(subject: str) -> str:
    """Return the stream that holds a switch or a side record."""
    return f"KV_{subject.split('.')[1]}"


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
    """Read every switch, or `most` random ones."""
    return await values(client, [f"{SWITCH_PREFIX}{level}.>" for level in _LEVELS], most)


async def side_records(client: Client, most: int | None = None) -> Scanned:
    pages = f"{SIDE_RECORDS['fingerprints']}{PAGE_PREFIX}>"
    return await values(client, [*(f"{prefix}*" for prefix in SIDE_RECORDS.values()), pages], most)


async def values(client: Client, patterns: list[str], most: int | None = None) -> Scanned:
    """Read the buckets' values on these subjects. That includes a value of which only the head is left."""
    known: set[str] = set()
    for pattern in patterns:
        known |= await all_subjects(client, bucket_of(pattern), pattern)
        known |= {head.removeprefix(HEAD_PREFIX) for head in await all_subjects(client, HEADS, HEAD_PREFIX + pattern)}
    js, chosen, damaged = SealingJetStream(client), _sample(list(known), most), []
    heads, waiting = Heads(js), iter(chosen)

    async def is_whole(subject: str) -> bool:
        try:
            await heads.newest(Stream(js, bucket_of(subject)), subject)
        except DAMAGE:
            return False
        return True

    async def check() -> None:
        for subject in waiting:
            if not await is_whole(subject):
                await asyncio.sleep(_RETRY_SECONDS)
                if not await is_whole(subject):
                    damaged.append(subject)

    await asyncio.gather(*(check() for _ in range(_VALUES_AT_ONCE)))
    return Scanned(sorted(damaged), len(chosen), len(known))


def _sample(names: list[str], most: int | None) -> list[str]:
    return names if most is None or len(names) <= most else random.sample(names, most)
