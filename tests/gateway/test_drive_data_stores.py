"""No store is forgotten by the export, the erasure and the deletion."""

from fnmatch import fnmatchcase

import pytest

from memrepo_gateway.privacy import Deleter, Eraser, Exporter
from tests.support.platform import ok, remember
from tests.support.world import running

# A stream or a bucket belongs here only if a user would not expect it to be exported, erased or deleted.
HOLDS_NOTHING_OF_A_DRIVE = {
    "KV_memrepo-leases": "It says which copy of the drive service serves each partition.",
    "KV_memrepo-relays": "It says how far each source of events has published.",
    "KV_memrepo-tallies": "It has numbers under hashes, and must outlast a deletion for the last invoice.",
    "KV_memrepo-webhooks": "It has the platform's webhooks, and their positions in the events.",
    "MEMREPO_AUDIT": "It is the organization's record, has hashes in place of ids, and must outlast a deletion.",
    "MEMREPO_DREAM_QUEUE": "A job has only ids, and leaves the queue when it is done.",
    "MEMREPO_ERASED": "It has the times of erasures under hashes, and must outlast a deletion for restores to see.",
    "MEMREPO_HEADS": "It has only sequences and revisions, under hashes. A deleted drive still has a log.",
    "MEMREPO_KEYS": "Each store retires its own keys.",
    "MEMREPO_ERASURES": "A job has only ids, and leaves the queue when it is done.",
    "MEMREPO_EVENTS": "An event has hashes in place of ids and no content, and expires.",
    "MEMREPO_LOCKS": "A lock has only a drive's id, and expires in seconds.",
    "MEMREPO_METER": "It has hashes and numbers that are yet to be counted, and expires in a week.",
    "MEMREPO_ORG_DELETIONS": "A job has only ids, and leaves the queue when it is done.",
    "MEMREPO_SESSION_DELETIONS": "A job has only ids, and leaves the queue when it is done.",
    "MEMREPO_SPENT_LINKS": "It has the random ids of sign-in links, for two hours.",
    "MEMREPO_UPLOADS": "It has only the ids of sessions that are sending messages, for a day at most.",
    "MEMREPO_USER_DELETIONS": "A job has only ids, and leaves the queue when it is done.",
    "MEMREPO_WEBHOOK_FAILURES": "It has events that are to be sent again, and expires as they do.",
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("stores"), search_model="off") as world, world.platform() as platform:
        # Use the main features, in case one of them creates its store on first use.
        session = platform.open()
        session.save(remember("Likes tea"))
        session.tell("Remember that the office is in Porto.")
        session.dream()
        ok(platform.call("POST", f"/drives/{session.drive}/erase", {"text": "Likes tea"}))
        yield world


@pytest.fixture(scope="module")
def streams(world):
    return {info.config.name for info in world.inspect(lambda js: js.streams_info())}


@pytest.fixture(scope="module")
def patterns(world):
    container = world.services["gateway"].http.state.gateway
    stores = container.get(Deleter).stores
    assert container.get(Exporter).stores is container.get(Eraser).stores is stores
    return [pattern for store in stores for pattern in store.streams]


def test_every_stream_and_bucket_has_a_drive_data_store_or_a_reason_to_have_none(streams, patterns):
    uncovered = {name for name in streams if not any(fnmatchcase(name, pattern) for pattern in patterns)}
    assert uncovered == HOLDS_NOTHING_OF_A_DRIVE.keys(), (
        "Implement DriveDataStore for a new stream or bucket and add it to the list in memrepo_gateway/app.py, "
        "or name it in HOLDS_NOTHING_OF_A_DRIVE with its reason."
    )


def test_every_stream_that_a_store_answers_for_exists(streams, patterns):
    assert [pattern for pattern in patterns if not any(fnmatchcase(name, pattern) for name in streams)] == []
