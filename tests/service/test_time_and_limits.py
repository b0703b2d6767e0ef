"""The services in this process, for a scripted clock and for limits set low."""

from contextlib import AsyncExitStack
from datetime import UTC, datetime

import httpx
import pytest

import memrepo_drive.app
import memrepo_drive.settings
import memrepo_gateway.app
import memrepo_gateway.settings
import memrepo_policy.app
import memrepo_policy.settings
from memrepo_cli import nats_program
from memrepo_cli.nats_server import NatsServer
from tests.service.platform import ok, refused, remember, write

DAY = 86_400


class World:
    now = datetime(2030, 3, 10, 23, 59, tzinfo=UTC).timestamp()

    async def open(self, key="old-key"):
        body = {"org": "acme", "user": "ada", "origin": "user"}
        return ok(await self.http.post("/v1/sessions", json=body, headers={"Authorization": f"Bearer {key}"}), 201)

    async def save(self, session, *changes, key=None):
        headers = {"Authorization": f"Bearer {session['token']}", **({"Idempotency-Key": key} if key else {})}
        return await self.http.post(
            f"/v1/drives/{session['drive']}/changes", json={"changes": changes}, headers=headers
        )


@pytest.fixture
async def world(tmp_path):
    world = World()
    nats = NatsServer(nats_program.require(), tmp_path / "nats")
    drive = memrepo_drive.settings.Settings(nats_url=nats.url, max_saves_per_minute=5, max_drive_files=2)
    gateway = memrepo_gateway.settings.Settings(
        nats_url=nats.url,
        api_key="old-key, new-key",
        token_secret="s",
        token_seconds=2 * DAY,
        public_url="https://memory.example/",
    )
    services = [
        memrepo_policy.app.create(memrepo_policy.settings.Settings(nats_url=nats.url)),
        memrepo_drive.app.create(drive, lambda: world.now),
        memrepo_gateway.app.create(gateway, lambda: world.now),
    ]
    async with AsyncExitStack() as stack:
        for running in (nats.running(), *(service.running() for service in services)):
            await stack.enter_async_context(running)
        client = httpx.AsyncClient(transport=httpx.ASGITransport(services[-1].http), base_url="http://gateway")
        world.http = await stack.enter_async_context(client)
        yield world


async def test_keys_and_tokens_last_as_long_as_they_are_set_to(world):
    session = await world.open()
    assert session["expires_at"] == "2030-03-12T23:59:00Z"
    card = ok(await world.save(session, write("a.md", ""), remember("One"), key="k"))
    assert (card["at"], card["files"][0]["added"][0]["added"]) == ("2030-03-10T23:59:00Z", "2030-03-10")
    world.now += DAY
    assert ok(await world.save(session, write("a.md", ""), remember("One"), key="k")) == card
    world.now += 60
    refused(await world.save(session, write("a.md", ""), remember("One"), key="k"), 409, "exists")
    world.now += DAY
    refused(await world.save(session, remember("Two")), 401, "token_expired")


async def test_limits_are_settings_and_a_busy_session_holds_up_no_other(world):
    session = await world.open("new-key")
    assert session["source"].startswith("https://memory.example/v1/sessions/")
    refused(await world.save(session, write("a", ""), write("b", "")), 413, "too_large")
    for number in range(4):
        ok(await world.save(session, remember(f"Lesson {number}")))
    response = await world.save(session, remember("One too many"))
    refused(response, 429, "busy")
    assert response.headers["Retry-After"]
    ok(await world.save(await world.open(), remember("Another session")))
