"""Turns a message's pieces into one text for each role.

Structured values are written like JSON, but with their strings unescaped. Credentials are masked and erased text is
found by its words, and `\\n` before a word would hide it from both.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from memrepo_contracts.activity import Role
from memrepo_gateway.transcripts.formats.harness import split_injected
from memrepo_gateway.transcripts.formats.pieces import (
    ApprovalReason,
    InjectedText,
    MessagePiece,
    OmittedBlock,
    SpokenText,
    ToolOutcome,
    ToolUse,
    label,
)

_MAX_DEPTH, _MAX_NAME_CHARS = 32, 200
_TEXT_BLOCKS = ("text", "input_text", "output_text")
# A whole value that is a data URL, or base64 of some length, is a file or an encrypted copy of something.
_BINARY = re.compile(r"data:[\w/+.;=-]{0,200};base64,.*|[A-Za-z0-9+/_-]{400,}+={0,2}", re.DOTALL)


def texts_by_role(pieces: list[MessagePiece], speaker: Role, approver: Role) -> dict[Role, str]:
    """Return what each role said. A message with nothing to keep gets a note of what was left out, as the system's.

    `approver` is the person who answers when a tool needs approval.
    """
    texts: dict[Role, list[str]] = {}
    for piece in pieces:
        for role, text in _texts(piece, speaker, approver):
            if text:
                texts.setdefault(role, []).append(text)
    if not texts and (omitted := dict.fromkeys(piece.kind for piece in pieces if isinstance(piece, OmittedBlock))):
        texts["system"] = [f"[left out: {', '.join(omitted)}]"]
    # JavaScript leaves half a character where it cuts a string, and that cannot be stored.
    joined = {role: "\n\n".join(parts).encode(errors="replace").decode() for role, parts in texts.items()}
    return joined or {speaker: ""}


def _texts(piece: MessagePiece, speaker: Role, approver: Role) -> Iterator[tuple[Role, str]]:
    match piece:
        case SpokenText(text) if speaker == "user":
            yield from (("system" if is_injected else speaker, span) for is_injected, span in split_injected(text))
        case SpokenText(text):
            yield speaker, text
        case InjectedText(value):
            yield "system", _readable(value)
        case ApprovalReason(request_id, text, is_typed):
            # A tool's output may look like an answered call, but it cannot know the id of a request.
            yield approver if is_typed and (request_id or speaker != "tool") else "tool", text
        case ToolUse(name, _, arguments):
            yield "tool", f"[call {name[:_MAX_NAME_CHARS]}] {_readable(arguments)}"
        case ToolOutcome(name, _, value, failed):
            heading = " ".join(filter(None, ["error" if failed else "result", name and name[:_MAX_NAME_CHARS]]))
            yield "tool", f"[{heading}]\n{_readable(value)}" if name or failed else _readable(value)


def _readable(value: object) -> str:
    """Return a tool's arguments or result as text. A list of text blocks is their text."""
    if isinstance(value, list) and any(isinstance(item, str) or _text_in(item) is not None for item in value):
        return "\n".join(_one(item) if (text := _text_in(item)) is None else _one(text) for item in value)
    return _one(value)


def _text_in(block: object) -> str | None:
    is_text = isinstance(block, dict) and (block.get("type") in _TEXT_BLOCKS or list(block) == ["text"])
    return label(block, "text") if isinstance(block, dict) and is_text else None


def _one(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else _like_json(value, 0)
    if value.startswith(("{", "[")) and "\\" in value:
        with suppress(ValueError, RecursionError):
            return _like_json(json.loads(value), 0)
    return _unless_binary(value)


def _like_json(value: object, depth: int) -> str:
    if isinstance(value, str):
        return f'"{_unless_binary(value)}"'
    if depth > _MAX_DEPTH:
        return "[left out: nested too deeply]"
    if isinstance(value, list):
        return f"[{', '.join(_like_json(item, depth + 1) for item in value)}]"
    if isinstance(value, dict):
        fields = (f'"{name}": {_like_json(item, depth + 1)}' for name, item in value.items())
        return f"{{{', '.join(fields)}}}"
    return json.dumps(value)


def _unless_binary(text: str) -> str:
    is_binary = _BINARY.fullmatch(text) and (text.startswith("data:") or text not in (text.lower(), text.upper()))
    return "[left out: binary data]" if is_binary else text
