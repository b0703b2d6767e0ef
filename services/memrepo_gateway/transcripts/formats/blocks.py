"""Turns one content block into pieces. An item of OpenAI's Responses or Gemini's Interactions is a block too.

Providers add tools all the time and name their blocks alike, so calls and results are known by how their type ends.
"""

import re
from typing import Any

from memrepo_gateway.transcripts.formats.pieces import (
    ApprovalReason,
    ApprovalRequest,
    InjectedText,
    MessagePiece,
    OmittedBlock,
    SpokenText,
    ToolOutcome,
    ToolUse,
    UnknownShape,
    first,
    label,
)

Fields = dict[str, Any]

# Types are compared in snake case: `tool-call`, `toolCall` and `tool_call` are one.
_WORD_BREAK = re.compile(r"-|(?<=[a-z])(?=[A-Z])")
_MAX_TYPE_CHARS = 200

# Each type of block that holds the speaker's words, with the fields that may have them.
_SPOKEN = {
    **dict.fromkeys(("text", "input_text", "output_text", "text_content"), ("text", "content")),
    **dict.fromkeys(("audio", "input_audio", "output_audio", "speech"), ("transcript",)),
    "audio_transcription": ("text",),
    "refusal": ("refusal", "text"),
}
_INJECTED = {"compaction", "system_prompt", "instruction", "retry_feedback", "capability"}
_ATTACHED = {"document", "search_result", "text_plain", "structured_content", "guard_content", "citations_content"}
_CALLS = {"program", "executable_code", "mcp_approval_request"}
_CALL_ENDINGS = ("_call", "_call_chunk", "tool_use")
_RESULTS = {"retry_prompt", "tool_error"}
_RESULT_ENDINGS = ("_result", "_output", "_response", "_return")
# Media and thinking, which teach nothing and are large, are known by a word of their type.
_MEDIA_WORDS = {"image", "audio", "video", "media", "file", "binary", "speech"}
_THINKING_WORDS = {"thinking", "thought", "reasoning"}
_OMITTED = {
    *("inline_data", "document_url", "container_upload"),
    *("source", "source_url", "source_document", "citation"),
    *("step_start", "cache_point", "custom", "fallback", "item_reference", "compaction_trigger", "remove"),
    *("configuration_update", "current_time_reminder", "model_settings_delta", "capability_load_delta"),
    *("instruction_delta", "instruction_digest", "instruction_baseline"),
    *("additional_tools", "tool_addition", "tool_removal", "tool_availability_delta"),
    *("mcp_list_tools", "mcp_tool_listing"),
}

