"""The AsyncAPI document of the bus, made from the handlers that are running.

Services never import each other, so each describes its own part on request, and the gateway merges the parts.
FastStream describes the subscribers. Requests are not its subscribers, so they are added from what `Bus.answer` took.
"""

import asyncio
import json
import time
from collections.abc import Iterable
from functools import cache
from typing import Any

from faststream.specification import AsyncAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from memrepo_contracts.messages import PLATFORM, DescribeService, Request
from memrepo_contracts.problems import Failure, Problem
from memrepo_runtime.bus.bus import Bus, Stop
from memrepo_runtime.single_flight import SingleFlight
from memrepo_runtime.telemetry import VERSION

_SERVICES = ("session-gateway", "policy", "drive", "dreaming")
_WAIT_SECONDS = 5
_CACHE_SECONDS = 5

_ABOUT = """\
A request carries a reply address and a `traceparent` header, and is published again until it is answered. A reply \
with the header `Memrepo-Outcome: failed` is a Failure; `working` and `again` have no body and mean wait and ask \
again. With the header `Memrepo-Reference`, the body is in the stream `MEMREPO_SHELF_TRANSIT`, under that name."""

Document = dict[str, Any]


async def describe_service(bus: Bus) -> Stop:
    """Answer requests for this service's part of the document. Call it once all the service's handlers are in place."""
    name = bus.telemetry.service
    encoded = cache(lambda: json.dumps(_own_part(bus)).encode())

    async def handle(_: DescribeService) -> bytes:
        return encoded()

    return await bus.answer(DescribeService(actor=PLATFORM, service=name).subject, [DescribeService], handle, name)


class BusDocument:
    """The whole document. It is cached for a few seconds, since anyone may ask for it."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._gathering = SingleFlight[Document]()
        self._document: Document = {}
        self._expires = 0.0

    async def read(self) -> Document:
        """Return the services' parts, merged. The description names any service that did not answer."""
        if time.monotonic() > self._expires:
            self._document = await self._gathering.share(None, self._gather, not_before=0)
            self._expires = time.monotonic() + _CACHE_SECONDS
        return self._document

    async def _gather(self) -> Document:
        parts = dict(zip(_SERVICES, await asyncio.gather(*map(self._part_of, _SERVICES)), strict=True))
        missing = ", ".join(service for service, part in parts.items() if not part)
        about = f"{_ABOUT}\n\nThese services did not answer, and are left out: {missing}." if missing else _ABOUT
        info = {"title": "memrepo", "version": VERSION, "description": about}
        return _merged([*parts.values(), {"asyncapi": "3.0.0", "info": info}])

    async def _part_of(self, service: str) -> Document:
        try:
            part: Document = json.loads(
                await self._bus.ask(DescribeService(actor=PLATFORM, service=service), _WAIT_SECONDS)
            )
        except Problem:
            return {}
        return part


def _own_part(bus: Bus) -> Document:
    part: Document = AsyncAPI(bus.broker).to_specification().to_jsonable()
    # The document is public, and the addresses of NATS and the way in which we sign in to it are not.
    part.pop("servers", None)
    part["components"].pop("securitySchemes", None)
    for channel in part["channels"].values():
        channel.pop("servers", None)
    return _merged([part, _describe_requests(sorted(bus.requests, key=lambda request: request.__name__))])


def _describe_requests(requests: list[type[Request[Any]]]) -> Document:
    replies = [request.reply for request in requests if issubclass(request.reply, BaseModel)]
    models: list[type[BaseModel]] = [*requests, *replies, Failure]
    references, schemas = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
    )
    channels: Document = {}
    operations: Document = {}
    for request in requests:
        name, reply = request.__name__, request.reply
        payload = references[reply, "validation"] if issubclass(reply, BaseModel) else {"format": "binary"}
        channels[name] = {
            "address": request.channel,
            "description": request.__doc__,
            "messages": {"Request": {"payload": references[request, "validation"]}},
        }
        channels[f"{name}Reply"] = {
            "description": "The request's reply address.",
            "messages": {"Reply": {"payload": payload}, "Failure": {"payload": references[Failure, "validation"]}},
        }
        operations[name] = {
            "action": "receive",
            "channel": {"$ref": f"#/channels/{name}"},
            "reply": {"channel": {"$ref": f"#/channels/{name}Reply"}},
        }
    return {"channels": channels, "operations": operations, "components": {"schemas": schemas["$defs"]}}


def _merged(parts: Iterable[Document]) -> Document:
    """Merge nested dictionaries. Where two parts have different values under one key, the later one wins."""
    merged: Document = {}
    for part in parts:
        for key, value in part.items():
            are_nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = _merged([merged[key], value]) if are_nested else value
    return merged
