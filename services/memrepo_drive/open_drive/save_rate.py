import time

from memrepo_contracts.problems import Problem

_SWEEP_AT = 1_000


class SaveRate:
    """A minute's allowance for each session, which it may spend at once. The drive's one writer sees every save."""

    def __init__(self) -> None:
        self._paid_off: dict[str, float] = {}  # when each session's allowance is whole again

    def spend(self, session: str, per_minute: int) -> None:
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
