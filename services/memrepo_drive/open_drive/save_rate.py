"""Limits how often a session may save to a drive."""

import time

from memrepo_contracts.problems import Problem

_SWEEP_AT = 1_000


class SaveRate:
    """Gives each session a minute's allowance of saves, which it may spend in one burst.

    The count needs no shared store, because the drive's one writer sees every save.
    """

    def __init__(self) -> None:
        self._paid_off: dict[str, float] = {}  # when each session's allowance is whole again

    def spend(self, session: str, per_minute: int) -> None:
        """Count one save, or raise `Problem("busy")` if the session has used up its allowance."""
        now = time.monotonic()
        paid_off = max(self._paid_off.get(session, now), now) + 60 / per_minute
        if paid_off - now > 60.000001:
            raise Problem(
                "busy",
                f"A session may save {per_minute:,} times a minute. Wait, or put more changes in each save.",
            )
        if len(self._paid_off) > _SWEEP_AT and session not in self._paid_off:
            self._paid_off = {other: at for other, at in self._paid_off.items() if at > now}
        self._paid_off[session] = paid_off
