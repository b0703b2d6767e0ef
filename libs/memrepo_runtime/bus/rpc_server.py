"""Answers requests. Each runs in a task of its own, so a slow one holds up no other, and every outcome gets a reply.

A request is recognised by its reply address. One that arrives again while it is being handled is told `working`, and is
not handled a second time. `rpc_client.py` has the sender's side.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from nats.aio.msg import Msg
from opentelemetry.trace import SpanKind
from pydantic import BaseModel, ValidationError

from memrepo_contracts.messages import Request
from memrepo_contracts.problems import Problem
from memrepo_runtime.bus.envelope import AGAIN, FAILED, OUTCOME, WORKING, Envelopes
from memrepo_runtime.errors import OUTAGE, StoreFull
from memrepo_runtime.fairness import work_for
from memrepo_runtime.telemetry import Telemetry, trace_in

_CROSSING_SECONDS = 0.5
# No sender repeats a request sooner than this.
_SLOW_SECONDS = 0.25

Handler = Callable[[Any], Awaitable[BaseModel | bytes]]


class AskAgain(Exception):
    """Raised by a handler that cannot answer now. The request is published again, perhaps to another instance."""


class RpcServer:
    def __init__(self, envelopes: Envelopes, telemetry: Telemetry) -> None:
        self._envelopes = envelopes
        self._telemetry = telemetry
        self._answering: set[str] = set()
        self._handled = telemetry.seconds("bus_request", "Requests answered on the bus.", "request", "outcome")

    async def take(self, message: Msg, request: type[Request[Any]], handler: Handler) -> None:
        """Start handling a request, unless it is being handled already."""
        if message.reply in self._answering:
            await self._envelopes.client.publish(message.reply, headers={OUTCOME: WORKING})
        else:
            self._answering.add(message.reply)
            self._envelopes.tasks.start(self._handle(message, request, handler))

    def _as_problem(self, error: Exception, request: type[Request[Any]]) -> Problem:
        if isinstance(error, Problem):
            return error
        self._telemetry.log.error("request failed", request=request.__name__, exc_info=error)
        self._telemetry.internal_errors.inc()
        return internal_problem()

    async def _handle(self, message: Msg, request: type[Request[Any]], handler: Handler) -> None:
        started = time.perf_counter()
        headers: dict[str, str] = {}
        outcome, body = "ok", b""
        with self._telemetry.span(
            f"process {request.__name__}", SpanKind.SERVER, trace_in(message.headers or {})
        ) as span:
            try:
                asked = _parse(request, await self._envelopes.unpack(message))
                work_for(asked)
                body = await self._envelopes.pack(_encoded(await handler(asked)), headers, asked)
            except StoreFull as error:
                outcome, headers = error.problem.code, {OUTCOME: FAILED}
                body = error.problem.failure.model_dump_json().encode()
            except (AskAgain, *OUTAGE):
                outcome, headers = AGAIN, {OUTCOME: AGAIN}
            except Exception as error:
                problem = self._as_problem(error, request)
                outcome, headers = problem.code, {OUTCOME: FAILED}
                body = problem.failure.model_dump_json().encode()
            finally:
                is_slow = outcome == "ok" and time.perf_counter() - started > _SLOW_SECONDS
                if headers.get(OUTCOME) == FAILED or is_slow:
                    # A repeat that crosses this refusal on the wire must not be applied after the caller was told no.
                    # One that crosses a slow answer must not do all of that work again, for nobody.
                    asyncio.get_running_loop().call_later(_CROSSING_SECONDS, self._answering.discard, message.reply)
                else:
                    self._answering.discard(message.reply)
            if outcome != "ok":
                span.set_attribute("error.type", outcome)
            with suppress(*OUTAGE):
                await self._envelopes.client.publish(message.reply, body, headers=headers or None)
        self._handled.labels(request.__name__, outcome).observe(time.perf_counter() - started)


def internal_problem() -> Problem:
    return Problem("internal", "memrepo failed. Try again; its log has the cause under this request's trace id.")


def _encoded(reply: BaseModel | bytes) -> bytes:
    # `model_dump_json` would make two more copies, of a reply that may be as large as a drive.
    return reply if isinstance(reply, bytes) else reply.__pydantic_serializer__.to_json(reply)


def _parse(request: type[Request[Any]], data: bytes) -> Request[Any]:
    try:
        return request.model_validate_json(data)
    except ValidationError as error:
        raise Problem("invalid", f"This is not a {request.__name__} request. See the AsyncAPI document.") from error
