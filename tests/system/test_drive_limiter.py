import asyncio

import pytest

from memrepo_contracts.problems import Problem
from memrepo_gateway.http.drive_limiter import _AT_ONCE, DriveLimiter


@pytest.mark.parametrize("leaves", ["while it waits", "just as its turn comes"])
def test_a_caller_that_hangs_up_passes_its_turn_on(leaves):
    async def scenario():
        turns, go = DriveLimiter(max_waiting=_AT_ONCE + 2), asyncio.Event()

        async def request():
            async with turns.on("drive") as waited:
                await go.wait()
            return waited

        async with turns.on("drive"):
            *inside, leaving, last = [asyncio.create_task(request()) for _ in range(_AT_ONCE + 1)]
            await asyncio.sleep(0)
            with pytest.raises(Problem):
                turns.on("drive")
            if leaves == "while it waits":
                leaving.cancel()
        leaving.cancel()
        go.set()
        assert await asyncio.gather(*inside, last) == [False] * (_AT_ONCE - 1) + [True]
        assert leaving.cancelled()
        assert await asyncio.gather(*(request() for _ in range(_AT_ONCE))) == [False] * _AT_ONCE
        assert not turns._gates

    asyncio.run(asyncio.wait_for(scenario(), 10))
