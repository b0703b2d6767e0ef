"""The routes that create, list and delete webhooks, and list and retry their failed deliveries."""

import re

from pydantic import Field

from memrepo_contracts.events import EventType, FailedDeliveries, Webhook, Webhooks, WebhookWithSecret
from memrepo_contracts.messages import Body
from memrepo_contracts.problems import bad_cursor
from memrepo_gateway.http import MAX_PAGE, ApiRequest, Cursor, Limit, router
from memrepo_gateway.webhooks.store import StoredWebhook, WebhookStore

routes = router("Events")


class NewWebhook(Body):
    url: str = Field(max_length=2_048, description="On a host that MEMREPO_WEBHOOK_ALLOWED_HOSTS names.")
    types: list[EventType] | None = Field(None, min_length=1, max_length=64, description="All by default.")


@routes.post("/webhooks", status_code=201)
async def create_webhook(call: ApiRequest, body: NewWebhook) -> WebhookWithSecret:
    """Register a URL to receive future events at least once, signed as Standard Webhooks specifies."""
    return await call.use(WebhookStore).create(body.url, body.types, call.caller.as_watcher())


@routes.get("/webhooks")
async def list_webhooks(call: ApiRequest, limit: Limit = 100, cursor: Cursor = None) -> Webhooks:
    """List the webhooks, oldest first. A limited key sees only those that were created under the same limit."""
    return await call.use(WebhookStore).page(min(limit, MAX_PAGE), cursor, call.caller.as_watcher())


@routes.get("/webhooks/{webhook}")
async def read_webhook(call: ApiRequest, webhook: str) -> Webhook:
    """Return a webhook, without its secret."""
    return (await _require_visible(call, webhook)).public


@routes.delete("/webhooks/{webhook}", status_code=204)
async def delete_webhook(call: ApiRequest, webhook: str) -> None:
    """Delete a webhook, which ends its deliveries and retries."""
    await _require_visible(call, webhook)
    await call.use(WebhookStore).delete(webhook)


@routes.get("/webhooks/{webhook}/failures")
async def list_failures(call: ApiRequest, webhook: str, limit: Limit = 100, cursor: Cursor = None) -> FailedDeliveries:
    """List the events that could not be delivered so far, in the order of their last attempts."""
    await _require_visible(call, webhook)
    if cursor and not re.fullmatch("[0-9]{1,18}", cursor):
        raise bad_cursor()
    return await call.use(WebhookStore).failures.page(webhook, min(limit, MAX_PAGE), int(cursor or 0))


@routes.post("/webhooks/{webhook}/retry", status_code=202)
async def retry_failures(call: ApiRequest, webhook: str) -> Webhook:
    """Retry every failed delivery now, even those that were given up, and enable a webhook that a 410 disabled."""
    await _require_visible(call, webhook)
    return await call.use(WebhookStore).resend(webhook)


async def _require_visible(call: ApiRequest, webhook: str) -> StoredWebhook:
    return await call.use(WebhookStore).require(webhook, call.caller.as_watcher())
