"""Serves the tools through the official MCP SDK. It keeps no state, so any gateway can answer the next request.

A result is plain text with no `structuredContent`, because some clients show the model only the structured part, and
our advice to the model is in the text.
"""

import time
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from opentelemetry import trace
from opentelemetry.trace import Link, SpanKind
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import Caller
from memrepo_gateway.http import Container, as_problem
from memrepo_gateway.mcp import results
from memrepo_gateway.mcp.handlers import run
from memrepo_gateway.mcp.tools import TOOLS, SavingArguments, Tool
from memrepo_gateway.session_store import SessionCounters
from memrepo_gateway.sessions import FOR_MCP_CLIENTS, with_guidance
from memrepo_runtime.telemetry import VERSION, Telemetry, trace_in

_CALLER = "memrepo.caller"
_CARD = "memrepo/card"
_KEY = "memrepo/idempotency-key"
_MAX_KEY = 1_024
# `routes.py` has checked the Origin. Any Host is accepted, since DNS rebinding gains nothing without a token.
_ANY_HOST = TransportSecuritySettings(enable_dns_rebinding_protection=False)


class McpToolServer:
    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        self._seconds = telemetry.seconds("mcp_tool", "Calls of MCP tools.", "tool", "outcome")
        self._tools = [_described(tool) for tool in TOOLS.values()]
        self._server = self._server_with(None)

    def _server_with(self, guidance: str | None) -> Server[Any]:
        server: Server[Any] = Server(
            "memrepo",
            version=VERSION,
            instructions=with_guidance(FOR_MCP_CLIENTS, guidance),
            get_tool_input_schema={tool.name: tool.input_schema for tool in self._tools}.get,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        # The SDK's own spans would record what the caller sent as a tool's name, and the messages of errors.
        server.middleware.clear()
        return server

    async def serve(
        self, gateway: Container, caller: Caller, scope: Scope, receive: Receive, send: Send, guidance: str | None
    ) -> None:
        transport = StreamableHTTPSessionManager(
            self._server_with(guidance) if guidance else self._server,
            stateless=True,
            json_response=True,
            security_settings=_ANY_HOST,
            max_request_body_size=gateway.settings.max_request_bytes,
        )
        async with transport.run():
            await transport.handle_request({**scope, _CALLER: (gateway, caller)}, receive, send)

    async def _list(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        """List the same tools for every session, since its access may change while its client caches the list."""
        return types.ListToolsResult(tools=self._tools)

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = TOOLS.get(params.name)
        if tool is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. Use one of {', '.join(TOOLS)}.")
        request, meta = context.request, dict(context.meta or {})
        assert isinstance(request, Request)
        # MCP clients pass their trace context in `_meta`. Without one, the HTTP request's trace continues.
        sent = trace_in({name: value for name, value in meta.items() if isinstance(value, str)})
        parent = sent if trace.get_current_span(sent).get_span_context().is_valid else None
        links = [Link(trace.get_current_span().get_span_context())] if parent else []
        gateway, caller = request.scope[_CALLER]
        started, outcome = time.perf_counter(), "ok"
        with self._telemetry.span(f"tools/call {tool.name}", SpanKind.SERVER, parent, links) as span:
            try:
                key = _key(meta.get(_KEY, request.headers.get("idempotency-key")))
                text, card = await run(gateway, caller, tool.parse(params.arguments or {}), key)
            except Exception as error:
                problem = as_problem(error, self._telemetry)
                text, card, outcome = results.refusal(problem, tool), None, problem.code
                span.set_attribute("error.type", outcome)
                is_write = issubclass(tool.arguments, SavingArguments)
                gateway.get(SessionCounters).count_refusal(caller.actor.session, problem, is_write=is_write)
            self._seconds.labels(tool.name, outcome).observe(time.perf_counter() - started)
            self._telemetry.log.info("tool", tool=tool.name, outcome=outcome)
        return types.CallToolResult(
            content=[types.TextContent(text=text)],
            is_error=outcome != "ok",
            _meta={_CARD: card.model_dump(mode="json")} if card else None,
        )


def _key(given: object) -> str | None:
    """Validate and return the client's idempotency key, if it sent one.

    The JSON-RPC request id cannot serve as one, because each connection of a session numbers its requests from the
    start.
    """
    if given is None or (isinstance(given, str) and 0 < len(given) <= _MAX_KEY):
        return given
    raise Problem("invalid", f"An idempotency key is text of 1 to {_MAX_KEY:,} characters. Send such a key, or none.")


def _described(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.schema(),
        annotations=types.ToolAnnotations(
            read_only_hint=not issubclass(tool.arguments, SavingArguments),
            destructive_hint=tool.removes,
            idempotent_hint=True,
            open_world_hint=False,
        ),
    )
