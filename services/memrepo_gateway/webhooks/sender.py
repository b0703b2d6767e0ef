"""One signed request to a receiver, bounded in time and in what is read of the answer."""

import asyncio
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import httpx
from opentelemetry.trace import SpanKind, StatusCode
from standardwebhooks import Webhook as Signer

from memrepo_contracts.events import CloudEvent, DeliveryError
from memrepo_contracts.problems import Problem
from memrepo_gateway.webhooks.allowed_hosts import Destinations
from memrepo_runtime.telemetry.telemetry import VERSION, Telemetry, trace_headers, trace_in

# An answer's body is read only so that its connection can be used again.
_DRAIN_BYTES = 16 << 10
_DRAIN_SECONDS = 0.25


class Refusal(NamedTuple):
    error: DeliveryError
    status: int | None = None


class Post:
    """What the deliveries to all webhooks share."""

    def __init__(self, destinations: Destinations, seconds: float, telemetry: Telemetry) -> None:
        self.destinations = destinations
        self.seconds = seconds
        self.telemetry = telemetry
        self.attempts = telemetry.seconds("webhook_attempt", "Attempts to deliver an event.", "outcome")
        self.lost = telemetry.counter("webhook_losses", "Events given up, and stretches that expired untried.", "cause")
        for cause in ("given_up", "expired"):
            self.lost.labels(cause)


class Receiver:
    """It has connections of its own, so that it takes none from another."""

    def __init__(self, post: Post, url: str, secrets: list[str]) -> None:
        self._post = post
        self._signers = list(map(Signer, secrets))
        self._url: httpx.URL | None = None
        # The list may have been narrowed since the webhook was made.
        with suppress(Problem):
            self._url = post.destinations.check(url)
        # A transport without a client follows no redirect, keeps no cookie and takes no proxy from the environment.
        self._transport = httpx.AsyncHTTPTransport(_trust(), limits=httpx.Limits(max_connections=None))

    async def close(self) -> None:
        await self._transport.aclose()

    async def send(self, event: CloudEvent) -> Refusal | None:
        started = asyncio.get_running_loop().time()
        parent = trace_in({"traceparent": event.traceparent or ""})
        with self._post.telemetry.span("send webhook", SpanKind.CLIENT, parent) as span:
            refusal = await self._send(self._url, event) if self._url else Refusal("host_not_allowed")
            if refusal:
                span.set_attribute("error.type", refusal.error)
                span.set_status(StatusCode.ERROR)
        seconds = asyncio.get_running_loop().time() - started
        self._post.attempts.labels(refusal.error if refusal else "delivered").observe(seconds)
        return refusal

    async def _send(self, url: httpx.URL, event: CloudEvent) -> Refusal | None:
        body, now = event.model_dump_json(exclude_none=True), datetime.now(UTC)
        headers = trace_headers() | {
            "content-type": "application/cloudevents+json",
            "user-agent": f"memrepo/{VERSION}",
            "webhook-id": event.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signer.sign(event.id, now, body) for signer in self._signers),
        }
        try:
            async with asyncio.timeout(self._post.seconds):
                answer = await self._transport.handle_async_request(
                    httpx.Request("POST", url, headers=headers, content=body)
                )
        except (TimeoutError, httpx.TimeoutException):
            return Refusal("timeout")
        except (httpx.TransportError, OSError, UnicodeError):
            return Refusal("connection")
        await _drain(answer)
        return None if answer.is_success else Refusal("status", answer.status_code)


async def _drain(answer: httpx.Response) -> None:
    try:
        with suppress(httpx.TransportError, OSError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in answer.aiter_raw():
                    if answer.num_bytes_downloaded > _DRAIN_BYTES:
                        break
    finally:
        await answer.aclose()


@cache
def _trust() -> ssl.SSLContext:
    return httpx.create_ssl_context()
