"""Reads a mem0 export as facts.

mem0 has no one export format. This takes what `get_all()` returns, in Python or TypeScript, on the platform or
self-hosted: a list of records, an object with `results`, several such pages, or one record on each line. It also takes
the `memories.json` of OpenMemory's backup.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from memrepo_notes.errors import Refused
from memrepo_notes.imports.facts import Fact, FoundFacts, Owner, Topic, one_line
from memrepo_notes.imports.folder import ArchiveMember
from memrepo_notes.markdown import metadata
from memrepo_notes.projects import ids as project_ids
from memrepo_notes.text import BOM, encoding

_BACKUP = {"memories.json", "memories.jsonl.gz"}
_LISTS, _TEXTS = ("results", "memories", "data"), ("memory", "content", "text", "data")
# Up to this many are loaded by every session. More are filed by category and recalled, as mem0 does.
_MAX_LOADED = 50
_NOTE_BYTES = 200_000
# Parsed JSON takes up to a hundred bytes for each value, however short that is.
_MAX_VALUES = 2_000_000
# One emoji makes the decoded text take four bytes for each character.
_MAX_BYTES = 32 << 20
_MAX_MEMORIES = 100_000
_JSON_START = re.compile(rb'\{|\[[\s\[]*+(?:[\]{"\d]|\Z)')
_SPACE = re.compile(r"\s*")
_REMEDY = "Save what mem0's get_all() returns, as JSON."

_Record = dict[str, Any]


def is_json(data: bytes) -> bool:
    """Return whether the data starts as JSON does, in any Unicode encoding, and not as a Markdown link does."""
    return bool(_JSON_START.match(data[:4_096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")))


def backup_in(members: Sequence[ArchiveMember]) -> ArchiveMember | None:
    """Return the `memories.json` of an OpenMemory backup, or None if the members are not one."""
    by_name = {posixpath.basename(member.name): member for member in members if not member.fault}
    return by_name["memories.json"] if by_name.keys() >= _BACKUP else None


def read(data: bytes, user: str | None, project: str | None) -> FoundFacts:
    """Return the facts of one user, oldest first. `user` may be None if the export has only one."""
    found, total = FoundFacts(), 0
    records: list[_Record] = []
    try:
        # All values are read first, so that the decoded text is freed before their records are copied.
        for page in (page for value in list(_values(data)) for page in _pages(value)):
            records += _records(page)
            total = max(total, count if isinstance(count := page.get("count"), int) else 0)
            if page.get("relations"):
                found.skipped["relations"] = "The graph's relations are drawn from the memories, and are not imported."
    except RecursionError:
        raise Refused("invalid", f"The JSON is nested too deeply. {_REMEDY}") from None
    found.missing = max(0, total - len(records))
    user = _choose_user(records, user)
    if sum(_user_of(record) in (user, None) for record in records) > _MAX_MEMORIES:
        raise Refused("too_large", f"The export has over {_MAX_MEMORIES:,} memories of one user. Import it in parts.")
    categories = []
    for number, record in enumerate(records, 1):
        if _user_of(record) not in (user, None):
            continue
        fact = _fact(record, f"memory {number}", Owner(project))
        if record.get("state") not in (None, "active"):
            found.skipped[fact.origin] = "It is deleted, archived or paused in mem0."
        elif user and _user_of(record) is None:
            found.skipped[fact.origin] = "It names no user, as an agent's or a run's memory does."
        elif not fact.text:
            found.skipped[fact.origin] = "It has no text in 'memory'. An export that was made with a schema has none."
        else:
            categories.append((fact, _category(record)))
    categories.sort(key=lambda one: dict(one[0].pairs).get(metadata.ADDED, ""))
    found.facts = [fact for fact, _ in categories]
    if len(categories) > _MAX_LOADED:
        _file_by_category(categories)
    return found


def _values(data: bytes) -> Iterator[object]:
    """Yield each JSON value of the file, which may hold several in a row."""
    if len(data) > _MAX_BYTES or sum(map(data.count, b",[{")) > _MAX_VALUES:
        detail = f"The export has over {_MAX_BYTES >> 20} MiB or {_MAX_VALUES:,} values. Export one user at a time."
        raise Refused("too_large", detail)
    decoded = encoding.decode(data)
    if decoded is None:
        raise Refused("invalid", "The export is in no known text encoding. Save it as UTF-8.")
    text, at = decoded[0].removeprefix(BOM), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, space.end())
        except ValueError as error:
            raise Refused("invalid", f"The export is not valid JSON ({error}). {_REMEDY}") from None
        yield value


def _pages(value: object) -> Iterator[_Record]:
    """Yield the objects in a value, each a page of records or one record."""
    if isinstance(value, list):
        yield from (page for item in value for page in _pages(item))
    elif isinstance(value, dict):
        yield value
    else:
        raise Refused("invalid", f"The JSON has a value that is no mem0 record. {_REMEDY}")


def _records(page: _Record) -> list[_Record]:
    inner = next((page[key] for key in _LISTS if isinstance(page.get(key), list | dict)), None)
    if inner is None:
        # The TypeScript SDK spells its fields in camel case.
        return [{re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower(): value for key, value in page.items()}]
    records = [record for one in _pages(inner) for record in _records(one)]
    # In OpenMemory's backup, a record's `user_id` is a row's, and the user's own is beside the list.
    owner = page["user"].get("user_id") if isinstance(page.get("user"), dict) else None
    return [record | {"user_id": owner} for record in records] if owner else records


def _choose_user(records: list[_Record], user: str | None) -> str | None:
    """Return whose memories to take. One person's must never reach another's drive."""
    users = set(filter(None, map(_user_of, records)))
    if user is None and len(users) > 1:
        raise Refused("invalid", f"The export has the memories of {len(users):,} users. Name one with mem0_user.")
    if user is not None and user not in users:
        raise Refused("invalid", "No memory of the export has that user_id. Check mem0_user.")
    return user or next(iter(users), None)


def _user_of(record: _Record) -> str | None:
    return None if record.get("user_id") in (None, "") else str(record["user_id"])


def _fact(record: _Record, origin: str, owner: Owner) -> Fact:
    text = one_line(next((record[key] for key in _TEXTS if isinstance(record.get(key), str)), ""))
    created, updated, expires = (_day(record, key, origin) for key in ("created_at", "updated_at", "expiration_date"))
    source = f"mem0:{quote(str(record.get('id') or '')[:200], errors='replace')}".removesuffix(":")
    pairs = {metadata.SOURCE: source, metadata.ADDED: created or updated}
    pairs["updated"] = updated if updated != pairs[metadata.ADDED] else None
    # A dream removes an entry that ends so once the day has passed.
    text = f"{text} (until {expires})" if text and expires else text
    stamp = tuple((key, value) for key, value in pairs.items() if value)
    return Fact(text, pairs=stamp, origin=origin, owner=owner, expires=expires)


def _day(record: _Record, key: str, origin: str) -> str | None:
    """Return the UTC day of an ISO 8601 time, or of a Unix time in seconds or milliseconds.

    A time's offset is that of mem0's server, and says nothing of the user's day.
    """
    value = record.get(key)
    try:
        if value in (None, ""):
            return None
        if isinstance(value, int | float) or re.fullmatch(r"\d{9,13}(?:\.\d+)?", value):
            return datetime.fromtimestamp(float(value) / (1_000 if float(value) > 1e11 else 1), UTC).date().isoformat()
        at = datetime.fromisoformat(value.strip())
        return (at.astimezone(UTC) if at.tzinfo else at).date().isoformat()
    except (ValueError, TypeError, OverflowError, OSError):
        detail = f"The {key} of the export's {origin} is {str(value)[:40]!r}. Write it as 2026-03-10 or in ISO 8601."
        raise Refused("invalid", detail) from None


def _category(record: _Record) -> str:
    listed = record.get("categories")
    first = listed[0] if isinstance(listed, list) and listed else None
    return (one_line(first)[:60].lower() if isinstance(first, str) else "") or "memories"


def _file_by_category(facts: list[tuple[Fact, str]]) -> None:
    sizes: dict[str, int] = {}
    for fact, category in facts:
        sizes[category] = sizes.get(category, 0) + len(fact.bullet.encode())
        part = sizes[category] // _NOTE_BYTES
        name = project_ids.new_names(category)[0] + (f"-{part + 1}" if part else "")
        fact.topic = Topic(f"mem0/{name}", f"From mem0: {category.replace('_', ' ')}")
