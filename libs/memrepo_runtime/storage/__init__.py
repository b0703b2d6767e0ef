"""JetStream's streams, key-value buckets and blobs, sealed and retried. Start at `stores.py`, which opens them."""

from memrepo_runtime.storage.blob_store import INLINE_BYTES, BlobStore, spooled_file
from memrepo_runtime.storage.cipher import decrypt, encrypt
from memrepo_runtime.storage.damage import DAMAGE, DamageGuard, DamageReport, DamageReports, DataDamaged, GuardedTable
from memrepo_runtime.storage.heads import HEAD_PREFIX, HEADS, Head, Heads
from memrepo_runtime.storage.keyring import ERASED, ERASED_SUBJECT, KEY_SUBJECT, KEYS, ErasureMark, Unsealable
from memrepo_runtime.storage.locks import LOCKS, Locks
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.retrying_jetstream import RetryingJetStream
from memrepo_runtime.storage.scopes import SealScope
from memrepo_runtime.storage.sealing_jetstream import FIRST_STORED, SealingJetStream
from memrepo_runtime.storage.stores import Stores, Table, Versioned, all_subjects, ask_jetstream, subject_counts
from memrepo_runtime.storage.stream import NO_MESSAGE, Fenced, Missing, Stored, Stream
from memrepo_runtime.storage.stream_metrics import watch_streams

__all__ = [
    "DAMAGE",
    "ERASED",
    "ERASED_SUBJECT",
    "FIRST_STORED",
    "HEADS",
    "HEAD_PREFIX",
    "INLINE_BYTES",
    "KEYS",
    "KEY_SUBJECT",
    "LOCKS",
    "NO_MESSAGE",
    "BlobStore",
    "DamageGuard",
    "DamageReport",
    "DamageReports",
    "DataDamaged",
    "ErasureMark",
    "Fenced",
    "GuardedTable",
    "Head",
    "Heads",
    "Locks",
    "Missing",
    "RetryingJetStream",
    "SealScope",
    "SealingJetStream",
    "Stored",
    "Stores",
    "Stream",
    "Table",
    "Unsealable",
    "Versioned",
    "all_subjects",
    "ask_jetstream",
    "decrypt",
    "encrypt",
    "spooled_file",
    "subject_counts",
    "watch_streams",
    "with_retries",
]
