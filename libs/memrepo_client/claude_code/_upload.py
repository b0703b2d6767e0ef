"""The detached process that sends a transcript, and ends its session if the conversation is over.

One runs at a time for a conversation, and notes how far it got. What it could not send, the next one does.
"""

import fcntl
import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memrepo_client._client import Memrepo
from memrepo_client._transport.environment import find_key
from memrepo_client.claude_code._opening import open_session
from memrepo_client.claude_code._state import HookSettings, State, folder
from memrepo_client.claude_code._transcript import message_in
from memrepo_client.claude_code.hook import describe
from memrepo_client.errors import MemrepoError
from memrepo_contracts.sessions import SessionState

_TIMEOUT, _RETRY_SECONDS = 30, 120
_KEPT_SECONDS = 90 * 86_400
_LOG_BYTES = 1 << 16


class _Lines:
    """The messages after an offset, which moves on as they are read."""

    def __init__(self, path: Path, offset: int, since: float) -> None:
        self._path, self.offset, self._since = path, offset, since

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            self.offset = file.seek(self.offset if self.offset <= self._path.stat().st_size else 0)
            for line in file:
                if message := message_in(line, self._since):
                    yield message
                # A last line without its end may be half written, and is read again next time.
                self.offset += len(line) if line.endswith(b"\n") else 0


def upload(settings: HookSettings, state: State, transcript: Path) -> None:
    with (
        (folder() / f"{state.name}.sent").open("a+") as progress,
        Memrepo(settings.url, find_key(settings.url), timeout=_TIMEOUT, retry_seconds=_RETRY_SECONDS) as memrepo,
    ):
        try:
            fcntl.flock(progress, fcntl.LOCK_EX if state.ended else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        progress.seek(0)
        sent = 0
        with suppress(ValueError, KeyError):
            sent = json.load(progress)["offset"]
        session = _standing(memrepo, state.session or open_session(memrepo, settings, state).id)
        lines = _Lines(transcript, max(sent, state.offset), state.since)
        if session and state.may_learn and session.access == "write" and not session.reason:
            memrepo.add_messages(session.session, lines)
        elif transcript.exists():
            # What was said without memory is not sent by a later session that has it.
            lines.offset = transcript.stat().st_size
        progress.truncate(0)
        progress.write(json.dumps({"format": 1, "offset": lines.offset}))
        progress.flush()
        if session and state.ended:
            memrepo.end_session(session.session)


def _standing(memrepo: Memrepo, session: str) -> SessionState | None:
    """None once it has been ended or deleted."""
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
        out.write(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {describe(error)}\n")


def _sweep() -> None:
    for file in folder().iterdir():
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


def main(job: dict[str, Any]) -> None:
    try:
        settings = HookSettings.find()
        assert settings
        upload(settings, State(**job["state"]), Path(job["transcript"]))
    except Exception as error:
        _log(error)
    _sweep()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
