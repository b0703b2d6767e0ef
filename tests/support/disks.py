"""Reads a folder as someone would who has stolen it: every byte of every file, with every key that is in them.

NATS's block files are parsed here, and not through NATS, so that purged, replaced and expired messages are found too.
"""

import base64
import json
import struct
from pathlib import Path

from memrepo_runtime.storage import decrypt
from tests.support.traces import files_under, holding, unpacked

_HEAD = struct.Struct("<IQQH")  # a record's length, sequence and time, and the length of its subject
_HAS_HEADERS, _OVERWRITTEN_OR_TOMBSTONE, _CHECKSUM = 1 << 31, 3 << 62, 8
_SEAL = b"Memrepo-Seal: 1 "


def records_in(block):
    """Yield the sequence, subject, headers and data of each message in a block file, removed or not."""
    at = 0
    while at + _HEAD.size <= len(block):
        length, sequence, _, subject_length = _HEAD.unpack_from(block, at)
        start, end = at + _HEAD.size + subject_length, at + (length & ~_HAS_HEADERS)
        if not at < end <= len(block):
            return
        if not sequence & _OVERWRITTEN_OR_TOMBSTONE:
            body = start + 4 + int.from_bytes(block[start : start + 4], "little") if length & _HAS_HEADERS else start
            yield sequence, block[at + _HEAD.size : start].decode(), block[start:body], block[body : end - _CHECKSUM]
        at = end


class Disks:
    """Remembers each sealed message and key that it has seen, to know them again in files of any format."""

    def __init__(self, folder):
        self.folder = folder
        self._keys, self._sealed = {}, {}

    def giving_back(self, words, with_raft_logs=True):
        """Return each word that can be had, with the files and the subjects of the sealed messages that hold it."""
        files = files_under(self.folder)
        if not with_raft_logs:
            files = {name: data for name, data in files.items() if "_js_" not in Path(name).parts}
        self._learn(files)
        everything = b"".join(files.values())
        keys = {key_id: base64.b64decode(secret) for key_id, secret in self._keys.items() if secret in everything}
        opened = {}
        for (subject, data), key_ids in self._sealed.items():
            if all(key_id in keys for key_id in key_ids) and data[:32] in everything:
                plain = decrypt([keys[key_id] for key_id in key_ids], subject, data)
                opened[subject] = opened.get(subject, b"") + unpacked(plain)
        plain_files = {name: name.encode() + unpacked(data) for name, data in files.items()}
        return {word: places for word in words if (places := holding(word, plain_files, opened))}

    def _learn(self, files):
        for name, block in files.items():
            if name.endswith(".blk") and "streams" in Path(name).parts:
                for sequence, subject, headers, data in records_in(block):
                    if subject.startswith("memrepo.keys."):
                        self._keys[sequence] = json.loads(data)["secret"].encode()
                    elif _SEAL in headers:
                        key_ids = headers.partition(_SEAL)[2].partition(b"\r")[0].split()
                        self._sealed[subject, data] = tuple(map(int, key_ids))
