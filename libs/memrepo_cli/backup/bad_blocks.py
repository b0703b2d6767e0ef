"""Finds messages that NATS still counts but cannot read, and gets a stream to leave the file that holds them.

Such a message endangers its neighbours. NATS cannot delete it, and whenever it next rebuilds its index of that block
file, as after a crash, it drops all that follows in the file. So whatever is there must be stored again in a new one.
"""

from typing import NamedTuple

from nats.js import JetStreamContext

from memrepo_runtime.storage import Stream

# A block has at most 8 MiB. The padding is a header, because every reader skips a message with no data.
_PADDING, _PADDED_MESSAGES = {"Memrepo-Padding": "-" * 60_000}, 145


class StoredAt(NamedTuple):
    stream: str
    pattern: str  # the subjects of one drive or switch
    filler: str  # a subject of the stream that nobody uses


async def has_unreadable(js: JetStreamContext, stream: str, pattern: str) -> bool:
    """Return whether NATS counts more messages there than it returns, twice in a row. `js` must not decrypt."""

    async def lacks_some() -> bool:
        counts = (await js.stream_info(stream, subjects_filter=pattern)).state.subjects or {}
        return sum([1 async for _ in Stream(js, stream).after(0, pattern)]) < sum(counts.values())

    return await lacks_some() and await lacks_some()


async def start_new_block(js: JetStreamContext, place: StoredAt) -> None:
    """Fill the stream's last block file, so that its next message goes into a new one."""
    stream = Stream(js, place.stream)
    for _ in range(_PADDED_MESSAGES):
        await stream.append(place.filler, b"", headers=_PADDING)
    await stream.purge(place.filler)
