"""Looks for a text wherever memrepo keeps or shows anything, through every encoding that it uses."""

import base64
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

from memrepo_runtime.storage.stream import Stream
from tests.support.platform import git

_ZLIB = re.compile(rb"\x78[\x01\x5e\x9c\xda]")
_BASE64 = re.compile(rb"[A-Za-z0-9+/_-]{64,}")


def unpacked(data):
    """The bytes, and whatever inflates or decodes from any place in them."""
    parts = [data]
    for found in _BASE64.findall(data):
        parts.append(base64.urlsafe_b64decode(found[: len(found) // 4 * 4].replace(b"+", b"-").replace(b"/", b"_")))
    for part in list(parts):
        for found in _ZLIB.finditer(part):
            with suppress(zlib.error):
                parts.append(zlib.decompressobj().decompress(memoryview(part)[found.start() :]))
    return b"\n".join(parts)


def in_nats(cluster):
    """Buckets are streams too. A subject's messages are joined, as a large payload is in chunks."""

    async def read(js):
        found = {}
        for info in await js.streams_info():
            async for message in Stream(js, info.config.name).after(0, ">"):
                found[message.subject] = found.get(message.subject, b"") + message.data
        return found

    return {subject: subject.encode() + unpacked(data) for subject, data in cluster.inspect(read).items()}


def files_under(folder):
    """Of a server that is running, and may remove any of them meanwhile."""
    found = {}
    for at, _, names in os.walk(folder):
        for file in (Path(at, name) for name in names):
            with suppress(FileNotFoundError):
                found[str(file)] = file.read_bytes()
    return found


def in_caches(folder):
    return {name: unpacked(data) for cache in folder.glob("*/cache") for name, data in files_under(cache).items()}


def in_routes(session, folder):
    platform, drive = session.platform, f"/drives/{session.drive}"
    routes = [f"{drive}/history", f"{drive}/dreams", f"{drive}/files", f"/sessions/{session.session}/cards"]
    for card in session.history():
        listed = session.get("/files", revision=card["revision"]).json()["files"]
        routes += [
            f"{drive}/files/{file['path']}?revision={card['revision']}" for file in listed if file["size"] < 9_999
        ]
    found = {route: unpacked(platform.call("GET", route).content) for route in routes}
    clone = platform.clone(session.drive, folder)
    objects = git(clone, "cat-file", "--batch-all-objects", "--batch", text=False)
    return found | {"export": objects}


def holding(text, *places):
    spellings = [text.encode(encoding) for encoding in ("utf-8", "utf-16-le")]
    return sorted(name for place in places for name, data in place.items() if any(one in data for one in spellings))
