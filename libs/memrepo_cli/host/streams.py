"""Lists memrepo's streams in NATS, and tells their kinds apart.

They are found by the prefix of their names, so a new store needs no entry here.
"""

from functools import partial

from nats.aio.client import Client
from nats.js import api

from memrepo_cli.host.roll_call import RESTORING
from memrepo_drive.log import blob_names
from memrepo_drive.partitions import ownership
from memrepo_gateway.activity import uploads
from memrepo_runtime.storage import HEADS, KEYS, LOCKS, ask_jetstream, with_retries

_BUCKET, _BLOB_STORE = "KV_memrepo-", "MEMREPO_SHELF_"
# These matter only to the running cluster, and are not backed up. A backup is not sealed, so it needs no keys.
_TRANSIENT = (f"KV_{ownership.BUCKET}", f"{_BLOB_STORE}TRANSIT", KEYS, HEADS, LOCKS, uploads.STREAM)


async def names(client: Client) -> list[str]:
    # Use STREAM.NAMES, because STREAM.LIST leaves out the streams that are electing a leader.
    found: list[str] = []

    async def next_page() -> list[str] | None:
        page: list[str] | None = (await ask_jetstream(client, "STREAM.NAMES", {"offset": len(found)}))["streams"]
        return page

    while page := await with_retries(next_page):
        found += page
    return sorted(name for name in found if name.startswith(("MEMREPO_", _BUCKET)) and name != RESTORING)


async def infos(client: Client) -> dict[str, api.StreamInfo]:
    return {name: await with_retries(partial(client.jetstream().stream_info, name)) for name in await names(client)}


def is_transient(name: str) -> bool:
    return name in _TRANSIENT


def holds_drives(name: str) -> bool:
    return name.startswith("MEMREPO_LOG_") or name == _BLOB_STORE + blob_names.STORE.upper()


def is_blob_store(config: api.StreamConfig) -> bool:
    return (config.name or "").startswith(_BLOB_STORE)


def is_queue(config: api.StreamConfig) -> bool:
    return config.retention == api.RetentionPolicy.WORK_QUEUE


def is_keyed(config: api.StreamConfig) -> bool:
    """Return True if the stream keeps one message for each subject, as a bucket does."""
    return config.max_msgs_per_subject == 1
