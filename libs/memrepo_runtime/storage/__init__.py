"""JetStream's streams, key-value buckets and blobs, with retries. Start at `stores.py`, which opens all of them."""

from memrepo_runtime.storage.blob_store import INLINE_BYTES, BlobStore
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.retrying_jetstream import RetryingJetStream
from memrepo_runtime.storage.stores import Stores, Table, Versioned, ask_jetstream
from memrepo_runtime.storage.stream import NO_MESSAGE, Fenced, Stored, Stream
from memrepo_runtime.storage.stream_metrics import watch_streams

__all__ = [
    "INLINE_BYTES",
    "NO_MESSAGE",
    "BlobStore",
    "Fenced",
    "RetryingJetStream",
    "Stored",
    "Stores",
    "Stream",
    "Table",
    "Versioned",
    "ask_jetstream",
    "watch_streams",
    "with_retries",
]
