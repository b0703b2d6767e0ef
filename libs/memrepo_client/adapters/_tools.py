"""Lists and calls the server's MCP tools, so that every agent has the same ones.

The endpoint is stateless and answers in JSON, so one POST does, with the client's retries and token renewal.
"""

from typing import Any
from uuid import uuid4

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from memrepo_client._session import AsyncSession
from memrepo_client._transport.codec import Model, encode

_ACCEPT = {"Accept": "application/json, text/event-stream"}


class RemoteTool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any] = Field(validation_alias="inputSchema")
    is_read_only: bool = Field(validation_alias=AliasPath("annotations", "readOnlyHint"))


class _ToolsReply(BaseModel):
    tools: list[RemoteTool] = Field(validation_alias=AliasPath("result", "tools"))


class _CallReply(BaseModel):
    text: str = Field(
        validation_alias=AliasChoices(AliasPath("result", "content", 0, "text"), AliasPath("error", "message"))
    )


async def list_tools(session: AsyncSession) -> list[RemoteTool]:
    return (await _ask(session, _ToolsReply, "tools/list", {})).tools


async def call_tool(session: AsyncSession, name: str, arguments: object) -> str:
    """Return a tool's result, or its refusal, as text for the model."""
    params = {"name": name, "arguments": arguments, "_meta": {"memrepo/idempotency-key": uuid4().hex}}
    return (await _ask(session, _CallReply, "tools/call", params)).text


async def _ask(session: AsyncSession, reply: type[Model], method: str, params: object) -> Model:
    body = encode({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, lossy=True)
    return await session._connection.ask(reply, "POST", "/mcp", body, headers=_ACCEPT)
