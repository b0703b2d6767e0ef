"""Sends one signed request to a webhook's receiver, with limits on the time and on how much is read back."""

import asyncio
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import NamedTuple

import httpx
from opentelemetry.trace import SpanKind, StatusCode
from standardwebhooks import Webhook as Signer

from memrepo_contracts.events import CloudEvent, DeliveryError
from memrepo_contracts.problems import Problem
from memrepo_gateway.webhooks.allowed_hosts import AllowedHosts
from memrepo_runtime.telemetry import VERSION, Telemetry, trace_headers, trace_in

# A response's body is read only so that its connection can be reused.
_DRAIN_BYTES = 16 << 10
_DRAIN_SECONDS = 0.25
# These say that the receiver is overloaded, so it gets a moment's rest even if it names no time.
_OVERLOADED, _REST_SECONDS = (429, 502, 504), 1
_MAX_WAIT_SECONDS = 86_400


class SendFailure(NamedTuple):
    """Why an attempt failed, with the HTTP status if the receiver responded."""

    error: DeliveryError
    status: int | None = None
    wait: float = 0  # the seconds for which the receiver is to be sent nothing


class DeliveryContext:
    """The settings and metrics that the deliveries to all webhooks share."""

    def __init__(self, allowed_hosts: AllowedHosts, seconds: float, telemetry: Telemetry) -> None:
        self.allowed_hosts = allowed_hosts
        self.seconds = seconds
        self.telemetry = telemetry
        self.attempts = telemetry.seconds("webhook_attempt", "Attempts to deliver an event.", "outcome")
        self.lost = telemetry.counter("webhook_losses", "Events given up, and ranges that expired untried.", "cause")
        for cause in ("given_up", "expired"):
            self.lost.labels(cause)


class WebhookSender:
    """Sends events to one webhook. It has its own connections, so a slow receiver cannot hold up another."""

    def __init__(self, context: DeliveryContext, url: str, secrets: list[str]) -> None:
        self._context = context
        self._signers = list(map(Signer, secrets))
        self._url: httpx.URL | None = None
        # The allowed hosts may have changed since the webhook was created.
        with suppress(Problem):
            self._url = context.allowed_hosts.check(url)
        # A transport without a client follows no redirect, keeps no cookie and takes no proxy from the environment.
        self._transport = httpx.AsyncHTTPTransport(_ssl_context(), limits=httpx.Limits(max_connections=None))

    async def close(self) -> None:
        await self._transport.aclose()

    async def send(self, event: CloudEvent) -> SendFailure | None:
        """Send the event once. Return None if the receiver accepted it, and otherwise the failure."""
        started = asyncio.get_running_loop().time()
        parent = trace_in({"traceparent": event.traceparent or ""})
        with self._context.telemetry.span("send webhook", SpanKind.CLIENT, parent) as span:
            failure = await self._send(self._url, event) if self._url else SendFailure("host_not_allowed")
            if failure:
                span.set_attribute("error.type", failure.error)
                span.set_status(StatusCode.ERROR)
        seconds = asyncio.get_running_loop().time() - started
        self._context.attempts.labels(failure.error if failure else "delivered").observe(seconds)
        return failure

    async def _send(self, url: httpx.URL, event: CloudEvent) -> SendFailure | None:
        body, now = event.model_dump_json(exclude_none=True), datetime.now(UTC)
        headers = trace_headers() | {
            "content-type": "application/cloudevents+json",
            "user-agent": f"memrepo/{VERSION}",
            "webhook-id": event.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signer.sign(event.id, now, body) for signer in self._signers),
        }
        try:
            async with asyncio.timeout(self._context.seconds):
                response = await self._transport.handle_async_request(
                    httpx.Request("POST", url, headers=headers, content=body)
                )
        except (TimeoutError, httpx.TimeoutException):
            return SendFailure("timeout")
        except (httpx.TransportError, OSError, UnicodeError):
            return SendFailure("connection")
        await _drain(response)
        return None if response.is_success else SendFailure("status", response.status_code, _wait_after(response))


def _wait_after(response: httpx.Response) -> float:
    """Return the seconds to wait after a failure. `Retry-After` may give them as a number or as a date."""
    asked, seconds = response.headers.get("retry-after", "").strip(), 0.0
    with suppress(ValueError, OverflowError):
        if asked.isdigit():
            seconds = float(asked)
        elif asked:
            until = parsedate_to_datetime(asked)
            seconds = (until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, _REST_SECONDS * (response.status_code in _OVERLOADED)), _MAX_WAIT_SECONDS)


async def _drain(response: httpx.Response) -> None:
    try:
        with suppress(httpx.TransportError, OSError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in response.aiter_raw():
                    if response.num_bytes_downloaded > _DRAIN_BYTES:
                        break
    finally:
        await response.aclose()


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()
