"""Requests that overlap. One of them is held at a chosen step, so that the order is the same in every run."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from nats.aio.client import Client

from memrepo_contracts.policy import SetMember
from memrepo_contracts.problems import Problem
from memrepo_drive.writer.policy_cache import PolicyCache
from memrepo_runtime.bus.bus import Bus
from tests.support.platform import eventually, ok, refused, remember
from tests.support.world import running


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("races"), search_model="off") as world:
        yield world


@pytest.fixture
def platform(world):
    with world.platform() as platform:
        yield platform


def test_a_save_whose_answer_was_lost_is_not_called_refused_once_its_member_is_removed(platform, monkeypatch):
    drive = platform.team("support", ada="write", bob="read")
    ada, bob = (platform.open(user=user, teams=["support"]).on("support") for user in ("ada", "bob"))
    publish = Client.publish

    async def lose_cards(client, subject, body=b"", *more, **named):
        if not (subject.startswith("_INBOX") and b'"summary"' in body):
            await publish(client, subject, body, *more, **named)

    monkeypatch.setattr(Client, "publish", lose_cards)
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(ada.saving, remember("Refunds need a ticket"))
        eventually(bob.texts)
        assert platform.team("support", bob="read") == drive
        refused(saving.result(), 503, "unavailable")
    refused(ada.saving(remember("Refunds need a ticket")), 404, "not_found")


@pytest.mark.parametrize("external_id", ["run", None])
def test_an_opening_that_fails_leaves_no_session_and_takes_none_from_another(platform, monkeypatch, external_id):
    first = platform.open()
    ask, deciding, may_fail = Bus.ask, Event(), Event()

    async def fail_late(bus, request, *more, **named):
        if not isinstance(request, SetMember) or deciding.is_set():
            return await ask(bus, request, *more, **named)
        deciding.set()
        await asyncio.to_thread(may_fail.wait, 30)
        raise Problem("mismatch", "The organization has moved.")

    monkeypatch.setattr(Bus, "ask", fail_late)
    with ThreadPoolExecutor() as pool:
        failing = pool.submit(platform.opening, external_id=external_id)
        assert deciding.wait(30)
        second = platform.open(external_id=external_id)
        may_fail.set()
        refused(failing.result(), 409, "mismatch")
    listed = ok(platform.call("GET", f"/orgs/{platform.org}/users/ada/sessions"))["sessions"]
    assert {one["session"] for one in listed} == {first.session, second.session}


def test_a_yes_that_was_long_on_its_way_shows_no_context_once_memory_is_off(platform, monkeypatch):
    platform.open(external_id="run").save(remember("Likes tea"))
    ask, decided, may_arrive = PolicyCache.require, Event(), Event()

    async def late(*given):
        monkeypatch.setattr(PolicyCache, "require", ask)
        answer = await ask(*given)
        decided.set()
        await asyncio.to_thread(may_arrive.wait, 30)
        return answer

    time.sleep(1)  # for the yes of the first opening to lapse
    monkeypatch.setattr(PolicyCache, "require", late)
    with ThreadPoolExecutor() as pool:
        resuming = pool.submit(platform.opening, external_id="run")
        assert decided.wait(30)
        ok(platform.switch({"personal": False}, "ada"))
        time.sleep(1)  # the time that a switch has to take effect
        may_arrive.set()
        resumed = resuming.result().json()
    assert (resumed["enabled"], resumed["reason"], resumed["context"]) == (False, "user_off", None)
