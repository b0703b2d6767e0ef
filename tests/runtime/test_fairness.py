"""The order in which organizations get their turns, and when they are refused."""

import asyncio
import threading

import pytest
from prometheus_client import REGISTRY

from memrepo_contracts import ids
from memrepo_contracts.problems import Problem
from memrepo_runtime.fairness import FairQueue, FairThreads, current_tenant, work_for


class Work:
    """Work in a queue, by name. A name's first letter is its organization, and it runs until it is finished."""

    def __init__(self, *arguments, **more):
        self.queue, self.started, self.tasks = FairQueue(*arguments, **more), [], {}

    async def _run(self, name):
        work_for(name[0])
        async with self.queue.turn():
            self.started.append(name)
            await asyncio.Event().wait()

    async def add(self, names):
        self.tasks |= {name: asyncio.create_task(self._run(name)) for name in names.split()}
        await settle()

    async def finish(self, names):
        for name in names.split():
            self.tasks[name].cancel()
        await settle()


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


async def test_organizations_take_turns_and_each_keeps_its_own_order():
    work = Work("chores", 1)
    await work.add("a1 a2 a3 a4 b1 b2 c1")
    for _ in range(6):
        await work.finish(work.started[-1])
    assert work.started == ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]


async def test_the_last_slot_is_kept_for_an_organization_that_has_none():
    work = Work("chores", 4)
    await work.add("a1 a2 a3 a4 a5 b1 b2")
    assert work.started == ["a1", "a2", "a3", "b1"]
    await work.finish("a1")
    await work.add("c1")
    assert work.started[4:] == ["c1"]


async def test_a_free_slot_goes_to_the_organization_that_holds_the_fewest():
    work = Work("chores", 6, per_org=3)
    await work.add("a1 a2 a3 a4 b1 c1 b2")
    assert work.started == ["a1", "a2", "a3", "b1", "c1"]
    await work.finish("a1")
    assert work.started[5:] == ["b2"]


async def test_only_the_organization_whose_line_is_full_is_refused_and_it_is_counted():
    work = Work("errands", 1, max_waiting=2)
    await work.add("a1 a2 a3 a4 b1")
    assert [name for name, task in work.tasks.items() if task.done()] == ["a4"]
    with pytest.raises(Problem) as refusal:
        await work.tasks["a4"]
    assert (refusal.value.code, "errands" in refusal.value.detail) == ("busy", True)
    metrics = ("refused_total", "waiting", "wait_seconds_count")
    assert [REGISTRY.get_sample_value(f"memrepo_fair_{name}", {"queue": "errands"}) for name in metrics] == [1, 3, 1]


async def test_when_the_whole_line_is_full_a_newcomer_still_gets_one_place():
    work = Work("chores", 1, max_waiting=2)
    await work.add("a0 a1 a2 b1 b2 c1 c2 d1 d2 e1 e2")
    assert [name for name, task in work.tasks.items() if task.done() and task.exception()] == ["e2"]


async def test_work_that_is_cancelled_while_it_waits_or_as_it_is_let_in_loses_no_slot():
    work = Work("chores", 1)
    await work.add("a1 b1 c1 d1")
    await work.finish("c1")
    await work.finish("a1 b1")
    assert work.started == ["a1", "d1"]


def test_a_drive_is_booked_to_its_organization():
    async def org_of(owner):
        work_for(owner)
        return current_tenant().org

    owners = (ids.drive_of("acme", "ada"), ids.team_drive_of("acme", "web"), ids.org_key("acme"))
    assert {asyncio.run(org_of(owner)) for owner in owners} == {ids.org_key("acme")}


@pytest.mark.parametrize(("is_bulk", "at_once"), [(False, 6), (True, 1)])
def test_one_organization_cannot_take_every_thread_even_by_cancelling(is_bulk, at_once):
    release, entered = threading.Event(), threading.Semaphore(0)

    def block():
        entered.release()
        release.wait(30)

    async def in_thread(org, work):
        work_for(org, is_bulk=is_bulk)
        return await asyncio.to_thread(work)

    async def run():
        asyncio.get_running_loop().set_default_executor(FairThreads())
        busy = [asyncio.create_task(in_thread("busy", block)) for _ in range(50)]
        try:
            for _ in range(at_once):
                assert await in_thread("quiet", lambda: entered.acquire(timeout=20))
            busy[0].cancel()
            await settle()
            assert not await in_thread("quiet", lambda: entered.acquire(timeout=0.05))
        finally:
            release.set()
        await asyncio.gather(*busy[1:])

    asyncio.run(run())