_CALL_ID = ("call_id", "callId", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
_TOOL_NAME = ("name", "tool_name", "toolName", "tool_type", "toolType")
_ARGUMENTS = ("input", "arguments", "args")
_OUTPUT = ("content", "output", "outputs", "result", "results", "response", "error", "errorText")
_FAILED = ("error", "failed", "retried")
_BOOKKEEPING = {
    *_CALL_ID,
    *_TOOL_NAME,
    *("type", "kind", "part_kind", "status", "at", "author", "timestamp", "signature", "fingerprint", "caller"),
    *("cache_control", "citations", "providerOptions", "approvalId", "approval_request_id"),
}


def pieces_of(block: object) -> list[MessagePiece]:
    """Return the pieces of a block in a message's content, or raise `UnknownShape`."""
    if isinstance(block, str):
        return [SpokenText(block)]
    if not isinstance(block, dict):
        raise UnknownShape("a block of its content is neither text nor an object")
    kind = label(block, "part_kind", "type", "kind")
    pieces = known_pieces(kind, block) if kind else _untyped(block)
    if pieces is not None:
        return pieces
    # A new type of block in a familiar layout is kept, though not as anyone's words.
    if first(block, "text", *_ARGUMENTS, *_OUTPUT) is not None:
        return [ToolOutcome(label(block, *_TOOL_NAME) or kind, None, _payload(block))]
    raise UnknownShape(f"its content has an unknown block ({describe(block)})")


def known_pieces(given_kind: str, block: Fields) -> list[MessagePiece] | None:
    """Return the pieces of a block of this type, or None if the type is not known."""
    if given_kind == "tool-invocation" and isinstance(block.get("toolInvocation"), dict):
        return tool_use(given_kind, block["toolInvocation"])
    if given_kind == "dynamic-tool" or (given_kind.startswith("tool-") and "state" in block):
        return tool_use(given_kind.removeprefix("tool-"), block)
    if given_kind.startswith("data-"):
        return [ToolOutcome(given_kind, None, block.get("data"))]
    if given_kind == "non_standard":
        return [ToolOutcome(given_kind, None, block.get("value"))]
    kind = _snake_case(given_kind)
    if kind in _SPOKEN and isinstance(text := first(block, *_SPOKEN[kind]), str):
        return [SpokenText(text)]
    if kind in _INJECTED:
        return [InjectedText(block["content"]) if block.get("content") else OmittedBlock(kind)]
    if kind in _ATTACHED:
        return [ToolOutcome(kind, None, _payload(block))]
    if kind == "tool_approval_request":
        asked = None if block.get("isAutomatic") else label(block, "approvalId")
        return [OmittedBlock(kind), *([ApprovalRequest(asked)] if asked else [])]
    if kind == "tool_approval_response":
        reason = label(block, "reason")
        answer = ToolOutcome(kind, None, {"approved": block.get("approved")})
        return [answer, *([ApprovalReason(label(block, "approvalId"), reason)] if reason else [])]
    if kind in _CALLS or kind.endswith(_CALL_ENDINGS):
        return tool_use(kind.removesuffix("_call"), block)
    if kind in _RESULTS or kind.endswith(_RESULT_ENDINGS):
        value = first(block, *_OUTPUT)
        outcome = tool_outcome(block, _payload(block) if value is None else value)
        outcome.failed |= kind in _RESULTS
        outcome.name = outcome.name or (None if outcome.call_id else kind)
        return [outcome]
    if kind in _OMITTED or not _THINKING_WORDS.isdisjoint(kind.split("_")):
        return [OmittedBlock(kind)]
    if not _MEDIA_WORDS.isdisjoint(kind.split("_")):
        return [ToolOutcome(kind, None, text) if (text := label(block, "text")) else OmittedBlock(kind)]
    return None


def tool_use(default_name: str, call: Fields) -> list[MessagePiece]:
    """Return a call, and its result where the same block holds that too."""
    name, arguments = label(call, *_TOOL_NAME) or default_name, first(call, *_ARGUMENTS, "rawInput")
    if arguments is None:
        arguments = {key: value for key, value in _payload(call).items() if key not in _OUTPUT}
    pieces: list[MessagePiece] = [ToolUse(name, label(call, *_CALL_ID), arguments)]
    result = {"approved": False} if call.get("state") == "output-denied" else first(call, *_OUTPUT)
    if result is not None:
        pieces.append(ToolOutcome(name, None, result, failed=bool(first(call, "error", "errorText"))))
    if isinstance(approval := call.get("approval"), dict) and (reason := label(approval, "reason")):
        pieces.append(ApprovalReason(None, reason, is_typed=not approval.get("isAutomatic")))
    return pieces


def tool_outcome(result: Fields, value: object) -> ToolOutcome:
    """Return a result with this value, and with the name, call id and failure that its fields state."""
    failed = bool(first(result, "is_error", "isError")) or label(result, "status", "outcome") in _FAILED
    # The AI SDK wraps a value with its type.
    if isinstance(value, dict) and (wrapper := label(value, "type")) and "value" in value:
        is_error = wrapper in ("error-text", "error-json")
        if is_error or wrapper in ("text", "json", "content"):
            value, failed = value["value"], failed or is_error
    return ToolOutcome(label(result, *_TOOL_NAME), label(result, *_CALL_ID), value, failed)


def _untyped(block: Fields) -> list[MessagePiece] | None:
    """Read a block of Gemini or Bedrock, in which a field's name is the type of its value."""
    pieces: list[MessagePiece] = []
    if isinstance(block.get("text"), str):
        pieces.append(OmittedBlock("thought") if block.get("thought") else SpokenText(block["text"]))
    for name, value in block.items():
        pieces += (known_pieces(name, value) or []) if isinstance(value, dict) else []
    if pieces:
        return pieces
    # A streamed answer may end in a part that is empty, or has only a signature.
    is_empty = all(value is None or name.startswith("thought") for name, value in block.items())
    return [] if is_empty else None


def _payload(block: Fields) -> Fields:
    return {name: value for name, value in block.items() if name not in _BOOKKEEPING and value is not None}


def _snake_case(kind: str) -> str:
    return _WORD_BREAK.sub("_", kind[:_MAX_TYPE_CHARS]).lower()


def describe(fields: Fields) -> str:
    """Describe an object for an error message, by its type or else by its first few field names."""
    if kind := label(fields, "part_kind", "type", "kind"):
        return f"type {kind[:40]!a}"
    return f"fields {', '.join(ascii(name[:20]) for name in list(fields)[:3]) or 'none'}"
