import asyncio
from collections import deque

from memrepo_contracts.problems import drive_is_busy

# Two of the drive's groups, so that it never runs dry.
_AT_ONCE = 128


class DriveLimiter:
    """Lets a burst for one drive through a few at a time. The rest wait here, where waiting costs nothing."""

    def __init__(self, max_waiting: int) -> None:
        self._max_waiting = max_waiting
        self._gates: dict[str, _Gate] = {}

    def on(self, drive: str) -> "_Gate":
        """To be entered at once. That tells whether the request had to wait."""
        gate = self._gates.get(drive) or _Gate(self._gates, drive)
        if gate.inside + len(gate.waiting) >= self._max_waiting:
            raise drive_is_busy()
        return gate


class _Gate:
    def __init__(self, gates: dict[str, "_Gate"], drive: str) -> None:
        self._gates = gates
        self._drive = drive
        self.inside = 0
        self.waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> bool:
        self._gates[self._drive] = self
        if self.inside < _AT_ONCE:
            self.inside += 1
            return False
        self.waiting.append(turn := asyncio.get_running_loop().create_future())
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                await self.__aexit__()
            raise
        return True

    async def __aexit__(self, *_: object) -> None:
        """Its place goes to the next who still waits."""
        while self.waiting:
            if not (turn := self.waiting.popleft()).cancelled():
                turn.set_result(None)
                return
        self.inside -= 1
        if not self.inside:
            del self._gates[self._drive]
