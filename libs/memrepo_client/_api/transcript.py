"""Encodes a transcript for sending. The server reads the formats, so this only turns objects into JSON."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any
from uuid import uuid4

from pydantic import BaseModel

from memrepo_client._transport.codec import encode
from memrepo_client.errors import MemrepoError

_BATCH_BYTES = 1 << 20
_BINARY = "[left out: binary data]"
# The server keeps no file, and one photo in base64 can be more than a request may hold.
_LARGE_FILE = re.compile(r"(?:data:[\w/+.;=-]{0,200};base64,)?(?=.{0,999}[+/])[A-Za-z0-9+/]{10000,}+={0,2}")
# The OpenAI Agents SDK gives the last of these to every item that did not come from the Responses API.
_NO_ID = (None, "", "__fake_id__")


def as_json(value: object) -> Any:
    """Return a framework's object as plain JSON values, without its binary data."""
    if isinstance(value, bytes | bytearray) or (isinstance(value, str) and _LARGE_FILE.fullmatch(value)):
        return _BINARY
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, Mapping):
        return {str(name): as_json(item) for name, item in value.items()}
    if isinstance(value, BaseModel):
        # This honours what a model excludes from its own serialization.
        return as_json(value.model_dump(exclude_none=True, warnings=False))
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: as_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, list | tuple | set | Iterator):
        return [as_json(item) for item in value]
    # A tool may return anything, such as a path, a decimal or a date.
    return str(value)


def batches(messages: Iterable[object], at: datetime | None) -> Iterator[list[bytes]]:
    """Encode the messages, and yield them in batches of at most `_BATCH_BYTES`, or singly if larger."""
    batch: list[bytes] = []
    size = 0
    for message in messages:
        encoded = encode(with_id(message, at), lossy=True)
        if batch and size + len(encoded) > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(encoded)
        size += len(encoded) + 1
    if batch:
        yield batch


def with_id(given: object, at: datetime | None) -> dict[str, Any]:
    """Return the message as JSON values, with an id that makes its batch safe to retry."""
    message = as_json(given)
    if not isinstance(message, dict):
        raise MemrepoError("invalid", "A message is a mapping, or a framework's message object. Send it as one.")
    # LangChain's serialized forms have the message, with its id, one level down.
    inner = None if "content" in message or "role" in message else message.get("kwargs") or message.get("data")
    holder = inner if isinstance(inner, dict) else message
    if holder.get("id") in _NO_ID:
        # A message of pydantic-ai has no id but a time, so it is recognized when a history is sent again.
        stamp, parts = "kind" in message and message.get("timestamp"), message.get("parts")
        is_stamped = stamp and isinstance(parts, list)
        holder["id"] = sha256(encode([stamp, message["parts"][-1:]])).hexdigest() if is_stamped else uuid4().hex
    if at and message.get("at") is None:
        message["at"] = as_json(at)
    return message
