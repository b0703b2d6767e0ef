import asyncio

import pytest

from memrepo_contracts.problems import Problem
from memrepo_gateway.http.drive_limiter import AT_ONCE, DriveLimiter


@pytest.mark.parametrize("leaves", ["while it waits", "just as its turn comes"])
def test_a_caller_that_hangs_up_passes_its_turn_on(leaves):
    async def scenario():
        limiter, go = DriveLimiter(max_waiting=AT_ONCE + 2), asyncio.Event()

        async def request():
            async with limiter.on("drive") as waited:
                await go.wait()
            return waited

        async with limiter.on("drive"):
            *inside, leaving, last = [asyncio.create_task(request()) for _ in range(AT_ONCE + 1)]
            await asyncio.sleep(0)
            with pytest.raises(Problem):
                limiter.on("drive")
            if leaves == "while it waits":
                leaving.cancel()
        leaving.cancel()
        go.set()
        assert await asyncio.gather(*inside, last) == [False] * (AT_ONCE - 1) + [True]
        assert leaving.cancelled()
        assert await asyncio.gather(*(request() for _ in range(AT_ONCE))) == [False] * AT_ONCE
        assert limiter.on("drive") is not limiter.on("drive"), "nothing is kept of an idle drive"

    asyncio.run(asyncio.wait_for(scenario(), 10))
