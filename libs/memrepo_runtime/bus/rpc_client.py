"""A request is published again and again, with one reply address, until it is answered or its time is up."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from typing import Any, cast
from uuid import uuid4

from nats.aio.msg import Msg
from opentelemetry.trace import SpanKind
from pydantic import BaseModel

from memrepo_contracts.messages import Readiness, Reply, Request
from memrepo_contracts.problems import Failure, Problem, no_such_drive
from memrepo_runtime.bus.envelope import AGAIN, FAILED, OUTCOME, WORKING, Envelopes
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.retry import RetryingJetStream
from memrepo_runtime.telemetry import memory_spans
from memrepo_runtime.telemetry.telemetry import Telemetry, trace_headers, untraced

# These refuse a request without looking whether an earlier copy of it was applied, and a 4xx promises that it was not.
_REFUSED_UNSEEN = ("memory_off", "forbidden", "busy")
# So does this one, to a member who has just been removed. Any other `not_found` comes from a drive that has looked.
_SHUT_OUT = no_such_drive().failure

_REPUBLISH_SECONDS = 1
# Until some copy is known to have the request. Each may go to a copy that is paused, so a short wait needs many.
_TRIES, _SOONEST_SECONDS = 20, 0.25
# How many times the usual timeout a request may wait for a partition to move, or for NATS to recover.
_EXCUSED = 3
_LONGEST_SECONDS = 300

Check = Callable[[], Awaitable[None]]


class RpcClient:
    def __init__(
        self,
        wire: Envelopes,
        js: RetryingJetStream,
        usual_timeout: float,
        telemetry: Telemetry,
    ) -> None:
        self._wire = wire
        self._js = js
        self._excused = _EXCUSED * usual_timeout
        self._telemetry = telemetry
        self._inbox = f"_INBOX.{uuid4().hex}"
        self._numbers = itertools.count()
        self._waiting: dict[str, asyncio.Queue[Msg | None]] = {}

    async def listen(self) -> None:
        await self._wire.client.subscribe(f"{self._inbox}.*", cb=self._on_reply)

    async def ask(self, request: Request[Reply], timeout: float, recheck: Check | None) -> Reply:
        name = memory_spans.OPERATIONS.get(type(request)) or f"send {type(request).__name__}"
        # Each probe would otherwise be a trace, and they would crowd out the rest.
        parent = untraced() if request.reply is Readiness else None
        with self._telemetry.span(name, SpanKind.CLIENT, parent) as span:
            if span.is_recording():
                span.set_attributes({"messaging.system": "nats", "messaging.destination.template": request.channel})
                span.set_attributes(memory_spans.attributes(request))
            return await self._send(request, timeout, recheck)

    async def _send(self, request: Request[Reply], timeout: float, recheck: Check | None) -> Reply:
        try:
            headers = trace_headers()
            body = await self._wire.pack(request.model_dump_json().encode(), headers, request)
            try:
                answer, maybe_twice = await self._until_answered(request, body, headers, timeout, recheck)
            finally:
                self._wire.release(headers)
            data = await self._wire.unpack(answer)
            self._wire.release(answer.headers)
        except OUTAGE as error:
            service = request.channel.split(".")[1].removesuffix("s")
            raise Problem("unavailable", f"The {service} service did not answer. Try again shortly.") from error
        if answer.headers and answer.headers.get(OUTCOME) == FAILED:
            failure = Failure.model_validate_json(data)
            is_unseen = failure.code in _REFUSED_UNSEEN or failure == _SHUT_OUT
            if maybe_twice and request.writes and is_unseen:
                raise Problem(
                    "unavailable", "The service was interrupted, and may or may not have done this. Send it again."
                )
            raise Problem(failure.code, failure.detail, failure.reason)
        return cast(Reply, request.reply.model_validate_json(data) if issubclass(request.reply, BaseModel) else data)

    async def _until_answered(
        self, request: Request[Any], body: bytes, headers: dict[str, str], timeout: float, recheck: Check | None
    ) -> tuple[Msg, bool]:
        """The answer, and whether another copy of the request may have been handled too."""
        loop = asyncio.get_running_loop()
        inbox = f"{self._inbox}.{next(self._numbers)}"
        replies = self._waiting[inbox] = asyncio.Queue()
        started = heard = loop.time()
        began, reconnects = time.monotonic(), self._wire.client.stats["reconnects"]
        pause, delivered, is_excused = 0.01, 0, False
        again = min(max(timeout / _TRIES, _SOONEST_SECONDS), _REPUBLISH_SECONDS)
        timer: asyncio.TimerHandle | None = None
        try:
            while True:
                left = min(heard + timeout, started + _LONGEST_SECONDS) - loop.time()
                if left <= 0 and request.reply is not Readiness:
                    has_moved = self._wire.client.stats["reconnects"] != reconnects
                    if is_excused or has_moved or self._js.has_had_trouble(began):
                        left = started + self._excused - loop.time()
                if left <= 0:
                    raise TimeoutError
                if timer and recheck:
                    await recheck()
                if self._wire.client.is_connected:
                    await self._wire.client.publish(request.subject, body, inbox, headers)
                    delivered += 1
                timer = loop.call_later(min(left, again), replies.put_nowait, None)
                while (reply := await replies.get()) is not None:
                    status = reply.headers or {}
                    nobody = status.get("Status") == "503"
                    if status.get(OUTCOME) == WORKING:
                        heard, delivered, again = loop.time(), delivered - 1, _REPUBLISH_SECONDS
                    elif nobody or status.get(OUTCOME) == AGAIN:
                        # Work that came to nothing has earned no more time than a copy that cannot begin yet.
                        heard, is_excused = started, is_excused or not nobody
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
            self._wire.release(message.headers)
