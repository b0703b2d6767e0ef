"""Converts a line of Claude Code's transcript into a message for dreaming. It does no I/O.

A dream learns from the user's words alone. Claude Code records much under the user's role that the user never said,
and puts some of what they did say inside a tool's result or its own markup.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from typing import Any

_SYNTHETIC_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
# Claude Code's own elements. Any other tag is the user's, such as a component that they write about.
_ELEMENT = re.compile(
    r"<(system-reminder|local-command-\w+|bash-(?:input|stdout|stderr|exit-code)|ide_\w+|(?:session|user)-[\w-]+-hook"
    r"|task-notification|(?:teammate|agent|cross-session)-message|pasted_content)(?:\s[^<>]{0,500})?>"
)
_ONLY_ELEMENTS = re.compile(r"(?>\s*<([a-z]+(?:[-_][a-z]+)+)[\s>](?:(?!<\1[\s>]).)*</\1>)+", re.DOTALL)
_COMMAND = re.compile(r"\s*(?:<command-message>.*?</command-message>\s*)?<command-name>/?(.*?)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
_PASTED = re.compile(r"<pasted_content([^<>]{0,100})>(.*?)</pasted_content\1>", re.DOTALL)
_ANNOUNCEMENT = re.compile(
    r"Caveat: The messages below|This session is being continued from"
    r"|[A-Z][\w:]+ hook (?:feedback|success|error|blocking error|additional context)(?: from [^\n]*)?(?::|\n)"
)
_INTERRUPTION = re.compile(r"\A\[Request interrupted[^\]]*\]\s*")
_REST_OF_LINE = re.compile(r"[^\n<]*")
_TEXT_CHARS, _TOOL_CHARS = 500_000, 10_000

_Json = dict[str, Any]


def message_in(line: bytes, since: float = 0) -> _Json | None:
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


def _role_and_blocks(record: _Json) -> tuple[str, list[_Json]]:
    """Return a record's role and its content blocks, without what Claude Code itself inserted."""
    role, attachment = record["type"], record.get("attachment") or {}
    if role == "attachment" and attachment.get("type") == "queued_command":
        # What the user typed while Claude was working: often a correction.
        role, content = "user", attachment["prompt"] if attachment.get("commandMode", "prompt") == "prompt" else []
    else:
        content = record["message"]["content"]
    parts, given = (record, attachment), _as_blocks(content)
    if role not in ("user", "assistant") or any(part.get(flag) for part in parts for flag in _SYNTHETIC_FLAGS):
        return role, []
    answers = [_text(text) for text in _typed_at_a_prompt(record, given) if text.strip()] if role == "user" else []
    if any(part.get("isSidechain") for part in parts):
        # A subagent's "user" is Claude. Only at a permission prompt does it hear from the person.
        return role, answers
    senders = {one["kind"] if isinstance(one, dict) else one for part in parts if (one := part.get("origin"))}
    is_marked = bool(senders) or record.get("promptSource") not in (None, "", "system")
    blocks: list[_Json] = []
    for block in given:
        kind = block.get("type")
        if kind == "tool_use":
            arguments = json.dumps(block.get("input"), ensure_ascii=False)[:_TOOL_CHARS]
            blocks.append({"type": kind, "id": block.get("id"), "name": str(block.get("name")), "input": arguments})
        elif kind == "tool_result" or (kind == "text" and role == "user" and "toolUseResult" in record):
            output = _as_blocks(block.get("content") or block.get("text") or "")
            result = _result("\n".join(str(part.get("text", "")) for part in output), block.get("tool_use_id"))
            blocks.append(result | ({"is_error": True} if block.get("is_error") else {}))
        elif kind == "text" and role == "assistant":
            blocks += [_text(block["text"])] if block["text"].strip() else []
        elif kind == "text" and senders <= {"human"}:
            blocks += _of_prompt(block["text"], is_marked=is_marked)
    return role, blocks + answers


def _typed_at_a_prompt(record: _Json, blocks: list[_Json]) -> Iterator[str]:
    """Yield what the user typed into a dialog: with a no or a yes to a tool, or as their own answer to a question.

    Only fields that Claude Code sets count. A tool can print the same words as a refusal has.
    """
    yield from (text for part in (record, *blocks) if isinstance(text := part.get("userFeedback"), str))
    decision, result = record.get("permissionDecision") or {}, record.get("toolUseResult")
    if decision.get("decision") != "accept" or not str(decision.get("source")).startswith("user"):
        return
    yield from (block["text"] for block in blocks if block.get("type") == "text")
    is_answer = any(part.get("kind") == "answer" for part in record.get("toolResultParts") or ())
    if is_answer and isinstance(result, dict):
        offered = {option["label"] for question in result["questions"] for option in question.get("options", ())}
        for answer in map(str, result["answers"].values()):
            if answer not in offered and not offered.issuperset(answer.split(", ")):
                yield answer


def _of_prompt(text: str, *, is_marked: bool) -> list[_Json]:
    """Return a prompt as the user's words, and what they pasted as a document.

    `is_marked` says that Claude Code recorded it as sent by the user. If not, a prompt that looks like its own is.
    """
    if command := _COMMAND.match(text):
        arguments = _ARGUMENTS.search(text)
        text = f"/{command[1]} {arguments[1]}" if arguments and arguments[1].strip() else ""
    pasted = [_result(found[2].strip(), None) for found in _PASTED.finditer(text)]
    words = _INTERRUPTION.sub("", _without_elements(_PASTED.sub("", text)))
    if not words or (not is_marked and (_ANNOUNCEMENT.match(words) or _ONLY_ELEMENTS.fullmatch(words))):
        return pasted
    return [*pasted, _text(words)]


def _without_elements(text: str) -> str:
    kept, at = [], 0
    while found := _ELEMENT.search(text, at):
        opening, closing = f"<{found[1]}>", f"</{found[1]}>"
        # An element may quote a file that has its closing tag, so it runs to the last one before the next element.
        first = text.find(closing, found.end())
        if first >= 0:
            following = text.find(opening, first)
            end = text.rfind(closing, first, following if following >= 0 else len(text)) + len(closing)
            # An element with words on both sides, all on one line, is a part of the user's sentence.
            before = text[at : found.start()].rpartition("\n")[2].strip()
            is_quoted = before and "\n" not in text[found.start() : end] and _words_follow(text, end)
            kept.append(text[at : end if is_quoted else found.start()])
            at = end
        elif text[found.start() - 1 : found.start()] in ("", "\n") and not text.startswith(" ", found.end()):
            text = text[: found.start()]
        else:
            # The user has named a tag in a sentence.
            kept.append(text[at : found.end()])
            at = found.end()
    return "".join([*kept, text[at:]]).strip()


def _words_follow(text: str, at: int) -> bool:
    rest = _REST_OF_LINE.match(text, at)
    return bool(rest and rest[0].strip())


def _text(text: str) -> _Json:
    return {"type": "text", "text": text[:_TEXT_CHARS].strip()}


def _result(output: str, call: object) -> _Json:
    return {"type": "tool_result", "content": output[:_TOOL_CHARS]} | ({"tool_use_id": call} if call else {})


def _as_blocks(content: Any) -> list[_Json]:
    parts = [content] if isinstance(content, str) else content
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


def _time(stamp: object) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        # Use the user's own time zone, which decides what day their "yesterday" was.
        at = datetime.fromisoformat(str(stamp)).astimezone()
        return at if 1970 < at.year < 9999 else None
    return None
