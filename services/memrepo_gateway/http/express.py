"""The requests that an agent waits for go straight to their route's function.

FastAPI's routing and its solving of parameters cost as much as the merge and the commit together. The function, the
authentication and the types are the same on both ways, and a request that is not valid takes FastAPI's, for its error.
"""

import inspect
from collections.abc import Iterable
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError, create_model
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memrepo_gateway.http.calls import Call, authenticated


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
            if one.annotation is not Call
        }
        self._arguments: type[BaseModel] = create_model(route.name, **fields)
        self._query = [field.alias for field in route.dependant.query_params]
        self._headers = [field.alias for field in route.dependant.header_params]
        self._body = [field.name for field in route.dependant.body_params]

    async def answer(self, call: Call) -> Response:
        given = dict.fromkeys(self._body, call.parsed_body) | call.path_params
        for name in self._query:
            if name in call.query_params:
                given[name] = call.query_params[name]
        for name in self._headers:
            if (value := call.headers.get(name)) is not None:
                given[name] = value
        try:
            arguments = self._arguments.model_validate(given)
        except ValidationError:
            raise _NotValid(call.raw_body) from None
        result: BaseModel = await self.route.endpoint(call, **vars(arguments))
        return Response(result.model_dump_json(), self.route.status_code or 200, media_type="application/json")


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
                    response = await authenticated(Request(scope, receive), route, lane.answer)
                except _NotValid as error:
                    receive = _replaying(error.body)
                    break
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)


def _replaying(body: bytes) -> Receive:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    return receive
