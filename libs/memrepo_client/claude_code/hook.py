"""Handles one of Claude Code's hook events.

The hook always exits with 0, since other statuses are shown as errors or block the session. Only SessionStart prints
and waits for the server. For the other events the hook imports neither httpx nor pydantic, and reads no transcript.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from memrepo_client.claude_code._state import HookSettings, HookState
from memrepo_client.errors import MemrepoError

_UPLOAD_EVENTS = ("SessionEnd", "Stop", "PreCompact")
_USAGE = """\
Gives Claude Code a memory. It reads a hook event as JSON on standard input.

  --settings   Print the hooks for Claude Code's settings.json.

It needs MEMREPO_ORG and MEMREPO_USER, with MEMREPO_URL and MEMREPO_API_KEY or the MEMREPO_DATA_DIR of a local server.
MEMREPO_TEAMS names the teams whose drives it mounts, separated by commas.\
"""


def main(arguments: Sequence[str] | None = None, subcommand: Sequence[str] = ()) -> None:
    """Handle the event on standard input, or print the settings or the usage.

    `subcommand` is what follows the program's name in the printed settings, as in `memrepo hook`.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if "--settings" in arguments:
            print(json.dumps(_settings(subcommand), indent=2))
        elif arguments or sys.stdin.isatty():
            print(_USAGE, file=sys.stdout if "--help" in arguments else sys.stderr)
        else:
            _handle(sys.stdin.buffer.read())
    except Exception as error:
        print(f"memrepo: {describe_error(error)}", file=sys.stderr)


def describe_error(error: Exception) -> str:
    """Return one printable line about the error that cannot quote the transcript."""
    # The message of any other error might quote the transcript.
    text = str(error) if isinstance(error, MemrepoError | OSError) else f"The hook failed ({type(error).__name__})."
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _handle(payload: bytes) -> None:
    try:
        event = json.loads(payload)
        name, conversation = event["hook_event_name"], str(event["session_id"])
    except (ValueError, KeyError, TypeError):
        raise MemrepoError("invalid", "The input is not a hook event of Claude Code. See --help.") from None
    transcript = os.path.abspath(os.path.expanduser(event.get("transcript_path") or os.devnull))
    if name == "SessionStart":
        from memrepo_client.claude_code._start import start

        sys.stdout.buffer.write(start(conversation, transcript, event.get("source")).encode(errors="replace"))
        sys.stdout.buffer.flush()
    elif name in _UPLOAD_EVENTS and (settings := HookSettings.find()):
        state = HookState.load(settings, conversation) or HookState.new(settings, conversation)
        # Record the end now, so that a resume during the upload opens a new session.
        state = replace(state, ended=state.ended or name == "SessionEnd")
        state.store()
        start_upload({"state": asdict(state), "transcript": transcript})


def start_upload(job: object) -> None:
    """Start the upload in a detached process, and return at once."""
    # The child gets its own process session and none of our pipes, or Claude Code would wait for it and then kill it.
    # -P keeps the project's folder, which may hold untrusted code, off the module path.
    command = [sys.executable, "-P", "-m", "memrepo_client.claude_code._upload", json.dumps(job)]
    null = subprocess.DEVNULL
    child = subprocess.Popen(command, stdin=null, stdout=null, stderr=null, start_new_session=True)
    child.returncode = 0  # keeps Popen from warning that the child still runs


def _settings(subcommand: Sequence[str]) -> dict[str, object]:
    """Return the `hooks` part of Claude Code's settings.json, with this program's full path."""
    program = [str(Path(sys.argv[0]).absolute()), *subcommand]
    if program[0].endswith(".py"):
        program = [sys.executable, "-P", "-m", "memrepo_client.claude_code.hook"]
    hooks = [{"hooks": [{"type": "command", "command": shlex.join(program)}]}]
    return {"hooks": {"SessionStart": hooks, "SessionEnd": hooks}}


if __name__ == "__main__":
    main()
