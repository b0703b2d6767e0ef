"""Dreams take turns: an organization's queue is bounded, and so is the memory of those that run."""

import asyncio
import threading

from prometheus_client import REGISTRY

from memrepo_dreaming.plan import housekeeping
from memrepo_dreaming.run import Dreamer, memory_budget
from tests.support.platform import eventually, refused, write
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


def test_a_large_dream_waits_for_another_and_a_small_one_does_not(tmp_path, monkeypatch):
    go_on, keep_house, planning = threading.Event(), housekeeping.keep_house, []

    def held_up(plan):
        if "large.md" in plan.files:
            planning.append(plan)
            go_on.wait(30)
        keep_house(plan)

    monkeypatch.setattr(housekeeping, "keep_house", held_up)
    monkeypatch.setattr(memory_budget, "SMALL_BYTES", 50_000)
    with running(tmp_path) as world, world.platform() as one, world.platform() as other, world.platform() as third:
        large = [one.open(), other.open()]
        for session in large:
            session.save(write("large.md", "".join(f"- Fact {n}\n" for n in range(100))), base=session.revision)
        started = [session.start_dream() for session in large]
        eventually(lambda: REGISTRY.get_sample_value("memrepo_fair_waiting", {"queue": "large dreams"}) and planning)
        assert (third.open().dream()["status"], len(planning)) == ("unchanged", 1)
        go_on.set()
        assert [session.dreamed(dream)["status"] for session, dream in zip(large, started, strict=True)] == [
            "applied"
        ] * 2
