"""The detached process that sends a transcript, and ends its session if the conversation is over.

Only one runs at a time for a conversation. It records how far it got, so the next one sends whatever is left.
"""

import fcntl
import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from memrepo_client._client import Memrepo
from memrepo_client._transport.connection import is_transient
from memrepo_client.claude_code._event import describe_error
from memrepo_client.claude_code._jobs import Job, keep_failed
from memrepo_client.claude_code._opening import open_session
from memrepo_client.claude_code._state import HookSettings, HookState, folder
from memrepo_client.claude_code._transcript import message_in
from memrepo_client.environment import find_key
from memrepo_client.errors import MemrepoError
from memrepo_contracts.sessions import SessionState

_TIMEOUT, _RETRY_SECONDS = 30, 120
_STATE_SECONDS = 90 * 86_400
_LOG_BYTES = 1 << 16


class _TranscriptReader:
    """Yields the messages after a byte offset, and advances `offset` as they are read."""

    def __init__(self, path: Path, offset: int, since: float) -> None:
        self._path, self.offset, self._since = path, offset, since

    def skip(self) -> None:
        with suppress(FileNotFoundError):
            self.offset = self._path.stat().st_size

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            self.offset = file.seek(self.offset if self.offset <= self._path.stat().st_size else 0)
            for line in file:
                if message := message_in(line, self._since):
                    yield message
                # A last line with no newline may be half written, so it is read again next time.
                self.offset += len(line) if line.endswith(b"\n") else 0


def upload(settings: HookSettings, state: HookState, transcript: Path) -> None:
    """Send the unsent part of the transcript if the session may learn, and end the session if it is over."""
    with (
        (folder() / f"{state.name}.sent").open("a+") as progress,
        Memrepo(settings.url, find_key(settings.url), timeout=_TIMEOUT, retry_seconds=_RETRY_SECONDS) as memrepo,
    ):
        try:
            fcntl.flock(progress, fcntl.LOCK_EX if state.ended else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        progress.seek(0)
        sent: dict[str, Any] = {}
        with suppress(ValueError):
            sent = json.load(progress)
        session = _live_session(memrepo, state.session or open_session(memrepo, settings, state).id)
        lines = _TranscriptReader(transcript, max(sent.get("offset", 0), state.offset), state.since)
        # The user also answers the permission prompts of subagents, which have transcripts of their own.
        subagents = {
            file.name: _TranscriptReader(
                file, sent.get("subagents", {}).get(file.name, 0), max(state.since, state.skipped_at)
            )
            for file in (transcript.with_suffix("") / "subagents").glob("*.jsonl")
        }
        if session and state.may_learn and session.access == "write" and not session.reason:
            memrepo.add_messages(session.session, chain(lines, *subagents.values()))
        else:
            # Skip what was said without memory, so that a later session with memory does not send it.
            for reader in (lines, *subagents.values()):
                reader.skip()
        offsets = {name: reader.offset for name, reader in subagents.items()}
        progress.truncate(0)
        progress.write(json.dumps({"format": 1, "offset": lines.offset, "subagents": offsets}))
        progress.flush()
        if session and state.ended:
            memrepo.end_session(session.session)


def _live_session(memrepo: Memrepo, session: str) -> SessionState | None:
    """Return the session's state, or None if it has been ended or deleted."""
    try:
        found = memrepo.get_session(session)
    except MemrepoError as error:
        if error.code != "not_found":
            raise
        return None
    return None if found.ended else found


def _log(error: Exception) -> None:
    log = folder() / "errors.log"
    with log.open("w" if log.exists() and log.stat().st_size > _LOG_BYTES else "a") as out:
        out.write(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {describe_error(error)}\n")


def _remove_old_state() -> None:
    for file in folder().iterdir():
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _STATE_SECONDS:
                file.unlink()


def main(job: Job) -> None:
    """Run the job that `start_upload` passed. Nobody reads the output, so a failure is kept for the next hook."""
    try:
        settings = HookSettings.find()
        assert settings
        upload(settings, HookState(**job["state"]), Path(job["transcript"]))
    except Exception as error:
        _log(error)
        may_pass = isinstance(error, MemrepoError) and (is_transient(error) or error.code == "unauthenticated")
        # What was said while memory was off, or after the session's end, is not meant to be sent.
        if not (isinstance(error, MemrepoError) and error.code in ("memory_off", "session_ended")):
            keep_failed(job, describe_error(error), may_pass=may_pass)
    _remove_old_state()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
