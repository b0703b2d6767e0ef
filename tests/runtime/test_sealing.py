"""Sealed messages, and the change of their keys while others write."""

import asyncio
import time

import nats
import pytest
import pytest_asyncio
from pydantic import BaseModel

from memrepo_cli.host import nats_program
from memrepo_cli.host.nats_server import NatsServer
from memrepo_contracts import ids
from memrepo_runtime.storage import KEYS, SealingJetStream, SealScope, Stores, Stream, Table, Unsealable
from tests.support.disks import Disks

pytestmark = pytest.mark.asyncio(loop_scope="module")


class Value(BaseModel):
    text: str = ""
    count: int = 0


class Instance:
    """The stores of one process, which has its own cache of keys."""

    async def open(self, client, folder, drive):
        self.js, self.disks, self.drive = SealingJetStream(client), Disks(folder), drive
        stores = Stores(self.js, 1)
        await stores.keyring()
        self.table = Table(await stores.bucket("memrepo-dreams"), Value)
        self.blobs = await stores.blob_store("dreams")
        self.transcripts = await stores.stream("MEMREPO_TRANSCRIPTS", "memrepo.transcripts.>")
        return self

    async def rotate(self):
        values = Stream(self.js, "KV_memrepo-dreams"), f"$KV.memrepo-dreams.{self.drive}"
        blobs = self.blobs.stream, f"{self.blobs.prefix}.{self.drive}.*"
        await self.js.rotate(SealScope.of("dreams", self.drive), values, blobs)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sealing")
    server = NatsServer(nats_program.require(), folder / "nats")
    async with server.running(), await nats.connect(server.url) as client:
        yield client, folder


@pytest.fixture
def instance(server, request):
    return lambda: Instance().open(*server, ids.drive_of("acme", request.node.name))


async def test_a_rotation_keeps_what_is_stored_and_shreds_what_was_replaced_or_deleted(instance):
    one = await instance()
    large = b"kept blob " * 60_000
    for text in ("replaced value", "kept value"):
        await one.table.change(one.drive, lambda _, text=text: Value(text=text))
    await one.blobs.put(f"{one.drive}.kept", large)
    await one.blobs.put(f"{one.drive}.deleted", b"deleted blob")
    await one.blobs.delete(f"{one.drive}.deleted")
    words = ["kept value", "kept blob", "replaced value", "deleted blob"]
    assert list(one.disks.giving_back(words)) == words
    await one.rotate()
    assert list(one.disks.giving_back(words)) == words[:2]
    other = await instance()
    assert (await other.table.get(one.drive), await other.blobs.get(f"{one.drive}.kept")) == (
        Value(text=words[0]),
        large,
    )


async def test_what_is_written_with_a_key_that_has_been_retired_is_written_again(instance):
    stale, other = await instance(), await instance()
    await stale.blobs.put(f"{stale.drive}.first", b"first")
    await other.rotate()
    assert await stale.table.swap(stale.drive, Value(count=1), 0)
    await other.rotate()
    await stale.blobs.put(f"{stale.drive}.second", b"second")
    reader = await instance()
    assert (await reader.table.get(stale.drive)).count == 1
    assert await reader.blobs.get(f"{stale.drive}.second") == b"second"


async def test_no_change_is_lost_or_doubled_while_several_instances_rotate(instance):
    writers, rotators = [await instance() for _ in range(3)], [await instance() for _ in range(2)]
    drive, acknowledged = writers[0].drive, []

    async def write(one):
        for _ in range(25):
            acknowledged.append(await one.table.change(drive, lambda old: Value(count=old.count + 1)))

    async def rotate(one):
        for _ in range(8):
            await one.rotate()

    await writers[0].table.swap(drive, Value(), 0)
    await asyncio.gather(*map(write, writers), *map(rotate, rotators))
    assert (await (await instance()).table.get(drive)).count == 75
    assert sorted(value.count for value in acknowledged) == list(range(1, 76))


async def test_a_value_whose_key_is_retired_while_it_is_being_read_is_not_taken_for_none(instance, monkeypatch):
    writer, reader = await instance(), await instance()
    await writer.table.swap(writer.drive, Value(count=1), 0)
    find = reader.js.keys.find

    async def find_too_late(*key):
        monkeypatch.undo()
        await writer.rotate()
        return await find(*key)

    monkeypatch.setattr(reader.js.keys, "find", find_too_late)
    assert await reader.table.get(writer.drive) == Value(count=1)


async def test_a_lost_key_is_damage_and_not_a_missing_value(instance):
    one = await instance()
    await one.table.swap(one.drive, Value(), 0)
    await Stream(one.js, KEYS).purge(f"memrepo.keys.{ids.split_drive(one.drive)[1]}.>")
    with pytest.raises(Unsealable):
        await (await instance()).js.get_msg("KV_memrepo-dreams", subject=f"$KV.memrepo-dreams.{one.drive}")


async def test_a_transcript_is_shredded_once_its_period_is_past_the_retention(instance, monkeypatch):
    one, now = await instance(), time.time()
    for text, at in (("said long ago", now - 5_000), ("said lately", now - 3_000)):
        monkeypatch.setattr(time, "time", lambda at=at: at)
        await one.transcripts.append(f"memrepo.transcripts.{one.drive}.session.talk", text.encode())
    monkeypatch.undo()
    assert len(one.disks.giving_back(["said long ago", "said lately"])) == 2
    await one.js.keys.retire_periods(3_600)
    assert list(one.disks.giving_back(["said long ago", "said lately"])) == ["said lately"]


@pytest.mark.parametrize("slow", ["rotation", "reader"])
async def test_a_blob_stays_whole_if_a_rotation_moves_it_between_the_reads_of_two_chunks(instance, monkeypatch, slow):
    one, other = await instance(), await instance()
    name, large = f"{one.drive}.large", bytes(range(251)) * 2_500
    await one.blobs.put(name, large)
    read = one.blobs.stream.next

    async def read_too_late(sequence, pattern):
        if sequence:
            monkeypatch.undo()
            await other.rotate()
        return await read(sequence, pattern)

    monkeypatch.setattr(one.blobs.stream, "next", read_too_late)
    if slow == "rotation":
        await one.rotate()
    assert await one.blobs.get(name) == large


async def test_rotations_at_once_leave_one_copy_of_a_blob(instance):
    rotators = [await instance() for _ in range(4)]
    blobs, name = rotators[0].blobs, f"{rotators[0].drive}.small"
    await blobs.put(name, b"small")
    # A rotation was cut off between its copy and its purge.
    subject = f"{blobs.prefix}.{name}"
    await blobs.stream.append(subject, (await blobs.stream.newest(subject)).data)
    await asyncio.gather(*(one.rotate() for one in rotators))
    assert (await blobs.get(name), len([one async for one in blobs.stream.after(0, subject)])) == (b"small", 1)


async def test_a_write_is_not_acknowledged_if_nats_has_lost_its_key(instance):
    one = await instance()
    await one.blobs.put(f"{one.drive}.before", b"before")
    await one.js.delete_stream(KEYS)
    await Stores(one.js, 1).keyring()
    with pytest.raises(Unsealable):
        await one.blobs.put(f"{one.drive}.after", b"after")
    # The process does not go on sealing with the lost key.
    await one.blobs.put(f"{one.drive}.again", b"again")
    assert await (await instance()).blobs.get(f"{one.drive}.again") == b"again"
