"""Finds who speaks in a message, and where its blocks are, in each of the formats."""

from collections.abc import Container
from contextlib import suppress
from datetime import datetime, timedelta

from memrepo_contracts.activity import Role
from memrepo_gateway.transcripts.formats.blocks import Fields, describe, known_pieces, pieces_of, tool_outcome, tool_use
from memrepo_gateway.transcripts.formats.pieces import (
    InjectedText,
    MessagePiece,
    ReadMessage,
    SpokenText,
    ToolOutcome,
    ToolUse,
    UnknownShape,
    first,
    label,
)

# By a message's `role`, or by its `type` in LangChain and in Gemini's Interactions.
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "user_input"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "model_output"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer", "system_input"), "system"),
}
_ABOUT_MESSAGE = {"role", "type", "id", "at", "author", "unanswered", "name", "status", "content", "parts"}
# The OpenAI Agents SDK gives this id to every item that did not come from the Responses API.
_PLACEHOLDER_IDS = ("", "__fake_id__")
# A tool's extra content is stamped along with its result. A person takes longer than this to answer.
_SAME_MOMENT = timedelta(seconds=1)
# pydantic-ai ends a run that has structured output with this result, and merges the next run's prompt into its message.
_END_OF_RUN = "Final result processed."
# A tool with one of these outcomes has returned nothing, so a prompt beside its result is not its extra content.
_NOT_RUN = ("denied", "interrupted", "skipped")


def read_message(given: object) -> ReadMessage:
    """Return a message's speaker and pieces, or raise `UnknownShape`."""
    if not isinstance(given, dict):
        raise UnknownShape("a message must be an object, such as one with a 'role' and a 'content'")
    fields = _unwrapped(given)
    message = _read(fields)
    message.id = None if fields.get("id") in _PLACEHOLDER_IDS else fields.get("id")
    return message


def _unwrapped(given: Fields) -> Fields:
    """Return the message inside what LangChain's `dumpd`, `toJSON` or `messages_to_dict` made, or `given` itself."""
    path = given.get("id")
    if given.get("type") == "constructor" and isinstance(given.get("kwargs"), dict) and isinstance(path, list) and path:
        return {"type": str(path[-1]), **given["kwargs"]}
    if (
        "type" in given
        and "content" not in given
        and isinstance(given.get("data"), dict)
        and "content" in given["data"]
    ):
        return {**given["data"], "type": given["type"], "id": first(given, "id") or given["data"].get("id")}
    return given


def _read(fields: Fields) -> ReadMessage:
    kind = label(fields, "type")
    if fields.get("role") is None and fields.get("kind") in ("request", "response"):
        return _pydantic_ai(fields)
    speaker = (kind or "").lower().removesuffix("chunk").removesuffix("message")
    if kind and speaker not in _ROLES and (fields.get("role") is None or first(fields, "content", "parts") is None):
        pieces = known_pieces(kind, fields)
        if pieces is not None and not any(isinstance(piece, SpokenText) for piece in pieces):
            return ReadMessage("assistant", pieces)
    if fields.get("role") not in (None, ""):
        if (role := _ROLES.get(str(fields["role"]))) is None:
            raise UnknownShape(f"its role {str(fields['role'])[:40]!a} is not user, assistant, tool or system")
        return _chat(role, fields)
    if speaker in _ROLES:
        return _chat(_ROLES[speaker], fields)
    # In Gemini a message without a role is the user's. Its blocks have no type.
    parts = fields.get("parts")
    if not kind and isinstance(parts, list) and not any(isinstance(part, dict) and "type" in part for part in parts):
        return _chat("user", fields)
    raise UnknownShape(f"it has no role, and is in no known format ({describe(fields)})")


def _chat(role: Role, fields: Fields) -> ReadMessage:
    """Read a message that has its blocks in `content` or `parts`, and perhaps tool calls beside them."""
    extra = fields["additional_kwargs"] if isinstance(fields.get("additional_kwargs"), dict) else {}
    has_parts = isinstance(fields.get("parts"), list) and bool(fields["parts"])
    if fields.get("parts") and not has_parts and not fields.get("content"):
        raise UnknownShape("its 'parts' must be a list")
    content = fields["parts"] if has_parts else fields.get("content")
    if role == "tool" and not has_parts:
        pieces = _tool_message(fields, content)
    else:
        pieces = _blocks(content, _injected_blocks(fields) if role == "user" else ())
    # LangChain has a call both as a block and in `tool_calls`.
    in_blocks = {piece.call_id for piece in pieces if isinstance(piece, ToolUse) and piece.call_id}
    pieces += [
        piece
        for piece in _beside_content(fields) or _beside_content(extra)
        if not (isinstance(piece, ToolUse) and piece.call_id in in_blocks)
    ]
    if not pieces and content is None and fields.get("parts") != []:
        # Models do give empty answers. But a user's words must be in a field that we did not look at.
        unread = any(value for name, value in fields.items() if name not in _ABOUT_MESSAGE)
        if (unread and role == "user") or ("content" not in fields and (unread or role != "assistant")):
            raise UnknownShape(f"it has no 'content' or 'parts' ({describe(fields)})")
    # This is how LangChain marks a summary, and any other message that the user did not type.
    if role == "user" and extra.get("lc_source"):
        role = "system"
    return ReadMessage(role, pieces, at=_time(fields.get("createdAt")) if has_parts else None)


