"""Lets Claude's shell act as the conversation's session.

Claude Code reads a conversation's variables once, at its start. So they also name a file with the session's current
ones, which a later hook can write: when the token is renewed, or when the server was down at the start.
"""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from memrepo_client.claude_code._state import folder, short_hash, write_private
from memrepo_client.environment import SESSION_VARIABLES, setting

# Claude may run these without asking. None reads a local file, and none can do more than the session's token.
COMMANDS = ("search", "cat", "ls", "remember", "revise", "forget")


def file_of(conversation: str) -> Path:
    return folder() / f"{short_hash(conversation, 32)}.session"


def pin(conversation: str) -> None:
    """Hold the commands in Claude's shell to this conversation's session, even if that cannot be opened."""
    if os.environ.get("CLAUDE_ENV_FILE"):
        withdraw(conversation)
        _export({"MEMREPO_SESSION_FILE": str(file_of(conversation))})
        if setting("TOKEN"):
            _store(conversation, {name: os.environ[name] for name in SESSION_VARIABLES if name in os.environ})


def grant(conversation: str, variables: Mapping[str, str]) -> None:
    """Give Claude's shell the session's variables."""
    _store(conversation, variables)
    _export(variables)


def withdraw(conversation: str) -> None:
    file_of(conversation).unlink(missing_ok=True)


def command() -> str:
    """Return how Claude's shell runs the memory commands."""
    return next((name for name in spellings() if "/" in name or shutil.which(name)), "memrepo")


def spellings() -> list[str]:
    """Return the program's name and its full path. It is `memrepo-hook` where only the client is installed."""
    for name in ("memrepo", "memrepo-hook"):
        if (beside := Path(sys.executable).with_name(name)).exists():
            return [name, shlex.quote(str(beside))]
        if shutil.which(name):
            return [name]
    return [shlex.join([sys.executable, "-P", "-m", "memrepo_client.claude_code.hook"])]


def _store(conversation: str, variables: Mapping[str, str]) -> None:
    write_private(file_of(conversation), json.dumps({"format": 1, **variables}))


def _export(variables: Mapping[str, str]) -> None:
    if file := os.environ.get("CLAUDE_ENV_FILE"):
        with open(os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as out:
            out.write("\n" + "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()))
