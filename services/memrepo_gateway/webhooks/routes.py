import re

from pydantic import Field

from memrepo_contracts.events import EventType, FailedDeliveries, Webhook, Webhooks, WebhookWithSecret
from memrepo_contracts.messages import Body
from memrepo_contracts.problems import bad_cursor
from memrepo_gateway.http.request import MAX_PAGE, ApiRequest, Cursor, Limit, router
from memrepo_gateway.webhooks.store import StoredWebhook

routes = router("Events")


class NewWebhook(Body):
    url: str = Field(max_length=2_048, description="On a host that MEMREPO_WEBHOOK_ALLOWED_HOSTS names.")
    types: list[EventType] | None = Field(None, min_length=1, max_length=64, description="All by default.")


@routes.post("/webhooks", status_code=201)
async def create_webhook(call: ApiRequest, body: NewWebhook) -> WebhookWithSecret:
    """Delivers the events from now on, at least once, signed as Standard Webhooks."""
    return await call.gateway.webhooks.create(body.url, body.types, call.caller.as_watcher())


@routes.get("/webhooks")
async def list_webhooks(call: ApiRequest, limit: Limit = 100, cursor: Cursor = None) -> Webhooks:
    """The webhooks, oldest first. A limited key sees those that were made under the same limit."""
    return await call.gateway.webhooks.page(min(limit, MAX_PAGE), cursor, call.caller.as_watcher())


@routes.get("/webhooks/{webhook}")
async def read_webhook(call: ApiRequest, webhook: str) -> Webhook:
    """A webhook, without its secret."""
    return (await _own(call, webhook)).shown


@routes.delete("/webhooks/{webhook}", status_code=204)
async def delete_webhook(call: ApiRequest, webhook: str) -> None:
    """Ends its deliveries and retries."""
    await _own(call, webhook)
    await call.gateway.webhooks.delete(webhook)


@routes.get("/webhooks/{webhook}/failures")
async def list_failures(call: ApiRequest, webhook: str, limit: Limit = 100, cursor: Cursor = None) -> FailedDeliveries:
    """The events that were tried and are not delivered, in the order of their last attempts."""
    await _own(call, webhook)
    if cursor and not re.fullmatch("[0-9]{1,18}", cursor):
        raise bad_cursor()
    return await call.gateway.webhooks.failures.page(webhook, min(limit, MAX_PAGE), int(cursor or 0))


@routes.post("/webhooks/{webhook}/retry", status_code=202)
async def retry_failures(call: ApiRequest, webhook: str) -> Webhook:
    """Sends every failed event again now, those that were given up too, and starts their back-off afresh."""
    await _own(call, webhook)
    return await call.gateway.webhooks.resend(webhook)


async def _own(call: ApiRequest, webhook: str) -> StoredWebhook:
    return await call.gateway.webhooks.require(webhook, call.caller.as_watcher())
