"""Counts the tokens that each organization's dreams use in a calendar month, and shares out what is left.

Invariant: what is used and what is held never add up to more than the allowance, unless a model reports more than it
was asked for. A dream holds its whole budget before its first call, reports its use as it goes, and then gives back the
rest. If its worker dies, the hold lapses and the last report stays counted. The count names no user, so it outlives
their deletion.
"""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from memrepo_contracts.messages import Done
from memrepo_contracts.orgs import CountTokens, HoldTokens, TokenGrant
from memrepo_policy.store import PolicyStore, TokenCount, TokenHold
from memrepo_runtime.service import Clock

# A worker that was only paused can still report its use for this long after its hold has lapsed.
_LAPSED_SECONDS = 3_600


@dataclass(frozen=True)
class AllowanceHandlers:
    store: PolicyStore
    clock: Clock

    async def hold(self, request: HoldTokens) -> TokenGrant:
        key, org = f"tokens.{request.org_key}", await self.store.orgs.get(f"org.{request.org_key}")
        allowance = org.settings.dreaming.monthly_tokens if org else None
        while True:
            stored, version = await self.store.tokens.read(key)
            count, now = self._current(stored), time.time()
            if own := count.holds.get(request.holder or ""):
                return TokenGrant(left=own.tokens, is_held=True)
            left, is_free = request.wanted, True
            if allowance is not None:
                unused = max(0, allowance - count.used - sum(hold.used for hold in count.holds.values()))
                held = sum(max(0, hold.tokens - hold.used) for hold in count.holds.values() if hold.until > now)
                left = min(left, unused)
                is_free = left <= unused - held
            if not (request.holder and left and is_free):
                return TokenGrant(left=left, is_held=False)
            holds = count.holds | {request.holder: TokenHold(tokens=left, until=now + request.seconds)}
            if await self.store.tokens.swap(key, count.model_copy(update={"holds": holds}), version):
                return TokenGrant(left=left, is_held=True)

    async def count(self, request: CountTokens) -> Done:
        """A report is a total, and does nothing once its hold has ended, so one that comes twice counts once."""

        def counted(stored: TokenCount | None) -> TokenCount:
            count = self._current(stored)
            holds = dict(count.holds)
            if (hold := holds.pop(request.holder, None)) is None:
                return count
            if not request.seconds:
                return TokenCount(month=count.month, used=count.used + request.used, holds=holds)
            renewed = TokenHold(tokens=hold.tokens, used=request.used, until=time.time() + request.seconds)
            return count.model_copy(update={"holds": holds | {request.holder: renewed}})

        await self.store.tokens.change(f"tokens.{request.org_key}", counted)
        return Done()

    def _current(self, stored: TokenCount | None) -> TokenCount:
        """Return the count as of now. A dream that runs into a new month counts there, as its event does."""
        # A hold lapses by the real time, even where a test sets the service's clock.
        month, now = f"{datetime.fromtimestamp(self.clock(), UTC):%Y-%m}", time.time()
        count = stored or TokenCount(month=month)
        if count.month < month:
            return TokenCount(month=month, holds={name: hold for name, hold in count.holds.items() if hold.until > now})
        kept = {name: hold for name, hold in count.holds.items() if hold.until + _LAPSED_SECONDS > now}
        used = count.used + sum(hold.used for name, hold in count.holds.items() if name not in kept)
        return TokenCount(month=count.month, used=used, holds=kept)
