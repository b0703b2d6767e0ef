"""Opens or resumes the memrepo session of a Claude Code conversation, and those of its subagents."""

from typing import Any, cast

from memrepo_client._client import Memrepo
from memrepo_client._session import Session
from memrepo_client.claude_code._state import HookSettings, HookState
from memrepo_client.environment import setting

# What a hook may print, less the instructions. The server cuts the context, so that it can recall what it left out.
_ROOM, _ROOM_BESIDE_TEAMS = 7_000, 5_800
_LEAST_ROOM = 2_000


def open_session(memrepo: Memrepo, settings: HookSettings, state: HookState) -> Session:
    # The server validates the values. Access is sent only the first time, so that a later change to it is not undone.
    return memrepo.open_session(
        settings.org,
        settings.user,
        origin=cast(Any, setting("ORIGIN") or "user"),
        access=cast(Any, None if state.session else setting("ACCESS")),
        teams=teams(),
        project=state.project,
        external_id=state.external_id,
        # Claude holds nothing yet, or a compaction has dropped what was recalled.
        reset_recall=not state.given,
        max_context_bytes=_room(),
    )


def open_for_subagent(memrepo: Memrepo, settings: HookSettings, parent: str, task: str | None) -> Session:
    """Open a child session, which has its parent's project and teams and ends with it.

    It may only read, since a subagent hears the user's words second-hand.
    """
    return memrepo.open_session(
        settings.org, settings.user, origin="user", parent=parent, access="read", task=task, max_context_bytes=_room()
    )


def teams() -> list[str]:
    """Return the distinct team names in MEMREPO_TEAMS."""
    return list(dict.fromkeys(filter(None, map(str.strip, (setting("TEAMS") or "").split(",")))))


def _room() -> int:
    """Return the bytes for each drive's context."""
    return max(_ROOM_BESIDE_TEAMS // (1 + len(teams())), _LEAST_ROOM) if teams() else _ROOM
