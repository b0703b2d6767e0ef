"""A service's connection to NATS, through which it sends and answers requests, gets notifications and opens its stores.

The connection belongs to a FastStream broker, whose subscribers take the notifications and the jobs (`jobs.py`).
Requests use the broker's nats-py client directly, because FastStream cannot send one again with the same reply address.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from faststream.nats import NatsBroker
from nats.aio.client import Client
from nats.aio.msg import Msg

from memrepo_contracts.messages import Message, Reply, Request
from memrepo_runtime.bus import connection
from memrepo_runtime.bus.envelope import Envelopes
from memrepo_runtime.bus.rpc_client import Check, RpcClient
from memrepo_runtime.bus.rpc_server import Handler, RpcServer
from memrepo_runtime.bus.staging import FileStaging
from memrepo_runtime.bus.subscribers import Notification, NotificationSubscriber
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.settings import RuntimeSettings
from memrepo_runtime.storage import SealingJetStream, Stores
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry, trace_headers

_TRANSIT_SECONDS = 600

Stop = Callable[[], Awaitable[None]]


class Bus:
    """One service's connection. It can be used inside `running()`."""

    stores: Stores
    staging: FileStaging
    _client: Client
    _rpc_client: RpcClient
    _rpc_server: RpcServer

    def __init__(self, settings: RuntimeSettings, telemetry: Telemetry) -> None:
        self._settings = settings
        self.telemetry = telemetry
        self.broker = NatsBroker(
            connection.servers(settings),
            security=connection.security(settings),
            name=f"memrepo-{telemetry.service}",
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=2,
            pending_size=32 << 20,
            error_cb=self._on_error,
            closed_cb=self._on_closed,
            # FastStream's log would quote messages.
            logger=None,
            # Each subscriber has a decoder that validates its message type straight from the JSON.
            apply_types=False,
            # A job that is interrupted goes to another instance, so stopping does not wait for it.
            graceful_timeout=None,
        )
        # Every type of request that this instance has answered, for the AsyncAPI document.
        self.requests: set[type[Request[Any]]] = set()
        self._subscribers: dict[type[Message], NotificationSubscriber[Any]] = {}
        self._tasks = Tasks(telemetry.log)
        self._last_error = "no answer"
        self._open = False
        self._failed = asyncio.Event()
        telemetry.gauge("nats_connected", "1 while NATS is reachable.").set_function(lambda: self.connected)
        full = telemetry.gauge("nats_full", "1 while NATS refuses writes for lack of space.")
        full.set_function(lambda: self._open and self.stores.js.is_full)

    @property
    def client(self) -> Client:
        return self._client

    @property
    def connected(self) -> bool:
        return self._open and self._client.is_connected

    def fail(self, why: str) -> None:
        """Mark the service as broken, so that its process ends and is started again."""
        if self._open:
            self._last_error = why
            self._failed.set()

    def depend_on(self, task: asyncio.Task[None], why: str) -> None:
        """Mark the service as broken if the task ends without having been cancelled."""
        task.add_done_callback(lambda done: None if done.cancelled() else self.fail(f"{why} The log has the cause."))

    async def broken(self) -> str:
        """Wait until the service cannot go on, and return the reason."""
        await self._failed.wait()
        return self._last_error

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Connect for the duration of the block. Raise `CannotStart` if NATS cannot be reached."""
        try:
            self._client = await connection.with_connect_timeout(self.broker.connect())
        except (*OUTAGE, OSError) as error:
            raise connection.unreachable(self._settings, self._last_error) from error
        try:
            await self.broker.start()
            js = SealingJetStream(self._client, timeout=3)
            self.stores = Stores(js, self._settings.nats_replicas)
            await self.stores.keyring()
            heads = await self.stores.heads()
            self._transit = await self.stores.blob_store("transit", _TRANSIT_SECONDS)
            self.staging = FileStaging(self._transit)
            envelopes = Envelopes(self._client, self._transit, self._tasks)
            self._rpc_client = RpcClient(envelopes, js, heads, self._settings.request_timeout_seconds, self.telemetry)
            self._rpc_server = RpcServer(envelopes, self.telemetry)
            await self._rpc_client.listen()
            self._open = True
            yield
        finally:
            self._open = False
            await self._tasks.close(grace=3)
            # FastStream reports a connection that is gone as a group of errors, one for each subscriber.
            with suppress(ExceptionGroup, *OUTAGE):
                async with asyncio.timeout(3):
                    await self.broker.stop()
            await self._client.close()

    async def ask(self, request: Request[Reply], timeout: float | None = None, recheck: Check | None = None) -> Reply:
        """Send a request and return its reply, or raise the `Problem` that its handler raised.

        `recheck` runs each time before the request is published again, and may raise to withdraw it.
        """
        return await self._rpc_client.ask(request, timeout or self._settings.request_timeout_seconds, recheck)

    async def answer(
        self, subject: str, requests: Sequence[type[Request[Any]]], handler: Handler, queue: str = ""
    ) -> Stop:
        """Answer these types of request on a subject, and return a function that stops doing so.

        The last token of a request's subject says its type. Instances that name the same `queue` share the requests.
        """
        by_verb = {request.channel.rpartition(".")[2]: request for request in requests}
        self.requests.update(requests)

        async def receive(message: Msg) -> None:
            if message.reply and (request := by_verb.get(message.subject.rpartition(".")[2])):
                await self._rpc_server.take(message, request, handler)

        subscription = await self._client.subscribe(subject, queue, receive)

        async def stop() -> None:
            with suppress(*OUTAGE):
                await subscription.unsubscribe()

        return stop

    async def discard_staged(self, drive: str) -> None:
        """Delete a drive's large requests and replies from the blob store. Whoever waits for one must try again."""
        await self._transit.delete(f"{drive}.*")

    async def announce(self, notification: Message) -> None:
        """Publish a notification to every instance that listens now. It is not stored, so it may be lost."""
        await self._client.publish(
            notification.subject, notification.model_dump_json().encode(), headers=trace_headers()
        )

    async def listen(self, notification: type[Notification], handler: Callable[[Notification], None]) -> Stop:
        """Call the handler with each notification of this type, and return a function that stops doing so."""
        if notification not in self._subscribers:
            self._subscribers[notification] = NotificationSubscriber(self.broker, notification, self.telemetry)
        subscriber = self._subscribers[notification]
        await subscriber.add(handler)
        return lambda: subscriber.remove(handler)

    async def _on_closed(self) -> None:
        self.fail(
            f"NATS has closed the connection for good ({self._client.last_error}). Check MEMREPO_NATS_URL and its log."
        )

    async def _on_error(self, error: Exception) -> None:
        described = connection.describe(error)
        if self._open and described != self._last_error:
            self.telemetry.log.warning("trouble with NATS", error=described)
        self._last_error = described
