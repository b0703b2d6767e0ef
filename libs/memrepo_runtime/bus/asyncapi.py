"""The AsyncAPI document of the bus, drawn from the contracts."""

from collections.abc import Sequence
from typing import Any

from faststream.nats import NatsBroker
from faststream.specification import AsyncAPI
from pydantic import BaseModel

from memrepo_contracts.messages import Message, Request
from memrepo_contracts.problems import Failure
from memrepo_runtime.telemetry.telemetry import VERSION

_ABOUT = """\
A request carries a reply address and a `traceparent` header, and is published again until it is answered. A reply with
the header `Memrepo-Outcome: failed` is a Failure; `working` and `again` have no body and mean wait and ask again. With
the header `Memrepo-Reference`, the body is in the stream `MEMREPO_SHELF_TRANSIT`, under that name."""


def describe(messages: Sequence[type[Message]]) -> dict[str, Any]:
    broker = NatsBroker(logger=None)
    for message in messages:
        broker.subscriber(message.channel, title=message.__name__, description=_about(message))(_taking(message))
    document: dict[str, Any] = (
        AsyncAPI(broker, title="memrepo", version=VERSION, description=_ABOUT).to_specification().to_jsonable()
    )
    replies = {message.reply for message in messages if issubclass(message, Request)}
    for reply in (Failure, *sorted(replies, key=lambda reply: reply.__name__)):
        if issubclass(reply, BaseModel):
            schema = reply.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
            document["components"]["schemas"] |= schema.pop("$defs", {}) | {reply.__name__: schema}
    return document


def _about(message: type[Message]) -> str:
    return (
        f"{message.__doc__} The reply is `{message.reply.__name__}`."
        if issubclass(message, Request)
        else message.__doc__ or ""
    )


def _taking(message: type[Message]) -> Any:
    async def handler(body: Any) -> None: ...

    handler.__annotations__["body"] = message
    return handler
