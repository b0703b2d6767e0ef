"""The requests that an agent waits for go straight to their route's function.

FastAPI's routing and its solving of parameters cost as much as the merge and the commit together. The function, the
authentication and the types are the same on both ways, and a request that is not valid takes FastAPI's, for its error.
"""

import inspect
from collections.abc import Iterable
from typing import Any

from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError, create_model
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memrepo_gateway.http.request import ApiRequest, authenticated, header_of


class _NotValid(Exception):
    def __init__(self, body: bytes) -> None:
        self.body = body


class _Lane:
    def __init__(self, route: APIRoute) -> None:
        self.route = route
        parameters = inspect.signature(route.endpoint).parameters.values()
        fields: dict[str, Any] = {
            one.name: (one.annotation, ... if one.default is one.empty else one.default)
            for one in parameters
            if one.annotation is not ApiRequest
        }
        self._arguments: type[BaseModel] = create_model(route.name, **fields)
        self._query = [field.alias for field in route.dependant.query_params]
        self._headers = {field.alias: field.alias.lower().encode() for field in route.dependant.header_params}
        self._body = [field.name for field in route.dependant.body_params]

    async def answer(self, call: ApiRequest) -> bytes:
        given = dict.fromkeys(self._body, call.parsed_body) | call.path_params
        for name in self._query:
            if name in call.query_params:
                given[name] = call.query_params[name]
        for name, as_sent in self._headers.items():
            if (value := header_of(call, as_sent)) is not None:
                given[name] = value
        try:
            arguments = self._arguments.__pydantic_validator__.validate_python(given)
        except ValidationError:
            raise _NotValid(call.raw_body) from None
        result: BaseModel = await self.route.endpoint(call, **vars(arguments))
        return result.__pydantic_serializer__.to_json(result)


class Express:
    def __init__(self, app: ASGIApp, routes: Iterable[APIRoute]) -> None:
        self._app = app
        self._lanes = [_Lane(route) for route in routes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for lane in self._lanes:
            route = lane.route
            if scope["method"] in (route.methods or ()) and (found := route.path_regex.match(scope["path"])):
                scope["route"], scope["path_params"] = route, found.groupdict()
                try:
                    body = await authenticated(ApiRequest(scope, receive), route, lane.answer)
                except _NotValid as error:
                    receive = _replaying(error.body)
                    break
                headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
                await send({"type": "http.response.start", "status": route.status_code or 200, "headers": headers})
                await send({"type": "http.response.body", "body": body})
                return
        await self._app(scope, receive, send)


def _replaying(body: bytes) -> Receive:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    return receive
