import re

from pydantic import Field

from memrepo_contracts.events import CreatedWebhook, EventType, FailedDeliveries, Webhook, Webhooks
from memrepo_contracts.messages import Body
from memrepo_contracts.problems import bad_cursor
from memrepo_gateway.core.webhooks import Registry
from memrepo_gateway.http.calls import MAX_PAGE, Call, Cursor, Limit, router

routes = router("Events")


class NewWebhook(Body):
    url: str = Field(max_length=2_048, description="On a host that MEMREPO_WEBHOOK_ALLOWED_HOSTS names.")
    types: list[EventType] | None = Field(None, min_length=1, max_length=64, description="All by default.")


@routes.post("/webhooks", status_code=201)
async def create_webhook(call: Call, body: NewWebhook) -> CreatedWebhook:
    """Delivers the events from now on, at least once, signed as Standard Webhooks."""
    return await _registry(call).create(body.url, body.types)


@routes.get("/webhooks")
async def list_webhooks(call: Call, limit: Limit = 100, cursor: Cursor = None) -> Webhooks:
    """The webhooks, oldest first."""
    return await _registry(call).page(min(limit, MAX_PAGE), cursor)


@routes.get("/webhooks/{webhook}")
async def read_webhook(call: Call, webhook: str) -> Webhook:
    """A webhook, without its secret."""
    return (await _registry(call).require(webhook)).shown


@routes.delete("/webhooks/{webhook}", status_code=204)
async def delete_webhook(call: Call, webhook: str) -> None:
    """Ends its deliveries and retries."""
    await _registry(call).delete(webhook)


@routes.get("/webhooks/{webhook}/failures")
async def list_failures(call: Call, webhook: str, limit: Limit = 100, cursor: Cursor = None) -> FailedDeliveries:
    """The events that were tried and are not delivered, in the order of their last attempts."""
    registry = _registry(call)
    await registry.require(webhook)
    if cursor and not re.fullmatch("[0-9]{1,18}", cursor):
        raise bad_cursor()
    return await registry.failures.page(webhook, min(limit, MAX_PAGE), int(cursor or 0))


@routes.post("/webhooks/{webhook}/retry", status_code=202)
async def retry_failures(call: Call, webhook: str) -> Webhook:
    """Sends every failed event again now, those that were given up too, and starts their back-off afresh."""
    return await _registry(call).resend(webhook)


def _registry(call: Call) -> Registry:
    call.caller.as_platform(content=False)
    return call.gateway.webhooks
