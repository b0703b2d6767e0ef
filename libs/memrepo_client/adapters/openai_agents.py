"""Memory for the OpenAI Agents SDK.

An agent is built once and serves many users. So it gets a `MemoryServer`, which stands for the memory of whichever
conversation is running, and each run names its conversation.
"""

import inspect
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any, NoReturn, Self

from agents import (
    Agent,
    AgentsException,
    RunConfig,
    RunItem,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    TResponseInputItem,
    UserError,
)
from agents.mcp import MCPServer
from agents.run_config import CallModelData, ModelInputData
from mcp import types

from memrepo_client._api.transcript import as_json
from memrepo_client.adapters._conversation import AgentTurn, Conversation

RunInput = str | list[TResponseInputItem] | RunState[Any]

_current: ContextVar["_MemoryRun"] = ContextVar("memrepo_run")


async def run_with_memory(conversation: Conversation, agent: Agent[Any], input: RunInput, **options: Any) -> RunResult:
    """Run the agent as `Runner.run` does, with the conversation's memory."""
    run = await _MemoryRun.begin(conversation, agent, input, options)
    token = _current.set(run)
    try:
        result = await Runner.run(agent, input, **run.options)
    except AgentsException as error:
        await run.finish(error.run_data.new_items if error.run_data else [])
        raise
    finally:
        _current.reset(token)
    await run.finish(result.new_items)
    return result


@asynccontextmanager
async def stream_with_memory(
    conversation: Conversation, agent: Agent[Any], input: RunInput, **options: Any
) -> AsyncIterator[RunResultStreaming]:
    """Start the agent as `Runner.run_streamed` does. Read its events inside the block."""
    run = await _MemoryRun.begin(conversation, agent, input, options)
    token = _current.set(run)
    try:
        # The run is a task of its own, which keeps a copy of the context.
        result = Runner.run_streamed(agent, input, **run.options)
    finally:
        _current.reset(token)
    try:
        yield result
    finally:
        await run.finish(result.new_items)


class MemoryServer(MCPServer):
    """Gives an agent memory, as one of its `mcp_servers`. It need not be connected. Plain runs get no tool from it."""

    @property
    def name(self) -> str:
        return "memrepo"

    async def list_tools(self, run_context: object = None, agent: object = None) -> list[types.Tool]:
        # The SDK also asks outside a run, when it restores a `RunState`.
        run = _current.get(None)
        return [
            types.Tool.model_validate({"name": one.name, "description": one.description, "inputSchema": one.parameters})
            for one in (run.turn.tools if run else ())
        ]

    async def call_tool(
        self, tool_name: str, arguments: dict[str, Any] | None, meta: object = None
    ) -> types.CallToolResult:
        conversation = _current.get().conversation
        text = await conversation.wait_for(conversation.call_tool(tool_name, arguments or {}))
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

    async def list_prompts(self) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[])

    async def get_prompt(self, name: str, arguments: object = None) -> NoReturn:
        raise UserError("memrepo has no prompts.")

    async def connect(self) -> None:
        pass

    async def cleanup(self) -> None:
        pass


class _MemoryRun:
    def __init__(self, conversation: Conversation, turn: AgentTurn, options: dict[str, Any], is_resumed: bool) -> None:
        self.conversation, self.turn = conversation, turn
        given = options.get("run_config") or RunConfig()
        config = RunConfig(**given) if isinstance(given, dict) else given
        self._own_filter = config.call_model_input_filter
        self.options: dict[str, Any] = dict(options)
        self.options["run_config"] = replace(config, call_model_input_filter=self._with_memory)
        self._is_resumed = is_resumed
        # What the run's first call of the model was given.
        self._earlier: set[str] | None = None
        # Items have no time of their own, so each gets that of the first call of the model that saw it.
        self._first_seen: dict[str, datetime] = {}

    @classmethod
    async def begin(
        cls, conversation: Conversation, agent: Agent[Any], input: RunInput, options: dict[str, Any]
    ) -> Self:
        if not _has_memory(agent):
            raise UserError("The agent has no memory. Build it with mcp_servers=[MemoryServer()].")
        is_resumed = isinstance(input, RunState)
        new = [] if is_resumed else as_json([{"role": "user", "content": input}] if isinstance(input, str) else input)
        stored = [] if options.get("session") is None else as_json(await options["session"].get_items())
        said = [_text(item) for item in (*stored, *new) if item.get("role") == "user"]
        spoken = [item for item in new if item.get("role") not in ("system", "developer")]
        unanswered = list(takewhile(lambda item: item.get("role") == "user", reversed(spoken)))[::-1]
        # With one of these options the SDK keeps the history, so the input has none of it.
        are_new = any(options.get(name) is not None for name in ("session", "previous_response_id", "conversation_id"))
        turn = await conversation.wait_for(conversation.begin_turn(said, unanswered, are_new=are_new))
        return cls(conversation, turn, options, is_resumed)

    async def _with_memory(self, call: CallModelData[Any]) -> ModelInputData:
        """Add the prompt and what was recalled to one call of the model, and not to the history."""
        now, keys = self.conversation.now(), {_key(item) for item in call.model_data.input}
        if self._earlier is None:
            self._earlier = keys
        self._first_seen = dict.fromkeys(keys - self._earlier, now) | self._first_seen
        filtered = self._own_filter(call) if self._own_filter else call.model_data
        data = await filtered if inspect.isawaitable(filtered) else filtered
        if not _has_memory(call.agent):
            return data
        items = list(data.input)
        if self.turn.recalled and (typed := [at for at, item in enumerate(items) if item.get("role") == "user"]):
            items.insert(typed[-1], {"role": "user", "content": self.turn.recalled})
        instructions = "\n\n".join(filter(None, [data.instructions, self.turn.prompt])) or None
        return ModelInputData(input=items, instructions=instructions)

    async def finish(self, new_items: Iterable[RunItem]) -> None:
        for run_item in new_items:
            # A request for approval is no input item, and a summary may hold what was said while memory was off.
            if run_item.type in ("tool_approval_item", "compaction_item"):
                continue
            key = _key(item := run_item.to_input_item())
            # A resumed run lists its earlier items again.
            if not (self._is_resumed and (self._earlier is None or key in self._earlier)):
                self.conversation.record([item], self._first_seen.get(key))
        await self.conversation.wait_for(self.conversation.send())


def _has_memory(agent: Agent[Any]) -> bool:
    return any(isinstance(server, MemoryServer) for server in agent.mcp_servers)


def _key(item: object) -> str:
    return json.dumps(as_json(item), sort_keys=True)


def _text(item: dict[str, Any]) -> str:
    content = item.get("content") or ""
    return content if isinstance(content, str) else "\n".join(block["text"] for block in content if "text" in block)
