"""The state that the hooks of one conversation share, in the user's state folder. It holds no credential or text."""

import json
import os
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from memrepo_client.environment import find_key, find_url, setting
from memrepo_client.errors import MemrepoError

_FORMAT = 1


def folder() -> Path:
    """Return the folder for the hooks' state, creating it if needed."""
    found = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "memrepo/hooks")
    found.mkdir(mode=0o700, parents=True, exist_ok=True)
    return found


@dataclass(frozen=True)
class HookSettings:
    """The server and the user that the hook works for."""

    url: str
    org: str
    user: str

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
    format: int = _FORMAT

    @classmethod
    def new(cls, settings: HookSettings, conversation: str, *, offset: int = 0, since: float = 0) -> "HookState":
        # A conversation can be resumed after its end and a session cannot, so one conversation may have several.
        external_id = f"claude-code:{conversation[:200]}:{os.urandom(4).hex()}"
        return cls(_name(settings, conversation), external_id, offset=offset, since=since)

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
        partial = folder() / f"{self.name}.{os.getpid()}"
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(folder() / f"{self.name}.json")


def _name(settings: HookSettings, conversation: str) -> str:
    return sha256(json.dumps([settings.url, settings.org, settings.user, conversation]).encode()).hexdigest()[:32]
