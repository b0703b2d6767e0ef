"""An organization that asks for more dreams than may wait is refused, and another is not."""

import asyncio
import threading

from memrepo_dreaming.run import Dreamer
from tests.support.platform import eventually, refused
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
