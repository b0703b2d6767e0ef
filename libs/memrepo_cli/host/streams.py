"""Which of NATS's streams are ours, and of what kind. They are found by name, so a new store needs no entry here."""

from functools import partial

from nats.aio.client import Client
from nats.js import api

from memrepo_cli.host.roll_call import RESTORING
from memrepo_drive.log import blob_names
from memrepo_drive.partitions import ownership
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.stores import ask_jetstream

_BUCKET, _SHELF = "KV_memrepo-", "MEMREPO_SHELF_"
# They mean something only to the processes that run now.
_PASSING = (f"KV_{ownership.BUCKET}", f"{_SHELF}TRANSIT")


async def names(client: Client) -> list[str]:
    # NATS's list of streams with their states leaves out those that are choosing a leader. That of names does not.
    found: list[str] = []
    while page := (await with_retries(partial(ask_jetstream, client, "STREAM.NAMES", {"offset": len(found)})))[
        "streams"
    ]:
        found += page
    return sorted(name for name in found if name.startswith(("MEMREPO_", _BUCKET)) and name != RESTORING)


async def streams(client: Client) -> dict[str, api.StreamInfo]:
    return {name: await with_retries(partial(client.jetstream().stream_info, name)) for name in await names(client)}


def is_passing(name: str) -> bool:
    return name in _PASSING


def is_of_drives(name: str) -> bool:
    return name.startswith("MEMREPO_LOG_") or name == _SHELF + blob_names.STORE.upper()


def is_shelf(config: api.StreamConfig) -> bool:
    return (config.name or "").startswith(_SHELF)


def is_queue(config: api.StreamConfig) -> bool:
    return config.retention == api.RetentionPolicy.WORK_QUEUE


def is_keyed(config: api.StreamConfig) -> bool:
    """A subject has one message, as in a bucket."""
    return config.max_msgs_per_subject == 1