def _injected_blocks(fields: Fields) -> set[int]:
    """Return the positions of the blocks that Codex marks as its own, as in `agents_md.instructions`."""
    marks = fields.get("internal_chat_message_metadata_passthrough")
    kinds = marks.get("content_item_kinds") if isinstance(marks, dict) else None
    if not (
        isinstance(kinds, list) and isinstance(fields.get("content"), list) and len(kinds) == len(fields["content"])
    ):
        return set()
    return {
        at for at, kind in enumerate(kinds) if isinstance(kind, str) and "." in kind and not kind.startswith("user.")
    }


def _blocks(content: object, injected: Container[int] = ()) -> list[MessagePiece]:
    if content is not None and not isinstance(content, str | list):
        raise UnknownShape("its content must be text or a list of blocks")
    blocks = [content] if isinstance(content, str) else content or []
    return [
        InjectedText(piece.text) if at in injected and isinstance(piece, SpokenText) else piece
        for at, block in enumerate(blocks)
        for piece in pieces_of(block)
    ]


def _tool_message(fields: Fields, content: object) -> list[MessagePiece]:
    """Read a tool's message, whose content is either a list of results or one result of any shape."""
    if isinstance(content, list):
        with suppress(UnknownShape):
            pieces = _blocks(content)
            if "tool_call_id" not in fields and any(isinstance(piece, ToolOutcome | ToolUse) for piece in pieces):
                return pieces
    return [] if content is None else [tool_outcome(fields, content)]


def _beside_content(fields: Fields) -> list[MessagePiece]:
    """Return the tool calls, refusal and speech that OpenAI's Chat Completions and LangChain put beside the content."""
    pieces: list[MessagePiece] = []
    if refusal := label(fields, "refusal"):
        pieces.append(SpokenText(refusal))
    if isinstance(fields.get("audio"), dict):
        pieces += pieces_of({**fields["audio"], "type": "audio"})
    # The first versions of the AI SDK have their `toolInvocations` in `parts` too, if they have any.
    for name in ("tool_calls", "toolCalls", "invalid_tool_calls", "function_call", "toolInvocations"):
        calls = [] if name == "toolInvocations" and fields.get("parts") else fields.get(name) or []
        for call in calls if isinstance(calls, list) else [calls]:
            if not isinstance(call, dict):
                raise UnknownShape(f"its {name} must be objects")
            inner = first(call, "function", "custom")
            pieces += tool_use("tool", call | inner if isinstance(inner, dict) else call)
    return pieces


def _pydantic_ai(fields: Fields) -> ReadMessage:
    """Read a `ModelRequest` or a `ModelResponse`, in which each part says whose it is."""
    parts = fields.get("parts")
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        raise UnknownShape("its 'parts' must be a list of objects")
    is_request = fields["kind"] == "request"
    returns = [part for part in parts if part.get("part_kind") == "tool-return" and part.get("outcome") not in _NOT_RUN]
    returned = [_time(part.get("timestamp")) for part in returns if part.get("content") != _END_OF_RUN]
    last_returned = max(filter(None, returned), default=None)
    pieces: list[MessagePiece] = []
    typed_at = []
    for part in parts:
        at = _time(part.get("timestamp"))
        if part.get("part_kind") != "user-prompt":
            is_users = part.get("speaker") == "user"
            pieces += [
                InjectedText(piece.text) if is_request and not is_users and isinstance(piece, SpokenText) else piece
                for piece in pieces_of(part)
            ]
        elif returned and not (at and last_returned and at - last_returned > _SAME_MOMENT):
            # What a tool adds with `ToolReturn.content` is filed as a user's prompt, after the results.
            pieces.append(ToolOutcome(None, None, part.get("content")))
        else:
            pieces += _blocks(part.get("content"))
            typed_at.append(at)
    at = min(filter(None, typed_at), default=None) or _time(fields.get("timestamp"))
    return ReadMessage("user" if is_request else "assistant", pieces, at=at)


def _time(stamp: object) -> datetime | None:
    """Return the time that a format gives, if it is one with an offset."""
    with suppress(ValueError):
        if isinstance(stamp, str) and (at := datetime.fromisoformat(stamp)).tzinfo:
            return at
    return None
