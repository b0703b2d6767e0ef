"""Answers one of Claude Code's hook events.

It always exits with 0, since other statuses are shown as errors or block the session. Only SessionStart prints, and
only it waits for the server: for the other events this imports neither httpx nor pydantic, and reads no transcript.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from memrepo_client.claude_code._state import HookSettings, State
from memrepo_client.errors import MemrepoError

_HANDED_OFF = ("SessionEnd", "Stop", "PreCompact")
_USAGE = """\
Gives Claude Code a memory. It reads a hook event as JSON on standard input.

  --settings   Print the hooks for Claude Code's settings.json.

It needs MEMREPO_ORG and MEMREPO_USER, with MEMREPO_URL and MEMREPO_API_KEY or the MEMREPO_DATA_DIR of a local server.
MEMREPO_TEAMS names the teams whose drives it mounts, separated by commas.\
"""


def main(arguments: Sequence[str] | None = None, subcommand: Sequence[str] = ()) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if "--settings" in arguments:
            print(json.dumps(_settings(subcommand), indent=2))
        elif arguments or sys.stdin.isatty():
            print(_USAGE, file=sys.stdout if "--help" in arguments else sys.stderr)
        else:
            _handle(sys.stdin.buffer.read())
    except Exception as error:
        print(f"memrepo: {describe(error)}", file=sys.stderr)


def describe(error: Exception) -> str:
    # Any other error might quote the transcript.
    told = str(error) if isinstance(error, MemrepoError | OSError) else f"The hook failed ({type(error).__name__})."
    return " ".join("".join(letter if letter.isprintable() else " " for letter in told).split())


def _handle(given: bytes) -> None:
    try:
        event = json.loads(given)
        name, conversation = event["hook_event_name"], str(event["session_id"])
    except (ValueError, KeyError, TypeError):
        raise MemrepoError("invalid", "The input is not a hook event of Claude Code. See --help.") from None
    transcript = os.path.abspath(os.path.expanduser(event.get("transcript_path") or os.devnull))
    if name == "SessionStart":
        from memrepo_client.claude_code._start import start

        sys.stdout.buffer.write(start(conversation, transcript, event.get("source")).encode(errors="replace"))
        sys.stdout.buffer.flush()
    elif name in _HANDED_OFF and (settings := HookSettings.find()):
        state = State.load(settings, conversation) or State.new(settings, conversation)
        # Marked now, so that a resume which comes before the upload is done opens a session of its own.
        state = replace(state, ended=state.ended or name == "SessionEnd")
        state.store()
        _hand_off({"state": asdict(state), "transcript": transcript})


def _hand_off(job: object) -> None:
    # In a session of its own and with none of our pipes, or Claude Code would wait for it and then end it.
    # -P keeps the project's folder, which is not ours to trust, off the module path.
    command = [sys.executable, "-P", "-m", "memrepo_client.claude_code._upload", json.dumps(job)]
    null = subprocess.DEVNULL
    child = subprocess.Popen(command, stdin=null, stdout=null, stderr=null, start_new_session=True)
    child.returncode = 0  # nobody is to wait for it


def _settings(subcommand: Sequence[str]) -> dict[str, object]:
    program = [str(Path(sys.argv[0]).absolute()), *subcommand]
    if program[0].endswith(".py"):
        program = [sys.executable, "-P", "-m", "memrepo_client.claude_code.hook"]
    hooks = [{"hooks": [{"type": "command", "command": shlex.join(program)}]}]
    return {"hooks": {"SessionStart": hooks, "SessionEnd": hooks}}


if __name__ == "__main__":
    main()
