"""Converts a line of Claude Code's transcript into a message for dreaming. It does no I/O.

Claude Code records much under the user's role that the user never said. A dream learns from the user's words, so
anything doubtful is left out.
"""

import json
import re
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from typing import Any

_SYNTHETIC_FLAGS = ("isMeta", "isSidechain", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
# Claude Code's own elements, such as <system-reminder>, <local-command-stdout> and <ide_selection>.
_ELEMENT = re.compile(r"<([a-z]+(?:[-_][a-z]+)+)(?:\s[^<>]{0,500})?>")
_ANNOUNCEMENT = re.compile(
    r"\[Request interrupted|Caveat: The messages below|This session is being continued from"
    r"|[\w:]+ hook (?:feedback|success|error|blocking error|additional context)"
)
_TEXT_CHARS, _TOOL_CHARS = 100_000, 10_000


def message_in(line: bytes, since: float = 0) -> dict[str, Any] | None:
    """Return the message in a transcript line, or None if it has none or is older than the Unix time `since`."""
    try:
        record = json.loads(line.decode(errors="replace"))
        role, blocks = _role_and_blocks(record)
        at = _time(record.get("timestamp"))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    if not blocks or (at and at.timestamp() < since):
        return None
    if role == "user" and all(block["type"] == "tool_result" for block in blocks):
        role = "tool"
    return {
        "id": str(record.get("uuid") or sha256(line.strip()).hexdigest()),
        "role": role,
        "content": blocks,
        "at": at,
    }


def _role_and_blocks(record: dict[str, Any]) -> tuple[str, list[dict[str, str]]]:
    """Return a record's role and its content blocks, without what Claude Code itself inserted."""
    role, attachment = record["type"], record.get("attachment") or {}
    if role == "attachment" and attachment.get("type") == "queued_command":
        # What the user typed while Claude was working: often a correction.
        role, content = "user", attachment["prompt"] if attachment.get("commandMode", "prompt") == "prompt" else []
    else:
        content = record["message"]["content"]
    if role not in ("user", "assistant") or any(
        part.get(flag) for part in (record, attachment) for flag in _SYNTHETIC_FLAGS
    ):
        return role, []
    senders = [part.get("origin") or "human" for part in (record, attachment)]
    is_human = all((sender["kind"] if isinstance(sender, dict) else sender) == "human" for sender in senders)
    blocks = []
    for block in _as_blocks(content):
        kind = block.get("type")
        if kind == "tool_use":
            arguments = json.dumps(block.get("input"), ensure_ascii=False)
            blocks.append({"type": kind, "name": str(block.get("name")), "input": arguments[:_TOOL_CHARS]})
        elif kind == "tool_result" or (kind == "text" and role == "user" and "toolUseResult" in record):
            parts = _as_blocks(block.get("content") or block.get("text") or "")
            output = "\n".join(str(part.get("text", "")) for part in parts)
            blocks.append({"type": "tool_result", "content": output[:_TOOL_CHARS]})
        elif kind == "text" and (role == "assistant" or is_human):
            text = block["text"][:_TEXT_CHARS]
            if text := (_own_words(text) if role == "user" else text).strip():
                blocks.append({"type": kind, "text": text})
    return role, blocks


def _as_blocks(content: Any) -> list[dict[str, Any]]:
    parts = [content] if isinstance(content, str) else content
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


def _own_words(text: str) -> str:
    """Return the text of a user's message without Claude Code's own elements and announcements."""
    kept, at = [], 0
    while found := _ELEMENT.search(text, at):
        opening, closing = f"<{found[1]}>", f"</{found[1]}>"
        # An element may quote a file that has its closing tag, so it runs to the last one before the next element.
        first = text.find(closing, found.end())
        if first >= 0:
            following = text.find(opening, first)
            kept.append(text[at : found.start()])
            at = text.rfind(closing, first, following if following >= 0 else len(text)) + len(closing)
        elif text[found.start() - 1 : found.start()] in ("", "\n"):
            text = text[: found.start()]
        else:
            # The user has named a tag in a sentence.
            kept.append(text[at : found.end()])
            at = found.end()
    words = "".join([*kept, text[at:]]).strip()
    return "" if _ANNOUNCEMENT.match(words) else words


def _time(stamp: object) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        # Use the user's own time zone, which decides what day their "yesterday" was.
        at = datetime.fromisoformat(str(stamp)).astimezone()
        return at if 1970 < at.year < 9999 else None
    return None
