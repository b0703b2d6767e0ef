"""The stored form of a drive's log records."""

import json

import pytest

from memrepo_contracts.events import StoredEvent
from memrepo_drive.git.objects import Delta
from memrepo_drive.log.records import Record, Snapshot, TipCache, decode_record, encode_record
from memrepo_notes.diff.history_index import SaveRecord


def test_a_record_is_stored_under_the_field_names_that_earlier_releases_read():
    cache = TipCache(name="cache", has_all_files=True, has_save_records=True)
    record = Record(
        format=1,
        previous=0,
        tip="tip",
        save_records=[SaveRecord(1, "parent", 0)],
        events=[StoredEvent(id="evt", type="memory.updated", at=0)],
        snapshot=Snapshot(covers=0, segments=[], tip_caches=[cache]),
    )
    data = encode_record(record, {bytes(20): Delta("blob", b"")})
    stored = json.loads(data[4:])
    assert stored.keys() == {"format", "previous", "tip", "trails", "happenings", "snapshot", "pieces"}
    assert stored["snapshot"]["fronts"] == [{"name": "cache", "has_all_files": True, "has_trails": True}]
    assert decode_record(data)[0] == record


def test_a_record_of_a_later_format_is_not_read():
    with pytest.raises(ValueError, match="format"):
        decode_record(encode_record(Record(format=1, previous=0, tip=""), {}).replace(b'"format":1', b'"format":2'))
