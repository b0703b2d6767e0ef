"""What a save costs as a drive and a note grow."""

from pathlib import Path
from statistics import median

import nats

from memrepo_cli.host.nats_server import config_in
from memrepo_drive.log.log import stream_of, subject_of
from memrepo_runtime.storage import SealingJetStream
from memrepo_runtime.storage.stream import Stream
from scripts.bench.figures import Figure
from scripts.bench.over_http import Writer
from scripts.bench.workload import facts


async def save_cost(port: int, per_note: int, saves: int) -> Figure:
    """The two drives take turns, so that both meet the same machine."""
    writers = [await Writer.of_new_user(port) for _ in range(2)]
    for writer, entries in zip(writers, (1_000, 10_000), strict=True):
        await writer.fill(facts(entries), per_note)
    times = [[await one.remember(text, "notes/0.md") for one in writers] for text in facts(saves, start=10_000)]
    small, large = (median(column) * 1000 for column in zip(*times, strict=True))
    for writer in writers:
        writer.close()
    name = f"a save at 10,000 entries, {'in one note' if per_note >= 10_000 else f'{per_note} a note'}"
    return Figure(name, "ms", large, "at 1,000", small, 2, is_own=True)


async def log_bytes(port: int, data_dir: Path) -> Figure:
    config = config_in(data_dir / "nats")
    sizes = []
    async with await nats.connect(config["listen"], token=config["authorization"]["token"]) as client:
        for lines in (100, 1_000):
            writer = await Writer.of_new_user(port)
            await writer.fill(facts(lines), lines)
            log, records = Stream(SealingJetStream(client), stream_of(writer.drive)), []
            for text in facts(25, start=lines):
                await writer.remember(text, "notes/0.md")
                newest = await log.newest(subject_of(writer.drive))
                assert newest is not None
                records.append(len(newest.data))
            sizes.append(median(records))
            writer.close()
    return Figure("log per save, a note of 1,000 lines", "B", sizes[1], "of 100", sizes[0], 2, is_own=True)
