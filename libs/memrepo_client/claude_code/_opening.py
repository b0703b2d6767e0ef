"""Opens or resumes the session of a conversation."""

from typing import Any, cast

from memrepo_client._client import Memrepo
from memrepo_client._session import Session
from memrepo_client._transport.environment import setting
from memrepo_client.claude_code._state import HookSettings, State


def open_session(memrepo: Memrepo, settings: HookSettings, state: State) -> Session:
    # The server checks the settings. Access is only set at first, so that a later change to it holds.
    return memrepo.open_session(
        settings.org,
        settings.user,
        origin=cast(Any, setting("ORIGIN") or "user"),
        access=cast(Any, None if state.session else setting("ACCESS")),
        teams=teams(),
        external_id=state.external_id,
    )


def teams() -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, (setting("TEAMS") or "").split(",")))))
