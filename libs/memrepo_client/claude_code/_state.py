"""The state that the hooks of one conversation share, in the user's state folder. It holds no credential or text."""

import json
import os
import time
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from memrepo_client.claude_code._event import HookEvent
from memrepo_client.environment import find_key, find_project, find_url, setting
from memrepo_client.errors import MemrepoError

_FORMAT = 1


def folder() -> Path:
    """Return the folder for the hooks' state, creating it if needed."""
    found = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "memrepo/hooks")
    found.mkdir(mode=0o700, parents=True, exist_ok=True)
    return found


def write_private(path: Path, text: str, mode: int = 0o600) -> None:
    """Replace the file in one step. By default only its owner can read it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.touch(0o600)
    partial.write_text(text, encoding="utf-8", errors="backslashreplace")
    partial.chmod(mode)
    partial.replace(path)


def short_hash(text: str, length: int = 10) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:length]


def find_event_project(event: HookEvent) -> str | None:
    """Return MEMREPO_PROJECT, or else the project of the conversation's repository."""
    return setting("PROJECT") or (find_project(event.folder) if event.folder else None)


@dataclass(frozen=True)
class HookSettings:
    """The server and the user that the hook works for."""

    url: str
    org: str
    user: str

    @property
    def name(self) -> str:
        return short_hash(json.dumps([self.url, self.org, self.user]), 16)

    @classmethod
    def find(cls) -> "HookSettings | None":
        """Read the settings from the environment.

        Return None in a sandbox that has a session's token. There the platform opens the session, sends its transcript
        and ends it.
        """
        if setting("TOKEN"):
            return None
        url, org, user = find_url(), setting("ORG"), setting("USER")
        if not (org and user):
            raise MemrepoError("not_configured", "The hook does not know the user. Set MEMREPO_ORG and MEMREPO_USER.")
        find_key(url)
        return cls(url, org, user)


@dataclass(frozen=True)
class HookState:
    """One conversation's session, and which part of its transcript may be sent. The fields are stored as JSON."""

    name: str
    external_id: str
    session: str | None = None  # None until the server has responded
    may_learn: bool = True
    ended: bool = False
    offset: int = 0  # the transcript before this byte is never sent
    since: float = 0  # messages before this Unix time are never sent
    skipped_at: float = 0  # the Unix time at which `offset` was last moved, for the subagents' transcripts
    project: str | None = None
    reopen_at: float = 0  # when the token is due for renewal, or 0 while Claude has no memory
    given: list[str] = field(default_factory=list)  # a hash of each line of the briefing that Claude holds
    recalled: list[str] = field(default_factory=list)  # the same for what was recalled since
    format: int = _FORMAT

    @classmethod
    def new(cls, settings: HookSettings, event: HookEvent) -> "HookState":
        conversation = event.conversation
        return cls(_name(settings, conversation), _external_id(conversation), project=find_event_project(event))

    def reopened(self, conversation: str) -> "HookState":
        """Return the state for a new session. A conversation can be resumed after its end, and a session cannot."""
        return replace(self, external_id=_external_id(conversation), session=None, may_learn=True, ended=False)

    def skipping(self, size: int) -> "HookState":
        """Return the state in which nothing that was said so far is sent. `size` is the transcript's."""
        return replace(self, offset=size, skipped_at=time.time())

    @classmethod
    def load(cls, settings: HookSettings, conversation: str) -> "HookState | None":
        """Return the conversation's stored state, or None if there is none or it is unreadable."""
        try:
            found = json.loads((folder() / f"{_name(settings, conversation)}.json").read_bytes())
            if found["format"] != _FORMAT:
                raise MemrepoError("not_configured", "A newer memrepo began this conversation. Upgrade this one.")
            return cls(**found)
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    def store(self) -> None:
        write_private(folder() / f"{self.name}.json", json.dumps(asdict(self)))


def _external_id(conversation: str) -> str:
    return f"claude-code:{conversation[:200]}:{os.urandom(4).hex()}"


def _name(settings: HookSettings, conversation: str) -> str:
    return sha256(json.dumps([settings.url, settings.org, settings.user, conversation]).encode()).hexdigest()[:32]
