"""Sessions as they are stored, which most other folders read. Start with `records.py`."""

from memrepo_gateway.session_store.activity_log import Giving
from memrepo_gateway.session_store.counters import FlushCounters, SessionCounters
from memrepo_gateway.session_store.records import ACTIVE_SECONDS, SessionChain, StoredSession
from memrepo_gateway.session_store.start_index import SessionStart
from memrepo_gateway.session_store.store import (
    BUCKET,
    SessionStore,
    is_of,
    new_id,
    no_such_session,
    session_ended,
    slot_of,
)
from memrepo_gateway.session_store.stored_mounts import OWN, StoredMount

__all__ = [
    "ACTIVE_SECONDS",
    "BUCKET",
    "OWN",
    "FlushCounters",
    "Giving",
    "SessionChain",
    "SessionCounters",
    "SessionStart",
    "SessionStore",
    "StoredMount",
    "StoredSession",
    "is_of",
    "new_id",
    "no_such_session",
    "session_ended",
    "slot_of",
    "stored_mounts",
]
