"""A drive's durable log in JetStream, the formats stored in it, and the relay that publishes its events.

Start at `log.py`.
"""

from memrepo_drive.log.event_relay import PARTITION, EventRelay
from memrepo_drive.log.log import FILLER, STREAMS, Log, Tail, number_of, stream_of, subject_of
from memrepo_drive.log.records import (
    Ledger,
    Receipt,
    Record,
    Snapshot,
    TipCache,
    decode_record,
    decode_tip_cache,
    encode_tip_cache,
    read_segment,
    segment_head,
)

__all__ = [
    "FILLER",
    "PARTITION",
    "STREAMS",
    "EventRelay",
    "Ledger",
    "Log",
    "Receipt",
    "Record",
    "Snapshot",
    "Tail",
    "TipCache",
    "blob_names",
    "decode_record",
    "decode_tip_cache",
    "encode_tip_cache",
    "number_of",
    "read_segment",
    "segment_head",
    "stream_of",
    "subject_of",
]
