"""A dream's share of its organization's monthly tokens, which the policy service counts."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from memrepo_contracts.ids import split_drive
from memrepo_contracts.orgs import CountTokens, HoldTokens, TokenGrant
from memrepo_contracts.problems import Problem
from memrepo_dreaming.run.inputs import DREAM
from memrepo_runtime.bus import Bus
from memrepo_runtime.errors import OUTAGE

_WAIT_SECONDS = 0.5


@dataclass
class TokenShare:
    """The hold lapses `seconds` after its last report. Without a holder, it can only be asked what is left."""

    bus: Bus
    drive: str
    holder: str | None = None
    seconds: float = 0

    def __post_init__(self) -> None:
        self._org_key, self._is_held = split_drive(self.drive)[0], False

    async def take(self, wanted: int, least: int) -> int:
        """Return how many of the wanted tokens the dream may use, or 0 if fewer than `least` are left.

        Wait while other dreams hold them, since most give back far more than they use.
        """
        request = HoldTokens(
            actor=DREAM, org_key=self._org_key, holder=self.holder, wanted=wanted, seconds=self.seconds
        )
        while True:
            grant: TokenGrant = await self.bus.ask(request)
            self._is_held = grant.is_held
            if grant.left < min(least, wanted):
                return 0
            if grant.is_held or self.holder is None:
                return grant.left
            await asyncio.sleep(_WAIT_SECONDS)

    async def report(self, used: int, *, is_last: bool = False) -> None:
        """Say how many have been used in all. If that fails, the next report makes up for it."""
        if not (self._is_held and self.holder):
            return
        seconds = 0 if is_last else self.seconds
        request = CountTokens(actor=DREAM, org_key=self._org_key, holder=self.holder, used=used, seconds=seconds)
        with suppress(Problem, *OUTAGE):
            # The dream's lease is not renewed meanwhile, so only the last report may take long.
            await self.bus.ask(request, None if is_last else self.seconds / 10)
            self._is_held = self._is_held and not is_last
