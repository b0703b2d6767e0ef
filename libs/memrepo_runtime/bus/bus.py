"""A service's connection to NATS: its requests, its subscriptions and its stores."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from faststream.message import StreamMessage
from faststream.nats import NatsBroker
from nats.aio.client import Client
from nats.aio.msg import Msg

from memrepo_contracts.messages import Message, Reply, Request
from memrepo_runtime.bus import connection
from memrepo_runtime.bus.envelope import Envelopes
from memrepo_runtime.bus.rpc_client import Check, RpcClient
from memrepo_runtime.bus.rpc_server import Handler, RpcServer
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.settings import RuntimeSettings
from memrepo_runtime.storage.retry import RetryingJetStream
from memrepo_runtime.storage.stores import Stores
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry.telemetry import Telemetry, trace_headers

_TRANSIT_SECONDS = 600

Event = TypeVar("Event", bound=Message)
Stop = Callable[[], Awaitable[None]]


class Bus:
    stores: Stores
    _client: Client
    _asker: RpcClient
    _answerer: RpcServer

    def __init__(self, settings: RuntimeSettings, telemetry: Telemetry) -> None:
        self._settings = settings
        self._telemetry = telemetry
        self._broker = NatsBroker(
            connection.servers(settings),
            security=connection.security(settings),
            name=f"memrepo-{telemetry.service}",
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=2,
            pending_size=32 << 20,
            error_cb=self._on_error,
            closed_cb=self._on_closed,
            logger=None,
            apply_types=False,
        )
        self._tasks = Tasks(telemetry.log)
        self._last_error = "no answer"
        self._open = False
        self._failed = asyncio.Event()
        telemetry.gauge("nats_connected", "1 while NATS is reachable.").set_function(lambda: self.connected)

    @property
    def connected(self) -> bool:
        return self._open and self._client.is_connected

    def fail(self, why: str) -> None:
        """The service cannot go on, and its process should end so that it is started again."""
        if self._open:
            self._last_error = why
            self._failed.set()

    def depend_on(self, task: asyncio.Task[None], why: str) -> None:
        """The service cannot go on if this task ends by itself."""
        task.add_done_callback(lambda done: None if done.cancelled() else self.fail(f"{why} The log has the cause."))

    async def broken(self) -> str:
        await self._failed.wait()
        return self._last_error

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            self._client = await connection.in_time(self._broker.connect())
        except (*OUTAGE, OSError) as error:
            raise connection.unreachable(self._settings, self._last_error) from error
        try:
            await self._broker.start()
            js = RetryingJetStream(self._client, timeout=3)
            self.stores = Stores(js, self._settings.nats_replicas)
            self._transit = await self.stores.blob_store("transit", _TRANSIT_SECONDS)
            wire = Envelopes(self._client, self._transit, self._tasks)
            self._asker = RpcClient(wire, js, self._settings.request_timeout_seconds, self._telemetry)
            self._answerer = RpcServer(wire, self._telemetry)
            await self._asker.listen()
            self._open = True
            yield
        finally:
            self._open = False
            await self._tasks.close(grace=3)
            # FastStream reports a connection that is gone as a group of errors, one for each subscriber.
            with suppress(ExceptionGroup, *OUTAGE):
                async with asyncio.timeout(3):
                    await self._broker.stop()
            await self._client.close()

    async def ask(self, request: Request[Reply], timeout: float | None = None, recheck: Check | None = None) -> Reply:
        """`recheck` runs before the request is published again, and may raise to withdraw it."""
        return await self._asker.ask(request, timeout or self._settings.request_timeout_seconds, recheck)

    async def answer(
        self, subject: str, requests: Sequence[type[Request[Any]]], handler: Handler, queue: str = ""
    ) -> Stop:
        """Returns how to stop."""
        by_verb = {request.channel.rpartition(".")[2]: request for request in requests}

        async def receive(message: Msg) -> None:
            if message.reply and (request := by_verb.get(message.subject.rpartition(".")[2])):
                await self._answerer.take(message, request, handler)

        # Not through FastStream, whose middleware would add a fifth to the cost of a small request.
        subscription = await self._client.subscribe(subject, queue, receive)

        async def stop() -> None:
            with suppress(*OUTAGE):
                await subscription.unsubscribe()

        return stop

    async def discard_staged(self, drive: str) -> None:
        """Its large requests and replies. Whoever still waits for one is told to try again."""
        await self._transit.delete(f"{drive}.*")

    async def announce(self, event: Message) -> None:
        await self._client.publish(event.subject, event.model_dump_json().encode(), headers=trace_headers())

    async def listen(self, event: type[Event], handler: Callable[[Event], None]) -> Stop:
        async def receive(message: Any) -> None:
            handler(event.model_validate_json(message.data))

        subscriber = self._broker.subscriber(event.channel, decoder=_as_it_came, no_reply=True, persistent=False)
        subscriber(receive)
        await subscriber.start()

        async def stop() -> None:
            with suppress(*OUTAGE):
                await subscriber.stop()

        return stop

    async def _on_closed(self) -> None:
        self.fail(
            f"NATS has closed the connection for good ({self._client.last_error}). Check MEMREPO_NATS_URL and its log."
        )

    async def _on_error(self, error: Exception) -> None:
        described = connection.describe(error)
        if self._open and described != self._last_error:
            self._telemetry.log.warning("trouble with NATS", error=described)
        self._last_error = described


async def _as_it_came(message: StreamMessage[Msg]) -> Any:
    return message.raw_message
