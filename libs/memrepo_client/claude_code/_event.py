"""What Claude Code tells a hook, and what the hook answers."""

import json
import os
from dataclasses import dataclass, field

from memrepo_client.errors import MemrepoError


@dataclass(frozen=True)
class HookEvent:
    name: str
    conversation: str
    transcript: str
    folder: str  # where the conversation began
    source: str  # why a SessionStart came: `startup`, `resume`, `fork`, `clear` or `compact`
    prompt: str
    idle_seconds: float | None  # since the last reply of a conversation that is resumed or forked
    agent: str  # the id of the subagent that starts
    agent_type: str

    @classmethod
    def parse(cls, payload: bytes) -> "HookEvent":
        try:
            given = json.loads(payload)
            return cls(
                given["hook_event_name"],
                str(given["session_id"]),
                os.path.abspath(os.path.expanduser(given.get("transcript_path") or os.devnull)),
                # Unlike `cwd`, this does not follow Claude into a submodule or another checkout.
                os.environ.get("CLAUDE_PROJECT_DIR") or given.get("cwd") or "",
                given.get("source") or "",
                given.get("prompt") or "",
                given.get("seconds_since_last_response"),
                given.get("agent_id") or "",
                given.get("agent_type") or "",
            )
        except (ValueError, KeyError, TypeError):
            raise MemrepoError("invalid", "The input is not a hook event of Claude Code. See --help.") from None


@dataclass
class HookReply:
    context: str = ""  # for Claude
    notices: list[str] = field(default_factory=list)  # for the user


def describe_error(error: Exception) -> str:
    """Return one printable line about the error that cannot quote the transcript."""
    # The message of any other error might quote the transcript.
    text = str(error) if isinstance(error, MemrepoError | OSError) else f"The hook failed ({type(error).__name__})."
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
