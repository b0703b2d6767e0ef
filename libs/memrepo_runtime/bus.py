"""Requests and events over NATS.

A request is published again and again, with one reply address, until it is answered or its time is up. Whatever is
over 512 KiB travels through the object store. A handler's every outcome is answered, so nobody waits on a failure.
"""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar, cast
from uuid import uuid4

from faststream.message import StreamMessage
from faststream.nats import NatsBroker
from nats.aio.client import Client
from nats.aio.msg import Msg
from opentelemetry.trace import SpanKind
from pydantic import BaseModel, ValidationError

from memrepo_contracts.messages import Message, Reply, Request
from memrepo_contracts.problems import Failure, Problem
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.settings import RuntimeSettings
from memrepo_runtime.stores import INLINE_BYTES, OUTAGE, Shelf, Stores
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry, trace_headers, trace_in

_REFERENCE = "Memrepo-Reference"
_OUTCOME = "Memrepo-Outcome"
_FAILED, _WORKING, _AGAIN = "failed", "working", "again"

# These refuse a request without looking whether an earlier copy of it was applied, and a 4xx promises that it was not.
_REFUSED_UNSEEN = ("memory_off", "forbidden", "busy")

_CONNECT_SECONDS = 5
_REPUBLISH_SECONDS = 1
_LONGEST_SECONDS = 300
_TRANSIT_SECONDS = 600

Event = TypeVar("Event", bound=Message)
Handler = Callable[[Any], Awaitable[BaseModel | bytes]]
Stop = Callable[[], Awaitable[None]]
Check = Callable[[], Awaitable[None]]


class AskAgain(Exception):
    """This copy cannot answer now. Another can, or this one in a moment."""


