"""Handles one of Claude Code's hook events.

The hook always exits with 0, since other statuses are shown as errors or block the session. It reports a failure as a
`systemMessage`, which Claude Code shows to the user. For the events that only send the transcript, it imports neither
httpx nor pydantic, and does not wait for the server.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memrepo_client.claude_code import _jobs, _shell, setup
from memrepo_client.claude_code._event import HookEvent, HookReply, describe_error
from memrepo_client.claude_code._state import HookSettings, HookState, short_hash
from memrepo_client.errors import MemrepoError

_LOAD_EVENTS = ("SessionStart", "UserPromptSubmit", "SubagentStart")
_UPLOAD_EVENTS = ("SessionEnd", "Stop", "PreCompact")
_USAGE = """\
Gives Claude Code a memory. It reads a hook event as JSON on standard input.

  --install [FILE]     Add memrepo to Claude Code's settings.json.
  --uninstall [FILE]   Take it out again.
  --settings           Print what --install adds, to merge by hand.

It needs MEMREPO_ORG and MEMREPO_USER, with MEMREPO_URL and MEMREPO_API_KEY or the MEMREPO_DATA_DIR of a local server.
MEMREPO_TEAMS names the teams whose drives it mounts, separated by commas.\
"""


def main(arguments: Sequence[str] | None = None, subcommand: Sequence[str] = ()) -> None:
    """Handle the event on standard input, or do what the arguments say.

    `subcommand` is what follows the program's name in the settings, as in `memrepo hook`.
    """
    match list(sys.argv[1:] if arguments is None else arguments):
        case [] | ["--config", _] as options if not sys.stdin.isatty():
            _handle(sys.stdin.buffer.read(), Path(options[1]) if options else None)
        case ["--settings"]:
            print(json.dumps(setup.settings_to_add(setup.hook_command(subcommand)), indent=2))
        case [first, *_] as given if first in ("--install", "--uninstall", *_shell.COMMANDS):
            from memrepo_client.claude_code._commands import run

            run(given, subcommand)
        case given:
            print(_USAGE, file=sys.stdout if "--help" in given else sys.stderr)


def _handle(payload: bytes, config: Path | None) -> None:
    reply, event = HookReply(), None
    try:
        event = HookEvent.parse(payload)
        if event.name == "SessionStart":
            _shell.pin(event.conversation)
        if config:
            setup.load_config(config)
        if event.name in _LOAD_EVENTS:
            from memrepo_client.claude_code._start import load

            load(event, reply)
        elif event.name in _UPLOAD_EVENTS and (settings := HookSettings.find()):
            _send_transcript(settings, event)
    except Exception as error:
        is_off = isinstance(error, MemrepoError) and error.code == "memory_off"
        reply.notices.append(describe_error(error) + ("" if is_off else " Claude goes on without memory."))
    _print(event, reply)


def _send_transcript(settings: HookSettings, event: HookEvent) -> None:
    state = HookState.load(settings, event.conversation) or HookState.new(settings, event)
    # Record the end now, so that a resume during the upload opens a new session.
    state = replace(state, ended=state.ended or event.name == "SessionEnd")
    state.store()
    if state.ended:
        _shell.withdraw(event.conversation)
    _jobs.start_upload(_jobs.job_of(settings, state, event.transcript))


def _print(event: HookEvent | None, reply: HookReply) -> None:
    notice = " ".join(f"memrepo: {line}" for line in reply.notices)
    if notice:
        print(notice, file=sys.stderr)
    output: dict[str, object] = {"systemMessage": notice} if _is_news(event, notice) else {}
    if event and reply.context:
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    is_plain = event and event.name == "SessionStart" and not notice
    text = reply.context if is_plain or not output else json.dumps(output, ensure_ascii=False)
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def _is_news(event: HookEvent | None, notice: str) -> bool:
    """Return whether to show the notice. A failure that lasts is shown once, and again if it comes back."""
    if event is None or not (notice or event.name in _LOAD_EVENTS):
        return bool(notice)
    try:
        shown = _shell.file_of(event.conversation).with_suffix(".shown")
        was = shown.read_text() if shown.exists() and event.name != "SessionStart" else ""
        if notice:
            shown.write_text(short_hash(notice))
        elif event.name != "SubagentStart":
            shown.unlink(missing_ok=True)
    except OSError:
        was = ""
    return bool(notice) and was != short_hash(notice)


if __name__ == "__main__":
    main()
