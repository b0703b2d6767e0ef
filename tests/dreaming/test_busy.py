"""Dreams take turns: an organization's queue is bounded, and so is the memory of those that run."""

import asyncio
import threading
from contextlib import ExitStack

from memrepo_dreaming.plan import housekeeping
from memrepo_dreaming.run import Dreamer, memory_budget
from tests.support.platform import eventually, ok, refused, write
from tests.support.world import running


def test_dreams_past_an_organizations_queue_are_refused_until_one_has_ended(tmp_path, monkeypatch):
    go_on, dream = threading.Event(), Dreamer.dream

    async def held_up(*given):
        await asyncio.to_thread(go_on.wait, 30)
        await dream(*given)

    monkeypatch.setattr(Dreamer, "dream", held_up)
    with running(tmp_path, max_waiting_dreams=2) as world, world.platform() as busy, world.platform() as quiet:
        *first, last = (busy.open(user=user) for user in ("ada", "bob", "cy"))
        queued = [session.start_dream() for session in first]
        answer = busy.call("POST", f"/drives/{last.drive}/dreams")
        refused(answer, 429, "busy")
        assert (answer.headers["retry-after"], last.dreams()["dreams"]) == ("1", [])
        quiet.open().start_dream()
        go_on.set()
        assert first[0].dreamed(queued[0])["status"] == "unchanged"
        eventually(lambda: busy.call("POST", f"/drives/{last.drive}/dreams").status_code == 202)


def test_a_large_drive_that_does_not_fit_beside_another_waits_and_holds_up_nothing_small(tmp_path, monkeypatch):
    go_on, keep_house, planning = threading.Event(), housekeeping.keep_house, []

    def held_up(plan):
        if "large.md" in plan.files:
            planning.append(plan)
            go_on.wait(30)
        keep_house(plan)

    monkeypatch.setattr(memory_budget, "SMALL_BYTES", 50_000)
    monkeypatch.setattr(memory_budget, "POOL_BYTES", 200_000)
    with running(tmp_path, max_dreams_at_once=2) as world, ExitStack() as stack:
        first, second, small = (stack.enter_context(world.platform()).open() for _ in range(3))
        second.tell("Remember that I indent with tabs.")
        second.dream()
        monkeypatch.setattr(housekeeping, "keep_house", held_up)
        for session in (first, second):
            session.save(write("large.md", "".join(f"- Fact {n}\n" for n in range(100))), base=session.tip())
        running_first = first.start_dream()
        eventually(lambda: planning)
        waiting = second.start_dream()
        assert small.dream()["status"] == "unchanged"
        refused(second.platform.call("GET", f"/sessions/{second.session}/messages"), 429, "busy")
        assert len(planning) == 1
        go_on.set()
        assert ({first.dreamed(running_first)["error"], second.dreamed(waiting)["error"]}, len(planning)) == ({None}, 2)
        ok(second.platform.call("GET", f"/sessions/{second.session}/messages"))
