"""Files that travel between services, on a real nats-server."""

import asyncio
import io
import random

from memrepo_contracts import ids
from memrepo_contracts.drive import ExportBundle
from memrepo_contracts.messages import PLATFORM, StagedFile
from memrepo_runtime.bus import rpc_server
from tests.runtime.test_jobs import bus  # noqa: F401


async def test_a_repeat_that_crosses_a_slow_reply_stages_no_second_file_and_nothing_is_left(bus, monkeypatch):  # noqa: F811
    monkeypatch.setattr(rpc_server, "_CROSSING_SECONDS", 60)
    request, data = ExportBundle(actor=PLATFORM, drive=ids.drive_of("acme", "ada")), random.Random(0).randbytes(3 << 20)

    async def export(_):
        await asyncio.sleep(0.3)
        return await bus.staging.put(request.drive, io.BytesIO(data))

    await bus.answer(request.subject, [ExportBundle], export)
    client, replies = bus.broker.connection, []
    inbox = await client.subscribe("replies")
    for _ in range(2):
        await client.publish(request.subject, request.model_dump_json().encode(), "replies")
        replies.append(await inbox.next_msg(30))
    assert replies[1].headers == {"Memrepo-Outcome": "working"}

    staged = StagedFile.model_validate_json(replies[0].data)
    assert len(await bus.staging.transit.names(request.drive)) == 2
    assert data[-64:] not in await bus.staging.transit.get(staged.parts[-1])
    with await bus.staging.take(staged) as file:
        assert file.read() == data
    async with bus.staging.lend(request.drive, io.BytesIO(data)):
        pass
    assert await bus.staging.transit.names(request.drive) == []
