"""The calls for the event stream and for webhooks."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing

import httpx
from pydantic import Field

from memrepo_client._transport.codec import decode, route, without_none
from memrepo_client._transport.connection import ClientBackoff, Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_client.errors import MemrepoError
from memrepo_contracts import events
from memrepo_contracts.events import POSITION_HEADER, EventType, FailedDeliveries, FailedDelivery, Webhook, Webhooks


class Event(events.CloudEvent):
    """An event, with its position in the stream."""

    position: str = Field("", description="Pass it as `after` to resume from here.")


class CreatedWebhook(events.WebhookWithSecret):
    """A new webhook with its signing secret, which its repr does not show."""

    secret: str = Field(repr=False)


class _EventReader:
    """Parses server-sent events. `position` advances only past whole events, so a cut-off one is read again."""

    def __init__(self, position: str) -> None:
        self.position = position
        self._rest = b""
        self._fields: dict[bytes, bytes] = {}

    def feed(self, chunk: bytes) -> Iterable[Event]:
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        for line in lines:
            if line := line.removesuffix(b"\r"):
                name, _, value = line.partition(b":")
                self._fields[name] = (self._fields.get(name, b"") if name == b"data" else b"") + value.strip()
                continue
            fields, self._fields = self._fields, {}
            if b"id" in fields:
                self.position = fields[b"id"].decode()
            elif fields.get(b"", b"").startswith(b"at "):
                self.position = fields[b""].removeprefix(b"at ").decode()
            if b"data" in fields:
                yield decode(Event, fields[b"data"]).model_copy(update={"position": self.position})


class EventCalls:
    _connection: Connection

    async def _watch(self, after: str | None, **query: object) -> httpx.Response:
        headers = without_none(**{"Last-Event-ID": after})
        return await self._connection.send("GET", route("events"), query=query, headers=headers, stream=True)

    @call
    async def event_position(self) -> str:
        """Return the stream's current position, to pass to `events` as `after`."""
        response = await self._watch(None)
        await self._connection.io.close_response(response)
        return _position(response)

    @listing
    async def events(
        self, *, org: str | None = None, session: str | None = None, after: str | None = None
    ) -> AsyncGenerator[Event, None]:
        """Yield events forever, from after a position, or else from when the iteration starts.

        A stream that breaks is resumed, and no event is missed or repeated.
        """
        connection = self._connection
        backoff: ClientBackoff | None = None
        while True:
            response = await self._watch(after, org=org, session=session)
            try:
                reader = _EventReader(_position(response))
                async with aclosing(connection.io.chunks(response)) as chunks:
                    async for chunk in chunks:
                        for event in reader.feed(chunk):
                            yield event
                        backoff = None
                error = MemrepoError("unreachable", f"{connection.url} keeps ending the stream. Check any proxy.")
            except httpx.RequestError as failure:
                error = connection.unreachable(failure)
            finally:
                await connection.io.close_response(response)
            after = reader.position
            backoff = backoff or ClientBackoff(connection.io, connection.retry_seconds)
            await backoff.wait_or_raise(error)

    @call
    async def create_webhook(self, url: str, *, types: Iterable[EventType] | None = None) -> CreatedWebhook:
        """Register a URL to receive future events. Only this response includes the signing secret."""
        body = without_none(url=url, types=None if types is None else list(types))
        return await self._connection.ask(CreatedWebhook, "POST", route("webhooks"), body, repeatable=False)

    @listing
    async def webhooks(self, *, page_size: int = 100) -> AsyncGenerator[Webhook, None]:
        """Yield the webhooks, oldest first."""
        async for page in self._connection.pages(Webhooks, route("webhooks"), limit=page_size):
            for webhook in page.webhooks:
                yield webhook

    @call
    async def get_webhook(self, webhook: str) -> Webhook:
        """Return a webhook, without its secret."""
        return await self._connection.ask(Webhook, "GET", route("webhooks", webhook))

    @call
    async def delete_webhook(self, webhook: str) -> None:
        """Delete a webhook, which ends its deliveries and retries."""
        await self._connection.send("DELETE", route("webhooks", webhook))

    @listing
    async def webhook_failures(self, webhook: str, *, page_size: int = 100) -> AsyncGenerator[FailedDelivery, None]:
        """Yield the events that could not be delivered to the webhook so far."""
        path = route("webhooks", webhook, "failures")
        async for page in self._connection.pages(FailedDeliveries, path, limit=page_size):
            for failure in page.failures:
                yield failure

    @call
    async def retry_webhook(self, webhook: str) -> Webhook:
        """Retry all of the webhook's failed deliveries now."""
        return await self._connection.ask(Webhook, "POST", route("webhooks", webhook, "retry"))


def _position(response: httpx.Response) -> str:
    if POSITION_HEADER not in response.headers:
        raise MemrepoError("bad_answer", "The answer is not memrepo's event stream. Check the server's URL.")
    return response.headers[POSITION_HEADER]
