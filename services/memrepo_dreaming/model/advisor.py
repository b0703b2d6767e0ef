from collections.abc import Awaitable, Callable

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.planning.plan import Plan
from memrepo_dreaming.settings import Settings
from memrepo_runtime.telemetry import Telemetry


class Advisor:
    def __init__(self, settings: Settings, telemetry: Telemetry) -> None:
        raise NotImplementedError

    async def dream(self, plan: Plan, since: int, spent: Spent, may_read: Callable[[str | None], Awaitable[bool]]) -> None:
        raise NotImplementedError

    async def close(self) -> None:
        raise NotImplementedError
