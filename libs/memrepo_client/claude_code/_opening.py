"""Opens or resumes the memrepo session of a Claude Code conversation."""

from typing import Any, cast

from memrepo_client._client import Memrepo
from memrepo_client._session import Session
from memrepo_client.claude_code._state import HookSettings, HookState
from memrepo_client.environment import setting


def open_session(memrepo: Memrepo, settings: HookSettings, state: HookState) -> Session:
    # The server validates the values. Access is sent only the first time, so that a later change to it is not undone.
    return memrepo.open_session(
        settings.org,
        settings.user,
        origin=cast(Any, setting("ORIGIN") or "user"),
        access=cast(Any, None if state.session else setting("ACCESS")),
        teams=teams(),
        external_id=state.external_id,
    )


def teams() -> list[str]:
    """Return the distinct team names in MEMREPO_TEAMS."""
    return list(dict.fromkeys(filter(None, map(str.strip, (setting("TEAMS") or "").split(",")))))
