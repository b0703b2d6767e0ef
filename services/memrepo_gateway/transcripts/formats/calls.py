"""Matches each result with its call, and each answer with its request for approval, also across requests.

Both kinds of question are known by a key, which is a hash of their id. A call's key maps to its tool's name.
"""

from collections.abc import Iterable, Mapping

from memrepo_contracts import ids
from memrepo_gateway.transcripts.formats.pieces import (
    ApprovalReason,
    ApprovalRequest,
    ReadMessage,
    ToolOutcome,
    ToolUse,
)


def calls_in(message: ReadMessage) -> dict[str, str]:
    """Return the message's calls and requests for approval, by their keys."""
    calls = {}
    for piece in message.pieces:
        if isinstance(piece, ToolUse) and piece.call_id:
            calls[_key("call", piece.call_id)] = piece.name
        elif isinstance(piece, ApprovalRequest) and message.role == "assistant":
            calls[_key("approval", piece.id)] = ""
    return calls


def match_calls(messages: Iterable[ReadMessage], earlier: Mapping[str, str]) -> set[str]:
    """Name the results and mark the reasons that a person typed. Return the keys that were looked for in vain."""
    calls, missing = dict(earlier), set()
    for message in messages:
        calls |= calls_in(message)
        for piece in message.pieces:
            if isinstance(piece, ToolOutcome) and piece.call_id and not piece.name:
                piece.name = calls.get(key := _key("call", piece.call_id))
            elif isinstance(piece, ApprovalReason) and piece.request_id and not piece.is_typed:
                piece.is_typed = (key := _key("approval", piece.request_id)) in calls
            else:
                continue
            if key not in calls:
                missing.add(key)
    return missing


def _key(kind: str, given: str) -> str:
    return ids.hashed(kind, ascii(given), length=16)