class Bus:
    stores: Stores
    _client: Client
    _transit: Shelf

    def __init__(self, settings: RuntimeSettings, telemetry: Telemetry) -> None:
        self._settings = settings
        self._telemetry = telemetry
        self._servers = [url.strip() for url in settings.nats_url.get_secret_value().split(",")]
        self._broker = NatsBroker(
            self._servers,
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
        self._inbox = f"_INBOX.{uuid4().hex}"
        self._numbers = itertools.count()
        self._waiting: dict[str, asyncio.Queue[Msg | None]] = {}
        self._answering: set[str] = set()
        self._last_error = "no answer"
        self._open = False
        self._failed = asyncio.Event()
        self._handled = telemetry.seconds("bus_request", "Requests answered on the bus.", "request", "outcome")

    @property
    def connected(self) -> bool:
        return self._open and self._client.is_connected

    def fail(self, why: str) -> None:
        """The service cannot go on, and its process should end so that it is started again."""
        if self._open:
            self._last_error = why
            self._failed.set()

    async def broken(self) -> str:
        await self._failed.wait()
        return self._last_error

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                self._client = await self._broker.connect()
        except (*OUTAGE, OSError) as error:
            hosts = ", ".join(url.rpartition("@")[2] for url in self._servers)
            raise CannotStart(
                f"Cannot reach NATS at {hosts} ({self._last_error}). Start it, or correct MEMREPO_NATS_URL."
            ) from error
        try:
            await self._broker.start()
            self.stores = Stores(self._client.jetstream(timeout=3), self._settings.nats_replicas)
            self._transit = await self.stores.shelf("memrepo-transit", ttl=_TRANSIT_SECONDS)
            await self._client.subscribe(f"{self._inbox}.*", cb=self._on_reply)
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
        timeout = timeout or self._settings.request_timeout_seconds
        with self._telemetry.span(f"send {type(request).__name__}", SpanKind.CLIENT) as span:
            span.set_attributes({"messaging.system": "nats", "messaging.destination.template": request.channel})
            try:
                headers = trace_headers()
                body = await self._pack(request.model_dump_json().encode(), headers)
                try:
                    answer, maybe_twice = await self._until_answered(request.subject, body, headers, timeout, recheck)
                finally:
                    self._release(headers)
                data = await self._unpack(answer)
                self._release(answer.headers)
            except OUTAGE as error:
                service = request.channel.split(".")[1].removesuffix("s")
                raise Problem("unavailable", f"The {service} service did not answer. Try again shortly.") from error
            if answer.headers and answer.headers.get(_OUTCOME) == _FAILED:
                failure = Failure.model_validate_json(data)
                if maybe_twice and request.writes and failure.code in _REFUSED_UNSEEN:
                    raise Problem(
                        "unavailable", "The service was interrupted, and may or may not have done this. Send it again."
                    )
                raise Problem(failure.code, failure.detail, failure.reason)
            return cast(
                Reply, request.reply.model_validate_json(data) if issubclass(request.reply, BaseModel) else data
            )

    async def answer(
        self, subject: str, requests: Sequence[type[Request[Any]]], handler: Handler, queue: str = ""
    ) -> Stop:
        """Each request runs in a task of its own, so a slow one holds up no other. Returns how to stop."""
        by_verb = {request.channel.rpartition(".")[2]: request for request in requests}

        async def receive(message: Msg) -> None:
            if message.reply in self._answering:
                await self._client.publish(message.reply, headers={_OUTCOME: _WORKING})
            elif message.reply and (request := by_verb.get(message.subject.rpartition(".")[2])):
                self._answering.add(message.reply)
                self._tasks.start(self._handle(message, request, handler))

        return await self._subscribe(subject, queue, receive)

    async def announce(self, event: Message) -> None:
        await self._client.publish(event.subject, event.model_dump_json().encode(), headers=trace_headers())

    async def listen(self, event: type[Event], handler: Callable[[Event], None]) -> Stop:
        async def receive(message: Msg) -> None:
            handler(event.model_validate_json(message.data))

        return await self._subscribe(event.channel, "", receive)

    async def _subscribe(self, subject: str, queue: str, receive: Callable[[Any], Awaitable[None]]) -> Stop:
        subscriber = self._broker.subscriber(subject, queue, decoder=_as_it_came, no_reply=True, persistent=False)
        subscriber(receive)
        await subscriber.start()

        async def stop() -> None:
            with suppress(*OUTAGE):
                await subscriber.stop()

        return stop

    async def _until_answered(
        self, subject: str, body: bytes, headers: dict[str, str], timeout: float, recheck: Check | None
    ) -> tuple[Msg, bool]:
        """The answer, and whether another copy of the request may have been handled too."""
        loop = asyncio.get_running_loop()
        inbox = f"{self._inbox}.{next(self._numbers)}"
        replies = self._waiting[inbox] = asyncio.Queue()
        started = heard = loop.time()
        pause, delivered = 0.01, 0
        timer: asyncio.TimerHandle | None = None
        try:
            while True:
                left = min(heard + timeout, started + _LONGEST_SECONDS) - loop.time()
                if left <= 0:
                    raise TimeoutError
                if timer and recheck:
                    await recheck()
                if self._client.is_connected:
                    await self._client.publish(subject, body, inbox, headers)
                    delivered += 1
                timer = loop.call_later(min(left, _REPUBLISH_SECONDS), replies.put_nowait, None)
                while (reply := await replies.get()) is not None:
                    status = reply.headers or {}
                    nobody = status.get("Status") == "503"
                    if status.get(_OUTCOME) == _WORKING:
                        heard, delivered = loop.time(), delivered - 1
                    elif nobody or status.get(_OUTCOME) == _AGAIN:
                        # Work that came to nothing has earned no more time.
                        heard = started
                        timer.cancel()
                        timer = loop.call_later(min(left, pause), replies.put_nowait, None)
                        pause, delivered = min(pause * 2, 0.25), delivered - nobody
                    else:
                        return reply, delivered > 1
        finally:
            del self._waiting[inbox]
            if timer:
                timer.cancel()

    async def _on_reply(self, message: Msg) -> None:
        if replies := self._waiting.get(message.subject):
            replies.put_nowait(message)
        else:
            self._release(message.headers)

    async def _handle(self, message: Msg, request: type[Request[Any]], handler: Handler) -> None:
        started = time.perf_counter()
        headers: dict[str, str] = {}
        outcome, body = "ok", b""
        log = self._telemetry.log
        with self._telemetry.span(
            f"process {request.__name__}", SpanKind.SERVER, trace_in(message.headers or {})
        ) as span:
            try:
                result = await handler(_parse(request, await self._unpack(message)))
                body = await self._pack(
                    result if isinstance(result, bytes) else result.model_dump_json().encode(), headers
                )
            except (AskAgain, *OUTAGE):
                outcome, headers = _AGAIN, {_OUTCOME: _AGAIN}
            except Exception as error:
                if not isinstance(error, Problem):
                    log.error("request failed", request=request.__name__, exc_info=error)
                problem = error if isinstance(error, Problem) else internal_problem()
                outcome, headers = problem.code, {_OUTCOME: _FAILED}
                body = problem.failure.model_dump_json().encode()
            finally:
                self._answering.discard(message.reply)
            if outcome != "ok":
                span.set_attribute("error.type", outcome)
            with suppress(*OUTAGE):
                await self._client.publish(message.reply, body, headers=headers or None)
        self._handled.labels(request.__name__, outcome).observe(time.perf_counter() - started)

    async def _pack(self, body: bytes, headers: dict[str, str]) -> bytes:
        if len(body) <= INLINE_BYTES:
            return body
        headers[_REFERENCE] = uuid4().hex
        await self._transit.put(headers[_REFERENCE], body)
        return b""

    async def _unpack(self, message: Msg) -> bytes:
        name = (message.headers or {}).get(_REFERENCE)
        return await self._transit.get(name) if name else message.data

    def _release(self, headers: dict[str, str] | None) -> None:
        if headers and _REFERENCE in headers:
            self._tasks.start(self._discard(headers[_REFERENCE]))

    async def _discard(self, name: str) -> None:
        # If this fails, the object expires.
        with suppress(*OUTAGE):
            await self._transit.delete(name)

    async def _on_closed(self) -> None:
        self.fail(
            f"NATS has closed the connection for good ({self._client.last_error}). Check MEMREPO_NATS_URL and its log."
        )

    async def _on_error(self, error: Exception) -> None:
        described = str(error) if isinstance(error, OSError) or "Authorization" in str(error) else type(error).__name__
        if self._open and described != self._last_error:
            self._telemetry.log.warning("trouble with NATS", error=described)
        self._last_error = described


def internal_problem() -> Problem:
    return Problem("internal", "memrepo failed. Try again; its log has the cause under this request's trace id.")


def _parse(request: type[Request[Any]], data: bytes) -> Request[Any]:
    try:
        return request.model_validate_json(data)
    except ValidationError as error:
        raise Problem("invalid", f"This is not a {request.__name__} request. See the AsyncAPI document.") from error


async def _as_it_came(message: StreamMessage[Msg]) -> Any:
    return message.raw_message
